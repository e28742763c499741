import type { WorkloadLimits } from './model.ts';

type Standing = Pick<WorkloadLimits, 'cpuWeight' | 'exclusiveCpuCores' | 'minCpuPercent'>;

/** A query that is older than this is no longer hurried. It is also the longest that bulk work waits at a time. */
const YOUNG_MS = 10;
/** As in the engine's scheduler. */
const OUTCLASSING_RATIO = 10;

interface Passage {
  standing: Standing;
  youngUntilMs: number;
  waiting: (() => void)[];
}

function outclasses(query: Standing, bulk: Standing): boolean {
  if (bulk.exclusiveCpuCores > 0 || bulk.minCpuPercent > 0) return false;
  return query.exclusiveCpuCores > 0 || query.cpuWeight >= OUTCLASSING_RATIO * bulk.cpuWeight;
}

/**
 * Lets a favoured group's short queries pass the bulk work that others do on the event loop. Taking turns is not enough:
 * a loop that never sleeps also competes for a core with the other processes that such a query goes through.
 */
export class RightOfWay {
  /** Oldest first. */
  readonly #young = new Set<Passage>();

  /** Gives what to call when the query ends. */
  begin(standing: Standing): () => void {
    const passage: Passage = { standing, youngUntilMs: performance.now() + YOUNG_MS, waiting: [] };
    this.#young.add(passage);
    return () => {
      this.#young.delete(passage);
      for (const resume of passage.waiting.splice(0)) resume();
    };
  }

  /** Between two steps of bulk work. It waits for one query only, so that a stream of them cannot stop the work. */
  async giveWay(standing: Standing): Promise<void> {
    const nowMs = performance.now();
    for (const passage of this.#young) {
      if (passage.youngUntilMs <= nowMs) this.#young.delete(passage);
      else if (outclasses(passage.standing, standing)) return awaitEnd(passage, passage.youngUntilMs - nowMs);
    }
  }
}

function awaitEnd({ waiting }: Passage, atMostMs: number): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, atMostMs);
    waiting.push(() => {
      clearTimeout(timer);
      // After the query's reply has been written.
      setImmediate(resolve);
    });
  });
}
