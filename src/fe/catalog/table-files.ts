import { newFileKey } from '../../common/file-keys.ts';
import { applyChange } from './apply-change.ts';
import type { Catalog, CatalogTransaction } from './catalog.ts';
import type { Change } from './change.ts';
import { loadLatest, loadVersion, type Snapshot } from './snapshots.ts';
import type { Table } from './table.ts';
import { REVISED } from './table-directory.ts';

export interface CommitOptions {
  /** Further changes that must happen with the commit or not at all, such as recording a load's label. */
  alongside?: (tx: CatalogTransaction) => Promise<void>;
  /** Those that `alongside` changes. */
  topics?: readonly string[];
  /** For the tables' history. */
  userName?: string;
}

export const topicOf = (table: Pick<Table, 'id'>): string => `table ${table.id}`;

/** Which files make up each table. A writer registers keys, uploads to them, then commits. */
export class TableFiles {
  readonly #catalog: Catalog;
  readonly #snapshots = new WeakMap<Table, { revision: number; loading: Promise<Snapshot> }>();

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
  }

  /** The same object until the table changes, so callers may key caches on it. */
  snapshot(table: Table): Promise<Snapshot> {
    const revision = this.#catalog.revisionOf(topicOf(table));
    const cached = this.#snapshots.get(table);
    if (cached?.revision === revision) return cached.loading;
    const loading = Promise.resolve(cached?.loading).then((previous) =>
      this.#catalog.read((tx) => loadLatest(tx, table, previous)),
    );
    this.#snapshots.set(table, { revision, loading });
    loading.catch(() => this.#snapshots.delete(table));
    return loading;
  }

  /** With today's columns. Undefined if there was no such version, or it can no longer be read. */
  snapshotAt(table: Table, version: number): Promise<Snapshot | undefined> {
    return this.#catalog.read((tx) => loadVersion(tx, table, version));
  }

  /** Gives each file a new object key, recorded so that clean-up can find uploads that were never committed. */
  async register(table: Table, footerChecksums: readonly number[], computeGroupId?: number): Promise<string[]> {
    const keys = footerChecksums.map((checksum) => newFileKey(table.id, checksum));
    await this.#catalog.write([], async (tx) => {
      for (const key of keys) {
        await tx
          .insertInto('files')
          .values({
            key,
            table_id: table.id,
            state: 'registered',
            registered_revision: REVISED.revision,
            changed_at_ms: Date.now(),
            compute_group_id: computeGroupId,
          })
          .execute();
      }
    });
    return keys;
  }

  /** For the Committer alone. Gives the tables' new versions. */
  commit(changes: readonly Change[], { alongside, topics = [], userName = '' }: CommitOptions = {}): Promise<number[]> {
    return this.#catalog.write([...changes.map(({ table }) => topicOf(table)), ...topics], async (tx) => {
      await alongside?.(tx);
      const versions: number[] = [];
      for (const change of changes) versions.push(await applyChange(tx, change, userName));
      return versions;
    });
  }
}
