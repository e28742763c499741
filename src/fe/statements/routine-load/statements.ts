import { jobsTopic, type StoredJob } from '../../catalog/jobs.ts';
import { ROUTINE_LOAD, type RoutineLoad } from '../../jobs/routine-load/spec.ts';
import type { TableName } from '../../sql/ast.ts';
import { changesSchema, databaseOf, type StatementContext, type StatementFamily } from '../context.ts';
import { OK, type StatementResult } from '../result.ts';
import { type AlterRoutineLoad, alterRoutineLoad, type CreateRoutineLoad, createRoutineLoad } from './define.ts';
import { findLoad, visibleLoads } from './find.ts';
import { type ShowRoutineLoad, showCreate, showRoutineLoad, showTasks } from './show.ts';

interface ControlRoutineLoad {
  kind: 'control routine load';
  action: 'PAUSE' | 'RESUME' | 'STOP';
  /** Null for all of the database. */
  job: TableName | null;
}

type RoutineLoadStatement =
  | CreateRoutineLoad
  | AlterRoutineLoad
  | ControlRoutineLoad
  | ShowRoutineLoad
  | { kind: 'show routine load tasks'; job: TableName }
  | { kind: 'show create routine load'; job: TableName };

/** Undefined if the job is so already. */
function changesBy(
  action: ControlRoutineLoad['action'],
  { stored, progress }: RoutineLoad,
  user: string,
): Partial<StoredJob> | undefined {
  if (action === 'STOP') return { status: 'FINISHED', message: `Stopped by ${user}`, finished_at_ms: Date.now() };
  if ((stored.status === 'PAUSED') === (action === 'PAUSE')) return undefined;
  if (action === 'PAUSE') return { status: 'PAUSED', message: `Paused by ${user}`, finished_at_ms: Date.now() };
  return { status: 'PENDING', message: '', progress: JSON.stringify({ ...progress, window: { rows: 0, bad: 0 } }) };
}

/** Once a pause or a stop has answered, no task commits, since each checks the job's row as it does. */
async function control({ action, job }: ControlRoutineLoad, context: StatementContext): Promise<StatementResult> {
  const database = databaseOf(context, job?.database);
  await context.services.catalog.write([jobsTopic(ROUTINE_LOAD)], async (tx) => {
    const loads = job ? [await findLoad(tx, job, context)] : await visibleLoads(tx, context, 'unended');
    for (const load of loads.filter(({ spec }) => spec.database === database)) {
      const changes = changesBy(action, load, context.session.account.name);
      if (changes) await tx.updateTable('jobs').set(changes).where('id', '=', load.stored.id).execute();
    }
  });
  return OK;
}

export const routineLoadStatements: StatementFamily<RoutineLoadStatement> = {
  'create routine load': changesSchema(createRoutineLoad),
  'alter routine load': changesSchema(alterRoutineLoad),
  'control routine load': changesSchema(control),
  'show routine load': showRoutineLoad,
  'show routine load tasks': showTasks,
  'show create routine load': showCreate,
};
