/** The names that Doris and StarRocks give to partitions that nobody named. */
import { createHash } from 'node:crypto';
import { MAX_NAME_LENGTH } from '../../../common/limits.ts';
import type { Type, Value } from '../../../common/types.ts';
import { dayOf, formatDateTime, toMicros } from '../../sql/typing/calendar.ts';
import { DATE } from '../../sql/typing/kinds.ts';
import { formatValue } from '../../sql/typing/literals.ts';
import { monthOf, startOfMonth } from './cuts.ts';
import { encodeRanges, type KeyRange } from './ranges.ts';
import type { Scheme } from './scheme.ts';

const DIGITS: Record<string, number> = { year: 4, quarter: 6, month: 6, day: 8, hour: 10, minute: 12, second: 14 };
const HASH_LENGTH = 8;

/** 1 for Monday, to 7 for Sunday. */
export const weekdayOf = (day: bigint): number => Number((((day + 3n) % 7n) + 7n) % 7n) + 1;

/** Such as 20240131, or 2024_05 for a week. Week 1 holds January 1, and weeks start on `firstWeekday`. */
export function periodName(micros: bigint, unit: string, firstWeekday = 1): string {
  const digits = formatDateTime(micros, 0).replace(/\D/g, '');
  if (unit !== 'week') return digits.slice(0, DIGITS[unit]);
  const month = monthOf(dayOf(micros), DATE);
  const newYear = startOfMonth(month - (month % 12n), DATE);
  const days = Number(dayOf(micros) - newYear) + ((weekdayOf(newYear) - firstWeekday + 7) % 7);
  return `${digits.slice(0, 4)}_${`${Math.floor(days / 7) + 1}`.padStart(2, '0')}`;
}

/** Other characters than letters and digits become their codes. */
function spelled(text: string): string {
  const escaped = text.replace(/[^A-Za-z0-9]/gu, (other) => (other.codePointAt(0) as number).toString(16));
  return text.startsWith('-') ? `_${escaped}` : escaped;
}

const textOf = (value: NonNullable<Value>, type: Type): string => formatValue(value, type).slice(0, MAX_NAME_LENGTH);

/** `p20240101000000` and `pOslo4` as in Doris, or `p202401` and `pOslo` after StarRocks's form of PARTITION BY. */
export function automaticName({ columns, automatic, isByTime }: Scheme, { from }: KeyRange): string {
  const isDoris = automatic !== 'EXPRESSION';
  const parts = columns.map(({ type, unit = 'day' }, place) => {
    const value = from.values[place] ?? null;
    if (value === null) return isDoris ? 'X' : 'NULL';
    if (isByTime) return periodName(toMicros({ type, value }), isDoris ? 'second' : unit === 'week' ? 'day' : unit);
    const text = textOf(value, type);
    return isDoris ? `${text}${text.length}` : (text.startsWith('-') ? '_' : '') + spelled(text.replace(/[-: ]/g, ''));
  });
  return `p${isDoris ? spelled(parts.join('')) : parts.join('_')}`;
}

/** The wanted name, or if that is taken or too long, one that ends in a hash of the ranges. */
export function freeName(wanted: string, ranges: readonly KeyRange[], isTaken: (name: string) => boolean): string {
  let name = wanted;
  for (let attempt = 0; name.length > MAX_NAME_LENGTH || isTaken(name); attempt++) {
    const hash = createHash('sha256')
      .update(`${attempt}${encodeRanges(ranges)}`)
      .digest('hex');
    name = `${wanted.slice(0, MAX_NAME_LENGTH - HASH_LENGTH - 1)}_${hash.slice(0, HASH_LENGTH)}`;
  }
  return name;
}
