import { sumStats } from '../../../common/fragment-stats.ts';
import type { Soon } from '../../../common/soon.ts';
import type { FragmentStats } from '../../../generated/fragment.ts';
import type { Relation } from '../../sql/relation.ts';
import type { QueryType } from '../workload/classifier.ts';
import type { Placement } from '../workload/groups.ts';

const NOTHING_USED = sumStats([]);

/** What one statement has touched, waited for and used so far. Classifiers, listings and the audit log read it. */
export class Activity {
  readonly queryType: QueryType;
  /** Those whose stored tables it reads or writes. */
  readonly databases = new Set<string>();
  /** The addresses of the BEs that have worked for it. */
  readonly backends = new Set<string>();
  /** Fixed when it first needs a BE. */
  placement?: Placement;
  /** Whether that was before all its tables were known. */
  isPlacedEarly = false;
  /** The function that frees the statement's slot, once it has that. */
  slot?: Soon<() => void>;
  /** While BEs work for it: stops them, and settles once they have stopped. */
  stopWork?: () => Promise<unknown>;
  /** Tells the bulk work that gives way to it that it has ended. */
  endPassage?: () => void;
  /** Both are absent if it never had to wait. */
  queuedAtMs?: number;
  dequeuedAtMs?: number;
  /** If it reads tables as they were before it began: clean-up spares what has changed since then. */
  readsSinceMs?: number;
  returnedRows = 0;
  /** That of its user when it began. */
  tenant?: string;
  /** It has read or written a table of which its user may see only a part, so its figures and its plan tell of other rows. */
  isRestricted = false;
  /** Whether it reads a view whose query its user may not see. */
  hidesPlan = false;
  /** Those of `runs` whose operators are measured, each with its root fragment and then its senders. */
  profiled?: { run: object; roots(): Relation[] }[];
  /** The latest figures of each run on the BEs, by the fragment that was sent. */
  readonly runs = new Map<object, FragmentStats>();

  constructor(queryType: QueryType) {
    this.queryType = queryType;
  }

  /** For a statement that has ended or was cancelled. */
  afterWork(then: () => void): void {
    if (this.stopWork) void this.stopWork().then(then);
    else then();
  }

  get isWaiting(): boolean {
    return this.queuedAtMs !== undefined && this.dequeuedAtMs === undefined;
  }

  get queueMs(): number {
    return this.queuedAtMs === undefined ? 0 : (this.dequeuedAtMs ?? Date.now()) - this.queuedAtMs;
  }

  /** Its runs follow one another, so its peak is their highest. */
  get usage(): FragmentStats {
    const runs = [...this.runs.values()];
    if (runs.length <= 1) return runs[0] ?? NOTHING_USED;
    const peakMemoryBytes = runs.reduce((peak, run) => Math.max(peak, run.peakMemoryBytes), 0);
    return { ...sumStats(runs), peakMemoryBytes };
  }
}
