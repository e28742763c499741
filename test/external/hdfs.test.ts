/** Real Hadoop with simple authentication: two NameNodes and two DataNodes. The last tests kill one of each. */
import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import type { HdfsStore } from '../../src/storage/hdfs/hdfs-store.ts';
import { PIECE_BYTES, type TransferOptions } from '../../src/storage/object-store.ts';
import { StoreOpener } from '../../src/storage/open-store.ts';
import { duckdb, numbers } from '../load/support.ts';
import { behavesAsObjectStore, keysOf, put } from '../storage/contract.ts';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { type HdfsCluster, NAME_SERVICE, propertyList, startHdfs } from '../support/hdfs.ts';
import { MAIN } from '../support/process.ts';
import { StandInTable, startStandInCatalog } from '../support/stand-in-catalog.ts';
import { waitFor } from '../support/wait.ts';

const env = { HADOOP_USER_NAME: 'bulkhead' };
const opener = new StoreOpener(1, { HADOOP_USER_NAME: 'ann' });
let hdfs: HdfsCluster;
let store: HdfsStore;
let cluster: TestCluster;

const rows = async (sql: string) => (await cluster.query(sql)).map((row) => Object.values(row));
const access = (user = 'ann') => propertyList({ ...hdfs.addresses, 'hadoop.username': user });
const files = (path: string, user?: string) => `HDFS("uri" = "hdfs://${NAME_SERVICE}/${path}", ${access(user)})`;
const namesIn = async (folder: string): Promise<string[]> =>
  JSON.parse(await hdfs.curl('GET', `${folder}?op=LISTSTATUS`)).FileStatuses.FileStatus.map(
    ({ pathSuffix }) => pathSuffix,
  );

async function uploadParquet(key: string, query: string) {
  const path = join(cluster.folder, 'upload.parquet');
  await duckdb(`COPY (${query}) TO '${path}'`);
  await store.putFile(key, await readFile(path));
}

async function catalog(...words: string[]) {
  const args = [MAIN, 'catalog', ...words, '--storage', cluster.storageUrl];
  return (await promisify(execFile)(process.execPath, args, { env: { ...process.env, ...env } })).stdout;
}

/** A BE with nothing in its cache. */
let groups = 0;
async function coldTotal() {
  await cluster.addBackend(`cold${++groups}`);
  const connection = await cluster.connect({ database: `d@cold${groups}` });
  return (await connection.query({ sql: 'SELECT SUM(id + n) FROM t', rowsAsArray: true }))[0];
}

beforeAll(async () => {
  // Pages of three entries, so that listings have several.
  hdfs = await startHdfs({ nameNodes: 2, dataNodes: 2, properties: { 'dfs.ls.limit': 3 } });
  store = opener.open(`${hdfs.url}/ann`) as HdfsStore;
  cluster = await startCluster({ storage: `${hdfs.url}/data/cluster`, env });
  await cluster.query('CREATE DATABASE d; USE d; CREATE TABLE t (id BIGINT, n INT)');
}, 600_000);

afterAll(async () => {
  await cluster?.stop();
  await opener.close();
  await hdfs?.stop();
});

describe('the store', () => {
  behavesAsObjectStore(() => store);

  test('lists names beyond ASCII in order, over several pages', async () => {
    const keys = ['0', 'a;b=c', 'y', 'z.x', 'z/1', 'é', '日本'].map((name) => `pages/${name}`);
    await Promise.all(keys.map((key) => store.putFile(key, Buffer.from('x'))));
    expect(await keysOf(store, 'pages/')).toEqual(keys);
  });

  test('hides a file while it is written, and clears what a dead writer left', async () => {
    let resume = () => {};
    let pieces = 0;
    const pace: TransferOptions['pace'] = async (_, __, move) => {
      if (++pieces === 2)
        await new Promise<void>((resolve) => {
          resume = resolve;
        });
      return move();
    };
    await hdfs.curl('PUT', '/ann/half?op=MKDIRS&permission=777');
    const writing = put(store, 'half/file', Buffer.alloc(PIECE_BYTES + 1), { pace }).catch((error) => error);
    await waitFor('a staged file', async () => pieces === 2 && (await namesIn('/ann/half')).length > 0);
    expect(await namesIn('/ann/half')).toEqual([expect.stringMatching(/^\.bulkhead-/)]);
    expect(await keysOf(store, 'half/')).toEqual([]);
    await store.delete('half/file', { unfinished: true });
    expect(await namesIn('/ann/half')).toEqual([]);
    resume();
    // It may fail, or begin again.
    const isWritten = (await writing) === undefined;
    expect(await namesIn('/ann/half')).toEqual(isWritten ? ['file'] : []);
  });

  test('renames, but never onto a file', async () => {
    for (const key of ['moves/a', 'moves/b']) await put(store, key, key);
    await expect(store.rename('moves/a', 'moves/b')).rejects.toThrow('already exists');
    await store.rename('moves/a', 'moves/c');
    expect(await keysOf(store, 'moves/')).toEqual(['moves/b', 'moves/c']);
  });

  test('says why a write is refused', async () => {
    await hdfs.curl('PUT', '/ann/locked?op=MKDIRS&permission=755');
    await expect(put(store, 'locked/a', 'x')).rejects.toThrow(
      /Cannot write .*locked\/a: .*Permission denied: user=ann/,
    );
  });
});

test('HDFS() reads Parquet and text with the properties that Doris takes', async () => {
  await uploadParquet('in/day=1/a.parquet', 'SELECT range AS id, 1 AS n FROM range(100000)');
  await uploadParquet('in/day=2/b.parquet', 'SELECT range AS id, 2 AS n FROM range(100000)');
  await store.putFile('in/c.csv.gz', gzipSync('1\tone\n2\ttwo\n'));
  // No pattern below can match in it, so it must not be listed.
  await hdfs.curl('PUT', '/ann/in/private?op=MKDIRS&permission=700');
  await cluster.query(`INSERT INTO t SELECT * FROM ${files('ann/in/day=*/*.parquet')}`);
  expect(await rows('SELECT COUNT(*), SUM(n) FROM t')).toEqual([[200_000, '300000']]);
  expect(await rows(`SELECT c2 FROM ${files('ann/in/*.gz')} ORDER BY 1`)).toEqual([['one'], ['two']]);
  expect(
    (await rows(`DESC FUNCTION HDFS("uri" = "${hdfs.url}/ann/in/day=1/a.parquet", "hadoop.username" = "ann")`)).map(
      ([name]) => name,
    ),
  ).toEqual(['id', 'n']);
  await expect(rows(`SELECT * FROM ${files('ann/none.csv')}`)).rejects.toThrow(
    `No file matches hdfs://${NAME_SERVICE}/ann/none.csv`,
  );
});

test('a file that is replaced is not read from the cache', async () => {
  for (const n of [1, 2]) {
    await uploadParquet('replaced.parquet', `SELECT ${n} AS n`);
    expect(await rows(`SELECT n FROM ${files('ann/replaced.parquet')}`)).toEqual([[n]]);
  }
});

test.each(['HDFS', 'BROKER', 'BROKER "name"'])('Broker Load reads WITH %s', async (source) => {
  const label = `from_${source.length}`;
  await cluster.query(`CREATE TABLE ${label} (id BIGINT, day INT)`);
  await cluster.query(`LOAD LABEL ${label} (DATA INFILE ("hdfs://${NAME_SERVICE}/ann/in/day=*/*") INTO TABLE ${label}
    FORMAT AS "parquet" (id) COLUMNS FROM PATH AS (day)) WITH ${source} (${access()})`);
  const job = await waitFor(label, async () =>
    (await cluster.query(`SHOW LOAD WHERE LABEL = '${label}'`)).find((load) => load.LoadFinishTime),
  );
  expect(job).toMatchObject({ State: 'FINISHED' });
  expect(await rows(`SELECT COUNT(*), SUM(day) FROM ${label}`)).toEqual([[200_000, '300000']]);
});

test('an export appears whole, or leaves nothing', async () => {
  const place = `hdfs://${NAME_SERVICE}/ann/out/`;
  const query = `SELECT n, n % 2 AS odd, MD5(n) AS s FROM ${numbers(4)}`;
  const failing = `SELECT IF(n = 9999, '\\t', s) FROM (${query}) AS q ORDER BY n INTO OUTFILE "${place}"`;
  await expect(cluster.query(`${failing} PROPERTIES (${access()}, "max_file_size" = "100KB")`)).rejects.toThrow(
    'enclose',
  );
  await waitFor('the drafts to go', async () => (await keysOf(store, 'out/')).length === 0);

  await cluster.query(`CREATE TABLE sent AS ${query}`);
  await cluster.query(
    `INSERT INTO FILES("path" = "${place}", "format" = "parquet", "partition_by" = "odd", ${access()}) ${query}`,
  );
  const read = (pattern: string) =>
    rows(`SELECT COUNT(*), SUM(n) FROM FILES("path" = "${place}${pattern}", ${access()})`);
  expect(await read('odd=1/*.parquet')).toEqual([[5000, '25000000']]);

  await cluster.query(`EXPORT TABLE sent TO "${place}" PROPERTIES ("format" = "json", "delete_existing_files" = "true",
    "success_file_name" = "_SUCCESS") WITH HDFS (${access()})`);
  const job = await waitFor('the export', async () =>
    (await cluster.query('SHOW EXPORT')).find((one) => one.FinishTime),
  );
  expect(job).toMatchObject({ State: 'FINISHED' });
  expect((await keysOf(store, 'out/')).sort()).toEqual([`out/${job.QueryId}_0_00000.json`, 'out/_SUCCESS'].sort());
  expect(await read('*.json')).toEqual([[10_000, '49995000']]);

  const replacing = `INTO OUTFILE "hdfs://${NAME_SERVICE}/data/" PROPERTIES (${access('bulkhead')}, "delete_existing_files" = "true")`;
  await expect(cluster.query(`SELECT 1 ${replacing}`)).rejects.toThrow("the cluster's tables");
});

test("a user reaches only listed hosts, and never the cluster's files or name", async () => {
  await cluster.query(`CREATE USER ann; GRANT USAGE_PRIV ON COMPUTE GROUP '%' TO ann`);
  const ann = await cluster.connect({ user: 'ann' });
  const count = (from: string) =>
    ann.query({ sql: `SELECT COUNT(*) FROM ${from}`, rowsAsArray: true }).then(([found]) => found);
  const allow = (origins: string[]) => cluster.query(`SET GLOBAL hdfs_allowed_endpoints = '${origins}'`);
  const own = 'data/cluster/**/*.parquet';
  // As an admin, which also puts the files in the cache.
  expect((await rows(`SELECT COUNT(*) FROM ${files(own, 'bulkhead')}`))[0][0]).toBeGreaterThan(0);
  await expect(rows(`SELECT * FROM HDFS("uri" = "${hdfs.url}/${own}")`)).rejects.toThrow('user=dr.who');

  await expect(count(files('ann/in/c.csv.gz'))).rejects.toThrow(
    `hdfs_allowed_endpoints = '${hdfs.nameNodes.join(', ')}'`,
  );
  await allow(hdfs.nameNodes);
  await expect(count(files('ann/in/c.csv.gz'))).rejects.toThrow('where the NameNode redirects');
  await allow([...hdfs.nameNodes, ...hdfs.dataNodes]);
  expect(await count(files('ann/in/c.csv.gz'))).toEqual([[2]]);

  await expect(count(files('ann/in/c.csv.gz', 'bulkhead'))).rejects.toThrow("the cluster's own user");
  await expect(count(files(own, 'hdfs'))).rejects.toThrow("the cluster's own files");
  await expect(count(files('data/**/*.parquet', 'hdfs'))).rejects.toThrow('No file matches');
});

test("an Iceberg catalog's table is read from listed hosts, even for an admin", async () => {
  const rest = await startStandInCatalog();
  onTestFinished(rest.close);
  const [root, path] = [`hdfs://${NAME_SERVICE}/ann/`, join(cluster.folder, 'lake.parquet')];
  await duckdb(`COPY (SELECT range AS id FROM range(10)) TO '${path}' (FIELD_IDS {id: 1})`);
  const bytes = await readFile(path);
  const upload = (url: string, contents: Buffer) => store.putFile(url.slice(root.length), contents);
  const table = new StandInTable(`${root}lake`, [{ id: 1, name: 'id', required: true, type: 'long' }], upload);
  await upload(`${root}lake/data`, bytes);
  await table.commit([{ file_path: `${root}lake/data`, record_count: 10, file_size_in_bytes: bytes.length }]);
  rest.tables.d = { t: table };
  const kind = '"type" = "iceberg", "iceberg.catalog.type" = "rest"';
  await cluster.query(`CREATE CATALOG ice PROPERTIES (${kind}, "uri" = "${rest.uri}", ${access()})`);
  await cluster.query("SET GLOBAL hdfs_allowed_endpoints = ''");
  await expect(rows('SELECT * FROM ice.d.t')).rejects.toThrow('hdfs_allowed_endpoints');
  await cluster.query(`SET GLOBAL hdfs_allowed_endpoints = '${[...hdfs.nameNodes, ...hdfs.dataNodes]}'`);
  expect(await rows('SELECT COUNT(*), MAX(id) FROM ice.d.t')).toEqual([[10, 9]]);
});

test('a backup is restored and checked against HDFS', async () => {
  const backup = join(cluster.folder, 'backup.gz');
  const restored = ['--data-dir', join(cluster.folder, 'restored')];
  await catalog('backup', backup, '--data-dir', cluster.frontend.dataDir);
  expect(await catalog('restore', backup, ...restored)).toContain('The catalog is whole');
  expect(await catalog('check', '--deep', ...restored)).toContain('no damage was found');
});

test('a load waits out the death of the active NameNode, and reads go on without a DataNode', async () => {
  await hdfs.kill('nn1');
  const loading = cluster.query('INSERT INTO d.t SELECT id, n FROM d.t');
  await waitFor(
    'a retry',
    async () => (await cluster.backends[0].metric('bulkhead_store_requests_total', { kind: 'retry' })) > 0,
  );
  await hdfs.transition('Active', 'nn2');
  await loading;
  await hdfs.kill('dn1');
  expect(await coldTotal()).toEqual([['20000400000']]);
}, 300_000);
