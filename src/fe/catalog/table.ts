import type { Type } from '../../common/types.ts';
import type { Formula, MaskName } from '../sql/guard.ts';

export interface TableColumn {
  name: string;
  fieldId: number;
  type: Type;
  nullable: boolean;
  /** The type as SHOW prints it, such as `varchar(20)`. */
  declaredType: string;
  /** The most bytes that a CHAR or VARCHAR holds. */
  maxBytes?: number;
  /** Text is converted like a string literal. With no default, an omitted column is NULL. */
  default?: { kind: 'text'; text: string } | { kind: 'current_timestamp' } | { kind: 'current_date' };
  /** As text, its value in files written before it was added. Absent for NULL. */
  missing?: string;
  /** The types that it was widened from, oldest first, each for the files of editions below `until`. */
  formerTypes?: { type: Type; until: number }[];
  /** How the values of one key merge in an AGGREGATE KEY table, such as `SUM`. */
  aggregation?: string;
  /** The first id that it gives, in decimal digits. */
  autoIncrement?: string;
  /** As SQL, the expression over its row's other columns that it always holds. */
  generated?: string;
  /** ON UPDATE CURRENT_TIMESTAMP. */
  stampsUpdates?: boolean;
  /** It is stored and can be named, but `*` and listings leave it out. */
  hidden?: boolean;
  comment: string;
}

/** The partitions themselves are rows of the catalog. */
export interface Partitioning {
  method: 'RANGE' | 'LIST';
  /** A `unit` is DATE_TRUNC's, or with a `count` TIME_SLICE's. */
  columns: { name: string; unit?: string; count?: number }[];
  /** Loads make the partitions that they need, with Doris's names after `AUTO` and else with StarRocks's. */
  automatic?: 'AUTO' | 'EXPRESSION';
  /** Layouts of a lower version are of an earlier PARTITION BY. */
  since?: number;
}

export interface TableDefinition {
  columns: TableColumn[];
  /** Counts dropped columns too, whose ids are still in files. */
  lastFieldId: number;
  /** Counts the times that it was altered. Absent for 0. */
  edition?: number;
  /** The order of rows within a file, if its edition is at least `sortedSince`. */
  keyColumns: string[];
  sortedSince?: number;
  /** If present, the table keeps one row for each value of these columns. */
  key?: { model: 'UNIQUE' | 'PRIMARY' | 'AGGREGATE'; columns: string[] };
  partitioning?: Partitioning;
  /** Layout hints, kept only for SHOW CREATE TABLE. */
  distribution?: { columns: string[]; buckets?: number };
  properties: Record<string, string>;
  comment: string;
  /** A view shares its database's names with the tables, and has no files. */
  view?: ViewDefinition;
  /** Of a materialized view, which is a table that only its refresh writes. */
  materialized?: ViewDefinition;
}

export interface ViewDefinition {
  sql: string;
  /** Where its unqualified tables are. */
  database?: string;
  /** The account whose privileges the query runs with. */
  definerId: number;
  /** What the query called each of the view's columns. */
  queryColumns: string[];
  /** `VIEW_EDITION` when it was made. Absent for 1. */
  edition?: number;
  /** As `TableColumnNames`. Absent in edition 1. */
  tableColumns?: Record<string, string[]>;
}

export type PolicyRule =
  | { kind: 'row'; isPermissive: boolean; formula: Formula }
  | { kind: 'mask'; fieldId: number; level: number; mask: MaskName | Formula };

/** One that `isCopy` came with the rows in a swap, to a name that had none of its own. */
export type Policy = PolicyRule & { id: number; name: string; principalId: number; isCopy?: true };

export interface Table extends TableDefinition {
  id: number;
  database: string;
  name: string;
  createdAtMs: number;
  /** Absent if it has none. */
  policies?: Policy[];
  /** Of a materialized view: whom a policy binds on a table that it is made from. */
  seals?: Pick<Policy, 'principalId' | 'kind'>[];
}

/** VARIANT is another name for JSON. */
export function holdsJson({ declaredType }: { declaredType?: string }): boolean {
  return declaredType === 'json' || declaredType === 'variant';
}

/** Column names ignore case, while database and table names do not. */
export function findColumn(columns: readonly TableColumn[], name: string): TableColumn | undefined {
  const wanted = name.toLowerCase();
  return columns.find((column) => column.name.toLowerCase() === wanted);
}

/** Holds the tables that Bulkhead itself writes. No statement can create a database with an `@`, or find this one. */
export const SYSTEM_DATABASE = '@system';

/** Where Doris has its audit log. It stands for a view, unless an earlier release was given a database of this name. */
export const DORIS_INTERNAL_SCHEMA = '__internal_schema';

export const INFORMATION_SCHEMA = 'information_schema';

export function isInformationSchema(database: string): boolean {
  return database.toLowerCase() === INFORMATION_SCHEMA;
}

export function isBuiltInDatabase(database: string): boolean {
  return isInformationSchema(database) || database === DORIS_INTERNAL_SCHEMA;
}
