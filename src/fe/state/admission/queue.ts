import { BulkheadError } from '../../../common/errors.ts';
import type { WorkloadLimits } from '../../../common/workload/model.ts';

export type QueueLimits = Pick<WorkloadLimits, 'maxConcurrency' | 'maxQueueSize' | 'queueTimeoutMs'>;

/** Frees a slot. Calling it again does nothing. */
export type Release = () => void;

interface Waiter {
  admit(): void;
  refuse(reason: unknown): void;
}

/** The slots of one workload group on this FE, and those who wait for one in order of arrival. */
export class Queue {
  readonly #name: string;
  readonly #waiters = new Set<Waiter>();
  #limits: QueueLimits;
  #running = 0;

  constructor(name: string, limits: QueueLimits) {
    this.#name = name;
    this.#limits = limits;
  }

  get running(): number {
    return this.#running;
  }

  get waiting(): number {
    return this.#waiters.size;
  }

  /** No one who runs or waits is turned out by a lower limit. */
  configure(limits: QueueLimits): void {
    this.#limits = limits;
    this.#admitWaiters();
  }

  refuseWaiters(reason: BulkheadError): void {
    for (const waiter of this.#waiters) waiter.refuse(reason);
  }

  /** Undefined if it would have to wait. */
  enterAtOnce(): Release | undefined {
    return this.#running < this.#limits.maxConcurrency ? this.#occupy() : undefined;
  }

  /** The signal ends the wait. `onWait` is called at once if there is to be a wait. */
  async enter(signal: AbortSignal, onWait: () => void): Promise<Release> {
    signal.throwIfAborted();
    const { maxConcurrency, maxQueueSize } = this.#limits;
    const release = this.enterAtOnce();
    if (release) return release;
    if (this.waiting < maxQueueSize) {
      onWait();
      return this.#wait(signal, this.#limits.queueTimeoutMs);
    }
    const state = `${this.#running} running of max_concurrency ${maxConcurrency}, ${this.waiting} waiting of max_queue_size ${maxQueueSize}`;
    throw new BulkheadError(
      'QUEUE_FULL',
      `The query waiting queue is full in workload group '${this.#name}': ${state}. Retry, or raise either`,
    );
  }

  /** For a query that has given up its slot half way. It waits its turn, but is not turned away. */
  async reenter(signal: AbortSignal): Promise<Release> {
    signal.throwIfAborted();
    return this.enterAtOnce() ?? this.#wait(signal, 0);
  }

  #wait(signal: AbortSignal, queueTimeoutMs: number): Promise<Release> {
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        this.#waiters.delete(waiter);
        clearTimeout(timer);
        signal.removeEventListener('abort', onAbort);
      };
      const waiter: Waiter = {
        admit: () => {
          leave();
          resolve(this.#occupy());
        },
        refuse: (reason) => {
          leave();
          reject(reason);
        },
      };
      const onAbort = (): void => waiter.refuse(signal.reason);
      const onTimeout = (): void => {
        const problem = `no slot came free in ${queueTimeoutMs} ms (queue_timeout)`;
        waiter.refuse(
          new BulkheadError(
            'QUEUE_TIMEOUT',
            `The query queue timeout of workload group '${this.#name}' has passed: ${problem}`,
          ),
        );
      };
      const timer = queueTimeoutMs > 0 ? setTimeout(onTimeout, queueTimeoutMs) : undefined;
      signal.addEventListener('abort', onAbort);
      this.#waiters.add(waiter);
    });
  }

  #occupy(): Release {
    this.#running++;
    let held = true;
    return () => {
      if (!held) return;
      held = false;
      this.#running--;
      this.#admitWaiters();
    };
  }

  #admitWaiters(): void {
    for (const waiter of this.#waiters) {
      if (this.#running >= this.#limits.maxConcurrency) return;
      waiter.admit();
    }
  }
}
