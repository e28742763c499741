import { simpleType } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { duckdbCall } from '../typing/build.ts';
import { parseTime } from '../typing/calendar.ts';
import { castTo } from '../typing/cast.ts';
import { asDateTime, asTime } from '../typing/coercion.ts';
import { BIGINT, cappedDecimal, DATE, INT, isInteger, MAX_FRACTION_DIGITS, TIME } from '../typing/kinds.ts';
import { textValue } from '../typing/literals.ts';
import { constantText, mapped, type ScalarDefinition, scalar } from './definition.ts';
import { addInterval, unitNamed, withinCalendar } from './intervals.ts';

/** Whole units from `start` to `end`. A month is complete when the day and the time come round again. */
function difference(unitName: string, start: Scalar, end: Scalar): Scalar {
  const unit = unitNamed(unitName);
  if ('micros' in unit)
    return duckdbCall('timestampdiff', BIGINT, `(epoch_us($2) - epoch_us($1)) // ${unit.micros}`, start, end);
  // Counting every month as 32 days makes whole months a matter of division.
  const position = (at: string): string =>
    `((year(${at}) * 12 + month(${at})) * 2764800000000 + epoch_us(${at}) - epoch_us(date_trunc('month', ${at})))`;
  return duckdbCall(
    'timestampdiff',
    BIGINT,
    `(${position('$2')} - ${position('$1')}) // ${2_764_800_000_000n * unit.months}`,
    start,
    end,
  );
}

/** MySQL's TIME reaches 838:59:59 either way. */
const LONGEST_TIME = 3_020_399_000_000;
const asDuration = (micros: string): string =>
  `invoke(lambda m: CASE WHEN m > ${LONGEST_TIME} THEN ${LONGEST_TIME} WHEN m < -${LONGEST_TIME} THEN -${LONGEST_TIME} ELSE m END, ${micros})`;

const isClock = (value: Scalar): boolean =>
  value.type.kind === 'TIME' || parseTime(textValue(value) ?? '') !== undefined;

function timeDifference(...operands: Scalar[]): Scalar {
  const clocks = operands.some(isClock);
  const args = operands.map(clocks ? asTime : asDateTime);
  const type = simpleType('TIME', Math.max(...args.map((arg) => arg.type.scale)));
  return duckdbCall('timediff', type, asDuration(clocks ? '$1 - $2' : 'epoch_us($1) - epoch_us($2)'), ...args);
}

function addTime(sign: '+' | '-'): (start: Scalar, time: Scalar) => Scalar {
  return (given, time) => {
    const start = isClock(given) ? asTime(given) : asDateTime(given);
    const type = simpleType(start.type.kind, Math.max(start.type.scale, time.type.scale));
    const template =
      type.kind === 'TIME' ? asDuration(`$1 ${sign} $2`) : withinCalendar(`$1 ${sign} to_microseconds($2)`);
    return duckdbCall('addtime', type, template, start, time);
  };
}

function secondsToTime(seconds: Scalar): Scalar {
  const scale = isInteger(seconds.type) ? 0 : Math.min(seconds.type.scale || MAX_FRACTION_DIGITS, MAX_FRACTION_DIGITS);
  const exact = castTo(seconds, cappedDecimal(25, scale));
  return duckdbCall('sec_to_time', simpleType('TIME', scale), asDuration('$1 * 1000000'), exact);
}

const moved = (sign: '+' | '-') => (date: Scalar, amount: Scalar, unit: Scalar) =>
  addInterval(date, amount, constantText(unit, 'The unit'), sign);

const UNITS = ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second', 'millisecond', 'microsecond'];

/** Days from the year 0 to 1970. */
const EPOCH_DAY_NUMBER = 719_528;

export const DATE_ARITHMETIC_FUNCTIONS: ScalarDefinition[] = [
  scalar(
    'DATE_ADD|ADDDATE(moment, interval)',
    'Later by `INTERVAL n unit`, or by a number of days. Also `x + INTERVAL n unit`. NULL outside the years 0 to 9999.',
    moved('+'),
  ),
  scalar('DATE_SUB|SUBDATE(moment, interval)', 'Earlier by an interval.', moved('-')),
  scalar('TIMESTAMPADD(string, any, moment)', 'Written `TIMESTAMPADD(unit, n, x)`.', (unit, amount, date) =>
    moved('+')(date, amount, unit),
  ),
  mapped(
    'DATEDIFF(date, date)',
    'Days from the second date to the first, ignoring their times.',
    INT,
    '$1::DATE - $2::DATE',
  ),
  scalar(
    'TIMESTAMPDIFF(string, datetime, datetime)',
    'Written `TIMESTAMPDIFF(unit, start, end)`: whole units from start to end.',
    (unit, start, end) => difference(constantText(unit, 'The unit'), start, end),
  ),
  scalar('DATE_DIFF(string, datetime, datetime)', "StarRocks's `DATE_DIFF('unit', end, start)`.", (unit, end, start) =>
    difference(constantText(unit, 'The unit'), start, end),
  ),
  scalar('TIMEDIFF(moment, moment)', 'The first time less the second, as a TIME.', timeDifference),
  scalar('ADDTIME(moment, time)', 'A DATETIME or TIME, later by a TIME.', addTime('+')),
  scalar('SUBTIME(moment, time)', 'A DATETIME or TIME, earlier by a TIME.', addTime('-')),
  scalar('TIMESTAMP(datetime, time)', 'The date plus the time.', addTime('+')),
  mapped('TIME_TO_SEC(time)', 'A TIME in whole seconds.', BIGINT, '$1 // 1000000'),
  scalar('SEC_TO_TIME(number)', 'Seconds as a TIME.', secondsToTime),
  mapped('TO_DAYS(date)', 'Days since the year 0.', INT, `$1::DATE - DATE '1970-01-01' + ${EPOCH_DAY_NUMBER}`),
  mapped(
    'FROM_DAYS(integer)',
    'The reverse of TO_DAYS.',
    DATE,
    `CASE WHEN $1 BETWEEN 366 AND 3652424 THEN DATE '1970-01-01' + ($1 - ${EPOCH_DAY_NUMBER})::INTEGER END`,
  ),
  mapped(
    'TO_SECONDS(datetime)',
    'Seconds since the year 0.',
    BIGINT,
    `(epoch_us($1) + ${EPOCH_DAY_NUMBER} * 86400000000) // 1000000`,
  ),
  mapped(
    'MAKEDATE(integer, integer)',
    'The date of a year and a day of that year.',
    DATE,
    `CASE WHEN $1 BETWEEN 0 AND 9999 AND $2 BETWEEN 1 AND 3652424 THEN ${withinCalendar('make_date($1, 1, 1) + to_days(($2 - 1)::INTEGER)')} END`,
  ),
  mapped(
    'MAKETIME(integer, integer, integer)',
    'The TIME of hours, minutes and seconds.',
    TIME,
    `CASE WHEN $2 BETWEEN 0 AND 59 AND $3 BETWEEN 0 AND 59 THEN ${asDuration('if($1 < 0, -1, 1) * (abs($1::HUGEINT) * 3600 + $2 * 60 + $3) * 1000000')} END`,
  ),
  mapped(
    'PERIOD_DIFF(integer, integer)',
    'Months from the second YYYYMM to the first.',
    BIGINT,
    '($1 // 100 - $2 // 100) * 12 + $1 % 100 - $2 % 100',
  ),
  mapped(
    'PERIOD_ADD(integer, integer)',
    'A YYYYMM, later by that many months.',
    BIGINT,
    'invoke(lambda m: m // 12 * 100 + m % 12 + 1, $1 // 100 * 12 + $1 % 100 - 1 + $2)',
  ),
  ...UNITS.flatMap((unit) => {
    const prefix = `${unit.toUpperCase()}S`;
    return [
      scalar(
        `${prefix}_ADD${unit === 'month' ? '|ADD_MONTHS' : ''}(moment, integer)`,
        `Later by n ${unit}s.`,
        (date, amount) => addInterval(date, amount, unit, '+'),
      ),
      scalar(`${prefix}_SUB(moment, integer)`, `Earlier by n ${unit}s.`, (date, amount) =>
        addInterval(date, amount, unit, '-'),
      ),
      scalar(`${prefix}_DIFF(datetime, datetime)`, `Whole ${unit}s from the second time to the first.`, (end, start) =>
        difference(unit, start, end),
      ),
    ];
  }),
];
