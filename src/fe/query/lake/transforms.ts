/** What a partition's value says of the column that it was made from. */
import { boundBytes, boundValue } from '../../../common/iceberg/bounds.ts';
import type { WrittenPartition } from '../../../common/iceberg/table-version.ts';
import type { Value } from '../../../common/types.ts';
import { mix } from '../../planner/placement/hashing.ts';
import type { PresentValue } from '../../planner/values.ts';
import { MICROS_PER_DAY } from '../../sql/typing/calendar.ts';

const MICROS_PER_HOUR = 3_600_000_000n;
const INTEGER_LIMITS: Record<string, bigint> = { int: 2n ** 31n, long: 2n ** 63n };
const SURROGATES = 0xd800;

const parameterOf = (transform: string, name: string): number | undefined =>
  transform.startsWith(`${name}[`) ? Number.parseInt(transform.slice(name.length + 1), 10) || undefined : undefined;

export const keepsValues = (transform: string): boolean =>
  transform === 'identity' || transform.startsWith('truncate[');

/** Whether it gives NULL for NULL alone. */
export const keepsNulls = (transform: string): boolean =>
  keepsValues(transform) || /^(year|month|day|hour|bucket\[\d+\])$/.test(transform);

/** `type` is the column's, which may have been promoted since. It is empty for a field of a STRUCT. */
export function partitionValue(written: WrittenPartition[string], transform: string, type: string): Value {
  if (written === null) return null;
  if (typeof written !== 'string') {
    if (type === 'uuid') return written.hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
    return boundValue(Buffer.from(written.hex, 'hex'), type);
  }
  if (!keepsValues(transform)) return /^-?\d+$/.test(written) ? BigInt(written) : written;
  if (type === 'float' || type === 'double') return Number(written);
  if (type === 'boolean') return BigInt(written === 'true');
  return type === 'string' || type === '' || !/^-?\d+$/.test(written) ? written : BigInt(written);
}

function startOf(unit: string, ordinal: bigint): bigint | undefined {
  if (unit === 'hour' || unit === 'day') return ordinal * (unit === 'day' ? MICROS_PER_DAY : MICROS_PER_HOUR);
  const months = { year: 12, month: 1 }[unit];
  const ms = months === undefined ? Number.NaN : Date.UTC(1970, months * Number(ordinal));
  return Number.isNaN(ms) ? undefined : BigInt(ms) * 1000n;
}

/** Greater than any text that starts with it. */
function afterPrefix(prefix: string): string | undefined {
  const last = prefix.charCodeAt(prefix.length - 1);
  return last + 1 < SURROGATES ? prefix.slice(0, -1) + String.fromCharCode(last + 1) : undefined;
}

/** Inclusive bounds of the column's values in a partition. */
export function boundsOfPartition(
  value: PresentValue,
  transform: string,
  type: string,
): [PresentValue, PresentValue] | undefined {
  if (transform === 'identity') return Number.isNaN(value) ? undefined : [value, value];
  const width = parameterOf(transform, 'truncate');
  if (width && typeof value === 'string') {
    const max = value.length < width ? value : afterPrefix(value);
    return max === undefined ? undefined : [value, max];
  }
  if (typeof value !== 'bigint') return undefined;
  if (width) {
    // The least integers wrap around, and share a partition with the greatest.
    const mayHaveWrapped = Object.values(INTEGER_LIMITS).some(
      (limit) => value < limit && value + BigInt(width) >= limit,
    );
    return mayHaveWrapped ? undefined : [value, value + BigInt(width) - 1n];
  }
  // Iceberg before 0.11 put times before 1970 one partition too late.
  const [start, end] = [startOf(transform, value > 0n ? value : value - 1n), startOf(transform, value + 1n)];
  if (start === undefined || end === undefined) return undefined;
  const unit = type === 'date' ? MICROS_PER_DAY : 1n;
  return [start / unit, end / unit - 1n];
}

const rotate = (word: number, bits: number): number => (word << bits) | (word >>> (32 - bits));
const scramble = (word: number): number => Math.imul(rotate(Math.imul(word, 0xcc9e2d51), 15), 0x1b873593);

/** MurmurHash3 for x86, of 32 bits and with the seed 0. */
function murmur(bytes: Buffer): number {
  const whole = bytes.length & ~3;
  let hash = 0;
  for (let at = 0; at < whole; at += 4) {
    hash = (Math.imul(rotate(hash ^ scramble(bytes.readInt32LE(at)), 13), 5) + 0xe6546b64) | 0;
  }
  if (whole < bytes.length) hash ^= scramble(bytes.readUIntLE(whole, bytes.length - whole));
  return mix(hash ^ bytes.length);
}

function hashedBytes(value: PresentValue, type: string): Buffer | undefined {
  if (typeof value === 'bigint') return boundBytes(value, type.startsWith('decimal') ? type : 'long');
  if (typeof value === 'number') return undefined;
  return type === 'uuid' ? Buffer.from(`${value}`.replaceAll('-', ''), 'hex') : Buffer.from(value);
}

/** Gives the bucket of a value. It remembers the last, since each file of a table is asked about the same one. */
export function bucketing(transform: string, type: string): ((value: PresentValue) => bigint | undefined) | undefined {
  const count = parameterOf(transform, 'bucket');
  if (!count) return undefined;
  let last: [PresentValue, bigint | undefined] | undefined;
  return (value) => {
    if (last?.[0] !== value) {
      const bytes = hashedBytes(value, type);
      last = [value, bytes && BigInt((murmur(bytes) & 0x7fffffff) % count)];
    }
    return last[1];
  };
}
