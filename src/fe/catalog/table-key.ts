/** What a table's definition says about how its rows merge. */
import { findColumn, type TableColumn, type TableDefinition } from './table.ts';

export const SEQUENCE_COLUMN_PROPERTY = 'function_column.sequence_col';
export const SEQUENCE_TYPE_PROPERTY = 'function_column.sequence_type';
/** The hidden column of a table that has a sequence type. */
export const HIDDEN_SEQUENCE = '__DORIS_SEQUENCE_COL__';

/** Empty unless the table keeps one row for each key. */
export function keyColumnsOf({ key, columns }: Pick<TableDefinition, 'key' | 'columns'>): TableColumn[] {
  return (key?.columns ?? []).map((name) => findColumn(columns, name) as TableColumn);
}

/** Of two rows with one key, the table keeps the one that is greater in this. */
export function sequenceOf({ properties, columns }: TableDefinition): TableColumn | undefined {
  const name = SEQUENCE_TYPE_PROPERTY in properties ? HIDDEN_SEQUENCE : properties[SEQUENCE_COLUMN_PROPERTY];
  return name === undefined ? undefined : findColumn(columns, name);
}

/** Whether a row takes the place of the one with its key, rather than add to it or to the table. */
export function replacesRows({ key }: Pick<TableDefinition, 'key'>): boolean {
  return key !== undefined && key.model !== 'AGGREGATE';
}

export function visibleColumns({ columns }: Pick<TableDefinition, 'columns'>): TableColumn[] {
  return columns.some(({ hidden }) => hidden) ? columns.filter(({ hidden }) => !hidden) : columns;
}
