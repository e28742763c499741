import { type Kysely, sql } from 'kysely';
import type { CatalogSchema } from '../schema.ts';

declare module '../schema.ts' {
  interface CatalogSchema {
    /** The bytes of a Parquet file, in base64. */
    inline_files: { file_key: string; contents: string };
  }
}

export async function up(db: Kysely<CatalogSchema>): Promise<void> {
  for (const statement of [
    sql`CREATE TABLE inline_files (file_key text PRIMARY KEY REFERENCES files (key) ON DELETE CASCADE,
      contents text NOT NULL)`,
    sql`ALTER TABLE versions ADD COLUMN may_thin bigint NOT NULL DEFAULT 0`,
    sql`CREATE INDEX versions_to_thin ON versions (committed_at_ms) WHERE may_thin = 1`,
    sql`CREATE INDEX loads_of_database ON load_jobs (database_id, ended_at_ms)`,
  ]) {
    await statement.execute(db);
  }
}
