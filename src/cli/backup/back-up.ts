import { resolve } from 'node:path';
import { type Kysely, sql } from 'kysely';
import { messageOf } from '../../common/errors.ts';
import { connect } from '../../fe/catalog/connect.ts';
import { canHold, dropHold, type Hold, narrowHold, placeHold } from '../../fe/catalog/holds.ts';
import { catalogVersion, migrate } from '../../fe/catalog/migrate.ts';
import type { CatalogSchema } from '../../fe/catalog/schema.ts';
import { readGlobalVariables } from '../../fe/state/session/global-variables.ts';
import { type Batch, FORMAT, writeBackup } from './backup-file.ts';

/** Each batch is restored by one statement, which both databases allow over 32,000 values. */
const BATCH_ROWS = 500;
/** A row of these can take hundreds of kilobytes. */
const WIDE_TABLES = ['deletes', 'inline_files'];
const BATCH_WIDE_ROWS = 50;

type PrimaryKeys = Map<string, string[]>;

/**
 * The tables of a catalog version, each after those that it refers to. A scratch catalog tells, so that there is no list
 * to keep up, and others' tables in the same PostgreSQL database are left out. So is `history`, which is one database's.
 */
async function tablesOf(version: string): Promise<PrimaryKeys> {
  const scratch = connect(':memory:');
  await migrate(scratch, version);
  const { rows } = await sql<{ name: string; key: string }>`
    SELECT t.name, c.name AS key FROM sqlite_master t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND t.name NOT LIKE 'kysely%' AND t.name != 'history' AND c.pk > 0
    ORDER BY t.rowid, c.pk`.execute(scratch);
  await scratch.destroy();
  const tables: PrimaryKeys = new Map();
  for (const { name, key } of rows) tables.set(name, [...(tables.get(name) ?? []), key]);
  return tables;
}

async function* readBatches(tx: Kysely<CatalogSchema>, tables: PrimaryKeys): AsyncGenerator<Batch> {
  for (const [table, keys] of tables) {
    const key = sql.join(keys.map((column) => sql.id(column)));
    const batchRows = WIDE_TABLES.includes(table) ? BATCH_WIDE_ROWS : BATCH_ROWS;
    for (let after = sql``; ; ) {
      const { rows } = await sql<Batch['rows'][number]>`
        SELECT * FROM ${sql.id(table)} ${after} ORDER BY ${key} LIMIT ${sql.lit(batchRows)}`.execute(tx);
      const last = rows.at(-1);
      if (!last) break;
      yield { table, rows };
      after = sql`WHERE (${key}) > (${sql.join(keys.map((column) => last[column]))})`;
    }
  }
}

export interface Protection {
  /** Undefined if none was asked for, or the catalog's version has none. */
  hold?: Hold;
  /** The end of the grace period, before which clean-up deletes none of the backup's files anyway. */
  graceEndsAtMs: number;
}

/** Holds up no FE. */
function writeSnapshot(db: Kysely<CatalogSchema>, path: string): Promise<{ revision: number; graceEndsAtMs: number }> {
  const snapshot = db.transaction().setIsolationLevel('repeatable read').setAccessMode('read only');
  return snapshot.execute(async (tx) => {
    const takenAt = new Date();
    const version = await catalogVersion(tx);
    const { counter } = await tx.selectFrom('cluster').select('counter').executeTakeFirstOrThrow();
    const graceMs = 1000 * (await readGlobalVariables(tx)).get('catalog_trash_expire_second');
    const batches = readBatches(tx, await tablesOf(version));
    await writeBackup(path, { format: FORMAT, catalogVersion: version, takenAt: takenAt.toISOString() }, batches);
    return { revision: counter, graceEndsAtMs: takenAt.getTime() + graceMs };
  });
}

/** It does not migrate, so it can precede an upgrade. With a `holdMs` of 0 it only reads the catalog. */
export async function backUp(db: Kysely<CatalogSchema>, path: string, holdMs = 0): Promise<Protection> {
  if (holdMs === 0 || !canHold(await catalogVersion(db))) return writeSnapshot(db, path);
  const hold = await placeHold(db, resolve(path), holdMs).catch((cause: unknown) => {
    throw new Error(`Cannot hold the backup's files: ${messageOf(cause)}. With --hold 0 the catalog is only read`, {
      cause,
    });
  });
  const { revision, graceEndsAtMs } = await writeSnapshot(db, path).catch(async (error: unknown) => {
    await dropHold(db, hold.id).catch(() => {});
    throw error;
  });
  // If this fails the backup is still good, and its hold only keeps more files than it needs.
  await narrowHold(db, hold.id, revision).catch(() => {});
  return { hold, graceEndsAtMs };
}
