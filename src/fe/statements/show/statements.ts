import { showSize } from '../../../common/show-size.ts';
import { Layout } from '../../catalog/partitions/layout.ts';
import { isInformationSchema } from '../../catalog/table.ts';
import { visibleColumns } from '../../catalog/table-key.ts';
import type { TableName } from '../../sql/ast.ts';
import { bareDatabase, catalogOf, isOutside, isOwnCatalog } from '../../sql/catalog-names.ts';
import { quoteName } from '../../sql/names.ts';
import { anyDatabaseOf, databaseOf, type StatementContext, type StatementFamily } from '../context.ts';
import { outsideColumns, outsideDatabases, outsideTableSql, outsideTables } from '../lake/show.ts';
import { type Cell, integerColumn, listing, type StatementResult } from '../result.ts';
import { filteredListing, type ShowFilter, showTime } from '../show-filter.ts';
import { showCreateView } from '../views/show-create-view.ts';
import { extraText, indexRows, keyMark } from './key-tables.ts';
import { createTableSql, defaultText } from './show-create-table.ts';
import { FIXED_LISTINGS } from './show-fixed.ts';
import { tableSize, tableType, visibleDatabases, visibleTable, visibleTables } from './visible.ts';

type ShowStatement =
  | { kind: 'show databases'; catalog: string | null; filter: ShowFilter }
  | { kind: 'show tables'; full: boolean; database: Omit<TableName, 'name'> | null; filter: ShowFilter }
  | { kind: 'show data'; table: TableName | null }
  | { kind: 'show table status' | 'show views'; database: string | null; filter: ShowFilter }
  | { kind: 'show columns'; full: boolean; table: TableName; filter: ShowFilter }
  | { kind: 'show indexes'; table: TableName; filter: ShowFilter }
  | { kind: 'show create table'; table: TableName }
  | { kind: 'show create database'; name: string; ifNotExists: boolean }
  | { kind: 'show variables'; global: boolean; filter: ShowFilter }
  | { kind: 'show fixed'; subject: keyof typeof FIXED_LISTINGS; filter: ShowFilter };

const COLUMN_HEADINGS = ['Field', 'Type', 'Null', 'Key', 'Default', 'Extra'];
const FULL_COLUMN_HEADINGS = [...COLUMN_HEADINGS.toSpliced(2, 0, 'Collation'), 'Privileges', 'Comment'];
const INDEX_HEADINGS = [
  'Table',
  integerColumn('Non_unique'),
  'Key_name',
  integerColumn('Seq_in_index'),
  'Column_name',
  'Index_type',
  'Comment',
];

/** The live files of one table, or of each table of the current database, and their total. */
async function showData(name: TableName | null, context: StatementContext): Promise<StatementResult> {
  const tables = name ? [visibleTable(context, name)] : visibleTables(context, databaseOf(context));
  const rows: Cell[][] = [];
  const total = { bytes: 0, rowCount: 0 };
  for (const table of tables) {
    const { bytes, rowCount } = await tableSize(context, table);
    if (bytes === null || rowCount === null) continue;
    rows.push([table.name, showSize(bytes), rowCount]);
    total.bytes += bytes;
    total.rowCount += rowCount;
  }
  rows.push(['Total', showSize(total.bytes), total.rowCount]);
  return listing(['TableName', 'Size', integerColumn('RowCount')], rows);
}

export const showStatements: StatementFamily<ShowStatement> = {
  async 'show databases'({ catalog: named, filter }, context) {
    const catalog = named ?? catalogOf(context.session.database);
    const names =
      catalog === undefined || isOwnCatalog(catalog)
        ? visibleDatabases(context)
        : await outsideDatabases(context, catalog);
    const rows = names.map((name) => [name]);
    return filteredListing(context, filter, ['Database'], rows);
  },

  async 'show tables'({ full, database: named, filter }, context) {
    const database = anyDatabaseOf(context, named);
    const tables = isOutside(database)
      ? (await outsideTables(context, database)).map((name) => [name, 'BASE TABLE'])
      : visibleTables(context, database).map((table) => [table.name, tableType(table)]);
    const headings = [`Tables_in_${bareDatabase(database)}`, ...(full ? ['Table_type'] : [])];
    return filteredListing(context, filter, headings, full ? tables : tables.map((row) => row.slice(0, 1)));
  },

  'show views'({ database: named, filter }, context) {
    const database = databaseOf(context, named ?? undefined);
    const rows = visibleTables(context, database).flatMap(({ name, view }) => (view ? [[name]] : []));
    return filteredListing(context, filter, [`Tables_in_${database}`], rows);
  },

  'show data': ({ table }, context) => showData(table, context),

  async 'show table status'({ database, filter }, context) {
    const rows = [];
    for (const table of visibleTables(context, databaseOf(context, database ?? undefined))) {
      const { rowCount, bytes } = await tableSize(context, table);
      const createdAt = showTime(context, table.createdAtMs);
      rows.push([table.name, 'OLAP', rowCount, bytes, createdAt, 'utf8mb4_bin', table.comment]);
    }
    const sizes = [integerColumn('Rows'), integerColumn('Data_length')];
    return filteredListing(context, filter, ['Name', 'Engine', ...sizes, 'Create_time', 'Collation', 'Comment'], rows);
  },

  async 'show columns'({ full, table: { name, ...named }, filter }, context) {
    const database = anyDatabaseOf(context, named);
    const table = isOutside(database) ? undefined : visibleTable(context, { database, name });
    const rows = (table ? visibleColumns(table) : await outsideColumns(context, database, name)).map((column) => {
      const options = [
        column.nullable ? 'YES' : 'NO',
        table ? keyMark(table, column) : '',
        defaultText(column),
        extraText(column),
      ];
      const row = [column.name, column.declaredType, ...options];
      const collation = column.type.kind === 'STRING' ? 'utf8mb4_bin' : null;
      return full ? [...row.toSpliced(2, 0, collation), '', column.comment] : row;
    });
    return filteredListing(context, filter, full ? FULL_COLUMN_HEADINGS : COLUMN_HEADINGS, rows);
  },

  'show indexes'({ table, filter }, context) {
    return filteredListing(context, filter, INDEX_HEADINGS, indexRows(visibleTable(context, table)));
  },

  async 'show create table'({ table }, context) {
    const database = anyDatabaseOf(context, table);
    if (isOutside(database)) {
      const sql = outsideTableSql(table.name, await outsideColumns(context, database, table.name));
      return listing(['Table', 'Create Table'], [[table.name, sql]]);
    }
    const found = visibleTable(context, table);
    if (found.view) return showCreateView(context, found);
    const layout = context.access.isRestricted(found) ? Layout.EMPTY : await context.services.tableFiles.layout(found);
    return listing(['Table', 'Create Table'], [[table.name, createTableSql(found, layout)]]);
  },

  'show create database'({ name, ifNotExists }, { access, services }) {
    if (!isInformationSchema(name)) {
      access.requireVisible(name);
      services.databases.require(name);
    }
    const sql = `CREATE DATABASE ${ifNotExists ? 'IF NOT EXISTS ' : ''}${quoteName(name)}`;
    return listing(['Database', 'Create Database'], [[name, sql]]);
  },

  'show variables'({ global, filter }, context) {
    const variables = global ? context.services.globalVariables.current : context.variables;
    return filteredListing(context, filter, ['Variable_name', 'Value'], variables.list());
  },

  'show fixed'({ subject, filter }, context) {
    const { columns, rows } = FIXED_LISTINGS[subject];
    return filteredListing(context, filter, columns, rows());
  },
};
