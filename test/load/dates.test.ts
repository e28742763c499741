import { expect, onTestFinished, test } from 'vitest';
import { MAGIC, trailerOf } from '../../src/be/cache/parquet/footer.ts';
import { encodeStruct, i32, i64, list, struct, text } from '../../src/common/thrift.ts';
import { parquetOf } from '../cache/helpers.ts';
import { startFakeS3 } from '../support/fake-s3.ts';
import { streamLoad } from '../support/stream-load.ts';
import { useCluster } from './support.ts';

const own = useCluster();
const { sql, rows } = own;
const column = async (query: string) => (await rows(query)).flat();

async function load(table: string, body: string | Buffer, headers = {}) {
  expect(await streamLoad(own.cluster, `d.${table}`, body, headers)).toMatchObject({ Status: 'Success' });
}

/** As a DATETIME in Seoul. */
const SPELLINGS = [
  ['20240131T093000', '2024-01-31 09:30:00'],
  ['2024.01.31', '2024-01-31 00:00:00'],
  [' 20240131 ', '2024-01-31 00:00:00'],
  ['2024/1/31 9:30', '2024-01-31 09:30:00'],
  ['2024-01-31 09', '2024-01-31 09:00:00'],
  ['20240131 09:30:00', '2024-01-31 09:30:00'],
  ['20240131093000.5', '2024-01-31 09:30:01'],
  ['20240131T003000Z', '2024-01-31 09:30:00'],
  ['2024.01.30 19:30:00 -0500', '2024-01-31 09:30:00'],
  ['2024-01-31t00:30:00.4999996 utc', '2024-01-31 09:30:00'],
  ['1960-01-01T00:00:00Z', '1960-01-01 08:30:00'],
  ['2024-12-31 23:59:59.999', '2024-12-31 23:59:59'],
  ['2024-12-31T14:59:59.999Z', '2024-12-31 23:59:59'],
  ['1969-12-30 23:59:59.5', '1969-12-30 23:59:59'],
  ['9999-12-31 23:59:59.9999999', '9999-12-31 23:59:59'],
];

test('loads, INSERT, casts and parameters read a date alike, and keep it in its day', async () => {
  const expected = SPELLINGS.map(([, value]) => value);
  const values = SPELLINGS.map(([text], id) => `(${id}, '${text}')`).join();
  await sql(`SET time_zone = 'Asia/Seoul'; CREATE TABLE texts (id INT, s STRING); INSERT INTO texts VALUES ${values};
    CREATE TABLE t (id INT, at DATETIME); CREATE TABLE fine (id INT, at DATETIME(6)); INSERT INTO fine VALUES ${values}`);
  const csv = SPELLINGS.map(([text], id) => `${id}\t${text}\n`).join('');
  for (const write of [
    () => load('t', csv, { timezone: 'Asia/Seoul' }),
    () => load('t', csv, { timezone: 'Asia/Seoul', where: "at > '1900.01.01'" }),
    () => sql(`INSERT INTO t VALUES ${values}`),
    () => sql('INSERT INTO t SELECT * FROM texts'),
    () => sql('INSERT INTO t SELECT * FROM fine'),
  ]) {
    await sql('TRUNCATE TABLE t');
    await write();
    expect(await column('SELECT at FROM t ORDER BY id'), String(write)).toEqual(expected);
  }
  expect(await column('SELECT CAST(s AS DATETIME) FROM texts ORDER BY id')).toEqual(expected);
  expect(await column('SELECT CAST(at AS DATETIME) FROM fine ORDER BY id')).toEqual(expected);
  expect(await column(`SELECT CAST(s AS DATETIME) FROM (VALUES ${values}) v (id, s) ORDER BY id`)).toEqual(expected);
  expect(await column(`SELECT ${SPELLINGS.map(([text], id) => `CAST('${text}' AS DATETIME) c${id}`)}`)).toEqual(
    expected,
  );
  expect(await column('SELECT COUNT(*) FROM texts JOIN fine ON s = at AND texts.id = fine.id')).toEqual([
    expected.length,
  ]);

  const connection = await own.cluster.connect();
  await connection.query("SET time_zone = 'Asia/Seoul'");
  for (const [id, [text]] of SPELLINGS.entries()) {
    expect((await connection.execute('SELECT id FROM d.fine WHERE at = ?', [text]))[0], text).toContainEqual({ id });
  }
  await connection.end();
});

test('a default and the bound of a partition are read as a load reads them', async () => {
  await sql(`CREATE TABLE bounded (day DATE, at DATETIME DEFAULT '20241231T235959.9')
    PARTITION BY RANGE (day) (PARTITION p VALUES LESS THAN ('2024.02.01'));
    INSERT INTO bounded (day) VALUES ('2024.01.31');
    ALTER TABLE bounded ADD COLUMN until DATETIME(2) DEFAULT '9999-12-31 23:59:59.999'`);
  expect(await rows('SELECT * FROM bounded')).toEqual([
    ['2024-01-31', '2024-12-31 23:59:59', '9999-12-31 23:59:59.99'],
  ]);
  await expect(sql("INSERT INTO bounded (day) VALUES ('20240201')")).rejects.toThrow('partition');
});

/** One required INT96 column `at`, as Spark and Hive write it: nanoseconds of the day, then the Julian day. */
function int96File(instants: string[]): Buffer {
  const values = instants.map((instant) => {
    const days = Math.floor(Date.parse(instant) / 86_400_000);
    const value = Buffer.alloc(12);
    value.writeBigInt64LE(BigInt(Date.parse(instant) - days * 86_400_000) * 1_000_000n);
    value.writeInt32LE(days + 2_440_588, 8);
    return value;
  });
  const [count, bytes, int96] = [values.length, values.length * 12, i32(3)];
  const header = {
    1: i32(0),
    2: i32(bytes),
    3: i32(bytes),
    5: struct({ 1: i32(count), 2: i32(0), 3: i32(3), 4: i32(3) }),
  };
  const page = Buffer.concat([encodeStruct(struct(header).value), ...values]);
  const size = i64(page.length);
  const chunk = {
    1: int96,
    2: list([i32(0)]),
    3: list([text('at')]),
    4: i32(0),
    5: i64(count),
    6: size,
    7: size,
    9: i64(4),
  };
  const metadata = struct({
    1: i32(1),
    2: list([struct({ 4: text('root'), 5: i32(1) }), struct({ 1: int96, 3: i32(0), 4: text('at') })]),
    3: i64(count),
    4: list([struct({ 1: list([struct({ 2: i64(0), 3: struct(chunk) })]), 2: size, 3: i64(count) })]),
  });
  const footer = encodeStruct(metadata.value);
  return Buffer.concat([MAGIC, page, footer, trailerOf(footer)]);
}

test('an instant has one value in CSV and in Parquet, loaded or read by S3()', async () => {
  const instants = ['1965-07-01T12:00:00Z', '2024-03-10T06:59:59Z', '2024-03-10T07:00:00Z', '2150-07-01T12:00:00Z'];
  const inUtc = instants.map((instant) => instant.replace('T', ' ').replace('Z', ''));
  const as = (type: string) => parquetOf(`SELECT unnest(['${instants.join("', '")}'])::${type} AS at`);
  const files = {
    'at.csv': Buffer.from(instants.join('\n')),
    'adjusted.parquet': await as('TIMESTAMPTZ'),
    'int96.parquet': int96File(instants),
    'local.parquet': await as('TIMESTAMP'),
  };
  const s3 = await startFakeS3();
  onTestFinished(() => s3.close());
  for (const [name, body] of Object.entries(files)) s3.objects.set(`bucket/${name}`, body);
  const read = (name: string) => {
    const schema = name.endsWith('csv') ? ", 'format' = 'csv', 'csv_schema' = 'at:datetime'" : '';
    return column(`SELECT CAST(at AS DATETIME) FROM S3('uri' = 's3://bucket/${name}', 's3.endpoint' = '${s3.endpoint}',
      'use_path_style' = 'true'${schema}) ORDER BY 1`);
  };
  await sql('CREATE TABLE instants (at DATETIME)');
  for (const [timezone, moved] of Object.entries({
    'America/New_York': ['1965-07-01 08:00:00', '2024-03-10 01:59:59', '2024-03-10 03:00:00', '2150-07-01 08:00:00'],
    '+09:00': ['1965-07-01 21:00:00', '2024-03-10 15:59:59', '2024-03-10 16:00:00', '2150-07-01 21:00:00'],
    UTC: inUtc,
  })) {
    await sql(`SET time_zone = '${timezone}'`);
    for (const [name, body] of Object.entries(files)) {
      const expected = name.startsWith('local') ? inUtc : moved;
      await sql('TRUNCATE TABLE instants');
      await load('instants', body, { timezone, format: name.split('.')[1] });
      expect(await column('SELECT at FROM instants ORDER BY 1'), `${name} in ${timezone}`).toEqual(expected);
      expect(await read(name), `${name} in ${timezone}`).toEqual(expected);
    }
    expect(await read('*.parquet')).toEqual([...moved, ...moved, ...inUtc].sort());
  }
});
