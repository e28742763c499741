/**
 * A session's open transaction: the moment that it reads, and the changes that wait for COMMIT. All of it is in this
 * FE's memory, so whatever ends the session or the FE rolls it back.
 */
import { BulkheadError } from '../../../common/errors.ts';
import { MAX_SAVEPOINTS, MAX_TRANSACTION_WRITES } from '../../../common/limits.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { type Change, joinChanges, RepartitionedError } from '../../catalog/change.ts';
import { isRepartitioned } from '../../catalog/partitions/scheme.ts';
import { overlay, type Snapshot } from '../../catalog/snapshots.ts';
import type { Table } from '../../catalog/table.ts';
import type { TableFiles } from '../../catalog/table-files.ts';
import type { Moment, Timeline } from '../../catalog/timeline.ts';
import type { HeldRows } from './held-rows.ts';
import type { VARIABLES } from './variable-table.ts';
import type { Variables } from './variables.ts';

export type Isolation = (typeof VARIABLES)['transaction_isolation']['initial'];

/** What SET TRANSACTION and START TRANSACTION can say. */
export interface Characteristics {
  readOnly?: boolean;
  isolation?: Isolation;
}

/** What one statement would have committed. */
export interface Staged {
  changes: readonly Change[];
  alongside?: (tx: CatalogTransaction) => Promise<void>;
  topics?: readonly string[];
  /** Called if it will never be committed. It must not fail. */
  abandon?: (reason: Error) => Promise<void>;
}

export interface Reading {
  table: Table;
  version: number;
}

interface View {
  table: Table;
  base: Snapshot;
  change: Change | undefined;
  overlaid: Snapshot;
}

export const ROLLED_BACK = new BulkheadError('CANCELLED', 'The transaction was rolled back');

export class Transaction {
  /** Whether BEGIN began it, and not a statement under `autocommit = 0`. */
  readonly isExplicit: boolean;
  readonly characteristics: Characteristics;
  readonly label: string | undefined;
  /** The tables that it has read, by id, and those that it read at a moment that it has since left. */
  readonly readings = new Map<number, Reading>();
  readonly earlierReadings = new Map<number, Reading>();
  /** By table id. They come after every write that is staged, and after every savepoint. */
  readonly held = new Map<number, HeldRows>();
  /** Why the FE rolled it back. Until the client ends it, no statement may use a table. */
  failure: { error: BulkheadError; isTold: boolean } | undefined;
  readonly #timeline: Timeline;
  readonly #views = new Map<number, View>();
  readonly #changes = new Map<number, Change>();
  readonly #staged: Staged[] = [];
  #savepoints: { name: string; writes: number }[] = [];
  #moment: Moment | undefined;
  #writesBeforeStatement = 0;

  constructor(timeline: Timeline, isExplicit: boolean, characteristics: Characteristics, label?: string) {
    this.#timeline = timeline;
    this.isExplicit = isExplicit;
    this.characteristics = characteristics;
    this.label = label;
  }

  /** Under `autocommit = 0`, one is ready for every statement, and becomes active when it is first used. */
  get isActive(): boolean {
    const hasRead = this.#moment !== undefined || this.earlierReadings.size > 0;
    return this.isExplicit || hasRead || this.#savepoints.length > 0 || this.failure !== undefined;
  }

  get hasWritten(): boolean {
    return this.#staged.length > 0 || this.held.size > 0;
  }

  get heldBytes(): number {
    let bytes = 0;
    for (const rows of this.held.values()) bytes += rows.bytes;
    return bytes;
  }

  /** Clean-up must spare whatever has changed since. */
  get sinceMs(): number | undefined {
    return this.#moment?.atMs;
  }

  get staged(): readonly Staged[] {
    return this.#staged;
  }

  /** One for each table. */
  get changes(): Change[] {
    return [...this.#changes.values()];
  }

  requireAlive(): void {
    if (!this.failure) return;
    this.failure.isTold = true;
    throw this.failure.error;
  }

  fixMoment(): Moment {
    this.requireAlive();
    this.#moment ??= this.#timeline.now();
    return this.#moment;
  }

  /** Its next read will be of the latest rows. Only for one that has not written. */
  leaveMoment({ remember }: { remember: boolean }): void {
    for (const [id, reading] of remember ? this.readings : []) {
      if (!this.earlierReadings.has(id)) this.earlierReadings.set(id, reading);
    }
    this.readings.clear();
    this.#views.clear();
    this.#moment = undefined;
  }

  /** The table at the transaction's moment, with its own changes. The same object until either changes. */
  async snapshot(table: Table): Promise<Snapshot> {
    const moment = this.fixMoment();
    const known = this.#views.get(table.id);
    const base = known?.table === table ? known.base : await this.#timeline.snapshotAsOf(table, moment.revision);
    const change = this.#changes.get(table.id);
    if (known?.base === base && known.change === change) return known.overlaid;
    const overlaid = change ? overlay(base, change) : base;
    this.#views.set(table.id, { table, base, change, overlaid });
    return overlaid;
  }

  /** For a query, whose rows may decide what the transaction writes. */
  async read(table: Table): Promise<Snapshot> {
    const snapshot = await this.snapshot(table);
    this.readings.set(table.id, { table, version: snapshot.version });
    return snapshot;
  }

  stage(staged: Staged): void {
    this.fixMoment();
    if (this.#staged.length >= MAX_TRANSACTION_WRITES) {
      const limit = `A transaction holds at most ${MAX_TRANSACTION_WRITES} writes`;
      throw new BulkheadError('LIMIT_EXCEEDED', `${limit}; COMMIT those, and put more rows in each statement`);
    }
    for (const { table } of staged.changes) {
      if (isRepartitioned(table, this.#changes.get(table.id)?.table ?? table)) this.fail(new RepartitionedError(table));
    }
    this.requireAlive();
    this.#staged.push(staged);
    this.#join(staged);
  }

  /** What has been written so far stays, should the running statement fail. */
  beginStatement(): void {
    this.#writesBeforeStatement = this.#staged.length;
  }

  undoStatement(): Promise<void> {
    return this.#unstage(this.#writesBeforeStatement, ROLLED_BACK);
  }

  /** Keeps the first `count` writes. Ends when the labels of the others are free. */
  undo(count: number, reason: Error = ROLLED_BACK): Promise<void> {
    this.held.clear();
    return this.#unstage(count, reason);
  }

  async #unstage(count: number, reason: Error): Promise<void> {
    const undone = this.#staged.splice(count);
    if (undone.length === 0) return;
    this.#changes.clear();
    for (const staged of this.#staged) this.#join(staged);
    for (const { abandon } of undone) await abandon?.(reason);
  }

  /** Rolls back unasked. */
  fail(error: BulkheadError): void {
    this.failure ??= { error, isTold: false };
    this.#savepoints = [];
    void this.undo(0, error);
    this.leaveMoment({ remember: false });
  }

  setSavepoint(name: string): void {
    const others = this.#savepoints.filter((savepoint) => savepoint.name !== name.toLowerCase());
    if (others.length >= MAX_SAVEPOINTS) {
      throw new BulkheadError('LIMIT_EXCEEDED', `A transaction has at most ${MAX_SAVEPOINTS} savepoints; release some`);
    }
    this.#savepoints = [...others, { name: name.toLowerCase(), writes: this.#staged.length }];
  }

  /** Both forget the savepoints that were set after it. */
  releaseSavepoint(name: string): void {
    this.#savepoints.length = this.#findSavepoint(name);
  }

  rollBackTo(name: string): Promise<void> {
    this.#savepoints.length = this.#findSavepoint(name) + 1;
    return this.undo(this.#savepoints.at(-1)?.writes as number);
  }

  #findSavepoint(name: string): number {
    this.requireAlive();
    const index = this.#savepoints.findIndex((savepoint) => savepoint.name === name.toLowerCase());
    if (index < 0) throw noSuchSavepoint(name);
    return index;
  }

  #join({ changes }: Staged): void {
    for (const change of changes) {
      const first = this.#changes.get(change.table.id);
      this.#changes.set(change.table.id, first ? joinChanges(first, change) : change);
    }
  }
}

export function noSuchSavepoint(name: string): BulkheadError {
  return new BulkheadError('UNKNOWN_SAVEPOINT', `SAVEPOINT ${name} does not exist`);
}

export interface TransactionState {
  transaction?: Transaction;
  /** What SET TRANSACTION without SESSION said. */
  nextTransaction?: Characteristics;
}

export function isReadOnly({ transaction, nextTransaction }: TransactionState, variables: Variables): boolean {
  return (transaction?.characteristics ?? nextTransaction)?.readOnly ?? variables.get('transaction_read_only');
}

/** Takes the transaction from the session, for the caller to commit or undo. */
export function endTransaction(session: TransactionState): Transaction | undefined {
  const { transaction } = session;
  session.transaction = undefined;
  session.nextTransaction = undefined;
  return transaction;
}

/** The table as a statement of the session sees it, for work of the FE's own. */
export function snapshotFor(
  tableFiles: TableFiles,
  table: Table,
  { transaction }: TransactionState,
): Promise<Snapshot> {
  return transaction ? transaction.snapshot(table) : tableFiles.snapshot(table);
}

export async function rollBack(session: TransactionState): Promise<void> {
  await endTransaction(session)?.undo(0);
}
