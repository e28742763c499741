import { type Kysely, sql } from 'kysely';

declare module '../schema.ts' {
  interface CatalogSchema {
    /** A version that an Iceberg reader was given. Clean-up spares its files until it expires. */
    published_snapshots: {
      /** Of its manifest list. */
      list_key: string;
      table_id: number;
      version: number;
      /** Of the table's definition. */
      edition: number;
      /** As Iceberg's JSON. */
      snapshot: string;
      expires_at_ms: number;
    };
  }
}

export async function up(db: Kysely<unknown>): Promise<void> {
  for (const statement of [
    sql`ALTER TABLE files ADD COLUMN content_id text`,
    sql`CREATE INDEX files_by_content ON files (content_id) WHERE content_id IS NOT NULL`,
    sql`CREATE TABLE published_snapshots (list_key text PRIMARY KEY REFERENCES files (key) ON DELETE CASCADE,
      table_id bigint NOT NULL, version bigint NOT NULL, edition bigint NOT NULL, snapshot text NOT NULL,
      expires_at_ms bigint NOT NULL)`,
    sql`CREATE INDEX published_of_table ON published_snapshots (table_id, version)`,
    sql`CREATE INDEX published_by_expiry ON published_snapshots (expires_at_ms)`,
  ]) {
    await statement.execute(db);
  }
}
