/** Two FEs on PostgreSQL write the same keys. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { numbers } from '../load/support.ts';
import { type FrontendProcess, startCluster, type TestCluster } from '../support/cluster.ts';
import { startPostgres } from '../support/postgres.ts';

let postgres: Awaited<ReturnType<typeof startPostgres>>;
let cluster: TestCluster;
let second: FrontendProcess;

beforeAll(async () => {
  postgres = await startPostgres();
  cluster = await startCluster({ frontendFlags: ['--catalog', await postgres.createDatabase('keys')] });
  second = await cluster.addFrontend();
  await cluster.query('CREATE DATABASE my_db');
});
afterAll(async () => {
  await cluster.stop();
  await postgres.stop();
});

const onSecond = () => cluster.connect({ port: second.queryPort, rowsAsArray: true });

test('loads on both FEs keep each key once, every part of a sum or a row, and ids apart', async () => {
  await cluster.query(`CREATE TABLE my_db.sums (k INT, n BIGINT SUM) AGGREGATE KEY (k);
    CREATE TABLE my_db.parts (k INT, a INT, b INT) PRIMARY KEY (k);
    CREATE TABLE my_db.ids (id BIGINT AUTO_INCREMENT, n INT) UNIQUE KEY (id)`);
  const clients = [await cluster.connect({ rowsAsArray: true }), await onSecond()];
  const rounds = 15;
  await Promise.all(
    clients.map(async (client, index) => {
      for (let round = 0; round < rounds; round++) await client.query('INSERT INTO my_db.sums VALUES (1, 1), (2, 10)');
      for (let k = 0; k < rounds; k++)
        await client.query(`INSERT INTO my_db.parts (k, ${'ab'[index]}) VALUES (${k}, 1)`);
      for (let n = 0; n < rounds; n++) await client.query(`INSERT INTO my_db.ids (n) VALUES (${n})`);
    }),
  );
  const answer = async (sql: string): Promise<string> => String((await clients[1].query(sql))[0]);
  expect(await answer('SELECT n FROM my_db.sums ORDER BY k')).toBe('30,300');
  expect(await answer('SELECT COUNT(*), SUM(a + b) FROM my_db.parts')).toBe('15,30');
  // Some of these lie in the second FE's block, and it must notice them.
  await clients[0].query('INSERT INTO my_db.ids SELECT id + 15, 0 FROM my_db.ids');
  for (const client of clients) await client.query('INSERT INTO my_db.ids (n) VALUES (0)');
  expect(await answer('SELECT COUNT(*) FROM my_db.ids')).toBe('62');
});

test('a large load gets through while the other FE keeps writing its keys', async () => {
  const small = await onSecond();
  let [smallLoads, isDone] = [0, false];
  const stream = (async () => {
    for (; !isDone; smallLoads++) await small.query('INSERT INTO my_db.sums VALUES (7, 1)');
  })();
  await cluster.query(`INSERT INTO my_db.sums SELECT n + 3, 1 FROM ${numbers(6)} WHERE n < 200000`).finally(() => {
    isDone = true;
  });
  await stream;
  expect((await small.query('SELECT n FROM my_db.sums WHERE k = 7'))[0]).toEqual([[smallLoads + 1]]);
});
