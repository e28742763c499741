import type { Counter, Registry } from 'prom-client';
import { MAX_UNWRITTEN_HISTORY_BYTES } from '../../../common/limits.ts';
import { counter, exportNumber } from '../../../common/metrics.ts';
import { release } from '../../../common/release.ts';

/** Lines of the audit log, as bytes, which the garbage collector need not copy. */
export interface Chunk {
  /** Later chunks have higher ones. */
  serial: number;
  bytes: Buffer;
  /** The account of each line. */
  owners: number[];
  hasProfile: boolean;
  sealedAtMs: number;
  /** Whether the audit log's file has yet to take its bytes. */
  isLent?: boolean;
}

/** Reading these by SQL passes every value through the event loop. */
const LATEST_RECORDS = 1000;
const NEWLINE = 10;

/** Newest first. With no `owners`, everyone's. */
export function linesOf({ bytes, owners: own }: Chunk, owners?: readonly number[]): string[] {
  if (owners && !owners.some((owner) => own.includes(owner))) return [];
  const lines: string[] = [];
  let start = 0;
  for (const owner of own) {
    const end = bytes.indexOf(NEWLINE, start);
    if (owners?.includes(owner) ?? true) lines.push(bytes.toString('utf8', start, end));
    start = end + 1;
  }
  return lines.reverse();
}

/** The records in this FE's memory: those that wait for the query history, and the latest, which may have reached it. */
export class HeldRecords {
  readonly #lost: Counter;
  readonly #unwritten: Chunk[] = [];
  #unwrittenBytes = 0;
  /** So that one who read the table just before they came to it still finds them. */
  #lastWritten: readonly Chunk[] = [];
  readonly #latest: Chunk[] = [];
  #latestCount = 0;

  constructor(registry: Registry) {
    this.#lost = counter(registry, 'bulkhead_fe_history_lost_total', 'Statements that the query history will lack');
    const help = 'Records that wait to be written to the query history';
    exportNumber(registry, 'bulkhead_fe_history_unwritten_bytes', help, () => this.#unwrittenBytes);
  }

  /** Oldest first. */
  get unwritten(): readonly Chunk[] {
    return this.#unwritten;
  }

  get unwrittenBytes(): number {
    return this.#unwrittenBytes;
  }

  add(chunk: Chunk, isForHistory: boolean): void {
    this.#latest.push(chunk);
    this.#latestCount += chunk.owners.length;
    while (this.#latestCount - (this.#latest[0] as Chunk).owners.length >= LATEST_RECORDS) {
      this.#latestCount -= (this.#latest.shift() as Chunk).owners.length;
    }
    if (isForHistory) this.enqueue(chunk);
  }

  enqueue(chunk: Chunk): void {
    if (this.#unwrittenBytes + chunk.bytes.length > MAX_UNWRITTEN_HISTORY_BYTES) {
      this.#lost.inc(chunk.owners.length);
      return;
    }
    this.#unwritten.push(chunk);
    this.#unwrittenBytes += chunk.bytes.length;
  }

  /** The first `count` unwritten chunks are in the table, but for `badRows` of their lines. */
  noteWritten(count: number, badRows: number): void {
    const firstLatest = this.#latest[0]?.serial ?? 0;
    release(this.#lastWritten.flatMap(({ serial, isLent, bytes }) => (serial < firstLatest && !isLent ? [bytes] : [])));
    this.#lastWritten = this.#unwritten.splice(0, count);
    for (const { bytes } of this.#lastWritten) this.#unwrittenBytes -= bytes.length;
    this.#lost.inc(badRows);
  }

  /** Oldest first: those of `owners` among the latest thousand. */
  latest(owners?: readonly number[]): string[] {
    let skipped = Math.max(0, this.#latestCount - LATEST_RECORDS);
    return this.#latest.flatMap((chunk) => {
      const lines = linesOf(chunk).reverse();
      const kept = lines.filter((_, at) => at >= skipped && (owners?.includes(chunk.owners[at] as number) ?? true));
      skipped = 0;
      return kept;
    });
  }

  /** Newest first. */
  all(): Chunk[] {
    const firstLatest = this.#latest[0]?.serial ?? 0;
    const earlier = [...this.#lastWritten, ...this.#unwritten].filter(({ serial }) => serial < firstLatest);
    return [...earlier, ...this.#latest].reverse();
  }
}
