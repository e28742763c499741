/** Loads and their labels. A job finishes in the transaction that commits its files, so a label loads at most once. */
import { sql } from 'kysely';
import { BulkheadError } from '../../common/errors.ts';
import type { CatalogTransaction } from './catalog.ts';
import { requireDatabaseId } from './databases.ts';
import { markChanged, nextId } from './revisions.ts';
import type { CatalogSchema } from './schema.ts';
import { sendAhead } from './send-ahead.ts';

type JobRow = CatalogSchema['load_jobs'];

export interface JobDescription {
  user: string;
  tables: string[];
  comment: string;
  timeoutSeconds: number;
  maxFilterRatio: number;
  /** Of one that waits for its client: how long it may between requests, and where it was written. */
  idleSeconds?: number;
  computeGroupId?: number;
}

export interface JobProgress {
  percent: number;
  loadedRows: number;
  badRows: number;
  unselectedRows: number;
}

export interface NewJob extends Pick<JobRow, 'label' | 'type' | 'frontend' | 'owner_id'> {
  database: string;
  description: JobDescription;
}

export interface Job extends Omit<JobRow, 'description' | 'progress'> {
  description: JobDescription;
  progress: JobProgress;
}

type LabelHolder = Pick<JobRow, 'label' | 'id' | 'state'>;

export class LabelTakenError extends BulkheadError {
  readonly finished: boolean;
  readonly state: JobRow['state'];

  constructor({ label, id, state }: LabelHolder) {
    super('INVALID', `Label [${label}] has already been used, relate to txn [${id}], which is ${state}`);
    this.state = state;
    this.finished = state === 'FINISHED';
  }
}

const NO_PROGRESS: JobProgress = { percent: 0, loadedRows: 0, badRows: 0, unselectedRows: 0 };

/** The label of a cancelled job may be used again. */
function holdersIn(
  tx: CatalogTransaction,
  databaseId: number,
  jobs: readonly Pick<NewJob, 'label'>[],
): Promise<LabelHolder[]> {
  const labels = jobs.map(({ label }) => label);
  return tx
    .selectFrom('load_jobs')
    .select(['label', 'id', 'state'])
    .where('database_id', '=', databaseId)
    .where('label', 'in', labels)
    .where('state', '!=', 'CANCELLED')
    .execute();
}

/** The jobs are of one database. */
export async function labelHolders(tx: CatalogTransaction, jobs: readonly NewJob[]): Promise<LabelHolder[]> {
  return holdersIn(tx, await requireDatabaseId(tx, (jobs[0] as NewJob).database), jobs);
}

export interface EndedJob extends NewJob {
  createdAtMs: number;
  progress: JobProgress;
  /** Absent if it has finished. */
  error?: string;
}

/**
 * For short loads of one database, which were not recorded when they began. Gives the first one's id, which the others'
 * follow. `topics` are those of the transaction.
 */
export async function recordEndedJobs(
  tx: CatalogTransaction,
  jobs: readonly EndedJob[],
  topics: readonly string[] = [],
): Promise<number> {
  const database_id = await requireDatabaseId(tx, (jobs[0] as NewJob).database);
  const [holder] = await holdersIn(tx, database_id, jobs);
  if (holder) throw new LabelTakenError(holder);
  const raise = tx.updateTable('cluster').set({ counter: sql`counter + ${jobs.length}` });
  const firstId = (await raise.returning('counter').executeTakeFirstOrThrow()).counter - jobs.length + 1;
  // Ids and revisions share the counter, and a version's revision must not be past its topic's.
  await markChanged(tx, topics);
  const ended_at_ms = Date.now();
  const rows = jobs.map(({ label, type, frontend, owner_id, description, progress, createdAtMs, error }, index) => ({
    id: firstId + index,
    database_id,
    label,
    type,
    frontend,
    owner_id,
    state: error === undefined ? ('FINISHED' as const) : ('CANCELLED' as const),
    created_at_ms: createdAtMs,
    ended_at_ms,
    description: JSON.stringify(description),
    progress: JSON.stringify(progress),
    error: error ?? null,
  }));
  await sendAhead(tx, tx.insertInto('load_jobs').values(rows));
  return firstId;
}

export async function beginJob(tx: CatalogTransaction, { database, description, ...job }: NewJob): Promise<number> {
  const database_id = await requireDatabaseId(tx, database);
  const [holder] = await holdersIn(tx, database_id, [job]);
  if (holder) throw new LabelTakenError(holder);
  const id = await nextId(tx);
  const texts = { description: JSON.stringify(description), progress: JSON.stringify(NO_PROGRESS) };
  await tx
    .insertInto('load_jobs')
    .values({ ...job, ...texts, id, database_id, state: 'PENDING', created_at_ms: Date.now() })
    .execute();
  return id;
}

function runningJobs(tx: CatalogTransaction) {
  return tx.updateTable('load_jobs').where('ended_at_ms', 'is', null);
}

/** Throws if the job has been cancelled, on whichever FE. */
export async function advanceJob(
  tx: CatalogTransaction,
  id: number,
  state: 'LOADING' | 'FINISHED',
  progress: JobProgress,
): Promise<void> {
  const advanced = await runningJobs(tx)
    .set({ state, progress: JSON.stringify(progress), ended_at_ms: state === 'FINISHED' ? Date.now() : null })
    .where('id', '=', id)
    // A report can come late.
    .$if(state === 'LOADING', (query) => query.where('state', '!=', 'PRECOMMITTED'))
    .returning('id')
    .executeTakeFirst();
  if (!advanced) throw new BulkheadError('CANCELLED', 'The load was cancelled');
}

/** Add a `where`. It leaves alone the jobs that have ended. */
export function cancelJobs(tx: CatalogTransaction, error: string, progress?: JobProgress) {
  return runningJobs(tx).set({
    state: 'CANCELLED',
    error,
    ended_at_ms: Date.now(),
    progress: JSON.stringify(progress),
  });
}

export interface JobFilter {
  id?: number;
  label?: string;
  labelLike?: string;
  types?: JobRow['type'][];
  states?: JobRow['state'][];
  /** Without them, everyone's. */
  owners?: number[];
  limit: number;
}

function jobOf(row: JobRow): Job {
  return { ...row, description: JSON.parse(row.description), progress: JSON.parse(row.progress) };
}

/** The latest `limit` of them, oldest first. */
export async function listJobs(
  tx: CatalogTransaction,
  database: string,
  { id, label, labelLike, types, states, owners, limit }: JobFilter,
): Promise<Job[]> {
  const rows = await tx
    .selectFrom('load_jobs')
    .selectAll()
    .where('database_id', '=', await requireDatabaseId(tx, database))
    .$if(id !== undefined, (query) => query.where('id', '=', id as number))
    .$if(types !== undefined, (query) => query.where('type', 'in', types ?? []))
    .$if(states !== undefined, (query) => query.where('state', 'in', states ?? []))
    .$if(labelLike !== undefined, (query) => query.where(sql<boolean>`label like ${labelLike} escape '\\'`))
    .$if(label !== undefined, (query) => query.where('label', '=', label as string))
    .$if(owners !== undefined, (query) => query.where('owner_id', 'in', owners as number[]))
    .orderBy('id', 'desc')
    .limit(limit)
    .execute();
  return rows.reverse().map(jobOf);
}

/** Of every database: the latest `limit`, newest first. */
export async function latestBrokerLoads(
  tx: CatalogTransaction,
  { owners, limit }: Pick<JobFilter, 'owners' | 'limit'>,
): Promise<(Job & { database: string })[]> {
  const rows = await tx
    .selectFrom('load_jobs')
    .innerJoin('databases', 'databases.id', 'load_jobs.database_id')
    .selectAll('load_jobs')
    .select('databases.name as database')
    // Not a parameter, or the index of these loads would go unused.
    .where('type', '=', sql.lit('BROKER'))
    .$if(owners !== undefined, (query) => query.where('owner_id', 'in', owners as number[]))
    .orderBy('load_jobs.id', 'desc')
    .limit(limit)
    .execute();
  return rows.map((row) => ({ ...jobOf(row), database: row.database }));
}
