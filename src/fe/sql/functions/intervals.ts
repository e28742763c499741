import { BulkheadError } from '../../../common/errors.ts';
import { decimalType, simpleType, type Type } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { duckdbCall } from '../typing/build.ts';
import { addMonths, FIRST_MICROS, LAST_MICROS, MICROS_PER_DAY } from '../typing/calendar.ts';
import { castTo } from '../typing/cast.ts';
import { asDate, asNumber } from '../typing/coercion.ts';
import { BIGINT, isExact, MAX_FRACTION_DIGITS } from '../typing/kinds.ts';
import { exactValue, literal, numberLiteral, parseExact, textValue } from '../typing/literals.ts';

export type Unit = { months: bigint } | { micros: bigint };

const UNITS = new Map<string, Unit>([
  ['year', { months: 12n }],
  ['quarter', { months: 3n }],
  ['month', { months: 1n }],
  ['week', { micros: 7n * MICROS_PER_DAY }],
  ['day', { micros: MICROS_PER_DAY }],
  ['hour', { micros: 3_600_000_000n }],
  ['minute', { micros: 60_000_000n }],
  ['second', { micros: 1_000_000n }],
  ['millisecond', { micros: 1000n }],
  ['microsecond', { micros: 1n }],
]);

export function unitNamed(name: string): Unit {
  const unit = UNITS.get(name.toLowerCase());
  if (!unit) throw new BulkheadError('INVALID', `'${name.slice(0, 40)}' is not a unit of time`);
  return unit;
}

export function intervalSql(amount: string, unitName: string): string {
  const unit = unitNamed(unitName);
  return 'months' in unit
    ? `to_months((${amount} * ${unit.months})::INTEGER)`
    : `to_microseconds(${amount}::BIGINT * ${unit.micros})`;
}

/** NULL outside the years 0 to 9999. */
export function withinCalendar(timestamp: string): string {
  return `invoke(lambda t: CASE WHEN epoch_us(t) BETWEEN ${FIRST_MICROS} AND ${LAST_MICROS} THEN t END, ${timestamp})`;
}

/** A DATE stays one unless the unit is shorter than a day. */
export function addInterval(start: Scalar, given: Scalar, unitName: string, sign: '+' | '-'): Scalar {
  const written = textValue(given)?.trim();
  const number = written !== undefined && parseExact(written) ? numberLiteral(written) : asNumber(given);
  if (unitName === 'second' && isExact(number.type) && number.type.scale > 0) {
    const micros = duckdbCall('cast', BIGINT, '$1 * 1000000', castTo(number, decimalType(24, MAX_FRACTION_DIGITS)));
    return shift(start, micros, 'microsecond', sign, Math.min(number.type.scale, MAX_FRACTION_DIGITS));
  }
  const fractionDigits = { millisecond: 3, microsecond: MAX_FRACTION_DIGITS }[unitName] ?? 0;
  return shift(start, castTo(number, BIGINT), unitName, sign, fractionDigits);
}

function shift(start: Scalar, amount: Scalar, unitName: string, sign: '+' | '-', fractionDigits: number): Scalar {
  const unit = unitNamed(unitName);
  const scale = Math.max(start.type.kind === 'TIME' ? start.type.scale : 0, fractionDigits);
  if (start.type.kind === 'TIME' && 'micros' in unit) {
    return duckdbCall('date_add', simpleType('TIME', scale), `$1 ${sign} $2 * ${unit.micros}`, start, amount);
  }
  const date = asDate(start);
  const wholeDays = 'months' in unit || unit.micros >= MICROS_PER_DAY;
  const type = wholeDays ? date.type : simpleType('DATETIME', Math.max(date.type.scale, scale));
  const [from, count] = [exactValue(date), exactValue(amount)];
  if (from !== undefined && count !== undefined) {
    return shiftConstant(
      date.type.kind === 'DATE' ? from * MICROS_PER_DAY : from,
      sign === '+' ? count : -count,
      unit,
      type,
    );
  }
  // No longer step ends within the calendar, and DuckDB would fail on one.
  const longest = 'months' in unit ? 120_000n / unit.months : (LAST_MICROS - FIRST_MICROS) / unit.micros;
  const step = `CASE WHEN $2 BETWEEN -${longest} AND ${longest} THEN $2 END`;
  return duckdbCall('date_add', type, withinCalendar(`$1 ${sign} ${intervalSql(`(${step})`, unitName)}`), date, amount);
}

function shiftConstant(micros: bigint, count: bigint, unit: Unit, type: Type): Scalar {
  const moved = 'months' in unit ? addMonths(micros, count * unit.months) : micros + count * unit.micros;
  if (moved === undefined || moved < FIRST_MICROS || moved > LAST_MICROS) return literal(type, null);
  return literal(type, type.kind === 'DATE' ? moved / MICROS_PER_DAY : moved);
}
