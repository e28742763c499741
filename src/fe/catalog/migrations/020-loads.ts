import type { Kysely } from 'kysely';

declare module '../schema.ts' {
  interface CatalogSchema {
    load_jobs: {
      id: number;
      database_id: number;
      label: string;
      /** The account that started it, which may have been dropped since. Null if that is not known. */
      owner_id: number | null;
      type: 'STREAM' | 'BROKER' | 'INSERT';
      state: 'PENDING' | 'LOADING' | 'PRECOMMITTED' | 'FINISHED' | 'CANCELLED';
      /** The gRPC address of the FE that runs it. */
      frontend: string;
      created_at_ms: number;
      ended_at_ms: number | null;
      /** A JobDescription and a JobProgress, in JSON. */
      description: string;
      progress: string;
      error: string | null;
      /** Set once it waits for its client, and so outlives its FE. */
      expires_at_ms?: number | null;
    };
    /** One for each FE. Until it expires, the FE may read or commit any file that changed at or after `since_ms`. */
    leases: { frontend: string; since_ms: number; expires_at_ms: number };
  }
}

export async function up(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable('load_jobs')
    .addColumn('id', 'bigint', (column) => column.primaryKey())
    .addColumn('database_id', 'bigint', (column) => column.notNull().references('databases.id').onDelete('cascade'))
    .addColumn('label', 'text', (column) => column.notNull())
    .addColumn('type', 'text', (column) => column.notNull())
    .addColumn('state', 'text', (column) => column.notNull())
    .addColumn('frontend', 'text', (column) => column.notNull())
    .addColumn('created_at_ms', 'bigint', (column) => column.notNull())
    .addColumn('ended_at_ms', 'bigint')
    .addColumn('description', 'text', (column) => column.notNull())
    .addColumn('progress', 'text', (column) => column.notNull())
    .addColumn('error', 'text')
    .execute();
  await db.schema.createIndex('load_labels').on('load_jobs').columns(['database_id', 'label']).execute();
  await db.schema.createIndex('loads_by_end').on('load_jobs').column('ended_at_ms').execute();
  await db.schema
    .createTable('leases')
    .addColumn('frontend', 'text', (column) => column.primaryKey())
    .addColumn('since_ms', 'bigint', (column) => column.notNull())
    .addColumn('expires_at_ms', 'bigint', (column) => column.notNull())
    .execute();
  await db.schema.createIndex('files_by_age').on('files').columns(['state', 'changed_at_ms']).execute();
}
