import { type Kysely, sql } from 'kysely';

declare module '../schema.ts' {
  interface CatalogSchema {
    /** Background work that outlives an FE, and its history. */
    jobs: {
      id: number;
      kind: string;
      /** The account that started it, which may have been dropped since. Null if that is not known. */
      owner_id: number | null;
      /** Both are JSON, which only its kind reads. */
      spec: string;
      progress: string;
      /** As in Doris, a job that fails is CANCELLED, and its message says why. */
      status: 'PENDING' | 'RUNNING' | 'PAUSED' | 'FINISHED' | 'CANCELLED';
      message: string;
      created_at_ms: number;
      /** When its latest step started, and when that ended. */
      started_at_ms: number | null;
      finished_at_ms: number | null;
    };
    /** The FE that runs the jobs of each kind. */
    job_leases: { kind: string; holder: string; until_ms: number };
  }
}

export async function up(db: Kysely<unknown>): Promise<void> {
  await sql`CREATE TABLE jobs (id bigint PRIMARY KEY, kind text NOT NULL, owner_id bigint, spec text NOT NULL,
    progress text NOT NULL, status text NOT NULL, message text NOT NULL, created_at_ms bigint NOT NULL,
    started_at_ms bigint, finished_at_ms bigint)`.execute(db);
  await sql`CREATE TABLE job_leases (kind text PRIMARY KEY, holder text NOT NULL, until_ms bigint NOT NULL)`.execute(
    db,
  );
  await sql`INSERT INTO jobs SELECT id, 'warm up', owner_id, spec,
    '{"coveredUntilMs":' || covered_until_ms || ',"doneChunks":' || done_chunks || ',"totalChunks":' || total_chunks
      || ',"peerBytes":' || peer_bytes || ',"storeBytes":' || store_bytes || '}',
    status, message, created_at_ms, started_at_ms, finished_at_ms FROM warm_up_jobs`.execute(db);
  for (const table of ['warm_up_jobs', 'warm_up_lease']) await db.schema.dropTable(table).execute();
}
