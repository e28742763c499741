import { randomUUID } from 'node:crypto';
import type { ComputeGroup } from '../../common/cluster-view.ts';
import { BulkheadError } from '../../common/errors.ts';
import { KeyedTurns } from '../../common/keyed-turns.ts';
import type {
  RegisterFileReply,
  RegisterFileRequest,
  ReserveIdsReply,
  ReserveIdsRequest,
} from '../../generated/load.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { ConflictError } from '../catalog/change.ts';
import { registerRowMap } from '../catalog/moves.ts';
import type { Table } from '../catalog/table.ts';
import type { TableFiles } from '../catalog/table-files.ts';
import type { Execution } from '../state/session/execution.ts';
import { AutoIncrements, type IdSupply } from './auto-increment.ts';
import { TableClaim } from './table-claims.ts';

/** A try is lost only to a writer that has committed, so even this many mean that the table is moving on. */
const MAX_ATTEMPTS = 100;

interface Write {
  table: Table;
  group: ComputeGroup;
  /** Lets favoured queries pass. */
  pause(): Promise<void>;
  ids?: IdSupply;
}

/** The writes that this FE is running. */
export class Writes {
  /** The last write to each table that may have small files, by table id. Compaction removes entries. */
  readonly recent = new Map<number, { atMs: number; group?: ComputeGroup }>();
  readonly autoIncrements: AutoIncrements;
  readonly #catalog: Catalog;
  readonly #tableFiles: TableFiles;
  readonly #running = new Map<string, Write>();
  /** Those of the statements that are running again. */
  readonly claims = new WeakMap<Execution['activity'], TableClaim>();
  readonly #losers = new KeyedTurns();

  constructor(catalog: Catalog, tableFiles: TableFiles) {
    this.autoIncrements = new AutoIncrements(catalog, tableFiles);
    this.#catalog = catalog;
    this.#tableFiles = tableFiles;
  }

  /** BEs may register files under the id until `work` ends. */
  async during<T>(write: Write, work: (writeId: string) => Promise<T>): Promise<T> {
    const writeId = randomUUID();
    this.#running.set(writeId, write);
    try {
      return await work(writeId);
    } finally {
      this.#running.delete(writeId);
    }
  }

  async reserveIds({ writeId, count, above }: ReserveIdsRequest): Promise<ReserveIdsReply> {
    const ids = this.#running.get(writeId)?.ids;
    if (!ids) throw new BulkheadError('CANCELLED', 'The write has ended');
    const { first, end } = await ids.reserve(count, BigInt(above));
    return { first: `${first}`, end: `${end}` };
  }

  async registerFile({ writeId, footerChecksum, withRowMap }: RegisterFileRequest): Promise<RegisterFileReply> {
    await this.#running.get(writeId)?.pause();
    const write = this.#running.get(writeId);
    if (!write) throw new BulkheadError('CANCELLED', 'The write has ended');
    const [key] = await this.#tableFiles.register(write.table, [footerChecksum], write.group.id);
    if (withRowMap) await this.#catalog.write([], (tx) => registerRowMap(tx, write.table, key as string));
    return { key: key as string };
  }

  /**
   * For a statement that reads a table and changes some of its rows. It runs again if another got to them first. Those
   * that have lost take turns, and while they do, so do newcomers. `work` must look its tables up each time.
   */
  async retrying<T>(table: Table, execution: Execution, work: () => Promise<T>): Promise<T> {
    const { signal, activity } = execution;
    if (!this.#losers.isTaken(table)) {
      try {
        return await work();
      } catch (error) {
        if (!(error instanceof ConflictError)) throw error;
      }
    }
    // The statement whose turn it is may be waiting for this one's place in the workload group.
    const { slot } = activity;
    activity.slot = undefined;
    (await slot)?.();
    return this.#losers.take([table], signal, () => this.#untilDone(table, execution, work));
  }

  /** Loads and other FEs do not take these turns, so a statement that goes on losing claims the table. */
  async #untilDone<T>(table: Table, { signal, activity, session }: Execution, work: () => Promise<T>): Promise<T> {
    const claim = new TableClaim(this.#catalog, [table]);
    this.claims.set(activity, claim);
    try {
      for (let attempt = 1; ; attempt++) {
        signal.throwIfAborted();
        await this.#catalog.catchUp();
        try {
          return await work();
        } catch (error) {
          if (!(error instanceof ConflictError) || attempt === MAX_ATTEMPTS) throw error;
          // In a transaction it commits nothing, and may be waiting for another's commit.
          if (!session.transaction) await claim.after(error, signal);
        }
      }
    } finally {
      this.claims.delete(activity);
      await claim.release();
    }
  }
}
