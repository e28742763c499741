import type { Table, TableColumn } from '../../catalog/table.ts';
import type { Placement } from '../workload/groups.ts';
import type { Variables } from './variables.ts';

/** The rows of a transaction's latest INSERTs into one table, which wait as text to become one write. */
export interface HeldRows {
  table: Table;
  /** Equal for statements whose rows can be written together. */
  key: string;
  columns: { listed: readonly TableColumn[]; stamped: readonly TableColumn[] };
  variables: Variables;
  placement: Placement;
  parts: string[];
  rowCount: number;
  bytes: number;
}
