import type { Soon } from '../../common/soon.ts';
import type { Type, Value } from '../../common/types.ts';
import type { AsOf, VariableScope } from './ast.ts';
import type { Guard } from './guard.ts';
import type { ListRequest } from './long-list.ts';
import type { PartitionNames } from './partition-names.ts';
import type { Column, Relation, Scalar } from './relation.ts';
import type { TableSource } from './table-source.ts';

export interface Constant {
  type: Type;
  value: Value;
}

/**
 * A stored view keeps the meaning that its text had when it was made. In edition 1, a `*` over a RIGHT JOIN with USING
 * or NATURAL has the right table's columns before the left's.
 */
export const VIEW_EDITION = 2;

export interface ViewColumn {
  name: string;
  /** What the view's query called it when the view was made. */
  nameInQuery: string;
}

/** The columns that each table of a view had when it was made, by `tableKey`. Its query sees no others. */
export type TableColumnNames = Record<string, string[]>;

export const tableKey = (database: string, name: string): string => JSON.stringify([database, name]);

export interface TextTest {
  position: number;
  passes(text: string): boolean;
}

/** A table whose rows are made on the FE, such as those of information_schema. */
export interface Listing {
  columns: readonly { name: string; type: Type }[];
  /** Gives those at `positions`, as `columns`. Rows that fail a test may be left out. */
  read(columns: Column[], positions: readonly number[], tests: readonly TextTest[]): Promise<Relation>;
}

/** What a name in FROM stands for. */
export type ResolvedTable =
  /** With `only`, its rows are those of the source that pass that test. */
  | { kind: 'stored'; source: TableSource; guard?: Guard; only?(columnAt: (position: number) => Scalar): Scalar }
  /** Unqualified tables in `sql` belong to `database`, and all are read as the account `definerId`. */
  | {
      kind: 'view';
      sql: string;
      database: string | undefined;
      definerId: number;
      columns: ViewColumn[];
      edition: number;
      tableColumns?: TableColumnNames;
      guard?: Guard;
    }
  | ({ kind: 'listing' } & Listing);

/** What expressions can see of one execution of a statement. */
export interface ExpressionContext {
  database: string | undefined;
  /** `name@host` as the client connected, for USER(), and the account that matched, for CURRENT_USER(). */
  user: string;
  currentUser: string;
  connectionId: number;
  /** Milliseconds since 1970, read once for the execution. */
  nowMs: number;
  /** An offset such as `+08:00` or a name such as `Asia/Shanghai`. */
  timeZone: string;
  /** From `group_concat_max_len`, if it is short enough to cut a string. */
  groupConcatMaxBytes?: number;
  refusesDivisionByZero?: boolean;
  parameters: readonly Constant[];
  /** `name` is in lower case. An unset user variable is NULL; an unknown system variable throws. */
  variable(scope: VariableScope, name: string): Constant;
}

export interface BindContext extends ExpressionContext {
  /**
   * Throws when the table is missing, or when the user (within a view, its definer) may not read it. `outerDefinerIds`
   * are those of the views around that one, whose policies apply too.
   */
  table(database: string, name: string, definerId?: number, outerDefinerIds?: readonly number[]): Soon<ResolvedTable>;
  /** Absent within the definition of a view. */
  pastTable?(database: string, name: string, asOf: AsOf): Promise<ResolvedTable>;
  /** Of a source that `table` or `pastTable` gave. */
  readPartitions?(source: TableSource, names: PartitionNames): ResolvedTable;
  /** Told what expanding views, WITH and `*` has added to the statement. It may refuse that. */
  holdTerms?(count: number): void;
  /** Does what `packList` of binder/long-lists.ts does, away from the event loop. */
  packList?(request: ListRequest): Promise<Scalar | undefined>;
  /** `name` is in lower case. */
  tableFunction(name: string, properties: [string, string][]): Promise<ResolvedTable>;
}
