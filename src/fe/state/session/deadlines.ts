import { IdMap } from '../../../common/id-map.ts';

/** Most statements end sooner. */
const YOUNG_MS = 100;

interface Deadline {
  atMs: number;
  expire: () => void;
  timer?: NodeJS.Timeout;
}

/** Time limits that are seldom reached. Each gets a timer only if it lasts, since one costs 2% of a key lookup. */
export class Deadlines {
  #young = new IdMap<Deadline>();
  #lastId = 0;
  #review: NodeJS.Timeout | undefined;

  /** Gives what calls it off. */
  set(startMs: number, limitMs: number, expire: () => void): () => void {
    const deadline: Deadline = { atMs: startMs + limitMs, expire, timer: undefined };
    const id = ++this.#lastId;
    if (limitMs <= 2 * YOUNG_MS) deadline.timer = setTimeout(expire, limitMs);
    else this.#young.add(id, deadline);
    this.#review ??= setTimeout(this.#startTimers, YOUNG_MS);
    return () => (deadline.timer ? clearTimeout(deadline.timer) : this.#young.delete(id));
  }

  readonly #startTimers = (): void => {
    this.#review = undefined;
    if (this.#young.size === 0) return;
    for (const deadline of this.#young.values()) {
      deadline.timer = setTimeout(deadline.expire, Math.max(1, Math.ceil(deadline.atMs - performance.now())));
    }
    this.#young = new IdMap();
  };
}
