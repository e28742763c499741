import type { Kysely } from 'kysely';
import { stopCleanUp } from '../../fe/catalog/history.ts';
import { cancelJobs } from '../../fe/catalog/load-jobs.ts';
import { holdsCluster, migrate, requireKnownVersion } from '../../fe/catalog/migrate.ts';
import type { CatalogSchema } from '../../fe/catalog/schema.ts';
import { type Batch, type Header, readBackup } from './backup-file.ts';

/** Fills an empty database with all of a backup or none. It keeps its version, so the older FEs can still use it. */
export async function restore(db: Kysely<CatalogSchema>, path: string): Promise<Header> {
  const { header, batches } = await readBackup(path);
  requireKnownVersion(path, header.catalogVersion);
  if (await holdsCluster(db)) {
    throw new Error('There is a catalog here already; restore into a new --data-dir or an empty PostgreSQL database');
  }
  await migrate(db, header.catalogVersion);
  await db.transaction().execute(async (tx) => {
    const untyped = tx.withTables<Record<string, Batch['rows'][number]>>();
    for await (const { table, rows } of batches) await untyped.insertInto(table).values(rows).execute();
    await stopCleanUp(tx);
    // A backup does not hold the files of a load that was waiting for its commit.
    await cancelJobs(tx, 'The catalog was restored from a backup').execute();
    for (const table of ['frontends', 'leases'] as const) await tx.deleteFrom(table).execute();
  });
  return header;
}
