import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { Counter, Registry } from 'prom-client';
import { createStream } from 'rotating-file-stream';
import type { Logger } from '../../../common/log.ts';
import { counter } from '../../../common/metrics.ts';
import type { AuditRecord } from './record.ts';

/** The log is this many files, the one being written among them. */
const FILES = 10;
/** Lines are written together, so that a statement costs no system call. A crash loses this much. */
const FLUSH_MS = 100;
/** More would make one step, and each collection of garbage, long for those who share the event loop. */
const FLUSH_LINES = 128;
/** What may wait for a stalled disk. */
const MAX_BACKLOG_BYTES = 64 * 1024 * 1024;
/** Reading these by SQL passes every value through the event loop. */
const RECENT_RECORDS = 1000;

type AuditSettings = { dataDir: string; auditLogSize: number };

/** One line for each statement that this FE has run. A disk that fails or stalls loses lines, never statements. */
export class AuditLog {
  readonly #settings: AuditSettings;
  readonly #log: Logger;
  readonly #lost: Counter;
  #file: Writable | undefined;
  #isFailing = false;
  /** Lines, since a record's excerpt of a statement keeps all of that statement's text alive. */
  readonly #unwritten: string[] = [];
  /** The latest writes, as bytes, which the garbage collector need not copy. */
  readonly #recent: { bytes: Buffer; lines: number }[] = [];
  #recentLines = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(settings: AuditSettings, log: Logger, registry: Registry) {
    this.#settings = settings;
    this.#log = log;
    const help = 'Audit records that could not be written.';
    this.#lost = counter(registry, 'bulkhead_fe_audit_lost_total', help);
  }

  /** Oldest first. */
  get recent(): AuditRecord[] {
    const written = this.#recent.flatMap(({ bytes, lines }) => bytes.toString().split('\n', lines));
    return [...written, ...this.#unwritten].slice(-RECENT_RECORDS).map((line) => JSON.parse(line));
  }

  add(record: AuditRecord): void {
    if (this.#unwritten.push(JSON.stringify(record)) === FLUSH_LINES) this.#flush();
    else this.#timer ??= setTimeout(() => this.#flush(), FLUSH_MS);
  }

  async close(): Promise<void> {
    if (this.#timer) this.#flush();
    // A failure has been logged already.
    if (this.#file) await finished(this.#file.end()).catch(() => {});
  }

  #flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const lines = this.#unwritten.length;
    const bytes = Buffer.from([...this.#unwritten.splice(0), ''].join('\n'));
    this.#recent.push({ bytes, lines });
    this.#recentLines += lines;
    while (this.#recentLines - (this.#recent[0]?.lines ?? 0) >= RECENT_RECORDS) {
      this.#recentLines -= this.#recent.shift()?.lines ?? 0;
    }
    if (!this.#file?.writable) this.#file = this.#open();
    if (this.#file.writableLength > MAX_BACKLOG_BYTES) {
      this.#lost.inc(lines);
      return;
    }
    // A write that failed may have stopped in the middle of a line.
    this.#file.write(this.#isFailing ? `\n${bytes}` : bytes, (error) => {
      if (error) this.#lost.inc(lines);
      else this.#isFailing = false;
    });
  }

  #open(): Writable {
    const { dataDir, auditLogSize } = this.#settings;
    const size = `${Math.ceil(auditLogSize / FILES)}B` as const;
    const file: Writable = createStream('audit.log', {
      path: join(dataDir, 'audit'),
      size,
      rotate: FILES - 1,
      mode: 0o600,
    });
    return file.on('error', (err) => {
      if (!this.#isFailing) this.#log.error({ err }, 'cannot write the audit log');
      this.#isFailing = true;
    });
  }
}
