/** Compares the files that the catalog lists with those in the storage. */

import type { Kysely } from 'kysely';
import { isInlineKey } from '../../common/file-keys.ts';
import { catalogVersion } from '../../fe/catalog/migrate.ts';
import type { CatalogSchema } from '../../fe/catalog/schema.ts';
import type { ObjectStore } from '../../storage/object-store.ts';

export interface NeededFile {
  table: string;
  key: string;
  sizeBytes: number;
}

export interface Findings {
  /** The files of tables that can be queried. */
  needed: NeededFile[];
  /** Those of them that are absent, or have another size. */
  missing: NeededFile[];
  /** Objects that the catalog does not know, as when they were written after its backup. */
  unlisted: { key: string; sizeBytes: number }[];
}

/** By key. `table` is null for a file that no query can need. */
async function readFiles(
  db: Kysely<CatalogSchema>,
): Promise<Map<string, { table: string | null; sizeBytes: number | null }>> {
  const rows = await db
    .selectFrom('files')
    .innerJoin('tables', 'tables.id', 'files.table_id')
    .leftJoin('databases', 'databases.id', 'tables.database_id')
    .select(['key', 'state', 'size_bytes', 'tables.name', 'databases.name as database'])
    .execute();
  return new Map(
    rows
      .filter(({ key }) => !isInlineKey(key))
      .map(({ key, state, size_bytes, name, database }) => [
        key,
        { table: state === 'live' && database !== null ? `${database}.${name}` : null, sizeBytes: size_bytes },
      ]),
  );
}

/** The catalog is read before and after the storage, so files that come and go meanwhile raise no false alarm. */
export async function checkFiles(db: Kysely<CatalogSchema>, store: ObjectStore): Promise<Findings> {
  await catalogVersion(db);
  const before = await readFiles(db);
  const stored = new Map<string, number>();
  for await (const { key, sizeBytes } of store.list('tables/')) stored.set(key, sizeBytes);
  const after = await readFiles(db);

  const needed = [...before].flatMap(([key, { table, sizeBytes }]) =>
    table !== null && after.get(key)?.table ? [{ table, key, sizeBytes: sizeBytes ?? 0 }] : [],
  );
  return {
    needed,
    missing: needed.filter(({ key, sizeBytes }) => stored.get(key) !== sizeBytes),
    unlisted: [...stored].flatMap(([key, sizeBytes]) =>
      before.has(key) || after.has(key) ? [] : [{ key, sizeBytes }],
    ),
  };
}
