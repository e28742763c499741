/** The state of views, jobs and their runs: StarRocks's tables of information_schema, and Doris's table functions. */

import { BulkheadError, invalid, messageOf } from '../../../common/errors.ts';
import { isActive, storedJobs } from '../../catalog/jobs.ts';
import type { Table } from '../../catalog/table.ts';
import { type Run, type RunOutcome, type RunRequest, runsOf } from '../../jobs/tasks/runs.ts';
import { readTask, type Schedule, TASK, type Task, taskOf } from '../../jobs/tasks/spec.ts';
import { Options } from '../../query/external/options.ts';
import type { TableName } from '../../sql/ast.ts';
import { shownDatabase } from '../../sql/catalog-names.ts';
import { quoteName, quoteText } from '../../sql/names.ts';
import { spelledFor } from '../../sql/sql-mode.ts';
import { databaseOf, type StatementContext } from '../context.ts';
import { termsSql } from '../partitions/describe.ts';
import { type Cell, listing, type StatementResult } from '../result.ts';
import { tableSize, visibleTable } from '../show/visible.ts';
import { filteredListing, type ShowFilter, showTime } from '../show-filter.ts';
import { type Demand, type SystemTable, systemColumns } from '../system-table.ts';
import { maySeeDefinition, requireDefinition } from '../views/show-create-view.ts';
import { isBehind, surveyView } from './view-survey.ts';
import { visibleJobs } from './visible.ts';

export interface ShowViewsStatement {
  kind: 'show materialized views';
  database: string | null;
  filter: ShowFilter;
}

/** A task, with one of its runs: the last that began, unless runs are being listed. */
interface Entry extends Task {
  view?: Table;
  run?: Run;
  context: StatementContext;
  health(): Promise<{ isFresh: boolean; problem?: string }>;
}

type Field = (entry: Entry) => Cell | undefined | Promise<Cell>;
/** By each column's name, which may end in its type as in `systemColumns`. */
type Fields = Record<string, Field>;

const HIDDEN = 'Only its owner, and users with SHOW_VIEW_PRIV, can see this';
const WITHHELD = 'Part of this view is hidden from you, and so is its error';

async function tasksOf(
  kind: 'views' | 'jobs' | 'all',
  context: StatementContext,
): Promise<(Task & { view?: Table })[]> {
  const { catalog, databases } = context.services;
  const jobs = kind === 'views' ? [] : await catalog.read((tx) => visibleJobs(tx, context));
  const stored = kind === 'jobs' ? [] : await catalog.read((tx) => storedJobs(tx, TASK, 'active'));
  const views = stored.flatMap((row) => {
    const view = databases.withId(row.id);
    return view && context.access.canSee(view.database, view.name) ? { ...taskOf(row), view } : [];
  });
  return [...views, ...jobs];
}

function entryOf(task: Task & { view?: Table }, run: Run | undefined, context: StatementContext): Entry {
  let health: ReturnType<Entry['health']> | undefined;
  const check = (): ReturnType<Entry['health']> =>
    surveyView(task.view as Table, task.spec, context).then(
      (survey) => ({ isFresh: !survey.isUntracked && !isBehind(survey) }),
      (error: unknown) => ({ isFresh: false, problem: messageOf(error) }),
    );
  return { ...task, run, context, health: () => (health ??= check()) };
}

interface Choice {
  kind: 'views' | 'jobs' | 'all';
  eachRun?: boolean;
  database?: string;
}

function tableOf(fields: Fields, { kind, eachRun, database }: Choice): SystemTable {
  const columns = systemColumns(Object.keys(fields).join(' '));
  async function* rows(context: StatementContext, { reads }: Pick<Demand, 'reads'>): AsyncGenerator<Cell[]> {
    for (const task of await tasksOf(kind, context)) {
      if (database !== undefined && task.view?.database !== database) continue;
      const runs = await context.services.catalog.read((tx) => runsOf(tx, task.stored.id, 'all'));
      for (const run of eachRun ? runs : [runs.findLast(({ status }) => status !== 'PENDING') ?? runs[0]]) {
        const entry = entryOf(task, run, context);
        const cells: Cell[] = [];
        for (const [at, field] of Object.values(fields).entries()) {
          cells.push(reads(columns[at]?.name ?? '') ? ((await field(entry)) ?? null) : null);
        }
        yield cells;
      }
    }
  }
  return { columns, rows };
}

/** A view's query and its errors may tell of tables that its readers cannot read. */
const confided = ({ view, context }: Entry, text = ''): string =>
  !text || !view || maySeeDefinition(context, view) ? text : HIDDEN;

function scheduleSql(schedule: Schedule, context: StatementContext): string {
  const time = (ms: number): string => `'${showTime(context, ms)}'`;
  if (schedule.on === 'time') return `SCHEDULE AT ${time(schedule.startMs)}`;
  if (schedule.on !== 'period') return schedule.on.toUpperCase();
  const { count, unit, startMs, endMs } = schedule;
  return `SCHEDULE EVERY ${count} ${unit} STARTS ${time(startMs)}${endMs ? ` ENDS ${time(endMs)}` : ''}`;
}

function refreshSql({ spec }: Task, context: StatementContext): string {
  const [build, method] = [
    spec.view?.isDeferred ? 'DEFERRED' : 'IMMEDIATE',
    spec.view?.isComplete ? 'COMPLETE' : 'AUTO',
  ];
  return `BUILD ${build} REFRESH ${method} ON ${scheduleSql(spec.schedule, context)}`;
}

const propertiesOf = ({ spec }: Task, view?: Table) => ({ ...view?.properties, ...spec.properties });

function createSql(view: Table, task: Task, context: StatementContext): string {
  const { name, columns, keyColumns, comment, partitioning, distribution, materialized } = view;
  const commented = (text: string): string => text && ` COMMENT ${quoteText(text)}`;
  const list = (names: string[]): string => `(${names.map(quoteName).join(', ')})`;
  const properties = Object.entries(propertiesOf(task, view)).map((pair) =>
    pair.map((one) => quoteText(one)).join(' = '),
  );
  const method = distribution?.columns.length ? `HASH${list(distribution.columns)}` : 'RANDOM';
  const lines = [
    `CREATE MATERIALIZED VIEW ${quoteName(name)} (${columns.map((one) => quoteName(one.name) + commented(one.comment)).join(', ')})`,
    refreshSql(task, context),
    keyColumns.length > 0 && `DUPLICATE KEY${list(keyColumns)}`,
    commented(comment).trim(),
    partitioning && `PARTITION BY (${termsSql(partitioning)})`,
    distribution && `DISTRIBUTED BY ${method} BUCKETS ${distribution.buckets ?? 'AUTO'}`,
    properties.length > 0 && `PROPERTIES (${properties.join(', ')})`,
    `AS ${spelledFor(context.variables.get('sql_mode'), materialized?.sql ?? '')}`,
  ];
  return lines.filter(Boolean).join('\n');
}

/** A run counts rows and names partitions, and its error may quote a value. */
const openRun = ({ run, view, context }: Entry): Run | undefined =>
  view && context.access.isRestricted(view) ? undefined : run;
const outcomeOf = (entry: Entry): RunOutcome => JSON.parse(openRun(entry)?.outcome ?? '{}');
const requestOf = (entry: Entry): Partial<RunRequest> => JSON.parse(openRun(entry)?.request ?? '{}');
const tookMs = ({ run }: Entry): number | null =>
  run?.finished_at_ms && run.started_at_ms ? run.finished_at_ms - run.started_at_ms : null;

const id: Field = ({ stored }) => stored.id;
const viewName: Field = ({ view }) => view?.name;
const databaseName: Field = ({ view, spec }) => view?.database ?? (spec.database && shownDatabase(spec.database));
const jobName: Field = ({ view, spec }) => (view ? `inner_mtmv_${view.id}` : spec.name);
const taskName: Field = ({ view, spec }) => (view ? `mv-${view.id}` : spec.name);
const owner: Field = ({ stored, context }) =>
  context.services.directory.current.accounts.get(stored.owner_id ?? -1)?.name;
const created: Field = ({ stored, context }) => showTime(context, stored.created_at_ms);
const strategy: Field = ({ spec, context }) => scheduleSql(spec.schedule, context).replace('SCHEDULE ', '');
const definition: Field = (entry) => confided(entry, entry.view?.materialized?.sql ?? entry.spec.statement?.sql);
const properties: Field = (entry) => JSON.stringify(propertiesOf(entry, entry.view));
const problem: Field = async (entry) => confided(entry, (await entry.health()).problem);
const isFresh: Field = async ({ health }) => Number((await health()).isFresh);
const runStatus: Field = ({ run }) => run?.status;
const runError: Field = (entry) =>
  entry.run?.message && !openRun(entry) ? WITHHELD : confided(entry, entry.run?.message);
const runTime =
  (column: 'created_at_ms' | 'started_at_ms' | 'finished_at_ms'): Field =>
  ({ run, context }) =>
    showTime(context, run?.[column]);
const nextRun: Field = ({ progress, context }) => showTime(context, progress.isPaused ? null : progress.dueAtMs);
const refreshed: Field = (entry) => JSON.stringify(outcomeOf(entry).partitions ?? []);
const progress: Field = ({ run }) => (run?.status === 'SUCCESS' ? '100%' : '0%');

const SCHEDULE_FIELDS: Fields = {
  ExecuteType: ({ spec }) =>
    ({ period: 'RECURRING', time: 'ONE_TIME', manual: 'MANUAL', commit: 'MANUAL' })[spec.schedule.on],
  RecurringStrategy: strategy,
  Status: ({ stored, progress }) =>
    isActive(stored)
      ? progress.isPaused
        ? 'PAUSED'
        : 'RUNNING'
      : stored.status === 'FINISHED'
        ? 'FINISHED'
        : 'STOPPED',
};
const VIEW_FIELDS: Fields = { 'MvId:BIGINT': id, MvName: viewName, MvDatabaseName: databaseName };
const RUN_FIELDS: Fields = {
  Status: runStatus,
  ErrorMsg: runError,
  'CreateTime:DATETIME': runTime('created_at_ms'),
  'StartTime:DATETIME': runTime('started_at_ms'),
  'FinishTime:DATETIME': runTime('finished_at_ms'),
  'DurationMs:BIGINT': tookMs,
  'Rows:BIGINT': (entry) => outcomeOf(entry).rows,
  LastQueryId: ({ run }) => run?.query_id,
};
const RUN_NAMES: Fields = { 'TaskId:BIGINT': ({ run }) => run?.id, 'JobId:BIGINT': id, JobName: jobName };

/** By the function's name and its `type`. */
const FUNCTIONS: Record<string, Fields> = {
  mv_infos: {
    'Id:BIGINT': id,
    Name: viewName,
    JobName: jobName,
    State: async ({ health, progress }) =>
      (await health()).problem ? 'SCHEMA_CHANGE' : progress.counts.SUCCESS > 0 ? 'NORMAL' : 'INIT',
    SchemaChangeDetail: problem,
    RefreshState: ({ run, progress }) =>
      run?.status === 'FAILED' ? 'FAIL' : progress.counts.SUCCESS > 0 ? 'SUCCESS' : 'INIT',
    RefreshInfo: (entry) => refreshSql(entry, entry.context),
    QuerySql: definition,
    MvProperties: properties,
    MvPartitionInfo: ({ view }) => (view?.partitioning ? termsSql(view.partitioning) : ''),
    'SyncWithBaseTables:BOOLEAN': isFresh,
  },
  'jobs mv': { 'Id:BIGINT': id, Name: jobName, ...VIEW_FIELDS, ...SCHEDULE_FIELDS, 'CreateTime:DATETIME': created },
  'jobs insert': {
    'Id:BIGINT': id,
    Name: jobName,
    Definer: owner,
    ...SCHEDULE_FIELDS,
    ExecuteSql: definition,
    'CreateTime:DATETIME': created,
    'SucceedTaskCount:BIGINT': ({ progress }) => progress.counts.SUCCESS,
    'FailedTaskCount:BIGINT': ({ progress }) => progress.counts.FAILED,
    'CanceledTaskCount:BIGINT': ({ progress }) => progress.counts.CANCELED,
    Comment: ({ spec }) => spec.comment,
  },
  'tasks mv': {
    ...RUN_NAMES,
    ...VIEW_FIELDS,
    ...RUN_FIELDS,
    TaskContext: (entry) => {
      const { cause, isForced = false, partitions = [] } = requestOf(entry);
      return JSON.stringify({ triggerMode: cause, partitions, isComplete: isForced && partitions.length === 0 });
    },
    RefreshMode: (entry) => outcomeOf(entry).mode,
    NeedRefreshPartitions: refreshed,
    CompletedPartitions: refreshed,
    Progress: progress,
  },
  'tasks insert': { ...RUN_NAMES, ...RUN_FIELDS, User: owner },
};

/** Undefined for any other function. */
export function statusFunction(name: string, given: [string, string][]): SystemTable | undefined {
  if (name !== 'mv_infos' && name !== 'jobs' && name !== 'tasks') return undefined;
  const options = new Options(given);
  const [key, example] = name === 'mv_infos' ? ['database', '"d"'] : ['type', '"mv" or "insert"'];
  const value = options.text(key);
  options.refuseUnread(name);
  const fields = FUNCTIONS[name === 'mv_infos' ? name : `${name} ${value?.toLowerCase()}`];
  if (!fields || value === undefined) throw invalid(`${name}() takes "${key}" = ${example}`);
  if (name === 'mv_infos') return tableOf(fields, { kind: 'views', database: value });
  return tableOf(fields, { kind: value.toLowerCase() === 'mv' ? 'views' : 'jobs', eachRun: name === 'tasks' });
}

const LAST_REFRESH_FIELDS: Fields = {
  REFRESH_TYPE: ({ spec }) => (spec.schedule.on === 'manual' ? 'MANUAL' : 'ASYNC'),
  IS_ACTIVE: async ({ health, progress }) => `${!progress.isPaused && !(await health()).problem}`,
  INACTIVE_REASON: async (entry) => (await problem(entry)) || (entry.progress.isPaused ? 'It is paused' : ''),
  PARTITION_TYPE: ({ view }) => view?.partitioning?.method ?? 'UNPARTITIONED',
  'TASK_ID:BIGINT': id,
  TASK_NAME: taskName,
  'LAST_REFRESH_START_TIME:DATETIME': runTime('started_at_ms'),
  'LAST_REFRESH_FINISHED_TIME:DATETIME': runTime('finished_at_ms'),
  'LAST_REFRESH_DURATION:DOUBLE': (entry) => tookMs(entry) && (tookMs(entry) as number) / 1000,
  LAST_REFRESH_STATE: runStatus,
  LAST_REFRESH_MV_REFRESH_PARTITIONS: (entry) => outcomeOf(entry).partitions?.join() ?? '',
  LAST_REFRESH_ERROR_MESSAGE: runError,
  'IS_FRESH:BOOLEAN': isFresh,
};
const rowCount: Field = async ({ view, context }) => (await tableSize(context, view as Table)).rowCount;

export const TASK_TABLES: Record<string, SystemTable> = {
  materialized_views: tableOf(
    {
      'MATERIALIZED_VIEW_ID:BIGINT': id,
      TABLE_SCHEMA: databaseName,
      TABLE_NAME: viewName,
      ...LAST_REFRESH_FIELDS,
      'TABLE_ROWS:BIGINT': rowCount,
      MATERIALIZED_VIEW_DEFINITION: definition,
      CREATOR: owner,
    },
    { kind: 'views' },
  ),
  tasks: tableOf(
    {
      TASK_NAME: taskName,
      'CREATE_TIME:DATETIME': created,
      SCHEDULE: strategy,
      DATABASE: databaseName,
      DEFINITION: definition,
      PROPERTIES: properties,
      CREATOR: owner,
      STATE: ({ stored, progress }) => (isActive(stored) ? (progress.isPaused ? 'PAUSE' : 'ACTIVE') : 'FINISHED'),
      'NEXT_RUN_TIME:DATETIME': nextRun,
    },
    { kind: 'all' },
  ),
  // Unlike `materialized_views`, it binds no view's query, so the console can poll it.
  scheduled_jobs: tableOf(
    {
      'JOB_ID:BIGINT': id,
      KIND: ({ view }) => (view ? 'MATERIALIZED VIEW' : 'JOB'),
      DATABASE: databaseName,
      NAME: ({ view, spec }) => view?.name ?? spec.name,
      CREATOR: owner,
      SCHEDULE: strategy,
      STATE: ({ stored, progress }) => (isActive(stored) ? (progress.isPaused ? 'PAUSED' : 'ACTIVE') : 'FINISHED'),
      'NEXT_RUN_TIME:DATETIME': nextRun,
      'LAST_RUN_TIME:DATETIME': runTime('started_at_ms'),
      LAST_RUN_STATE: runStatus,
      LAST_RUN_ERROR: runError,
      'FAILED_RUNS:BIGINT': ({ progress }) => progress.counts.FAILED,
    },
    { kind: 'all' },
  ),
  task_runs: tableOf(
    {
      QUERY_ID: ({ run }) => run?.query_id,
      TASK_NAME: taskName,
      'CREATE_TIME:DATETIME': runTime('created_at_ms'),
      'FINISH_TIME:DATETIME': runTime('finished_at_ms'),
      STATE: runStatus,
      DATABASE: databaseName,
      DEFINITION: definition,
      ERROR_MESSAGE: runError,
      PROGRESS: progress,
      EXTRA_MESSAGE: (entry) => openRun(entry)?.outcome,
    },
    { kind: 'all', eachRun: true },
  ),
};

export async function showViews(statement: ShowViewsStatement, context: StatementContext): Promise<StatementResult> {
  const database = databaseOf(context, statement.database ?? undefined);
  context.access.requireVisible(database);
  context.services.databases.require(database);
  const last = Object.entries(LAST_REFRESH_FIELDS).map(([name, field]) => [
    name.replace(/^\w+/, (one) => one.toLowerCase()),
    field,
  ]);
  const text: Field = (entry) => confided(entry, createSql(entry.view as Table, entry, context));
  const fields = {
    'id:BIGINT': id,
    database_name: databaseName,
    name: viewName,
    ...Object.fromEntries(last),
    'rows:BIGINT': rowCount,
    text,
  };
  const table = tableOf(fields, { kind: 'views', database });
  const rows: Cell[][] = [];
  for await (const row of await table.rows(context, { reads: () => true, admits: () => true })) rows.push(row);
  const { filter } = statement;
  const name = { kind: 'name' as const, qualifier: [], name: 'name' };
  const where = filter &&
    'like' in filter && {
      kind: 'call' as const,
      name: 'like',
      args: [name, { kind: 'string' as const, value: filter.like }],
    };
  return filteredListing(context, where ? { where } : filter, table.columns, rows);
}

export async function showCreate(name: TableName, context: StatementContext): Promise<StatementResult> {
  const view = visibleTable(context, name);
  const task = view.materialized && (await context.services.catalog.read((tx) => readTask(tx, view.id)));
  if (!task) throw new BulkheadError('WRONG_OBJECT', `'${view.database}.${view.name}' is not a MATERIALIZED VIEW`);
  requireDefinition(context, view);
  return listing(['Materialized View', 'Create Materialized View'], [[view.name, createSql(view, task, context)]]);
}
