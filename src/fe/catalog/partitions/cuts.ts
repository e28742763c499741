/** Cutting a column's values into pieces of equal length, as the sink does in native/load/run_order.cc. */
import type { Type } from '../../../common/types.ts';
import { addMonths, dayOf, MICROS_PER_DAY, MICROS_PER_SECOND, toMicros } from '../../sql/typing/calendar.ts';
import { floorDivide, larger } from '../../sql/typing/kinds.ts';

export interface Cut {
  /** In the column's own unit: days, microseconds or ones. Or in months, which count from January of the year 0. */
  length: bigint;
  inMonths: boolean;
  /** Where some piece starts. It is less than the length. */
  origin: bigint;
}

const SECONDS_IN: Record<string, bigint> = { second: 1n, minute: 60n, hour: 3600n, day: 86_400n, week: 604_800n };
const MONTHS_IN: Record<string, bigint> = { month: 1n, quarter: 3n, year: 12n };
/** 0001-01-01, a Monday, from which DATE_TRUNC and TIME_SLICE count. */
const FIRST_DAY = -719_162n;
const MONTHS_BEFORE_1970 = 1970n * 12n;

export const isTimeUnit = (unit: string): boolean => Object.hasOwn(SECONDS_IN, unit) || Object.hasOwn(MONTHS_IN, unit);
export const isWithinDay = (unit: string): boolean => (SECONDS_IN[unit] ?? 86_400n) < 86_400n;

export function cutFrom(start: bigint, length: bigint, inMonths = false): Cut {
  return { length, inMonths, origin: start - floorDivide(start, length) * length };
}

/** For a DATE or DATETIME. A DATE is cut no finer than by day. */
export function cutOf(unit: string, count: number, type: Type): Cut {
  const months = MONTHS_IN[unit];
  if (months) return cutFrom(12n, months * BigInt(count), true);
  const micros = (SECONDS_IN[unit] as bigint) * MICROS_PER_SECOND * BigInt(count);
  if (type.kind === 'DATE') return cutFrom(FIRST_DAY, larger(micros / MICROS_PER_DAY, 1n));
  return cutFrom(FIRST_DAY * MICROS_PER_DAY, micros);
}

export function fromMicros(micros: bigint, type: Type): bigint {
  return type.kind === 'DATE' ? dayOf(micros) : micros;
}

export function monthOf(value: bigint, type: Type): bigint {
  const date = new Date(Number(dayOf(toMicros({ type, value }))) * 86_400_000);
  return BigInt(date.getUTCFullYear() * 12 + date.getUTCMonth());
}

export function startOfMonth(month: bigint, type: Type): bigint {
  return fromMicros(addMonths(0n, month - MONTHS_BEFORE_1970) as bigint, type);
}

/** The start and end of the piece that holds a value, or of the one so many pieces later. */
export function pieceOf(value: bigint, { length, inMonths, origin }: Cut, type: Type, later = 0): [bigint, bigint] {
  const place = inMonths ? monthOf(value, type) : value;
  const start = (floorDivide(place - origin, length) + BigInt(later)) * length + origin;
  return inMonths ? [startOfMonth(start, type), startOfMonth(start + length, type)] : [start, start + length];
}
