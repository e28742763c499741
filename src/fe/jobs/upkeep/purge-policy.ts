/** Which files are worth rewriting just to be rid of their deleted rows. */
import { liveRowsOf } from '../../sql/deletes.ts';
import type { DataFile } from '../../sql/table-source.ts';
import { rowCountOf } from '../../write/write-rows.ts';

/** Scans pass over at most this share of dead rows, and a purge writes four rows for each that it removes. */
const DELETED_SHARE = 0.2;
/** While writes keep coming, fewer are left to the merging of small files. */
const MIN_BUSY_ROWS = 16_384;
/** Each commit that deletes from a file leaves a row in the catalog, which costs about as much as rewriting this many. */
const ROWS_PER_DELTA = 100;
const MIN_DELTAS = 1000;

export const holdsDeletedRows = (file: DataFile): boolean => file.rowGroups.some((group) => group.deleted);

export function isWorthPurging(file: DataFile, quiet: boolean): boolean {
  if (!file.deltas) return false;
  const rows = rowCountOf([file]);
  const deleted = rows - liveRowsOf([file]);
  if (file.deltas >= Math.max(MIN_DELTAS, rows / ROWS_PER_DELTA)) return true;
  return deleted >= Math.max(rows * DELETED_SHARE, quiet ? 1 : MIN_BUSY_ROWS);
}
