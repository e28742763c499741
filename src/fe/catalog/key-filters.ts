/**
 * Bloom filters of the keys in the small files that this FE has written. Upserts' files overlap, so their bounds would
 * have a lookup search them all. The filters are not stored, and a file that has none is searched.
 */
import { crc32 } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import type { Value } from '../../common/types.ts';
import { mix } from '../planner/placement/hashing.ts';
import type { DataFile } from '../sql/table-source.ts';

/** Two bytes a row and column. */
const MAX_BYTES = 16 * 1024 * 1024;
const BYTES_PER_FILTER = 400;
const GOLDEN = 0x9e3779b9;

export interface KeyFilter {
  rowGroup: number;
  fieldId: number;
  /** As native/load/key_filter.cc makes them. Snapshots outlive their place here, so they are then taken away. */
  words: Int32Array | undefined;
}

const byFile = new LRUCache<string, KeyFilter[]>({
  maxSize: MAX_BYTES,
  sizeCalculation: (filters) =>
    filters.reduce((sum, { words }) => sum + BYTES_PER_FILTER + (words?.byteLength ?? 0), 0),
  dispose: (filters) => {
    for (const filter of filters) filter.words = undefined;
  },
});

function hashOf(value: bigint | string | Buffer): number {
  if (typeof value !== 'bigint') return crc32(value);
  return Number(BigInt.asIntN(32, value)) ^ Math.imul(Number(BigInt.asIntN(32, value >> 32n)), GOLDEN);
}

/** A lookup asks every small file for the same value. */
let sought: { value: NonNullable<Value>; hash: number; bits: number } | undefined;

function mayHold({ words }: KeyFilter, value: NonNullable<Value>): boolean {
  if (!words || typeof value === 'number') return true;
  if (sought?.value !== value) {
    const hash = mix(hashOf(value));
    const picks = mix((hash + GOLDEN) | 0);
    sought = { value, hash: hash >>> 0, bits: (1 << picks) | (1 << (picks >>> 5)) | (1 << (picks >>> 10)) };
  }
  return ((words[sought.hash % words.length] as number) & sought.bits) === sought.bits;
}

export function rememberKeyFilters(fileKey: string, filters: KeyFilter[]): void {
  if (filters.length > 0) byFile.set(fileKey, filters);
}

export function forgetKeyFilters(files: readonly Pick<DataFile, 'key'>[]): void {
  for (const { key } of files) byFile.delete(key);
}

/** For a file that has just been decoded, and has the types that it was written with. */
export function attachKeyFilters({ key, rowGroups }: DataFile): void {
  for (const filter of byFile.peek(key) ?? []) {
    const stats = rowGroups[filter.rowGroup]?.stats[filter.fieldId];
    if (stats) stats.mayHold = (value) => mayHold(filter, value);
  }
}
