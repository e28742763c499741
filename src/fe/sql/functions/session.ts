import { decimalType, simpleType, type Type } from '../../../common/types.ts';
import type { ExpressionContext } from '../bind-context.ts';
import { bareDatabase, catalogOf, OWN_CATALOG } from '../catalog-names.ts';
import type { Scalar } from '../relation.ts';
import { arithmetic } from '../typing/arithmetic.ts';
import { kernelCall } from '../typing/build.ts';
import { LAST_MICROS, MICROS_PER_DAY, MICROS_PER_SECOND } from '../typing/calendar.ts';
import { castTo } from '../typing/cast.ts';
import { asDateTime } from '../typing/coercion.ts';
import { BIGINT, DATE, isInteger, MAX_FRACTION_DIGITS, powerOfTen, STRING } from '../typing/kinds.ts';
import { exactValue, integerLiteral, isNullLiteral, literal, stringLiteral } from '../typing/literals.ts';
import { findTimeZone, type TimeZone, timeZoneNamed, wallClock } from '../typing/time-zone.ts';
import { formatDate, parseDate } from './date-format.ts';
import { constantNumber, constantText, inSession, type ScalarDefinition, scalar } from './definition.ts';

const UTC: TimeZone = { offsetSeconds: 0 };

const sessionZone = (context: ExpressionContext): TimeZone => timeZoneNamed(context.timeZone);

function now(context: ExpressionContext, zone: TimeZone, digits: Scalar = integerLiteral(0)): Scalar {
  const scale = constantNumber(digits, 'The number of fraction digits', 0, MAX_FRACTION_DIGITS);
  const micros = wallClock(zone, BigInt(Math.floor(context.nowMs)) * 1000n);
  return literal(simpleType('DATETIME', scale), micros - (micros % powerOfTen(MAX_FRACTION_DIGITS - scale)));
}

const timeOf = (instant: Scalar): Scalar => castTo(instant, simpleType('TIME', instant.type.scale));

/** A day's margin keeps every zone's clock within the calendar. */
const LAST_UNIX_SECOND = (LAST_MICROS - MICROS_PER_DAY) / MICROS_PER_SECOND;

function fromUnixTime(context: ExpressionContext, seconds: Scalar, format?: Scalar): Scalar {
  const zone = sessionZone(context);
  const scale = isInteger(seconds.type)
    ? 0
    : seconds.type.kind === 'DECIMAL'
      ? Math.min(seconds.type.scale, MAX_FRACTION_DIGITS)
      : MAX_FRACTION_DIGITS;
  const type = simpleType('DATETIME', scale);
  const constant = scale === 0 ? exactValue(seconds) : undefined;
  const instant =
    constant !== undefined && constant >= 0n && constant <= LAST_UNIX_SECOND
      ? literal(type, wallClock(zone, constant * MICROS_PER_SECOND))
      : kernelCall('from_unixtime', type, seconds, stringLiteral(context.timeZone));
  return format ? formatDate(instant, format) : instant;
}

/** Counts in a second with so many decimals. */
function unixTime(context: ExpressionContext, instant: Scalar, type: Type, decimals: number): Scalar {
  return kernelCall('unix_timestamp', type, instant, stringLiteral(context.timeZone), integerLiteral(decimals));
}

function unixTimestamp(context: ExpressionContext, instant: Scalar): Scalar {
  const { scale } = instant.type;
  return unixTime(context, instant, scale === 0 ? BIGINT : decimalType(12 + scale, scale), scale);
}

/** Doris's pair of functions for Unix times that count in `unit`, a second with so many decimals. */
function unixTimeFunctions(unit: string, scale: number): ScalarDefinition[] {
  const name = unit.toUpperCase();
  const inSeconds = (count: Scalar): Scalar =>
    scale === 0 ? count : arithmetic('MULTIPLY', count, literal(decimalType(scale, scale), 1n));
  return [
    inSession(`FROM_${name}(integer)`, `FROM_UNIXTIME of ${unit}s.`, (context, count) =>
      fromUnixTime(context, inSeconds(count)),
    ),
    inSession(`${name}_TIMESTAMP(datetime)`, `UNIX_TIMESTAMP in whole ${unit}s.`, (context, instant) =>
      unixTime(context, instant, BIGINT, scale),
    ),
  ];
}

function convertZone(instant: Scalar, from: Scalar, to: Scalar): Scalar {
  if (from.kind !== 'literal' || to.kind !== 'literal')
    return kernelCall('convert_tz_by_row', instant.type, instant, from, to);
  const known = [from, to].map((zone) => !isNullLiteral(zone) && findTimeZone(constantText(zone, 'A time zone')));
  return known.every(Boolean) ? kernelCall('convert_tz', instant.type, instant, from, to) : literal(instant.type, null);
}

export const CLOCK_FUNCTIONS: ScalarDefinition[] = [
  inSession(
    'NOW|CURRENT_TIMESTAMP|LOCALTIME|LOCALTIMESTAMP|SYSDATE([integer])',
    "When the statement started, in the session's zone, with that many fraction digits.",
    (context, digits) => now(context, sessionZone(context), digits),
  ),
  inSession('CURDATE|CURRENT_DATE()', 'The date of NOW().', (context) =>
    castTo(now(context, sessionZone(context)), DATE),
  ),
  inSession('CURTIME|CURRENT_TIME([integer])', 'The time of NOW().', (context, digits) =>
    timeOf(now(context, sessionZone(context), digits)),
  ),
  inSession('UTC_TIMESTAMP([integer])', 'NOW() in UTC.', (context, digits) => now(context, UTC, digits)),
  inSession('UTC_DATE()', 'CURDATE() in UTC.', (context) => castTo(now(context, UTC), DATE)),
  inSession('UTC_TIME([integer])', 'CURTIME() in UTC.', (context, digits) => timeOf(now(context, UTC, digits))),
  inSession('UNIX_TIMESTAMP()', 'Seconds since 1970 UTC.', (context) =>
    literal(BIGINT, BigInt(Math.floor(context.nowMs / 1000))),
  ),
  inSession('UNIX_TIMESTAMP(datetime)', "The same for a time in the session's zone; 0 before 1970.", unixTimestamp),
  inSession('UNIX_TIMESTAMP(string, string)', 'The same for text, read as by STR_TO_DATE.', (context, text, format) =>
    unixTimestamp(context, asDateTime(parseDate(text, format))),
  ),
  inSession(
    'FROM_UNIXTIME(number[, string])',
    "Seconds since 1970 UTC as a DATETIME in the session's zone, or formatted as by DATE_FORMAT.",
    fromUnixTime,
  ),
  ...unixTimeFunctions('second', 0),
  ...unixTimeFunctions('millisecond', 3),
  ...unixTimeFunctions('microsecond', 6),
  scalar(
    'CONVERT_TZ(datetime, string, string)',
    'A time moved from one zone to another; NULL for an unknown zone.',
    convertZone,
  ),
];

/** It is kept, and reset, with the user's variables. Their names are in lower case. */
export const LAST_INSERT_ID = 'LAST_INSERT_ID';

export const SESSION_FUNCTIONS: ScalarDefinition[] = [
  inSession('DATABASE|SCHEMA()', 'The current database, or NULL.', (context) =>
    literal(STRING, bareDatabase(context.database) ?? null),
  ),
  inSession(
    'CURRENT_CATALOG|CATALOG()',
    'The current catalog: `internal`, unless SWITCH or USE has chosen another.',
    (context) => stringLiteral(catalogOf(context.database) ?? OWN_CATALOG),
  ),
  inSession('USER|SESSION_USER|SYSTEM_USER()', 'The user and the address they connected from.', (context) =>
    stringLiteral(context.user),
  ),
  inSession('CURRENT_USER()', 'The account that the login matched.', (context) => stringLiteral(context.currentUser)),
  inSession('CONNECTION_ID()', 'The number of this connection.', (context) =>
    literal(BIGINT, BigInt(context.connectionId)),
  ),
  inSession('VERSION()', 'The value of `@@version`.', (context) => ({
    kind: 'literal',
    ...context.variable('global', 'version'),
  })),
  inSession(
    'LAST_INSERT_ID()',
    "The first AUTO_INCREMENT id of the connection's last INSERT that made any, or 0.",
    (context) => literal(BIGINT, context.variable('user', LAST_INSERT_ID).value ?? 0n),
  ),
];
