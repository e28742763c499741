/** Writes a change into the catalog, as a new version of its table. */
import { sql } from 'kysely';
import { BulkheadError } from '../../common/errors.ts';
import { countOf, deletesOf, type FileRows, liveRowsOf } from '../sql/deletes.ts';
import type { CatalogTransaction } from './catalog.ts';
import {
  type Change,
  ConflictError,
  encodeDeletes,
  type Removal,
  RepartitionedError,
  removalOf,
  settled,
} from './change.ts';
import { recordMoves } from './moves.ts';
import type { Placement } from './partitions/placement.ts';
import { isRepartitioned } from './partitions/scheme.ts';
import { storeEdit } from './partitions/store.ts';
import { perStatement } from './per-statement.ts';
import { recordRowChanges } from './row-changes.ts';
import { encodeRowGroups } from './row-groups.ts';
import type { CatalogSchema } from './schema.ts';
import { sendAhead } from './send-ahead.ts';
import { liveFilesOf } from './snapshots.ts';
import type { Table, TableDefinition } from './table.ts';
import { REVISED } from './table-directory.ts';
import { isWidenedSince } from './widening.ts';

/** A file that the change touches has changed since its `readVersion`. It may pass once it has been rebased. */
export class OutdatedError extends ConflictError {}

/** The table's partitions are no longer those that the change was placed in. It may pass once it is placed again. */
export class MisplacedError extends ConflictError {}

function refused(table: Table, what: string): BulkheadError {
  return new BulkheadError('INVALID', `Nothing was written to '${table.database}.${table.name}': ${what}`);
}

async function requireCurrent(tx: CatalogTransaction, change: Change, latestVersion: number): Promise<void> {
  const { table, readVersion = 0, removed = [], deleted = [] } = change;
  if (readVersion === latestVersion) return;
  if (change.upserts) throw new OutdatedError(table);
  for (const some of perStatement([...removed, ...deleted])) {
    const keys = some.map(({ key }) => key);
    const { count } = await tx
      .selectFrom('files')
      .select(sql<number>`count(*)`.as('count'))
      .where('key', 'in', keys)
      .where(sql<boolean>`(case when state = 'live' then version end) <= ${readVersion}`)
      .where(sql<boolean>`not exists (select 1 from deletes where file_key = key and deletes.version > ${readVersion})`)
      .executeTakeFirstOrThrow();
    if (count < keys.length) throw new OutdatedError(table);
  }
}

async function hasLooseFilesSince(tx: CatalogTransaction, { id }: Table, version: number): Promise<boolean> {
  const partitions = tx.selectFrom('partitions').where('table_id', '=', id).where('removed_version', 'is', null);
  const found = await tx
    .selectFrom('files')
    .select('key')
    .where((where) => where.and({ table_id: id, state: 'live' }))
    .where('version', '>', version)
    .where('partition_id', 'not in', partitions.select('id'))
    .limit(1)
    .executeTakeFirst();
  return found !== undefined;
}

async function removalsOf(tx: CatalogTransaction, table: Table, partitionIds: readonly number[]): Promise<Removal[]> {
  const removals: Removal[] = [];
  for (const some of perStatement(partitionIds)) {
    for (const file of await liveFilesOf(tx, table, some)) removals.push(removalOf(file));
  }
  return removals;
}

/** Stores the partitions that it changes. In what is left, files have their partitions, and `clears` is all or nothing. */
async function placed(tx: CatalogTransaction, change: Change, placement: Placement, version: number): Promise<Change> {
  const { table, clears, removed = [], deleted = [], added = [] } = change;
  const { edit, partitionIds, cleared, checkedVersion = version - 1 } = placement;
  if (checkedVersion < version - 1 && (await hasLooseFilesSince(tx, table, checkedVersion))) {
    throw new MisplacedError(table);
  }
  const isEdit = change.partitionEdit !== undefined || edit.added.length > 0;
  const madeIds = isEdit ? await storeEdit(tx, table.id, edit, version) : [];
  const idAt = (index: number, id = partitionIds[index] as number): number =>
    id < 0 ? (madeIds[-id - 1] as number) : id;
  const files = added.map((file, index) => ({ ...file, partitionId: idAt(index) }));
  if (!clears || !cleared) return { ...change, added: files };
  const gone = await removalsOf(tx, table, cleared.partitionIds);
  const keys = new Set([...gone, ...cleared.looseFiles].map(({ key }) => key));
  const others = <File extends { key: string }>(all: readonly File[]): File[] =>
    all.filter(({ key }) => !keys.has(key));
  await requireCurrent(
    tx,
    { table, operation: '', readVersion: checkedVersion, removed: cleared.looseFiles },
    version - 1,
  );
  const all = [...others(removed), ...gone, ...cleared.looseFiles];
  return { ...change, clears: false, added: files, removed: all, deleted: others(deleted) };
}

/** Changes the files' rows, and gives the rows of `deletes` that go with them. */
async function changeFiles(tx: CatalogTransaction, change: Change, version: number) {
  const { table, clears, removed = [], added = [], restored = [], deleted = [] } = change;
  const files = tx.updateTable('files').set({ version, changed_at_ms: Date.now() });
  const replace = files.set({ state: 'replaced', replaced_revision: REVISED.revision });
  if (clears) await replace.where((where) => where.and({ table_id: table.id, state: 'live' })).execute();
  for (const some of perStatement(clears ? [] : removed)) {
    const keys = some.map(({ key }) => key);
    await replace.where('key', 'in', keys).execute();
  }

  const deletes: CatalogSchema['deletes'][] = [];
  const note = (file_key: string, kind: CatalogSchema['deletes']['kind'], rows: FileRows, at = version): void =>
    void deletes.push({ file_key, version: at, table_id: table.id, kind, positions: encodeDeletes(rows) });
  for (const file of added) {
    const { key, sizeBytes, rowGroups, partitionId = 0, edition = 0 } = file;
    const found = await files
      .set({ state: 'live', added_version: version, partition_id: partitionId, edition })
      .set({
        size_bytes: sizeBytes,
        row_groups: encodeRowGroups(rowGroups),
        holds_tombstones: file.holdsTombstones ? 1 : 0,
      })
      .where((where) => where.and({ key, table_id: table.id, state: 'registered' }))
      .returning('key')
      .executeTakeFirst();
    if (!found) throw refused(table, `${key} is not a registered upload`);
    if (rowGroups.some((group) => group.deleted)) note(key, 'more', deletesOf(file));
  }
  for (const file of restored) {
    const { key } = file;
    const before = await tx.selectFrom('files').select(['state', 'version']).where('key', '=', key).executeTakeFirst();
    if (before?.state === 'live') throw new ConflictError(table, 'another statement restored the same files');
    if (before?.state !== 'replaced') throw refused(table, `clean-up has deleted ${key}`);
    await files.set({ state: 'live', moved_from: null }).where('key', '=', key).execute();
    if (before.version !== version) note(key, 'all', {}, before.version as number);
    note(key, 'exactly', deletesOf(file));
  }
  for (const { key, rowGroups } of clears ? [] : deleted) note(key, 'more', rowGroups);
  return deletes;
}

async function recordVersion(tx: CatalogTransaction, change: Change, version: number, user_name: string) {
  const { table, operation, clears, removed = [], added = [], restored = [], deleted = [] } = change;
  const before = (column: 'row_count' | 'file_count') =>
    sql<number>`coalesce((select ${sql.ref(column)} from versions
      where table_id = ${table.id} order by version desc limit 1), 0)`;
  const after = (column: 'row_count' | 'file_count', gained: number, lost: number) =>
    clears ? gained : sql<number>`${before(column)} + ${gained - lost}`;
  const arrived = [...added, ...restored];
  const addedRows = liveRowsOf(arrived);
  const deletedRows =
    removed.reduce((sum, { liveRows }) => sum + liveRows, 0) +
    deleted.reduce((sum, { rowGroups }) => sum + countOf(rowGroups), 0);
  const insert = tx.insertInto('versions').values({
    table_id: table.id,
    version,
    ...REVISED,
    committed_at_ms: Date.now(),
    operation,
    user_name,
    added_rows: addedRows,
    deleted_rows: clears ? before('row_count') : deletedRows,
    row_count: after('row_count', addedRows, deletedRows),
    file_count: after('file_count', arrived.length, removed.length),
  });
  await sendAhead(tx, insert);
}

/** Throws if the table has been altered in a way that the change cannot follow. */
function requireDefinition(change: Change, stored: string, isPlaced: boolean): void {
  const { table, readVersion, added, removed, deleted, partitionEdit } = change;
  if (!isPlaced && readVersion === undefined && !removed?.length && !deleted?.length) return;
  const now: TableDefinition = JSON.parse(stored);
  const isAltered = now.lastFieldId !== table.lastFieldId || isWidenedSince(now, table.edition);
  // Such a load can be merged again.
  if (isAltered && change.upserts && !change.isStrict) throw new OutdatedError(table);
  // The new rows would lack the values of a column that the old ones have.
  if (added?.length && (removed?.length || deleted?.length) && now.lastFieldId !== table.lastFieldId) {
    throw new ConflictError(table, 'a column was added');
  }
  if (readVersion !== undefined && isWidenedSince(now, table.edition)) {
    throw new ConflictError(table, 'a column was widened');
  }
  if (isPlaced && isRepartitioned(now, table)) throw new RepartitionedError(table);
  if (partitionEdit && now.edition !== table.edition) throw new ConflictError(table, 'it was altered');
}

/** Its deletions must leave each file some rows, as `rebase` sees to. Gives the new version. */
export async function applyChange(
  tx: CatalogTransaction,
  unsettled: Change,
  userName: string,
  placement?: Placement,
): Promise<number> {
  let change = settled(unsettled);
  const { table } = change;
  const raised = await tx
    .updateTable('tables')
    .set({ version: sql`version + 1` })
    .where('id', '=', table.id)
    .where('dropped_at_ms', 'is', null)
    .returning(['version', 'definition', 'layout_version'])
    .executeTakeFirst();
  if (!raised) throw refused(table, 'the table was dropped');
  requireDefinition(change, raised.definition, placement !== undefined);
  if (placement && placement.edit.basedOn !== raised.layout_version) throw new MisplacedError(table);
  await requireCurrent(tx, change, raised.version - 1);
  if (placement) change = await placed(tx, change, placement, raised.version);
  for (const rows of perStatement(await changeFiles(tx, change, raised.version))) {
    await tx.insertInto('deletes').values(rows).execute();
  }
  await recordMoves(tx, change, raised.version);
  await recordRowChanges(tx, change);
  await recordVersion(tx, change, raised.version, userName);
  return raised.version;
}
