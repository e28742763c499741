/** Decides when the writers who wait for a table start as a group. */

export interface LaneLimits {
  /** A group that has this much starts at once, beside any that runs. */
  bytes: number;
  /** The longest that a writer waits for others while no group runs. */
  patienceMs: number;
}

const MAX_WRITERS = 1024;

/**
 * One group runs at a time, and those who come meanwhile make the next. The writers of a group tend to come straight
 * back, so the next waits for as many, though no longer than the last took. A lone writer is all that is expected.
 */
export class Lane<Writer extends { bytes: number }> {
  /** How many writers it has taken since it was last idle. */
  taken = 0;
  readonly #limits: LaneLimits;
  readonly #run: (group: Writer[]) => Promise<void>;
  readonly #onIdle: () => void;
  readonly #waiting = new Set<Writer>();
  #bytes = 0;
  #running = 0;
  #expected = 1;
  #timer: NodeJS.Timeout | undefined;

  /** `run` never rejects. */
  constructor(limits: LaneLimits, run: (group: Writer[]) => Promise<void>, onIdle: () => void) {
    this.#limits = limits;
    this.#run = run;
    this.#onIdle = onIdle;
  }

  add(writer: Writer): void {
    this.#waiting.add(writer);
    this.#bytes += writer.bytes;
    this.#consider();
  }

  remove(writer: Writer): void {
    if (this.#waiting.delete(writer)) this.#bytes -= writer.bytes;
  }

  #consider(): void {
    const { size } = this.#waiting;
    const isFull = size >= MAX_WRITERS || this.#bytes >= this.#limits.bytes;
    if (size > 0 && (isFull || (this.#running === 0 && size >= this.#expected))) void this.#start();
  }

  async #start(): Promise<void> {
    const group = [...this.#waiting];
    this.#waiting.clear();
    this.#bytes = 0;
    this.#running++;
    this.taken += group.length;
    clearTimeout(this.#timer);
    const startMs = performance.now();
    await this.#run(group);
    if (--this.#running > 0) return;
    this.#expected = group.length + this.#waiting.size;
    const patienceMs = Math.min(performance.now() - startMs, this.#limits.patienceMs);
    this.#timer = setTimeout(() => this.#stopWaiting(), patienceMs).unref();
    this.#consider();
  }

  #stopWaiting(): void {
    this.#expected = 1;
    if (this.#waiting.size === 0) this.#onIdle();
    else this.#consider();
  }
}
