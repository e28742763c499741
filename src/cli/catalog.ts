/** `bulkhead catalog`, which works on the catalog's database directly and so needs no running FE. */
import { existsSync } from 'node:fs';
import type { Kysely } from 'kysely';
import { findDamage } from '../be/cache/parquet/checksums.ts';
import { forEachConcurrently } from '../common/concurrency.ts';
import { footerChecksumOf } from '../common/file-keys.ts';
import { connect, createSqliteFile, sqlitePath } from '../fe/catalog/connect.ts';
import { canHold, dropHold as deleteHold, listHolds } from '../fe/catalog/holds.ts';
import { catalogVersion, holdsCluster } from '../fe/catalog/migrate.ts';
import type { CatalogSchema } from '../fe/catalog/schema.ts';
import type { ObjectStore } from '../storage/object-store.ts';
import { StoreOpener } from '../storage/open-store.ts';
import { backUp } from './backup/back-up.ts';
import { checkFiles, type NeededFile } from './backup/check.ts';
import { restore as restoreInto } from './backup/restore.ts';
import type { SettingsOf } from './schema.ts';
import { duration } from './value-kinds.ts';

type Settings = SettingsOf<'catalog'>;
type Storage = { storage: string; kerberosKeytab?: string };
type Database = Kysely<CatalogSchema>;
/** How much a report names. Each includes those before it. */
type Depth = 'missing' | 'unlisted' | 'damaged';

/** The exit code of a catalog whose files are missing or damaged, which scripts can tell from a command that failed. */
const NOT_WHOLE = 2;
/** Each is held in memory while it is checked. */
const CONCURRENT_FILES = 4;

function required(flags: string, value: string | undefined): string {
  if (value === undefined) throw new Error(`Give ${flags} as the FE has it, or the FE's --config`);
  return value;
}

const dataDirOf = ({ dataDir }: Settings): string => required('--data-dir or --catalog', dataDir);

const storageOf = (settings: Settings): Storage => ({ ...settings, storage: required('--storage', settings.storage) });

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

async function reportDamage(store: ObjectStore, files: readonly NeededFile[]): Promise<NeededFile[]> {
  const damaged: NeededFile[] = [];
  await forEachConcurrently(files, CONCURRENT_FILES, async (file) => {
    const damage = await findDamage(store, file.key, file.sizeBytes).catch(async (error: unknown) => {
      // Clean-up may have deleted it since the storage was listed.
      if (await store.stat(file.key)) throw error;
    });
    if (!damage) return;
    damaged.push(file);
    console.log(`damaged\t${file.key}\t${file.table}\t${damage}`);
  });
  const unchecked = files.filter(({ key }) => footerChecksumOf(key) === undefined).length;
  if (unchecked > 0) console.log(`Files with no checksums, of which only the footer was read: ${unchecked}.`);
  return damaged;
}

async function reportFiles(db: Database, { storage, kerberosKeytab }: Storage, depth: Depth): Promise<void> {
  const opener = new StoreOpener(1, { ...process.env, ...(kerberosKeytab && { KRB5_CLIENT_KTNAME: kerberosKeytab }) });
  try {
    await reportOn(db, opener.open(storage), depth);
  } finally {
    await opener.close();
  }
}

async function reportOn(db: Database, store: ObjectStore, depth: Depth): Promise<void> {
  const { needed, missing, restorable, unlisted } = await checkFiles(db, store);
  for (const { table, key } of missing) console.log(`missing\t${key}\t${table}`);
  for (const { table, version, committedAtMs } of restorable) {
    console.log(`restorable\t${version}\t${table}\t${timeOf(committedAtMs)}`);
  }
  if (depth !== 'missing') for (const { key, sizeBytes } of unlisted) console.log(`unlisted\t${key}\t${sizeBytes}`);
  if (unlisted.length > 0) console.log(`Files in the storage that the catalog does not list: ${unlisted.length}.`);
  const absent = new Set(missing);
  const present = needed.filter((file) => !absent.has(file));
  const damaged = depth === 'damaged' ? await reportDamage(store, present) : [];
  if (missing.length + damaged.length === 0) {
    const read = depth === 'damaged' ? ', and no damage was found' : '';
    return console.log(`The catalog is whole: the storage has all ${needed.length} of its files${read}.`);
  }
  for (const [fault, files] of [
    ['lacks', missing],
    ['has damage in', damaged],
  ] as const) {
    const tables = [...new Set(files.map(({ table }) => table))].join(', ');
    const share = `${files.length} of its ${needed.length} files`;
    if (files.length > 0) console.log(`The catalog is NOT whole: the storage ${fault} ${share}, in ${tables}.`);
  }
  process.exitCode = NOT_WHOLE;
}

const timeOf = (ms: number): string => new Date(ms).toISOString();

export async function backup(settings: Settings, path: string, holdFor: string): Promise<void> {
  const holdMs = duration.schema.safeParse(holdFor).data;
  if (holdMs === undefined) throw new Error(`--hold: expected ${duration.expected}, got '${holdFor}'`);
  await withCatalog(settings, async (db) => {
    const { hold, graceEndsAtMs } = await backUp(db, path, holdMs);
    if (hold) {
      return console.log(
        `Hold ${hold.id} keeps this backup's files from clean-up for ${holdFor}, until ${timeOf(hold.expires_at_ms)}.`,
      );
    }
    if (holdMs > 0) console.log('This catalog cannot hold files until an FE of this version has started on it.');
    const grace = `${timeOf(graceEndsAtMs)} (catalog_trash_expire_second)`;
    console.log(`This backup has NO hold: clean-up may delete its files after ${grace}.`);
    console.log('Those of a table that is taking a stream of small writes may go after thin_history_after_second.');
  });
}

export async function holds(settings: Settings): Promise<void> {
  await withCatalog(settings, async (db) => {
    for (const hold of canHold(await catalogVersion(db)) ? await listHolds(db) : []) {
      const path = JSON.stringify(hold.backup_path).slice(1, -1);
      console.log([hold.id, timeOf(hold.created_at_ms), timeOf(hold.expires_at_ms), path].join('\t'));
    }
  });
}

export async function dropHold(settings: Settings, id: string): Promise<void> {
  await withCatalog(settings, async (db) => {
    const found = /^\d{1,15}$/.test(id) && canHold(await catalogVersion(db)) && (await deleteHold(db, Number(id)));
    if (!found) throw new Error(`There is no hold '${id}'; bulkhead catalog holds lists them`);
    console.log(`Dropped hold ${id}. Its backup may stop being whole at any time.`);
  });
}

export async function restore(settings: Settings, path: string): Promise<void> {
  const storage = storageOf(settings);
  await withDatabase(settings.catalog ?? (await createSqliteFile(dataDirOf(settings))), async (db) => {
    const { takenAt } = await restoreInto(db, path);
    console.log(`Restored the catalog as it was at ${takenAt}.`);
    console.log('It deletes nothing from the storage until you run: SET GLOBAL disable_clean_up = false');
    await reportFiles(db, storage, 'missing');
  });
}

export async function check(settings: Settings, deep: boolean): Promise<void> {
  const storage = storageOf(settings);
  await withCatalog(settings, (db) => reportFiles(db, storage, deep ? 'damaged' : 'unlisted'));
}
