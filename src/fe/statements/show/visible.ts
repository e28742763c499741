/** The databases, tables, views and accounts that are listed for a user, by SHOW and by information_schema alike. */

import { INFORMATION_SCHEMA, isInformationSchema, type Table } from '../../catalog/table.ts';
import type { TableName } from '../../sql/ast.ts';
import { visibleRowsOf } from '../../sql/deletes.ts';
import type { Account } from '../../state/access/directory.ts';
import { databaseOf, type StatementContext } from '../context.ts';
import { columnsOf, type Demand, type SystemTable, systemTable } from '../system-table.ts';
import { defineTable, resultColumn } from '../tables/table-definition.ts';

export const CATALOG = 'def';

function describeSystemTable(name: string, table: Pick<SystemTable, 'columns'>): Table {
  const columns = columnsOf(table).map((column, index) => resultColumn(column.type, column.name, index));
  const identity = {
    id: 0,
    database: INFORMATION_SCHEMA,
    name: name.toLowerCase(),
    createdAtMs: performance.timeOrigin,
  };
  return { ...defineTable(columns, { properties: [], comment: '' }), ...identity };
}

export function visibleDatabases({ services, access }: StatementContext): string[] {
  return [...services.databases.names().filter((name) => access.canSee(name)), INFORMATION_SCHEMA].sort();
}

export function visibleTables({ access, services }: StatementContext, database: string): Table[] {
  if (isInformationSchema(database))
    return Object.entries(services.systemTables)
      .sort(([left], [right]) => (left < right ? -1 : 1))
      .map((entry) => describeSystemTable(...entry));
  access.requireVisible(database);
  return services.databases.tablesAndViewsOf(database).filter((table) => access.canSee(database, table.name));
}

export function* wantedTables(context: StatementContext, { admits }: Demand): Generator<Table> {
  for (const database of visibleDatabases(context).filter((name) => admits('TABLE_SCHEMA', name))) {
    yield* visibleTables(context, database).filter(({ name }) => admits('TABLE_NAME', name));
  }
}

export function visibleTable(context: StatementContext, table: TableName): Table {
  const database = databaseOf(context, table.database);
  if (isInformationSchema(database)) return describeSystemTable(table.name, systemTable(context, table.name));
  context.access.requireVisible(database, table.name);
  return context.services.databases.tableOrView(database, table.name);
}

/** As with SHOW GRANTS, those of others need GRANT_PRIV. */
export function visibleAccounts({ access, services }: StatementContext): Account[] {
  return access.has('GRANT') ? [...services.directory.current.accounts.values()] : [access.account];
}

export function tableType({ database, view }: Table): 'BASE TABLE' | 'VIEW' | 'SYSTEM VIEW' {
  if (database === INFORMATION_SCHEMA) return 'SYSTEM VIEW';
  return view ? 'VIEW' : 'BASE TABLE';
}

export async function tableSize(
  { services, access }: StatementContext,
  table: Table,
): Promise<{ rowCount: number | null; bytes: number | null }> {
  if (tableType(table) !== 'BASE TABLE' || access.isRestricted(table)) return { rowCount: null, bytes: null };
  const { files } = await services.tableFiles.snapshot(table);
  return {
    rowCount: visibleRowsOf(files),
    bytes: files.reduce((sum, file) => sum + file.sizeBytes, 0),
  };
}
