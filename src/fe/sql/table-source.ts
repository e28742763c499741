import type { Type, Value } from '../../common/types.ts';
import type { Constants, ExternalStore, IcebergField } from '../../generated/table.ts';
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
  /** With `rowIds`: its scans give deleted rows too, which spares a BE their vectors. */
  keepsDeleted?: boolean;
  /** Told after binding which columns a scan reads. It does in turns what planning would do for them in one long step. */
  prepare?(positions: readonly number[]): Promise<void>;
  /** Set if any file `isUnopened`. Copies of the source share it, and planning reads its files and not those above. */
  opener?: {
    /** Another array after each `open`. */
    readonly files: readonly DataFile[];
    open(files: readonly DataFile[]): Promise<void>;
  };
}

/** False for files that a statement names itself: they may be text, or be read only once. */
export const isTable = ({ external }: TableSource): boolean => !external || external.cacheScope !== undefined;

export interface SourceColumn {
  name: string;
  /** 0 in the files of a table function. */
  fieldId: number;
  /** Of an outside table's column. */
  iceberg?: IcebergField;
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
  /** Of an outside table: its footer and its deletes have not been read, so it stands as one row group and cannot be scanned. */
  isUnopened?: boolean;
  constants?: Constants;
  /** These are known only of our own tables' files. */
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
  /** By field id. Empty for a table function's files, whose statistics can be wrong. */
  stats: Readonly<Record<number, ColumnStats>>;
}

export interface ColumnStats {
  /** Inclusive bounds of the values that are not NULL, though not always attained. Null when unknown. */
  min: Value;
  max: Value;
  nullCount: number;
  /** For counting distinct values. Files of the first release have none. */
  sketch?: string;
  /** False for a value that no row has, though it is within the bounds. */
  mayHold?: (probe: Probe) => boolean;
}

/** A value, ready to be looked for in many row groups. */
export interface Probe {
  value: NonNullable<Value>;
  /** The nearest double to an integer, and otherwise NaN. */
  near: number;
  /** Its place in a key filter. It has no bits if filters do not hold its type. */
  hash: number;
  bits: number;
}
