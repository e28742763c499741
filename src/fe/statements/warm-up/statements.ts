import type { ComputeGroup } from '../../../common/cluster-view.ts';
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { MAX_WARM_UP_JOBS } from '../../../common/limits.ts';
import { CacheService } from '../../../generated/cache.ts';
import { createJob, type StoredJob, storedJobs, updateJob } from '../../catalog/jobs.ts';
import { NO_PROGRESS, WARM_UP } from '../../jobs/warm-up/job.ts';
import { type JobSpec, refuseShortfall } from '../../jobs/warm-up/round.ts';
import type { TableName } from '../../sql/ast.ts';
import { isOutside, shownDatabase } from '../../sql/catalog-names.ts';
import { propertyMap } from '../../sql/names.ts';
import type { Backend } from '../../state/cluster/backend.ts';
import { namedComputeGroup } from '../../state/session/compute-group.ts';
import { anyDatabaseOf, resolveTable, type StatementContext, type StatementFamily } from '../context.ts';
import { type Cell, integerColumn, listing, OK, type ResultColumn } from '../result.ts';
import { filteredListing, type ShowFilter, showTime } from '../show-filter.ts';
import { type SystemTable, systemColumns } from '../system-table.ts';

interface WarmUp {
  kind: 'warm up';
  target: string;
  source: string | null;
  tables: TableName[];
  force: boolean;
  properties: [string, string][];
}

type WarmUpStatement =
  | WarmUp
  | { kind: 'show warm up jobs'; id: number | null; filter: ShowFilter }
  | { kind: 'cancel warm up job'; id: number };

/** Doris's default. */
const DEFAULT_INTERVAL_SECONDS = '600';

function syncOf(pairs: [string, string][]): JobSpec['sync'] {
  const properties = propertyMap(pairs);
  const take = (name: string, fallback: string): string => {
    const value = properties.get(name) ?? fallback;
    properties.delete(name);
    return value.toLowerCase();
  };
  const mode = take('sync_mode', 'once');
  let sync: JobSpec['sync'];
  if (mode === 'periodic') {
    const seconds = take('sync_interval_sec', DEFAULT_INTERVAL_SECONDS);
    if (!/^[1-9]\d{0,8}$/.test(seconds))
      throw invalid(`sync_interval_sec cannot be '${seconds}': expected 1 to 999999999`);
    sync = { mode, intervalSeconds: Number(seconds) };
  } else if (mode === 'once' || mode === 'event_driven') {
    if (mode === 'event_driven' && take('sync_event', 'load') !== 'load')
      throw invalid("sync_event can only be 'load'");
    sync = { mode };
  } else {
    throw invalid(`sync_mode cannot be '${mode}': expected once, periodic or event_driven`);
  }
  for (const name of properties.keys()) throw invalid(`A warm-up with sync_mode '${mode}' has no property '${name}'`);
  return sync;
}

function specFor(statement: WarmUp, context: StatementContext): JobSpec {
  const group = (name: string): ComputeGroup => ({
    id: namedComputeGroup(context.services.cluster, context.access, name).id,
    name,
  });
  if (statement.source === statement.target) throw invalid('A compute group cannot be warmed up from itself');
  const named = statement.tables.map((table) => ({ database: anyDatabaseOf(context, table), name: table.name }));
  const outside = named.filter(({ database }) => isOutside(database));
  const tables = named
    .filter(({ database }) => !isOutside(database))
    .map((table) => resolveTable(context, table, 'SELECT'));
  for (const { database, name } of outside) context.access.require('SELECT', database, name);
  const sync = syncOf(statement.properties);
  if (outside.length > 0 && sync.mode === 'event_driven') {
    throw invalid("An outside catalog does not tell of its loads; use the sync_mode 'periodic'");
  }
  return {
    target: group(statement.target),
    source: statement.source === null ? undefined : group(statement.source),
    tables: tables.map(({ id, database, name }) => ({ id, database, name })),
    outside: outside.length > 0 ? { tables: outside, timeZone: context.variables.get('time_zone') } : undefined,
    sync,
    force: statement.force,
  };
}

/** With the names that its groups have now. */
function currentSpec(job: StoredJob, { services }: StatementContext): JobSpec {
  const spec: JobSpec = JSON.parse(job.spec);
  const current = (group: ComputeGroup): ComputeGroup =>
    services.cluster.groups.find(({ id }) => id === group.id) ?? group;
  return { ...spec, target: current(spec.target), source: spec.source && current(spec.source) };
}

async function visibleJobs(context: StatementContext, id: number | null): Promise<{ job: StoredJob; spec: JobSpec }[]> {
  const owners = context.access.ownersIn(context.services.directory.current);
  return (await context.services.catalog.read((tx) => storedJobs(tx, WARM_UP, 'all')))
    .filter((job) => (id === null || job.id === id) && (owners?.some((owner) => owner === job.owner_id) ?? true))
    .map((job) => ({ job, spec: currentSpec(job, context) }));
}

function describeSync(sync: JobSpec['sync']): string {
  if (sync.mode === 'periodic') return `PERIODIC(${sync.intervalSeconds})`;
  return sync.mode === 'once' ? 'ONCE' : 'EVENT_DRIVEN(LOAD)';
}

const progressOf = (job: StoredJob): typeof NO_PROGRESS => JSON.parse(job.progress);

/** Doris's columns, then three of ours. A batch is one column chunk. */
const COLUMNS: [string | ResultColumn, (job: StoredJob, spec: JobSpec, context: StatementContext) => Cell][] = [
  [integerColumn('JobId'), (job) => job.id],
  ['SrcComputeGroup', (_, spec) => spec.source?.name ?? ''],
  ['DstComputeGroup', (_, spec) => spec.target.name],
  ['Status', (job) => job.status],
  ['Type', (_, spec) => (spec.source ? 'CLUSTER' : 'TABLE')],
  ['SyncMode', (_, spec) => describeSync(spec.sync)],
  ['CreateTime', (job, _, context) => showTime(context, job.created_at_ms)],
  ['StartTime', (job, _, context) => showTime(context, job.started_at_ms)],
  [integerColumn('FinishBatch'), (job) => progressOf(job).doneChunks],
  [integerColumn('AllBatch'), (job) => progressOf(job).totalChunks],
  ['FinishTime', (job, _, context) => showTime(context, job.finished_at_ms)],
  ['ErrMsg', (job) => job.message],
  [
    'Tables',
    (_, spec) =>
      [...spec.tables, ...(spec.outside?.tables ?? [])]
        .map(({ database, name }) => `${shownDatabase(database)}.${name}`)
        .join(', '),
  ],
  [integerColumn('BytesFromPeers'), (job) => progressOf(job).peerBytes],
  [integerColumn('BytesFromStore'), (job) => progressOf(job).storeBytes],
  ['User', (job, _, { services }) => services.directory.current.accounts.get(job.owner_id ?? 0)?.name ?? null],
];

export const warmUpStatements: StatementFamily<WarmUpStatement> = {
  async 'warm up'(statement, context) {
    const { services, signal } = context;
    const spec = specFor(statement, context);
    for (const { database, name } of spec.outside?.tables ?? []) await services.lake.fields(database, name, context);
    spec.caller = { clientHost: context.session.clientHost, workloadGroup: context.variables.get('workload_group') };
    if (spec.sync.mode === 'once') refuseShortfall(spec, (await services.rounds.planRound(spec, signal)).shortfall);
    const texts = { spec: JSON.stringify(spec), progress: JSON.stringify(NO_PROGRESS) };
    const job = { kind: WARM_UP, owner_id: context.access.account.id, ...texts };
    const id = await createJob(services.catalog, job, MAX_WARM_UP_JOBS);
    if (id !== undefined) return listing([integerColumn('JobId')], [[id]]);
    throw new BulkheadError('LIMIT_EXCEEDED', `${MAX_WARM_UP_JOBS} warm-up jobs are unfinished; cancel some first`);
  },

  async 'show warm up jobs'({ id, filter }, context) {
    const jobs = await visibleJobs(context, id);
    const rows = jobs.map(({ job, spec }) => COLUMNS.map(([, cell]) => cell(job, spec, context)));
    const columns = COLUMNS.map(([column]) => column);
    return filteredListing(context, filter, columns, rows);
  },

  async 'cancel warm up job'({ id }, context) {
    const [found] = await visibleJobs(context, id);
    if (!found) throw invalid(`Warm-up job ${id} does not exist, or is not yours to cancel`);
    const end = { status: 'CANCELLED', message: 'Cancelled by a user' } as const;
    const cancelled = await updateJob(context.services.catalog, found.job, end);
    if (!cancelled) throw invalid(`Warm-up job ${id} has already ended`);
    return OK;
  },
};

/** A BE that takes longer is as good as dead, and is left out like one. */
const TIMEOUT_MS = 5000;

async function rowsOf(backend: Backend, { services, signal }: StatementContext): Promise<Cell[][]> {
  const { rpc, cluster } = services;
  const call = rpc.call(backend.address, CacheService.statistics, {}, { signal, timeoutMs: TIMEOUT_MS });
  const { statistics } = await call.catch(() => ({ statistics: [] }));
  signal.throwIfAborted();
  const group = cluster.groupOf(backend).name;
  return statistics.map(({ cachePath, name, value }) => [backend.id, backend.host, cachePath, name, value, group]);
}

export const CACHE_TABLES: Record<string, SystemTable> = {
  file_cache_statistics: {
    columns: systemColumns('BE_ID:BIGINT BE_IP CACHE_PATH METRIC_NAME METRIC_VALUE COMPUTE_GROUP'),
    async rows(context) {
      const { cluster } = context.services;
      // A cache is shared, so its figures tell what others read.
      const mayView = context.access.isAdmin || context.access.has('NODE');
      const visible = cluster.members().filter((backend) => mayView && backend.alive);
      return (await Promise.all(visible.map((backend) => rowsOf(backend, context)))).flat();
    },
  },
};
