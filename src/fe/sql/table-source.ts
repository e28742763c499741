import type { Type, Value } from '../../common/types.ts';
import type { ExternalStore } from '../../generated/table.ts';
import type { Scalar } from './relation.ts';
import type { RowIds } from './row-ids.ts';
import type { RowSet } from './row-set.ts';

/** One unchanging snapshot of stored rows: a version of a table, or the files that a table function found. */
export interface TableSource {
  /** As shown in EXPLAIN and in messages. */
  name: string;
  columns: readonly SourceColumn[];
  files: readonly DataFile[];
  external?: ExternalStore;
  /** The gRPC address of the only BE that can read the files. */
  pinnedTo?: string;
  /** Set along with the column ROW_ID. */
  rowIds?: RowIds;
}

export interface SourceColumn {
  name: string;
  /** 0 in external files. */
  fieldId: number;
  type: Type;
  nullable: boolean;
  /** The most that a CHAR or VARCHAR holds. */
  maxBytes?: number;
  /** As text, its value in files that lack it. Absent for NULL. */
  missing?: string;
  /** Why the column cannot be read, such as a nested type. Only a query that uses it fails. */
  unreadable?: string;
  /** `*` leaves it out. */
  hidden?: boolean;
  /** Of a table's column. It tells JSON from other strings. */
  declaredType?: string;
  /** Only the planner adds such a column. It is computed from the stored one, which is column 0 here. */
  derivation?: Scalar;
}

export interface DataFile {
  key: string;
  sizeBytes: number;
  version: string;
  rowGroups: readonly RowGroup[];
  /** These are known only of a table's files. */
  partitionId?: number;
  /** Until it is committed: the keys of the partition that it was written for, which may be made or replaced by then. */
  partitionRanges?: string;
  /** Of its table's definition, when it was written. */
  edition?: number;
  /** The version that added it, or that last restored it. */
  addedVersion?: number;
  /** How many commits have deleted rows of it. */
  deltas?: number;
  /** Its rows are deleted keys with their sequences, which only loads read. */
  holdsTombstones?: boolean;
  committedAtMs?: number;
  writtenByGroupId?: number;
  /** When its table's `file_cache_ttl_seconds` runs out for it. */
  cacheUntilMs?: number;
}

export interface RowGroup {
  /** Deleted rows count here, and in `stats`. */
  rowCount: number;
  deleted?: RowSet;
  /** By field id. Empty for external files, whose statistics can be wrong. */
  stats: Readonly<Record<number, ColumnStats>>;
}

export interface ColumnStats {
  /** Inclusive bounds of the values that are not NULL, though not always attained. Null when unknown. */
  min: Value;
  max: Value;
  nullCount: number;
  /** For counting distinct values. Files of the first release have none. */
  sketch?: string;
}
