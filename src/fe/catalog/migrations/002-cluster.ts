import type { Kysely } from 'kysely';

declare module '../schema.ts' {
  interface CatalogSchema {
    compute_groups: { id: number; name: string };
    backends: {
      id: number;
      host: string;
      port: number;
      compute_group_id: number;
      /** A removed BE keeps its row, so that it cannot register itself again and keeps its id if it is readmitted. */
      state: 'active' | 'decommissioning' | 'removed';
      /** 0 when nobody chose its group, so that ADD BACKEND still may. */
      tagged: 0 | 1;
    };
  }
}

export async function up(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable('compute_groups')
    .addColumn('id', 'bigint', (column) => column.primaryKey())
    .addColumn('name', 'text', (column) => column.notNull().unique())
    .execute();
  await db.schema
    .createTable('backends')
    .addColumn('id', 'bigint', (column) => column.primaryKey())
    .addColumn('host', 'text', (column) => column.notNull())
    .addColumn('port', 'bigint', (column) => column.notNull())
    .addColumn('compute_group_id', 'bigint', (column) => column.notNull())
    .addColumn('state', 'text', (column) => column.notNull())
    .addColumn('tagged', 'bigint', (column) => column.notNull())
    .addUniqueConstraint('backend_addresses', ['host', 'port'])
    .execute();
}
