/** A table at one version. The next is made from what changed, and its other files keep their objects. */
import { type Selectable, sql } from 'kysely';
import { groupBy } from '../../common/lists.ts';
import { allRowsOf, type FileRows, liveRowsOf, unite, withDeletes, withoutDeletes } from '../sql/deletes.ts';
import type { DataFile, TableSource } from '../sql/table-source.ts';
import type { CatalogTransaction } from './catalog.ts';
import { type Change, decodeDeletes, type FileRef, settled } from './change.ts';
import { decodeRowGroups } from './row-groups.ts';
import type { CatalogSchema } from './schema.ts';
import type { Table } from './table.ts';

/** Its files are in the order in which they came. */
export interface Snapshot extends TableSource {
  version: number;
  /** The catalog's, at the commit that made it. */
  revision: number;
}

const FILE_COLUMNS = ['key', 'partition_id', 'size_bytes', 'version', 'changed_at_ms', 'compute_group_id'] as const;
type FileRow = Pick<Selectable<CatalogSchema['files']>, (typeof FILE_COLUMNS)[number] | 'row_groups'>;
type DeleteRow = Pick<CatalogSchema['deletes'], 'file_key' | 'kind' | 'positions'> & { partition_id: number };

/** What tells one snapshot from an earlier one. A file that is both gone and added has come back. */
interface Delta {
  gone: readonly FileRef[];
  revised: readonly (FileRef & { revise(file: DataFile): DataFile })[];
  added: readonly DataFile[];
}

function emptySnapshot({ database, name, columns }: Table): Snapshot {
  return { name: `${database}.${name}`, columns, files: [], version: 0, revision: 0 };
}

/** By key. Those that the snapshot lacks are left out. */
export function filesNamed({ files }: Snapshot, refs: readonly FileRef[]): Map<string, DataFile> {
  const keys = new Set(refs.map(({ key }) => key));
  return new Map(keys.size === 0 ? [] : files.filter(({ key }) => keys.has(key)).map((file) => [file.key, file]));
}

function advance(snapshot: Snapshot, { gone, revised, added }: Delta): Snapshot {
  if (gone.length + revised.length === 0) return { ...snapshot, files: snapshot.files.concat(added) };
  const goneKeys = new Set(gone.map(({ key }) => key));
  const revisions = new Map(revised.map(({ key, revise }) => [key, revise]));
  const files: DataFile[] = [];
  const keep = (file: DataFile): void => {
    const next = revisions.get(file.key)?.(file) ?? file;
    if (next === file || liveRowsOf([next]) > 0) files.push(next);
  };
  for (const file of snapshot.files) if (!goneKeys.has(file.key)) keep(file);
  added.forEach(keep);
  return { ...snapshot, files };
}

/** What the table would be with the change committed. It keeps the snapshot's version. */
export function overlay(snapshot: Snapshot, change: Change): Snapshot {
  const { clears, removed = [], added = [], restored = [], deleted = [] } = settled(change);
  return advance(clears ? { ...snapshot, files: [] } : snapshot, {
    gone: removed,
    revised: deleted.map((deletion) => ({ ...deletion, revise: (file) => withDeletes(file, deletion.rowGroups) })),
    added: [...added, ...restored],
  });
}

function toDataFile(table: Table, row: FileRow): DataFile {
  const ttlMs = 1000 * Number(table.properties.file_cache_ttl_seconds ?? 0);
  return {
    key: row.key,
    sizeBytes: row.size_bytes as number,
    version: '',
    rowGroups: decodeRowGroups(row.row_groups as string),
    partitionId: row.partition_id,
    addedVersion: row.version as number,
    committedAtMs: row.changed_at_ms,
    writtenByGroupId: row.compute_group_id ?? undefined,
    cacheUntilMs: ttlMs && row.changed_at_ms + ttlMs,
  };
}

/** `rows` are one file's, in order. */
function applyDeletes(file: DataFile, rows: readonly DeleteRow[]): DataFile {
  const restart = rows.findLastIndex(({ kind }) => kind !== 'more');
  if (rows[restart]?.kind === 'all') return withDeletes(file, allRowsOf(file));
  const counted = rows.slice(Math.max(restart, 0));
  const all = counted.reduce((sum: FileRows, { positions }) => unite(sum, decodeDeletes(positions)), {});
  return withDeletes(restart < 0 ? file : withoutDeletes(file), all, counted.length);
}

function revisionsOf(rows: readonly DeleteRow[]): Delta['revised'] {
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

export async function loadLatest(
  tx: CatalogTransaction,
  table: Table,
  previous = emptySnapshot(table),
): Promise<Snapshot> {
  const last = await versionsOf(tx, table).orderBy('version', 'desc').limit(1).executeTakeFirst();
  if (!last) return emptySnapshot(table);
  const { version, revision, file_count } = last;
  if (version === previous.version) return previous;
  const isFirst = previous.version === 0;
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
  const next = advance(
    { ...previous, version, revision },
    {
      gone: changed.filter((row) => (row.added_version as number) <= previous.version).map(refOf),
      revised: revisionsOf(deletes),
      added: changed.filter((row) => row.row_groups !== null).map((row) => toDataFile(table, row)),
    },
  );
  // Clean-up may have removed every trace of a replaced file, so only the count shows that one has gone.
  return isFirst || next.files.length === file_count ? next : loadLatest(tx, table);
}

/** Undefined if there was no such version, or clean-up has taken part of it. */
export async function loadVersion(
  tx: CatalogTransaction,
  table: Table,
  version: number,
): Promise<Snapshot | undefined> {
  const row = await versionsOf(tx, table).where('version', '=', version).executeTakeFirst();
  if (!row) return undefined;
  const wasLive = sql<boolean>`added_version <= ${version}
    and (state = 'live' or (state = 'replaced' and files.version > ${version}))`;
  const files = await tx
    .selectFrom('files')
    .select([...FILE_COLUMNS, 'row_groups', 'added_version'])
    .where('table_id', '=', table.id)
    .where(wasLive)
    .orderBy('added_version')
    .orderBy('key')
    .execute();
  const deletes = await deletesOfTable(tx, table).where('deletes.version', '<=', version).where(wasLive).execute();
  const added = files.map((file) => toDataFile(table, { ...file, version: file.added_version }));
  const snapshot = advance(
    { ...emptySnapshot(table), version, revision: row.revision },
    { gone: [], revised: revisionsOf(deletes), added },
  );
  return snapshot.files.length === row.file_count ? snapshot : undefined;
}
