import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import type { Connection } from 'mysql2/promise';
import type { BackendProcess, TestCluster } from '../support/cluster.ts';
import { streamLoad } from '../support/stream-load.ts';
import { waitFor } from '../support/wait.ts';

export async function parquetOf(query: string, options = ''): Promise<Buffer> {
  const folder = await mkdtemp(join(tmpdir(), 'bulkhead-parquet-'));
  const settings = { threads: '1', autoinstall_known_extensions: 'false', autoload_known_extensions: 'false' };
  const instance = await DuckDBInstance.create(':memory:', settings);
  const connection = await instance.connect();
  try {
    await connection.run(`COPY (${query}) TO '${folder}/file' (FORMAT parquet${options && `, ${options}`})`);
    return await readFile(join(folder, 'file'));
  } finally {
    connection.closeSync();
    instance.closeSync();
    await rm(folder, { recursive: true });
  }
}

/** A cold table of `id`, two columns of noise and a `label`, loaded as `files` files of one row group each. */
export async function createTable(cluster: TestCluster, name: string, rows: number, files = 1, clauses = '') {
  await cluster.query(`CREATE DATABASE IF NOT EXISTS db; SET GLOBAL disable_auto_compaction = true;
    CREATE TABLE db.${name} (id BIGINT, a BIGINT, b BIGINT, label VARCHAR(20)) ${clauses}`);
  const columns = `i AS id, (hash(i) >> 24)::BIGINT AS a, (hash(-i) >> 24)::BIGINT AS b, 'label ' || i % 7 AS label`;
  const file = await parquetOf(`SELECT ${columns} FROM range(${rows}) AS numbers(i)`);
  for (let index = 0; index < files; index++) {
    const reply = await streamLoad(cluster, `db.${name}`, file, { format: 'parquet', disable_file_cache: 'true' });
    if (reply.Status !== 'Success') throw new Error(reply.Message);
  }
}

export async function rowsOf(connection: Connection, sql: string): Promise<unknown[][]> {
  return (await connection.query({ sql, rowsAsArray: true }))[0] as unknown[][];
}

/** Runs a query, and gives its figures from EXPLAIN ANALYZE. */
export async function analyze(connection: Connection, sql: string) {
  const text = (await rowsOf(connection, `EXPLAIN ANALYZE ${sql}`)).join('\n');
  const figure = (pattern: RegExp) => Number(pattern.exec(text)?.[1]);
  return {
    hits: figure(/Cache hits: (\d+)/),
    chunks: figure(/Cache hits: \d+ of (\d+)/),
    evictions: figure(/Cache evictions: (\d+)/),
    corruptions: figure(/Cache corruptions: (\d+)/),
    storeBytes: figure(/Read from store: (\d+)/),
    storeRequests: figure(/bytes in (\d+) requests/),
  };
}

export function fileCacheRequest(cluster: TestCluster, backend: BackendProcess, query: string): Promise<Response> {
  const headers = { authorization: `Bearer ${cluster.token}` };
  return fetch(`${backend.httpUrl}/api/file_cache?${query}`, { method: 'POST', headers });
}

/** The paths of a BE's cache files, once what its queries fetched has been written. */
export function cacheFiles(backend: BackendProcess, folder = join(backend.dataDir, 'cache')): Promise<string[]> {
  return waitFor('the cache files to match the index', async () => {
    const names = await readdir(join(folder, 'blocks'));
    const settled = names.length === (await backend.metric('bulkhead_cache_chunks', { tier: 'disk' }));
    return settled && !names.some((name) => name.endsWith('.tmp')) && names.map((name) => join(folder, 'blocks', name));
  }) as Promise<string[]>;
}
