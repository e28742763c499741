import { type Kysely, sql } from 'kysely';
import type { CatalogSchema } from '../schema.ts';

export async function up(db: Kysely<CatalogSchema>): Promise<void> {
  await sql`ALTER TABLE files ADD COLUMN holds_tombstones bigint NOT NULL DEFAULT 0`.execute(db);
  await sql`ALTER TABLE tables ADD COLUMN next_id text`.execute(db);
  await sql`ALTER TABLE tables ADD COLUMN claimed_by text`.execute(db);
  await sql`ALTER TABLE tables ADD COLUMN claimed_until_ms bigint`.execute(db);
}
