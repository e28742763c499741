/** Statements that make a table from another, change one, or bring one back. */
import { BulkheadError } from '../../common/errors.ts';
import type { Type } from '../../common/types.ts';
import type { TableColumn } from '../catalog/table.ts';
import { rowsOfQuery, writeRows } from '../load/write-rows.ts';
import { bindContext } from '../query/plan-query.ts';
import type { Query, TableName } from '../sql/ast.ts';
import { bindQuery } from '../sql/binder/bind.ts';
import { STRING } from '../sql/typing/kinds.ts';
import { databaseOf, resolveTable, type StatementContext, type StatementFamily } from '../statements/context.ts';
import { expressionContext } from '../statements/expression-context.ts';
import { checkName } from '../statements/names.ts';
import { OK, type StatementResult } from '../statements/result.ts';
import { defineTable, resultColumn, type TableClauses } from '../statements/table-definition.ts';
import { altered, type TableChange } from './alter-table.ts';

interface Creation {
  table: TableName;
  ifNotExists: boolean;
}

interface CreateTableAs extends Creation {
  kind: 'create table as';
  columns: string[] | null;
  clauses: TableClauses;
  query: Query;
}

type TableChangeStatement =
  | CreateTableAs
  | (Creation & { kind: 'create table like'; model: TableName })
  | { kind: 'alter table'; table: TableName; changes: TableChange[] }
  | { kind: 'recover table'; table: TableName; newName: string | null };

/** Gives the database. */
function requireCreation({ database: named, name }: TableName, context: StatementContext): string {
  const database = databaseOf(context, named);
  context.access.require('CREATE', database, name);
  checkName('table', name);
  return database;
}

function columnFor(given: Type, name: string, index: number): TableColumn {
  checkName('column', name);
  return resultColumn(given.kind === 'TIME' ? STRING : given, name, index);
}

/** The table appears with all its rows or not at all. */
async function createTableAs(statement: CreateTableAs, context: StatementContext): Promise<StatementResult> {
  const { databases, tableFiles } = context.services;
  const { name } = statement.table;
  const database = requireCreation(statement.table, context);
  context.access.require('LOAD', database, name);
  if (databases.tablesAndViewsOf(database).some((table) => table.name === name)) {
    if (statement.ifNotExists) return OK;
    throw new BulkheadError('TABLE_EXISTS', `Table '${name}' already exists`);
  }
  const query = await bindQuery(statement.query, bindContext(context));
  const names = statement.columns ?? query.outputs.map((output) => output.name);
  if (names.length !== query.outputs.length) {
    throw new BulkheadError(
      'COLUMN_COUNT_MISMATCH',
      `${names.length} columns are named, and the query gives ${query.outputs.length}`,
    );
  }
  const columns = query.outputs.map(({ type }, index) => columnFor(type, names[index] as string, index));
  const table = await databases.createHidden(database, name, defineTable(columns, statement.clauses));
  const { files: added, loadedRows } = await writeRows(table, rowsOfQuery(query, columns), context);
  await tableFiles.commit(table, { added, ...databases.revealing(table) });
  return { kind: 'ok', affectedRows: loadedRows };
}

export const tableChangeStatements: StatementFamily<TableChangeStatement> = {
  'create table as': { run: createTableAs, writesRows: true },

  'create table like': {
    changesSchema: true,
    async run({ table, model, ifNotExists }, context) {
      const database = requireCreation(table, context);
      const original = resolveTable(context, model, 'SELECT');
      const columns = original.columns.map(({ missing: _, ...column }, index) => ({ ...column, fieldId: index + 1 }));
      const definition = defineTable(columns, { ...original, properties: Object.entries(original.properties) });
      await context.services.databases.createTable(database, table.name, definition, ifNotExists);
      return OK;
    },
  },

  'alter table': {
    changesSchema: true,
    async run({ table: name, changes }, context) {
      const table = resolveTable(context, name, 'ALTER');
      for (const change of changes) {
        if (change.kind !== 'rename table') continue;
        // Grants go by name, so a new name must not open the rows to someone who could not read them.
        for (const privilege of ['DROP', 'SELECT'] as const)
          context.access.require(privilege, table.database, table.name);
        requireCreation({ database: table.database, name: change.newName }, context);
      }
      await context.services.databases.alterTable(table, (current) =>
        altered(current, changes, expressionContext(context)),
      );
      return OK;
    },
  },

  'recover table': {
    changesSchema: true,
    async run({ table, newName }, context) {
      const database = requireCreation({ ...table, name: newName ?? table.name }, context);
      for (const privilege of ['ALTER', 'SELECT'] as const) context.access.require(privilege, database, table.name);
      const graceMs = context.services.globalVariables.current.get('catalog_trash_expire_second') * 1000;
      await context.services.databases.recoverTable(database, table.name, newName ?? table.name, Date.now() - graceMs);
      return OK;
    },
  },
};
