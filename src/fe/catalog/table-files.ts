import { newFileKey } from '../../common/file-keys.ts';
import { groupBy } from '../../common/lists.ts';
import { applyChange, MisplacedError } from './apply-change.ts';
import type { Catalog, CatalogTransaction } from './catalog.ts';
import { type Change, joinChanges, settled } from './change.ts';
import { type InlineFile, registerInlineFiles } from './inline-files.ts';
import { Layout } from './partitions/layout.ts';
import { type Placement, place } from './partitions/placement.ts';
import { type DroppedPartition, droppedPartitions, loadLayout, partitionsTopic } from './partitions/store.ts';
import { loadLatest, loadVersion, type Snapshot } from './snapshots.ts';
import type { Table } from './table.ts';
import { REVISED } from './table-directory.ts';
import { allowThinning, discardUploads, mergedAway, THINNED_OPERATIONS } from './thinning.ts';

export interface CommitOptions {
  /** Further changes that must happen with the commit or not at all, such as recording a load's label. */
  alongside?: (tx: CatalogTransaction) => Promise<void>;
  /** Those that `alongside` changes. */
  topics?: readonly string[];
  /** For the tables' history. */
  userName?: string;
  /** One of a stream of small commits, whose version need not be kept for long. */
  isSmall?: boolean;
  /** By key: the added files that were never uploaded. */
  inline?: ReadonlyMap<string, InlineFile>;
}

/** Each is lost only to a commit that changed the table's partitions. */
const MAX_PLACEMENTS = 1000;

export const topicOf = (table: Pick<Table, 'id'>): string => `table ${table.id}`;

interface Cached {
  topic: string;
  revision: number;
  loading: Promise<Snapshot>;
  loaded?: Snapshot;
}

/** Which files make up each table. A writer registers keys, uploads to them, then commits. */
export class TableFiles {
  readonly #catalog: Catalog;
  readonly #snapshots = new WeakMap<Table, Cached>();
  /** By the table's `partitioning`, which copies of one definition share. */
  readonly #layouts = new WeakMap<object, { revision: number; loading: Promise<Layout> }>();

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
  }

  /** The same object until the table changes, so callers may key caches on it. */
  snapshot(table: Table): Promise<Snapshot> {
    const topic = topicOf(table);
    const revision = this.#catalog.revisionOf(topic);
    const cached = this.#snapshots.get(table);
    if (cached?.revision === revision) return cached.loading;
    const loading = Promise.resolve(cached?.loading).then((previous) => loadLatest(this.#catalog, table, previous));
    const next: Cached = { topic, revision, loading, loaded: undefined };
    this.#snapshots.set(table, next);
    loading.then(
      (loaded) => Object.assign(next, { loaded }),
      () => this.#snapshots.delete(table),
    );
    return loading;
  }

  /** The same, if nothing has to be read for it. */
  loadedSnapshot(table: Table): Snapshot | undefined {
    const cached = this.#snapshots.get(table);
    return cached && cached.revision === this.#catalog.revisionOf(cached.topic) ? cached.loaded : undefined;
  }

  /** The latest snapshot's, but it costs nothing while only rows change. */
  async layout(table: Table): Promise<Layout> {
    const { partitioning } = table;
    if (!partitioning) return Layout.EMPTY;
    const revision = this.#catalog.revisionOf(partitionsTopic(table));
    const cached = this.#layouts.get(partitioning);
    if (cached?.revision === revision) return cached.loading;
    const loading = this.#catalog.read((tx) => loadLayout(tx, table.id));
    this.#layouts.set(partitioning, { revision, loading });
    loading.catch(() => this.#layouts.delete(partitioning));
    return loading;
  }

  /** Those that were dropped since then and can be recovered, the last first. */
  droppedPartitions(table: Table, sinceMs = 0): Promise<DroppedPartition[]> {
    return this.#catalog.read((tx) => droppedPartitions(tx, table.id, sinceMs));
  }

  /** With today's columns. Undefined if there was no such version, or it can no longer be read. */
  snapshotAt(table: Table, version: number): Promise<Snapshot | undefined> {
    return loadVersion(this.#catalog, table, version);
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
  async commit(given: readonly Change[], options: CommitOptions = {}): Promise<number[]> {
    const { alongside, topics = [], userName = '', isSmall, inline } = options;
    const byTable = groupBy(given, ({ table }) => table.id);
    const changes = [...byTable.values()].map((own) => own.reduce((first, next) => joinChanges(first, next)));
    for (let attempt = 1; ; attempt++) {
      const placements: (Placement | undefined)[] = [];
      for (const change of changes) {
        placements.push(change.table.partitioning || change.partitionEdit ? await this.#place(change) : undefined);
      }
      const changed = changes.flatMap(({ table, partitionEdit }, index) =>
        partitionEdit || placements[index]?.edit.added.length
          ? [topicOf(table), partitionsTopic(table)]
          : topicOf(table),
      );
      try {
        return await this.#catalog.write([...changed, ...topics], async (tx) => {
          await alongside?.(tx);
          const versions = new Map<number, number>();
          for (const [index, change] of changes.entries()) {
            if (inline) await registerInlineFiles(tx, settled(change), inline);
            const version = await applyChange(tx, change, userName, placements[index]);
            if (isSmall || THINNED_OPERATIONS.includes(change.operation))
              await allowThinning(tx, change.table.id, version);
            if (change.upserts) await discardUploads(tx, mergedAway(settled(change)));
            versions.set(change.table.id, version);
          }
          return given.map(({ table }) => versions.get(table.id) as number);
        });
      } catch (error) {
        if (!(error instanceof MisplacedError) || attempt === MAX_PLACEMENTS) throw error;
        await this.#catalog.refresh();
      }
    }
  }

  async #place(change: Change): Promise<Placement> {
    const { table, clears, restored = [] } = change;
    const latest = clears || !table.partitioning ? await this.snapshot(table) : undefined;
    const layout = latest?.shelves.layout ?? (await this.layout(table));
    const hasStrays = restored.some(({ partitionId }) => partitionId && !layout.withId(partitionId));
    return place(
      settled(change),
      layout,
      clears ? latest : undefined,
      hasStrays ? await this.droppedPartitions(table) : [],
    );
  }
}
