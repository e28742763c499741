import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { storedJobs } from '../../catalog/jobs.ts';
import { TASK, type Task, taskOf } from '../../jobs/tasks/spec.ts';
import type { StatementContext } from '../context.ts';

/** The scheduled statements that the user may see and change: their own, or all for an admin. */
export async function visibleJobs(tx: CatalogTransaction, { access, services }: StatementContext): Promise<Task[]> {
  const owners = access.ownersIn(services.directory.current);
  const stored = await storedJobs(tx, TASK, 'all');
  const tasks = stored.filter(({ owner_id }) => owners?.includes(owner_id ?? -1) ?? true).map(taskOf);
  return tasks.filter(({ spec }) => spec.statement);
}
