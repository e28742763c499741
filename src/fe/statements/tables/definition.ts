import { BulkheadError } from '../../../common/errors.ts';
import { isBuiltInDatabase, type TableColumn } from '../../catalog/table.ts';
import type { TableName } from '../../sql/ast.ts';
import { checkName } from '../../sql/names.ts';
import { requireUnboundIn } from '../access/authority.ts';
import { changesSchema, databaseOf, type StatementContext, type StatementFamily } from '../context.ts';
import { firstPartitions } from '../partitions/definition.ts';
import { OK } from '../result.ts';
import { type ColumnDefinition, defineColumn, defineTable, type TableClauses } from './table-definition.ts';
import { checkDatabaseProperties } from './table-properties.ts';

export interface Creation {
  table: TableName;
  ifNotExists: boolean;
  replace: boolean;
}

type DefinitionStatement =
  | { kind: 'create database'; name: string; ifNotExists: boolean; properties: [string, string][] }
  | { kind: 'drop database'; name: string; ifExists: boolean; force: boolean }
  | ({ kind: 'create table'; columns: ColumnDefinition[] } & Creation & TableClauses)
  | { kind: 'drop table'; tables: TableName[]; ifExists: boolean; force: boolean };

/** As in Doris, aggregated columns make an AGGREGATE KEY of the others. */
function impliedKey(columns: TableColumn[], marked: string[]): Pick<TableClauses, 'key' | 'keyColumns'> {
  const plain = columns.filter(({ aggregation }) => !aggregation).map(({ name }) => name);
  if (plain.length === columns.length || plain.length === 0) return { keyColumns: marked };
  return { key: { model: 'AGGREGATE', columns: plain } };
}

/** Gives the database. */
export function requireCreation(
  { database: named, name }: TableName,
  replace: boolean,
  context: StatementContext,
): string {
  const database = databaseOf(context, named);
  context.access.require('CREATE', database, name);
  if (replace) {
    context.access.require('DROP', database, name);
    requireUnboundIn(context, 'CREATE OR REPLACE', database, name);
  }
  checkName('table', name);
  return database;
}

export const definitionStatements: StatementFamily<DefinitionStatement> = {
  'create database': changesSchema(async ({ name, ifNotExists, properties }, { access, services }) => {
    access.require('CREATE', name);
    checkName('database', name);
    if (isBuiltInDatabase(name)) throw new BulkheadError('DATABASE_EXISTS', `The database '${name}' is built in`);
    checkDatabaseProperties(properties);
    await services.databases.createDatabase(name, ifNotExists);
    return OK;
  }),

  'drop database': changesSchema(async ({ name, ifExists, force }, context) => {
    const { access, services, session } = context;
    access.require('DROP', name);
    requireUnboundIn(context, 'DROP DATABASE', name);
    await services.databases.dropDatabase(name, ifExists, force);
    if (session.database === name) session.database = undefined;
    return OK;
  }),

  'create table': changesSchema(async (statement, context) => {
    const { table, ifNotExists, replace } = statement;
    const database = requireCreation(table, replace, context);
    const columns = statement.columns.map((column, index) => defineColumn(column, index + 1));
    const markedKeys = statement.columns.filter(({ isKey }) => isKey).map(({ name }) => name);
    const definition = defineTable(columns, {
      ...(statement.key ? {} : impliedKey(columns, markedKeys)),
      ...statement,
    });
    const partitions = await firstPartitions(definition, { listed: statement.partitioning?.listed }, context);
    await context.services.databases.createTable(database, table.name, definition, ifNotExists, replace, partitions);
    return OK;
  }),

  'drop table': changesSchema(async ({ tables, ifExists, force }, context) => {
    const qualified = tables.map(({ database, name }) => ({ database: databaseOf(context, database), name }));
    for (const { database, name } of qualified) {
      context.access.require('DROP', database, name);
      requireUnboundIn(context, 'DROP TABLE', database, name);
    }
    await context.services.databases.dropTables(qualified, ifExists, force);
    return OK;
  }),
};
