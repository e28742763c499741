import type { Connection } from 'mysql2/promise';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import type { BackendProcess, TestCluster } from '../support/cluster.ts';
import { waitFor } from '../support/wait.ts';
import { Oracle } from './oracle.ts';
import { connectAs, queryLines, startQueryCluster } from './variants.ts';

const ROWS = 240_000;
const FILES = 30;
const TOTALS = 'SELECT COUNT(*), SUM(id), COUNT(DISTINCT id % 1000) FROM t';
const EXPECTED = [`${ROWS} | ${(ROWS * (ROWS - 1)) / 2} | 1000`];
const ENDLESS = 'SELECT MAX(a.id * b.id % 7) FROM (SELECT id FROM t LIMIT 200000) a, (SELECT id FROM t LIMIT 200000) b';

let cluster: TestCluster;
let pool: BackendProcess[];
let bystander: BackendProcess;
let connection: Connection;

beforeAll(async () => {
  cluster = await startQueryCluster(['pool', 'pool', 'pool', 'other']);
  pool = cluster.backends.slice(0, 3);
  bystander = cluster.backends[3];
  const oracle = await Oracle.open(cluster, 'db');
  const parts = Array.from({ length: FILES }, (_, file) => `rowid % ${FILES} = ${file}`);
  await oracle.createTable('t', { id: 'BIGINT' }, `FROM range(${ROWS})`, parts);
  oracle.close();
  connection = await connectAs(cluster, { group: 'pool', native: true }, 'db');
});

afterAll(() => cluster?.stop());

const ended = new Set<BackendProcess>();

beforeEach(async () => {
  await Promise.all([...ended].map((backend) => backend.start()));
  ended.clear();
  for (const backend of pool) await cluster.waitForBackend(backend);
});

function kill(backend: BackendProcess) {
  ended.add(backend);
  return backend.kill();
}

/** The root's BE first. */
async function backendsFor(sql: string): Promise<BackendProcess[]> {
  const plan = (await queryLines(connection, `EXPLAIN ${sql}`)).join('\n');
  return [...new Set(plan.match(/127\.0\.0\.1:\d+/g))].flatMap((at) => pool.filter(({ address }) => address === at));
}

function running(backend: BackendProcess) {
  return backend.metric('bulkhead_be_running_fragments');
}

function waitForRunner(candidates: BackendProcess[]) {
  return waitFor('a BE to run the query', async () => {
    const counts = await Promise.all(candidates.map(running));
    return candidates.find((_, index) => counts[index] > 0);
  });
}

test.each([
  ['root', 0],
  ['sender', 1],
])('a query whose %s is killed is retried within its group', async (_, index) => {
  const before = await bystander.metric('bulkhead_be_fragments_total');
  const backends = await backendsFor(TOTALS);
  // The last BE holds the query up until the victim has died.
  backends[2].pause();
  const answer = queryLines(connection, TOTALS);
  await waitForRunner([backends[0]]);
  await kill(backends[index]);
  backends[2].resume();
  expect(await answer).toEqual(EXPECTED);
  expect(await bystander.metric('bulkhead_be_fragments_total')).toBe(before);
});

test('a query is retried when a BE hangs, and the BE serves again once it wakes', async () => {
  const [, sender] = await backendsFor(TOTALS);
  sender.pause();
  const answer = await queryLines(connection, TOTALS).finally(() => sender.resume());
  expect(answer).toEqual(EXPECTED);
  await cluster.waitForBackend(sender);
  expect(await backendsFor(TOTALS)).toContain(sender);
  expect(await queryLines(connection, TOTALS)).toEqual(EXPECTED);
});

test('BEs that drain fail no query', async () => {
  let stopped = false;
  const stopping = Promise.all(pool.slice(1).map((backend) => ended.add(backend) && backend.stop())).then(() => {
    stopped = true;
  });
  do expect(await queryLines(connection, TOTALS)).toEqual(EXPECTED);
  while (!stopped);
  await stopping;
  expect(await queryLines(connection, TOTALS)).toEqual(EXPECTED);
});

test('once rows have been sent, a lost BE fails the query and no row comes twice', async () => {
  const sql = "SELECT id, REPEAT('x', 2000 + id % 2) FROM t WHERE id % 9 < 9";
  const [root] = await backendsFor(sql);
  const ids: number[] = [];
  const reading = (async () => {
    for await (const row of connection.connection.query(sql).stream()) {
      if (ids.push(row.id) === 1) await kill(root);
    }
  })();
  await expect(reading).rejects.toThrow(/not retried: part of its result had been delivered/);
  expect(new Set(ids).size).toBe(ids.length);
  expect(await queryLines(connection, TOTALS)).toEqual(EXPECTED);
});

test('a query under which BEs keep dying is given up, and refused, before the group is gone', async () => {
  const outcome = queryLines(connection, ENDLESS).catch((error) => error.message);
  for (let deaths = 0; deaths < 2; deaths++) await kill(await waitForRunner(pool.filter((be) => !ended.has(be))));
  expect(await outcome).toMatch(/not retried: 2 backends were lost/);
  await expect(queryLines(connection, ENDLESS)).rejects.toThrow(/refused for 60 s/);
  expect(await queryLines(connection, TOTALS)).toEqual(EXPECTED);
});

test('a group whose last BE dies gives an error, and no other group steps in', async () => {
  const other = await connectAs(cluster, { group: 'other', native: true }, 'db');
  await bystander.kill();
  await expect(queryLines(other, TOTALS)).rejects.toThrow(/group 'other' has no (other )?live backend/);
  expect(await queryLines(connection, TOTALS)).toEqual(EXPECTED);
});
