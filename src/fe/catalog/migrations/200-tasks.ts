import { type Kysely, sql } from 'kysely';

declare module '../schema.ts' {
  interface CatalogSchema {
    /** The catalog's revision when each partition's rows last changed. See row-changes.ts for the ids below 1. */
    row_changes: { table_id: number; partition_id: number; revision: number };
    /** A part of a materialized view has the rows that its query gave at this revision. */
    view_parts: { table_id: number; key: string; revision: number };
    /** The runs of a scheduled statement, or the refreshes of a materialized view. */
    job_runs: {
      id: number;
      job_id: number;
      status: 'PENDING' | 'RUNNING' | 'SUCCESS' | 'FAILED' | 'CANCELED';
      /** Both are JSON. */
      request: string;
      outcome: string;
      message: string;
      query_id: string;
      created_at_ms: number;
      started_at_ms: number | null;
      finished_at_ms: number | null;
    };
  }
}

export async function up(db: Kysely<unknown>): Promise<void> {
  for (const statement of [
    sql`CREATE TABLE row_changes (table_id bigint NOT NULL REFERENCES tables (id) ON DELETE CASCADE,
      partition_id bigint NOT NULL, revision bigint NOT NULL, PRIMARY KEY (table_id, partition_id))`,
    sql`CREATE TABLE view_parts (table_id bigint NOT NULL REFERENCES tables (id) ON DELETE CASCADE,
      key text NOT NULL, revision bigint NOT NULL, PRIMARY KEY (table_id, key))`,
    sql`CREATE TABLE job_runs (id bigint PRIMARY KEY, job_id bigint NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
      status text NOT NULL, request text NOT NULL, outcome text NOT NULL, message text NOT NULL, query_id text NOT NULL,
      created_at_ms bigint NOT NULL, started_at_ms bigint, finished_at_ms bigint)`,
    sql`CREATE INDEX runs_of_job ON job_runs (job_id, id)`,
  ]) {
    await statement.execute(db);
  }
}
