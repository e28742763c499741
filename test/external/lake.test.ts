/** Bulkhead reads from S3, through Iceberg's own REST handlers, what Trino, PyIceberg and Iceberg's Java library wrote. */
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { PutObjectCommand } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { freePorts } from '../support/free-ports.ts';
import { runPyIceberg } from '../support/pyiceberg.ts';
import { BUCKET, OWNER, type S3Server, STRANGER, s3Environment, startS3 } from '../support/s3-server.ts';
import { TRINO_HOME } from '../support/trino.ts';
import { startTrino, trinoS3 } from '../support/trino-server.ts';
import { waitFor } from '../support/wait.ts';

const LAKE = `s3://${BUCKET}/lake`;
const CLASS_PATH = ['plugin/iceberg', 'plugin/iceberg/hdfs', 'lib']
  .map((folder) => join(TRINO_HOME, folder, '*'))
  .join(':');
const JAVA = ['-XX:TieredStopAtLevel=1', '-cp', CLASS_PATH];

const stops: (() => Promise<unknown>)[] = [];
let s3: S3Server;
let cluster: TestCluster;
let uri: string;

const sql = (text: string) => cluster.query(text);
const rows = async (text: string) => (await sql(text)).map((row) => Object.values(row));
const asText = (all: unknown[][]) => all.map((row) => row.map((value) => (value === null ? null : String(value))));
const splitsRead = async (query: string) =>
  /(\d+) of (\d+)/
    .exec((await rows(`EXPLAIN ${query}`)).join())
    ?.slice(1)
    .map(Number);

function createCatalog(name: string, keys?: typeof OWNER) {
  const login = keys ? `, "s3.access_key" = "${keys.accessKeyId}", "s3.secret_key" = "${keys.secretAccessKey}"` : '';
  return sql(`CREATE CATALOG ${name} PROPERTIES ("type" = "iceberg", "iceberg.catalog.type" = "rest", "uri" = "${uri}",
    "s3.endpoint" = "${s3.endpoint}", "use_path_style" = "true"${login})`);
}

beforeAll(async () => {
  const [port] = await freePorts(1);
  uri = `http://127.0.0.1:${port}`;
  const catalog = spawn('java', [...JAVA, 'deploy/trino/RestCatalog.java', `${port}`], { stdio: 'ignore' });
  const exited = once(catalog, 'exit');
  stops.push(() => Promise.all([exited, catalog.kill('SIGKILL')]));
  s3 = await startS3();
  stops.push(s3.stop);
  const env = s3Environment(s3.endpoint);
  cluster = await startCluster({
    backends: ['a', 'a'],
    storage: `s3://${BUCKET}/own`,
    env,
    client: { jsonStrings: true },
  });
  stops.push(() => cluster.stop());
  const create = () =>
    fetch(`${uri}/v1/namespaces`, { method: 'POST', body: '{"namespace": ["d"]}' }).catch(() => undefined);
  await waitFor('the catalog', create, 240_000);
  await createCatalog('ice', OWNER);
  await sql("USE ice.d; SET time_zone = '+00:00', min_rows_to_distribute = 1");
});
afterAll(async () => {
  for (const stop of stops.reverse()) await stop();
});

describe('Trino', () => {
  let trino: Awaited<ReturnType<typeof startTrino>>;
  const write = (text: string) => trino.query(text.replaceAll('#', 'iceberg.d.'));
  const create = (name: string, rest: string, properties = '') =>
    write(
      `CREATE TABLE #${name} ${rest.replace('@', `WITH (location = '${LAKE}/${name}'${properties && `, ${properties}`})`)}`,
    );
  const expectAlike = async (query: string) =>
    expect(asText(await rows(query.replaceAll('#', ''))), query).toEqual(asText(await write(query)));

  beforeAll(async () => {
    trino = await startTrino(join(cluster.folder, 'trino'), {
      iceberg: {
        'iceberg.catalog.type': 'rest',
        'iceberg.rest-catalog.uri': uri,
        'iceberg.file-format': 'PARQUET',
        'iceberg.extended-statistics.enabled': false,
        ...trinoS3(s3.endpoint),
      },
    });
  });
  afterAll(() => trino?.stop());

  test('every type', async () => {
    await create(
      'types',
      `@ AS SELECT * FROM (VALUES (1, true, BIGINT '-9223372036854775808', REAL '1.5', 1e300, DECIMAL '1.25',
      DECIMAL '12345678901234567890.123456789', DATE '1969-12-31', TIME '01:02:03.456789', TIMESTAMP '2024-02-29 23:59:59.999999',
      TIMESTAMP '2024-07-01 12:00:00.000000 Asia/Tokyo', 'é😀', X'00ff', UUID 'f79c3e09-677c-4bbd-a479-3f349cb785e7', ARRAY[1, NULL],
      MAP(ARRAY['k'], ARRAY[DATE '2020-01-01']), CAST(ROW(1, ARRAY['x']) AS ROW(n INT, list ARRAY(VARCHAR)))), (2${', NULL'.repeat(16)})
    ) AS t (id, b, l, f, d, small, wide, day, clock, ts, tz, s, bytes, u, a, m, r)`,
    );
    const flat = [
      1,
      '-9223372036854775808',
      1.5,
      1e300,
      '1.25',
      '12345678901234567890.123456789',
      '1969-12-31',
      '01:02:03.456789',
    ];
    const times = ['2024-02-29 23:59:59.999999', '2024-07-01 03:00:00.000000'];
    const others = ['é😀', Buffer.of(0, 255), 'f79c3e09-677c-4bbd-a479-3f349cb785e7'];
    const [first, second] = await rows('SELECT * FROM types ORDER BY id');
    expect(first.slice(0, -3)).toEqual([1, ...flat, ...times, ...others]);
    expect(first.slice(-3).map((text) => JSON.parse(text))).toEqual([
      [1, null],
      { k: '2020-01-01' },
      { n: 1, list: ['x'] },
    ]);
    expect(second).toEqual([2, ...Array(16).fill(null)]);
    expect(await rows('SELECT r.list[1] FROM types WHERE r.n = 1')).toEqual([['x']]);
    for (const zone of ['+09:00', 'Asia/Tokyo']) {
      expect(
        await rows(`SELECT /*+ SET_VAR(time_zone = '${zone}') */ id FROM types WHERE tz = '2024-07-01 12:00:00'`),
      ).toEqual([[1]]);
    }
  });

  test('DELETE, UPDATE, MERGE, schema changes and compaction, at each snapshot', async () => {
    const numbers = 'UNNEST(sequence(0, 599)) AS a (i), UNNEST(sequence(0, 499)) AS b (j)';
    await create(
      'orders',
      `@ AS SELECT CAST(i * 500 + j AS INT) AS id, CAST(j AS DECIMAL(6, 1)) AS price, 'c' || CAST(i % 7 AS VARCHAR) AS city FROM ${numbers}`,
    );
    const totals = (asOf = '') =>
      `SELECT COUNT(*), SUM(id), SUM(price), SUM(CAST(id % 1000 AS BIGINT) * price) FROM #orders ${asOf}`;
    for (const change of [
      'DELETE FROM #orders WHERE id % 7 = 0 OR id BETWEEN 131000 AND 263000',
      'UPDATE #orders SET price = price + 1 WHERE id % 11 = 0',
      'ALTER TABLE #orders ALTER COLUMN id SET DATA TYPE BIGINT',
      'ALTER TABLE #orders ALTER COLUMN price SET DATA TYPE DECIMAL(20, 1)',
      'ALTER TABLE #orders DROP COLUMN city',
      'ALTER TABLE #orders ADD COLUMN city VARCHAR',
      `MERGE INTO #orders o USING (VALUES 1, 22, 5000000000) AS s (id) ON o.id = s.id WHEN MATCHED AND s.id = 1 THEN DELETE
        WHEN MATCHED THEN UPDATE SET city = 'new' WHEN NOT MATCHED THEN INSERT VALUES (s.id, 0, 'far')`,
    ]) {
      await write(change);
      await expectAlike(totals());
    }
    await expectAlike(
      'SELECT * FROM #orders WHERE id < 3000 OR id > 299000 OR id BETWEEN 130900 AND 263100 ORDER BY id',
    );
    await write('ALTER TABLE #orders EXECUTE optimize');
    await expectAlike('SELECT city, COUNT(*), SUM(price) FROM #orders GROUP BY city ORDER BY 2, 1');
    const history = await sql('SHOW HISTORY FROM orders');
    expect(history.at(-1)).toMatchObject({ Operation: 'APPEND', AddedRows: 300_000, RowCount: 300_000 });
    for (const { Version } of history) await expectAlike(totals(`FOR VERSION AS OF ${Version}`));
    expect(await rows(`SELECT COUNT(*), MAX(city) FROM orders FOR TIME AS OF '${history.at(-1)?.CommitTime}'`)).toEqual(
      [[300_000, 'c6']],
    );
    await expect(sql("SELECT * FROM orders FOR TIME AS OF '2001-01-01'")).rejects.toThrow('no snapshot from that time');
  });

  test('partition transforms prune, also after the partitioning has changed', async () => {
    const events = (from: number) => `SELECT i AS id, 'user' || CAST(i % 9 AS VARCHAR) AS name,
      TIMESTAMP '1969-12-30 00:00:00.000000' + i * INTERVAL '30' MINUTE AS at FROM UNNEST(sequence(${from}, ${from + 199})) AS t (i)`;
    await create('events', `@ AS ${events(0)}`, "partitioning = ARRAY['day(at)', 'bucket(id, 4)']");
    expect((await splitsRead('SELECT * FROM events WHERE id = 70'))?.[0]).toBe(1);
    await write(
      "ALTER TABLE #events SET PROPERTIES partitioning = ARRAY['bucket(name, 4)', 'truncate(id, 100)', 'month(at)']",
    );
    await write(`INSERT INTO #events ${events(200)}`);
    await write("DELETE FROM #events WHERE name = 'user3'");
    expect((await splitsRead("SELECT * FROM events WHERE name = 'user4' AND id >= 300"))?.[0]).toBe(1);
    for (const condition of [
      'id IN (0, 71, 250, 399)',
      "name = 'user5'",
      "name IN ('user3', 'user8')",
      "at < TIMESTAMP '1970-01-01 00:30:00'",
      'id != 4',
    ]) {
      await expectAlike(`SELECT id, name FROM #events WHERE ${condition} ORDER BY id`);
    }
  });

  test('identity partitions of awkward values', async () => {
    const columns = ['at', 'price', 'name', 'flag', 'ratio'];
    await create(
      'split',
      `@ AS SELECT * FROM (VALUES (1, TIMESTAMP '9999-12-31 23:59:59.999999', DECIMAL '-1.50', 'a/b=%41 é', true, 0.5e0),
      (2, TIMESTAMP '1900-01-01 00:00:00.000001', DECIMAL '7.00', '', false, -1e0), (3, NULL, NULL, NULL, NULL, NULL)) AS t (id, ${columns})`,
      `partitioning = ARRAY[${columns.map((name) => `'${name}'`)}]`,
    );
    await expectAlike('SELECT id, CAST(at AS VARCHAR), price, name FROM #split ORDER BY id');
    for (const condition of [
      "at > TIMESTAMP '2000-01-01 00:00:00'",
      'price < 0',
      "name = ''",
      'flag IS NULL',
      'ratio = -1',
    ]) {
      await expectAlike(`SELECT id FROM #split WHERE ${condition}`);
    }
  });

  test('ORC is refused', async () => {
    await create('orc', '@ AS SELECT 1 AS id', "format = 'ORC'");
    await expect(sql('SELECT * FROM orc')).rejects.toThrow('only Parquet files are supported');
  });
});

describe('PyIceberg', () => {
  beforeAll(async () => {
    const keys = { 's3.access-key-id': OWNER.accessKeyId, 's3.secret-access-key': OWNER.secretAccessKey };
    const properties = { uri, 's3.endpoint': s3.endpoint, 's3.region': 'us-east-1', ...keys };
    // This Ceph does not take checksums that trail an upload.
    const environment = { AWS_REQUEST_CHECKSUM_CALCULATION: 'when_required' };
    await runPyIceberg(['test/external/clients/lake_writer.py', JSON.stringify(properties), LAKE], environment);
  });

  test('types, in format 1', async () => {
    const query =
      'SELECT flag, CAST(ratio AS STRING), price, clock, instant, code, `key`, scores["a"][1] FROM kinds ORDER BY flag';
    expect(await rows(query)).toEqual([
      [null, '1.5', null, null, null, null, null, null],
      [
        1,
        expect.stringMatching(/nan/i),
        '-12.34',
        '23:59:59.999999',
        '2024-07-01 12:00:00.000000',
        Buffer.from('ab'),
        'f79c3e09-677c-4bbd-a479-3f349cb785e7',
        1,
      ],
    ]);
    expect(await rows('SELECT flag FROM kinds WHERE ratio != 1.5')).toEqual([[1]]);
  });

  test('columns and fields go by their ids, a tag has its own schema, and a branch the latest', async () => {
    const point = 'points[1].z, points[1].y, points[1].gone';
    expect(await rows(`SELECT a, b, c, ${point} FROM evolved ORDER BY id`)).toEqual([
      ['b1', null, 'a1', 1, Math.fround(0.1), null],
      ['a2', 'b2', 'c2', 2, 2.5, 'new'],
    ]);
    expect(await rows("SELECT a, b, points[1].gone FROM evolved FOR VERSION AS OF 'first'")).toEqual([
      ['a1', 'b1', 'old'],
    ]);
    expect(await rows("SELECT a, b, c FROM evolved FOR VERSION AS OF 'side'")).toEqual([['b1', null, 'a1']]);
  });

  test("files with no field ids go by the name mapping, and take their partition's values", async () => {
    expect(await rows('SELECT number, owner.label, owner.tags[1], day FROM adopted ORDER BY number')).toEqual([
      [0, 'n0', 't', '2024-01-01'],
      [1, 'n1', 't', null],
    ]);
    expect(await splitsRead("SELECT * FROM adopted WHERE day = '2024-01-01'")).toEqual([1, 2]);
  });

  test('a rewritten file replaces its old one, and its row groups are pruned', async () => {
    expect(asText(await rows('SELECT COUNT(*), SUM(id) FROM rewritten'))).toEqual([['900', '444550']]);
    expect(await splitsRead('SELECT * FROM rewritten WHERE id = 700')).toEqual([1, 9]);
  });

  test("neither the cluster's keys nor its cache serve a catalog whose own keys may not read", async () => {
    await createCatalog('anonymous');
    await createCatalog('stranger', STRANGER);
    for (const name of ['anonymous', 'stranger'])
      await expect(sql(`SELECT * FROM ${name}.d.rewritten`)).rejects.toThrow(/denied|403/i);
  });
});

test("Iceberg's Java library: equality and position deletes, through changes of schema and partitioning and a rollback", async () => {
  const folder = join(cluster.folder, 'upserts');
  const args = ['test/external/clients/LakeWriter.java', uri, `${LAKE}/upserts`, process.env.FIRST_SEED ?? '1', folder];
  const { stdout } = await promisify(execFile)('java', [...JAVA, ...args]);
  for (const name of await readdir(folder, { recursive: true })) {
    if (!name.includes('.')) continue;
    await s3.client.send(
      new PutObjectCommand({ Bucket: BUCKET, Key: `lake/upserts/${name}`, Body: await readFile(join(folder, name)) }),
    );
  }
  const snapshots = [...stdout.matchAll(/^(\d+) (\[.*\])$/gm)].map(([, id, serials]) => ({
    id,
    serials: JSON.parse(serials),
  }));
  expect(snapshots).toHaveLength(16);
  await createCatalog('afresh', OWNER);
  // In order, each snapshot starts from the deletes of the last. Backwards, and with the clocks put back, none can.
  const rounds = [
    ['ice', '+00:00', snapshots],
    ['afresh', 'Europe/Berlin', snapshots.toReversed()],
  ] as const;
  for (const [catalog, zone, ordered] of rounds) {
    for (const { id, serials } of ordered) {
      const query = `SELECT /*+ SET_VAR(time_zone = '${zone}') */ serial FROM ${catalog}.d.upserts FOR VERSION AS OF ${id} ORDER BY serial`;
      expect((await rows(query)).flat(), query).toEqual(serials);
    }
  }
  expect((await rows('SELECT serial FROM upserts ORDER BY serial')).flat()).toEqual(snapshots.at(-1)?.serials);
});
