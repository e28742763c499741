/**
 * What the catalog keeps of a compaction, so that a change made from older files can follow their rows. Beside each new
 * file is a row map, which is never live and so goes with the files that were replaced.
 */
import { sql } from 'kysely';
import type { DataFile } from '../sql/table-source.ts';
import type { CatalogTransaction } from './catalog.ts';
import type { Change } from './change.ts';
import { perStatement } from './per-statement.ts';
import { decodeRowGroups } from './row-groups.ts';
import type { Table } from './table.ts';
import { REVISED } from './table-directory.ts';

export const rowMapKey = (fileKey: string): string => `${fileKey}.rows`;

/** A file that compaction wrote. */
export type MoveTarget = Pick<DataFile, 'key' | 'partitionId' | 'rowGroups'>;

/** How a file left its table. */
export interface Departure {
  version: number;
  /** The number of its first row group in that version's row maps. Undefined if its rows were deleted. */
  movedFrom: number | undefined;
  rowGroups: number;
}

export async function registerRowMap(tx: CatalogTransaction, table: Table, fileKey: string): Promise<void> {
  const row = { key: rowMapKey(fileKey), table_id: table.id, moved_to: fileKey, changed_at_ms: Date.now() };
  await tx
    .insertInto('files')
    .values({ ...row, state: 'registered', registered_revision: REVISED.revision })
    .execute();
}

export async function recordMoves(tx: CatalogTransaction, { removed = [], added = [] }: Change, version: number) {
  const sources = removed.flatMap(({ key, movedFrom: from }) => (from === undefined ? [] : [{ key, from }]));
  if (sources.length === 0) return;
  for (const some of perStatement(sources)) {
    const branches = some.map(({ key, from }) => sql`when ${key} then ${sql.lit(from)}`);
    const keys = some.map(({ key }) => key);
    const moved_from = sql<number>`case key ${sql.join(branches, sql` `)} end`;
    await tx.updateTable('files').set({ moved_from }).where('key', 'in', keys).execute();
  }
  for (const some of perStatement(added)) {
    const keys = some.map(({ key }) => rowMapKey(key));
    await tx
      .updateTable('files')
      // With no `replaced_revision`, no hold keeps it. Any size says that its upload was finished.
      .set({ state: 'replaced', added_version: version, version, changed_at_ms: Date.now(), size_bytes: 0 })
      .where('key', 'in', keys)
      .where('state', '=', 'registered')
      .execute();
  }
}

/** By key. A file that is live, or that clean-up has taken, is left out. */
export async function departuresOf(tx: CatalogTransaction, keys: readonly string[]): Promise<Map<string, Departure>> {
  const departures = new Map<string, Departure>();
  for (const some of perStatement(keys)) {
    const rows = await tx
      .selectFrom('files')
      .select(['key', 'state', 'version', 'moved_from', 'row_groups'])
      .where('key', 'in', some)
      .execute();
    for (const { key, state, version, moved_from, row_groups } of rows) {
      if (state !== 'replaced') continue;
      const rowGroups = JSON.parse(row_groups as string).length;
      departures.set(key, { version: version as number, movedFrom: moved_from ?? undefined, rowGroups });
    }
  }
  return departures;
}

/** The files that the compaction of that version wrote, as far as their maps are left. */
export async function targetsOf(tx: CatalogTransaction, table: Table, version: number): Promise<MoveTarget[]> {
  const rows = await tx
    .selectFrom('files as map')
    .innerJoin('files as target', 'target.key', 'map.moved_to')
    .select(['target.key', 'target.partition_id', 'target.row_groups'])
    .where((where) => where.and({ 'map.table_id': table.id, 'map.state': 'replaced', 'map.version': version }))
    .execute();
  return rows.map(({ key, partition_id, row_groups }) => ({
    key,
    partitionId: partition_id,
    rowGroups: decodeRowGroups(row_groups as string),
  }));
}
