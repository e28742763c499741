/**
 * The catalog's tables. A migration adds its own by merging into this interface. Columns are `text` or `bigint`, which
 * mean the same on SQLite and PostgreSQL; a bigint is read as a number. Each has a primary key, which a backup reads by.
 */
export interface CatalogSchema {
  /** One row. `counter` gives out revisions and ids, and updating it is the lock that orders all writers. */
  cluster: { singleton: 1; cluster_id: string; counter: number };
  /** The revision at which each topic last changed. */
  revisions: { topic: string; revision: number };
  /** The migrations that have been applied. Kysely keeps it. */
  kysely_migration: { name: string };
}
