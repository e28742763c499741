import { afterAll, expect, it } from 'vitest';
import { type BackendProcess, startCluster } from '../support/cluster.ts';
import { streamLoad } from '../support/stream-load.ts';
import { waitFor } from '../support/wait.ts';
import { analyze, cacheFiles, fileCacheRequest, parquetOf, rowsOf } from './helpers.ts';

const cluster = await startCluster({ backends: ['etl', 'bi'] });
afterAll(() => cluster.stop());
const [first] = cluster.backends as [BackendProcess];
await cluster.query('CREATE DATABASE db; SET GLOBAL disable_auto_compaction = true');
const etl = await cluster.connect({ database: 'db@etl' });
const bi = await cluster.connect({ database: 'db@bi' });

const FILES = 8;

async function load(table: string, columns: string, files: number) {
  const file = await parquetOf(`SELECT ${columns} FROM range(3000) AS numbers(i)`);
  for (let index = 0; index < files; index++) {
    const headers = { format: 'parquet', disable_file_cache: 'true', compute_group: 'etl' };
    expect(await streamLoad(cluster, `db.${table}`, file, headers)).toMatchObject({ Status: 'Success' });
  }
}

async function warmBi() {
  const [job] = await cluster.query('WARM UP COMPUTE GROUP bi WITH COMPUTE GROUP etl');
  return waitFor('the warm-up', async () => {
    const [row] = await cluster.query(`SHOW WARM UP JOB WHERE id = ${job?.JobId}`);
    return row?.Status === 'FINISHED' ? row : undefined;
  });
}

const ONCE_EACH = { hits: FILES, chunks: FILES, storeRequests: 0 };
const BY_KIND = "SELECT v['kind'], COUNT(*) FROM docs GROUP BY 1 ORDER BY 1";
const SUM = "SELECT SUM(CAST(v['n'] AS INT)) FROM docs";

it('extracts a path once, from the cached column if it can', async () => {
  await etl.query('CREATE TABLE docs (id INT, v VARIANT)');
  await load(
    'docs',
    `i AS id, '{"kind":"k' || i % 2 || '","n":' || i || ',"noise":"' || md5(i::TEXT) || '"}' AS v`,
    FILES,
  );
  expect((await analyze(etl, BY_KIND)).storeBytes).toBeGreaterThan(0);
  expect(await analyze(etl, BY_KIND)).toMatchObject(ONCE_EACH);
  expect(await analyze(etl, SUM)).toMatchObject({ hits: 0, chunks: FILES, storeRequests: 0 });
  expect(await analyze(etl, SUM)).toMatchObject(ONCE_EACH);
  expect(await cacheFiles(first)).toHaveLength(3 * FILES);
});

it('leaves alone a path that is only returned', async () => {
  expect((await rowsOf(etl, "EXPLAIN SELECT v['noise'] FROM docs WHERE id = 1")).join()).toMatch(/columns: id, v$/);
});

it('copies paths in a warm-up, to disk', async () => {
  expect(await warmBi()).toMatchObject({ FinishBatch: 3 * FILES, BytesFromStore: 0 });
  expect(await analyze(bi, SUM)).toMatchObject(ONCE_EACH);
  expect(await rowsOf(bi, BY_KIND)).toEqual([
    ['k0', 1500 * FILES],
    ['k1', 1500 * FILES],
  ]);
});

it('stays warm through deletes and compaction', async () => {
  await etl.query("DELETE FROM docs WHERE v['kind'] = 'k1'");
  expect(await analyze(etl, SUM)).toMatchObject(ONCE_EACH);
  await etl.query('ADMIN COMPACT TABLE docs');
  expect(await analyze(bi, BY_KIND)).toMatchObject({ hits: 1, chunks: 1, storeRequests: 0 });
  expect(await rowsOf(bi, BY_KIND)).toEqual([['k0', 1500 * FILES]]);
});

it('adds nothing to the cache under disable_file_cache', async () => {
  await fileCacheRequest(cluster, first, 'op=clear');
  expect(await rowsOf(etl, BY_KIND.replace('SELECT', 'SELECT /*+ SET_VAR(disable_file_cache = true) */'))).toHaveLength(
    1,
  );
  expect(await cacheFiles(first)).toHaveLength(0);
});

it("fetches only the bytes of a STRUCT's field", async () => {
  const [bulk, inner] = ['md5(i::TEXT) || md5((-i)::TEXT)', "{'n': i % 5, 'noise': md5(i::TEXT)}"];
  await etl.query('CREATE TABLE people (s STRUCT<bulk:TEXT, age:INT, home:STRUCT<n:INT, noise:TEXT>>, age INT)');
  await load('people', `{'bulk': ${bulk}, 'age': i % 90, 'home': ${inner}} AS s, i % 90 AS age`, 1);
  const fetched = async (value: string) => (await analyze(etl, `SELECT MAX(${value}) FROM people`)).storeBytes;
  // The first read brings the footer.
  await fetched('age');
  const [age, nested, whole] = [await fetched('s.age'), await fetched('s.home.n'), await fetched('s')];
  expect(whole).toBeGreaterThan(100_000);
  for (const bytes of [age, nested]) expect(bytes).toSatisfy((count: number) => count > 0 && count < whole / 30);
  expect(await fetched('s.age')).toBe(0);
  expect(await rowsOf(etl, 'SELECT MAX(s.age), MAX(s.home.n), SUM(s.age = age) FROM people')).toEqual([
    [89, 4, '3000'],
  ]);
});
