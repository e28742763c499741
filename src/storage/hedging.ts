/** Recent reads that the estimate of "slow" rests on, and how many it needs first. */
const WINDOW = 128;
const MIN_SAMPLES = 16;
/** A read is a straggler once it has taken this many times the 90th percentile. */
const STRAGGLER_FACTOR = 2;
/** Below this, a second request costs more than the wait. */
const MIN_DELAY_MS = 50;
/** Each read earns this part of a hedge, so a store that is slow for everyone gets at most 5% more requests. */
const CREDIT_PER_READ = 0.05;
const MAX_CREDIT = 8;
/** Up to about this size a read's time is latency; beyond it, time grows with the bytes. */
const LATENCY_BOUND_BYTES = 2 * 1024 * 1024;

const sizeFactor = (bytes: number): number => Math.max(1, bytes / LATENCY_BOUND_BYTES);

/** Sends a second copy of a read that takes much longer than its peers, and keeps whichever succeeds first. */
export class Hedger {
  readonly #recentMs: number[] = [];
  #reads = 0;
  #slowMs: number | undefined;
  #credit = 1;

  run<T>(
    bytes: number,
    attempt: (signal: AbortSignal, isHedge: boolean) => Promise<T>,
    signal: AbortSignal | undefined,
  ): Promise<T> {
    const rivals = new AbortController();
    const abort = (): void => rivals.abort(signal?.reason);
    signal?.addEventListener('abort', abort);
    this.#credit = Math.min(MAX_CREDIT, this.#credit + CREDIT_PER_READ);
    let timer: NodeJS.Timeout | undefined;
    let running = 0;
    return new Promise<T>((resolve, reject) => {
      const launch = (isHedge: boolean): void => {
        const startedAt = performance.now();
        running++;
        attempt(rivals.signal, isHedge).then(
          (result) => {
            this.#record((performance.now() - startedAt) / sizeFactor(bytes));
            running--;
            resolve(result);
          },
          (error: unknown) => --running === 0 && reject(error),
        );
      };
      launch(false);
      if (this.#slowMs === undefined) return;
      timer = setTimeout(() => {
        if (this.#credit < 1 || rivals.signal.aborted) return;
        this.#credit--;
        launch(true);
      }, this.#slowMs * sizeFactor(bytes));
    }).finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
      if (running > 0) rivals.abort();
    });
  }

  #record(ms: number): void {
    this.#recentMs[this.#reads++ % WINDOW] = ms;
    if (this.#reads % MIN_SAMPLES !== 0) return;
    const sorted = this.#recentMs.toSorted((left, right) => left - right);
    this.#slowMs = Math.max(MIN_DELAY_MS, STRAGGLER_FACTOR * (sorted[Math.floor(sorted.length * 0.9)] ?? 0));
  }
}
