import { execFile } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { ListMultipartUploadsCommand, ListObjectsV2Command, PutObjectCommand } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { duckdb, numbers } from '../load/support.ts';
import { ROOT_PASSWORD, startCluster, type TestCluster } from '../support/cluster.ts';
import { BUCKET, OWNER, type S3Server, STRANGER, s3Environment, startS3 } from '../support/s3-server.ts';
import { waitFor } from '../support/wait.ts';

let s3: S3Server;
let cluster: TestCluster;

const run = async (command: string, args: string[]) => (await promisify(execFile)(command, args)).stdout;
const rows = async (sql: string) => (await cluster.query(sql)).map((row) => Object.values(row));
const upload = (Key: string, Body: string | Buffer) =>
  s3.client.send(new PutObjectCommand({ Bucket: BUCKET, Key, Body }));

async function uploadParquet(key: string, query: string) {
  const path = join(cluster.folder, 'upload.parquet');
  await duckdb(`COPY (${query}) TO '${path}'`);
  await upload(key, await readFile(path));
}

function access(keys: typeof OWNER | null = OWNER): string {
  const secrets = keys ? `, "s3.access_key" = "${keys.accessKeyId}", "s3.secret_key" = "${keys.secretAccessKey}"` : '';
  return `"s3.endpoint" = "${s3.endpoint}", "use_path_style" = "true"${secrets}`;
}

const files = (pattern: string, more = '', keys?: typeof OWNER | null) =>
  `S3("uri" = "s3://${BUCKET}/${pattern}", ${access(keys)}${more && `, ${more}`})`;

function ended(label: string) {
  return waitFor(label, async () =>
    (await cluster.query(`SHOW LOAD WHERE LABEL = '${label}' ORDER BY CreateTime DESC LIMIT 1`)).find(
      (job) => job.LoadFinishTime,
    ),
  );
}

beforeAll(async () => {
  s3 = await startS3();
  cluster = await startCluster({
    backends: ['a', 'a'],
    storage: `s3://${BUCKET}/cluster`,
    env: s3Environment(s3.endpoint),
  });
  await cluster.query('CREATE DATABASE d; USE d');
});

afterAll(async () => {
  await cluster?.stop();
  await s3?.stop();
});

test('curl loads into S3, and the mariadb client sums it', async () => {
  const login = ['--no-defaults', '-h127.0.0.1', `-P${cluster.frontend.queryPort}`, '-uroot', `-p${ROOT_PASSWORD}`];
  const mariadb = (sql: string) => run('mariadb', [...login, '-N', 'd', '-e', sql]);
  await mariadb(`CREATE TABLE orders (dt DATE, region VARCHAR(8), amount DECIMAL(9,2)) DUPLICATE KEY (dt)
    DISTRIBUTED BY HASH (dt) BUCKETS 4 PROPERTIES ("replication_num" = "1");
    INSERT INTO orders VALUES (CURRENT_DATE(), 'east', 0.5), ('2020-01-01', 'east', 7)`);
  const path = join(cluster.folder, 'orders.csv');
  await writeFile(path, 'east,1.25\nwest,2\n'.repeat(100_000));
  const url = `${cluster.frontend.httpUrl}/api/d/orders/_stream_load`;
  const curl = async (...more: string[]) =>
    JSON.parse(
      await run('curl', [
        '-sS',
        '--noproxy',
        '*',
        '--location-trusted',
        '-u',
        `root:${ROOT_PASSWORD}`,
        '-T',
        path,
        ...more,
        url,
      ]),
    );
  const headers = ['label: orders-1', 'column_separator: ,', 'columns: region, amount, dt = current_date()'].flatMap(
    (header) => ['-H', header],
  );
  expect(await curl(...headers)).toMatchObject({ Status: 'Success', NumberLoadedRows: 200_000 });
  expect(await curl(...headers)).toMatchObject({ Status: 'Label Already Exists' });
  expect(await curl(...headers, '-H', 'Expect:')).toMatchObject({ Status: 'Label Already Exists' });

  // Midnight may have passed since the loads.
  const query = 'SELECT region, SUM(amount) FROM orders WHERE dt >= CURRENT_DATE() - INTERVAL 1 DAY GROUP BY region';
  expect((await mariadb(query)).trim().split('\n').sort()).toEqual(['east\t125000.50', 'west\t200000.00']);

  const stored = async () =>
    (await s3.client.send(new ListObjectsV2Command({ Bucket: BUCKET, Prefix: 'cluster/tables/' }))).KeyCount;
  expect(await stored()).toBeGreaterThan(1);
  await mariadb('SET GLOBAL catalog_trash_expire_second = 0; DROP TABLE orders; ADMIN CLEAN TRASH');
  expect(await stored()).toBe(0);
});

test('S3() reads Parquet files that differ, and sees an overwritten one afresh', async () => {
  await uploadParquet('p/a/1.parquet', "SELECT 1::INT AS id, 'x' AS s, [1] AS list");
  await uploadParquet('p/b/2.parquet', 'SELECT 2.5::DOUBLE AS extra, 5000000000 AS ID');
  await upload('p/b/_SUCCESS', 'done');
  const query = `SELECT id, s, extra FROM ${files('p/*/*', '"format" = "parquet"')} ORDER BY id`;
  expect(await rows(query)).toEqual([
    [1, 'x', null],
    [5_000_000_000, null, 2.5],
  ]);
  const described = await rows(`DESC FUNCTION ${files('p/**.parquet')}`);
  expect(described.map(([, type]) => type)).toEqual(['bigint', 'text', 'array<int>', 'double']);
  await uploadParquet('p/a/1.parquet', "SELECT 3::INT AS id, 'y' AS s, [1] AS list");
  expect((await rows(query))[0]).toEqual([3, 'y', null]);
  expect(await rows(`SELECT list FROM ${files('p/a/1.parquet')}`)).toEqual([['[1]']]);
  await expect(rows(`SELECT 1 FROM ${files('p/*.parquet')}`)).rejects.toThrow('No file matches');
  await upload('damaged.parquet', 'PAR1 and then nothing useful PAR1');
  await expect(rows(`SELECT 1 FROM ${files('damaged.parquet')}`)).rejects.toThrow('damaged.parquet');
});

test('S3() reads CSV and JSON, gzipped or not', async () => {
  await upload('t/1.csv', 'id,name\n1,a\n2,b\n');
  await upload('t/2.csv.gz', gzipSync(`name,id\n${'c,3\n'.repeat(50_000)}`));
  await upload('t/3.json', '{"id":1}\n{"id":2,"user":{"name":"b"}}');
  const csv = '"column_separator" = ",", "format" = "csv_with_names"';
  expect(
    await rows(`SELECT name, COUNT(*), MAX(id) FROM ${files('t/{1..2}.csv*', csv)} GROUP BY 1 ORDER BY 1`),
  ).toEqual([
    ['a', 1, '1'],
    ['b', 1, '2'],
    ['c', 50_000, '3'],
  ]);
  expect(await rows(`SELECT id FROM ${files('t/2.csv.gz', csv)} LIMIT 1`)).toEqual([['3']]);
  expect(await rows(`SELECT COUNT(*) FROM ${files('t/1.csv')}`)).toEqual([[3]]);
  const typed = '"column_separator" = ",", "csv_schema" = "n:int;s:string"';
  expect(
    await rows(
      `SELECT n, user FROM ${files('t/1.csv', `${typed}, "skip_lines" = "1"`)} a JOIN ${files('t/3.json')} b ON a.n = b.id ORDER BY n`,
    ),
  ).toEqual([
    [1, null],
    [2, '{"name":"b"}'],
  ]);
  await expect(rows(`SELECT SUM(n) FROM ${files('t/1.csv', typed)}`)).rejects.toThrow(
    "line 1 of t/1.csv, column 'n': 'id'",
  );
  await expect(rows(`SELECT 1 FROM ${files('t/1.csv', '"colum_separator" = ","')}`)).rejects.toThrow(
    "'colum_separator'",
  );
});

test("S3() never uses the cluster's keys or a local path, and others need an allowed endpoint", async () => {
  await upload('private.csv', 'secret');
  const read = (keys?: typeof OWNER | null) => `SELECT c1 FROM ${files('private.csv', '', keys)}`;
  expect(await rows(read())).toEqual([['secret']]);
  for (const keys of [null, STRANGER]) await expect(rows(read(keys))).rejects.toThrow(/403|denied/i);
  await expect(rows(`SELECT 1 FROM S3("uri" = "file://${cluster.folder}/orders.csv", ${access()})`)).rejects.toThrow(
    's3://bucket/key',
  );
  await expect(rows(`SELECT 1 FROM S3("uri" = "s3://${BUCKET}/private.csv")`)).rejects.toThrow(
    "'s3.endpoint' is needed",
  );

  await cluster.query('CREATE USER ann; GRANT USAGE_PRIV ON COMPUTE GROUP a TO ann');
  const ann = await cluster.connect({ user: 'ann' });
  await expect(ann.query(read())).rejects.toThrow('s3_allowed_endpoints');
  await expect(ann.query(`SET s3_allowed_endpoints = '${s3.endpoint}'`)).rejects.toThrow('GLOBAL');
  await expect(
    ann.query(read().replace('SELECT', `SELECT /*+ SET_VAR(s3_allowed_endpoints = '${s3.endpoint}') */`)),
  ).rejects.toThrow('s3_allowed_endpoints');
  await cluster.query(`SET GLOBAL s3_allowed_endpoints = '${s3.endpoint}/'`);
  expect((await ann.query(read()))[0]).toEqual([{ c1: 'secret' }]);
});

test('Broker Load fills several tables at once, or none', async () => {
  await cluster.query('CREATE TABLE sales (day DATE, id INT, cents BIGINT); CREATE TABLE ids (id TINYINT)');
  await upload('b/day=2024-01-01/0.csv', '1\x011.5\n2\x012.5\nskip\x01me\n');
  await upload('b/day=2024-01-02/0.csv', '3\x013.5\n');
  await uploadParquet('b/ids.parquet', 'SELECT unnest([1, 2, 300]) AS id');
  const load = (properties: string) =>
    cluster.query(`LOAD LABEL d.both (
      DATA INFILE ("s3://${BUCKET}/b/day=*/*.csv") INTO TABLE sales COLUMNS TERMINATED BY "\\x01" (id, price)
        COLUMNS FROM PATH AS (day) SET (cents = price * 100) PRECEDING FILTER id <> 'skip' WHERE id <> 2,
      DATA INFILE ("s3://${BUCKET}/b/ids.parquet") INTO TABLE ids FORMAT AS "parquet"
    ) WITH S3 ("provider" = "S3", ${access()}) PROPERTIES (${properties})`);
  await load('"timeout" = "100"');
  expect(await ended('both')).toMatchObject({
    State: 'CANCELLED',
    ErrorMsg: expect.stringContaining("column 'id': 300 is out of range"),
  });
  expect(await rows('SELECT * FROM sales')).toEqual([]);

  await load('"max_filter_ratio" = "0.2"');
  const job = await ended('both');
  expect(job).toMatchObject({
    State: 'FINISHED',
    Progress: '100%',
    EtlInfo: 'unselected.rows=1; dpp.abnorm.ALL=1; dpp.norm.ALL=4',
  });
  expect(JSON.stringify(job)).not.toContain(OWNER.secretAccessKey);
  expect(await rows('SELECT * FROM sales ORDER BY id')).toEqual([
    ['2024-01-01', 1, 150],
    ['2024-01-02', 3, 350],
  ]);
  await expect(load('')).rejects.toThrow('has already been used');
});

test('a Broker Load shows its progress, and CANCEL LOAD leaves nothing of it', async () => {
  await cluster.query('CREATE TABLE slow (s STRING)');
  await upload('slow/0.csv', 'first\n');
  await upload('slow/1.csv', 'second\n');
  for (const backend of cluster.backends) backend.pause();
  await cluster.query(`LOAD LABEL slow (DATA INFILE ("s3://${BUCKET}/slow/*") INTO TABLE slow) WITH S3 (${access()})`);
  expect(await cluster.query("SHOW LOAD WHERE LABEL LIKE 'sl%'")).toMatchObject([
    { Progress: '0%', LoadFinishTime: null },
  ]);
  await cluster.query("CANCEL LOAD WHERE LABEL = 'slow'");
  for (const backend of cluster.backends) backend.resume();
  await waitFor(
    'the load to stop',
    async () => !JSON.stringify(await cluster.query('SHOW FULL PROCESSLIST')).includes('LOAD LABEL'),
  );
  expect(await ended('slow')).toMatchObject({ State: 'CANCELLED', ErrorMsg: 'Cancelled by root' });
  expect(await rows('SELECT * FROM slow')).toEqual([]);
});

test("an export uses only the user's keys, and leaves nothing unfinished", async () => {
  const to = (prefix: string, more: string, keys?: typeof OWNER | null) =>
    `INTO OUTFILE "s3://${BUCKET}/${prefix}" PROPERTIES (${access(keys)}, ${more})`;
  const query = `SELECT n, REPEAT(MD5(n), 30) AS s FROM ${numbers(4)}`;
  // In several parts.
  await cluster.query(`${query} ${to('exports/é +/', '"format" = "json", "success_file_name" = "_SUCCESS"')}`);
  const total = (pattern: string) => rows(`SELECT COUNT(*), SUM(n) FROM ${files(pattern)}`);
  expect(await total('exports/é +/*.json')).toEqual([[10_000, '49995000']]);

  const failing = `SELECT IF(n = 9999, '\\t', s) FROM (${query}) AS q ORDER BY n`;
  await expect(cluster.query(`${failing} ${to('exports/', '"max_file_size" = "2MB"')}`)).rejects.toThrow('enclose');
  const unfinished = () => s3.client.send(new ListMultipartUploadsCommand({ Bucket: BUCKET, Prefix: 'exports/' }));
  await waitFor('the drafts to go', async () => !(await unfinished()).Uploads?.length);
  for (const keys of [STRANGER, null]) {
    await expect(cluster.query(`SELECT 1 ${to('exports/', '"format" = "csv"', keys)}`)).rejects.toThrow('HTTP 403');
  }

  const replacing = '"delete_existing_files" = "true"';
  await expect(cluster.query(`SELECT 1 ${to('cluster/', replacing)}`)).rejects.toThrow("the cluster's tables");
  await cluster.query(`${query} WHERE n < 0 ${to('exports/', replacing)}`);
  const { Contents } = await s3.client.send(new ListObjectsV2Command({ Bucket: BUCKET, Prefix: 'exports/' }));
  expect(Contents).toMatchObject([{ Size: 0 }]);
});
