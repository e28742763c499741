/** A load into a key table. It holds all that is needed to merge it again, however much later it is committed. */
import type { DataFile } from '../sql/table-source.ts';
import type { Deletion } from './change.ts';

/** Columns go by their field ids. */
export interface UpsertRules {
  /** The other columns keep their values. In a flexible update, so do those that a row lacks. */
  partial?: { given: number[]; isFlexible: boolean; refusesNewKeys?: boolean };
  /** A row applies only if it is no less in this column than the one with its key. */
  condition?: number;
}

export interface UpsertResult {
  added: readonly DataFile[];
  /** Of other files than `added`. */
  deleted: readonly Deletion[];
}

export interface Upsert {
  /** The load's rows as they came. They are registered, and join the table only if `result` has them. */
  staged: readonly DataFile[];
  rules: UpsertRules;
  /** Its part of its change. Absent until it has been merged. */
  result?: UpsertResult;
}

declare module './change.ts' {
  interface Change {
    upserts?: readonly Upsert[];
  }
}
