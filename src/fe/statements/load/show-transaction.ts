import { matchesLike } from '../../../common/like.ts';
import { MAX_LISTED_LOADS } from '../../../common/limits.ts';
import { type Job, listJobs } from '../../catalog/load-jobs.ts';
import { databaseOf, type StatementContext } from '../context.ts';
import { integerColumn, listing, type StatementResult } from '../result.ts';
import { showTime } from '../show-filter.ts';

export interface ShowTransactionStatement {
  kind: 'show transaction';
  database: string | null;
  filter: { id?: number; label?: string; labelLike?: string; status?: string };
}

/** A load's state, as Doris names that of its transaction. */
export const TRANSACTION_STATUS: Record<Job['state'], string> = {
  PENDING: 'PREPARE',
  LOADING: 'PREPARE',
  PRECOMMITTED: 'PRECOMMITTED',
  FINISHED: 'VISIBLE',
  CANCELLED: 'ABORTED',
};

const SOURCES = { STREAM: 'BACKEND_STREAMING', BROKER: 'BATCH_LOAD_JOB', INSERT: 'INSERT_STREAMING' };

export async function showTransaction(
  { database: named, filter: { status, ...filter } }: ShowTransactionStatement,
  context: StatementContext,
): Promise<StatementResult> {
  const { access, services } = context;
  const database = databaseOf(context, named ?? undefined);
  access.requireVisible(database);
  const all = Object.keys(TRANSACTION_STATUS) as Job['state'][];
  const states =
    status === undefined ? undefined : all.filter((state) => TRANSACTION_STATUS[state] === status.toUpperCase());
  const wanted = { ...filter, states, owners: access.ownersIn(services.directory.current), limit: MAX_LISTED_LOADS };
  const jobs = states?.length === 0 ? [] : await services.catalog.read((tx) => listJobs(tx, database, wanted));
  const rows = jobs
    // SQLite's LIKE ignores case.
    .filter(({ label }) => matchesLike(label, filter.labelLike ?? '%'))
    .map(({ id, label, frontend, state, type, created_at_ms, ended_at_ms, error, description }) => {
      const [began, ended] = [created_at_ms, ended_at_ms].map((ms) => showTime(context, ms)) as [string, string | null];
      const committed = state === 'FINISHED' ? ended : null;
      return [
        id,
        label,
        `FE: ${frontend}`,
        TRANSACTION_STATUS[state],
        SOURCES[type],
        began,
        committed,
        ended,
        error ?? '',
        description.timeoutSeconds * 1000,
      ];
    });
  const texts = [
    'Label',
    'Coordinator',
    'TransactionStatus',
    'LoadJobSourceType',
    'PrepareTime',
    'CommitTime',
    'FinishTime',
    'Reason',
  ];
  return listing([integerColumn('TransactionId'), ...texts, integerColumn('TimeoutMs')], rows);
}
