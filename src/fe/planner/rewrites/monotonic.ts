/** Expressions of one stored column that never decrease as it grows, so that its bounds give theirs. */
import type { Type } from '../../../common/types.ts';
import type { Scalar } from '../../sql/relation.ts';
import { argsOf } from '../../sql/tree.ts';
import { dayOf, FIRST_MICROS, formatDateTime, LAST_MICROS, MICROS_PER_DAY } from '../../sql/typing/calendar.ts';
import { DOUBLE_DIGITS, isExact, powerOfTen, rescale } from '../../sql/typing/kinds.ts';
import { textValue } from '../../sql/typing/literals.ts';
import { zonePeriods } from '../../sql/typing/zone-periods.ts';
import { type RelationOf, storedColumn } from '../relations.ts';
import type { PresentValue } from '../values.ts';

export interface Monotonic {
  fieldId: number;
  /** Gives a bound at the same end. */
  apply(stored: PresentValue, end: End): PresentValue;
  /** Whether a value that is not NULL can give NULL. */
  losesValues?: boolean;
}

type End = 'least' | 'greatest';
type Step = (value: bigint, end: End) => PresentValue;

const MS_PER_DAY = 86_400_000;
const MICROS_IN: Record<string, bigint> = {
  second: 1_000_000n,
  minute: 60_000_000n,
  hour: 3_600_000_000n,
  day: MICROS_PER_DAY,
};
const MONTHS_IN: Record<string, number> = { month: 1, quarter: 3, year: 12 };
/** The fields of a format, which must come in this order and leave none out, and their places in a DATETIME's text. */
const FIELDS = 'YmdHis';
const FIELD_ENDS = [4, 7, 10, 13, 16, 19];

const dateOf = (micros: bigint): Date => new Date(Number(dayOf(micros)) * MS_PER_DAY);
const floorTo = (micros: bigint, unit: bigint): bigint => micros - (((micros % unit) + unit) % unit);

function startOf(unit: string, micros: bigint): bigint {
  if (MICROS_IN[unit]) return floorTo(micros, MICROS_IN[unit]);
  const date = dateOf(micros);
  const months = MONTHS_IN[unit];
  if (months) date.setUTCMonth(date.getUTCMonth() - (date.getUTCMonth() % months), 1);
  else date.setUTCDate(date.getUTCDate() - ((date.getUTCDay() + 6) % 7));
  return BigInt(date.getTime()) * 1000n;
}

function formatting(given: string): Step | undefined {
  const format = given.replaceAll('%T', '%H:%i:%s').replaceAll('%S', '%s');
  const fields = (format.match(/%.?/gs) ?? []).map((field) => field[1] ?? '%').join('');
  if (!FIELDS.startsWith(fields)) return undefined;
  return (micros) => {
    const text = formatDateTime(micros, 0);
    return format.replace(/%(.)/g, (_, field: string) => {
      const at = FIELDS.indexOf(field);
      return text.slice((FIELD_ENDS[at - 1] ?? -1) + 1, FIELD_ENDS[at]);
    });
  };
}

function casting(from: Type, to: Type): Step | undefined {
  if (from.kind === 'DATETIME') return to.kind === 'DATE' ? dayOf : (micros) => micros;
  if (from.kind === 'DATE' && to.kind === 'DATETIME') return (days) => days * MICROS_PER_DAY;
  // Longer numbers are rounded on the way, and not as here.
  const isPlain =
    isExact(from) && (from.kind === 'DECIMAL' ? from.precision <= DOUBLE_DIGITS : from.kind !== 'LARGEINT');
  if (isPlain && to.kind === 'DOUBLE') return (value) => Number(value) / Number(powerOfTen(from.scale));
  const isRescaling = isExact(from) && isExact(to) && to.kind !== 'BOOLEAN';
  return isRescaling ? (value) => rescale(value, from.scale, to.scale) : undefined;
}

/** Clocks go back, so the bounds allow for any offset that either zone has had. */
function converting(from: string, to: string): Step {
  const offsets = (zone: string): number[] => zonePeriods(zone).map(({ offsetSeconds }) => offsetSeconds);
  const [before, after] = [offsets(from), offsets(to)];
  const seconds = {
    least: Math.min(...after) - Math.max(...before),
    greatest: Math.max(...after) - Math.min(...before),
  };
  return (micros, end) => {
    const moved = micros + 1_000_000n * BigInt(seconds[end]);
    return moved < FIRST_MICROS ? FIRST_MICROS : moved > LAST_MICROS ? LAST_MICROS : moved;
  };
}

/** The call as a function of its first argument. */
function stepOf(call: Scalar, [operand, second, third]: Scalar[]): Step | undefined {
  const name = call.kind === 'operator' ? call.op : call.kind === 'function' && call.name;
  if (!operand) return undefined;
  if (name === 'CAST') return casting(operand.type, call.type);
  const isDate = operand.type.kind === 'DATE';
  const ofMoment = (step: Step | undefined): Step | undefined =>
    step && isDate ? (days, end) => step(days * MICROS_PER_DAY, end) : step;
  if (name === 'YEAR') return ofMoment((micros) => BigInt(dateOf(micros).getUTCFullYear()));
  const text = second && textValue(second);
  if (text === undefined) return undefined;
  const zone = name === 'convert_tz' && operand.type.kind === 'DATETIME' && third ? textValue(third) : undefined;
  if (zone !== undefined) return converting(text, zone);
  if (name === 'DATE_TRUNC') return ofMoment((micros) => startOf(text, micros) / (isDate ? MICROS_PER_DAY : 1n));
  return name === 'date_format' && operand.type.kind.startsWith('DATE') ? ofMoment(formatting(text)) : undefined;
}

export function monotonic(scalar: Scalar, scan: RelationOf<'scan'>): Monotonic | undefined {
  if (scalar.kind === 'column') {
    const stored = storedColumn(scan, scalar.id);
    return stored && { fieldId: stored.fieldId, apply: (value) => value };
  }
  const args = argsOf(scalar);
  const step = stepOf(scalar, args);
  const inner = step && monotonic(args[0] as Scalar, scan);
  if (!inner) return undefined;
  // At either end of the calendar.
  const losesValues = inner.losesValues || (scalar.kind === 'function' && scalar.name === 'convert_tz');
  return { fieldId: inner.fieldId, apply: (value, end) => step(inner.apply(value, end) as bigint, end), losesValues };
}
