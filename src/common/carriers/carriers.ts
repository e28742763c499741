import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { copyDescriptor } from '../descriptors.ts';
import { BulkheadError } from '../errors.ts';
import { IdMap } from '../id-map.ts';
import type { Logger, LogLevel } from '../log.ts';
import type { Soon } from '../soon.ts';
import { sendable, ThreadCalls } from '../thread-calls.ts';
import type { CarrierMethods, CarrierSettings, LoopMethods, Payer, Task } from './contract.ts';

const MAX_THREADS = 8;

export interface TripOptions {
  payer: Payer;
  /** The task starts even if this is aborted already, so that it can give back what it was lent. */
  signal: AbortSignal;
}

export type RunTask = <Order, Question, Answer, Result>(
  task: Task<Order, Question, Answer, Result>,
  order: Order,
  options: TripOptions & { answer?: (question: Question) => Soon<Answer> },
) => Promise<Result>;

/** Starts the task that sends a parcel, on the carrier that its collector has reached. */
export type SendParcel = (run: RunTask, options: TripOptions) => Promise<void>;

interface Thread {
  worker: Worker;
  calls: ThreadCalls<CarrierMethods>;
  trips: number;
}

export interface CarriersOptions extends Pick<CarrierSettings, 'clusterToken' | 'tls'> {
  /** The compiled file that calls `becomeCarrier`. */
  url: URL;
  log: Logger;
  chargeCpu?: LoopMethods['chargeCpu'];
}

/** An event loop's carriers: one for every two cores, each started when it is first needed. */
export class Carriers {
  readonly #options: CarriersOptions;
  readonly #most = Math.min(Math.ceil(availableParallelism() / 2), MAX_THREADS);
  readonly #threads: Thread[] = [];
  readonly #offers = new Map<string, { send: SendParcel; options: () => TripOptions }>();
  readonly #answers = new IdMap<(question: never) => unknown>();
  #lastId = 0;
  #accepted = 0;

  constructor(options: CarriersOptions) {
    this.#options = options;
  }

  /** Gives a ticket, by which another process can collect a parcel until the signal is aborted. */
  offer(send: SendParcel, payer: () => Payer, signal: AbortSignal): string {
    signal.throwIfAborted();
    const ticket = randomUUID();
    this.#offers.set(ticket, { send, options: () => ({ payer: payer(), signal }) });
    signal.addEventListener('abort', () => this.#offers.delete(ticket));
    return ticket;
  }

  readonly run: RunTask = (task, order, options) => {
    const fewest = Math.min(...this.#threads.map(({ trips }) => trips));
    const mayAdd = fewest > 0 && this.#threads.length < this.#most;
    const at = mayAdd ? this.#threads.length : this.#threads.findIndex(({ trips }) => trips === fewest);
    return this.#runOn(this.#thread(at), undefined)(task, order, options);
  };

  /** Takes over a connection that another process's carrier has opened. */
  readonly accept = (socket: Socket): void => {
    const { calls } = this.#thread(this.#accepted++ % this.#most);
    void calls.call('accept', copyDescriptor(socket));
  };

  async close(): Promise<void> {
    await Promise.all(this.#threads.map(({ worker, calls }) => calls.call('close').then(() => worker.terminate())));
  }

  #runOn(thread: Thread, collector: number | undefined): RunTask {
    return async (task, order, { payer, signal, answer }) => {
      const id = ++this.#lastId;
      const running = thread.calls.call('run', { ...payer, id, task: task.name, collector }, order);
      const cancel = (): void => void thread.calls.call('cancel', id, sendable(signal.reason));
      if (signal.aborted) cancel();
      signal.addEventListener('abort', cancel);
      if (answer) this.#answers.add(id, answer);
      thread.trips++;
      try {
        return (await running) as never;
      } finally {
        thread.trips--;
        this.#answers.delete(id);
        signal.removeEventListener('abort', cancel);
      }
    };
  }

  #thread(at: number): Thread {
    if (at < this.#threads.length) return this.#threads[at] as Thread;
    const { url, clusterToken, tls, log, chargeCpu } = this.#options;
    const settings = {
      clusterToken,
      tls,
      logName: log.bindings().name,
      logLevel: log.level as LogLevel,
      isCharged: chargeCpu !== undefined,
    };
    // With no listener for its errors, an uncaught exception there ends the process, as one on the event loop does.
    const worker = new Worker(url, { execArgv: [], workerData: settings satisfies CarrierSettings });
    const calls = new ThreadCalls<CarrierMethods>(worker, {
      claim: async (ticket, collector) => {
        const offer = this.#offers.get(ticket);
        if (!offer) throw new BulkheadError('CANCELLED', 'The statement has ended');
        await offer.send(this.#runOn(thread, collector), offer.options());
      },
      answer: (id, question) => this.#answers.get(id)?.(question as never),
      chargeCpu: (group, micros) => chargeCpu?.(group, micros),
    } satisfies LoopMethods);
    const thread: Thread = { worker, calls, trips: 0 };
    this.#threads.push(thread);
    return thread;
  }
}
