import type { Kysely } from 'kysely';

declare module '../schema.ts' {
  interface CatalogSchema {
    /** The FEs that share this catalog. Each renews its own row while it runs. */
    frontends: { address: string; storage_url: string; started_at_ms: number; renewed_at_ms: number };
  }
}

export async function up(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable('frontends')
    .addColumn('address', 'text', (column) => column.primaryKey())
    .addColumn('storage_url', 'text', (column) => column.notNull())
    .addColumn('started_at_ms', 'bigint', (column) => column.notNull())
    .addColumn('renewed_at_ms', 'bigint', (column) => column.notNull())
    .execute();
}
