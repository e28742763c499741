/** Text such as `2024-01-31T09:30:00Z` names an instant, which is read in the session's time zone. */
import type { ExpressionContext } from '../bind-context.ts';
import type { Scalar } from '../relation.ts';
import { duckdbCall } from './build.ts';
import { formatDateTime, MICROS_PER_SECOND, parseDateTime } from './calendar.ts';
import { hasDate, STRING } from './kinds.ts';
import { stringLiteral, textValue } from './literals.ts';
import { timeZoneNamed, utcToLocalSql, wallClock } from './time-zone.ts';

// In the syntax that JavaScript and DuckDB share.
const ZONED = String.raw`^ *(\d{4}[-/]\d\d?[-/]\d\d?[ T]\d\d?:\d\d?(?::\d\d?(?:\.\d+)?)?) *(?:[Zz]|UTC|GMT|([+-])(0\d|1[0-4])(?::?([0-5]\d))?) *$`;
const ZONED_PATTERN = new RegExp(ZONED);

function restate(text: string, timeZone: string): string | undefined {
  const [, local, sign, hours = 0, minutes = 0] = ZONED_PATTERN.exec(text) ?? [];
  const written = local === undefined ? undefined : parseDateTime(local);
  if (!written) return undefined;
  const offsetSeconds = (sign === '-' ? -60 : 60) * (Number(hours) * 60 + Number(minutes));
  const instant = (written.value as bigint) - BigInt(offsetSeconds) * MICROS_PER_SECOND;
  return formatDateTime(wallClock(timeZoneNamed(timeZone), instant), written.type.scale);
}

/** For a value about to be read as a date. Text that states a zone comes back without one; all else is unchanged. */
export function inSessionZone(value: Scalar, { timeZone }: ExpressionContext): Scalar {
  if (value.type.kind !== 'STRING') return value;
  if (value.kind === 'literal') {
    const restated = restate(textValue(value) ?? '', timeZone);
    return restated === undefined ? value : stringLiteral(restated);
  }
  const offset = `to_minutes(if(z.sign = '-', -1, 1) * (('0' || z.h)::BIGINT * 60 + ('0' || z.m)::BIGINT))`;
  const local = utcToLocalSql(timeZoneNamed(timeZone), `(TRY_CAST(z.t AS TIMESTAMP) - ${offset})`);
  const parts = `regexp_extract($1, '${ZONED}', ['t', 'sign', 'h', 'm'])`;
  const restated = `invoke(lambda z: coalesce(strftime(${local}, '%Y-%m-%d %H:%M:%S.%f'), z.t), ${parts})`;
  return duckdbCall('zoned', STRING, `CASE WHEN regexp_matches($1, '${ZONED}') THEN ${restated} ELSE $1 END`, value);
}

/** For values about to be compared with each other. */
export function inSessionZoneBesideDates<const Values extends Scalar[]>(
  values: Values,
  context: ExpressionContext,
): Values {
  if (!values.some(({ type }) => hasDate(type))) return values;
  return values.map((value) => inSessionZone(value, context)) as Values;
}
