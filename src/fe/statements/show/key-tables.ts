/** How keys are listed. Tools take the key of any table that merges by it for its primary key. */
import type { Table, TableColumn } from '../../catalog/table.ts';
import { keyColumnsOf } from '../../catalog/table-key.ts';
import type { Cell } from '../result.ts';
import { type SystemTable, systemColumns } from '../system-table.ts';
import { CATALOG, wantedTables } from './visible.ts';

const NAME = 'PRIMARY';
const CONSTRAINT = 'CONSTRAINT_CATALOG CONSTRAINT_SCHEMA CONSTRAINT_NAME';
const TABLE = 'TABLE_CATALOG TABLE_SCHEMA TABLE_NAME';

/** The Key of DESCRIBE. */
export function keyMark({ key, keyColumns }: Table, { name }: TableColumn): string {
  if (key?.columns.includes(name)) return 'PRI';
  return keyColumns.includes(name) ? 'MUL' : '';
}

/** The Extra of DESCRIBE. */
export function extraText({ aggregation, autoIncrement, generated, stampsUpdates }: TableColumn): string {
  if (generated) return 'STORED GENERATED';
  if (stampsUpdates) return 'on update CURRENT_TIMESTAMP';
  return aggregation ?? (autoIncrement === undefined ? '' : 'auto_increment');
}

/** For SHOW INDEX. */
export function indexRows(table: Table): Cell[][] {
  return keyColumnsOf(table).map(({ name }, index) => [table.name, 0, NAME, index + 1, name, 'BTREE', '']);
}

function byKeyColumn(columns: string, row: (table: Table, column: TableColumn, place: number) => Cell[]): SystemTable {
  return {
    columns: systemColumns(columns),
    *rows(context, demand) {
      for (const table of wantedTables(context, demand)) {
        yield* keyColumnsOf(table).map((column, index) => row(table, column, index + 1));
      }
    },
  };
}

export const KEY_TABLES: Record<string, SystemTable> = {
  key_column_usage: byKeyColumn(
    `${CONSTRAINT} ${TABLE} COLUMN_NAME ORDINAL_POSITION:BIGINT POSITION_IN_UNIQUE_CONSTRAINT:BIGINT
    REFERENCED_TABLE_SCHEMA REFERENCED_TABLE_NAME REFERENCED_COLUMN_NAME`,
    ({ database, name }, column, place) => [
      ...[CATALOG, database, NAME, CATALOG, database, name, column.name, place],
      ...[null, null, null, null],
    ],
  ),
  statistics: byKeyColumn(
    `${TABLE} NON_UNIQUE:BIGINT INDEX_SCHEMA INDEX_NAME SEQ_IN_INDEX:BIGINT COLUMN_NAME COLLATION
    CARDINALITY:BIGINT SUB_PART:BIGINT PACKED NULLABLE INDEX_TYPE COMMENT INDEX_COMMENT`,
    ({ database, name }, column, place) => [
      ...[CATALOG, database, name, 0, database, NAME, place, column.name, 'A'],
      ...[null, null, null, column.nullable ? 'YES' : '', 'BTREE', '', ''],
    ],
  ),
  table_constraints: {
    columns: systemColumns(`${CONSTRAINT} TABLE_SCHEMA TABLE_NAME CONSTRAINT_TYPE`),
    rows: (context, demand) =>
      [...wantedTables(context, demand)].flatMap(({ database, name, key }) =>
        key ? [[CATALOG, database, NAME, database, name, 'PRIMARY KEY']] : [],
      ),
  },
};
