import fc from 'fast-check';
import { afterAll, expect, it } from 'vitest';
import { Footer } from '../../src/be/cache/parquet/footer.ts';
import { encodeStruct, type Field, i32, i64, list, struct, text, WIRE } from '../../src/common/thrift.ts';
import { type BackendProcess, startCluster } from '../support/cluster.ts';
import { startFakeS3 } from '../support/fake-s3.ts';
import { startFaultProxy } from '../support/fault-proxy.ts';
import { streamLoad } from '../support/stream-load.ts';
import { waitFor } from '../support/wait.ts';
import { analyze, cacheFiles, parquetOf, rowsOf } from './helpers.ts';

const fake = await startFakeS3();
const proxy = await startFaultProxy(fake.endpoint);
const cluster = await startCluster();
afterAll(() => Promise.all([cluster.stop(), proxy.close(), fake.close()]));
const db = await cluster.connect({ bigNumberStrings: true });

function s3(key: string, user = 'guest') {
  return `S3('uri' = 's3://bucket/${key}', 's3.endpoint' = '${proxy.endpoint}', 'use_path_style' = 'true',
    's3.access_key' = '${user}', 's3.secret_key' = 'hush', 'format' = 'parquet')`;
}

let uploads = 0;
function upload(file: Buffer, key = `file${uploads++}`) {
  fake.objects.set(`bucket/${key}`, file);
  return s3(key);
}

const footerOf = (file: Buffer) =>
  Footer.fetch('file', file.length, async ({ offset, length }) => file.subarray(offset, offset + length));

/** One column `n` of the pages in `source`, under a footer with other fields than DuckDB writes. */
async function refooted(source: Buffer, element: Record<number, Field>, metadata: Record<number, Field> = {}) {
  const footer = await footerOf(source);
  const { range, codec, uncompressedBytes, column } = footer.chunk(0, footer.columns[0]);
  const [type, rows] = [column.element.get(1), i64(footer.rowCount(0))];
  const sizes = { 5: rows, 6: i64(uncompressedBytes), 7: i64(range.length), 9: i64(range.offset) };
  const chunk = struct({
    2: i64(0),
    3: struct({ 1: type, 2: list([i32(0)]), 3: list([text('n')]), 4: i32(codec), ...sizes, ...metadata }),
  });
  const schema = list([
    struct({ 4: text('root'), 5: i32(1) }),
    struct({ 1: type, 3: column.element.get(3), 4: text('n'), ...element }),
  ]);
  const groups = list([struct({ 1: list([chunk]), 2: i64(0), 3: rows })]);
  const data = encodeStruct(struct({ 1: i32(1), 2: schema, 3: rows, 4: groups }).value);
  const trailer = Buffer.from('....PAR1');
  trailer.writeUInt32LE(data.length);
  return Buffer.concat([source.subarray(0, range.offset + range.length), data, trailer]);
}

it.each(['V1', 'V2'])('reads every flat type from %s pages, beside nested columns', async (version) => {
  const cases: [sql: string, expected: unknown][] = [
    ['true', 1],
    ['(-128)::TINYINT', -128],
    ['255::UTINYINT', 255],
    ['65535::USMALLINT', 65535],
    ['4294967295::UINTEGER', '4294967295'],
    ['18446744073709551615::UBIGINT', '18446744073709551615'],
    ['-1.5::DECIMAL(4,1)', '-1.5'],
    [`'${'9'.repeat(36)}.99'::DECIMAL(38,2)`, `${'9'.repeat(36)}.99`],
    ['0.5::FLOAT', 0.5],
    [`DATE '0001-02-03'`, '0001-02-03'],
    [`TIME '23:59:58.123456'`, '23:59:58.123456'],
    [`TIMESTAMP_MS '1969-12-31 23:59:59.999'`, '1969-12-31 23:59:59.999'],
    [`TIMESTAMP_NS '2024-02-29 01:02:03.123456000'`, '2024-02-29 01:02:03.123456'],
    [`TIMESTAMP_NS '2024-12-31 23:59:59.9999999'`, '2024-12-31 23:59:59.999999'],
    [`TIMESTAMP_NS '1969-12-31 23:59:59.9999999'`, '1969-12-31 23:59:59.999999'],
    [`TIMESTAMPTZ '2024-02-29 01:02:03.000001+02'`, '2024-02-28 23:02:03.000001'],
    [`'a string of more than twelve bytes, é'`, 'a string of more than twelve bytes, é'],
    [`'\\xFF\\x00'::BLOB`, Buffer.from([255, 0])],
    [`'00112233-4455-6677-8899-aabbccddeeff'::UUID`, '00112233-4455-6677-8899-aabbccddeeff'],
    [`'{"a":1}'::JSON`, '{"a":1}'],
  ];
  const values = cases.map(([sql], index) => `CASE WHEN i = 0 THEN ${sql} END AS c${index}`);
  const query = `SELECT {'x': 1, 'y': [2]} AS nested, ${values}, [1] AS list FROM range(2) AS numbers(i)`;
  const table = upload(await parquetOf(query, `PARQUET_VERSION ${version}`));
  const rows = await rowsOf(db, `SELECT ${cases.map((_, index) => `c${index}`)} FROM ${table} ORDER BY c0 DESC`);
  expect(rows).toEqual([cases.map(([, expected]) => expected), cases.map(() => null)]);
  expect(await rowsOf(db, `SELECT nested, list FROM ${table} LIMIT 1`)).toEqual([['{"x":1, "y":[2]}', '[1]']]);
});

it('gives back what our own files hold, and the default of a column that they predate', async () => {
  const largest = 2n ** 127n - 1n;
  await cluster.query(`CREATE DATABASE db; CREATE TABLE db.own (big LARGEINT, raw VARBINARY, at DATETIME(6));
    INSERT INTO db.own VALUES (${largest}, x'00ff', '9999-12-31 23:59:59.999999');
    ALTER TABLE db.own ADD COLUMN (n INT, price DECIMAL(38,3) DEFAULT '-1.25', day DATE DEFAULT '1960-01-02',
      moment DATETIME DEFAULT '2020-01-02 03:04:05', word STRING DEFAULT 'it''s', ratio DOUBLE DEFAULT '0.1', yes BOOLEAN DEFAULT '1')`);
  const added = [null, '-1.250', '1960-01-02', '2020-01-02 03:04:05', "it's", 0.1, 1];
  expect(await rowsOf(db, 'SELECT price FROM db.own')).toEqual([['-1.250']]);
  expect(await rowsOf(db, 'SELECT * FROM db.own')).toEqual([
    [`${largest}`, Buffer.from([0, 255]), '9999-12-31 23:59:59.999999', ...added],
  ]);
});

it('trusts neither statistics nor a dictionary offset of 0', async () => {
  const source = await parquetOf('SELECT (i % 10)::INT AS n FROM range(1000) AS numbers(i)');
  const five = { wire: WIRE.binary, value: Buffer.from([5, 0, 0, 0]) };
  const table = upload(await refooted(source, {}, { 11: i64(0), 12: struct({ 3: i64(1000), 5: five, 6: five }) }));
  expect(await rowsOf(db, `SELECT COUNT(n), MAX(n) FROM ${table} WHERE n > 6`)).toEqual([['300', 9]]);
});

it("reads older writers' annotations", async () => {
  const source = await parquetOf('SELECT 3723004::INT AS n');
  const read = async (element: Record<number, Field>) =>
    rowsOf(db, `SELECT n FROM ${upload(await refooted(source, element))}`);
  expect(await read({ 6: i32(7) })).toEqual([['01:02:03.004']]);
  expect(await read({ 6: i32(5), 7: i32(2), 8: i32(9) })).toEqual([['37230.04']]);
  await expect(read({ 6: i32(6) })).rejects.toThrow(/outside the years 0 to 9999/);
});

it('reads a file with no rows, and columns whose names mean something to DuckDB', async () => {
  expect(await rowsOf(db, `SELECT SUM(n) FROM ${upload(await parquetOf('SELECT 1 AS n WHERE false'))}`)).toEqual([
    [null],
  ]);
  const table = upload(await parquetOf(`SELECT 7 AS file_row_number, 8 AS "a""', b", 9 AS c0`));
  expect(await rowsOf(db, `SELECT * FROM ${table}`)).toEqual([[7, 8, 9]]);
});

it('reads a row group that is too large to fetch before its memory is charged', async () => {
  const query = 'SELECT hash(i) AS n FROM range(2200000) AS numbers(i)';
  const table = upload(await parquetOf(query, 'ROW_GROUP_SIZE 4000000, COMPRESSION uncompressed'));
  const { storeBytes, storeRequests } = await analyze(db, `SELECT MAX(n) FROM ${table}`);
  expect([Math.round(storeBytes / 2_200_000), storeRequests]).toEqual([8, 3]);
});

it('names the fault of a damaged file, and goes on serving', async () => {
  const good = await parquetOf(`SELECT 'row ' || i AS n FROM range(5000) AS numbers(i)`);
  const query = (file: Buffer) => rowsOf(db, `SELECT COUNT(n) FROM ${upload(file)}`);
  await expect(query(good.subarray(0, -1))).rejects.toThrow(
    /s3:\/\/bucket\/file\d+ as Parquet: it does not end with PAR1/,
  );
  await expect(query(Buffer.from(good).fill(0xff, good.length - 60, good.length - 8))).rejects.toThrow(
    /footer is damaged/,
  );
  await expect(query(Buffer.from(good).fill(0xff, 4, 200))).rejects.toThrow(/Cannot decode s3:.*row group 0, column n/);
  await expect(query(await refooted(good, {}, { 7: i64(2 ** 40) }))).rejects.toThrow(/lies outside the file/);
  expect(await query(good)).toEqual([['5000']]);
});

it('meets any damage to a footer with an error of its own', async () => {
  const good = await parquetOf(`SELECT i, [i] AS l, 1.5 AS d, DATE '2020-01-01' AS t FROM range(9) AS numbers(i)`);
  const length = good.readUInt32LE(good.length - 8) + 8;
  const holds = fc.asyncProperty(
    fc.array(fc.tuple(fc.nat(length - 1), fc.nat(255)), { maxLength: 3 }),
    async (edits) => {
      const file = Buffer.from(good);
      for (const [at, byte] of edits) file[file.length - length + at] = byte;
      try {
        const footer = await footerOf(file);
        for (const column of footer.rowCounts.length > 0 ? footer.columns : []) {
          const { offset, length } = footer.chunk(0, column).range;
          expect(offset + length).toBeLessThan(file.length);
        }
      } catch (error) {
        expect(error).toMatchObject({ code: 'BAD_DATA' });
      }
    },
  );
  await fc.assert(holds, { seed: 3, numRuns: 1000 });
});

it('never serves an overwritten file stale or mixed', async () => {
  const [ones, twos] = await Promise.all([1, 2].map((n) => parquetOf(`SELECT ${n} AS x, ${n} AS y`)));
  const table = upload(ones, 'changing');
  expect(await rowsOf(db, `SELECT x FROM ${table}`)).toEqual([[1]]);
  let requests = 0;
  // After the statement has listed the file and read its footer.
  proxy.chooseFault = () => void (++requests === 3 && upload(twos, 'changing'));
  await expect(rowsOf(db, `SELECT x, y FROM ${table}`)).rejects.toThrow(/overwritten while being read/);
  expect(await rowsOf(db, `SELECT x, y FROM ${table}`)).toEqual([[2, 2]]);
});

it('reads a DECIMAL of over 38 digits exactly, less the end of a long fraction, or not at all', async () => {
  const read = async (precision: number, scale: number, values: (bigint | null)[]) => {
    const hex = (value: bigint) => {
      const bytes = Math.floor((value < 0n ? -value : value).toString(2).length / 8) + 1;
      return BigInt.asUintN(8 * bytes, value)
        .toString(16)
        .padStart(2 * bytes, '0');
    };
    const cells = values.map((value) => (value === null ? '(NULL)' : `(unhex('${hex(value)}'))`));
    const source = await parquetOf(`SELECT * FROM (VALUES ${cells}) v (n)`);
    const file = await refooted(source, { 6: i32(5), 7: i32(scale), 8: i32(precision) });
    return (await rowsOf(db, `SELECT n FROM ${upload(file)}`)).flat();
  };
  const most = 10n ** 38n - 1n;
  expect(await read(50, 0, [most, -most, 0n, -1n, null])).toEqual([`${most}`, `-${most}`, '0', '-1', null]);
  expect(await read(40, 2, [1234567890123456789n])).toEqual(['12345678901234567.89']);
  await expect(read(50, 0, [most + 1n])).rejects.toThrow('more than 38 digits before its point');
  await expect(read(76, 38, [-(10n ** 70n)])).rejects.toThrow('more than 20 digits before its point');
  await expect(read(76, 70, [1n])).rejects.toThrow('DECIMAL(76,70) has too many digits after its point');

  const unit = 10n ** 20n;
  const random = fc.sample(fc.bigInt({ min: -most * unit, max: most * unit }), { seed: 1, numRuns: 200 });
  const halves = [1n, -1n, 3n, -3n, 2n ** 65n + 1n, -(2n ** 65n) - 1n].map((odd) => (odd * unit) / 2n);
  const values = [...random, ...halves.flatMap((half) => [half - 1n, half, half + 1n])];
  const rounded = values.map((value) => (value + (value < 0n ? -unit : unit) / 2n) / unit);
  expect((await read(76, 38, values)).map((text) => BigInt(`${text}`.replace('.', '')))).toEqual(rounded);
});

it('gives older rows a DECIMAL default that uses all of its digits', async () => {
  await cluster.query(`CREATE DATABASE defaults; CREATE TABLE defaults.t AS SELECT 1 AS n; ALTER TABLE defaults.t ADD COLUMN
    (a DECIMAL(5,2) DEFAULT '123.45', b DECIMAL(38,18) DEFAULT '-1000', c DECIMAL(3,3) DEFAULT '0.005', d DECIMAL(2,0) DEFAULT '99')`);
  const expected = ['123.45', `-1000.${'0'.repeat(18)}`, '0.005', '99'];
  expect(await rowsOf(db, 'SELECT a, b, c, d FROM defaults.t')).toEqual([expected]);
});

it('serves cached data only to the credentials that fetched it, and only while the store accepts them', async () => {
  const table = upload(await parquetOf('SELECT 1 AS x'), 'private');
  await rowsOf(db, `SELECT x FROM ${table}`);
  expect((await analyze(db, `SELECT x FROM ${table}`)).hits).toBe(1);
  expect((await analyze(db, `SELECT x FROM ${s3('private', 'other')}`)).hits).toBe(0);
  proxy.chooseFault = ({ method }) => (method === 'GET' ? 'deny' : undefined);
  await expect(rowsOf(db, `SELECT x FROM ${table}`)).rejects.toThrow(/403 AccessDenied/);
  proxy.chooseFault = () => undefined;
});

it('lets a query go on when the one whose fetch it shares is killed', async () => {
  const table = upload(await parquetOf('SELECT 42 AS x'));
  const first = await cluster.connect();
  const fragments = () => (cluster.backends[0] as BackendProcess).metric('bulkhead_be_running_fragments');
  let stalled: { destroy(): void } | undefined;
  proxy.chooseFault = (request) => {
    if (stalled || !request.headers.range?.startsWith('bytes=4-')) return undefined;
    stalled = request.socket;
    return 'stall';
  };
  const doomed = expect(rowsOf(first, `SELECT x FROM ${table}`)).rejects.toThrow();
  await waitFor('the fetch', () => stalled);
  const survivor = rowsOf(db, `SELECT x FROM ${table}`);
  await waitFor('both queries', async () => (await fragments()) === 2);
  await cluster.query(`KILL QUERY ${first.threadId}`);
  await doomed;
  stalled?.destroy();
  expect(await survivor).toEqual([[42]]);
});

it("keeps a Stream Load's body out of the cache", async () => {
  const before = await cacheFiles(cluster.backends[0]);
  await cluster.query('CREATE DATABASE loads; CREATE TABLE loads.t (x INT)');
  const reply = await streamLoad(cluster, 'loads.t', await parquetOf('SELECT 1 AS x'), { format: 'parquet' });
  expect(reply.NumberLoadedRows).toBe(1);
  expect(await cacheFiles(cluster.backends[0])).toEqual(before);
});
