/** A materialized view is a table that only its task writes. The two have the same id. */

import { setTimeout as sleep } from 'node:timers/promises';
import { BulkheadError, invalid } from '../../../common/errors.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { jobsTopic } from '../../catalog/jobs.ts';
import { schemeOf } from '../../catalog/partitions/scheme.ts';
import { markChanged } from '../../catalog/revisions.ts';
import { recordSources } from '../../catalog/seals.ts';
import type { Table, TableDefinition } from '../../catalog/table.ts';
import { isUnended, RUN_ENDED, type RunRequest, readRun, requestRun } from '../../jobs/tasks/runs.ts';
import { readTask, type Spec, saveTask, TASK, type Task } from '../../jobs/tasks/spec.ts';
import { Options } from '../../query/external/options.ts';
import type { TableName } from '../../sql/ast.ts';
import { checkName } from '../../sql/names.ts';
import { refuse } from '../../sql/refuse.ts';
import { flag } from '../../state/session/variable-kinds.ts';
import { changesSchema, databaseOf, findTable, type StatementContext, type StatementFamily } from '../context.ts';
import { OK, type StatementResult } from '../result.ts';
import { requireCreation } from '../tables/definition.ts';
import { defineTable, resultColumn, type TableClauses } from '../tables/table-definition.ts';
import { checkTableProperties } from '../tables/table-properties.ts';
import { defineView, type WrittenView } from '../views/statements.ts';
import {
  cancelRuns,
  checkSettings,
  createTask,
  firstDueMs,
  scheduleOf,
  setPaused,
  settingsOf,
  type WrittenSchedule,
} from './define.ts';
import { type ShowViewsStatement, showCreate, showViews } from './show.ts';
import { splitProperties } from './view-properties.ts';
import { rangeBetween } from './view-refresh.ts';
import { followersOf, type Reading, readView, sourcesOf, storedTypeOf } from './view-survey.ts';

interface WrittenRefresh {
  isDeferred?: boolean;
  isComplete?: boolean;
  schedule?: WrittenSchedule;
}

interface Create extends Omit<WrittenView, 'comment' | 'definer'> {
  kind: 'create materialized view';
  ifNotExists: boolean;
  clauses: TableClauses;
  refresh: WrittenRefresh;
}

interface Alter {
  kind: 'alter materialized view';
  view: TableName;
  refresh?: WrittenRefresh;
  properties?: [string, string][];
  pauses?: boolean;
}

type MaterializedStatement =
  | Create
  | Alter
  | ShowViewsStatement
  | ({ view: TableName } & (
      | { kind: 'refresh materialized view'; request: Omit<RunRequest, 'cause'>; waits: boolean }
      | { kind: 'rename materialized view'; newName: string }
      | { kind: 'replace materialized view'; other: string; properties: [string, string][] }
      | { kind: 'cancel refresh'; runId: number | null }
      | { kind: 'drop materialized view'; ifExists: boolean }
      | { kind: 'show create materialized view' }
    ));

const WAIT_POLL_MS = 50;

function resolveView(context: StatementContext, name: TableName, privilege: 'ALTER' | 'DROP'): Table {
  const view = findTable(context, name, privilege);
  if (view.materialized) return view;
  throw new BulkheadError('WRONG_OBJECT', `'${view.database}.${view.name}' is not a MATERIALIZED VIEW`);
}

async function taskOfView(tx: CatalogTransaction, { id, database, name }: Table): Promise<Task> {
  const task = await readTask(tx, id);
  if (!task) throw new BulkheadError('UNKNOWN_TABLE', `Table '${database}.${name}' doesn't exist`);
  return task;
}

/** Views that refresh each other on commit would never rest. */
function refuseCycle({ database, name }: Table, tables: readonly Table[], { services }: StatementContext): void {
  const reached = new Set(tables);
  for (const { materialized, view } of reached) {
    for (const key of Object.keys((materialized ?? view)?.tableColumns ?? {})) {
      const [within, own] = JSON.parse(key) as [string, string];
      if (within === database && own === name) throw invalid('A materialized view cannot read itself through others');
      const all = services.databases.has(within) ? services.databases.tablesAndViewsOf(within) : [];
      for (const table of all) if (table.name === own) reached.add(table);
    }
  }
}

async function define(
  statement: Create,
  database: string,
  context: StatementContext,
): Promise<[TableDefinition, Reading]> {
  const { partitioning: written, ...clauses } = statement.clauses;
  const plain = await defineView({ ...statement, comment: '', definer: null }, database, context);
  const columns = plain.columns.map(({ type, name, comment }, index) => {
    checkName('column', name);
    return { ...resultColumn(storedTypeOf(type), name, index), comment };
  });
  if (written && (written.columns.length > 1 || written.columns[0]?.count || written.listed?.length)) {
    refuse('Partitioning a materialized view by anything but one column, or its date_trunc,');
  }
  const partitioning = written && { method: 'RANGE' as const, columns: written.columns };
  const { table: properties } = splitProperties(clauses.properties);
  const definition = { ...defineTable(columns, { ...clauses, partitioning, properties }), materialized: plain.view };
  const draft = { ...definition, id: -1, database, name: statement.view.name, createdAtMs: 0 };
  const reading = await readView(draft, context);
  refuseCycle(draft, reading.tables, context);
  if (!definition.partitioning) return [definition, reading];
  const followers = followersOf(draft, reading);
  if (followers.length === 0) {
    const problem = `The view cannot be refreshed a partition at a time by '${written?.columns[0]?.name}'`;
    const rule = "a base table's partition column or its date_trunc, which every GROUP BY and window partitions by";
    throw invalid(`${problem}. That must be ${rule}, with no LIMIT, and not from the optional side of an outer join`);
  }
  const isList = followers.every(({ snapshot, units }) => {
    const { method, truncates } = schemeOf(snapshot.table);
    return method === 'LIST' && !truncates && units.length === 0;
  });
  const method = isList ? 'LIST' : 'RANGE';
  return [{ ...definition, partitioning: { ...definition.partitioning, method } }, reading];
}

async function create(statement: Create, context: StatementContext): Promise<StatementResult> {
  const { databases } = context.services;
  const { name } = statement.view;
  const database = requireCreation(statement.view, false, context);
  if (databases.tablesAndViewsOf(database).some((table) => table.name === name)) {
    if (statement.ifNotExists) return OK;
    throw new BulkheadError('TABLE_EXISTS', `Table '${name}' already exists`);
  }
  const [definition, reading] = await define(statement, database, context);
  const { isDeferred = false, isComplete = false } = statement.refresh;
  const schedule = await scheduleOf(statement.refresh.schedule ?? { on: 'manual' }, context);
  const { refresh: properties } = splitProperties(statement.clauses.properties);
  const spec: Spec = {
    name: '',
    schedule,
    view: { isDeferred, isComplete },
    properties,
    comment: '',
    ...settingsOf(context),
  };
  checkSettings(spec, context);
  const view = await databases.createHidden(database, name, definition);
  const { alongside, topics = [] } = databases.revealing(view, false);
  const dueAtMs = isDeferred ? firstDueMs(schedule, context) : context.startedAtMs;
  await createTask({ id: view.id, spec, dueAtMs }, context, async (tx) => {
    await markChanged(tx, topics);
    await alongside?.(tx);
    // Its first refresh, too, has a count and errors.
    await recordSources(tx, view.id, sourcesOf(reading));
  });
  return OK;
}

async function alter({ view: name, refresh, properties = [], pauses }: Alter, context: StatementContext) {
  const { catalog, databases } = context.services;
  const view = resolveView(context, name, 'ALTER');
  const schedule = refresh?.schedule && (await scheduleOf(refresh.schedule, context));
  const given = splitProperties(properties);
  const { alongside, topics } = databases.altering(view, ({ id: _, database: __, createdAtMs: ___, name, ...old }) => {
    return { name, definition: { ...old, properties: { ...old.properties, ...checkTableProperties(given.table) } } };
  });
  await catalog.write((given.table.length > 0 && topics) || [], async (tx) => {
    const task = await taskOfView(tx, view);
    const { spec, progress } = task;
    if (given.table.length > 0) await alongside?.(tx);
    if (pauses !== undefined) setPaused(task, pauses);
    if (spec.view) spec.view.isComplete = refresh?.isComplete ?? spec.view.isComplete;
    spec.schedule = schedule ?? spec.schedule;
    // A refresh that is due already, such as the first, still happens.
    const isDue = progress.dueAtMs !== undefined && progress.dueAtMs <= context.startedAtMs;
    if (schedule && !isDue) progress.dueAtMs = firstDueMs(schedule, context);
    // It would go before its other spelling.
    if ('resource_group' in given.refresh) delete spec.properties.workload_group;
    Object.assign(spec.properties, given.refresh);
    if (Object.keys(given.refresh).length > 0) checkSettings(spec, context);
    await saveTask(tx, task);
  });
  return OK;
}

async function awaitRun(id: number, { services, signal }: StatementContext): Promise<StatementResult> {
  for (; ; signal.throwIfAborted()) {
    await sleep(WAIT_POLL_MS);
    const run = await services.catalog.read((tx) => readRun(tx, id));
    if (!run) throw RUN_ENDED;
    if (run.status === 'SUCCESS') return { kind: 'ok', affectedRows: JSON.parse(run.outcome).rows };
    if (!isUnended(run)) throw invalid(`The refresh did not succeed: ${run.message}`);
  }
}

export const materializedStatements: StatementFamily<MaterializedStatement> = {
  'create materialized view': changesSchema(create),
  'alter materialized view': changesSchema(alter),

  'refresh materialized view': {
    writesRows: true,
    standsAlone: true,
    async run({ view: name, request, waits }, context) {
      const view = resolveView(context, name, 'ALTER');
      if (request.between) rangeBetween(view, request.between);
      const id = await context.services.catalog.write([], async (tx) =>
        requestRun(tx, (await taskOfView(tx, view)).stored.id, { cause: 'MANUAL', ...request }),
      );
      return waits ? awaitRun(id, context) : OK;
    },
  },

  async 'cancel refresh'({ view: name, runId }, context) {
    const { id } = resolveView(context, name, 'ALTER');
    await context.services.catalog.write([], (tx) => cancelRuns(tx, id, runId, context.access.account.name));
    return OK;
  },

  'rename materialized view': changesSchema(async ({ view: name, newName }, context) => {
    const view = resolveView(context, name, 'ALTER');
    // As for a table, since the new name may have grants of its own.
    for (const privilege of ['DROP', 'SELECT'] as const) context.access.require(privilege, view.database, view.name);
    requireCreation({ database: view.database, name: newName }, false, context);
    await context.services.databases.alterTable(
      view,
      ({ id: _, database: __, createdAtMs: ___, name: ____, ...old }) => {
        return { name: newName, definition: old };
      },
    );
    return OK;
  }),

  'replace materialized view': changesSchema(async ({ view: name, other: otherName, properties }, context) => {
    const options = new Options(properties);
    const swaps = options.value('swap', flag(true));
    options.refuseUnread('REPLACE WITH MATERIALIZED VIEW');
    const database = databaseOf(context, name.database);
    const [view, other] = [name.name, otherName].map((one) => {
      for (const privilege of ['SELECT', 'DROP', 'CREATE'] as const) context.access.require(privilege, database, one);
      return resolveView(context, { database, name: one }, 'ALTER');
    }) as [Table, Table];
    if (view === other) throw invalid(`Materialized view '${otherName}' cannot replace itself`);
    await context.services.databases.replaceTable(view, other, swaps ? 'swap' : 'drop');
    return OK;
  }),

  'drop materialized view': changesSchema(async ({ view: name, ifExists }, context) => {
    const { catalog, databases } = context.services;
    const database = databaseOf(context, name.database);
    context.access.require('DROP', database, name.name);
    const exists =
      databases.has(database) && databases.tablesAndViewsOf(database).some((one) => one.name === name.name);
    if (ifExists && !exists) return OK;
    const view = resolveView(context, name, 'DROP');
    await databases.dropTables([view], ifExists, true);
    await catalog.write([jobsTopic(TASK)], (tx) => tx.deleteFrom('jobs').where('id', '=', view.id).execute());
    return OK;
  }),

  'show create materialized view': ({ view }, context) => showCreate(view, context),
  'show materialized views': showViews,
};
