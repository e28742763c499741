/** Statements that make a table from another, change one, or bring one back. */

import { BulkheadError, invalid } from '../../../common/errors.ts';
import type { Type } from '../../../common/types.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { ConflictError } from '../../catalog/change.ts';
import { type Dropped, requireNamed, wrongKind } from '../../catalog/databases.ts';
import type { Table, TableColumn } from '../../catalog/table.ts';
import { visibleColumns } from '../../catalog/table-key.ts';
import { requireUnchanged } from '../../catalog/timeline.ts';
import { expressionContext } from '../../query/expression-context.ts';
import { Options } from '../../query/external/options.ts';
import type { Query, TableName } from '../../sql/ast.ts';
import { checkName } from '../../sql/names.ts';
import { STRING } from '../../sql/typing/kinds.ts';
import { flag } from '../../state/session/variable-kinds.ts';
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
import { checkRetentionCondition, firstPartitions } from '../partitions/definition.ts';
import { bindRewrite } from '../query/bind-rewrite.ts';
import { OK, type StatementResult } from '../result.ts';
import { altered, type TableChange } from './alter-table.ts';
import { type Creation, requireCreation } from './definition.ts';
import { repartition } from './repartition.ts';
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
  | { kind: 'replace table'; table: TableName; other: string; properties: [string, string][]; force: boolean }
  | { kind: 'recover table'; table: TableName; newName: string | null };

/** Each try costs a whole copy of the table. */
const MAX_REWRITES = 3;

function columnFor(given: Type, name: string, index: number): TableColumn {
  checkName('column', name);
  return resultColumn(given.kind === 'TIME' ? STRING : given, name, index);
}

/** A table that is replaced by a query of itself must not have gained rows that the query did not see. */
async function createTableAs(statement: CreateTableAs, context: StatementContext): Promise<StatementResult> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await createOnce(statement, context);
    } catch (error) {
      if (!(error instanceof ConflictError)) throw error;
      if (attempt < MAX_REWRITES) continue;
      const remedy = 'pause its writers, or use INSERT OVERWRITE, which keeps their rows';
      throw new BulkheadError(
        'CONFLICT',
        `Table '${statement.table.name}' was not replaced, as it kept changing; ${remedy}`,
      );
    }
  }
}

/** The table appears with all its rows or not at all. */
async function createOnce(statement: CreateTableAs, context: StatementContext): Promise<StatementResult> {
  const { catalog, databases, writer, committer } = context.services;
  await catalog.catchUp();
  const { name } = statement.table;
  const database = requireCreation(statement.table, statement.replace, context);
  context.access.require('LOAD', database, name);
  const holder = databases.tablesAndViewsOf(database).find((table) => table.name === name);
  if (holder && statement.ifNotExists) return OK;
  if (holder && !statement.replace) throw new BulkheadError('TABLE_EXISTS', `Table '${name}' already exists`);
  if (holder?.view) throw wrongKind(database, name, 'BASE TABLE');
  const { query, own } = await bindRewrite(statement.query, { database, name }, context);
  const names = statement.columns ?? query.outputs.map((output) => output.name);
  if (names.length !== query.outputs.length) {
    throw new BulkheadError(
      'COLUMN_COUNT_MISMATCH',
      `${names.length} columns are named, and the query gives ${query.outputs.length}`,
    );
  }
  const columns = query.outputs.map(({ type }, index) => columnFor(type, names[index] as string, index));
  const definition = defineTable(columns, statement.clauses);
  const partitions = await firstPartitions(definition, { listed: statement.clauses.partitioning?.listed }, context);
  const table = await databases.createHidden(database, name, definition, partitions);
  const written = await writer.writeRows(table, rowsOfQuery(query, visibleColumns(table)), context);
  const revealing = databases.revealing(table, statement.replace);
  const alongside = async (tx: CatalogTransaction): Promise<void> => {
    if (own && holder) {
      await requireNamed(tx, holder);
      await requireUnchanged(tx, holder, own.version);
    }
    await revealing.alongside?.(tx);
  };
  await committer.commit([changeOf(table, 'CREATE', written)], context, { ...revealing, alongside });
  return { kind: 'ok', affectedRows: written.loadedRows };
}

export const tableChangeStatements: StatementFamily<TableChangeStatement> = {
  'create table as': writesAlone(createTableAs),

  'create table like': changesSchema(async ({ table, model, ifNotExists, replace }, context) => {
    const database = requireCreation(table, replace, context);
    const original = resolveTable(context, model, 'SELECT');
    const columns = original.columns.map(({ missing: _, formerTypes: __, ...column }, index) => ({
      ...column,
      fieldId: index + 1,
    }));
    const partitioning = original.partitioning && { ...original.partitioning, since: undefined };
    const definition = defineTable(columns, {
      ...original,
      partitioning,
      properties: Object.entries(original.properties),
    });
    const { all } = await context.services.tableFiles.layout(original);
    const copied = all.filter(({ kind }) => kind === 'listed').map(({ id: _, ...partition }) => partition);
    const partitions = await firstPartitions(definition, { copied }, context);
    await context.services.databases.createTable(database, table.name, definition, ifNotExists, replace, partitions);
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
    const { databases, writes, retention } = context.services;
    if (changes.some(({ kind }) => kind === 'partition')) {
      await writes.retrying(table, context, () => repartition(resolveTable(context, name, 'ALTER'), changes, context));
    } else {
      const alter = (current: Table) => altered(current, changes, expressionContext(context));
      await checkRetentionCondition(alter(table).definition, context);
      await databases.alterTable(table, alter);
    }
    if (changes.some(({ kind }) => kind === 'set' || kind === 'partition'))
      await retention.keep(table.id, context.signal);
    return OK;
  }),

  'replace table': changesSchema(async ({ table: name, other: otherName, properties, force }, context) => {
    const options = new Options(properties);
    const swaps = options.value('swap', flag(true));
    options.refuseUnread('REPLACE WITH TABLE');
    const database = databaseOf(context, name.database);
    // Each table's rows pass to the other's grants, so this takes what renaming both would.
    for (const one of [name.name, otherName]) {
      for (const privilege of ['ALTER', 'SELECT', 'DROP', 'CREATE'] as const)
        context.access.require(privilege, database, one);
    }
    const [table, other] = [
      resolveTable(context, name, 'ALTER'),
      resolveTable(context, { database, name: otherName }, 'ALTER'),
    ];
    if (table === other) throw invalid(`Table '${otherName}' cannot replace itself`);
    await context.services.databases.replaceTable(table, other, swaps ? 'swap' : force ? 'drop for good' : 'drop');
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
