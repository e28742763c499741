import { Worker } from 'node:worker_threads';
import type { FromWorker, Reply, ToWorker, TransferRequest } from './transfer-protocol.ts';

/** A thread cannot load TypeScript, so this names the compiled file whether it is run from src/ or from dist/. */
const WORKER_URL = new URL('../../dist/storage/transfer-worker.js', import.meta.url);
/** Another thread starts only when each has this many requests, since every one loads its own copy of the SDK. */
const REQUESTS_PER_THREAD = 16;

interface Thread {
  worker: Worker;
  waiting: Map<number, (reply: Reply | undefined) => void>;
}

export interface Transfer<Result> {
  /** Never rejects. An aborted request ends soon, with a failure. */
  reply: Promise<Reply<Result>>;
  /** Lets a request that moves in steps take one, and waits for that. False once the request has ended. */
  step(): Promise<boolean>;
  abort(): void;
}

/** The threads that make requests to stores. One that dies is replaced, and its requests fail as transient. */
export class TransferPool {
  readonly #maxThreads: number;
  readonly #threads = new Set<Thread>();
  #nextId = 0;

  constructor(maxThreads: number) {
    this.#maxThreads = maxThreads;
  }

  /** Loads the SDK ahead of the first request. */
  warm(): void {
    this.#choose();
  }

  start<Result>(request: TransferRequest, signal?: AbortSignal): Transfer<Result> {
    const { worker, waiting } = this.#choose();
    const id = this.#nextId++;
    const abort = (): void => worker.postMessage({ id, order: 'abort' } satisfies ToWorker);
    let stepped: ((goesOn: boolean) => void) | undefined;
    const reply = new Promise<Reply<Result>>((resolve) => {
      waiting.set(id, (answer) => {
        stepped?.(!answer);
        if (!answer) return;
        waiting.delete(id);
        if (waiting.size === 0) worker.unref();
        signal?.removeEventListener('abort', abort);
        resolve(answer as Reply<Result>);
      });
    });
    worker.ref();
    worker.postMessage({ id, request } satisfies ToWorker);
    signal?.addEventListener('abort', abort);
    const step = (): Promise<boolean> =>
      new Promise((resolve) => {
        if (!waiting.has(id)) return resolve(false);
        stepped = resolve;
        worker.postMessage({ id, order: 'step' } satisfies ToWorker);
      });
    return { reply, step, abort };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#threads].map(({ worker }) => worker.terminate()));
  }

  #choose(): Thread {
    const [idlest] = [...this.#threads].sort((left, right) => left.waiting.size - right.waiting.size);
    if (idlest && (idlest.waiting.size < REQUESTS_PER_THREAD || this.#threads.size >= this.#maxThreads)) return idlest;
    // The SDK would warn on every start that its later releases drop Node 20.
    const env = { ...process.env, AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true' };
    const thread: Thread = { worker: new Worker(WORKER_URL, { env }), waiting: new Map() };
    let cause = 'the transfer thread stopped';
    thread.worker.on('message', ({ id, reply }: FromWorker) => thread.waiting.get(id)?.(reply));
    thread.worker.on('error', (error) => {
      cause = `the transfer thread failed: ${error.message}`;
    });
    thread.worker.on('exit', () => {
      this.#threads.delete(thread);
      for (const settle of thread.waiting.values()) {
        settle({ outcome: { failure: { cause, transient: true } }, receivedBytes: 0, cpuMicros: 0 });
      }
    });
    thread.worker.unref();
    this.#threads.add(thread);
    return thread;
  }
}
