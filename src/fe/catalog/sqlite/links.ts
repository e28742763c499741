/** The two ways to a SQLite connection: on this thread, and on one of its own. */

import { Worker } from 'node:worker_threads';
import type { Soon } from '../../../common/soon.ts';
import { Handle, type Result, type Step } from './handle.ts';
import type { WriterReply } from './writer-thread.ts';

/** A thread cannot load TypeScript, so this names the compiled file whether it is run from src/ or from dist/. */
const WRITER_URL = new URL('../../../../dist/fe/catalog/sqlite/writer-thread.js', import.meta.url);

/** A connection that has one user at a time. */
export abstract class Link {
  #lastInLine = Promise.resolve();

  /** Gives what lets the next user in. */
  acquire(): Promise<() => void> {
    return new Promise((admit) => {
      this.#lastInLine = this.#lastInLine.then(() => new Promise<void>(admit));
    });
  }

  abstract run(steps: readonly Step[]): Soon<Result>;

  async close(): Promise<void> {
    const release = await this.acquire();
    try {
      await this.run(['close']);
    } finally {
      release();
    }
  }
}

export class LocalLink extends Link {
  readonly #handle: Handle;

  constructor(path: string) {
    super();
    this.#handle = new Handle(path);
  }

  run(steps: readonly Step[]): Result {
    return this.#handle.run(steps);
  }
}

export class ThreadLink extends Link {
  readonly #worker: Worker;
  #settle: ((reply: WriterReply) => void) | undefined;
  #whyStopped: string | undefined;

  constructor(path: string) {
    super();
    const stopped = (failure: string): void => {
      this.#whyStopped ??= failure;
      this.#settle?.({ failure, code: 'SQLITE_IOERR' });
    };
    this.#worker = new Worker(WRITER_URL, { workerData: path, execArgv: [] })
      .on('message', (reply: WriterReply) => this.#settle?.(reply))
      .on('error', (error) => stopped(error.message))
      .on('exit', () => stopped('its thread has stopped'));
  }

  async run(steps: readonly Step[]): Promise<Result> {
    const reply = await new Promise<WriterReply>((settle) => {
      if (this.#whyStopped) return settle({ failure: this.#whyStopped, code: 'SQLITE_IOERR' });
      this.#settle = settle;
      this.#worker.postMessage(steps);
      this.#worker.ref();
    });
    // An idle catalog does not keep the process alive.
    this.#worker.unref();
    if ('failure' in reply) throw Object.assign(new Error(reply.failure), { code: reply.code });
    return reply;
  }

  override async close(): Promise<void> {
    await super.close().finally(() => this.#worker.terminate());
  }
}
