import type { Connection } from 'mysql2/promise';
import type { TestCluster } from '../support/cluster.ts';
import { waitFor } from '../support/wait.ts';

/** `d.t`, with up to 8 million rows of a unique `id`, a `k` as unique but in no order, and a `g` from 0 to 9. */
export async function createRows(cluster: TestCluster, rows: number): Promise<void> {
  const seed = Array.from({ length: 200 }, (_, n) => `(${n})`).join();
  await cluster.query(`CREATE DATABASE d; CREATE TABLE d.seed (n BIGINT); INSERT INTO d.seed VALUES ${seed};
    CREATE TABLE d.t (id BIGINT, k BIGINT, g INT);
    INSERT INTO d.t SELECT id, id * 1000003 % 999999999989, id % 10
    FROM (SELECT a.n * 40000 + b.n * 200 + c.n AS id FROM d.seed a, d.seed b, d.seed c WHERE a.n * 40000 < ${rows}) ids
    WHERE id < ${rows}`);
}

/** Uses CPU for far longer than any test, and next to no memory. */
export const ENDLESS =
  'SELECT SUM(a.n * b.n + c.n * d.n + e.n * f.n) FROM d.seed a, d.seed b, d.seed c, d.seed d, d.seed e, d.seed f';

/** A connection of root's with these session variables. */
export async function sessionWith(cluster: TestCluster, variables: Record<string, unknown>): Promise<Connection> {
  const connection = await cluster.connect();
  for (const [name, value] of Object.entries(variables)) await connection.query(`SET ${name} = ?`, [value]);
  return connection;
}

export async function rowsOf(connection: Connection, sql: string): Promise<unknown[][]> {
  return (await connection.query({ sql, rowsAsArray: true }))[0] as unknown[][];
}

/** Gives the statement's error, or undefined, so that it can be left running. */
export function outcomeOf(connection: Connection, sql: string): Promise<(Error & { errno: number }) | undefined> {
  return connection.query(sql).then(
    () => undefined,
    (error) => error,
  );
}

export function waitForQueue(cluster: TestCluster, group: string, running: number, waiting: number): Promise<boolean> {
  return waitFor(`${running} running and ${waiting} waiting in ${group}`, async () => {
    const [row] = await cluster.query(`SHOW WORKLOAD GROUP ${group}`);
    return Number(row?.running_query_num) === running && Number(row?.waiting_query_num) === waiting;
  });
}
