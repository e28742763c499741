/** Which small files to merge next. */

import type { DataFile } from '../../sql/table-source.ts';
import { rowCountOf } from '../../write/write-rows.ts';

/** A file with this much in it costs a scan no more than its rows do. */
const LARGE_ROWS = 262_144;
const LARGE_BYTES = 16 * 1024 * 1024;
/** One merge stays short, and its row map small. */
const MAX_MERGED_ROWS = 4 * LARGE_ROWS;
const MAX_MERGED_BYTES = 4 * LARGE_BYTES;
const MAX_MERGED_FILES = 1000;
/** While loads keep coming, a merge waits for this many files. */
const MIN_BUSY_FILES = 16;
/** Rewriting this many rows costs about as much as a merge's fixed steps. */
const CHEAP_ROWS = 16_384;

export const isSmall = (file: DataFile): boolean => file.sizeBytes < LARGE_BYTES && rowCountOf([file]) < LARGE_ROWS;

/** Leaves out files larger than all the smaller ones together, so a row is rewritten only when its file doubles. */
function alikeInSize(files: DataFile[]): DataFile[] {
  const sizes = files.map((file) => rowCountOf([file]));
  let [largest, smaller] = [0, 0];
  for (const rows of sizes.toSorted((left, right) => left - right)) {
    if (rows <= Math.max(smaller, CHEAP_ROWS)) largest = rows;
    smaller += rows;
  }
  return files.filter((_, index) => (sizes[index] as number) <= largest);
}

/** In the order they were loaded, which keeps neighbours in time together. */
export function leading(files: readonly DataFile[]): DataFile[] {
  let [rows, bytes] = [0, 0];
  return files.slice(0, MAX_MERGED_FILES).filter((file, place) => {
    rows += rowCountOf([file]);
    bytes += file.sizeBytes;
    return place === 0 || (rows <= MAX_MERGED_ROWS && bytes <= MAX_MERGED_BYTES);
  });
}

/** At most one merge, of one partition's files. A table that is `quiet` is worth merging as far as it goes. */
export function chooseMerges(files: readonly DataFile[], quiet: boolean): DataFile[][] {
  const small = files.filter(isSmall);
  const ready = quiet ? small : alikeInSize(small);
  return ready.length >= (quiet ? 2 : MIN_BUSY_FILES) ? [leading(ready)] : [];
}
