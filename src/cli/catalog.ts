/** `bulkhead catalog`, which works on the catalog's database directly and so needs no running FE. */
import { existsSync } from 'node:fs';
import type { Kysely } from 'kysely';
import { backUp } from '../fe/backup/back-up.ts';
import { checkFiles } from '../fe/backup/check.ts';
import { restore as restoreInto } from '../fe/backup/restore.ts';
import { connect, createSqliteFile, sqlitePath } from '../fe/catalog/connect.ts';
import { holdsCluster } from '../fe/catalog/migrate.ts';
import type { CatalogSchema } from '../fe/catalog/schema.ts';
import { StoreOpener } from '../storage/open-store.ts';
import type { SettingsOf } from './schema.ts';

type Settings = SettingsOf<'catalog'>;
type Database = Kysely<CatalogSchema>;

/** The exit code of a catalog that lacks files, which scripts can tell from a command that failed. */
const NOT_WHOLE = 2;

function required(flags: string, value: string | undefined): string {
  if (value === undefined) throw new Error(`Give ${flags} as the FE has it, or the FE's --config`);
  return value;
}

const dataDirOf = ({ dataDir }: Settings): string => required('--data-dir or --catalog', dataDir);

async function withDatabase(location: string, work: (db: Database) => Promise<void>): Promise<void> {
  const db = connect(location);
  await work(db).finally(() => db.destroy());
}

async function withCatalog(settings: Settings, work: (db: Database) => Promise<void>): Promise<void> {
  const location = settings.catalog ?? sqlitePath(dataDirOf(settings));
  const absent = new Error(`There is no catalog in ${settings.catalog ? 'that database' : settings.dataDir}`);
  if (!settings.catalog && !existsSync(location)) throw absent;
  await withDatabase(location, async (db) => ((await holdsCluster(db)) ? work(db) : Promise.reject(absent)));
}

async function reportFiles(db: Database, storage: string, listsUnlisted: boolean): Promise<void> {
  const opener = new StoreOpener();
  const { neededFiles, missing, unlisted } = await checkFiles(db, opener.open(storage)).finally(() => opener.close());
  for (const { table, key } of missing) console.log(`missing\t${key}\t${table}`);
  if (listsUnlisted) for (const { key, sizeBytes } of unlisted) console.log(`unlisted\t${key}\t${sizeBytes}`);
  if (unlisted.length > 0) console.log(`Files in the storage that the catalog does not list: ${unlisted.length}.`);
  if (missing.length === 0)
    return console.log(`The catalog is whole: the storage has all ${neededFiles} of its files.`);
  const tables = [...new Set(missing.map(({ table }) => table))].join(', ');
  console.log(
    `The catalog is NOT whole: the storage lacks ${missing.length} of its ${neededFiles} files, in ${tables}.`,
  );
  process.exitCode = NOT_WHOLE;
}

export async function backup(settings: Settings, path: string): Promise<void> {
  await withCatalog(settings, (db) => backUp(db, path));
}

export async function restore(settings: Settings, path: string): Promise<void> {
  const storage = required('--storage', settings.storage);
  await withDatabase(settings.catalog ?? (await createSqliteFile(dataDirOf(settings))), async (db) => {
    const { takenAt } = await restoreInto(db, path);
    console.log(`Restored the catalog as it was at ${takenAt}.`);
    console.log('It deletes nothing from the storage until you run: SET GLOBAL disable_clean_up = false');
    await reportFiles(db, storage, false);
  });
}

export async function check(settings: Settings): Promise<void> {
  const storage = required('--storage', settings.storage);
  await withCatalog(settings, (db) => reportFiles(db, storage, true));
}
