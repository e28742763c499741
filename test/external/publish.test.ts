/** Trino and PyIceberg read from S3 what SELECT gives. The cluster has two FEs on PostgreSQL, and begins as b91a1bc left it. */
import { execFileSync } from 'node:child_process';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { PutObjectCommand } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Field, IcebergType } from '../../src/common/iceberg/metadata.ts';
import { quoteName } from '../../src/fe/sql/names.ts';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { loadTable } from '../support/iceberg-client.ts';
import { startPostgres } from '../support/postgres.ts';
import { runPyIceberg } from '../support/pyiceberg.ts';
import { BUCKET, OWNER, s3Environment, startS3 } from '../support/s3-server.ts';
import { startTrino, trinoS3 } from '../support/trino-server.ts';
import { waitFor } from '../support/wait.ts';

const RELEASE = 'test/release/b91a1bc';
const CREDENTIAL = 'reader:pass:word+é';

const stops: (() => Promise<unknown>)[] = [];
let cluster: TestCluster;
let trino: Awaited<ReturnType<typeof startTrino>>;
let catalogUrl: string;
let pythonCatalog: object;

const sql = (text: string) => cluster.query(text);

beforeAll(async () => {
  const s3 = await startS3();
  stops.push(s3.stop);
  for (const key of await readdir(`${RELEASE}/storage`, { recursive: true })) {
    if (!key.endsWith('.parquet')) continue;
    const Body = await readFile(`${RELEASE}/storage/${key}`);
    await s3.client.send(new PutObjectCommand({ Bucket: BUCKET, Key: `own/${key}`, Body }));
  }
  const postgres = await startPostgres();
  stops.push(postgres.stop);
  catalogUrl = await postgres.createDatabase('published');
  const input = gunzipSync(await readFile(`${RELEASE}/postgres.sql.gz`));
  execFileSync('psql', ['-q', '-v', 'ON_ERROR_STOP=1', catalogUrl], { input });
  cluster = await startCluster({
    storage: `s3://${BUCKET}/own`,
    env: s3Environment(s3.endpoint),
    frontendFlags: ['--catalog', catalogUrl],
    client: { jsonStrings: true },
  });
  stops.push(() => cluster.stop());
  const second = await cluster.addFrontend();
  await sql(`CREATE DATABASE d; USE d; CREATE USER reader IDENTIFIED BY 'pass:word+é';
    GRANT SELECT_PRIV ON *.* TO reader; GRANT USAGE_PRIV ON COMPUTE GROUP default_compute_group TO reader`);
  pythonCatalog = {
    uri: `${second.httpUrl}/iceberg`,
    credential: CREDENTIAL,
    's3.endpoint': s3.endpoint,
    's3.region': 'us-east-1',
    's3.access-key-id': OWNER.accessKeyId,
    's3.secret-access-key': OWNER.secretAccessKey,
  };
  trino = await startTrino(join(cluster.folder, 'trino'), {
    iceberg: {
      'iceberg.catalog.type': 'rest',
      'iceberg.rest-catalog.uri': `${cluster.frontend.httpUrl}/iceberg`,
      'iceberg.rest-catalog.security': 'OAUTH2',
      'iceberg.rest-catalog.oauth2.credential': CREDENTIAL.replace('é', '\\u00e9'),
      ...trinoS3(s3.endpoint),
    },
  });
  stops.push(trino.stop);
});
afterAll(async () => {
  for (const stop of stops.reverse()) await stop();
});

/** One spelling of a value, whichever engine gave it. */
function spelled(value: unknown, type: IcebergType): unknown {
  if (value === null) return null;
  if (typeof type === 'object') {
    const members = Object.entries(value as object);
    if (type.type === 'list') return members.map(([, element]) => spelled(element, type.element));
    if (type.type === 'struct') return members.map(([, field], index) => spelled(field, type.fields[index].type));
    return members.map(([key, member]) => [spelled(key, type.key), spelled(member, type.value)]).sort();
  }
  if (Buffer.isBuffer(value)) return value.toString('base64');
  if (type === 'boolean') return Boolean(value);
  const real = Number(`${value}`.replace(/inf$/i, 'Infinity'));
  if (type === 'float' || type === 'double') return `${type === 'float' ? Math.fround(real) : real}`;
  const hasFraction = type === 'timestamp' || type.startsWith('decimal');
  return hasFraction ? `${value}`.replace('T', ' ').replace(/\.0*$|(\.\d*?[1-9])0*$/, '$1') : `${value}`;
}

const linesOf = (rows: unknown[][], fields: Field[]): string[] =>
  rows.map((row) => JSON.stringify(row.map((value, index) => spelled(value, fields[index].type)))).sort();

const inTrino = (name: string): string => `"${name.replaceAll('"', '""')}"`;

interface Request {
  database?: string;
  name: string;
  version?: number;
  checksBounds?: boolean;
}

async function selected({ database, name, version }: Request, fields: Field[]): Promise<string[]> {
  const table = `${quoteName(database as string)}.${quoteName(name)}`;
  const columns = await sql(`DESCRIBE ${table}`);
  expect(fields.map((field) => field.name)).toEqual(columns.map((column) => column.Field));
  const values = columns.map(({ Field, Type }, index) => {
    if (/^(bitmap|hll)$/.test(Type)) return `${Type}_TO_BASE64(${quoteName(Field)})`;
    // The driver cannot read an infinity.
    if (/^(float|double)/.test(Type)) return `CAST(${quoteName(Field)} AS STRING)`;
    return typeof fields[index].type === 'object' ? `CAST(${quoteName(Field)} AS JSON)` : quoteName(Field);
  });
  const rows = await sql(`SELECT ${values} FROM ${table} ${version ? `FOR VERSION AS OF ${version}` : ''}`);
  const parsed = (value: unknown, index: number) =>
    typeof fields[index].type === 'object' ? JSON.parse(value as string) : value;
  return linesOf(
    rows.map((row) => Object.values(row).map(parsed)),
    fields,
  );
}

async function readByTrino({ database, name, version }: Request, fields: Field[]): Promise<string[]> {
  // Its JSON would round these.
  const values = fields.map(({ name: column, type }) =>
    type === 'long' || type === 'timestamp' ? `CAST(${inTrino(column)} AS varchar)` : inTrino(column),
  );
  const table = `iceberg.${inTrino(database as string)}.${inTrino(name)}`;
  return linesOf(
    await trino.query(`SELECT ${values} FROM ${table} ${version ? `FOR VERSION AS OF BIGINT '${version}'` : ''}`),
    fields,
  );
}

/** Gives the number of rows in all. */
async function expectSame(...given: (string | Request)[]): Promise<number> {
  const requests = given.map((one) => ({ database: 'd', ...(typeof one === 'string' ? { name: one } : one) }));
  const script = 'test/external/clients/read_iceberg.py';
  const byPython = JSON.parse(await runPyIceberg([script, JSON.stringify(pythonCatalog), JSON.stringify(requests)]));
  let count = 0;
  for (const [index, request] of requests.entries()) {
    const { fields } = (await loadTable(cluster.frontend, request.database, request.name)).metadata.schemas[0];
    const wanted = await selected(request, fields);
    const compare = (reader: string, lines: string[]): void => {
      const at = Math.max(
        0,
        wanted.findIndex((line, place) => line !== lines[place]),
      );
      expect.soft([lines.length, lines[at]], `${request.name} in ${reader}`).toEqual([wanted.length, wanted[at]]);
    };
    compare('PyIceberg', linesOf(byPython[index], fields));
    // Trino finds only names in lower case.
    if (request.database === request.database.toLowerCase()) compare('Trino', await readByTrino(request, fields));
    count += wanted.length;
  }
  return count;
}

const summaryOf = async (name: string) =>
  (await loadTable(cluster.frontend, 'd', name)).metadata.snapshots?.at(-1)?.summary;

test('every type, at its extremes and in every encoding, with bounds that lose no row', async () => {
  await sql(`CREATE TABLE types (id INT NOT NULL, flag BOOLEAN, tiny TINYINT, small SMALLINT, big BIGINT, huge LARGEINT,
      single FLOAT, dbl DOUBLE, d4 DECIMAL(4,2), d18 DECIMAL(18,6), d38 DECIMAL(38,18), day DATE, at0 DATETIME, at6 DATETIME(6),
      code CHAR(4), body STRING, doc JSON, raw VARBINARY, ip4 IPV4, ip6 IPV6,
      tags ARRAY<STRING>, counts MAP<STRING,ARRAY<INT>>, place STRUCT<city:STRING,since:DATE,parts:ARRAY<STRUCT<n:SMALLINT,cost:DECIMAL(9,2)>>>)
      PROPERTIES ("disable_auto_compaction" = "true");
    INSERT INTO types VALUES (-2147483648, false, -128, -32768, -9223372036854775808, '-170141183460469231731687303715884105727',
      '-3.4e38', '-1.7976931348623157e308', -99.99, -999999999999.999999, '-99999999999999999999.999999999999999999', '0001-01-01',
      '0001-01-01 00:00:00', '1582-10-10 23:59:59.999999', '', '', 'null', '', '0.0.0.0', '::', '[]', '{}', '{"city":null,"since":null,"parts":[]}');
    INSERT INTO types VALUES (2147483647, true, 127, 32767, 9223372036854775807, '170141183460469231731687303715884105727',
      '3.4e38', '1.7976931348623157e308', 99.99, 999999999999.999999, '99999999999999999999.999999999999999999', '9999-12-31',
      '9999-12-31 23:59:59', '9999-12-31 23:59:59.999999', '😀', CONCAT(REPEAT('😀', 40), 'é'), '{"a": [1, "é"]}', UNHEX(REPEAT('FF', 80)),
      '255.255.255.255', 'fe80::1', '["a",null,""]', '{"a":[1,null],"b":null,"c":[]}',
      '{"city":"Łódź","since":"2024-02-29","parts":[{"n":1,"cost":-0.5},null,{"n":null,"cost":null}]}');
    INSERT INTO types (id, body) VALUES (0, '\uffff'), (1, NULL)`);
  // Rising values are stored as deltas, few as a dictionary, and scattered ones plain.
  for (const n of ['number', 'number % 3', 'CRC32(CAST(number AS STRING)) % 99991']) {
    await sql(`INSERT INTO types SELECT number, n % 2, n % 256 - 128, n % 30000, (n - 500) * 92233720368547, n * 1000000000000000000000,
      n / 7, n / 7e0, n % 9999 / 100, n / 3, n / -3, DATE '1969-06-01' + INTERVAL n DAY, CAST('1969-12-31 23:50:00' AS DATETIME) + INTERVAL n SECOND,
      CAST('1969-12-31 23:59:59.9995' AS DATETIME(6)) + INTERVAL n MICROSECOND, n % 1000, REPEAT(MD5(CAST(n AS STRING)), 3), JSON_ARRAY(n), UNHEX(MD5(CAST(n AS STRING))),
      INET_NTOA(n), NULL, [CAST(n AS STRING), 'x'], MAP('k', [n, n + 1]), IF(n IS NULL, NULL, NAMED_STRUCT('city', 'c', 'since', NULL, 'parts', [NAMED_STRUCT('n', n % 9, 'cost', n / 4)]))
      FROM (SELECT number, IF(number % 11 = 5, NULL, ${n}) AS n FROM NUMBERS(1100)) t`);
  }
  await sql(`CREATE TABLE sketches (k INT, users BITMAP BITMAP_UNION, seen HLL HLL_UNION, total BIGINT SUM) AGGREGATE KEY (k);
    INSERT INTO sketches SELECT number % 3, TO_BITMAP(number), HLL_HASH(number), 1 FROM NUMBERS(50);
    INSERT INTO sketches VALUES (1, TO_BITMAP(77), HLL_HASH(77), 10); CREATE TABLE unwritten (n INT);
    CREATE TABLE \`a b+c/é\` AS SELECT 1 AS \`größe 1\`, 2 AS \`a-b\``);
  expect(await expectSame({ name: 'types', checksBounds: true }, 'sketches', 'unwritten', 'a b+c/é')).toBe(3308);

  const columns = (await trino.query('DESCRIBE iceberg.d.types')).filter(
    ([, type]) => !/^(array|map|row|varb)/.test(`${type}`),
  );
  const extremes = columns.map(([column]) => `ARRAY[CAST(min(${column}) AS varchar), CAST(max(${column}) AS varchar)]`);
  const [texts] = (await trino.query(`SELECT ${extremes} FROM iceberg.d.types`)) as string[][][];
  const filters = columns.map(
    ([column, type], at) => `${column} IN (${texts[at].map((text) => `CAST('${text}' AS ${type})`)})`,
  );
  const [unpruned] = await trino.query(`SELECT ${filters.map((one) => `count_if(${one})`)} FROM iceberg.d.types`);
  const pruned = filters.map((one, at) => `SELECT ${at} AS k FROM iceberg.d.types WHERE ${one}`).join(' UNION ALL ');
  expect((await trino.query(`SELECT count(*) FROM (${pruned}) GROUP BY k ORDER BY k`)).flat()).toEqual(unpruned);
});

test('deletes of every density, in several row groups, and then compaction', async () => {
  await sql(`CREATE TABLE wide_apart (n INT) ORDER BY (n) PROPERTIES ("disable_auto_compaction" = "true");
    INSERT INTO wide_apart SELECT number FROM NUMBERS(140000); ADMIN COMPACT TABLE wide_apart;
    DELETE FROM wide_apart WHERE n IN (0, 300, 70000) OR (n BETWEEN 71000 AND 72000 AND n % 3 = 0) OR n BETWEEN 73000 AND 139000 OR n = 139999`);
  expect(await summaryOf('wide_apart')).toMatchObject({ 'total-position-deletes': '66339' });
  await expectSame('wide_apart');
  await sql('DELETE FROM wide_apart WHERE n BETWEEN 1000 AND 69000; UPDATE wide_apart SET n = -n WHERE n % 100 = 1');
  const { metadata } = await loadTable(cluster.frontend, 'd', 'wide_apart');
  await sql('ADMIN COMPACT TABLE wide_apart');
  expect(await summaryOf('wide_apart')).toMatchObject({ 'total-delete-files': '0' });
  await expectSame('wide_apart', { name: 'wide_apart', version: metadata['current-snapshot-id'] as number });
});

test('upserts, sequences, tombstones, and files that are kept in the catalog', async () => {
  await sql(`CREATE TABLE accounts (id INT, balance INT, note STRING DEFAULT 'none') UNIQUE KEY (id)
      PROPERTIES ("function_column.sequence_type" = "INT", "disable_auto_compaction" = "true");
    INSERT INTO accounts (id, balance, __DORIS_SEQUENCE_COL__) SELECT number, 0, 5 FROM NUMBERS(100);
    INSERT INTO accounts (id, balance, __DORIS_SEQUENCE_COL__) VALUES (1, 10, 6), (2, 20, 4), (1, 11, 7), (200, 1, 1);
    INSERT INTO accounts (id, __DORIS_SEQUENCE_COL__, __DORIS_DELETE_SIGN__) VALUES (3, 9, 1), (4, 1, 1), (300, 1, 1);
    CREATE TABLE stream (k INT, n INT) PRIMARY KEY (k)`);
  const writers = await Promise.all([1, 2, 3].map(() => cluster.connect({ database: 'd', multipleStatements: true })));
  const inline = "select count(*) from files where key like 'inline/%' and state = 'live'";
  await waitFor('files in the catalog', async () => {
    await sql('SET GLOBAL disable_auto_compaction = false');
    const insert = (round: number, k: number) =>
      `INSERT INTO stream VALUES (${(3 * round + k) % 40}, ${round}), (${1000 + round}, ${k})`;
    // As scripts, since a pause between two inserts would end the stream.
    const script = (k: number) => Array.from({ length: 20 }, (_, round) => insert(round, k)).join(';');
    await Promise.all(writers.map((writer, k) => writer.query(script(k))));
    await sql('SET GLOBAL disable_auto_compaction = true');
    return Number(execFileSync('psql', ['-Atc', inline, catalogUrl])) > 0;
  });
  expect(await expectSame('accounts', 'stream')).toBe(160);
  await sql('ADMIN COMPACT TABLE accounts; ADMIN COMPACT TABLE stream; SET GLOBAL disable_auto_compaction = false');
  expect(await expectSame('accounts', 'stream')).toBe(160);
});

test('columns that are added, dropped, renamed and widened', async () => {
  await sql(`CREATE TABLE altered (id INT, a STRING, b STRING, gone STRING, tiny TINYINT, n INT, d4 DECIMAL(4,2), d9 DECIMAL(9,2), d20 DECIMAL(20,2), at DATETIME,
      single FLOAT, day DATE, flag BOOLEAN, code INT, price DECIMAL(6,1), whole INT);
    INSERT INTO altered SELECT number, 'a', 'b', 'secret', -number, number, 1.25, -7.5, -7.5, '2024-01-01 10:00:00', 0.1, '2024-02-29', true, 42, 9.5, 3 FROM NUMBERS(50);
    DELETE FROM altered WHERE id = 7; SET GLOBAL disable_auto_compaction = true;
    ALTER TABLE altered DROP COLUMN gone; ALTER TABLE altered ADD COLUMN gone INT FIRST, ADD COLUMN tags ARRAY<INT>;
    ALTER TABLE altered RENAME COLUMN a TO c; ALTER TABLE altered RENAME COLUMN b TO a; ALTER TABLE altered RENAME COLUMN c TO b;
    ALTER TABLE altered MODIFY COLUMN tiny BIGINT, MODIFY COLUMN n BIGINT, MODIFY COLUMN d4 DECIMAL(15,2), MODIFY COLUMN d20 DECIMAL(30,2), MODIFY COLUMN at DATETIME(3);
    INSERT INTO altered (id, gone, tags, n, d20) VALUES (100, 1, [1], 5000000000, 12345678901234567890.12)`);
  // None of those needs a file to be rewritten.
  expect(await expectSame('altered')).toBe(50);
  const filtered =
    "SELECT count(*) FROM iceberg.d.altered WHERE a = 'b' AND tiny < -47 AND d4 = 1.25 AND d20 = -7.5 AND gone IS NULL";
  expect(await trino.query(filtered)).toEqual([[2]]);

  await sql("ALTER TABLE altered ADD COLUMN tier STRING NOT NULL DEFAULT 'free'");
  await expect(trino.query('SELECT * FROM iceberg.d.altered')).rejects.toThrow('Failed to load table');
  await sql('SET GLOBAL disable_auto_compaction = false');
  await expectSame('altered');
  await sql(`ALTER TABLE altered MODIFY COLUMN single DOUBLE, MODIFY COLUMN day DATETIME, MODIFY COLUMN flag INT,
    MODIFY COLUMN code STRING, MODIFY COLUMN price DECIMAL(9,3), MODIFY COLUMN whole DECIMAL(12,0)`);
  expect(await expectSame('altered')).toBe(50);
  await sql('ALTER TABLE altered MODIFY COLUMN d9 DECIMAL(30,2)');
  expect(await trino.query('SELECT count(*) FROM iceberg.d.altered WHERE d9 = -7.5')).toEqual([[49]]);
});

test('partitions that are dropped, replaced and recovered, restored versions and materialized views', async () => {
  await sql(`CREATE TABLE events (day DATE NOT NULL, n INT) PARTITION BY RANGE (day) (FROM ('2024-01-01') TO ('2024-04-01') INTERVAL 1 MONTH);
    INSERT INTO events SELECT DATE '2024-01-01' + INTERVAL number DAY, number FROM NUMBERS(91);
    DELETE FROM events WHERE n % 10 = 0; ALTER TABLE events DROP PARTITION p_202402;
    ALTER TABLE events ADD TEMPORARY PARTITION rebuilt VALUES [('2024-01-01'), ('2024-02-01'));
    INSERT INTO events TEMPORARY PARTITION (rebuilt) VALUES ('2024-01-15', -1);
    CREATE MATERIALIZED VIEW monthly REFRESH AUTO ON MANUAL AS SELECT MONTH(day) AS m, SUM(n) AS total FROM events GROUP BY m;
    REFRESH MATERIALIZED VIEW monthly COMPLETE`);
  await waitFor('the view', async () => (await sql('SELECT * FROM monthly')).length === 2);
  expect(await expectSame('events', 'monthly')).toBe(56);
  const { metadata } = await loadTable(cluster.frontend, 'd', 'events');
  await sql(`ALTER TABLE events REPLACE PARTITION (p_202401) WITH TEMPORARY PARTITION (rebuilt);
    RECOVER PARTITION p_202402 FROM events; DELETE FROM events WHERE n = 61`);
  expect(await expectSame('events')).toBe(54);
  await sql(`RESTORE TABLE events TO VERSION AS OF ${metadata['current-snapshot-id']}; TRUNCATE TABLE wide_apart`);
  expect(await expectSame('events', 'wide_apart')).toBe(54);
});

test('the files of the released version', async () => {
  const names = ['altered', 'by_range', 'by_list', 'spanning', 'repartitioned', 'churned', 'truncated'];
  const requests = names.map((name) => ({ database: 'shop', name }));
  await sql('DELETE FROM shop.spanning WHERE n % 4 = 0; DELETE FROM shop.many WHERE k IN (3, 9)');
  await expectSame(
    { database: 'shop', name: 'types', checksBounds: true },
    { database: 'Ünï code', name: 't `q`' },
    ...requests,
  );
  expect(await trino.query('SELECT count(*), sum(k) FROM iceberg.shop.many')).toEqual([[1_600_000, 6_600_000]]);
});

test('Trino lists tables, has their statistics, and cannot write', async () => {
  expect((await trino.query('SHOW TABLES FROM iceberg.d')).flat()).toContain('monthly');
  expect((await trino.query('SHOW STATS FOR iceberg.d.accounts')).at(-1)).toContain(100);
  await expect(trino.query('DROP TABLE iceberg.d.accounts')).rejects.toThrow();
  await expect(trino.query('ALTER TABLE iceberg.d.accounts ADD COLUMN x int')).rejects.toThrow('read-only');
  expect(await trino.query('SELECT count(*) FROM iceberg.d.accounts')).toEqual([[100]]);
});
