import { existsSync } from 'node:fs';
import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { DuckDBInstance } from '@duckdb/node-api';
import { startCluster, type TestCluster } from '../../test/support/cluster.ts';
import { DATA_FOLDER, fingerprint, generatedParquet, loadParquet } from '../support/data.ts';
import { duckdbRows, openDuckdb, quoted } from '../support/duckdb.ts';
import { progress } from '../support/report.ts';
import { openPolars } from './polars.ts';
import type { BenchQuery, Suite } from './suite.ts';

export type Contender = (query: BenchQuery) => Promise<unknown[][]>;

export const RIVALS = {
  memory: 'DuckDB, in-memory tables',
  parquet: 'DuckDB, Parquet',
  polars: 'Polars',
} as const;
export type Rival = keyof typeof RIVALS;

export interface Arena {
  cluster: TestCluster;
  bulkhead: Contender;
  rival(name: Rival): Promise<Contender>;
  /** A DuckDB with views of the Parquet files. */
  duckdbOnParquet(): Promise<DuckDBInstance>;
  close(): Promise<void>;
}

/** By table name, the Parquet files that Bulkhead wrote. */
export type StoredFiles = Record<string, string[]>;

async function load(cluster: TestCluster, suite: Suite): Promise<StoredFiles> {
  const storage = fileURLToPath(cluster.storageUrl);
  const stored: StoredFiles = {};
  await cluster.query(`CREATE DATABASE ${suite.name}`);
  for (const table of suite.tables) {
    const source = await generatedParquet(table.name, table.rows);
    progress(`Loading ${table.name}`);
    await cluster.query(`CREATE TABLE ${suite.name}.${table.name} ${table.definition}`);
    await loadParquet(cluster, `${suite.name}.${table.name}`, source);
    const earlier = Object.values(stored).flat();
    const paths = (await readdir(storage, { recursive: true })).map((name) => join(storage, name));
    stored[table.name] = paths.filter((path) => path.endsWith('.parquet') && !earlier.includes(path));
  }
  return stored;
}

export async function throughMysql(cluster: TestCluster, database: string): Promise<Contender> {
  const connection = await cluster.connect({ database, rowsAsArray: true });
  return async ({ sql }) => (await connection.query(sql))[0] as unknown[][];
}

/** With `keep`, the loaded tables stay for the next run that asks to keep them. */
export async function openArena(suite: Suite, keep: boolean): Promise<Arena> {
  const folder = join(DATA_FOLDER, `cluster-${suite.name}-${fingerprint(JSON.stringify(suite.tables))}`);
  const manifest = join(folder, 'stored-files.json');
  if (!keep || !existsSync(manifest)) await rm(folder, { recursive: true, force: true });
  // The others read every file that appears in the storage while a table is loaded.
  const cluster = await startCluster({ folder, frontendFlags: ['--query-history-interval', '0'] });
  const closers: (() => void)[] = [];
  const close = async (): Promise<void> => {
    for (const closer of closers) closer();
    await cluster.stop();
    if (!keep) await rm(folder, { recursive: true, force: true });
  };
  const storedFiles = async (): Promise<StoredFiles> => JSON.parse(await readFile(manifest, 'utf8'));
  const duckdbOver = async (kind: 'TABLE' | 'VIEW'): Promise<DuckDBInstance> => {
    const instance = await openDuckdb();
    closers.push(() => instance.closeSync());
    const connection = await instance.connect();
    // A long-lived DuckDB would keep the files' footers.
    await connection.run('SET GLOBAL parquet_metadata_cache = true');
    await connection.run("SET GLOBAL default_null_order = 'nulls_first_on_asc_last_on_desc'");
    for (const [table, paths] of Object.entries(await storedFiles())) {
      await connection.run(`CREATE ${kind} ${table} AS FROM read_parquet([${paths.map(quoted).join(', ')}])`);
    }
    return instance;
  };
  try {
    // It would take CPU from both sides, and replace the files that DuckDB reads.
    await cluster.query('SET GLOBAL disable_auto_compaction = true');
    if (!existsSync(manifest)) await writeFile(manifest, JSON.stringify(await load(cluster, suite)));
    const rival = async (name: Rival): Promise<Contender> => {
      if (name === 'polars') return openPolars(await storedFiles());
      const connection = await (await duckdbOver(name === 'memory' ? 'TABLE' : 'VIEW')).connect();
      return (query) => duckdbRows(connection, query.duckdb ?? query.sql);
    };
    const bulkhead = await throughMysql(cluster, suite.name);
    return { cluster, bulkhead, rival, duckdbOnParquet: () => duckdbOver('VIEW'), close };
  } catch (error) {
    await close();
    throw error;
  }
}
