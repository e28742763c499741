import { appendFile, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import type { CatalogSchema } from './schema.ts';
import { libsqlDialect } from './sqlite/dialect.ts';

// Writers take turns, so more connections would only wait inside PostgreSQL.
const POSTGRES_CONNECTIONS = 8;
// Bounds both a statement that waits on a lost server and the time a frozen FE can keep the writers' lock.
const POSTGRES_TIMEOUT_MS = 30_000;

export const sqlitePath = (dataDir: string): string => join(dataDir, 'catalog.db');

/** Gives its path, and leaves an existing one alone. */
export async function createSqliteFile(dataDir: string): Promise<string> {
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  // The catalog holds password hashes. SQLite gives its other files the same mode.
  await appendFile(sqlitePath(dataDir), '', { mode: 0o600 });
  return sqlitePath(dataDir);
}

/** `location` is a postgres:// URL or the path of a SQLite file. */
export function connect(location: string, onIdleError: (error: Error) => void = () => {}): Kysely<CatalogSchema> {
  if (!/^postgres(ql)?:\/\//.test(location)) return new Kysely({ dialect: libsqlDialect(location) });
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: location,
    types,
    max: POSTGRES_CONNECTIONS,
    connectionTimeoutMillis: POSTGRES_TIMEOUT_MS,
    query_timeout: POSTGRES_TIMEOUT_MS,
    idle_in_transaction_session_timeout: POSTGRES_TIMEOUT_MS,
  });
  pool.on('error', onIdleError);
  // A connection lost between two statements of a transaction also fails the next one, which reports it.
  pool.on('connect', (client) => client.on('error', () => {}));
  return new Kysely({ dialect: new PostgresDialect({ pool }) });
}
