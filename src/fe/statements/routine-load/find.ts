import { invalid } from '../../../common/errors.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { storedJobs } from '../../catalog/jobs.ts';
import { ROUTINE_LOAD, type RoutineLoad, routineLoadOf } from '../../jobs/routine-load/spec.ts';
import type { TableName } from '../../sql/ast.ts';
import { databaseOf, type StatementContext } from '../context.ts';

/** The jobs that the user may see and change: their own, their tenant's if they run it, or all for an admin. */
export async function visibleLoads(
  tx: CatalogTransaction,
  { access, services }: StatementContext,
  which: 'all' | 'unended',
): Promise<RoutineLoad[]> {
  const owners = access.ownersIn(services.directory.current);
  const stored = await storedJobs(tx, ROUTINE_LOAD, which);
  return stored.filter(({ owner_id }) => owners?.includes(owner_id ?? -1) ?? true).map(routineLoadOf);
}

export async function findLoad(
  tx: CatalogTransaction,
  job: TableName,
  context: StatementContext,
): Promise<RoutineLoad> {
  const database = databaseOf(context, job.database);
  const loads = await visibleLoads(tx, context, 'unended');
  const found = loads.find(({ spec }) => spec.database === database && spec.name === job.name);
  if (found) return found;
  throw invalid(`There is no Routine Load '${database}.${job.name}' of yours, or it has been stopped`);
}
