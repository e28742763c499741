import { type Kysely, sql } from 'kysely';

/** The console lists these every few seconds, and they are few among the Stream Loads. */
export async function up(db: Kysely<unknown>): Promise<void> {
  await sql`CREATE INDEX broker_loads ON load_jobs (id) WHERE type = 'BROKER'`.execute(db);
}
