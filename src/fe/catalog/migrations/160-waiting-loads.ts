import { type Kysely, sql } from 'kysely';

declare module '../schema.ts' {
  interface CatalogSchema {
    /** What a load that waits for its client has written. Each is a Change, as `encodeChange` gives it. */
    load_changes: { id: number; job_id: number; change: string };
  }
}

export async function up(db: Kysely<unknown>): Promise<void> {
  await sql`ALTER TABLE load_jobs ADD COLUMN expires_at_ms bigint`.execute(db);
  await sql`CREATE TABLE load_changes (id bigint PRIMARY KEY,
    job_id bigint NOT NULL REFERENCES load_jobs (id) ON DELETE CASCADE, change text NOT NULL)`.execute(db);
  await sql`CREATE INDEX changes_of_load ON load_changes (job_id)`.execute(db);
}
