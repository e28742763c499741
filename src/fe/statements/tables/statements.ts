/** Statements that make a table from another, change one, or bring one back. */

import { BulkheadError } from '../../../common/errors.ts';
import type { Type } from '../../../common/types.ts';
import { type Dropped, wrongKind } from '../../catalog/databases.ts';
import type { TableColumn } from '../../catalog/table.ts';
import { expressionContext } from '../../query/expression-context.ts';
import type { Query, TableName } from '../../sql/ast.ts';
import { bindQuery } from '../../sql/binder/bind.ts';
import { checkName } from '../../sql/names.ts';
import { STRING } from '../../sql/typing/kinds.ts';
import { changeOf } from '../../write/commit.ts';
import { rowsOfQuery } from '../../write/write-rows.ts';
import {
  changesSchema,
  databaseOf,
  resolveTable,
  type StatementContext,
  type StatementFamily,
  writesAlone,
} from '../context.ts';
import { bindContext } from '../query/plan-query.ts';
import { OK, type StatementResult } from '../result.ts';
import { altered, type TableChange } from './alter-table.ts';
import { type Creation, requireCreation } from './definition.ts';
import { defineTable, resultColumn, type TableClauses } from './table-definition.ts';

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

function columnFor(given: Type, name: string, index: number): TableColumn {
  checkName('column', name);
  return resultColumn(given.kind === 'TIME' ? STRING : given, name, index);
}

/** The table appears with all its rows or not at all. */
async function createTableAs(statement: CreateTableAs, context: StatementContext): Promise<StatementResult> {
  const { databases, writer, committer } = context.services;
  const { name } = statement.table;
  const database = requireCreation(statement.table, statement.replace, context);
  context.access.require('LOAD', database, name);
  const holder = databases.tablesAndViewsOf(database).find((table) => table.name === name);
  if (holder && statement.ifNotExists) return OK;
  if (holder && !statement.replace) throw new BulkheadError('TABLE_EXISTS', `Table '${name}' already exists`);
  if (holder?.view) throw wrongKind(database, name, 'BASE TABLE');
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
  const written = await writer.writeRows(table, rowsOfQuery(query, columns), context);
  await committer.commit([changeOf(table, 'CREATE', written)], context, databases.revealing(table, statement.replace));
  return { kind: 'ok', affectedRows: written.loadedRows };
}

export const tableChangeStatements: StatementFamily<TableChangeStatement> = {
  'create table as': writesAlone(createTableAs),

  'create table like': changesSchema(async ({ table, model, ifNotExists, replace }, context) => {
    const database = requireCreation(table, replace, context);
    const original = resolveTable(context, model, 'SELECT');
    const columns = original.columns.map(({ missing: _, ...column }, index) => ({ ...column, fieldId: index + 1 }));
    const definition = defineTable(columns, { ...original, properties: Object.entries(original.properties) });
    await context.services.databases.createTable(database, table.name, definition, ifNotExists, replace);
    return OK;
  }),

  'alter table': changesSchema(async ({ table: name, changes }, context) => {
    const table = resolveTable(context, name, 'ALTER');
    for (const change of changes) {
      if (change.kind !== 'rename table') continue;
      // The new name may have grants of its own, which must not open the rows to someone who could not read them.
      for (const privilege of ['DROP', 'SELECT'] as const)
        context.access.require(privilege, table.database, table.name);
      requireCreation({ database: table.database, name: change.newName }, false, context);
    }
    await context.services.databases.alterTable(table, (current) =>
      altered(current, changes, expressionContext(context)),
    );
    return OK;
  }),

  'recover table': changesSchema(async ({ table, newName }, context) => {
    const { access, services } = context;
    const [database, name] = [databaseOf(context, table.database), newName ?? table.name];
    checkName('table', name);
    const authorize = (dropped?: Dropped): void => {
      const former = dropped ? access.toDropped(dropped) : access;
      if (!dropped?.hasSameDatabase || !former.has('CREATE', database, name)) access.require('CREATE', database, name);
      for (const privilege of ['ALTER', 'SELECT'] as const) {
        if (former.has(privilege, database, table.name)) continue;
        access.require(privilege, database, table.name);
        const why =
          'the grants that you hold are on a later table or database of that name. An administrator can recover it';
        throw new BulkheadError('TABLE_DENIED', `Access denied to the dropped '${database}.${table.name}': ${why}`);
      }
    };
    const sinceMs = Date.now() - services.globalVariables.current.get('catalog_trash_expire_second') * 1000;
    await services.databases.recoverTable(database, table.name, name, sinceMs, authorize);
    return OK;
  }),
};
