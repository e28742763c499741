/** What scheduled statements and materialized views have in common. */
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { MAX_TASKS, MAX_TASKS_PER_USER } from '../../../common/limits.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { createJob, storedJobs } from '../../catalog/jobs.ts';
import { endRun, runsOf } from '../../jobs/tasks/runs.ts';
import {
  hintsOf,
  KEPT_VARIABLES,
  nextDueMs,
  type Progress,
  type Schedule,
  type Spec,
  TASK,
  type Task,
  UNIT_MS,
} from '../../jobs/tasks/spec.ts';
import { formatDateTime } from '../../sql/typing/calendar.ts';
import { DATETIME } from '../../sql/typing/kinds.ts';
import { valueFromText } from '../../sql/typing/text-value.ts';
import { chooseComputeGroup } from '../../state/session/compute-group.ts';
import type { StatementContext } from '../context.ts';
import { evaluate } from '../evaluate.ts';

type Moment = { isNow: true } | { text: string } | null;

export type WrittenSchedule =
  | { on: 'manual' | 'commit' }
  | { on: 'time'; start: Moment }
  | { on: 'period'; count: number; unit: string; start: Moment; end: Moment };

const MAX_PERIOD_COUNT = 1_000_000;

/** A text is in the session's time zone. */
async function millisecondsOf(moment: Moment, context: StatementContext): Promise<number> {
  if (!moment || 'isNow' in moment) return context.startedAtMs;
  const local = valueFromText(moment.text, DATETIME);
  if (local === null) throw invalid(`'${moment.text}' is not a time such as '2024-01-31 09:00:00'`);
  const text = { kind: 'string', value: formatDateTime(local as bigint, 0) } as const;
  return Number((await evaluate(context, { kind: 'call', name: 'unix_timestamp', args: [text] })).value) * 1000;
}

export async function scheduleOf(written: WrittenSchedule, context: StatementContext): Promise<Schedule> {
  if (written.on === 'time') return { on: 'time', startMs: await millisecondsOf(written.start, context) };
  if (written.on !== 'period') return written;
  const { count, start, end } = written;
  const unit = Object.keys(UNIT_MS).find((name) => name === written.unit) as keyof typeof UNIT_MS | undefined;
  if (!unit || count < 1 || count > MAX_PERIOD_COUNT) {
    throw invalid(`A schedule's period is 1 to ${MAX_PERIOD_COUNT} of one of ${Object.keys(UNIT_MS).join(', ')}`);
  }
  const startMs = start ? await millisecondsOf(start, context) : context.startedAtMs + count * UNIT_MS[unit];
  const endMs = end ? await millisecondsOf(end, context) : undefined;
  const schedule = { on: 'period', count, unit, startMs, endMs } as const;
  if (firstDueMs(schedule, context) === undefined) throw invalid('The schedule ends before its first run');
  return schedule;
}

export function firstDueMs(schedule: Schedule, { startedAtMs }: StatementContext): number | undefined {
  return schedule.on === 'time' ? schedule.startMs : nextDueMs(schedule, startedAtMs - 1);
}

/** What a task keeps of the session that makes it. */
export function settingsOf(
  context: StatementContext,
): Pick<Spec, 'database' | 'variables' | 'computeGroup' | 'clientHost'> {
  const { session, variables, services } = context;
  return {
    database: session.database,
    variables: Object.fromEntries(KEPT_VARIABLES.map((name) => [name, `${variables.read(name)}`])) as Spec['variables'],
    computeGroup: chooseComputeGroup(services.cluster, context),
    clientHost: session.clientHost,
  };
}

/** Throws if a variable is wrong, or the user may not use the workload group. */
export function checkSettings(spec: Spec, context: StatementContext): void {
  const session = { ...context.session, computeGroup: spec.computeGroup };
  const variables = context.globals.with('sql_mode', spec.variables.sql_mode).withHints(hintsOf(spec));
  context.services.placer.place({ ...context, session, variables });
}

/** `alongside` is part of the same write, and may refuse it. */
export async function createTask(
  { id, spec, dueAtMs }: { id?: number; spec: Spec; dueAtMs: number | undefined },
  { services, session, access }: StatementContext,
  alongside: (tx: CatalogTransaction) => Promise<void>,
): Promise<void> {
  const progress: Progress = { dueAtMs, isPaused: false, counts: { SUCCESS: 0, FAILED: 0, CANCELED: 0 } };
  const texts = { spec: JSON.stringify(spec), progress: JSON.stringify(progress) };
  const row = { id, kind: TASK, owner_id: session.account.id, ...texts };
  const check = async (tx: CatalogTransaction): Promise<void> => {
    await alongside(tx);
    if (access.isAdmin) return;
    const own = (await storedJobs(tx, TASK, 'unended')).filter(({ owner_id }) => owner_id === row.owner_id);
    if (own.length < MAX_TASKS_PER_USER) return;
    const problem = `A user has at most ${MAX_TASKS_PER_USER} materialized views and unfinished jobs`;
    throw new BulkheadError('LIMIT_EXCEEDED', `${problem}, counting views that can be recovered; drop one first`);
  };
  if ((await createJob(services.catalog, row, MAX_TASKS, check)) !== undefined) return;
  const problem = `A cluster has at most ${MAX_TASKS} materialized views and unfinished jobs`;
  throw new BulkheadError('LIMIT_EXCEEDED', `${problem}; drop one first`);
}

/** The runs that a pause has missed are not made up for, but a single one still happens. */
export function setPaused({ spec: { schedule }, progress }: Task, isPaused: boolean): void {
  if (progress.isPaused && !isPaused && schedule.on === 'period') progress.dueAtMs = nextDueMs(schedule, Date.now());
  progress.isPaused = isPaused;
}

/** With no `runId`, all that have not ended. Once this is written, none of them commits. */
export async function cancelRuns(tx: CatalogTransaction, taskId: number, runId: number | null, user: string) {
  const runs = (await runsOf(tx, taskId, 'unended')).filter(({ id }) => id === (runId ?? id));
  if (runId !== null && runs.length === 0) throw invalid(`Task ${runId} is not waiting or running`);
  for (const run of runs) await endRun(tx, run, 'CANCELED', `Cancelled by ${user}`);
}
