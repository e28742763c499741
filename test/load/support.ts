import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll } from 'vitest';
import { duckdbRows, openDuckdb } from '../../bench/support/duckdb.ts';
import { type ClusterOptions, startCluster, type TestCluster } from '../support/cluster.ts';

/** A cluster for one test file, whose root connection uses the database `d`. Nothing is compacted unless asked. */
export function useCluster(options?: ClusterOptions) {
  const own = {
    cluster: undefined as unknown as TestCluster,
    sql: (text: string) => own.cluster.query(text),
    rows: async (text: string) => (await own.sql(text)).map((row) => Object.values(row)),
    affected: async (text: string) => ((await own.sql(text)) as unknown as { affectedRows: number }).affectedRows,
    /** For a test that needs today to stay today. */
    async clearOfMidnight() {
      const [[left]] = await own.rows('SELECT TIMESTAMPDIFF(SECOND, NOW(), CURDATE() + INTERVAL 1 DAY)');
      if (left < 60) await sleep((left + 2) * 1000);
    },
    /** The paths of all stored files, live or not. */
    async files() {
      const folder = join(own.cluster.folder, 'storage');
      const names = await readdir(folder, { recursive: true }).catch(() => []);
      return names.filter((name) => name.endsWith('.parquet')).map((name) => join(folder, name));
    },
    async filesWrittenBy(action: () => Promise<unknown>) {
      const before = new Set(await own.files());
      await action();
      return (await own.files()).filter((path) => !before.has(path));
    },
  };
  beforeAll(async () => {
    own.cluster = await startCluster(options);
    await own.sql('CREATE DATABASE d; USE d; SET GLOBAL disable_auto_compaction = true');
  });
  afterAll(() => own.cluster?.stop());
  return own;
}

/** Runs SQL in a plain DuckDB. */
export async function duckdb(sql: string) {
  const instance = await openDuckdb({ threads: '1' });
  try {
    return await duckdbRows(await instance.connect(), sql);
  } finally {
    instance.closeSync();
  }
}

/** A subquery whose column `n` counts from 0 to 10^digits - 1. */
export function numbers(digits: number): string {
  const places = Array.from({ length: digits }, (_, place) => place);
  const tables = places.map((place) => `(VALUES (0),(1),(2),(3),(4),(5),(6),(7),(8),(9)) AS p${place} (digit)`);
  return `(SELECT ${places.map((place) => `p${place}.digit * ${10 ** place}`).join(' + ')} AS n FROM ${tables}) AS numbers`;
}
