/** A result that its client fetches some rows at a time, and may run other statements between. */

import { BulkheadError } from '../../../common/errors.ts';
import { payloadsOf } from '../../../common/mysql/payload.ts';
import { eachInOrder } from '../../../common/soon.ts';
import type { StatementResult } from '../../statements/result.ts';
import type { PacketChannel } from './channel.ts';
import { encodeRow } from './rows.ts';

/** A result this small ends its statement without waiting for a fetch. A larger one is held back on its BEs. */
const READ_AHEAD_BYTES = 64 * 1024;

type Result = Exclude<StatementResult, { kind: 'ok' }>;

function readBatches(result: Result, take: (rows: Buffer[]) => Promise<void>): Promise<void> {
  if (result.kind === 'packets') return result.read('MYSQL_BINARY', 0, ({ data }) => take(payloadsOf(data)));
  return eachInOrder(result.rows, (cells) => take([encodeRow(cells, result.columns, 'MYSQL_BINARY')]));
}

/** The statement fills it and the client's fetches empty it. */
export class Cursor {
  readonly #patienceMs: number;
  #rows: Buffer[] = [];
  #next = 0;
  #heldBytes = 0;
  #ending: { failure?: unknown } | undefined;
  #cancel: ((reason: Error) => void) | undefined;
  #waiting: (() => void)[] = [];
  #idleTimer: NodeJS.Timeout | undefined;

  /** A statement that waits for a fetch holds its slot and memory, so it waits only for `patienceMs`. */
  constructor(patienceMs: number) {
    this.#patienceMs = patienceMs;
  }

  /** Runs as the statement's delivery of its result. */
  async fill(result: Result, signal: AbortSignal, cancel: (reason: Error) => void): Promise<void> {
    this.#cancel = cancel;
    signal.addEventListener('abort', () => this.#wake());
    await readBatches(result, async (batch) => {
      this.#rows = this.#rows.slice(this.#next).concat(batch);
      this.#next = 0;
      for (const row of batch) this.#heldBytes += row.length;
      this.#wake();
      while (this.#heldBytes > READ_AHEAD_BYTES && !signal.aborted) await this.#change();
      signal.throwIfAborted();
    });
  }

  /** Told how the statement ended. */
  end(failure?: unknown): void {
    this.#ending = { failure };
    clearTimeout(this.#idleTimer);
    if (failure) this.#rows = [];
    this.#wake();
  }

  /** Waits for a row, so that a query that fails at once fails its execution and not a fetch. False at the end. */
  async hasRow(): Promise<boolean> {
    while (this.#next >= this.#rows.length && !this.#ending) {
      this.#wake();
      await this.#change();
    }
    if (this.#ending?.failure) throw this.#ending.failure;
    return this.#next < this.#rows.length;
  }

  /** Queues up to `count` rows, and says whether there may be more. */
  async fetch(count: number, channel: PacketChannel): Promise<boolean> {
    clearTimeout(this.#idleTimer);
    for (let sent = 0; sent < count && (this.#next < this.#rows.length || (await this.hasRow())); sent++) {
      const row = this.#rows[this.#next++] as Buffer;
      this.#heldBytes -= row.length;
      channel.write(row);
      if (channel.shouldFlush) await channel.flush(this.#patienceMs);
    }
    return this.hasRow();
  }

  /** The client has its reply, and the next move is its own. */
  awaitFetch(): void {
    if (this.#ending) return;
    const silent = (): void =>
      this.#cancel?.(new BulkheadError('TIMEOUT', 'The cursor was not fetched from in time (net_write_timeout)'));
    this.#idleTimer = setTimeout(silent, this.#patienceMs);
    this.#wake();
  }

  close(): void {
    this.#cancel?.(new BulkheadError('CANCELLED', 'The client closed its cursor'));
  }

  #change(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
