import { type Kysely, sql } from 'kysely';

declare module '../schema.ts' {
  interface CatalogSchema {
    outside_catalogs: {
      id: number;
      name: string;
      comment: string;
      /** JSON: pairs of a name and a value, which is sealed if it is a secret. */
      properties: string;
      /** 1 if an administrator last set them, so that the endpoints which they name need no list. */
      is_trusted: number;
      /** Counts REFRESH statements, so that every FE notices one. */
      refreshes: number;
      created_at_ms: number;
    };
  }
}

export async function up(db: Kysely<unknown>): Promise<void> {
  await sql`CREATE TABLE outside_catalogs (id bigint PRIMARY KEY, name text NOT NULL UNIQUE, comment text NOT NULL,
    properties text NOT NULL, is_trusted integer NOT NULL, refreshes bigint NOT NULL, created_at_ms bigint NOT NULL)`.execute(
    db,
  );
  // No database could have such a name, and now it would stand for one of a catalog.
  await sql`DELETE FROM grants WHERE scope = 'data' AND object LIKE '%@%'`.execute(db);
}
