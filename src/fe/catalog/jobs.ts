/** The state and history of the jobs that outlive an FE. */
import type { Catalog, CatalogTransaction } from './catalog.ts';
import { nextId } from './revisions.ts';
import type { CatalogSchema } from './schema.ts';

const ACTIVE = ['PENDING', 'RUNNING'] as const;
const UNENDED = [...ACTIVE, 'PAUSED'] as const;

export type StoredJob = CatalogSchema['jobs'];

/** Written when a job of the kind appears, pauses, resumes or ends, and not for progress. */
export const jobsTopic = (kind: string): string => `${kind} jobs`;

export const isActive = ({ status }: StoredJob): boolean => ACTIVE.some((active) => active === status);

export function storedJob(tx: CatalogTransaction, id: number): Promise<StoredJob | undefined> {
  return tx.selectFrom('jobs').selectAll().where('id', '=', id).executeTakeFirst();
}

/** Oldest first. A paused job has not ended, and is not active. */
export function storedJobs(
  tx: CatalogTransaction,
  kind: string,
  which: 'all' | 'unended' | 'active',
): Promise<StoredJob[]> {
  const all = tx.selectFrom('jobs').selectAll().where('kind', '=', kind).orderBy('id');
  return (which === 'all' ? all : all.where('status', 'in', which === 'active' ? ACTIVE : UNENDED)).execute();
}

/** Undefined if `limit` jobs of the kind have not ended. As many ended ones are remembered. `check` may refuse it. */
export function createJob(
  catalog: Catalog,
  job: Pick<StoredJob, 'kind' | 'owner_id' | 'spec' | 'progress'> & { id?: number },
  limit: number,
  check?: (tx: CatalogTransaction) => Promise<void>,
): Promise<number | undefined> {
  return catalog.write([jobsTopic(job.kind)], async (tx) => {
    await check?.(tx);
    if ((await storedJobs(tx, job.kind, 'unended')).length >= limit) return undefined;
    const ended = tx.selectFrom('jobs').select('id').where('kind', '=', job.kind).where('status', 'not in', UNENDED);
    await tx.deleteFrom('jobs').where('id', 'in', ended.orderBy('id', 'desc').limit(limit).offset(limit)).execute();
    const row = {
      ...job,
      id: job.id ?? (await nextId(tx)),
      status: 'PENDING',
      message: '',
      created_at_ms: Date.now(),
    } as const;
    await tx.insertInto('jobs').values(row).execute();
    return row.id;
  });
}

/** False when the job is not active, in which case nothing changes. Ending it stops it, on whichever FE. */
export function updateJob(catalog: Catalog, { id, kind }: StoredJob, changes: Partial<StoredJob>): Promise<boolean> {
  const ends = changes.status === 'FINISHED' || changes.status === 'CANCELLED';
  return catalog.write(ends ? [jobsTopic(kind)] : [], async (tx) => {
    const active = tx.updateTable('jobs').where('id', '=', id).where('status', 'in', ACTIVE);
    const update = active.set(ends ? { ...changes, finished_at_ms: Date.now() } : changes);
    return (await update.returning('id').executeTakeFirst()) !== undefined;
  });
}
