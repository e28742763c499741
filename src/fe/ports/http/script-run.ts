import { EventEmitter, once } from 'node:events';
import type { Cells, RunPart, ScriptEnd, StatementReply } from '../../../common/console-api.ts';
import { BulkheadError } from '../../../common/errors.ts';
import { CONSOLE_RESULT, CONSOLE_RUN_ALONE_MS } from '../../../common/limits.ts';
import { sizeOf } from './result-table.ts';

/** Well within the patience of any proxy. */
const LONGEST_WAIT_MS = 5000;
/** Statements that end within this of each other share a reply. */
const GATHER_MS = 200;

const rowsIn = (part: RunPart): Cells[] => (Array.isArray(part) ? part : (part.table?.rows ?? []));

/**
 * A script of the SQL page, while it runs and afterwards. It belongs to no request, so a page that has lost a reply, or
 * has been reloaded, asks again. Rows are held until the page has them, and the script waits while too many are.
 */
export class ScriptRun {
  end: ScriptEnd | undefined;
  readonly #parts: RunPart[] = [];
  readonly #stop = new AbortController();
  readonly signal = this.#stop.signal;
  /** `ready` when a reply need not wait for more, and `room` when rows have been let go. */
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #alone = setTimeout(() => this.abandon(), CONSOLE_RUN_ALONE_MS).unref();
  /** The parts before this one have no rows any more. */
  #released = 0;
  #heldCharacters = 0;
  #isAbandoned = false;

  add(part: StatementReply | Cells[]): void {
    this.#parts.push(part);
    for (const row of rowsIn(part)) this.#heldCharacters += sizeOf(row);
    if (this.#isAbandoned) this.#release(this.#parts.length);
    if (this.#isFull) this.#events.emit('ready');
  }

  async catchUp(signal: AbortSignal): Promise<void> {
    while (this.#isFull) await once(this.#events, 'room', { signal }).catch(() => signal.throwIfAborted());
  }

  finish(end: ScriptEnd): void {
    this.end = end;
    this.#events.emit('ready');
  }

  cancel(why: string): void {
    this.#stop.abort(new BulkheadError('CANCELLED', why));
  }

  /** Only the outcomes are kept. */
  abandon(): void {
    this.#isAbandoned = true;
    clearTimeout(this.#alone);
    this.cancel('The page stopped following it');
    this.#release(this.#parts.length);
  }

  /** Waits a while for parts after the `seen` that the page has, or for the end. */
  async wait(seen: number): Promise<void> {
    if (!this.#isAbandoned) this.#alone.refresh();
    this.#release(seen);
    for (let waitedMs = 0; waitedMs < LONGEST_WAIT_MS && !this.end && !this.#isFull; waitedMs += GATHER_MS) {
      await once(this.#events, 'ready', { signal: AbortSignal.timeout(GATHER_MS) }).catch(() => {});
      if (this.#parts.length > seen) return;
    }
  }

  partsAfter(seen: number): RunPart[] {
    return this.#parts.slice(seen);
  }

  get #isFull(): boolean {
    return this.#heldCharacters >= CONSOLE_RESULT.characters;
  }

  #release(count: number): void {
    for (; this.#released < Math.min(count, this.#parts.length); this.#released++) {
      const part = this.#parts[this.#released] as RunPart;
      for (const row of rowsIn(part)) this.#heldCharacters -= sizeOf(row);
      this.#parts[this.#released] = Array.isArray(part)
        ? []
        : { ...part, table: part.table && { ...part.table, columns: [], rows: [] } };
    }
    this.#events.emit('room');
  }
}
