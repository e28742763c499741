import { rename, truncate } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeEach, expect, it } from 'vitest';
import { RpcClient } from '../../src/common/rpc/client.ts';
import { CacheService } from '../../src/generated/cache.ts';
import { type BackendProcess, startCluster } from '../support/cluster.ts';
import { waitFor } from '../support/wait.ts';
import { analyze, cacheFiles, createTable, fileCacheRequest, rowsOf } from './helpers.ts';

const cluster = await startCluster({ backends: ['etl'] });
afterAll(() => cluster.stop());
await Promise.all(['bi', 'bi'].map((group) => cluster.addBackend(group)));
const [source, ...targets] = cluster.backends as [BackendProcess, BackendProcess, BackendProcess];
await cluster.query('SET GLOBAL min_rows_to_distribute = 10000');
await createTable(cluster, 'facts', 2000, 24);
await createTable(cluster, 'names', 100);
let etl = await cluster.connect({ database: 'db@etl' });
let bi = await cluster.connect({ database: 'db@bi' });

const JOIN = 'SELECT names.label, SUM(facts.a) FROM facts JOIN names ON facts.id = names.id GROUP BY 1 ORDER BY 1';
const FROM_ETL = 'WARM UP COMPUTE GROUP bi WITH COMPUTE GROUP etl';

const start = async (sql: string) => (await cluster.query(sql))[0]?.JobId as number;
const job = async (id: number) => (await cluster.query(`SHOW WARM UP JOB WHERE id = ${id}`))[0];
const until = (id: number, holds: (row: Record<string, unknown>) => unknown) =>
  waitFor(`job ${id}`, async () => {
    const row = await job(id);
    return holds(row) ? row : undefined;
  });
const ended = (id: number) => until(id, ({ Status }) => Status === 'FINISHED' || Status === 'CANCELLED');
const run = async (sql: string) => ended(await start(sql));

async function resizeTargets(capacity: number) {
  for (const target of targets) await fileCacheRequest(cluster, target, `op=reset&capacity=${capacity}`);
  const shown = async (target: BackendProcess) => /KB/.test((await cluster.backendRow(target))?.CacheCapacity);
  for (const target of targets) await waitFor('a heartbeat', async () => (await shown(target)) === capacity < 2 ** 20);
}

beforeEach(() => Promise.all(cluster.backends.map((backend) => fileCacheRequest(cluster, backend, 'op=clear'))));

it('copies what the source holds from its BEs, to where queries will look, and only once', async () => {
  const answer = await rowsOf(etl, JOIN);
  const first = await run(FROM_ETL);
  // Each of the two columns of `names` goes to both BEs.
  expect(first).toMatchObject({
    Status: 'FINISHED',
    Type: 'CLUSTER',
    FinishBatch: 52,
    AllBatch: 52,
    BytesFromStore: 0,
  });
  expect(first.BytesFromPeers).toBeGreaterThan(0);
  expect(await analyze(bi, JOIN)).toMatchObject({ hits: 52, storeRequests: 0 });
  expect(await rowsOf(bi, JOIN)).toEqual(answer);
  expect(await run(FROM_ETL)).toMatchObject({ Status: 'FINISHED', BytesFromPeers: 0, BytesFromStore: 0 });
});

it('serves only cache files, and only to holders of the cluster token', async () => {
  await rowsOf(etl, JOIN);
  const file = await waitFor('a file', async () => (await cacheFiles(source)).find((path) => !path.endsWith('.tmp')));
  const rpc = new RpcClient(cluster.token);
  const { port, paths } = await rpc.call(source.address, CacheService.locateChunks, { keys: ['unknown'] });
  rpc.close();
  expect(paths).toEqual(['']);
  const status = async (path: string, token = cluster.token) =>
    (await fetch(`http://127.0.0.1:${port}${path}`, { headers: { authorization: `Bearer ${token}` } })).status;
  expect(await status(`/0/${basename(file)}`)).toBe(200);
  expect(await status(`/0/${basename(file)}`, 'guess')).toBe(401);
  for (const path of ['/0/..%2Findex.gz', `/1/${basename(file)}`, `/0/${'0'.repeat(32)}`]) {
    expect(await status(path)).toBe(404);
  }
});

it("takes from the store what a peer's disk has damaged", async () => {
  const answer = await rowsOf(etl, JOIN);
  for (const path of (await cacheFiles(source)).slice(0, 3)) await truncate(path, 200);
  expect((await run(FROM_ETL)).BytesFromStore).toBeGreaterThan(0);
  expect((await analyze(bi, JOIN)).storeRequests).toBe(0);
  expect(await rowsOf(bi, JOIN)).toEqual(answer);
});

it('warms tables from peers where they have them, and from the store otherwise', async () => {
  await rowsOf(etl, 'SELECT SUM(a) FROM facts');
  const done = await run('WARM UP COMPUTE GROUP bi WITH TABLE db.facts AND TABLE db.names');
  expect(done).toMatchObject({ Status: 'FINISHED', Type: 'TABLE', Tables: 'db.facts, db.names' });
  expect(Math.min(done.BytesFromPeers, done.BytesFromStore)).toBeGreaterThan(0);
  expect((await analyze(bi, 'SELECT SUM(a), SUM(b), SUM(id), MAX(label) FROM facts')).storeRequests).toBe(0);
});

it("says when the target's cache is too small, and with FORCE loads the hottest", async () => {
  await rowsOf(etl, 'SELECT SUM(a), SUM(b), SUM(id) FROM facts');
  for (const _ of [1, 2]) await rowsOf(etl, 'SELECT SUM(id) FROM facts');
  await resizeTargets(250_000);
  await expect(start(FROM_ETL)).rejects.toThrow(/cache size is not enough.*FORCE/);
  expect(await run(`${FROM_ETL} FORCE`)).toMatchObject({
    Status: 'FINISHED',
    ErrMsg: expect.stringMatching(/not enough/),
  });
  expect((await analyze(bi, 'SELECT SUM(id) FROM facts')).storeRequests).toBe(0);
  await resizeTargets(2 ** 30);
});

it('ends a job that fails as CANCELLED with the cause, and runs the next', async () => {
  const tables = join(fileURLToPath(cluster.storageUrl), 'tables');
  const sql = 'WARM UP COMPUTE GROUP bi WITH TABLE db.names';
  await rename(tables, `${tables}.away`);
  expect(await run(sql)).toMatchObject({
    Status: 'CANCELLED',
    FinishBatch: 0,
    ErrMsg: expect.stringMatching(/Cannot read/),
  });
  await rename(`${tables}.away`, tables);
  expect(await run(sql)).toMatchObject({ Status: 'FINISHED', FinishBatch: 8, ErrMsg: '' });
});

it('follows the loads of the source group, and no others', async () => {
  await etl.query('CREATE TABLE events (n INT)');
  const id = await start(`${FROM_ETL} PROPERTIES ("sync_mode" = "event_driven", "sync_event" = "load")`);
  // Otherwise the BE that writes it would keep it.
  await bi.query('INSERT /*+ SET_VAR(disable_file_cache = true) */ INTO events VALUES (1)');
  await etl.query('INSERT INTO events VALUES (2)');
  expect(await until(id, (row) => row.FinishTime)).toMatchObject({ SyncMode: 'EVENT_DRIVEN(LOAD)', FinishBatch: 2 });
  expect(await analyze(bi, 'SELECT SUM(n) FROM events')).toMatchObject({ hits: 1, chunks: 2 });
  await cluster.query(`CANCEL WARM UP JOB WHERE id = ${id}`);
  expect(await job(id)).toMatchObject({ Status: 'CANCELLED' });
  await expect(cluster.query(`CANCEL WARM UP JOB WHERE id = ${id}`)).rejects.toThrow(/already ended/);
});

it('repeats a periodic job, also after the FE was killed', async () => {
  const id = await start(`${FROM_ETL} PROPERTIES ("sync_mode" = "periodic", "sync_interval_sec" = "1")`);
  await until(id, (row) => row.FinishTime);
  await cluster.frontend.kill();
  await cluster.frontend.start();
  [etl, bi] = await Promise.all([cluster.connect({ database: 'db@etl' }), cluster.connect({ database: 'db@bi' })]);
  await rowsOf(etl, JOIN);
  expect(await until(id, (row) => row.FinishBatch === 52)).toMatchObject({
    Status: 'RUNNING',
    SyncMode: 'PERIODIC(1)',
  });
  expect((await analyze(bi, JOIN)).storeRequests).toBe(0);
  await cluster.query(`CANCEL WARM UP JOB WHERE id = ${id}`);
});

it.each([
  ['WARM UP COMPUTE GROUP bi WITH COMPUTE GROUP bi', /from itself/],
  ['WARM UP COMPUTE GROUP nowhere WITH TABLE db.facts', /'nowhere' does not exist/],
  ['WARM UP COMPUTE GROUP bi WITH TABLE db.absent', /doesn't exist/],
  ['WARM UP COMPUTE GROUP bi WITH TABLE db.facts PARTITION p1', /named partition is not supported/],
  [`${FROM_ETL} PROPERTIES ("sync_mode" = "often")`, /once, periodic or event_driven/],
  [`${FROM_ETL} PROPERTIES ("sync_interval_sec" = "5")`, /no property 'sync_interval_sec'/],
  [`${FROM_ETL} PROPERTIES ("sync_mode" = "periodic", "sync_interval_sec" = "0")`, /expected 1 to/],
])('refuses %s', (sql, message) => expect(start(sql)).rejects.toThrow(message));

it('needs the right to use both groups and read the tables', async () => {
  const { JobId } = await run(FROM_ETL);
  await cluster.query(`CREATE USER analyst; GRANT USAGE_PRIV ON COMPUTE GROUP bi TO analyst`);
  const analyst = await cluster.connect({ user: 'analyst' });
  await expect(analyst.query(FROM_ETL)).rejects.toThrow(/USAGE_PRIV ON COMPUTE GROUP 'etl'/);
  await expect(analyst.query('WARM UP COMPUTE GROUP bi WITH TABLE db.facts')).rejects.toThrow(/SELECT_PRIV/);
  await expect(analyst.query(`CANCEL WARM UP JOB WHERE id = ${JobId}`)).rejects.toThrow(/not yours/);
  expect(await rowsOf(analyst, 'SHOW WARM UP JOB')).toEqual([]);
  const groups = 'SELECT DISTINCT COMPUTE_GROUP FROM information_schema.file_cache_statistics';
  expect(await rowsOf(analyst, groups)).toEqual([]);
});

it('warms a new BE from its peers, and hands over the share of one that leaves', async () => {
  await rowsOf(bi, JOIN);
  const newcomer = await cluster.addBackend('bi');
  expect((await analyze(bi, JOIN)).storeRequests).toBe(0);
  expect(await newcomer.metric('bulkhead_cache_lookups_total', { result: 'hit' })).toBeGreaterThan(0);
  expect((await cacheFiles(newcomer)).length).toBeLessThan(40);

  await cluster.query(`ALTER SYSTEM DECOMMISSION BACKEND '${targets[0].address}'`);
  await waitFor('the handover', async () => !/serving|handing/.test((await cluster.backendRow(targets[0]))?.State));
  expect((await analyze(bi, JOIN)).storeRequests).toBe(0);
  expect(await newcomer.metric('bulkhead_store_requests_total')).toBe(0);
});
