import { type Kysely, type Migration, Migrator } from 'kysely';
import * as tables from './migrations/001-tables.ts';
import * as cluster from './migrations/002-cluster.ts';
import * as accounts from './migrations/003-accounts.ts';
import * as variables from './migrations/004-variables.ts';
import * as workloadGroups from './migrations/005-workload-groups.ts';
import * as loads from './migrations/020-loads.ts';
import * as warmUp from './migrations/030-warm-up.ts';
import * as tenants from './migrations/040-tenants.ts';
import type { CatalogSchema } from './schema.ts';

/** Applied in the order of their names. A released migration never changes. */
const MIGRATIONS: Record<string, Migration> = {
  '001-tables': tables,
  '002-cluster': cluster,
  '003-accounts': accounts,
  '004-variables': variables,
  '020-loads': loads,
  '030-warm-up': warmUp,
  '005-workload-groups': workloadGroups,
  '040-tenants': tenants,
};

/** Brings the catalog up to date in one transaction, under a lock that other FEs wait for. */
export async function migrate(db: Kysely<CatalogSchema>): Promise<void> {
  const migrator = new Migrator({ db, provider: { getMigrations: async () => MIGRATIONS } });
  const { error } = await migrator.migrateToLatest();
  if (error instanceof Error && /previously executed migration .* is missing/.test(error.message)) {
    throw new Error('The catalog was written by a newer Bulkhead; upgrade this FE', { cause: error });
  }
  if (error) throw error;
}
