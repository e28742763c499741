/** Text such as `2024-01-31T09:30:00Z` names an instant, which is read in the session's time zone. */
import type { ExpressionContext } from '../bind-context.ts';
import type { Scalar } from '../relation.ts';
import { kernelCall } from './build.ts';
import { formatDateTime, parseInstant, toMicros } from './calendar.ts';
import { jsonValue } from './json-value.ts';
import { hasDate, STRING } from './kinds.ts';
import { stringLiteral, textValue } from './literals.ts';
import { timeZoneNamed, wallClock } from './time-zone.ts';

export type Zoned = Pick<ExpressionContext, 'timeZone'>;

/** For a value about to be read as a date. Text that states a zone comes back without one; all else is unchanged. */
export function inSessionZone(value: Scalar, { timeZone }: Zoned): Scalar {
  if (value.type.kind !== 'STRING') return value;
  if (value.kind === 'literal') {
    const instant = parseInstant(textValue(value) ?? '');
    if (!instant) return value;
    const local = wallClock(timeZoneNamed(timeZone), toMicros(instant));
    return stringLiteral(formatDateTime(local, instant.type.scale));
  }
  return kernelCall('zoned', STRING, jsonValue(value), stringLiteral(timeZone));
}

/** For values about to be compared with each other. */
export function inSessionZoneBesideDates<const Values extends Scalar[]>(values: Values, context: Zoned): Values {
  if (!values.some(({ type }) => hasDate(type))) return values;
  return values.map((value) => inSessionZone(value, context)) as Values;
}
