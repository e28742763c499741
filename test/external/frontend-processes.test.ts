import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { startPostgres } from '../support/postgres.ts';
import { createNumbers, STALLED_ROWS, stallQuery } from '../support/stalled-query.ts';

let postgres: Awaited<ReturnType<typeof startPostgres>>;
let cluster: TestCluster;

const childrenOf = (pid: number) =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').trim().split(' ').map(Number);
const areGone = (pids: number[]) =>
  expect.poll(() => pids.filter((pid) => existsSync(`/proc/${pid}/fd/0`))).toEqual([]);

beforeAll(async () => {
  postgres = await startPostgres();
  cluster = await startCluster({
    frontendFlags: ['--catalog', await postgres.createDatabase('one'), '--processes', '2'],
  });
  await createNumbers(cluster);
});
afterAll(async () => {
  await cluster.stop();
  await postgres.stop();
});

test('connections to the one port take turns between FEs, which see each other’s writes and sessions', async () => {
  const clients = [await cluster.connect(), await cluster.connect()];
  const current = async (client) =>
    (await client.query('SHOW FRONTENDS'))[0].filter((row) => row.CurrentConnected === 'Yes').map((row) => row.Name);
  expect(new Set([...(await current(clients[0])), ...(await current(clients[1]))]).size).toBe(2);
  await clients[0].query('CREATE TABLE my_db.log (n INT, s STRING)');
  const rows = Array.from({ length: 20_000 }, (_, n) => [n, 'a text too long for a fragment']);
  for (const [at, client] of clients.entries()) {
    await client.query('INSERT INTO my_db.log VALUES ?', [rows]);
    const [[{ count }]] = await clients[1 - at].query('SELECT COUNT(*) AS count FROM my_db.log');
    expect(count).toBe((at + 1) * rows.length);
  }
  const running = await stallQuery(clients[0]);
  await clients[1].query(`KILL QUERY ${clients[0].threadId}`);
  await expect(running.finish()).rejects.toMatchObject({ errno: 1317 });
  const logOf = (folder) => readFileSync(join(cluster.frontend.dataDir, folder, 'audit/audit.log'), 'utf8');
  for (const folder of ['', 'process-2']) await expect.poll(() => logOf(folder)).toContain('INSERT INTO my_db.log');
});

test('they finish their statements when the FE is stopped', async () => {
  const running = [await stallQuery(await cluster.connect()), await stallQuery(await cluster.connect())];
  const stopped = cluster.frontend.stop();
  await expect.poll(() => cluster.frontend.output.match(/"stopping"/g)).toHaveLength(3);
  expect(await Promise.all(running.map((query) => query.finish()))).toEqual([STALLED_ROWS, STALLED_ROWS]);
  await stopped;
  await cluster.frontend.start();
});

test.each(['supervisor', 'second'])('none is left when the %s is killed', async (victim) => {
  const pids = [cluster.frontend.pid, ...childrenOf(cluster.frontend.pid)];
  process.kill(victim === 'supervisor' ? pids[0] : pids[2], 'SIGKILL');
  await areGone(pids);
  await cluster.frontend.start();
  expect(await cluster.query('SELECT n FROM my_db.numbers')).toHaveLength(250);
});

test('SQLite is refused', async () => {
  await expect(startCluster({ backends: [], frontendFlags: ['--processes', '2'] })).rejects.toThrow('needs --catalog');
});
