import { type Kysely, type Migration, Migrator } from 'kysely';
import { BulkheadError } from '../../common/errors.ts';
import * as tables from './migrations/001-tables.ts';
import * as cluster from './migrations/002-cluster.ts';
import * as accounts from './migrations/003-accounts.ts';
import * as variables from './migrations/004-variables.ts';
import * as workloadGroups from './migrations/005-workload-groups.ts';
import * as loads from './migrations/020-loads.ts';
import * as warmUp from './migrations/030-warm-up.ts';
import * as tenants from './migrations/040-tenants.ts';
import * as tableRevisions from './migrations/050-table-revisions.ts';
import * as holdsAndHistory from './migrations/060-holds-and-history.ts';
import * as ownership from './migrations/070-ownership.ts';
import * as jobs from './migrations/090-jobs.ts';
import * as oneEngine from './migrations/100-one-engine.ts';
import * as versions from './migrations/110-versions.ts';
import * as partitions from './migrations/120-partitions.ts';
import * as keys from './migrations/130-keys.ts';
import * as smallCommits from './migrations/150-small-commits.ts';
import * as waitingLoads from './migrations/160-waiting-loads.ts';
import * as tasks from './migrations/200-tasks.ts';
import * as published from './migrations/210-published.ts';
import * as outsideCatalogs from './migrations/220-outside-catalogs.ts';
import * as identity from './migrations/250-identity.ts';
import * as policies from './migrations/260-policies.ts';
import * as brokerLoads from './migrations/270-broker-loads.ts';
import { markChanged } from './revisions.ts';
import type { CatalogSchema } from './schema.ts';

/** Applied in the order of their names. A released migration never changes. */
export const MIGRATIONS: Record<string, Migration> = {
  '001-tables': tables,
  '002-cluster': cluster,
  '003-accounts': accounts,
  '004-variables': variables,
  '005-workload-groups': workloadGroups,
  '020-loads': loads,
  '030-warm-up': warmUp,
  '040-tenants': tenants,
  '050-table-revisions': tableRevisions,
  '060-holds-and-history': holdsAndHistory,
  '070-ownership': ownership,
  '090-jobs': jobs,
  '100-one-engine': oneEngine,
  '110-versions': versions,
  '120-partitions': partitions,
  '130-keys': keys,
  '150-small-commits': smallCommits,
  '160-waiting-loads': waitingLoads,
  '200-tasks': tasks,
  '210-published': published,
  '220-outside-catalogs': outsideCatalogs,
  '250-identity': identity,
  '260-policies': policies,
  '270-broker-loads': brokerLoads,
};

/** Changed by every migration, so that FEs which are already running notice. */
export const SCHEMA_TOPIC = 'schema';

export function requireKnownVersion(what: string, version: string): void {
  if (Object.hasOwn(MIGRATIONS, version)) return;
  const versions = `its version is ${version}, and this one knows up to ${Object.keys(MIGRATIONS).at(-1)}`;
  throw new BulkheadError('UNAVAILABLE', `${what} was written by a newer Bulkhead (${versions}); upgrade this one`);
}

/** The name of the catalog's last migration. Throws if this program does not have it. */
export async function catalogVersion(db: Kysely<CatalogSchema>): Promise<string> {
  const { name } = await db
    .selectFrom('kysely_migration')
    .select('name')
    .orderBy('name', 'desc')
    .limit(1)
    .executeTakeFirstOrThrow();
  requireKnownVersion('The catalog', name);
  return name;
}

/** False for a database that no FE has started on. */
export async function holdsCluster(db: Kysely<CatalogSchema>): Promise<boolean> {
  const hasTable = (await db.introspection.getTables()).some(({ name }) => name === 'cluster');
  return hasTable && (await db.selectFrom('cluster').selectAll().executeTakeFirst()) !== undefined;
}

/** It first takes the writers' lock, so no write of a running FE straddles it. */
function announced({ up }: Migration): Migration {
  return {
    async up(tx: Kysely<CatalogSchema>): Promise<void> {
      if (await holdsCluster(tx)) await markChanged(tx, [SCHEMA_TOPIC]);
      await up(tx);
    },
  };
}

/** Brings the catalog up to date, or up to `version`, in one transaction and under a lock that other FEs wait for. */
export async function migrate(db: Kysely<CatalogSchema>, version?: string): Promise<void> {
  const wanted = Object.entries(MIGRATIONS).filter(([name]) => version === undefined || name <= version);
  const migrations = Object.fromEntries(wanted.map(([name, migration]) => [name, announced(migration)]));
  const { error } = await new Migrator({ db, provider: { getMigrations: async () => migrations } }).migrateToLatest();
  if (!error) return;
  if (error instanceof Error && /previously executed migration .* is missing/.test(error.message)) {
    await catalogVersion(db);
  }
  throw error;
}
