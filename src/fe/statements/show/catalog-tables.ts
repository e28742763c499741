/** The tables that describe databases, tables, views and columns, with MySQL 5.7's columns. */

import type { Table, TableColumn } from '../../catalog/table.ts';
import { visibleColumns } from '../../catalog/table-key.ts';
import { spelledFor } from '../../sql/sql-mode.ts';
import { addressType } from '../../sql/typing/addresses.ts';
import { isExact, wholeDigits } from '../../sql/typing/kinds.ts';
import { quoteAccount } from '../../state/access/directory.ts';
import type { StatementContext } from '../context.ts';
import type { Cell } from '../result.ts';
import { showTime } from '../show-filter.ts';
import { type Demand, type SystemTable, systemColumns } from '../system-table.ts';
import { maySeeDefinition } from '../views/show-create-view.ts';
import { extraText, keyMark } from './key-tables.ts';
import { defaultText } from './show-create-table.ts';
import { CATALOG, tableSize, tableType, visibleDatabases, wantedTables } from './visible.ts';

const CHARSET = 'utf8mb4';
const COLLATION = 'utf8mb4_bin';
/** What MySQL reports for TEXT, by which clients size their buffers. */
const TEXT_LENGTH = 65_535;

/** Clients know only MySQL's type names. */
function mysqlType({ type, declaredType }: TableColumn): string {
  const names: Partial<Record<string, string>> = { BOOLEAN: 'tinyint(1)', LARGEINT: 'decimal(39,0)', BINARY: 'blob' };
  if (addressType(declaredType)) return 'text';
  return names[type.kind] ?? (declaredType === 'variant' ? 'json' : declaredType);
}

function columnRow(table: Table, column: TableColumn, index: number): Cell[] {
  const { type } = column;
  const isString = type.kind === 'STRING';
  const length = isString || type.kind === 'BINARY' ? (column.maxBytes ?? TEXT_LENGTH) : null;
  const floatingDigits: Partial<Record<string, number>> = { FLOAT: 12, DOUBLE: 22 };
  const precision = isExact(type) ? wholeDigits(type) + type.scale : (floatingDigits[type.kind] ?? null);
  return [
    ...[
      CATALOG,
      table.database,
      table.name,
      column.name,
      index + 1,
      defaultText(column),
      column.nullable ? 'YES' : 'NO',
    ],
    ...[mysqlType(column).replace(/[(<].*/s, ''), length, length, precision, isExact(type) ? type.scale : null],
    type.kind === 'DATETIME' ? type.scale : null,
    ...(isString ? [CHARSET, COLLATION] : [null, null]),
    ...[mysqlType(column), keyMark(table, column), extraText(column), '', column.comment, column.generated ?? ''],
  ];
}

function* columnRows(context: StatementContext, demand: Demand): Generator<Cell[]> {
  for (const table of wantedTables(context, demand)) {
    for (const [index, column] of visibleColumns(table).entries()) yield columnRow(table, column, index);
  }
}

async function* tableRows(context: StatementContext, demand: Demand): AsyncGenerator<Cell[]> {
  const readsSizes = ['TABLE_ROWS', 'AVG_ROW_LENGTH', 'DATA_LENGTH'].some(demand.reads);
  for (const table of wantedTables(context, demand)) {
    const { rowCount, bytes } = readsSizes ? await tableSize(context, table) : { rowCount: null, bytes: null };
    const rowBytes = rowCount && bytes && Math.round(bytes / rowCount);
    const type = tableType(table);
    yield [
      ...[CATALOG, table.database, table.name, type, type === 'BASE TABLE' ? 'OLAP' : null, null, null],
      ...[rowCount, rowBytes, bytes, null, 0, 0, null, showTime(context, table.createdAtMs), null, null],
      ...[COLLATION, null, '', table.comment],
    ];
  }
}

function viewRows(context: StatementContext, demand: Demand): Cell[][] {
  return [...wantedTables(context, demand)].flatMap((table) => {
    if (!table.view) return [];
    const definer = context.services.directory.current.accounts.get(table.view.definerId);
    const sql = maySeeDefinition(context, table) ? spelledFor(context.variables.get('sql_mode'), table.view.sql) : '';
    return [
      [
        CATALOG,
        table.database,
        table.name,
        sql,
        'NONE',
        'NO',
        definer ? quoteAccount(definer) : '',
        'DEFINER',
        CHARSET,
        COLLATION,
      ],
    ];
  });
}

export const CATALOG_TABLES: Record<string, SystemTable> = {
  schemata: {
    columns: systemColumns('CATALOG_NAME SCHEMA_NAME DEFAULT_CHARACTER_SET_NAME DEFAULT_COLLATION_NAME SQL_PATH'),
    rows: (context) => visibleDatabases(context).map((name) => [CATALOG, name, CHARSET, COLLATION, null]),
  },
  tables: {
    columns: systemColumns(`TABLE_CATALOG TABLE_SCHEMA TABLE_NAME TABLE_TYPE ENGINE VERSION:BIGINT ROW_FORMAT
      TABLE_ROWS:BIGINT AVG_ROW_LENGTH:BIGINT DATA_LENGTH:BIGINT MAX_DATA_LENGTH:BIGINT INDEX_LENGTH:BIGINT
      DATA_FREE:BIGINT AUTO_INCREMENT:BIGINT CREATE_TIME:DATETIME UPDATE_TIME:DATETIME CHECK_TIME:DATETIME
      TABLE_COLLATION CHECKSUM:BIGINT CREATE_OPTIONS TABLE_COMMENT`),
    rows: tableRows,
  },
  columns: {
    columns: systemColumns(`TABLE_CATALOG TABLE_SCHEMA TABLE_NAME COLUMN_NAME ORDINAL_POSITION:BIGINT COLUMN_DEFAULT
      IS_NULLABLE DATA_TYPE CHARACTER_MAXIMUM_LENGTH:BIGINT CHARACTER_OCTET_LENGTH:BIGINT NUMERIC_PRECISION:BIGINT
      NUMERIC_SCALE:BIGINT DATETIME_PRECISION:BIGINT CHARACTER_SET_NAME COLLATION_NAME COLUMN_TYPE COLUMN_KEY EXTRA
      PRIVILEGES COLUMN_COMMENT GENERATION_EXPRESSION`),
    rows: columnRows,
  },
  views: {
    columns: systemColumns(`TABLE_CATALOG TABLE_SCHEMA TABLE_NAME VIEW_DEFINITION CHECK_OPTION IS_UPDATABLE DEFINER
      SECURITY_TYPE CHARACTER_SET_CLIENT COLLATION_CONNECTION`),
    rows: viewRows,
  },
};
