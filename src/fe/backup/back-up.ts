import { type Kysely, sql } from 'kysely';
import { connect } from '../catalog/connect.ts';
import { catalogVersion, migrate } from '../catalog/migrate.ts';
import type { CatalogSchema } from '../catalog/schema.ts';
import { type Batch, FORMAT, writeBackup } from './backup-file.ts';

/** Each batch is restored by one statement, which both databases allow over 32,000 values. */
const BATCH_ROWS = 500;

type PrimaryKeys = Map<string, string[]>;

/**
 * The tables of a catalog version, each after those that it refers to. A scratch catalog tells, so that there is no list
 * to keep up, and others' tables in the same PostgreSQL database are left out.
 */
async function tablesOf(version: string): Promise<PrimaryKeys> {
  const scratch = connect(':memory:');
  await migrate(scratch, version);
  const { rows } = await sql<{ name: string; key: string }>`
    SELECT t.name, c.name AS key FROM sqlite_master t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND t.name NOT LIKE 'kysely%' AND c.pk > 0 ORDER BY t.rowid, c.pk`.execute(scratch);
  await scratch.destroy();
  const tables: PrimaryKeys = new Map();
  for (const { name, key } of rows) tables.set(name, [...(tables.get(name) ?? []), key]);
  return tables;
}

async function* readBatches(tx: Kysely<CatalogSchema>, tables: PrimaryKeys): AsyncGenerator<Batch> {
  for (const [table, keys] of tables) {
    const key = sql.join(keys.map((column) => sql.id(column)));
    for (let after = sql``; ; ) {
      const { rows } = await sql<Batch['rows'][number]>`
        SELECT * FROM ${sql.id(table)} ${after} ORDER BY ${key} LIMIT ${sql.lit(BATCH_ROWS)}`.execute(tx);
      const last = rows.at(-1);
      if (!last) break;
      yield { table, rows };
      after = sql`WHERE (${key}) > (${sql.join(keys.map((column) => last[column]))})`;
    }
  }
}

/** Writes one snapshot of the catalog, holding up no FE. It does not migrate, so it can precede an upgrade. */
export function backUp(db: Kysely<CatalogSchema>, path: string): Promise<void> {
  const snapshot = db.transaction().setIsolationLevel('repeatable read').setAccessMode('read only');
  return snapshot.execute(async (tx) => {
    const takenAt = new Date().toISOString();
    const version = await catalogVersion(tx);
    const batches = readBatches(tx, await tablesOf(version));
    await writeBackup(path, { format: FORMAT, catalogVersion: version, takenAt }, batches);
  });
}
