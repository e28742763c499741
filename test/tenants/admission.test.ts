import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { startFakeS3 } from '../support/fake-s3.ts';
import { createNumbers, runningFragments, STALLED_ROWS, stallQuery } from '../support/stalled-query.ts';
import { waitFor } from '../support/wait.ts';
import { outcomeOf, rowsOf, sessionWith, waitForQueue } from './support.ts';

const SUM = 'SELECT SUM(n) FROM my_db.numbers';
const [QUEUE_TIMEOUT, QUEUE_FULL, KILLED, TIMED_OUT] = [1205, 1226, 1317, 3024];

let cluster: TestCluster;
let groups = 0;
let group: string;
const clients = [];

beforeAll(async () => {
  cluster = await startCluster();
  await createNumbers(cluster);
});

afterEach(async () => {
  for (const client of clients.splice(0)) drop(client);
  await waitFor('the work to stop', async () => (await runningFragments(cluster)) === 0);
});

afterAll(() => cluster?.stop());

const drop = (client) => client.connection.stream.destroy();
const expectQueue = (running, waiting) => waitForQueue(cluster, group, running, waiting);
const alter = (properties) => cluster.query(`ALTER WORKLOAD GROUP ${group} PROPERTIES (${properties})`);

async function limit(concurrency, queueSize, timeoutMs = 0) {
  group = `g${++groups}`;
  await cluster.query(`CREATE WORKLOAD GROUP ${group} PROPERTIES ('max_concurrency' = '${concurrency}',
    'max_queue_size' = '${queueSize}', 'queue_timeout' = '${timeoutMs}')`);
}

async function connect(variables = {}) {
  const client = await sessionWith(cluster, { workload_group: group, ...variables });
  clients.push(client);
  return client;
}

async function holdSlot(variables = {}) {
  const client = await connect(variables);
  await stallQuery(client);
  return client;
}

test('under a burst, a limit of 1 admits exactly 1', async () => {
  await limit(1, 0);
  const burst = await Promise.all(Array.from({ length: 12 }, () => connect()));
  const outcomes = await Promise.allSettled(burst.map((client) => stallQuery(client)));
  expect(outcomes.map(({ reason }) => reason?.errno ?? 0).sort()).toEqual([0, ...Array(11).fill(QUEUE_FULL)]);
  const labels = { workload_group: group, limit: 'queue_size' };
  expect(await cluster.frontend.metric('bulkhead_fe_workload_limit_hits_total', labels)).toBe(11);
});

test('back-to-back queries at limit 1 never fail', async () => {
  await limit(1, 0);
  await cluster.query('CREATE TABLE my_db.sink (n INT)');
  const pair = [await connect(), await connect()];
  for (let i = 0; i < 120; i++) await pair[i % 2].query(i % 40 === 7 ? 'INSERT INTO my_db.sink VALUES (1)' : SUM);
  expect(await cluster.frontend.metric('bulkhead_fe_workload_admitted_total', { workload_group: group })).toBe(120);
});

test('a client that stops reading loses its slot, and queues for it when it reads on', async () => {
  await limit(1, 1);
  await cluster.query('SET GLOBAL stalled_client_slot_ms = 50');
  const stalled = await stallQuery(await connect());
  await cluster.query('SET GLOBAL stalled_client_slot_ms = 600000');
  expect(await rowsOf(await connect(), SUM)).toHaveLength(1);
  expect(
    await cluster.backends[0].metric('bulkhead_be_workload_memory_bytes', { workload_group: group }),
  ).toBeGreaterThan(0);
  await alter("'max_queue_size' = '0'");
  const holder = await holdSlot();
  const rest = stalled.finish();
  await expectQueue(1, 1);
  drop(holder);
  expect(await rest).toBe(STALLED_ROWS);
  await expectQueue(0, 0);
});

test("a listing for S3(), ADMIN COMPACT and WARM UP queue in their caller's group", async () => {
  const s3 = await startFakeS3();
  onTestFinished(() => s3.close());
  s3.objects.set('bucket/a.csv', Buffer.from('1\n'));
  await cluster.query(`CREATE TABLE my_db.parts (n INT) PROPERTIES ('disable_auto_compaction' = 'true');
    INSERT INTO my_db.parts VALUES (1); INSERT INTO my_db.parts VALUES (2)`);
  await limit(1, 3);
  const holder = await holdSlot();
  const files = `S3('uri' = 's3://bucket/*.csv', 's3.endpoint' = '${s3.endpoint}', 'use_path_style' = 'true')`;
  const outcomes = [outcomeOf(await connect(), `SELECT * FROM ${files}`)];
  outcomes.push(outcomeOf(await connect(), 'ADMIN COMPACT TABLE my_db.parts'));
  const [[job]] = await rowsOf(await connect(), 'WARM UP COMPUTE GROUP default_compute_group WITH TABLE my_db.numbers');
  await expectQueue(1, 3);
  expect(s3.headers).toEqual([]);
  drop(holder);
  expect(await Promise.all(outcomes)).toEqual([undefined, undefined]);
  await waitFor(
    'the warm-up',
    async () => (await cluster.query(`SHOW WARM UP JOB WHERE id = ${job}`))[0].Status === 'FINISHED',
  );
  const fragments = (name: string) =>
    cluster.backends[0].metric('bulkhead_be_fragments_total', { workload_group: name });
  expect(await fragments(group)).toBeGreaterThanOrEqual(3);
  expect(await fragments('(background)')).toBe(0);
});

test("the footers that S3() reads count against the query's memory", async () => {
  const s3 = await startFakeS3();
  onTestFinished(() => s3.close());
  const file = Buffer.alloc(4 << 20, 'PAR1');
  file.writeUInt32LE(3 << 20, file.length - 8);
  s3.objects.set('bucket/a.parquet', file);
  await limit(1, 0);
  const sql = `SELECT * FROM S3('uri' = 's3://bucket/a.parquet', 'format' = 'parquet', 's3.endpoint' = '${s3.endpoint}', 'use_path_style' = 'true')`;
  await expect((await connect({ exec_mem_limit: '2M' })).query(sql)).rejects.toThrow('limit of the query is 2 MB');
  await expect((await connect()).query(sql)).rejects.toThrow('its footer is damaged');
  expect(await cluster.backends[0].metric('bulkhead_be_workload_memory_bytes', { workload_group: group })).toBe(0);
});

test('the excess waits in order, in plain sight, and only queries wait', async () => {
  await limit(1, 3);
  const holder = await holdSlot();
  const finished = [];
  const waiters = [];
  for (const n of [1, 2, 3]) {
    waiters.push((await connect()).query(`${SUM} WHERE n > ${n}`).then(() => finished.push(n)));
    await expectQueue(1, n);
  }
  const admin = await connect();
  expect((await outcomeOf(admin, SUM)).message).toMatch(/queue is full.*3 waiting of max_queue_size 3/);
  for (const sql of ['SET time_zone = "UTC"', 'CREATE TABLE my_db.meanwhile (n INT)', 'SELECT 1'])
    await admin.query(sql);
  const states = ['RUNNING', ...Array(3).fill('WAIT_IN_QUEUE')];
  const active = await rowsOf(admin, 'SELECT query_status, workload_group FROM information_schema.active_queries');
  expect(active).toEqual(states.map((state) => [state, group]));
  expect((await cluster.query('SHOW PROCESSLIST')).filter(({ State }) => State === 'WAIT_IN_QUEUE')).toHaveLength(3);
  expect((await cluster.query('SHOW RUNNING QUERIES')).filter(({ State }) => State === 'PENDING')).toHaveLength(3);

  drop(holder);
  await Promise.all(waiters);
  expect(finished).toEqual([1, 2, 3]);
  const waits = `SELECT 1 FROM information_schema.audit_log WHERE workload_group = '${group}' AND queue_ms > 0`;
  expect(await cluster.query(waits)).toHaveLength(3);
});

test('a wait ends at queue_timeout or, when that is 0, at query_timeout', async () => {
  await limit(1, 5, 50);
  await holdSlot();
  expect(await outcomeOf(await connect(), SUM)).toMatchObject({ errno: QUEUE_TIMEOUT });
  await alter("'queue_timeout' = '0'");
  expect(await outcomeOf(await connect({ query_timeout: 1 }), SUM)).toMatchObject({ errno: TIMED_OUT });
  await expectQueue(1, 0);
});

test('a client that disconnects or is killed, while queued or running, frees its slot', async () => {
  await limit(1, 5);
  const [holder, leaver, killed] = [await holdSlot(), await connect(), await connect()];
  const outcomes = [outcomeOf(leaver, SUM), outcomeOf(killed, SUM)];
  await expectQueue(1, 2);
  drop(leaver);
  await expectQueue(1, 1);
  await cluster.query(`KILL QUERY ${killed.threadId}`);
  expect(await outcomes[1]).toMatchObject({ errno: KILLED });
  await expectQueue(1, 0);
  drop(holder);
  await expectQueue(0, 0);
  await cluster.query(`KILL QUERY ${(await holdSlot()).threadId}`);
  expect(await outcomeOf(killed, SUM)).toBeUndefined();
});

test('a cancelled query keeps its slot until the BE has stopped its work', async () => {
  await limit(1, 0);
  const [holder, next] = [await holdSlot(), await connect()];
  cluster.backends[0].pause();
  try {
    await cluster.query(`KILL QUERY ${holder.threadId}`);
    expect(await outcomeOf(next, SUM)).toMatchObject({ errno: QUEUE_FULL });
  } finally {
    cluster.backends[0].resume();
  }
  await expectQueue(0, 0);
  expect(await outcomeOf(next, SUM)).toBeUndefined();
});

test('a query whose result is never read does not hold a slot for ever', async () => {
  await limit(1, 1);
  await holdSlot({ net_write_timeout: 1 });
  expect(await outcomeOf(await connect(), SUM)).toBeUndefined();
});

test('after a limit is lowered, nothing is admitted until the running count is below it', async () => {
  await limit(2, 5);
  const holders = [await holdSlot(), await holdSlot()];
  await alter("'max_concurrency' = '1'");
  const waiter = outcomeOf(await connect(), SUM);
  await expectQueue(2, 1);
  drop(holders[0]);
  await expectQueue(1, 1);
  await alter("'max_concurrency' = '2'");
  expect(await waiter).toBeUndefined();
});

test('dropping a group turns away those who wait in it, and it is listed until the others end', async () => {
  await limit(1, 1);
  const holder = await holdSlot();
  const waiter = outcomeOf(await connect(), SUM);
  await expectQueue(1, 1);
  await cluster.query(`DROP WORKLOAD GROUP ${group}`);
  expect((await waiter).message).toMatch(/was dropped/);
  const activity = 'SELECT * FROM information_schema.workload_group_activity WHERE WORKLOAD_GROUP = ?';
  const listed = async () => (await cluster.query(activity, [group]))[0];
  await waitFor('the BE to report it', async () => (await listed())?.RUNNING_QUERIES === 1);
  expect(await listed()).toMatchObject({ STATE: 'DROPPED', WAITING_QUERIES: 0 });
  drop(holder);
  await waitFor('its row to go', async () => !(await listed()));
});
