import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { BulkheadError } from '../../common/errors.ts';
import type { DataFile, TableSource } from '../sql/table-source.ts';
import type { Catalog, CatalogTransaction } from './catalog.ts';
import { decodeRowGroups, encodeRowGroups } from './row-groups.ts';
import type { Table } from './table.ts';

export interface Commit {
  /** Registered files that have been uploaded in full. */
  added: readonly Omit<DataFile, 'version'>[];
  /** The keys of files that leave the table. The commit fails unless all are still live. */
  replaced?: readonly string[];
  /** Further changes that must happen with the commit or not at all, such as recording a load's label. */
  alongside?: (tx: CatalogTransaction) => Promise<void>;
}

interface Snapshot {
  version: number;
  source: TableSource;
}

const topicOf = (table: Table): string => `table ${table.id}`;

function changedMeanwhile(table: Table, what: string): BulkheadError {
  return new BulkheadError('INVALID', `Nothing was written to '${table.database}.${table.name}': ${what}`);
}

/** Reads only the files added since `previous`; the others keep their objects. */
async function loadSnapshot(tx: CatalogTransaction, table: Table, previous?: Snapshot): Promise<Snapshot> {
  const { version } = await tx
    .selectFrom('tables')
    .select('version')
    .where('id', '=', table.id)
    .executeTakeFirstOrThrow();
  const live = tx.selectFrom('files').where('table_id', '=', table.id).where('state', '=', 'live');
  const added = await live
    .select(['key', 'size_bytes', 'row_groups'])
    .where('version', '>', previous?.version ?? 0)
    .orderBy('version')
    .orderBy('key')
    .$narrowType<{ size_bytes: number; row_groups: string }>()
    .execute();
  const replaced = await tx
    .selectFrom('files')
    .select('key')
    .where('table_id', '=', table.id)
    .where('state', '=', 'replaced')
    .where('version', '>', previous?.version ?? version)
    .execute();
  const gone = new Set(replaced.map(({ key }) => key));
  const files = (previous?.source.files ?? []).filter((file) => !gone.has(file.key));
  for (const { key, size_bytes, row_groups } of added) {
    files.push({ key, sizeBytes: size_bytes, version: '', rowGroups: decodeRowGroups(row_groups) });
  }
  return { version, source: { name: `${table.database}.${table.name}`, columns: table.columns, files } };
}

/** Which files make up each table. A writer registers keys, uploads to them, then commits. */
export class TableFiles {
  readonly #catalog: Catalog;
  readonly #snapshots = new WeakMap<Table, { revision: number; loading: Promise<Snapshot> }>();

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
  }

  /** The same object until the table changes, so callers may key caches on it. */
  async snapshot(table: Table): Promise<TableSource> {
    const revision = this.#catalog.revisionOf(topicOf(table));
    const cached = this.#snapshots.get(table);
    if (cached?.revision === revision) return (await cached.loading).source;
    const loading = Promise.resolve(cached?.loading).then((previous) =>
      this.#catalog.read((tx) => loadSnapshot(tx, table, previous)),
    );
    this.#snapshots.set(table, { revision, loading });
    loading.catch(() => this.#snapshots.delete(table));
    return (await loading).source;
  }

  /** Gives `count` new object keys, recorded so that clean-up can find uploads that were never committed. */
  async register(table: Table, count: number): Promise<string[]> {
    const keys = Array.from({ length: count }, () => `tables/${table.id}/${randomUUID()}.parquet`);
    await this.#catalog.write([], async (tx) => {
      for (const key of keys) {
        await tx
          .insertInto('files')
          .values({ key, table_id: table.id, state: 'registered', changed_at_ms: Date.now() })
          .execute();
      }
    });
    return keys;
  }

  /** Makes the change visible to every later statement on every FE, and gives the table's new version. */
  commit(table: Table, { added, replaced = [], alongside }: Commit): Promise<number> {
    return this.#catalog.write([topicOf(table)], async (tx) => {
      const raised = await tx
        .updateTable('tables')
        .set({ version: sql`version + 1` })
        .where('id', '=', table.id)
        .where('dropped_at_ms', 'is', null)
        .returning('version')
        .executeTakeFirst();
      if (!raised) throw changedMeanwhile(table, 'the table was dropped');
      const file = (key: string, state: 'registered' | 'live') =>
        tx
          .updateTable('files')
          .set({ version: raised.version, changed_at_ms: Date.now() })
          .where((where) => where.and({ key, state, table_id: table.id }))
          .returning('key');
      for (const key of replaced) {
        const found = await file(key, 'live').set({ state: 'replaced' }).executeTakeFirst();
        if (!found) throw changedMeanwhile(table, `another statement replaced ${key}; try again`);
      }
      for (const { key, sizeBytes, rowGroups } of added) {
        const contents = { size_bytes: sizeBytes, row_groups: encodeRowGroups(rowGroups) };
        const found = await file(key, 'registered')
          .set({ state: 'live', ...contents })
          .executeTakeFirst();
        if (!found) throw changedMeanwhile(table, `${key} is not a registered upload`);
      }
      await alongside?.(tx);
      return raised.version;
    });
  }
}
