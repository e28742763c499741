/** A task's runs. One at most is RUNNING, and it commits only while it still is, whichever FE has the task by then. */
import { BulkheadError } from '../../../common/errors.ts';
import { MAX_TASK_RUNS } from '../../../common/limits.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { markChanged, nextId } from '../../catalog/revisions.ts';
import type { CatalogSchema } from '../../catalog/schema.ts';
import { readTask, saveTask, taskTopic } from './spec.ts';

export type Run = CatalogSchema['job_runs'];

export interface RunRequest {
  cause: 'SYSTEM' | 'COMMIT' | 'MANUAL';
  /** The rest is for a view. Parts that are up to date are refreshed too. */
  isForced?: boolean;
  partitions?: string[];
  /** Values of the partition column, from the first up to the second. */
  between?: [string, string];
}

export interface RunOutcome {
  rows?: number;
  mode?: 'COMPLETE' | 'PARTIAL' | 'NOT_REFRESH';
  /** The first few of those that it refreshed. */
  partitions?: string[];
}

export const RUN_ENDED = new BulkheadError('CANCELLED', 'The run was cancelled, or its task was dropped');

export const isUnended = ({ status }: Run): boolean => status === 'PENDING' || status === 'RUNNING';

/** Oldest first. */
export function runsOf(tx: CatalogTransaction, taskId: number, which: 'all' | 'unended'): Promise<Run[]> {
  const all = tx.selectFrom('job_runs').selectAll().where('job_id', '=', taskId).orderBy('id');
  return (which === 'all' ? all : all.where('status', 'in', ['PENDING', 'RUNNING'])).execute();
}

export function readRun(tx: CatalogTransaction, id: number): Promise<Run | undefined> {
  return tx.selectFrom('job_runs').selectAll().where('id', '=', id).executeTakeFirst();
}

/** Gives the run's id, which is that of a waiting one if it asks for the same. */
export async function requestRun(tx: CatalogTransaction, job_id: number, wanted: RunRequest): Promise<number> {
  const request = JSON.stringify(wanted);
  const unended = await runsOf(tx, job_id, 'unended');
  const same = unended.find((run) => run.status === 'PENDING' && run.request === request);
  if (same) return same.id;
  if (unended.length >= MAX_TASK_RUNS) {
    throw new BulkheadError('LIMIT_EXCEEDED', `At most ${MAX_TASK_RUNS} refreshes of a view may wait`);
  }
  const id = await nextId(tx);
  const blank = { outcome: '{}', message: '', query_id: '' };
  await tx
    .insertInto('job_runs')
    .values({ id, job_id, status: 'PENDING', request, ...blank, created_at_ms: Date.now() })
    .execute();
  const own = tx.selectFrom('job_runs').select('id').where('job_id', '=', job_id);
  const old = own.orderBy('id', 'desc').limit(MAX_TASK_RUNS).offset(MAX_TASK_RUNS);
  await tx.deleteFrom('job_runs').where('id', 'in', old).where('finished_at_ms', 'is not', null).execute();
  await markChanged(tx, [taskTopic(job_id)]);
  return id;
}

/** False if it has been cancelled, or is not next. */
export async function beginRun(tx: CatalogTransaction, { id, job_id }: Run, query_id: string): Promise<boolean> {
  const [next] = await runsOf(tx, job_id, 'unended');
  if (next?.id !== id || next.status !== 'PENDING') return false;
  const begun = { status: 'RUNNING', query_id, started_at_ms: Date.now() } as const;
  await tx.updateTable('job_runs').set(begun).where('id', '=', id).execute();
  return true;
}

export async function requireRunning(tx: CatalogTransaction, { id }: Run): Promise<void> {
  if ((await readRun(tx, id))?.status !== 'RUNNING') throw RUN_ENDED;
}

/** False if it had ended already. */
export async function endRun(
  tx: CatalogTransaction,
  { id, job_id }: Run,
  status: 'SUCCESS' | 'FAILED' | 'CANCELED',
  message = '',
): Promise<boolean> {
  const ended = await tx
    .updateTable('job_runs')
    .set({ status, message, finished_at_ms: Date.now() })
    .where('id', '=', id)
    .where('finished_at_ms', 'is', null)
    .returning('id')
    .executeTakeFirst();
  const task = ended && (await readTask(tx, job_id));
  if (!task) return false;
  task.progress.counts[status]++;
  await saveTask(tx, task);
  return true;
}
