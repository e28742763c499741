/** Finds the versions of tables that are not their latest. */
import { type Selectable, sql } from 'kysely';
import type { Catalog, CatalogTransaction } from './catalog.ts';
import { ConflictError } from './change.ts';
import type { CatalogSchema } from './schema.ts';
import { overlay, type Snapshot } from './snapshots.ts';
import type { Table } from './table.ts';
import type { TableFiles } from './table-files.ts';

/** A point in the catalog's history, which is one version of every table. */
export interface Moment {
  revision: number;
  atMs: number;
}

export type Version = Selectable<CatalogSchema['versions']>;

/** Of each table. A reader that is a moment late mostly wants one of these, and loading another costs the table's size. */
const RECENT_SNAPSHOTS = 32;

const versionsOf = (tx: CatalogTransaction, { id }: Pick<Table, 'id'>) =>
  tx.selectFrom('versions').selectAll().where('table_id', '=', id);

/** For the commit of a transaction. A version that changes no row, such as a compaction's, does not count. */
export async function requireUnchanged(tx: CatalogTransaction, table: Table, version: number): Promise<void> {
  // The rows of a temporary partition were counted before they joined the table.
  const harmless = sql<number>`(select count(*) from versions
    where table_id = ${table.id} and version > ${version} and (operation = 'COMPACT' or added_rows + deleted_rows = 0 and operation not in ('REPLACE PARTITION', 'ALTER')))`;
  const now = await tx
    .selectFrom('tables')
    .select(['version', harmless.as('harmless')])
    .where('id', '=', table.id)
    .executeTakeFirst();
  if (now?.version !== version + (now?.harmless ?? 0))
    throw new ConflictError(table, 'it has changed since the transaction read it');
}

export class Timeline {
  readonly #catalog: Catalog;
  readonly #tableFiles: TableFiles;
  #recent = new WeakMap<Table, WeakRef<Snapshot>[]>();
  readonly #given = new WeakSet<Snapshot>();

  constructor(catalog: Catalog, tableFiles: TableFiles) {
    this.#catalog = catalog;
    this.#tableFiles = tableFiles;
    catalog.onGoingBack(() => {
      this.#recent = new WeakMap();
    });
  }

  now(): Moment {
    return { revision: this.#catalog.revision, atMs: Date.now() };
  }

  async latest(table: Table): Promise<Snapshot> {
    return this.#remember(table, await this.#tableFiles.snapshot(table));
  }

  /** The same, if `latest` has given it before. */
  latestIfLoaded(table: Table): Snapshot | undefined {
    const snapshot = this.#tableFiles.loadedSnapshot(table);
    return snapshot && this.#given.has(snapshot) ? snapshot : undefined;
  }

  /** The FE's lease must have covered that revision ever since. A table that was made later is as it was made. */
  async snapshotAsOf(table: Table, revision: number): Promise<Snapshot> {
    const latest = await this.latest(table);
    if (latest.revision <= revision) return latest;
    const before = (await this.upTo(table, 'revision', revision))?.version ?? 0;
    const next = await this.after(table, before);
    const version = before === 0 && next?.operation === 'CREATE' ? next.version : before;
    // After a gap, the version that was the latest at the moment may be among those missing.
    const snapshot = next?.version === before + 1 && (await this.#remembered(table, version));
    if (!snapshot) throw new ConflictError(table, "clean-up has removed the transaction's snapshot of it");
    return snapshot;
  }

  /** Undefined if it can no longer be read. Version 0 is the table before its first write. */
  async snapshotAt(table: Table, version: number): Promise<Snapshot | undefined> {
    if (version > 0) return this.#tableFiles.snapshotAt(table, version);
    const emptied = overlay(await this.#tableFiles.snapshot(table), { table, operation: 'TRUNCATE', clears: true });
    return Object.assign(emptied, { version: 0, revision: 0 });
  }

  /** The last of those that remain and have at most `limit` in the column. */
  upTo(table: Table, column: 'version' | 'revision' | 'committed_at_ms', limit: number): Promise<Version | undefined> {
    return this.#catalog.read((tx) =>
      versionsOf(tx, table).where(column, '<=', limit).orderBy('version', 'desc').limit(1).executeTakeFirst(),
    );
  }

  after(table: Table, version: number): Promise<Version | undefined> {
    return this.#catalog.read((tx) =>
      versionsOf(tx, table).where('version', '>', version).orderBy('version').limit(1).executeTakeFirst(),
    );
  }

  /** Newest first. */
  before(table: Table, version: number, count: number): Promise<Version[]> {
    return this.#catalog.read((tx) =>
      versionsOf(tx, table).where('version', '<', version).orderBy('version', 'desc').limit(count).execute(),
    );
  }

  #remember(table: Table, snapshot: Snapshot): Snapshot {
    this.#given.add(snapshot);
    const recent = this.#recent.get(table) ?? [];
    if (!recent.some((known) => known.deref() === snapshot))
      this.#recent.set(table, [new WeakRef(snapshot), ...recent].slice(0, RECENT_SNAPSHOTS));
    return snapshot;
  }

  async #remembered(table: Table, version: number): Promise<Snapshot | undefined> {
    const known = this.#recent.get(table)?.find((snapshot) => snapshot.deref()?.version === version);
    const snapshot = known?.deref() ?? (await this.snapshotAt(table, version));
    return snapshot && this.#remember(table, snapshot);
  }
}
