/** When each partition's rows last changed, and how much of that a materialized view has seen. */
import { sql } from 'kysely';
import type { CatalogTransaction } from './catalog.ts';
import type { Change } from './change.ts';
import { perStatement } from './per-statement.ts';
import { sendAhead } from './send-ahead.ts';
import { REVISED } from './table-directory.ts';

/** A change that may have touched any partition, as every change of a table with none has. */
export const EVERY_PARTITION = 0;
/** Stands for all the partitions that have been dropped. */
const DROPPED_PARTITIONS = -1;

/** For a change whose files have their partitions. */
export async function recordRowChanges(tx: CatalogTransaction, change: Change): Promise<void> {
  const { table, operation, clears, partitionEdit, removed = [], added = [], restored = [], deleted = [] } = change;
  if (operation === 'COMPACT') return;
  const files = [...removed, ...added, ...restored, ...deleted];
  const changed = new Set(files.map(({ partitionId = EVERY_PARTITION }) => partitionId));
  // Restored files may be loose, and compaction may sort them into partitions before a view looks.
  if (clears || operation === 'RESTORE') changed.add(EVERY_PARTITION);
  const dropped = new Set(partitionEdit?.removed.map(({ id }) => id));
  for (const { id } of partitionEdit?.added ?? []) if (id !== undefined && !dropped.delete(id)) changed.add(id);
  if (dropped.size > 0) changed.add(DROPPED_PARTITIONS);
  for (const some of perStatement([...dropped])) {
    await sendAhead(
      tx,
      tx.deleteFrom('row_changes').where('table_id', '=', table.id).where('partition_id', 'in', some),
    );
  }
  const rows = [...changed].flatMap((id) => (dropped.has(id) ? [] : sql`(${table.id}, ${id}, ${REVISED.revision})`));
  for (const some of perStatement(rows)) {
    const upsert = sql`insert into row_changes values ${sql.join(some)}
      on conflict (table_id, partition_id) do update set revision = excluded.revision`;
    await sendAhead(tx, upsert.compile(tx));
  }
}

/** Revisions, by partition id. */
export async function rowChangesOf(tx: CatalogTransaction, tableId: number): Promise<Map<number, number>> {
  const rows = await tx.selectFrom('row_changes').selectAll().where('table_id', '=', tableId).execute();
  return new Map(rows.map(({ partition_id, revision }) => [partition_id, revision]));
}

/** The revision at which each part was last refreshed, by its key. */
export async function viewPartsOf(tx: CatalogTransaction, viewId: number): Promise<Map<string, number>> {
  const rows = await tx.selectFrom('view_parts').selectAll().where('table_id', '=', viewId).execute();
  return new Map(rows.map(({ key, revision }) => [key, revision]));
}

/** For the commit that gives those parts their rows. */
export async function recordViewParts(
  tx: CatalogTransaction,
  viewId: number,
  { refreshed, forgotten, revision }: { refreshed: readonly string[]; forgotten: readonly string[]; revision: number },
): Promise<void> {
  for (const some of perStatement([...refreshed, ...forgotten])) {
    await sendAhead(tx, tx.deleteFrom('view_parts').where('table_id', '=', viewId).where('key', 'in', some));
  }
  for (const some of perStatement(refreshed)) {
    await sendAhead(tx, tx.insertInto('view_parts').values(some.map((key) => ({ table_id: viewId, key, revision }))));
  }
}
