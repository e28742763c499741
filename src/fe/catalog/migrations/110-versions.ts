import { type Generated, type Kysely, sql } from 'kysely';
import type { CatalogSchema } from '../schema.ts';

declare module '../schema.ts' {
  interface CatalogSchema {
    /** One for each commit. Any but a table's last may be removed, and that version can then no longer be read. */
    versions: {
      table_id: number;
      version: number;
      /** The catalog's, which orders the commits of different tables. */
      revision: number;
      committed_at_ms: number;
      operation: string;
      /** Empty if it is not known. */
      user_name: string;
      added_rows: number;
      deleted_rows: number;
      /** What the table then had. */
      row_count: number;
      file_count: number;
      /** 1 for a small commit, or a compaction, that thinning has yet to look at. */
      may_thin: Generated<number>;
    };
    /** A file's deleted rows at a version follow from its rows here up to that version, in order. */
    deletes: {
      file_key: string;
      version: number;
      table_id: number;
      /** A file that is restored has `all` from when it was replaced, and then `exactly`. */
      kind: 'more' | 'exactly' | 'all';
      /** As `encodeDeletes` writes them. */
      positions: string;
    };
  }
}

const FILES_PER_STEP = 1000;

async function countRows(db: Kysely<CatalogSchema>): Promise<Map<number, number>> {
  const rowsByTable = new Map<number, number>();
  const live = db.selectFrom('files').select(['key', 'table_id', 'row_groups']).where('state', '=', 'live');
  for (let after: string | undefined = ''; after !== undefined; ) {
    const files: { key: string; table_id: number; row_groups: string | null }[] = await live
      .where('key', '>', after)
      .orderBy('key')
      .limit(FILES_PER_STEP)
      .execute();
    for (const { table_id, row_groups } of files) {
      const groups: { rowCount: number }[] = JSON.parse(row_groups ?? '[]');
      const rows = groups.reduce((sum, { rowCount }) => sum + rowCount, 0);
      rowsByTable.set(table_id, (rowsByTable.get(table_id) ?? 0) + rows);
    }
    after = files.at(-1)?.key;
  }
  return rowsByTable;
}

export async function up(db: Kysely<CatalogSchema>): Promise<void> {
  for (const statement of [
    sql`ALTER TABLE files ADD COLUMN added_version bigint`,
    sql`ALTER TABLE files ADD COLUMN partition_id bigint NOT NULL DEFAULT 0`,
    sql`ALTER TABLE files ADD COLUMN moved_from bigint`,
    sql`ALTER TABLE files ADD COLUMN moved_to text`,
    // When a replaced file was added is not known, so it is live in no version.
    sql`UPDATE files SET added_version = version`,
    sql`CREATE TABLE versions (table_id bigint NOT NULL REFERENCES tables (id) ON DELETE CASCADE,
      version bigint NOT NULL, revision bigint NOT NULL, committed_at_ms bigint NOT NULL, operation text NOT NULL,
      user_name text NOT NULL, added_rows bigint NOT NULL, deleted_rows bigint NOT NULL, row_count bigint NOT NULL,
      file_count bigint NOT NULL, PRIMARY KEY (table_id, version))`,
    sql`CREATE INDEX versions_by_age ON versions (committed_at_ms)`,
    sql`CREATE TABLE deletes (file_key text NOT NULL REFERENCES files (key) ON DELETE CASCADE, version bigint NOT NULL,
      table_id bigint NOT NULL, kind text NOT NULL, positions text NOT NULL, PRIMARY KEY (file_key, version))`,
    sql`CREATE INDEX deletes_of_table ON deletes (table_id, version)`,
    sql`INSERT INTO versions SELECT id, version, 0, ${sql.lit(Date.now())}, 'UPGRADE', '', 0, 0, 0,
      (SELECT count(*) FROM files WHERE table_id = tables.id AND state = 'live') FROM tables WHERE version > 0`,
  ]) {
    await statement.execute(db);
  }
  for (const [id, row_count] of await countRows(db)) {
    await db.updateTable('versions').set({ row_count }).where('table_id', '=', id).execute();
  }
}
