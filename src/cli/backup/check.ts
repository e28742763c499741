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

/** The latest version of a table of which the storage has every file. */
export interface WholeVersion {
  table: string;
  version: number;
  committedAtMs: number;
}

export interface Findings {
  /** The files of tables that can be queried. */
  needed: NeededFile[];
  /** Those of them that are absent, or have another size. */
  missing: NeededFile[];
  /** Of the tables that miss files, as far as they have one. */
  restorable: WholeVersion[];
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

/** `key` is that of any of the table's files. */
async function wholeVersion(
  db: Kysely<CatalogSchema>,
  { table, key }: NeededFile,
  stored: ReadonlyMap<string, number>,
): Promise<WholeVersion | undefined> {
  const tableId = db.selectFrom('files').select('table_id').where('key', '=', key);
  const files = await db
    .selectFrom('files')
    .select(['key', 'state', 'size_bytes', 'added_version', 'version'])
    .where('table_id', '=', tableId)
    .where('state', 'in', ['live', 'replaced'])
    .execute();
  const lives = files.map((file) => ({
    from: file.added_version as number,
    until: file.state === 'live' ? Number.POSITIVE_INFINITY : (file.version as number),
    isLost: !isInlineKey(file.key) && stored.get(file.key) !== file.size_bytes,
  }));
  const among = (some: typeof lives, version: number) =>
    some.filter(({ from, until }) => from <= version && version < until).length;
  const lost = lives.filter(({ isLost }) => isLost);
  const versions = await db
    .selectFrom('versions')
    .select(['version', 'committed_at_ms', 'file_count'])
    .where('table_id', '=', tableId)
    .orderBy('version', 'desc')
    .execute();
  const whole = versions.find(
    ({ version, file_count }) => among(lost, version) === 0 && among(lives, version) >= file_count,
  );
  return whole && { table, version: whole.version, committedAtMs: whole.committed_at_ms };
}

/** The catalog is read before and after the storage, so files that come and go meanwhile raise no false alarm. */
export async function checkFiles(db: Kysely<CatalogSchema>, store: ObjectStore): Promise<Findings> {
  const hasVersions = (await catalogVersion(db)) >= '110';
  const before = await readFiles(db);
  const stored = new Map<string, number>();
  for await (const { key, sizeBytes } of store.list('tables/')) stored.set(key, sizeBytes);
  const after = await readFiles(db);

  const needed = [...before].flatMap(([key, { table, sizeBytes }]) =>
    table !== null && after.get(key)?.table ? [{ table, key, sizeBytes: sizeBytes ?? 0 }] : [],
  );
  const missing = needed.filter(({ key, sizeBytes }) => stored.get(key) !== sizeBytes);
  const restorable: WholeVersion[] = [];
  for (const file of hasVersions ? new Map(missing.map((one) => [one.table, one])).values() : []) {
    const whole = await wholeVersion(db, file, stored);
    if (whole) restorable.push(whole);
  }
  return {
    needed,
    missing,
    restorable,
    unlisted: [...stored].flatMap(([key, sizeBytes]) =>
      before.has(key) || after.has(key) ? [] : [{ key, sizeBytes }],
    ),
  };
}
