import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { deserialize } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { BulkheadError } from '../../common/errors.ts';
import { keepingTurns } from '../../common/take-turns.ts';
import { BACKGROUND, loop } from '../../common/workload/fair-loop.ts';
import { FairSlots } from '../../common/workload/fair-slots.ts';
import { packList } from '../sql/binder/long-lists.ts';
import type { ListRequest } from '../sql/long-list.ts';
import { type ParsedStatement, parseScript } from '../sql/parse.ts';
import type { Scalar } from '../sql/relation.ts';
import { textOf } from '../sql/sql-text.ts';
import type { ParserJob, ParserReply } from './parser-thread.ts';

/** A thread cannot load TypeScript, so this names the compiled file whether it is run from src/ or from dist/. */
const THREAD_URL = new URL('../../../dist/fe/query/parser-thread.js', import.meta.url);
/** Each has a heap of its own, which it gives back by ending. */
const IDLE_MS = 60_000;

const halfOfCores = (): number => Math.min(Math.max(Math.floor(availableParallelism() / 2), 2), 16);

/** A thread keeps its priority for life. The lower is for groups that a favoured one outclasses, as on a BE. */
type Priority = 'computing' | 'idle';

/** Threads that do for long statements what would hold the event loop. Groups share them by weight. */
export class ParserThreads {
  readonly #slots: FairSlots;
  /** The last is the warmest. */
  readonly #resting: Record<Priority, { worker: Worker; timer: NodeJS.Timeout }[]> = { computing: [], idle: [] };

  constructor(count = halfOfCores()) {
    this.#slots = new FairSlots(count);
  }

  parse<Statement>(script: string | Buffer, sqlMode: string): Promise<ParsedStatement<Statement>[]> {
    return this.#run({ script, sqlMode }, () => parseScript(textOf(script), sqlMode));
  }

  readonly packList = (list: ListRequest): Promise<Scalar | undefined> => this.#run({ list }, () => packList(list));

  /** `doHere` is for a result that cannot pass between threads. */
  async #run<T>(job: ParserJob, doHere: () => T): Promise<T> {
    const { result, failure } = await keepingTurns((party) =>
      this.#slots.run(party, () =>
        this.#ask(job, party !== BACKGROUND && loop.isOutclassed(party) ? 'idle' : 'computing'),
      ),
    );
    if (failure) throw new BulkheadError(failure.code, failure.message);
    try {
      if (result) return deserialize(result);
    } catch {
      // This thread's stack is the smaller.
    }
    return doHere();
  }

  async #ask(job: ParserJob, priority: Priority): Promise<ParserReply> {
    const resting = this.#resting[priority];
    const idle = resting.pop();
    clearTimeout(idle?.timer);
    const worker = idle?.worker ?? new Worker(THREAD_URL, { execArgv: [], workerData: priority });
    worker.ref();
    worker.postMessage(job);
    // A thread that fails, as by filling its heap, has ended.
    const [reply] = await once(worker, 'message');
    worker.unref();
    const retire = (): void => {
      resting.splice(resting.indexOf(entry), 1);
      void worker.terminate();
    };
    const entry = { worker, timer: setTimeout(retire, IDLE_MS).unref() };
    resting.push(entry);
    return reply;
  }
}
