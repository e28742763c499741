import type { TransferOptions } from '../../storage/object-store.ts';

/** An idle group may save up this much of its rate, so that a small read does not wait. */
const BURST_SECONDS = 0.1;
/** A longer timer would overflow; this one is simply set again. */
const MAX_WAIT_MS = 60_000;

interface Waiter {
  amount: number;
  proceed: () => void;
}

/** Waiters in order of arrival. One whose signal aborts leaves at once. */
abstract class Turnstile {
  protected readonly waiting = new Set<Waiter>();

  protected abstract admit(): void;

  take(amount: number, signal: AbortSignal | undefined): Promise<void> {
    signal?.throwIfAborted();
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        this.waiting.delete(waiter);
        reject(signal?.reason);
        this.admit();
      };
      const proceed = (): void => {
        this.waiting.delete(waiter);
        signal?.removeEventListener('abort', leave);
        resolve();
      };
      const waiter = { amount, proceed };
      signal?.addEventListener('abort', leave);
      this.waiting.add(waiter);
      this.admit();
    });
  }
}

/** Bytes are paid for before they move, so no interval sees more than its share and one burst. */
export class RateLimiter extends Turnstile {
  #bytesPerSecond: number | undefined;
  #balance = 0;
  #settledAt = performance.now();
  /** The most that can be saved up: the burst, or what the first waiter needs. */
  #ceiling = 0;
  #timer: NodeJS.Timeout | undefined;

  get limited(): boolean {
    return this.#bytesPerSecond !== undefined;
  }

  /** Undefined lifts the limit. It reaches those who are already waiting. */
  setRate(bytesPerSecond: number | undefined): void {
    this.#settle();
    this.#bytesPerSecond = bytesPerSecond;
    this.admit();
  }

  /** For bytes that have moved without asking, as a retry's do. */
  charge(bytes: number): void {
    if (this.limited) this.#balance -= bytes;
  }

  protected admit(): void {
    clearTimeout(this.#timer);
    this.#settle();
    const rate = this.#bytesPerSecond;
    this.#ceiling = (rate ?? 0) * BURST_SECONDS;
    for (const waiter of this.waiting) {
      if (rate !== undefined && waiter.amount > this.#balance) {
        this.#ceiling += waiter.amount;
        const waitMs = (1000 * (waiter.amount - this.#balance)) / rate;
        this.#timer = setTimeout(() => this.admit(), Math.min(MAX_WAIT_MS, Math.ceil(waitMs)));
        return;
      }
      this.charge(waiter.amount);
      waiter.proceed();
    }
  }

  #settle(): void {
    const now = performance.now();
    const earned = ((this.#bytesPerSecond ?? 0) * (now - this.#settledAt)) / 1000;
    this.#balance = Math.min(this.#ceiling, this.#balance + earned);
    this.#settledAt = now;
  }
}

class Permits extends Turnstile {
  #free: number;

  constructor(count: number) {
    super();
    this.#free = count;
  }

  giveBack(): void {
    this.#free++;
    this.admit();
  }

  protected admit(): void {
    for (const waiter of this.waiting) {
      if (this.#free === 0) return;
      this.#free--;
      waiter.proceed();
    }
  }
}

/** One workload group's way to the object store. Each group queues by itself, so none waits behind another. */
export class StoreLane {
  readonly read = new RateLimiter();
  readonly write = new RateLimiter();
  readonly #requests: Permits;

  constructor(maxRequests: number) {
    this.#requests = new Permits(maxRequests);
  }

  pacer(signal: AbortSignal | undefined): NonNullable<TransferOptions['pace']> {
    return async (direction, bytes, move) => {
      if (this[direction].limited) await this[direction].take(bytes, signal);
      await this.#requests.take(1, signal);
      return move().finally(() => this.#requests.giveBack());
    };
  }
}
