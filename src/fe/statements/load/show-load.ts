import { invalid } from '../../../common/errors.ts';
import { matchesLike } from '../../../common/like.ts';
import { MAX_LISTED_LOADS } from '../../../common/limits.ts';
import { cancelJobs, type Job, latestBrokerLoads, listJobs } from '../../catalog/load-jobs.ts';
import { databaseOf, type StatementContext } from '../context.ts';
import { type Cell, integerColumn, listing, type StatementResult } from '../result.ts';
import { type Paging, pageOf, showTime } from '../show-filter.ts';
import { type SystemTable, systemColumns } from '../system-table.ts';

/** The console reads them every few seconds. SHOW LOAD has more. */
const LATEST_BROKER_LOADS = 200;

interface JobSelection {
  database: string | null;
  filters: { field: 'label' | 'state'; like: boolean; value: string }[];
}

export interface ShowLoadStatement extends JobSelection, Paging {
  kind: 'show load';
  stream: boolean;
}

export interface CancelLoadStatement extends JobSelection {
  kind: 'cancel load';
}

type Clock = (ms: number | null) => string | null;

const startedAt = (job: Job, clock: Clock): Cell => clock(job.state === 'PENDING' ? null : job.created_at_ms);

const COLUMNS: Record<string, (job: Job, clock: Clock) => Cell> = {
  JobId: (job) => job.id,
  Label: (job) => job.label,
  State: (job) => job.state,
  Progress: ({ progress }) => `${progress.percent}%`,
  Type: (job) => job.type,
  EtlInfo: ({ progress }) =>
    `unselected.rows=${progress.unselectedRows}; dpp.abnorm.ALL=${progress.badRows}; dpp.norm.ALL=${progress.loadedRows}`,
  TaskInfo: ({ description }) =>
    `timeout(s):${description.timeoutSeconds}; max_filter_ratio:${description.maxFilterRatio}`,
  ErrorMsg: (job) => job.error,
  CreateTime: (job, clock) => clock(job.created_at_ms),
  EtlStartTime: startedAt,
  EtlFinishTime: startedAt,
  LoadStartTime: startedAt,
  LoadFinishTime: (job, clock) => clock(job.ended_at_ms),
  URL: () => null,
  JobDetails: ({ description, progress }) =>
    JSON.stringify({ Tables: description.tables, LoadedRows: progress.loadedRows }),
  TransactionId: (job) => job.id,
  ErrorTablets: () => '{}',
  User: ({ description }) => description.user,
  Comment: ({ description }) => description.comment,
};

async function selectJobs(
  { database: named, filters }: JobSelection,
  types: Job['type'][],
  context: StatementContext,
): Promise<Job[]> {
  const database = databaseOf(context, named ?? undefined);
  context.access.requireVisible(database);
  const label = filters.find(({ field, like }) => field === 'label' && !like)?.value;
  const owners = context.access.ownersIn(context.services.directory.current);
  const jobs = await context.services.catalog.read((tx) =>
    listJobs(tx, database, { types, label, owners, limit: MAX_LISTED_LOADS }),
  );
  const passes = (job: Job): boolean =>
    filters.every(({ field, like, value }) => {
      const wanted = field === 'state' ? value.toUpperCase() : value;
      return like ? matchesLike(job[field], wanted) : job[field] === wanted;
    });
  return jobs.filter(passes);
}

export async function showLoad(statement: ShowLoadStatement, context: StatementContext): Promise<StatementResult> {
  const jobs = await selectJobs(statement, statement.stream ? ['STREAM'] : ['BROKER', 'INSERT'], context);
  const clock: Clock = (ms) => showTime(context, ms);
  const names = Object.keys(COLUMNS);
  const rows = jobs.map((job) => Object.values(COLUMNS).map((cell) => cell(job, clock)));
  const columns = names.map((name) => (name.endsWith('Id') ? integerColumn(name) : name));
  return listing(columns, pageOf(names, rows, statement, 'SHOW LOAD'));
}

/** From now on the jobs cannot commit. Their FEs stop them at their next report. */
export async function cancelLoad(statement: CancelLoadStatement, context: StatementContext): Promise<StatementResult> {
  const jobs = await selectJobs(statement, ['BROKER', 'INSERT', 'STREAM'], context);
  const ids = jobs.filter((job) => job.ended_at_ms === null).map(({ id }) => id);
  const reason = `Cancelled by ${context.session.account.name}`;
  const cancelled =
    ids.length === 0
      ? []
      : await context.services.catalog.write([], (tx) =>
          cancelJobs(tx, reason).where('id', 'in', ids).returning('id').execute(),
        );
  if (cancelled.length === 0) throw invalid('No running load that you may cancel matches; see SHOW LOAD');
  return { kind: 'ok', affectedRows: cancelled.length };
}

export const LOAD_TABLES: Record<string, SystemTable> = {
  broker_loads: {
    columns: systemColumns(`JOB_ID:BIGINT LABEL DB_NAME TABLE_NAMES USER STATE PROGRESS:BIGINT CREATE_TIME:DATETIME
      FINISH_TIME:DATETIME LOADED_ROWS:BIGINT BAD_ROWS:BIGINT ERROR_MSG`),
    async rows(context) {
      const { access, services } = context;
      const filter = { owners: access.ownersIn(services.directory.current), limit: LATEST_BROKER_LOADS };
      const jobs = await services.catalog.read((tx) => latestBrokerLoads(tx, filter));
      return jobs
        .filter(({ database }) => access.canSee(database))
        .map(({ description, progress, ...job }) => [
          ...[job.id, job.label, job.database, description.tables.join(', '), description.user, job.state],
          ...[progress.percent, showTime(context, job.created_at_ms), showTime(context, job.ended_at_ms)],
          ...[progress.loadedRows, progress.badRows, job.error],
        ]);
    },
  },
};
