import { basename } from 'node:path';
import { Worker } from 'node:worker_threads';
import { BulkheadError } from '../../../common/errors.ts';
import { BACKGROUND_GROUP } from '../../../common/workload/model.ts';
import type { Location } from '../disk/disk-cache.ts';
import type { Command, Download, FromWorker, Results, ToWorker, WorkerSettings } from './messages.ts';

/** A thread cannot load TypeScript, so this names the compiled file whether it is run from src/ or from dist/. */
const WORKER_URL = new URL('../../../../dist/be/cache/copying/copy-worker.js', import.meta.url);

/** The thread that moves cache files between BEs. It starts when first needed, and again if it has died. */
export class Copier {
  readonly #settings: WorkerSettings;
  readonly #chargeCpu: (group: string, micros: number) => void;
  readonly #waiting = new Map<number, { group: string; settle: (reply: Partial<FromWorker>) => void }>();
  #worker: Worker | undefined;
  #port: Promise<number> | undefined;
  #nextId = 0;

  constructor(settings: WorkerSettings, chargeCpu: (group: string, micros: number) => void) {
    this.#settings = settings;
    this.#chargeCpu = chargeCpu;
  }

  /** Where peers can download this BE's files. Serving them is background work. */
  port(): Promise<number> {
    this.#port ??= this.#ask({ kind: 'listen' }, BACKGROUND_GROUP).catch((error: unknown) => {
      this.#port = undefined;
      throw error;
    });
    return this.#port;
  }

  urlPathOf({ folder, path }: Location): string {
    return `/${this.#settings.folders.indexOf(folder.blocks)}/${basename(path)}`;
  }

  async download(files: Download, group: string, signal: AbortSignal): Promise<(Buffer | undefined)[]> {
    signal.throwIfAborted();
    const contents = await this.#ask({ kind: 'download', ...files }, group, signal);
    return contents.map((bytes) => bytes && Buffer.from(bytes.buffer));
  }

  async close(): Promise<void> {
    await this.#worker?.terminate();
  }

  async #ask<C extends Command>(command: C, group: string, signal?: AbortSignal): Promise<Results[C['kind']]> {
    this.#worker ??= this.#start();
    const [worker, id] = [this.#worker, this.#nextId++];
    const abort = (): void => worker.postMessage({ id, kind: 'abort' } satisfies ToWorker);
    signal?.addEventListener('abort', abort);
    worker.postMessage({ id, ...command } satisfies ToWorker);
    const { result, failure } = await new Promise<Partial<FromWorker>>((settle) =>
      this.#waiting.set(id, { group, settle }),
    );
    this.#waiting.delete(id);
    signal?.removeEventListener('abort', abort);
    if (failure !== undefined) throw new BulkheadError('UNAVAILABLE', `Cannot copy cache files: ${failure}`);
    return result as Results[C['kind']];
  }

  #start(): Worker {
    let failure = 'the thread stopped';
    return new Worker(WORKER_URL, { workerData: this.#settings })
      .on('message', (reply: FromWorker) => {
        const asker = this.#waiting.get(reply.id ?? -1);
        this.#chargeCpu(asker?.group ?? BACKGROUND_GROUP, reply.cpuMicros);
        asker?.settle(reply);
      })
      .on('error', (error) => {
        failure = error.message;
      })
      .on('exit', () => {
        this.#worker = undefined;
        this.#port = undefined;
        for (const { settle } of this.#waiting.values()) settle({ failure });
      });
  }
}
