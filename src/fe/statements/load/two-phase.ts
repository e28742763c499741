/** The steps of a load that its client commits later. Any FE can take each. */
import { BulkheadError, invalid, messageOf } from '../../../common/errors.ts';
import { MAX_PREPARED_SECONDS } from '../../../common/limits.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { type Change, RepartitionedError } from '../../catalog/change.ts';
import {
  advanceJob,
  beginJob,
  cancelJobs,
  type Job,
  type JobFilter,
  listJobs,
  type NewJob,
} from '../../catalog/load-jobs.ts';
import { isRepartitioned } from '../../catalog/partitions/scheme.ts';
import type { Table } from '../../catalog/table.ts';
import { addChange, changesOf, keepFilesUntil, LoadMovedOnError, letWait } from '../../catalog/waiting-loads.ts';
import type { Options } from '../../query/external/options.ts';
import type { DataFile } from '../../sql/table-source.ts';
import { integer } from '../../state/session/variable-kinds.ts';
import type { Written } from '../../write/write-rows.ts';
import type { StatementContext } from '../context.ts';

const DEFAULT_PREPARED_SECONDS = 86_400;

export const isOpen = ({ ended_at_ms }: Job): boolean => ended_at_ms === null;

export function preparedUntilMs(options: Options): () => number {
  const seconds = options.value('prepared_timeout', integer(DEFAULT_PREPARED_SECONDS, 1, MAX_PREPARED_SECONDS));
  return () => Date.now() + seconds * 1000;
}

/** The latest that fits, among the user's own. An admin finds anyone's. */
export async function findLoad(
  tx: CatalogTransaction,
  database: string,
  filter: Pick<JobFilter, 'id' | 'label'>,
  { access, services }: StatementContext,
): Promise<Job | undefined> {
  access.requireVisible(database);
  const jobs = await listJobs(tx, database, {
    ...filter,
    owners: access.ownersIn(services.directory.current),
    limit: 100,
  });
  // An attempt that was refused may be later than the one that holds the label.
  return jobs.findLast(({ state }) => state !== 'CANCELLED') ?? jobs.at(-1);
}

const deadlineOf = ({ created_at_ms, description }: Pick<Job, 'created_at_ms' | 'description'>): number =>
  created_at_ms + description.timeoutSeconds * 1000;

function idleUntilMs(job: Pick<Job, 'created_at_ms' | 'description'>): number {
  return Math.min(deadlineOf(job), Date.now() + (job.description.idleSeconds ?? Number.POSITIVE_INFINITY) * 1000);
}

/** For a load that takes its rows in several requests. */
export function beginLoad(job: NewJob, { services }: StatementContext): Promise<number> {
  return services.catalog.write([], async (tx) => {
    const id = await beginJob(tx, job);
    await letWait(tx, id, ['PENDING'], {
      state: 'LOADING',
      untilMs: idleUntilMs({ ...job, created_at_ms: Date.now() }),
    });
    return id;
  });
}

/** Adds what `write` gives to a load that `beginLoad` began. If that fails, so does the whole load. */
export async function addToLoad(
  job: Job,
  write: () => Promise<[Change, Written]>,
  context: StatementContext,
): Promise<void> {
  const { catalog } = context.services;
  const { id } = job;
  if (job.expires_at_ms === null) throw invalid(`The label '${job.label}' was not begun as a transaction`);
  await catalog.write([], (tx) => letWait(tx, id, ['LOADING'], { state: 'LOADING', untilMs: deadlineOf(job) }));
  try {
    const [change, { loadedRows, badRows, unselectedRows }] = await write();
    await catalog.write([], async (tx) => {
      const progress = (await findLoad(tx, change.table.database, { id }, context))?.progress ?? job.progress;
      progress.loadedRows += loadedRows;
      progress.badRows += badRows;
      progress.unselectedRows += unselectedRows;
      await letWait(tx, id, ['LOADING'], { state: 'LOADING', untilMs: idleUntilMs(job), progress });
      await addChange(tx, id, change, deadlineOf(job));
    });
  } catch (error) {
    await catalog.write([], (tx) =>
      cancelJobs(tx, messageOf(error))
        .where((where) => where.and({ id, state: 'LOADING' }))
        .execute(),
    );
    throw error;
  }
}

export function prepareLoad(
  { id, expires_at_ms }: Job,
  untilMs: number,
  { services }: StatementContext,
): Promise<void> {
  if (expires_at_ms === null) throw new LoadMovedOnError();
  return services.catalog.write([], async (tx) => {
    await letWait(tx, id, ['LOADING', 'PRECOMMITTED'], { state: 'PRECOMMITTED', untilMs });
    await keepFilesUntil(tx, await changesOf(tx, id), untilMs);
  });
}

/** A client cannot send a prepared load again, so under a new PARTITION BY its files are loose, like the table's others. */
function fitted(change: Change, table: Table): Change {
  if (!isRepartitioned(table, change.table)) return change;
  const loosened = ({ partitionId, partitionRanges, ...file }: DataFile): DataFile => {
    // The rows of a temporary partition must not join the table.
    if (partitionId && !partitionRanges) throw new RepartitionedError(table);
    return file;
  };
  return {
    ...change,
    table: { ...change.table, partitioning: table.partitioning },
    added: change.added?.map(loosened),
    upserts: change.upserts?.map((upsert) => ({ ...upsert, staged: upsert.staged.map(loosened) })),
  };
}

/** A key table's rows are merged only now, so a load wins over those committed before it, however early it was prepared. */
export async function commitLoad(job: Job, context: StatementContext): Promise<void> {
  const { catalog, cluster, databases, committer } = context.services;
  const { id, progress, description } = job;
  // After this no rows can join it, so those that are read are all.
  if (job.state !== 'PRECOMMITTED') await prepareLoad(job, deadlineOf(job), context);
  const changes = (await catalog.read((tx) => changesOf(tx, id))).map((change) => {
    const table = databases.withId(change.table.id);
    if (!table)
      throw new BulkheadError('UNKNOWN_TABLE', `Table '${change.table.name}' was dropped after the load was prepared`);
    context.access.require('LOAD', table.database, table.name);
    context.activity.databases.add(table.database);
    return fitted(change, table);
  });
  context.session.computeGroup = cluster.groups.find((group) => group.id === description.computeGroupId);
  const alongside = (tx: CatalogTransaction): Promise<void> =>
    advanceJob(tx, id, 'FINISHED', { ...progress, percent: 100 });
  const withRows = changes.filter(({ added, upserts }) => added?.length || upserts?.length);
  await (withRows.length > 0 ? committer.commit(withRows, context, { alongside }) : catalog.write([], alongside));
}

export async function abortLoad({ id }: Job, { services }: StatementContext): Promise<void> {
  await services.catalog.write([], async (tx) => {
    const aborted = await cancelJobs(tx, 'User Abort').where('id', '=', id).returning('id').executeTakeFirst();
    if (!aborted) throw new LoadMovedOnError();
    await keepFilesUntil(tx, await changesOf(tx, id), Date.now());
  });
}
