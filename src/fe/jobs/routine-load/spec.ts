/** What the catalog keeps of a Routine Load, in a row of `jobs`. */
import type { ComputeGroup } from '../../../common/cluster-view.ts';
import type { StoredJob } from '../../catalog/jobs.ts';

export const ROUTINE_LOAD = 'routine load';

/** Names are in lower case. */
export type Properties = Record<string, string>;

/** It holds what the user wrote, since text is a form that every later release reads. */
export interface Spec {
  name: string;
  tableId: number;
  /** As of its creation, for when the table has gone. */
  database: string;
  table: string;
  mergeType: string;
  /** The text of each clause, by its kind. */
  clauses: Record<string, string>;
  sqlMode: string;
  properties: Properties;
  /** Those after FROM KAFKA, but for the secret ones, which are in `sealed`. */
  source: Properties;
  sealed: Properties;
  computeGroup: ComputeGroup;
  clientHost: string;
  comment: string;
}

export const NO_COUNTS = {
  totalRows: 0,
  loadedRows: 0,
  errorRows: 0,
  unselectedRows: 0,
  receivedBytes: 0,
  committedTaskNum: 0,
  abortedTaskNum: 0,
};

export interface Progress {
  /** By partition: the next offset to read, and the end when it was last looked at. */
  offsets: Record<number, number>;
  ends: Record<number, number>;
  counts: typeof NO_COUNTS;
  /** The rows over which the limits on bad ones are counted. */
  window: { rows: number; bad: number };
  /** Why the latest bad rows were bad. */
  samples: string[];
  /** Where its latest task was placed. Looking for messages is charged there too. */
  workloadGroup: string;
}

export interface RoutineLoad {
  stored: StoredJob;
  spec: Spec;
  progress: Progress;
}

export function routineLoadOf(stored: StoredJob): RoutineLoad {
  return { stored, spec: JSON.parse(stored.spec), progress: JSON.parse(stored.progress) };
}

/** Messages that are yet to be loaded, by partition. */
export function lagOf({ offsets, ends }: Progress): [partition: string, messages: number][] {
  return Object.entries(offsets).map(([partition, next]) => [
    partition,
    Math.max(0, (ends[Number(partition)] ?? 0) - next),
  ]);
}
