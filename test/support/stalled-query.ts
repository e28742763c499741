import type { Connection } from 'mysql2/promise';
import type { TestCluster } from './cluster.ts';
import { waitFor } from './wait.ts';

const NUMBERS = 250;
export const NUMBERS_SUM = String((NUMBERS * (NUMBERS - 1)) / 2);
export const STALLED_ROWS = NUMBERS * NUMBERS;

/** Makes `my_db.numbers`, which `stallQuery` reads, and lets stalled queries keep their slots. */
export async function createNumbers(cluster: TestCluster): Promise<void> {
  const rows = Array.from({ length: NUMBERS }, (_, n) => [n]);
  await cluster.query(
    'CREATE DATABASE my_db; CREATE TABLE my_db.numbers (n INT); SET GLOBAL stalled_client_slot_ms = 600000',
  );
  await (await cluster.connect()).query('INSERT INTO my_db.numbers VALUES ?', [rows]);
}

export async function runningFragments(cluster: TestCluster, backends = cluster.backends): Promise<number> {
  const counts = await Promise.all(backends.map((backend) => backend.metric('bulkhead_be_running_fragments')));
  return counts.reduce((sum, count) => sum + count, 0);
}

/**
 * Starts a query whose result is larger than every buffer on its way, and stops reading at the first row. It then stays
 * running, using no CPU, until `finish` reads the rest and gives the number of rows.
 */
export async function stallQuery(client: Connection, hint = '') {
  const { connection } = client as unknown as { connection: import('mysql2').Connection };
  const sql = `SELECT ${hint} CONCAT(a.n, REPEAT('x', 1000), b.n) FROM my_db.numbers a, my_db.numbers b`;
  let rows = 0;
  let failure: Error | undefined;
  const ended = new Promise((resolve) => {
    const fail = (error: Error) => {
      failure = error;
      resolve(undefined);
    };
    connection.once('error', fail);
    connection
      .query(sql)
      .on('result', () => ++rows === 1 && connection.pause())
      .on('error', fail)
      .on('end', resolve);
  });
  await waitFor('the first row', () => rows > 0 || failure);
  if (failure) throw failure;
  return {
    async finish(): Promise<number> {
      connection.resume();
      await ended;
      if (failure) throw failure;
      return rows;
    },
  };
}
