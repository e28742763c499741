/** A table at one version. The next is made from what changed, and its other files keep their objects. */

import { type Selectable, sql } from 'kysely';
import { groupBy, slices } from '../../common/lists.ts';
import { inTurns } from '../../common/take-turns.ts';
import { allRowsOf, type FileRows, liveRowsOf, unite, withDeletes, withoutDeletes } from '../sql/deletes.ts';
import type { DataFile, TableSource } from '../sql/table-source.ts';
import type { Catalog, CatalogTransaction } from './catalog.ts';
import { type Change, ConflictError, decodeDeletes, type FileRef, rangesOf, settled } from './change.ts';
import { attachKeyFilters } from './key-filters.ts';
import type { Layout } from './partitions/layout.ts';
import { Shelves } from './partitions/shelves.ts';
import { loadLayout, loadLayoutAt } from './partitions/store.ts';
import { decodeRowGroups } from './row-groups.ts';
import type { CatalogSchema } from './schema.ts';
import type { Table } from './table.ts';
import { isWidenedSince, withPresentTypes } from './widening.ts';

/** `files` leaves out those of temporary partitions. Listing it costs as much as the table is large; `shelves` do not. */
export interface Snapshot extends TableSource {
  table: Table;
  shelves: Shelves;
  version: number;
  /** The catalog's, at the commit that made it. */
  revision: number;
}

type Reader = Pick<Catalog, 'read'>;

/** A few milliseconds' work. */
const FILES_PER_STEP = 500;

const FILE_COLUMNS = [
  'key',
  'partition_id',
  'size_bytes',
  'version',
  'changed_at_ms',
  'compute_group_id',
  'edition',
  'holds_tombstones',
] as const;
type FileRow = Pick<Selectable<CatalogSchema['files']>, (typeof FILE_COLUMNS)[number] | 'row_groups'>;
type DeleteRow = Pick<CatalogSchema['deletes'], 'file_key' | 'kind' | 'positions'>;

/** What tells one snapshot from an earlier one. A file that is both gone and added has come back. */
interface Delta {
  gone: readonly FileRef[];
  revised: readonly (FileRef & { revise(file: DataFile): DataFile })[];
  added: readonly DataFile[];
}

function emptySnapshot(table: Table): Snapshot {
  const { database, name, columns } = table;
  return { name: `${database}.${name}`, table, columns, files: [], shelves: Shelves.EMPTY, version: 0, revision: 0 };
}

/** By key. Those that the snapshot lacks are left out. */
export function filesNamed({ shelves }: Snapshot, refs: readonly FileRef[]): Map<string, DataFile> {
  const keys = new Set(refs.map(({ key }) => key));
  const files = [...new Set(refs.map(({ partitionId }) => shelves.of(partitionId)))].flatMap((shelf) =>
    shelf.files.filter(({ key }) => keys.has(key)),
  );
  return new Map(files.map((file) => [file.key, file]));
}

/** Whether its partitions are of an earlier PARTITION BY than its table's. */
export function hasFormerPartitions({ table, shelves }: Snapshot): boolean {
  return Math.max(shelves.layout.version, 0) < (table.partitioning?.since ?? 0);
}

function withShelves(snapshot: Snapshot, shelves: Shelves): Snapshot {
  return { ...snapshot, shelves, files: shelves.files };
}

function advance(before: Shelves, { gone, revised, added }: Delta): Shelves {
  const without = (files: readonly DataFile[], own: FileRef[]): DataFile[] => {
    const keys = new Set(own.map(({ key }) => key));
    return files.filter(({ key }) => !keys.has(key));
  };
  const revise = (files: readonly DataFile[], own: Delta['revised']): DataFile[] => {
    const revisions = new Map(own.map((revision) => [revision.key, revision]));
    const kept: DataFile[] = [];
    for (const file of files) {
      const next = revisions.get(file.key)?.revise(file) ?? file;
      if (next === file || liveRowsOf([next]) > 0) kept.push(next);
    }
    return kept;
  };
  return before
    .changed(gone, without)
    .changed(added, (files, own) => files.concat(own))
    .changed(revised, revise);
}

/** The files that a change's `clears` would take. */
export function filesCleared({ shelves }: Snapshot, clears: Change['clears']): readonly DataFile[] {
  if (typeof clears !== 'object') return clears ? shelves.files : [];
  const { layout, loose } = shelves;
  const partitions = clears.flatMap(
    (ref) => layout.withId(ref.partitionId) ?? layout.regular.holding(rangesOf([ref])) ?? [],
  );
  const keys = new Set(clears.flatMap(({ partitionRanges }) => partitionRanges ?? []));
  // A transaction's own files are loose while their partition has yet to be made.
  const own = loose.filter(({ partitionRanges = '' }) => keys.has(partitionRanges));
  return [...own, ...[...new Set(partitions)].flatMap(({ id }) => shelves.of(id).files)];
}

/** What the table would be with the change committed. It keeps the snapshot's version. */
export function overlay(snapshot: Snapshot, change: Change): Snapshot {
  const { clears, removed = [], added = [], restored = [], deleted = [] } = settled(change);
  // A temporary partition may be newer than the snapshot, and its files must not pass for loose ones.
  const hasPlace = ({ partitionId, partitionRanges }: DataFile): boolean =>
    !partitionId || partitionRanges !== undefined || snapshot.shelves.layout.withId(partitionId) !== undefined;
  const shelves = advance(snapshot.shelves, {
    gone: [...filesCleared(snapshot, clears), ...removed],
    revised: deleted.map((deletion) => ({ ...deletion, revise: (file) => withDeletes(file, deletion.rowGroups) })),
    added: [...added.filter(hasPlace).map((file) => withPresentTypes(file, snapshot.table.columns)), ...restored],
  });
  return withShelves(snapshot, shelves);
}

function toDataFile(table: Table, row: FileRow): DataFile {
  const ttlMs = 1000 * Number(table.properties.file_cache_ttl_seconds ?? 0);
  const file = {
    key: row.key,
    sizeBytes: row.size_bytes as number,
    version: '',
    rowGroups: decodeRowGroups(row.row_groups as string),
    partitionId: row.partition_id,
    addedVersion: row.version as number,
    committedAtMs: row.changed_at_ms,
    writtenByGroupId: row.compute_group_id ?? undefined,
    cacheUntilMs: ttlMs && row.changed_at_ms + ttlMs,
    edition: row.edition,
    holdsTombstones: row.holds_tombstones === 1,
  };
  attachKeyFilters(file);
  return withPresentTypes(file, table.columns);
}

/** `rows` are one file's, in order. */
function applyDeletes(file: DataFile, rows: readonly DeleteRow[]): DataFile {
  const restart = rows.findLastIndex(({ kind }) => kind !== 'more');
  if (rows[restart]?.kind === 'all') return withDeletes(file, allRowsOf(file));
  const counted = rows.slice(Math.max(restart, 0));
  const all = counted.reduce((sum: FileRows, { positions }) => unite(sum, decodeDeletes(positions)), {});
  return withDeletes(restart < 0 ? file : withoutDeletes(file), all, counted.length);
}

function revisionsOf(rows: readonly (DeleteRow & { partition_id: number })[]): Delta['revised'] {
  return [...groupBy(rows, (row) => row.file_key)].map(([key, own]) => ({
    key,
    partitionId: own[0]?.partition_id,
    revise: (file) => applyDeletes(file, own),
  }));
}

function deletesOfTable(tx: CatalogTransaction, table: Table) {
  return tx
    .selectFrom('deletes')
    .innerJoin('files', 'files.key', 'deletes.file_key')
    .select(['file_key', 'kind', 'positions', 'partition_id'])
    .where('deletes.table_id', '=', table.id)
    .orderBy('deletes.version');
}

function versionsOf(tx: CatalogTransaction, table: Table) {
  return tx.selectFrom('versions').select(['version', 'revision', 'file_count']).where('table_id', '=', table.id);
}

/** A statement may hold a definition for long, and must not read newer files as the narrower types that it has. */
async function requireTypes(tx: CatalogTransaction, table: Table, rows: readonly FileRow[]): Promise<void> {
  if (rows.every(({ edition }) => edition <= (table.edition ?? 0))) return;
  const { definition } = await tx
    .selectFrom('tables')
    .select('definition')
    .where('id', '=', table.id)
    .executeTakeFirstOrThrow();
  if (isWidenedSince(JSON.parse(definition), table.edition)) throw new ConflictError(table, 'a column was widened');
}

/** Undefined if it cannot be made from `previous`, or if that is empty and there are more than `maxFiles`. */
async function catchUp(
  tx: CatalogTransaction,
  table: Table,
  previous: Snapshot,
  maxFiles = Number.POSITIVE_INFINITY,
): Promise<Snapshot | undefined> {
  const last = await versionsOf(tx, table)
    .select(sql<number>`(select layout_version from tables where id = ${table.id})`.as('layout_version'))
    .orderBy('version', 'desc')
    .limit(1)
    .executeTakeFirst();
  const known = previous.shelves.layout;
  const layout: Layout = known.version === last?.layout_version ? known : await loadLayout(tx, table.id);
  if (!last) return withShelves(emptySnapshot(table), Shelves.EMPTY.withLayout(layout));
  const { version, revision, file_count } = last;
  if (version === previous.version && layout === known) return previous;
  const isFirst = previous.version === 0;
  if (isFirst && file_count > maxFiles) return undefined;
  const changed = await tx
    .selectFrom('files')
    .select([...FILE_COLUMNS, 'added_version'])
    .select(sql<string | null>`case when state = 'live' then row_groups end`.as('row_groups'))
    .where('table_id', '=', table.id)
    .where('state', 'in', isFirst ? ['live'] : ['live', 'replaced', 'claimed'])
    .where('version', '>', previous.version)
    .orderBy('version')
    .orderBy('key')
    .execute();
  const deletes = await deletesOfTable(tx, table)
    .where('deletes.version', '>', previous.version)
    .where('state', '=', 'live')
    .execute();
  const refOf = ({ key, partition_id }: FileRow): FileRef => ({ key, partitionId: partition_id });
  await requireTypes(tx, table, changed);
  const shelves = advance(previous.shelves.withLayout(layout), {
    gone: changed.filter((row) => (row.added_version as number) <= previous.version).map(refOf),
    revised: revisionsOf(deletes),
    added: changed.filter((row) => row.row_groups !== null).map((row) => toDataFile(table, row)),
  });
  // Clean-up may have removed every trace of a replaced file, so only the count shows that one has gone.
  if (!isFirst && shelves.fileCount !== file_count) return undefined;
  return withShelves({ ...previous, version, revision }, shelves);
}

export async function loadLatest(catalog: Reader, table: Table, previous = emptySnapshot(table)): Promise<Snapshot> {
  const next = await catalog.read((tx) => catchUp(tx, table, previous, FILES_PER_STEP));
  if (next) return next;
  const last = await catalog.read((tx) => versionsOf(tx, table).orderBy('version', 'desc').limit(1).executeTakeFirst());
  const recent = last && (await loadVersion(catalog, table, last.version));
  // One read of everything cannot be overtaken by clean-up.
  return catalog.read(
    async (tx) =>
      (recent && (await catchUp(tx, table, recent))) ?? ((await catchUp(tx, table, emptySnapshot(table))) as Snapshot),
  );
}

/** Written so that the database does not choose the index of states, which has every table's files. */
const wasLive = (version: number) => sql<boolean>`added_version <= ${version}
  and case state when 'live' then true when 'replaced' then files.version > ${version} else false end`;

/** As they were in the version, in the order in which they came. Those that had no rows in it are left out. */
async function filesAt(tx: CatalogTransaction, table: Table, version: number, keys: string[]): Promise<DataFile[]> {
  const rows = await tx
    .selectFrom('files')
    .select([...FILE_COLUMNS, 'row_groups', 'added_version'])
    .where('key', 'in', keys)
    .where(wasLive(version))
    .orderBy('added_version')
    .orderBy('key')
    .execute();
  const deletes = await tx
    .selectFrom('deletes')
    .select(['file_key', 'kind', 'positions'])
    .where('file_key', 'in', keys)
    .where('version', '<=', version)
    .orderBy('version')
    .execute();
  await requireTypes(tx, table, rows);
  const deletesByKey = groupBy(deletes, (row) => row.file_key);
  return rows.flatMap((row) => {
    // A file that was restored counts as added then.
    const file = toDataFile(table, (row.version as number) <= version ? row : { ...row, version: row.added_version });
    const own = deletesByKey.get(row.key);
    return own ? [applyDeletes(file, own)].filter((rest) => liveRowsOf([rest]) > 0) : file;
  });
}

/**
 * Undefined if there was no such version, or clean-up has taken part of it. A version never changes, so its files are
 * read some at a time, and others have the event loop and the catalog in between.
 */
export async function loadVersion(catalog: Reader, table: Table, version: number): Promise<Snapshot | undefined> {
  const listed = await catalog.read((tx) =>
    tx
      .selectFrom('files')
      .select('key')
      .where('table_id', '=', table.id)
      .where(wasLive(version))
      .orderBy('added_version')
      .orderBy('key')
      .execute(),
  );
  const added: DataFile[] = [];
  for await (const some of inTurns(slices(listed, FILES_PER_STEP))) {
    const keys = some.map(({ key }) => key);
    added.push(...(await catalog.read((tx) => filesAt(tx, table, version, keys))));
  }
  // Last, since thinning forgets a version before it folds that one's deletes into a later one's.
  const [row, layout] = await catalog.read(
    async (tx) =>
      [
        await versionsOf(tx, table).where('version', '=', version).executeTakeFirst(),
        await loadLayoutAt(tx, table.id, version),
      ] as const,
  );
  if (row?.file_count !== added.length) return undefined;
  const shelves = advance(Shelves.EMPTY.withLayout(layout), { gone: [], revised: [], added });
  return withShelves({ ...emptySnapshot(table), version, revision: row.revision }, shelves);
}

/** The files that these partitions have now. */
export async function liveFilesOf(
  tx: CatalogTransaction,
  table: Table,
  partitionIds: readonly number[],
): Promise<DataFile[]> {
  // Written so that the database chooses the index of partitions, and not that of states.
  const isWanted = sql<boolean>`files.table_id = ${table.id} and partition_id <> 0
    and partition_id in (${sql.join(partitionIds)}) and state || '' = 'live'`;
  const rows = await tx
    .selectFrom('files')
    .select([...FILE_COLUMNS, 'row_groups'])
    .where(isWanted)
    .execute();
  const deletes = groupBy(await deletesOfTable(tx, table).where(isWanted).execute(), (row) => row.file_key);
  return rows.map((row) => applyDeletes(toDataFile(table, row), deletes.get(row.key) ?? []));
}
