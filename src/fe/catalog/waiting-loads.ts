/** Loads that wait in the catalog for their client to commit them. They belong to no FE, and end by a deadline. */
import { BulkheadError } from '../../common/errors.ts';
import type { CatalogTransaction } from './catalog.ts';
import { type Change, decodeChange, encodeChange } from './change.ts';
import { cancelJobs, type Job, type JobProgress } from './load-jobs.ts';
import { perStatement } from './per-statement.ts';
import { nextId } from './revisions.ts';

export type OpenState = 'LOADING' | 'PRECOMMITTED';

/** Another request ended the load, or moved it on, first. */
export class LoadMovedOnError extends BulkheadError {
  constructor() {
    super('CANCELLED', 'The load was cancelled, or has been prepared or committed');
  }
}

export async function changesOf(tx: CatalogTransaction, jobId: number): Promise<Change[]> {
  const rows = await tx.selectFrom('load_changes').select('change').where('job_id', '=', jobId).orderBy('id').execute();
  return rows.map(({ change }) => decodeChange(change));
}

/** Clean-up counts an upload's grace period from this time. */
export async function keepFilesUntil(
  tx: CatalogTransaction,
  changes: readonly Change[],
  untilMs: number,
): Promise<void> {
  const files = changes.flatMap(({ added = [], upserts = [] }) => [
    ...added,
    ...upserts.flatMap(({ staged }) => staged),
  ]);
  for (const keys of perStatement(files.map(({ key }) => key))) {
    await tx
      .updateTable('files')
      .set({ changed_at_ms: untilMs })
      .where('key', 'in', keys)
      .where('state', '=', 'registered')
      .execute();
  }
}

export async function addChange(
  tx: CatalogTransaction,
  job_id: number,
  change: Change,
  keptUntilMs: number,
): Promise<void> {
  await tx
    .insertInto('load_changes')
    .values({ id: await nextId(tx), job_id, change: encodeChange(change) })
    .execute();
  await keepFilesUntil(tx, [change], keptUntilMs);
}

/** Throws LoadMovedOnError unless the load is in one of the states `from`. */
export async function letWait(
  tx: CatalogTransaction,
  id: number,
  from: Job['state'][],
  { state, untilMs, progress }: { state: OpenState; untilMs: number; progress?: JobProgress },
): Promise<void> {
  const changed = await tx
    .updateTable('load_jobs')
    .set({ state, expires_at_ms: untilMs, progress: JSON.stringify(progress) })
    .where('id', '=', id)
    .where('state', 'in', from)
    .returning('id')
    .executeTakeFirst();
  if (!changed) throw new LoadMovedOnError();
}

/** Also lets go of what ended loads had written. */
export async function expireWaitingLoads(tx: CatalogTransaction): Promise<void> {
  await cancelJobs(tx, 'It was not committed in time').where('expires_at_ms', '<', Date.now()).execute();
  await tx
    .deleteFrom('load_changes')
    .where(({ exists, selectFrom }) =>
      exists(
        selectFrom('load_jobs')
          .select('id')
          .whereRef('load_jobs.id', '=', 'job_id')
          .where('ended_at_ms', 'is not', null),
      ),
    )
    .execute();
}
