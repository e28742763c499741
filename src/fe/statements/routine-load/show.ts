import { matchesLike } from '../../../common/like.ts';
import { lagOf, type Properties, type RoutineLoad } from '../../jobs/routine-load/spec.ts';
import type { Expression, TableName } from '../../sql/ast.ts';
import { quoteName, quoteText } from '../../sql/names.ts';
import { databaseOf, type StatementContext } from '../context.ts';
import { type Cell, integerColumn, listing, type StatementResult } from '../result.ts';
import { filteredListing, showTime } from '../show-filter.ts';
import { type SystemTable, systemColumns } from '../system-table.ts';
import { findLoad, visibleLoads } from './find.ts';

export interface ShowRoutineLoad {
  kind: 'show routine load';
  all: boolean;
  database?: string;
  name?: string;
  like: string | null;
  where: Expression | null;
}

const STATES = {
  PENDING: 'NEED_SCHEDULE',
  RUNNING: 'RUNNING',
  PAUSED: 'PAUSED',
  FINISHED: 'STOPPED',
  CANCELLED: 'CANCELLED',
};

function stateOf({ stored: { status, message } }: RoutineLoad): string {
  return STATES[status === 'RUNNING' && message ? 'PENDING' : status];
}

const masked = ({ source, sealed }: RoutineLoad['spec']): Properties => ({
  ...source,
  ...Object.fromEntries(Object.keys(sealed).map((name) => [name, '******'])),
});

/** Those that this FE is running. Another's are in its SHOW PROCESSLIST. */
function tasksOf({ spec }: RoutineLoad, { services }: StatementContext) {
  const sql = `ROUTINE LOAD ${quoteName(spec.database)}.${quoteName(spec.name)}`;
  return services.sessions.all().flatMap(({ running }) => (running?.sql === sql ? [running] : []));
}

const json = (entries: Iterable<readonly [string, unknown]>): string => JSON.stringify(Object.fromEntries(entries));

const COLUMNS: Record<string, (load: RoutineLoad, context: StatementContext) => Cell> = {
  Id: ({ stored }) => stored.id,
  Name: ({ spec }) => spec.name,
  CreateTime: ({ stored }, context) => showTime(context, stored.created_at_ms),
  PauseTime: ({ stored }, context) => showTime(context, stored.status === 'PAUSED' ? stored.finished_at_ms : null),
  EndTime: ({ stored }, context) =>
    showTime(context, /FINISHED|CANCELLED/.test(stored.status) ? stored.finished_at_ms : null),
  DbName: ({ spec }) => spec.database,
  TableName: ({ spec }, { services }) => services.databases.withId(spec.tableId)?.name ?? spec.table,
  IsMultiTable: () => 'false',
  State: stateOf,
  DataSourceType: () => 'KAFKA',
  CurrentTaskNum: (load, context) => tasksOf(load, context).length,
  JobProperties: ({ spec }) => JSON.stringify({ ...spec.clauses, merge_type: spec.mergeType, ...spec.properties }),
  DataSourceProperties: ({ spec: { source }, progress }) =>
    JSON.stringify({
      topic: source.kafka_topic,
      currentKafkaPartitions: Object.keys(progress.offsets).join(),
      brokerList: source.kafka_broker_list,
    }),
  CustomProperties: ({ spec }) =>
    json(
      Object.entries(masked(spec)).flatMap(([name, value]) =>
        name.startsWith('property.') ? [[name.replace('property.', ''), value]] : [],
      ),
    ),
  Statistic: ({ progress }) => JSON.stringify(progress.counts),
  Progress: ({ progress }) =>
    json(
      Object.entries(progress.offsets).map(([partition, next]) => [
        partition,
        next > 0 ? `${next - 1}` : 'OFFSET_ZERO',
      ]),
    ),
  Lag: ({ progress }) => json(lagOf(progress)),
  ReasonOfStateChanged: ({ stored }) => stored.message,
  ErrorLogUrls: () => '',
  OtherMsg: ({ progress }) => progress.samples.join('\n'),
  User: ({ stored }, { services }) => services.directory.current.accounts.get(stored.owner_id ?? -1)?.name ?? null,
  Comment: ({ spec }) => spec.comment,
  ComputeGroup: ({ spec }) => spec.computeGroup.name,
  WorkloadGroup: ({ progress }) => progress.workloadGroup,
};

const rowOf = (load: RoutineLoad, context: StatementContext): Cell[] =>
  Object.values(COLUMNS).map((cell) => cell(load, context));

export async function showRoutineLoad(
  { all, database: named, name, like, where }: ShowRoutineLoad,
  context: StatementContext,
): Promise<StatementResult> {
  const database = databaseOf(context, named);
  const loads = await context.services.catalog.read((tx) => visibleLoads(tx, context, all ? 'all' : 'unended'));
  const wanted = loads.filter(
    ({ spec }) =>
      spec.database === database && spec.name === (name ?? spec.name) && matchesLike(spec.name, like ?? '%'),
  );
  const columns = Object.keys(COLUMNS).map((column) => (/^Id$|Num$/.test(column) ? integerColumn(column) : column));
  return filteredListing(
    context,
    where && { where },
    columns,
    wanted.map((load) => rowOf(load, context)),
  );
}

export async function showTasks({ job }: { job: TableName }, context: StatementContext): Promise<StatementResult> {
  const load = await context.services.catalog.read((tx) => findLoad(tx, job, context));
  const rows = tasksOf(load, context).map(({ queryId, startedAtMs, activity }) => {
    const backend = context.services.cluster.members().find(({ address }) => activity.backends.has(address));
    const started = showTime(context, startedAtMs);
    return [
      queryId,
      null,
      'PREPARE',
      load.stored.id,
      started,
      started,
      null,
      backend?.id ?? -1,
      JSON.stringify(load.progress.offsets),
    ];
  });
  return listing(
    'TaskId TxnId TxnStatus JobId CreateTime ExecuteStartTime Timeout BeId DataSourceProperties'.split(' '),
    rows,
  );
}

/** With the offsets that it has reached, so that a job made from it carries on. */
export async function showCreate({ job }: { job: TableName }, context: StatementContext): Promise<StatementResult> {
  const load = await context.services.catalog.read((tx) => findLoad(tx, job, context));
  const { spec, progress, stored } = load;
  const list = (properties: Properties): string =>
    `(\n${Object.entries(properties)
      .map(([name, value]) => `  ${quoteText(name)} = ${quoteText(value)}`)
      .join(',\n')}\n)`;
  const places = {
    kafka_partitions: Object.keys(progress.offsets).join(),
    kafka_offsets: Object.values(progress.offsets).join(),
  };
  const lines = [
    `CREATE ROUTINE LOAD ${quoteName(spec.name)} ON ${quoteName(`${COLUMNS.TableName?.(load, context)}`)} WITH ${spec.mergeType}`,
    Object.values(spec.clauses)
      .map((clause) => clause.trim())
      .join('\n, '),
    `PROPERTIES ${list(spec.properties)}`,
    `FROM KAFKA ${list({ ...masked(spec), ...places })}`,
    spec.comment && `COMMENT ${quoteText(spec.comment)}`,
  ];
  return listing(
    [integerColumn('JobId'), 'JobName', 'CreateStmt'],
    [[stored.id, spec.name, lines.filter(Boolean).join('\n')]],
  );
}

export const ROUTINE_LOAD_TABLES: Record<string, SystemTable> = {
  routine_load_jobs: {
    columns:
      systemColumns(`JOB_ID:BIGINT JOB_NAME CREATE_TIME:DATETIME PAUSE_TIME:DATETIME END_TIME:DATETIME DB_NAME TABLE_NAME
      IS_MULTI_TABLE STATE DATA_SOURCE_TYPE CURRENT_TASK_NUM:BIGINT JOB_PROPERTIES DATA_SOURCE_PROPERTIES CUSTOM_PROPERTIES STATISTIC
      PROGRESS LAG REASON_OF_STATE_CHANGED ERROR_LOG_URLS OTHER_MSG USER_NAME COMMENT COMPUTE_GROUP WORKLOAD_GROUP TOTAL_LAG:BIGINT`),
    async rows(context) {
      const loads = await context.services.catalog.read((tx) => visibleLoads(tx, context, 'all'));
      return loads.map((load) => [
        ...rowOf(load, context),
        lagOf(load.progress).reduce((sum, [, lag]) => sum + lag, 0),
      ]);
    },
  },
};
