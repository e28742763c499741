/** What the catalog keeps of a task: a statement that runs on a schedule, or the refresh of a materialized view. */
import type { ComputeGroup } from '../../../common/cluster-view.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { type StoredJob, storedJob } from '../../catalog/jobs.ts';
import { markChanged } from '../../catalog/revisions.ts';

export const TASK = 'run a task';

export const UNIT_MS = { SECOND: 1000, MINUTE: 60_000, HOUR: 3_600_000, DAY: 86_400_000, WEEK: 604_800_000 };

/** A run has these as the session that made its task did. They say how a statement is read, and which rows it replaces. */
export const KEPT_VARIABLES = [
  'sql_mode',
  'time_zone',
  'workload_group',
  'dynamic_overwrite',
  'enable_unique_key_partial_update',
  'partial_update_new_key_behavior',
] as const;

export type Schedule =
  | { on: 'manual' | 'commit' }
  | { on: 'time'; startMs: number }
  /** It runs at `startMs`, and at each whole number of periods after it. */
  | { on: 'period'; count: number; unit: keyof typeof UNIT_MS; startMs: number; endMs?: number };

export interface Spec {
  /** Empty for a view's task, which has the view's id. */
  name: string;
  schedule: Schedule;
  /** `sql` is as it may be shown. If that hides a secret, `sealed` has the text. */
  statement?: { sql: string; sealed?: string; hints: [name: string, value: string][] };
  view?: { isDeferred: boolean; isComplete: boolean };
  properties: Record<string, string>;
  comment: string;
  /** These are of the session that made it. */
  database?: string;
  variables: Record<(typeof KEPT_VARIABLES)[number], string>;
  computeGroup?: ComputeGroup;
  clientHost: string;
}

export interface Progress {
  /** Absent once the schedule has no more runs. */
  dueAtMs?: number;
  isPaused: boolean;
  counts: Record<'SUCCESS' | 'FAILED' | 'CANCELED', number>;
}

export interface Task {
  stored: StoredJob;
  spec: Spec;
  progress: Progress;
}

/** Written whenever the task or one of its runs is. */
export const taskTopic = (id: number): string => `task ${id}`;

export function taskOf(stored: StoredJob): Task {
  return { stored, spec: JSON.parse(stored.spec), progress: JSON.parse(stored.progress) };
}

export async function readTask(tx: CatalogTransaction, id: number): Promise<Task | undefined> {
  const stored = await storedJob(tx, id);
  return stored && taskOf(stored);
}

/** Saves what has been changed in `spec` and `progress`. */
export async function saveTask(tx: CatalogTransaction, { stored, spec, progress }: Task): Promise<void> {
  const changes = { spec: JSON.stringify(spec), progress: JSON.stringify(progress) };
  await tx.updateTable('jobs').set(changes).where('id', '=', stored.id).execute();
  await markChanged(tx, [taskTopic(stored.id)]);
}

/** The first moment of the schedule that is later than `afterMs`. */
export function nextDueMs(schedule: Schedule, afterMs: number): number | undefined {
  if (schedule.on !== 'period') return undefined;
  const { count, unit, startMs, endMs = Number.POSITIVE_INFINITY } = schedule;
  const periodMs = count * UNIT_MS[unit];
  const dueMs = startMs + Math.max(0, Math.floor((afterMs - startMs) / periodMs) + 1) * periodMs;
  return dueMs <= endMs ? dueMs : undefined;
}

/** The session variables of its runs. */
export function hintsOf({ variables, properties, statement }: Spec): [name: string, value: string][] {
  const group = properties.workload_group ?? properties.resource_group?.replace(/^default_mv_wg$/, '');
  const own = Object.entries(properties).filter(([name]) => name.startsWith('session.'));
  const { sql_mode: _, workload_group, ...kept } = variables;
  return [
    ...Object.entries({ ...kept, workload_group: group || workload_group }),
    ...own.map(([name, value]): [string, string] => [name.slice('session.'.length), value]),
    ...(statement?.hints ?? []),
    // A run's end is recorded in its own commit.
    ['group_commit', 'off_mode'],
    ['autocommit', '1'],
  ];
}
