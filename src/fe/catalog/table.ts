import type { Type } from '../../common/types.ts';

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
  comment: string;
}

export interface TableDefinition {
  columns: TableColumn[];
  /** Counts dropped columns too, whose ids are still in files. */
  lastFieldId: number;
  /** The order of rows within a file. */
  keyColumns: string[];
  /** Columns by which files are clustered, each optionally cut to a DATE_TRUNC unit. */
  partitioning?: { method: 'RANGE' | 'LIST'; columns: { name: string; unit?: string }[] };
  /** Layout hints, kept only for SHOW CREATE TABLE. */
  distribution?: { columns: string[]; buckets?: number };
  properties: Record<string, string>;
  comment: string;
  /** A view shares its database's names with the tables, and has no files. */
  view?: ViewDefinition;
}

export interface ViewDefinition {
  sql: string;
  /** Where its unqualified tables are. */
  database?: string;
  /** The account whose privileges the query runs with. */
  definerId: number;
  /** What the query called each of the view's columns. */
  queryColumns: string[];
}

export interface Table extends TableDefinition {
  id: number;
  database: string;
  name: string;
  createdAtMs: number;
}

/** Column names ignore case, while database and table names do not. */
export function findColumn(columns: readonly TableColumn[], name: string): TableColumn | undefined {
  const wanted = name.toLowerCase();
  return columns.find((column) => column.name.toLowerCase() === wanted);
}

export const INFORMATION_SCHEMA = 'information_schema';

export function isInformationSchema(database: string): boolean {
  return database.toLowerCase() === INFORMATION_SCHEMA;
}
