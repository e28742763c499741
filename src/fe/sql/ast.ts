/** Queries as written. Names keep their case; keywords and function names are in lower case. */

import type { LongList } from './long-list.ts';
import type { PartitionNames } from './partition-names.ts';

export interface TableName {
  /** With its catalog if it is an outside one, as catalog-names.ts describes. */
  database?: string;
  /** The database was written with no catalog, and so is of the current one. */
  followsCatalog?: boolean;
  name: string;
}

/** `name` is in upper case. `resolveType` says what it means. */
export interface ColumnType {
  name: string;
  args: number[];
  unsigned: boolean;
  /** Of an ARRAY, MAP or STRUCT. Only fields have names. */
  members?: { name?: string; type: ColumnType }[];
}

export type Comparison = '=' | '<>' | '<' | '<=' | '>' | '>=' | '<=>';
export type BinaryOperator = Comparison | '+' | '-' | '*' | '/' | '%' | 'div' | 'xor' | '|' | '&' | '^' | '<<' | '>>';
export type VariableScope = 'user' | 'session' | 'global';

export type Expression =
  | { kind: 'null' }
  | { kind: 'boolean'; value: boolean }
  /** Digits with an optional sign, point and exponent. */
  | { kind: 'number'; text: string }
  | { kind: 'string'; value: string }
  | { kind: 'hex'; digits: string }
  | { kind: 'parameter'; index: number }
  | { kind: 'variable'; scope: VariableScope; name: string }
  /** `qualifier` is empty, a table, or a database and a table. */
  | { kind: 'name'; qualifier: string[]; name: string }
  | { kind: 'unary'; op: '-' | '~' | 'not'; operand: Expression }
  | { kind: 'binary'; op: BinaryOperator; left: Expression; right: Expression }
  | { kind: 'logical'; op: 'and' | 'or'; operands: Expression[] }
  | { kind: 'is'; operand: Expression; value: boolean | null }
  | { kind: 'between'; operand: Expression; low: Expression; high: Expression }
  | { kind: 'in'; operand: Expression; list: Expression[] }
  | { kind: 'long in'; operand: Expression; list: LongList }
  /** `IN (SELECT ...)` is `= ANY`. */
  | { kind: 'quantified'; op: Comparison; all: boolean; operand: Expression; query: Query }
  | { kind: 'exists'; query: Query }
  | { kind: 'subquery'; query: Query }
  | { kind: 'row'; items: Expression[] }
  | { kind: 'case'; operand: Expression | null; branches: [Expression, Expression][]; otherwise: Expression | null }
  /** `strict` is for typed literals such as DATE '2024-01-01', which must be valid. */
  | { kind: 'cast'; operand: Expression; type: ColumnType; strict?: boolean; tried?: boolean }
  | { kind: 'interval'; amount: Expression; unit: string }
  /** Only as an argument of a call. */
  | { kind: 'lambda'; parameters: string[]; body: Expression }
  | Call;

/** Special forms such as TRIM(LEADING ...), EXTRACT and LIKE are written as plain calls too. COUNT(*) has no arguments. */
export interface Call {
  kind: 'call';
  name: string;
  args: Expression[];
  distinct?: boolean;
  orderBy?: OrderItem[];
  separator?: string;
  ignoreNulls?: boolean;
  over?: Window;
}

export interface OrderItem {
  value: Expression;
  descending: boolean;
  nullsFirst: boolean;
}

export interface Window {
  /** A window of the WINDOW clause that this one extends. */
  base: string | null;
  partitionBy: Expression[];
  orderBy: OrderItem[];
  frame: { unit: 'rows' | 'range'; start: FrameBound; end: FrameBound } | null;
}

/** A null offset before or after the current row is UNBOUNDED. */
export interface FrameBound {
  side: 'preceding' | 'current' | 'following';
  offset: Expression | null;
}

export type SelectItem =
  | { kind: 'star'; qualifier: string[]; except: string[]; replace?: { name: string; value: Expression }[] }
  /** `text` is the source text, which names the column when nothing else does. */
  | { kind: 'expression'; value: Expression; alias: string | null; text: string };

export interface Alias {
  /** Only on one that stands in for a table's own name. */
  database?: string;
  name: string;
  columns: string[] | null;
}

/** Names an older version of a table. */
export interface AsOf {
  by: 'version' | 'time';
  value: Expression;
}

export type TableReference =
  | { kind: 'table'; table: TableName; partitions?: PartitionNames; asOf?: AsOf; alias: Alias | null }
  | { kind: 'function'; name: string; properties: [string, string][]; alias: Alias | null }
  | { kind: 'derived'; query: Query; alias: Alias | null }
  | GeneratorCall
  | Join;

/** A function that gives rows. On the right of a join, its arguments may use the columns of the left. */
export interface GeneratorCall {
  kind: 'generator';
  name: string;
  args: Expression[];
  argumentNames?: string[];
  alias: Alias | null;
  /** Written as LATERAL VIEW. */
  isView?: boolean;
}

export interface Join {
  kind: 'join';
  type: 'inner' | 'left' | 'right' | 'full' | 'left semi' | 'left anti' | 'right semi' | 'right anti';
  left: TableReference;
  right: TableReference;
  natural?: boolean;
  on?: Expression;
  using?: string[];
}

export type GroupingElement =
  | { kind: 'key'; value: Expression }
  | { kind: 'rollup' | 'cube'; values: Expression[] }
  | { kind: 'sets'; sets: Expression[][] };

export interface Select {
  kind: 'select';
  distinct: boolean;
  items: SelectItem[];
  from: TableReference | null;
  where: Expression | null;
  groupBy: GroupingElement[];
  having: Expression | null;
  windows: [string, Window][];
  qualify: Expression | null;
}

export interface SetOperation {
  kind: 'set';
  op: 'union' | 'intersect' | 'except';
  all: boolean;
  inputs: QueryBody[];
}

export type QueryBody = Select | SetOperation | { kind: 'values'; rows: Expression[][] } | Query;

export interface CommonTable {
  alias: Alias;
  query: Query;
  /** Whether its query may name it. */
  recursive: boolean;
}

export interface Query {
  kind: 'query';
  with: CommonTable[];
  body: QueryBody;
  orderBy: OrderItem[];
  limit: { count: Expression; offset: Expression | null } | null;
}

export type QueryStatement =
  { kind: 'select'; query: Query } | { kind: 'explain'; mode: 'plan' | 'verbose' | 'analyze'; query: Query };
