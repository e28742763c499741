import type { Connection } from 'mysql2/promise';
import type { TestCluster } from '../../test/support/cluster.ts';
import { assertSameAnswer } from '../support/answers.ts';
import { generatedParquet, loadParquet, skewed } from '../support/data.ts';
import { duckdbRows, openDuckdb, quoted } from '../support/duckdb.ts';

export interface CheckedQuery {
  sql: string;
  /** Throws if the rows are not DuckDB's. */
  check(rows: unknown[][]): void;
}

/** Loads `bench.events`, and works out the answers to queries over it. */
export async function loadEvents(cluster: TestCluster, rowCount: number, queries: string[]): Promise<CheckedQuery[]> {
  const path = await generatedParquet(
    'events',
    `SELECT ${skewed(1, 20_000)}::INT AS shop, ${skewed(2, 50, 2)}::INT AS region, ${skewed(3, 50)}::INT AS quantity,
      (${skewed(4, 100_000)} * 0.01)::DECIMAL(9,2) AS price FROM range(${rowCount}) rows(i)`,
  );
  await cluster.query('CREATE DATABASE bench');
  await cluster.query('CREATE TABLE bench.events (shop INT, region INT, quantity INT, price DECIMAL(9,2))');
  await loadParquet(cluster, 'bench.events', path);

  const instance = await openDuckdb();
  const duckdb = await instance.connect();
  await duckdb.run(`CREATE VIEW events AS FROM ${quoted(path)}`);
  const checked: CheckedQuery[] = [];
  for (const sql of queries) {
    const expected = await duckdbRows(duckdb, sql);
    checked.push({ sql, check: (rows) => assertSameAnswer(sql, rows, expected) });
  }
  duckdb.closeSync();
  instance.closeSync();
  return checked;
}

export async function rowsOf(connection: Connection, sql: string): Promise<unknown[][]> {
  return (await connection.query({ sql, rowsAsArray: true }))[0] as unknown[][];
}
