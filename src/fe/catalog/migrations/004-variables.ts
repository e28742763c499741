import type { Kysely } from 'kysely';

declare module '../schema.ts' {
  interface CatalogSchema {
    global_variables: { name: string; value: string };
  }
}

export async function up(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable('global_variables')
    .addColumn('name', 'text', (column) => column.primaryKey())
    .addColumn('value', 'text', (column) => column.notNull())
    .execute();
}
