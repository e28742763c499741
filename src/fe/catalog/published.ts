/**
 * What the catalog keeps of tables that were read as Iceberg. A file that is made for such readers stays a registered
 * upload, stamped with the time until which they may need it. It gets a `content_id` once it is in the store.
 */
import { type Expression, type SqlBool, sql } from 'kysely';
import { BulkheadError } from '../../common/errors.ts';
import type { CatalogTransaction } from './catalog.ts';
import { perStatement } from './per-statement.ts';
import type { CatalogSchema } from './schema.ts';
import type { Table } from './table.ts';
import { REVISED } from './table-directory.ts';

export type PublishedSnapshot = CatalogSchema['published_snapshots'];

export interface MadeFile {
  key: string;
  contentId: string;
  sizeBytes: number;
  untilMs: number;
}

/** Of a row of `files` that was replaced. Readers are given copies of inline files, so those need not stay. */
export const isInNoPublishedSnapshot: Expression<SqlBool> = sql`(files.key like 'inline/%' or not exists (
  select 1 from published_snapshots p
  where p.table_id = files.table_id and p.version >= files.added_version and p.version < files.version))`;

/** Of a row of `files`. */
export const isOfNoPublishedTable: Expression<SqlBool> = sql`not exists (
  select 1 from published_snapshots p where p.table_id = files.table_id)`;

/** By content id. Clean-up takes no file that lasted until a running statement began. */
export async function findMadeFiles(
  tx: CatalogTransaction,
  contentIds: readonly string[],
  startedAtMs: number,
): Promise<Map<string, MadeFile>> {
  const found = new Map<string, MadeFile>();
  for (const some of perStatement(contentIds)) {
    const rows = await tx
      .selectFrom('files')
      .select(['key', 'content_id', 'size_bytes', 'state', 'changed_at_ms'])
      .where('content_id', 'in', some)
      // FEs that made the same file at once agree on one from then on.
      .orderBy('key')
      .execute();
    for (const { key, content_id, size_bytes, state, changed_at_ms: untilMs } of rows) {
      if (state !== 'registered' || untilMs < startedAtMs) continue;
      found.set(content_id as string, {
        key,
        contentId: content_id as string,
        sizeBytes: size_bytes as number,
        untilMs,
      });
    }
  }
  return found;
}

export async function registerMadeFiles(tx: CatalogTransaction, table: Table, keys: readonly string[]): Promise<void> {
  const row = { table_id: table.id, changed_at_ms: Date.now(), registered_revision: REVISED.revision };
  for (const some of perStatement(keys)) {
    await tx
      .insertInto('files')
      .values(some.map((key) => ({ ...row, key, state: 'registered' })))
      .execute();
  }
}

/** For files that are in the store, new or not. */
export async function keepMadeFiles(
  tx: CatalogTransaction,
  files: readonly MadeFile[],
  untilMs: number,
): Promise<void> {
  for (const some of perStatement(files)) {
    const values = some.map(
      ({ key, contentId, sizeBytes }) => sql`(${key}, ${contentId}, cast(${sizeBytes} as bigint))`,
    );
    const { rows } = await sql`with made (file_key, id, bytes) as (values ${sql.join(values)})
      update files set content_id = made.id, size_bytes = made.bytes,
        changed_at_ms = case when changed_at_ms > ${untilMs} then changed_at_ms else ${untilMs} end
      from made where files.key = made.file_key and state || '' = 'registered' returning files.key`.execute(tx);
    if (rows.length < some.length) {
      throw new BulkheadError('UNAVAILABLE', "Clean-up has removed some of the table's Iceberg files; try again");
    }
  }
}

export async function holdSnapshot(tx: CatalogTransaction, snapshot: PublishedSnapshot): Promise<void> {
  const { expires_at_ms } = snapshot;
  await tx
    .insertInto('published_snapshots')
    .values(snapshot)
    .onConflict((conflict) =>
      conflict
        .column('list_key')
        .doUpdateSet({ expires_at_ms })
        .where('published_snapshots.expires_at_ms', '<', expires_at_ms),
    )
    .execute();
}

/** Those before `version` that have today's definition and last until `untilMs`, newest first. A version may recur. */
export async function earlierSnapshots(
  tx: CatalogTransaction,
  { id, edition = 0 }: Table,
  { version, untilMs, count }: { version: number; untilMs: number; count: number },
): Promise<PublishedSnapshot[]> {
  const rows = await tx
    .selectFrom('published_snapshots')
    .selectAll()
    .where('table_id', '=', id)
    .where('version', '<', version)
    .orderBy('version', 'desc')
    .orderBy('list_key')
    .limit(count)
    .execute();
  return rows.filter((row) => row.edition === edition && row.expires_at_ms >= untilMs);
}

export async function forgetSnapshots(tx: CatalogTransaction, beforeMs: number): Promise<void> {
  await tx.deleteFrom('published_snapshots').where('expires_at_ms', '<', beforeMs).execute();
}
