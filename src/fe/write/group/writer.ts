import type { BulkheadError } from '../../../common/errors.ts';
import type { NewJob } from '../../catalog/load-jobs.ts';
import type { Table } from '../../catalog/table.ts';
import type { Execution } from '../../state/session/execution.ts';
import type { RowCounts, RowsToWrite } from '../write-rows.ts';

/** How a table's rows are read from the texts of some writers. */
export interface Shape<Text> {
  /** Equal only for writers whose texts one plan can read. */
  key: string;
  operation: string;
  /** It has a part for each text. */
  rowsOf(texts: readonly Text[], execution: Execution): RowsToWrite;
}

/** Rows that the FE holds whole. */
export interface SmallWrite<Text = unknown> {
  table: Table;
  shape: Shape<Text>;
  text: Text;
  bytes: number;
  /** Why none of its rows may be stored, given that some are bad. */
  refusal(counts: RowCounts): BulkheadError | undefined;
  /** Recorded when it ends, with its label. */
  job?: NewJob;
}

/** What is known of a write, whether or not it failed. */
export interface Outcome {
  counts: RowCounts;
  jobId?: number;
  writeMs: number;
  commitMs: number;
}

export function noOutcome(): Outcome {
  const counts = { totalRows: 0, badRows: 0, unselectedRows: 0, badRowMessages: [] };
  return { counts, writeMs: 0, commitMs: 0 };
}

export const storedRowsOf = ({ totalRows, badRows, unselectedRows }: RowCounts): number =>
  totalRows - badRows - unselectedRows;

/** A statement that waits for its write. */
export interface Writer {
  write: SmallWrite;
  bytes: number;
  execution: Execution;
  outcome: Outcome;
  isSettled: boolean;
  /** Only the first call counts. */
  settle(error?: unknown): void;
  /** Set while its rows are being written, to hear that the statement was killed. */
  onAbort?: () => void;
}
