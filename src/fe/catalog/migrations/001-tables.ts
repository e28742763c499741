import type { Generated, Kysely } from 'kysely';

declare module '../schema.ts' {
  interface CatalogSchema {
    databases: { id: number; name: string };
    /** `definition` is a TableDefinition in JSON. A dropped table keeps its row, and so its files, with no database. */
    tables: {
      /** No FE has taken this AUTO_INCREMENT id or any above it. In decimal digits. */
      next_id: Generated<string | null>;
      /** A commit that others should wait for, having lost to them several times. */
      claimed_by: Generated<string | null>;
      claimed_until_ms: Generated<number | null>;
      id: number;
      database_id: number | null;
      name: string;
      definition: string;
      version: number;
      created_at_ms: number;
      dropped_at_ms: number | null;
      /** The database that it was dropped from, while it can be recovered. */
      recoverable_in: string | null;
      /** Grows when its name, database or definition changes. */
      revision: Generated<number>;
      /** The version that last changed its partitions, and the last id that one was given. */
      layout_version: Generated<number>;
      last_partition_id: Generated<number>;
    };
    files: {
      key: string;
      table_id: number;
      state: 'registered' | 'live' | 'replaced' | 'claimed';
      changed_at_ms: number;
      /** The table version that last made the file live, or that replaced it. */
      version: number | null;
      added_version: number | null;
      partition_id: Generated<number>;
      /** Of a file that compaction replaced: the number of its first row group in that version's row maps. */
      moved_from: number | null;
      /** Of a row map, which is never live: the key of the file whose rows it describes. */
      moved_to: string | null;
      /** Of a file that was made for Iceberg readers, and is never live: a hash of what it was made from. */
      content_id: string | null;
      size_bytes: number | null;
      row_groups: string | null;
      /** Of the table's definition, as its writer saw it. */
      edition: Generated<number>;
      holds_tombstones: Generated<number>;
      /** The compute group that wrote it. */
      compute_group_id: number | null;
      /** The catalog's revisions at those moments, for holds. Each is 0 if that was before there were holds. */
      registered_revision: Generated<number>;
      replaced_revision: Generated<number>;
    };
  }
}

export async function up(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable('cluster')
    .addColumn('singleton', 'bigint', (column) => column.primaryKey())
    .addColumn('cluster_id', 'text', (column) => column.notNull())
    .addColumn('counter', 'bigint', (column) => column.notNull())
    .execute();
  await db.schema
    .createTable('revisions')
    .addColumn('topic', 'text', (column) => column.primaryKey())
    .addColumn('revision', 'bigint', (column) => column.notNull())
    .execute();
  await db.schema.createIndex('revisions_in_order').on('revisions').column('revision').execute();
  await db.schema
    .createTable('databases')
    .addColumn('id', 'bigint', (column) => column.primaryKey())
    .addColumn('name', 'text', (column) => column.notNull().unique())
    .execute();
  await db.schema
    .createTable('tables')
    .addColumn('id', 'bigint', (column) => column.primaryKey())
    .addColumn('database_id', 'bigint', (column) => column.references('databases.id'))
    .addColumn('name', 'text', (column) => column.notNull())
    .addColumn('definition', 'text', (column) => column.notNull())
    .addColumn('version', 'bigint', (column) => column.notNull())
    .addColumn('created_at_ms', 'bigint', (column) => column.notNull())
    .addColumn('dropped_at_ms', 'bigint')
    .addColumn('recoverable_in', 'text')
    .addUniqueConstraint('table_names', ['database_id', 'name'])
    .execute();
  await db.schema
    .createTable('files')
    .addColumn('key', 'text', (column) => column.primaryKey())
    .addColumn('table_id', 'bigint', (column) => column.notNull().references('tables.id'))
    .addColumn('state', 'text', (column) => column.notNull())
    .addColumn('changed_at_ms', 'bigint', (column) => column.notNull())
    .addColumn('version', 'bigint')
    .addColumn('size_bytes', 'bigint')
    .addColumn('row_groups', 'text')
    .execute();
  await db.schema.createIndex('files_of_table').on('files').columns(['table_id', 'state', 'version']).execute();
}
