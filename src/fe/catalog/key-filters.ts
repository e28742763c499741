/**
 * Bloom filters of the keys in the small files that this FE has written. Upserts' files overlap, so their bounds would
 * have a lookup search them all. The filters are not stored, and a file that has none is searched.
 */
import { LRUCache } from 'lru-cache';
import { isInFilter } from '../planner/key-filter.ts';
import type { DataFile } from '../sql/table-source.ts';

/** Four bytes a row and column. */
const MAX_BYTES = 16 * 1024 * 1024;
const BYTES_PER_FILTER = 400;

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
    if (stats) stats.mayHold = (probe) => !filter.words || isInFilter(filter.words, probe);
  }
}
