import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { Counter, Registry } from 'prom-client';
import { createStream } from 'rotating-file-stream';
import type { Logger } from '../../../common/log.ts';
import { counter } from '../../../common/metrics.ts';
import type { Chunk, HeldRecords } from './held-records.ts';

/** The log is this many files, the one being written among them. */
const FILES = 10;
/** Lines are written together, so that a statement costs no system call. A crash loses this much. */
const FLUSH_MS = 100;
/** More would make one step long for those who share the event loop. */
const FLUSH_BYTES = 128 * 1024;
/** A character of a string takes up to this many. */
const MAX_CHARACTER_BYTES = 3;
/** What may wait for a stalled disk. */
const MAX_BACKLOG_BYTES = 64 * 1024 * 1024;

type AuditSettings = { dataDir: string; auditLogSize: number };

export const auditFolder = ({ dataDir }: Pick<AuditSettings, 'dataDir'>): string => join(dataDir, 'audit');

/**
 * One line for each statement that this FE has run. The same bytes go to its file and on to the query history. A disk
 * that fails or stalls loses lines, never statements.
 */
export class AuditLog {
  readonly #settings: AuditSettings;
  readonly #held: HeldRecords;
  readonly #keepsHistory: () => boolean;
  readonly #log: Logger;
  readonly #lost: Counter;
  #file: Writable | undefined;
  #isFailing = false;
  /** Bytes, since a line's excerpt of a statement keeps all of that statement's text alive. */
  #pending = Buffer.allocUnsafeSlow(FLUSH_BYTES);
  #pendingBytes = 0;
  #owners: number[] = [];
  #hasProfile = false;
  #isForHistory = false;
  #serial = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    settings: AuditSettings,
    held: HeldRecords,
    keepsHistory: () => boolean,
    log: Logger,
    registry: Registry,
  ) {
    this.#settings = settings;
    this.#held = held;
    this.#keepsHistory = keepsHistory;
    this.#log = log;
    const help = 'Audit records that could not be written.';
    this.#lost = counter(registry, 'bulkhead_fe_audit_lost_total', help);
  }

  /** With every line that has been added. */
  held(): HeldRecords {
    this.#flush();
    return this.#held;
  }

  add(line: string, accountId: number, hasProfile: boolean): void {
    const mostBytes = MAX_CHARACTER_BYTES * line.length;
    const isForHistory = this.#keepsHistory();
    if (this.#pendingBytes + mostBytes > this.#pending.length || isForHistory !== this.#isForHistory) {
      this.#flush();
      this.#isForHistory = isForHistory;
      if (mostBytes > this.#pending.length) this.#pending = Buffer.allocUnsafeSlow(mostBytes);
    }
    this.#pendingBytes += this.#pending.write(line, this.#pendingBytes);
    this.#owners.push(accountId);
    this.#hasProfile ||= hasProfile;
    this.#timer ??= setTimeout(() => this.#flush(), FLUSH_MS);
  }

  async close(): Promise<void> {
    this.#flush();
    // A failure has been logged already.
    if (this.#file) await finished(this.#file.end()).catch(() => {});
  }

  #flush(): void {
    const owners = this.#owners;
    if (owners.length === 0) return;
    clearTimeout(this.#timer);
    // Not from the shared pool, of which a short chunk would keep a whole slab alive.
    const bytes = Buffer.allocUnsafeSlow(this.#pendingBytes);
    this.#pending.copy(bytes);
    const chunk = {
      serial: ++this.#serial,
      bytes,
      owners,
      hasProfile: this.#hasProfile,
      sealedAtMs: performance.now(),
    };
    this.#held.add(chunk, this.#isForHistory);
    [this.#timer, this.#pendingBytes, this.#owners, this.#hasProfile] = [undefined, 0, [], false];
    this.#write(chunk);
  }

  #write(chunk: Chunk): void {
    const [bytes, lines] = [chunk.bytes, chunk.owners.length];
    if (!this.#file?.writable) this.#file = this.#open();
    if (this.#file.writableLength > MAX_BACKLOG_BYTES) {
      this.#lost.inc(lines);
      return;
    }
    chunk.isLent = true;
    // A write that failed may have stopped in the middle of a line.
    this.#file.write(this.#isFailing ? `\n${bytes}` : bytes, (error) => {
      chunk.isLent = false;
      if (error) this.#lost.inc(lines);
      else this.#isFailing = false;
    });
  }

  #open(): Writable {
    const size = `${Math.ceil(this.#settings.auditLogSize / FILES)}B` as const;
    const path = auditFolder(this.#settings);
    const file: Writable = createStream('audit.log', { path, size, rotate: FILES - 1, mode: 0o600 });
    return file.on('error', (err) => {
      if (!this.#isFailing) this.#log.error({ err }, 'cannot write the audit log');
      this.#isFailing = true;
    });
  }
}
