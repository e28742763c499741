/**
 * A bound query: names are resolved, every value has its MySQL type and every conversion is explicit. It is plain data.
 * Column ids are unique in a statement, so a correlated reference is just the id of an outer column.
 */
import type { Type, Value } from '../../common/types.ts';
import type { Term_Op } from '../../generated/plan.ts';
import type { TableSource } from './table-source.ts';

export interface Column {
  id: number;
  /** For EXPLAIN only. */
  name: string;
  type: Type;
}

export type Operator = Exclude<Term_Op, 'COLUMN' | 'LITERAL' | 'CALL' | 'LET'>;

export type Scalar =
  | { kind: 'column'; type: Type; id: number }
  /** An `open` one is never NULL, and has other values in other executions: see open-values.ts. */
  | { kind: 'literal'; type: Type; value: Value; open?: { index: number; sample: Value } }
  /** Its operands meet the contract in plan.proto. */
  | { kind: 'operator'; type: Type; op: Operator; args: Scalar[] }
  /**
   * A call of the function that has this `name` in native/exec/functions. With a `body` it is that expression instead, in
   * which columns 1, 2, ... stand for the arguments. With `arrays` it is a lambda: so many leading arguments are arrays, the
   * columns for them are their elements, and it gives the array of the body's results.
   */
  | { kind: 'function'; type: Type; name: string; args: Scalar[]; volatile?: boolean; body?: Scalar; arrays?: number }
  /** `args` are the left side of IN, and empty otherwise. */
  | { kind: 'subquery'; type: Type; test: 'scalar' | 'exists' | 'in'; args: Scalar[]; query: Relation };

export interface Computed {
  column: Column;
  value: Scalar;
}

export interface SortKey {
  value: Scalar;
  descending: boolean;
  nullsFirst: boolean;
}

/** AVG is bound as SUM divided by COUNT. */
export interface AggregateCall {
  column: Column;
  /** From the registry in native/exec/aggregate, or `grouping`. */
  name: string;
  /** The values, then the function's constant parameters. */
  args: Scalar[];
  distinct: boolean;
  orderBy: SortKey[];
  /** As in plan.proto's Measure. Only the planner sets these two. */
  takesState?: boolean;
  /** The type of the result, in place of which the column has the state. */
  givesStateOf?: Type;
}

/** Without an `offset`, which is a literal from 0 up, a bound before or after the current row is UNBOUNDED. */
export interface FrameBound {
  side: 'preceding' | 'current' | 'following';
  offset?: Scalar;
  /** The unit of time that the offset counts. */
  interval?: string;
}

export interface Frame {
  unit: 'rows' | 'range';
  start: FrameBound;
  end: FrameBound;
}

export interface WindowCall {
  column: Column;
  /** From the registry in native/exec/window, or that of an aggregate. */
  name: string;
  args: Scalar[];
  distinct: boolean;
  ignoresNulls: boolean;
  partitionBy: Scalar[];
  orderBy: SortKey[];
  frame: Frame;
}

/** Only rows up to this RANK or DENSE_RANK are wanted, though others may be given. */
export interface WindowTop {
  ranks: number;
  isDense: boolean;
}

export type JoinType = 'inner' | 'left' | 'right' | 'full' | 'semi' | 'anti' | 'single' | 'mark';

/** Set by the planner. Without one, a join holds its right side. */
export interface JoinMethod {
  /** The side that is held in memory. A mark join with `in` always holds the right one. */
  build: 'left' | 'right';
  /** An estimate of the result's. */
  rows: number;
}

/** Rows that are computed once for all their readers, which hold this same object. It reads no outer column. */
export interface SharedTable {
  /** For EXPLAIN only. */
  name: string;
  /** Its rows, or the first round of them. */
  query: Relation;
  recursion?: Recursion;
}

export interface Recursion {
  /** Gives the next round, until that is empty. Its columns match the first round's by position and type. */
  step: Relation;
  /** Whether a row that the table has already is left out. */
  distinct: boolean;
  maxDepth: number;
  /** No round starts once there are this many. */
  enoughRows?: number;
}

export type Relation =
  /** `positions[i]` is the place of `columns[i]` in the source. */
  | { kind: 'scan'; source: TableSource; columns: Column[]; positions: number[] }
  /** A SELECT without FROM reads one row of no columns. */
  | { kind: 'values'; columns: Column[]; rows: Scalar[][] }
  | { kind: 'filter'; input: Relation; predicate: Scalar }
  /** Gives its input unchanged. No expression from above that can fail may see a row that the input leaves out. */
  | { kind: 'barrier'; input: Relation }
  /** Gives only `items`. An item that passes a column through may keep its id. */
  | { kind: 'project'; input: Relation; items: Computed[] }
  /** A cross join is an inner join with no condition. Semi and anti joins give the left columns. */
  | {
      kind: 'join';
      type: JoinType;
      left: Relation;
      right: Relation;
      condition?: Scalar;
      /** A mark join gives the left columns, then this BOOLEAN: whether any right row meets `condition`. */
      mark?: Column;
      /** Alike values of each side. They make the mark three-valued, as IN over the right rows that meet `condition`. */
      in?: [left: Scalar, right: Scalar][];
      method?: JoinMethod;
    }
  /** Gives the keys, then the calls. `groupingSets` hold positions in `keys`. DISTINCT is one with no calls. */
  | { kind: 'aggregate'; input: Relation; keys: Computed[]; calls: AggregateCall[]; groupingSets?: number[][] }
  /** Gives the input's columns, or those `passed`, then the calls. They share their partitions, and their order if they have one. */
  | { kind: 'window'; input: Relation; calls: WindowCall[]; passed?: Column[]; top?: WindowTop }
  /** Gives the input's columns, or those `passed`, then `elements` and `position`, as Unnest in plan.proto does. */
  | {
      kind: 'unnest';
      input: Relation;
      args: Scalar[];
      elements: Column[];
      position?: Column;
      passed?: Column[];
      isSeries?: boolean;
      isOuter?: boolean;
    }
  /** The order survives only `limit` and `project` above it. */
  | { kind: 'sort'; input: Relation; keys: SortKey[] }
  | { kind: 'limit'; input: Relation; offset: number; count: number }
  /** Inputs match `columns` by position and type. */
  | { kind: 'set'; op: 'union' | 'intersect' | 'except'; all: boolean; inputs: Relation[]; columns: Column[] }
  /** `positions[i]` is the place of `columns[i]` among the table's. To most rewrites it is a leaf, like a scan. */
  | { kind: 'shared'; table: SharedTable; columns: Column[]; positions: number[] }
  /** In the step of a recursion: the rows of the last round, or of all so far. It has all of the table's columns. */
  | { kind: 'rounds'; which: 'last' | 'all'; columns: Column[] }
  /** The rows that other BEs send to one of the fragment's exchanges. Only the planner makes these. */
  | { kind: 'exchange'; index: number; columns: Column[] };

/** A view is the origin of its own columns: the tables behind it are not its reader's to know. */
export interface Origin {
  /** This and `table` are empty for a subquery in FROM. */
  database: string;
  table: string;
  /** What the query calls the table. */
  alias: string;
  column: string;
}

export interface Output {
  name: string;
  type: Type;
  /** Present if it is a column of FROM, as it stands there. */
  origin?: Origin;
  /** The most characters that a string can have, if that is known. */
  maxLength?: number;
}

export interface BoundQuery {
  root: Relation;
  /** What the client sees, one for each column of `root`. */
  outputs: Output[];
  /** The lowest column id not yet used. */
  nextColumnId: number;
}
