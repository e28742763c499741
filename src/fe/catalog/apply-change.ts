/** Writes a change into the catalog, as a new version of its table. */
import { sql } from 'kysely';
import { BulkheadError } from '../../common/errors.ts';
import { slices } from '../../common/lists.ts';
import { countOf, deletesOf, type FileRows, liveRowsOf } from '../sql/deletes.ts';
import type { CatalogTransaction } from './catalog.ts';
import { type Change, ConflictError, encodeDeletes, settled } from './change.ts';
import { encodeRowGroups } from './row-groups.ts';
import type { CatalogSchema } from './schema.ts';
import type { Table, TableDefinition } from './table.ts';
import { REVISED } from './table-directory.ts';

const KEYS_PER_STATEMENT = 500;

/** A file that the change touches has changed since its `readVersion`. It may pass once it has been rebased. */
export class OutdatedError extends ConflictError {}

function refused(table: Table, what: string): BulkheadError {
  return new BulkheadError('INVALID', `Nothing was written to '${table.database}.${table.name}': ${what}`);
}

async function requireCurrent(tx: CatalogTransaction, change: Change, latestVersion: number): Promise<void> {
  const { table, readVersion = 0, removed = [], deleted = [] } = change;
  if (readVersion === latestVersion) return;
  for (const some of slices([...removed, ...deleted], KEYS_PER_STATEMENT)) {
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

/** Changes the files' rows, and gives the rows of `deletes` that go with them. */
async function changeFiles(tx: CatalogTransaction, change: Change, version: number) {
  const { table, clears, removed = [], added = [], restored = [], deleted = [] } = change;
  const files = tx.updateTable('files').set({ version, changed_at_ms: Date.now() });
  const replace = files.set({ state: 'replaced', replaced_revision: REVISED.revision });
  if (clears) await replace.where((where) => where.and({ table_id: table.id, state: 'live' })).execute();
  for (const some of slices(clears ? [] : removed, KEYS_PER_STATEMENT)) {
    const keys = some.map(({ key }) => key);
    await replace.where('key', 'in', keys).execute();
  }

  const deletes: CatalogSchema['deletes'][] = [];
  const note = (file_key: string, kind: CatalogSchema['deletes']['kind'], rows: FileRows, at = version): void =>
    void deletes.push({ file_key, version: at, table_id: table.id, kind, positions: encodeDeletes(rows) });
  for (const file of added) {
    const { key, sizeBytes, rowGroups, partitionId = 0 } = file;
    const found = await files
      .set({ state: 'live', added_version: version, partition_id: partitionId })
      .set({ size_bytes: sizeBytes, row_groups: encodeRowGroups(rowGroups) })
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
  await tx
    .insertInto('versions')
    .values({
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
    })
    .execute();
}

/** Its deletions must leave each file some rows, as `rebase` sees to. Gives the new version. */
export async function applyChange(tx: CatalogTransaction, unsettled: Change, userName: string): Promise<number> {
  const change = settled(unsettled);
  const { table, removed, added, deleted } = change;
  const raised = await tx
    .updateTable('tables')
    .set({ version: sql`version + 1` })
    .where('id', '=', table.id)
    .where('dropped_at_ms', 'is', null)
    .returning(['version', 'definition'])
    .executeTakeFirst();
  if (!raised) throw refused(table, 'the table was dropped');
  if (added?.length && (removed?.length || deleted?.length)) {
    // The new rows would lack the values of a column that the old ones have.
    const { lastFieldId }: TableDefinition = JSON.parse(raised.definition);
    if (lastFieldId !== table.lastFieldId) throw new ConflictError(table, 'a column was added');
  }
  await requireCurrent(tx, change, raised.version - 1);
  for (const rows of slices(await changeFiles(tx, change, raised.version), KEYS_PER_STATEMENT)) {
    await tx.insertInto('deletes').values(rows).execute();
  }
  await recordVersion(tx, change, raised.version, userName);
  return raised.version;
}
