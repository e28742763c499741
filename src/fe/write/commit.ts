import { KeyedTurns } from '../../common/keyed-turns.ts';
import { groupBy } from '../../common/lists.ts';
import { OutdatedError } from '../catalog/apply-change.ts';
import { type Change, settled } from '../catalog/change.ts';
import { forgetKeyFilters } from '../catalog/key-filters.ts';
import type { Table } from '../catalog/table.ts';
import type { CommitOptions } from '../catalog/table-files.ts';
import type { Admission } from '../state/admission/admission.ts';
import type { Execution } from '../state/session/execution.ts';
import { type Staged, snapshotFor } from '../state/session/transaction.ts';
import type { Shared } from '../state/shared.ts';
import { isUnmerged, mergeLoads } from './keys/merge-loads.ts';
import type { Runners } from './keys/upsert-run.ts';
import { rebase } from './rebase.ts';
import type { RowMaps } from './row-maps.ts';
import { TableClaim } from './table-claims.ts';
import { rowCountOf, type Written } from './write-rows.ts';
import type { Writes } from './writes.ts';

/** Each is lost only to a commit of another FE, in the moment between a catch-up and the write. */
const MAX_CATCH_UPS = 100;
/** A larger load is merged before its turn, and only repaired in it. */
const MAX_ROWS_MERGED_IN_TURN = 100_000;

/** What a write's result does to its table. `readVersion` is that of the snapshot in which it found rows to delete. */
export function changeOf(table: Table, operation: string, written: Written, readVersion?: number): Change {
  const { files, deleted, upsert: rules } = written;
  const rows = rules && files.length > 0 ? { upserts: [{ staged: files, rules }] } : { added: files };
  return { table, operation, readVersion, deleted, ...rows };
}

/** Whether what others have committed meanwhile bears on it. */
function readsTable(change: Change): boolean {
  const { removed, deleted } = settled(change);
  return Boolean(removed?.length || deleted?.length || change.upserts);
}

/** Several loads into one key table become one change, in which each meets the rows of those before it. */
function withLoadsJoined(changes: readonly Change[]): Change[] {
  const groups = [...groupBy(changes, (change) => (isUnmerged(change) ? change.table.id : change)).values()];
  return groups.map((own) => ({
    ...(own[0] as Change),
    upserts: own[0]?.upserts && own.flatMap(({ upserts = [] }) => upserts),
  }));
}

interface Uses extends Pick<Shared, 'catalog' | 'databases' | 'tableFiles'>, Runners {
  admission: Pick<Admission, 'takeSlot'>;
  rowMaps: RowMaps;
  writes: Pick<Writes, 'recent' | 'claims'>;
}

/** Every statement, load and job changes a table's rows through this. */
export class Committer {
  readonly #uses: Uses;
  readonly #turns = new KeyedTurns();

  constructor(uses: Uses) {
    this.#uses = uses;
  }

  /**
   * Makes all the changes visible to every later statement on every FE, or none, and gives their tables' new versions.
   * A table may have several only if they just add files. Throws ConflictError if another writer changed the same rows.
   * If the session has a transaction, they only join that.
   */
  async commit(
    given: readonly Change[],
    execution: Execution | undefined,
    options: CommitOptions & Pick<Staged, 'abandon'> = {},
  ): Promise<number[]> {
    const changes = execution && given.some(({ upserts }) => upserts) ? await this.#prepare(given, execution) : given;
    if (execution?.session.transaction) {
      execution.signal.throwIfAborted();
      execution.session.transaction.stage({ ...options, changes });
      return [];
    }
    const { catalog, tableFiles } = this.#uses;
    const write = async (current: readonly Change[], own = options.alongside): Promise<number[]> => {
      const alongside: CommitOptions['alongside'] = async (tx) => {
        // A statement may first have to sort loose files into partitions.
        if (current.some(({ operation }) => operation !== 'COMPACT')) await execution?.session.withCommit?.(tx);
        await own?.(tx);
      };
      const versions = await tableFiles.commit(current, {
        userName: execution?.session.account.name,
        ...options,
        alongside,
      });
      for (const change of current) this.#noteWrite(change, execution);
      forgetKeyFilters(current.flatMap(({ removed = [] }) => removed));
      return versions;
    };
    const read = changes.filter(readsTable).map(({ table }) => table);
    if (read.length === 0) return write(changes);
    const standing = execution && this.#uses.writes.claims.get(execution.activity);
    const claim = standing ?? new TableClaim(catalog, read);
    const keepTrying = async (): Promise<number[]> => {
      const current = [...changes];
      const alongside: CommitOptions['alongside'] = async (tx, ...rest) => {
        await claim.require(tx);
        await options.alongside?.(tx, ...rest);
      };
      for (let attempt = 1; ; attempt++) {
        await catalog.catchUp();
        for (const [index, change] of current.entries()) {
          if (readsTable(change)) current[index] = await this.#catchUp(change, execution);
        }
        execution?.signal.throwIfAborted();
        try {
          return await write(current, alongside);
        } catch (error) {
          if (!(error instanceof OutdatedError) || attempt === MAX_CATCH_UPS) throw error;
          await claim.after(error, execution?.signal);
        }
      }
    };
    // Whoever has the turn may be waiting for this statement's claim to end.
    if (claim.isHeld) return keepTrying();
    return this.#turns.take(read, execution?.signal, keepTrying).finally(() => claim.release());
  }

  /** Compaction may have lost interest in the table since its files were written, or none may have been. */
  #noteWrite({ table, operation }: Change, execution: Execution | undefined): void {
    if (operation === 'COMPACT') return;
    const { recent } = this.#uses.writes;
    recent.set(table.id, { atMs: Date.now(), group: recent.get(table.id)?.group ?? execution?.session.computeGroup });
  }

  /** Does what it can of the work for key tables while other writers go on. */
  async #prepare(given: readonly Change[], execution: Execution): Promise<Change[]> {
    // Or it could hold the turn while waiting for a slot whose holder waits for the turn.
    await this.#uses.admission.takeSlot(execution);
    const changes = withLoadsJoined(given);
    for (const [index, change] of changes.entries()) {
      const rows = rowCountOf(change.upserts?.flatMap(({ staged }) => staged) ?? []);
      if (rows > (execution.session.transaction ? 0 : MAX_ROWS_MERGED_IN_TURN)) {
        changes[index] = await this.#catchUp(change, execution);
      }
    }
    return changes;
  }

  async #catchUp(change: Change, execution: Execution | undefined): Promise<Change> {
    const { catalog, databases, tableFiles, rowMaps } = this.#uses;
    const table = databases.withId(change.table.id) ?? change.table;
    const snapshot = await snapshotFor(tableFiles, table, execution?.session ?? {});
    const rebased = (own: Change) => rebase(own, snapshot, { catalog, rowMaps, signal: execution?.signal });
    if (!change.upserts) return rebased(change);
    if (!execution) throw new Error('Only a statement can commit a load into a key table');
    return mergeLoads(change, { table, snapshot, rebase: rebased }, this.#uses, execution);
  }
}
