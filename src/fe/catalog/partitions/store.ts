/** The catalog's rows of partitions. A row is never changed but to end it, so each version of a table has its own. */
import { type Kysely, sql } from 'kysely';
import { perStatement } from '../per-statement.ts';
import type { CatalogSchema } from '../schema.ts';
import type { Table } from '../table.ts';
import type { PartitionEdit } from './edit.ts';
import { Layout, type Partition } from './layout.ts';
import { decodeRanges, encodeRanges } from './ranges.ts';

type Db = Kysely<CatalogSchema>;

export interface DroppedPartition extends Partition {
  /** The first version without it. */
  removedVersion: number;
}

export const partitionsTopic = ({ id }: Pick<Table, 'id'>): string => `partitions ${id}`;

function rowsOf(db: Db, tableId: number) {
  return db.selectFrom('partitions').select(['id', 'name', 'kind', 'ranges']).where('table_id', '=', tableId);
}

const toPartition = <Row extends { ranges: string }>(row: Row) => ({ ...row, ranges: decodeRanges(row.ranges) });

export async function loadLayout(db: Db, tableId: number): Promise<Layout> {
  const table = await db.selectFrom('tables').select('layout_version').where('id', '=', tableId).executeTakeFirst();
  if (!table) return Layout.EMPTY;
  const rows = await rowsOf(db, tableId).where('removed_version', 'is', null).execute();
  return new Layout(table.layout_version, rows.map(toPartition));
}

export async function loadLayoutAt(db: Db, tableId: number, version: number): Promise<Layout> {
  const rows = await rowsOf(db, tableId)
    .select('added_version')
    .where('added_version', '<=', version)
    .where((where) => where('removed_version', 'is', null).or('removed_version', '>', version))
    .execute();
  return new Layout(
    rows.reduce((latest, row) => Math.max(latest, row.added_version), 0),
    rows.map(({ added_version: _, ...row }) => toPartition(row)),
  );
}

/** Those that can be recovered, the last dropped first. */
export async function droppedPartitions(db: Db, tableId: number, sinceMs = 0): Promise<DroppedPartition[]> {
  const rows = await rowsOf(db, tableId)
    .select('removed_version as removedVersion')
    .where('is_recoverable', '=', 1)
    .where('removed_at_ms', '>=', sinceMs)
    .orderBy('removed_version', 'desc')
    .$narrowType<{ removedVersion: number }>()
    .execute();
  return rows.map(toPartition);
}

/** Gives the id of each that it adds. */
export async function storeEdit(
  db: Db,
  tableId: number,
  { removed, added, forgetsDropped }: Omit<PartitionEdit, 'basedOn'>,
  version: number,
): Promise<number[]> {
  const rows = db.updateTable('partitions').where('table_id', '=', tableId);
  for (const isRecoverable of [false, true]) {
    const ids = removed.filter((one) => one.isRecoverable === isRecoverable).map(({ id }) => id);
    const end = rows.set({
      removed_version: version,
      removed_at_ms: Date.now(),
      is_recoverable: Number(isRecoverable),
    });
    for (const some of perStatement(ids)) {
      await end.where('id', 'in', some).where('removed_version', 'is', null).execute();
    }
  }
  const forget = rows.set({ is_recoverable: 0 });
  if (forgetsDropped) await forget.execute();
  const kept = added.flatMap(({ id }) => id ?? []);
  for (const some of perStatement(kept)) await forget.where('id', 'in', some).execute();
  const count = added.length - kept.length;
  const { last_partition_id } = await db
    .updateTable('tables')
    .set({ layout_version: version, last_partition_id: sql`last_partition_id + ${count}` })
    .where('id', '=', tableId)
    .returning('last_partition_id')
    .executeTakeFirstOrThrow();
  let next = last_partition_id - count + 1;
  const values = added.map(({ id = next++, name, kind, ranges }) => ({
    table_id: tableId,
    id,
    added_version: version,
    name,
    kind,
    ranges: encodeRanges(ranges),
  }));
  for (const some of perStatement(values)) await db.insertInto('partitions').values(some).execute();
  return values.map(({ id }) => id);
}
