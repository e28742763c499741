import { readFileSync } from 'node:fs';
import { copyFile, readdir, readFile, rename, rm, stat, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeEach, describe, expect, it } from 'vitest';
import { type BackendProcess, startCluster } from '../support/cluster.ts';
import { waitFor } from '../support/wait.ts';
import { analyze, cacheFiles, createTable, fileCacheRequest, rowsOf } from './helpers.ts';

// With almost no memory for blocks, every hit is a read of the disk.
const cluster = await startCluster({ backends: [{ group: 'a', flags: ['--cache-memory', '1KB'] }] });
afterAll(() => cluster.stop());
const backend = cluster.backends[0] as BackendProcess;
await createTable(cluster, 'small', 20_000, 3);
await createTable(cluster, 'large', 131_072, 12);
const db = await cluster.connect({ database: 'db@a' });

const SUMS = 'SELECT SUM(a), SUM(b), MAX(label) FROM small';
const ANSWER = await rowsOf(db, SUMS);
const statistic = async (name: string) => {
  const sql = 'SELECT METRIC_VALUE AS value FROM information_schema.file_cache_statistics WHERE METRIC_NAME = ?';
  return Number((await cluster.query(sql, [name]))[0]?.value);
};

beforeEach(async () => {
  await fileCacheRequest(cluster, backend, `op=reset&capacity=${2 ** 30}`);
  await fileCacheRequest(cluster, backend, 'op=clear');
});

it('fetches only the chunks that a query needs, and nothing the second time', async () => {
  const cold = await analyze(db, 'SELECT SUM(a) FROM large');
  expect(cold).toMatchObject({ hits: 0, chunks: 12, storeRequests: 24 });
  expect(cold.storeBytes).toBeLessThan(1.2 * 12 * 131_072 * 8);
  expect(await analyze(db, 'SELECT SUM(a) FROM large')).toMatchObject({ hits: 12, chunks: 12, storeRequests: 0 });
  expect(await statistic('curr_elements')).toBe(12);
  expect(await statistic('hits_ratio')).toBeGreaterThan(0);
});

it('reads nothing for a count', async () => {
  expect((await analyze(db, 'SELECT COUNT(*) FROM large')).storeRequests).toBe(0);
});

it('fetches a chunk once for queries that miss it together', async () => {
  const connections = await Promise.all(Array.from({ length: 6 }, () => cluster.connect({ database: 'db@a' })));
  const runs = await Promise.all(connections.map((connection) => analyze(connection, 'SELECT SUM(a) FROM large')));
  expect(runs.reduce((sum, run) => sum + run.storeRequests, 0)).toBe(24);
});

it('adds nothing under disable_file_cache, but uses what is there', async () => {
  await rowsOf(db, 'SELECT SUM(a) FROM small');
  const sql = 'SELECT /*+ SET_VAR(disable_file_cache = true) */ SUM(a), SUM(b) FROM small';
  for (const _ of [1, 2]) expect(await analyze(db, sql)).toMatchObject({ hits: 3, chunks: 6 });
  expect(await cacheFiles(backend)).toHaveLength(3);
  expect(await statistic('protected_queue_curr_size')).toBe(0);
});

it('keeps the hot set, and a table within its TTL, through a scan of five times the cache', async () => {
  await createTable(cluster, 'pinned', 20_000, 1, 'PROPERTIES ("file_cache_ttl_seconds" = "3600")');
  await fileCacheRequest(cluster, backend, 'op=reset&capacity=5000000');
  const pinned = 'SELECT SUM(a) FROM pinned';
  for (const sql of [SUMS, SUMS, pinned]) await rowsOf(db, sql);
  expect((await analyze(db, 'SELECT SUM(id), SUM(a), SUM(b) FROM large')).evictions).toBeGreaterThan(0);
  for (const sql of [SUMS, pinned]) expect((await analyze(db, sql)).storeRequests).toBe(0);
  const sizes = await Promise.all((await cacheFiles(backend)).map(async (path) => (await stat(path)).size));
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThanOrEqual(5_000_000);
});

describe('a cache file that is', () => {
  const change = (edit: (data: Buffer) => void) => async (path: string) => {
    const data = await readFile(path);
    edit(data);
    await writeFile(path, data);
  };
  it.each<[string, (path: string, other: string) => Promise<void>]>([
    ['flipped', change((data) => data.writeUInt8(data.readUInt8(data.length >> 1) ^ 1, data.length >> 1))],
    ['of an old format', change((data) => data.write('0', 3))],
    ['cut short', (path) => truncate(path, 300)],
    ['deleted', (path) => rm(path)],
    ["another key's", (path, other) => copyFile(other, path)],
  ])('%s is fetched again, once', async (_, damage) => {
    await rowsOf(db, SUMS);
    const [victim, other] = (await cacheFiles(backend)) as [string, string];
    const before = await backend.metric('bulkhead_cache_corruptions_total');
    await damage(victim, other);
    expect(await rowsOf(db, SUMS)).toEqual(ANSWER);
    expect(await backend.metric('bulkhead_cache_corruptions_total')).toBe(before + 1);
    expect(await cacheFiles(backend)).toContain(victim);
    expect(await analyze(db, SUMS)).toMatchObject({ storeRequests: 0, corruptions: 0 });
  });
});

it('answers when its disk refuses writes, and caches again afterwards', async () => {
  const blocks = join(backend.dataDir, 'cache', 'blocks');
  await rm(blocks, { recursive: true });
  await writeFile(blocks, '');
  expect(await rowsOf(db, SUMS)).toEqual(ANSWER);
  await waitFor('the fault to show', () => backend.metric('bulkhead_cache_unwritable_folders'));
  await rm(blocks);
  await waitFor('the cache to serve', async () => (await analyze(db, SUMS)).storeRequests === 0);
});

it('fails only the statement whose object is gone, and names it', async () => {
  const tables = join(fileURLToPath(cluster.storageUrl), 'tables');
  await rename(tables, `${tables}.away`);
  await expect(rowsOf(db, SUMS)).rejects.toThrow(/Cannot read file:.*\.parquet: ENOENT/);
  await rename(`${tables}.away`, tables);
  expect(await rowsOf(db, SUMS)).toEqual(ANSWER);
});

it('holds a group to its read limit without slowing another, and follows a change of it', async () => {
  await db.query(`CREATE WORKLOAD GROUP slow PROPERTIES ("remote_read_bytes_per_second" = "1")`);
  const slow = await cluster.connect({ database: 'db@a' });
  await slow.query(`SET workload_group = 'slow'`);
  const throttled = rowsOf(slow, 'SELECT SUM(id) FROM small');
  await waitFor('the query to start', async () => (await cluster.backendRow(backend))?.RunningTasks > 0);
  expect(await rowsOf(db, SUMS)).toEqual(ANSWER);
  expect(await backend.metric('bulkhead_store_bytes_total', { workload_group: 'slow' })).toBe(0);
  await db.query(`ALTER WORKLOAD GROUP slow PROPERTIES ("remote_read_bytes_per_second" = "-1")`);
  expect(await throttled).toHaveLength(1);
});

it("holds a group's loads to its write limit", async () => {
  await db.query(`CREATE WORKLOAD GROUP trickle PROPERTIES ("remote_write_bytes_per_second" = "1")`);
  await db.query('CREATE TABLE written (id INT)');
  const hints = 'SET_VAR(workload_group = trickle, insert_timeout = 1)';
  await expect(db.query(`INSERT /*+ ${hints} */ INTO written VALUES (1)`)).rejects.toThrow(/time/i);
  await db.query('INSERT INTO written VALUES (2)');
  expect(await rowsOf(db, 'SELECT id FROM written')).toEqual([[2]]);
});

it('serves from its cache at once after kill -9, and remembers what was hot', async () => {
  for (const _ of [1, 2]) await rowsOf(db, SUMS);
  await cacheFiles(backend);
  const protectedBytes = await statistic('protected_queue_curr_size');
  const sinceMs = Date.now();
  await rowsOf(db, SUMS);
  await waitFor('a save', async () => (await stat(join(backend.dataDir, 'cache', 'index.gz'))).mtimeMs > sinceMs + 5);
  await backend.kill();
  await backend.start();
  await cluster.waitForBackend(backend);
  await waitFor('the index', async () => (await statistic('protected_queue_curr_size')) === protectedBytes);
  expect(protectedBytes).toBeGreaterThan(0);
  expect(await analyze(db, SUMS)).toMatchObject({ hits: 9, storeRequests: 0 });
});

it('refuses a second BE on the same folder', async () => {
  const flags = ['--cache-dirs', join(backend.dataDir, 'cache')];
  await expect(cluster.addBackend({ group: 'intruder', flags })).rejects.toThrow(/in use by another backend/);
});

it('changes the cache only for the cluster token and a valid request', async () => {
  expect((await fetch(`${backend.httpUrl}/api/file_cache?op=clear`)).status).toBe(401);
  for (const query of ['op=dance', 'op=reset&capacity=0', 'op=reset&capacity=5&path=/elsewhere', 'op=clear&value=x']) {
    expect((await fileCacheRequest(cluster, backend, query)).status).toBe(400);
  }
});

it('with one CPU slot and 20 MB of cache in two folders, reads one chunk for a LIMIT and finishes a cold join', async () => {
  const cpu = /Cpus_allowed_list:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))?.[1] as string;
  const folders = ['x', 'y'].map((name) => join(cluster.folder, name));
  const flags = ['--cache-dirs', `${folders[0]},${folders[1]}=12MB`, '--cache-size', '8MB', '--cache-memory', '4MB'];
  await cluster.addBackend({ group: 'tiny', flags, launcher: ['taskset', '-c', cpu] });
  const tiny = await cluster.connect({ database: 'db@tiny' });
  // With more threads, one that starts late may read ahead before the first has filled the LIMIT.
  expect((await analyze(tiny, 'SELECT a FROM large LIMIT 5')).storeRequests).toBe(2);
  const sql = `SELECT small.label, COUNT(*), SUM(large.a), MAX(large.b), MIN(large.label)
    FROM large JOIN small ON large.id = small.id GROUP BY 1 ORDER BY 1`;
  const expected = await rowsOf(db, sql);
  for (const _ of [1, 2]) expect(await rowsOf(tiny, sql)).toEqual(expected);
  for (const folder of folders) expect((await readdir(join(folder, 'blocks'))).length).toBeGreaterThan(0);
});
