import type { Kysely } from 'kysely';

declare module '../schema.ts' {
  interface CatalogSchema {
    /** `conditions` is the JSON of a Conditions. */
    classifiers: { id: number; workload_group_id: number; conditions: string };
    /** A role that is also a workload group in every compute group. `limits` is as in workload_groups. */
    tenants: { role_id: number; limits: string };
  }
}

export async function up(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable('classifiers')
    .addColumn('id', 'bigint', (column) => column.primaryKey())
    .addColumn('workload_group_id', 'bigint', (column) =>
      column.notNull().references('workload_groups.id').onDelete('cascade'),
    )
    .addColumn('conditions', 'text', (column) => column.notNull())
    .execute();
  await db.schema
    .createTable('tenants')
    .addColumn('role_id', 'bigint', (column) => column.primaryKey().references('principals.id').onDelete('cascade'))
    .addColumn('limits', 'text', (column) => column.notNull())
    .execute();
}
