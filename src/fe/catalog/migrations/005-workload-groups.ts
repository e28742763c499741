import type { Kysely } from 'kysely';

declare module '../schema.ts' {
  interface CatalogSchema {
    /** A compute group's `normal` has a row only once it has been altered. */
    workload_groups: {
      id: number;
      compute_group_id: number;
      name: string;
      /** JSON of the WorkloadLimits that have been set. */
      limits: string;
    };
  }
}

export async function up(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable('workload_groups')
    .addColumn('id', 'bigint', (column) => column.primaryKey())
    .addColumn('compute_group_id', 'bigint', (column) =>
      column.notNull().references('compute_groups.id').onDelete('cascade'),
    )
    .addColumn('name', 'text', (column) => column.notNull())
    .addColumn('limits', 'text', (column) => column.notNull())
    .addUniqueConstraint('workload_group_names', ['compute_group_id', 'name'])
    .execute();
}
