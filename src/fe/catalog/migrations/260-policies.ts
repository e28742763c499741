import type { Kysely } from 'kysely';

declare module '../schema.ts' {
  interface CatalogSchema {
    /** Row policies and masks. One that a swap has copied to another table keeps its id. */
    policies: { table_id: number; id: number; principal_id: number; name: string; definition: string };
    /** The tables and views that a materialized view has ever been refreshed from, with a JSON list of the fields read. */
    view_sources: { table_id: number; view_id: number; field_ids: string };
    /** A materialized view holds what this policy hides. It outlives the policy's table. */
    seals: { view_id: number; policy_id: number; principal_id: number; kind: 'row' | 'mask' };
  }
}

export async function up({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable('policies')
    .addColumn('table_id', 'bigint', (column) => column.references('tables.id').onDelete('cascade'))
    .addColumn('id', 'bigint')
    .addColumn('principal_id', 'bigint', (column) => column.notNull().references('principals.id').onDelete('cascade'))
    .addColumn('name', 'text', (column) => column.notNull())
    .addColumn('definition', 'text', (column) => column.notNull())
    .addPrimaryKeyConstraint('policies_key', ['table_id', 'id'])
    .execute();
  await schema
    .createTable('view_sources')
    .addColumn('table_id', 'bigint', (column) => column.references('tables.id').onDelete('cascade'))
    .addColumn('view_id', 'bigint', (column) => column.references('tables.id').onDelete('cascade'))
    .addColumn('field_ids', 'text', (column) => column.notNull())
    .addPrimaryKeyConstraint('view_sources_key', ['table_id', 'view_id'])
    .execute();
  await schema
    .createTable('seals')
    .addColumn('view_id', 'bigint', (column) => column.references('tables.id').onDelete('cascade'))
    .addColumn('policy_id', 'bigint')
    .addColumn('principal_id', 'bigint', (column) => column.notNull().references('principals.id').onDelete('cascade'))
    .addColumn('kind', 'text', (column) => column.notNull())
    .addPrimaryKeyConstraint('seals_key', ['view_id', 'policy_id'])
    .execute();
}
