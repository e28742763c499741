import { OutdatedError } from '../catalog/apply-change.ts';
import { type Change, settled } from '../catalog/change.ts';
import type { Table } from '../catalog/table.ts';
import type { CommitOptions } from '../catalog/table-files.ts';
import type { Execution } from '../state/session/execution.ts';
import type { Staged } from '../state/session/transaction.ts';
import type { Shared } from '../state/shared.ts';
import { rebase } from './rebase.ts';
import { TableTurns } from './table-turns.ts';
import type { Written } from './write-rows.ts';

/** Each is lost only to a commit of another FE, in the moment between a catch-up and the write. */
const MAX_CATCH_UPS = 100;

/** What a write's result does to its table. `readVersion` is that of the snapshot in which it found rows to delete. */
export function changeOf(table: Table, operation: string, written: Written, readVersion?: number): Change {
  return { table, operation, readVersion, added: written.files, deleted: written.deleted };
}

/** Whether what others have committed meanwhile bears on it. */
function readsTable(change: Change): boolean {
  const { removed, deleted } = settled(change);
  return Boolean(removed?.length || deleted?.length);
}

type Uses = Pick<Shared, 'catalog' | 'databases' | 'tableFiles'>;

/** Every statement, load and job changes a table's rows through this. */
export class Committer {
  readonly #uses: Uses;
  readonly #turns = new TableTurns();

  constructor(uses: Uses) {
    this.#uses = uses;
  }

  /**
   * Makes all the changes visible to every later statement on every FE, or none, and gives their tables' new versions.
   * A table may have several only if they just add files. Throws ConflictError if another writer changed the same rows.
   * If the session has a transaction, they only join that.
   */
  async commit(
    changes: readonly Change[],
    execution: Execution | undefined,
    options: CommitOptions & Pick<Staged, 'abandon'> = {},
  ): Promise<number[]> {
    if (execution?.session.transaction) {
      execution.signal.throwIfAborted();
      execution.session.transaction.stage({ ...options, changes });
      return [];
    }
    const { catalog, tableFiles } = this.#uses;
    const write = (current: readonly Change[]): Promise<number[]> =>
      tableFiles.commit(current, { userName: execution?.session.account.name, ...options });
    const read = changes.filter(readsTable).map(({ table }) => table);
    if (read.length === 0) return write(changes);
    return this.#turns.take(read, execution?.signal, async () => {
      const current = [...changes];
      for (let attempt = 1; ; attempt++) {
        await catalog.catchUp();
        for (const [index, change] of current.entries()) {
          if (readsTable(change)) current[index] = await this.#catchUp(change);
        }
        execution?.signal.throwIfAborted();
        try {
          return await write(current);
        } catch (error) {
          if (!(error instanceof OutdatedError) || attempt === MAX_CATCH_UPS) throw error;
        }
      }
    });
  }

  async #catchUp(change: Change): Promise<Change> {
    const { databases, tableFiles } = this.#uses;
    return rebase(change, await tableFiles.snapshot(databases.withId(change.table.id) ?? change.table));
  }
}
