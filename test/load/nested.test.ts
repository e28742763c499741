import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { Footer, trailerOf } from '../../src/be/cache/parquet/footer.ts';
import { encodeStruct, type Field, i32, i64, list, struct, text } from '../../src/common/thrift.ts';
import { fileCacheRequest, parquetOf, rowsOf } from '../cache/helpers.ts';
import { startCluster } from '../support/cluster.ts';
import { startFakeS3 } from '../support/fake-s3.ts';
import { SEEDS } from '../support/seeds.ts';
import { streamLoad } from '../support/stream-load.ts';
import { duckdb } from './support.ts';

const fake = await startFakeS3();
const cluster = await startCluster();
afterAll(() => Promise.all([cluster.stop(), fake.close()]));
await cluster.query('CREATE DATABASE db; SET GLOBAL disable_auto_compaction = true');
const db = await cluster.connect({ database: 'db' });

const rows = (sql: string) => rowsOf(db, sql);
const clearCache = () => fileCacheRequest(cluster, cluster.backends[0], 'op=clear');

function s3(key: string, options = "'format' = 'parquet'") {
  return `S3('uri' = 's3://bucket/${key}', 's3.endpoint' = '${fake.endpoint}', 'use_path_style' = 'true',
    's3.access_key' = 'guest', 's3.secret_key' = 'hush', ${options})`;
}

function upload(key: string, file: Buffer, options?: string) {
  fake.objects.set(`bucket/${key}`, file);
  return s3(key, options);
}

async function filesWrittenBy(sql: string): Promise<string[]> {
  const folder = join(cluster.folder, 'storage');
  const listed = async () => (await readdir(folder, { recursive: true })).filter((name) => name.endsWith('.parquet'));
  const before = await listed();
  await db.query(sql);
  return (await listed()).filter((name) => !before.includes(name)).map((name) => join(folder, name));
}

/** DuckDB's SQL for a value, from SQL for a number. */
type Maker = (number: string, depth: number) => string;

const SCALARS = [
  '# % 2 = 0',
  '(# % 256 - 128)::TINYINT',
  '(# % 65536 - 32768)::SMALLINT',
  '(# % 1000)::INT',
  '(# - 9223372036854775808)::BIGINT',
  '(# % 999 / 8)::FLOAT',
  "if(# % 50 = 1, 'NaN'::DOUBLE, # / 7)",
  '(# % 999 / 10)::DECIMAL(4,1)',
  '(# % 99999999 / 100)::DECIMAL(12,2)',
  '(# * 1000.001)::DECIMAL(38,3)',
  "DATE '1969-01-01' + (# % 999)::INT",
  'make_timestamp((# % 4000000000000000)::BIGINT)',
  `repeat('é"\\, ]' || chr(10), (# % 4)::INT) || if(# % 3 = 0, '', 'null')`,
  'unhex(hex(#))',
].map(
  (sql): Maker =>
    (number) =>
      sql.replaceAll('#', `${number}::HUGEINT`),
);

const orNull =
  (make: Maker): Maker =>
  (number, depth) =>
    `CASE WHEN ${number} % 7 > 0 THEN ${make(`hash(${number})`, depth + 1)} END`;

function listOf(make: Maker): Maker {
  return (number, depth) =>
    `list_transform(range((${number} % 4)::INT), lambda x${depth}: ${make(`hash(${number}, x${depth})`, depth)})`;
}

function mapOf(make: Maker): Maker {
  return (number, depth) =>
    `map_from_entries(${listOf((own, level) => `{k: 'k' || x${level}, v: ${make(own, level)}}`)(number, depth)})`;
}

function structOf(makers: Maker[]): Maker {
  return (number, depth) => `{${makers.map((make, at) => `"F ${at}": ${make(`hash(${number}, ${at})`, depth)}`)}}`;
}

function nestedValues(levels: number): fc.Arbitrary<Maker> {
  const scalar = fc.constantFrom(...SCALARS).map(orNull);
  const member = levels > 1 ? fc.oneof(scalar, nestedValues(levels - 1)) : scalar;
  const fields = fc.array(member, { minLength: 1, maxLength: 3 });
  return fc.oneof(member.map(listOf), member.map(mapOf), fields.map(structOf)).map(orNull);
}

test.each(SEEDS)("nested values go from DuckDB's files to ours and back, and through text: seed %i", async (seed) => {
  const severalPages: Maker = (number) => `range((${number} % 200)::INT)`;
  const makers = [
    listOf(structOf(SCALARS.map(orNull))),
    severalPages,
    ...fc.sample(nestedValues(4), { seed, numRuns: 12 }),
  ];
  const names = makers.map((_, at) => `c${at}`);
  const values = makers.map((make, at) => `${make(`hash(i, ${at})`, 0)} AS c${at}`);
  const file = await parquetOf(`SELECT i AS id, ${values} FROM range(2500) AS numbers(i)`);
  const original = join(cluster.folder, 'original.parquet');
  await writeFile(original, file);
  const [table, copy] = [`random${seed}`, `copy${seed}`];

  await db.query(`CREATE TABLE ${table} AS SELECT * FROM ${upload(table, file)}`);
  await db.query(`CREATE TABLE ${copy} LIKE ${table}`);
  await clearCache();
  const printed = names.map((name, at) => `CAST(${name} AS ${at % 2 === 0 ? 'STRING' : 'JSON'})`);
  await db.query(`INSERT INTO ${copy} SELECT id, ${printed} FROM ${table} WHERE id < 1000`);
  await db.query(`INSERT INTO ${copy} SELECT * FROM ${table} WHERE id >= 1000`);
  await clearCache();
  const [compacted, ...others] = await filesWrittenBy(`ADMIN COMPACT TABLE ${copy}`);
  expect(others).toEqual([]);

  const read = (path: string) => `FROM read_parquet('${path}', hive_partitioning = false)`;
  expect(await duckdb(`DESCRIBE ${read(compacted)}`)).toEqual(await duckdb(`DESCRIBE ${read(original)}`));
  expect(await duckdb(`SELECT id FROM (${read(original)} EXCEPT ALL ${read(compacted)}) LIMIT 3`)).toEqual([]);
  const fields = `FROM parquet_schema('${compacted}') WHERE name NOT IN ('schema', 'list', 'key_value')`;
  expect(String(await duckdb(`SELECT count(*) - count(DISTINCT field_id) ${fields}`))).toBe('0');
  const same = names.map((name) => `a.${name} <=> b.${name}`).join(' AND ');
  expect(await rows(`SELECT COUNT(*) FROM ${copy} a JOIN ${table} b ON a.id = b.id WHERE ${same}`)).toEqual([[2500]]);
});

test('lists in the forms of older writers', async () => {
  const source = await parquetOf('FROM (VALUES ([1, 2]), ([]), (NULL), ([NULL]), ([3])) AS t (n)');
  const footer = await Footer.fetch('', source.length, async ({ offset, length }) =>
    source.subarray(offset, offset + length),
  );
  const [{ range, codec, valueCount }] = await footer.allChunks();
  const sizes = { 5: i64(valueCount), 6: i64(1000), 7: i64(range.length), 9: i64(range.offset) };
  const chunk = struct({ 2: i64(0), 3: struct({ 1: i32(1), 4: i32(codec), ...sizes }) });
  const [OPTIONAL, REPEATED] = [i32(1), i32(2)];
  const group = (name: string, repetition: Field, annotation?: number) =>
    struct({ 3: repetition, 4: text(name), 5: i32(1), 6: annotation ? i32(annotation) : undefined });
  const leaf = (repetition: Field) => struct({ 1: i32(1), 3: repetition, 4: text('x') });
  /** The same pages, under a schema that gives their levels another meaning. */
  const readAs = async (...elements: Field[]) => {
    const rowGroups = list([struct({ 1: list([chunk]), 2: i64(0), 3: i64(5) })]);
    const schema = list([group('root', i32(0)), ...elements]);
    const bytes = encodeStruct(struct({ 1: i32(1), 2: schema, 3: i64(5), 4: rowGroups }).value);
    const file = Buffer.concat([source.subarray(0, range.offset + range.length), bytes, trailerOf(bytes)]);
    return (await rows(`SELECT n FROM ${upload(`old${fake.objects.size}`, file)}`)).map(String).join(' | ');
  };
  const ofStructs = '[{"x":1}, {"x":2}] | [] |  | [{"x":null}] | [{"x":3}]';
  expect(await readAs(group('n', OPTIONAL, 3), group('array', REPEATED), leaf(OPTIONAL))).toBe(ofStructs);
  expect(await readAs(group('n', OPTIONAL, 3), group('n_tuple', REPEATED), leaf(OPTIONAL))).toBe(ofStructs);
  expect(await readAs(group('n', OPTIONAL, 3), group('bag', REPEATED), leaf(OPTIONAL))).toBe(
    '[1, 2] | [] |  | [null] | [3]',
  );
  const inStruct = '{"a":[1, 2]} | {"a":null} |  | {"a":[]} | {"a":[3]}';
  expect(await readAs(group('n', OPTIONAL), group('a', OPTIONAL, 3), leaf(REPEATED))).toBe(inStruct);
  expect(await readAs(group('n', OPTIONAL), group('a', OPTIONAL), leaf(REPEATED))).toBe(
    '{"a":{"x":[1, 2]}} | {"a":null} |  | {"a":{"x":[]}} | {"a":{"x":[3]}}',
  );
});

test('fields are matched by name, across files and into a table', async () => {
  upload('s/1', await parquetOf("SELECT 1 AS id, [{a: 1, t: TIMESTAMP_NS '2024-01-31 01:02:03.0000049'}, NULL] AS s"));
  upload('s/2', await parquetOf("SELECT 2 AS id, [{b: 'x', A: 5000000000}] AS s"));
  upload('s/3', await parquetOf("SELECT 3 AS id, [{b: 'y'}, NULL] AS s"));
  expect((await rows(`SELECT s FROM ${s3('s/*')} ORDER BY id`)).flat()).toEqual([
    '[{"a":1, "t":"2024-01-31 01:02:03.000004", "b":null}, null]',
    '[{"a":5000000000, "t":null, "b":"x"}]',
    '[{"a":null, "t":null, "b":"y"}, null]',
  ]);
  await db.query('CREATE TABLE named (id INT, s ARRAY<STRUCT<a:BIGINT, b:STRING, c:INT>>)');
  const file = fake.objects.get('bucket/s/2') as Buffer;
  expect(await streamLoad(cluster, 'db.named', file, { format: 'parquet' })).toMatchObject({ Status: 'Success' });
  expect(await rows('SELECT s FROM named')).toEqual([['[{"a":5000000000, "b":"x", "c":null}]']]);
});

test('JSON and CSV give nested values, and a bad element makes a bad row', async () => {
  await db.query('CREATE TABLE texts (id INT, a ARRAY<INT>, m MAP<STRING,DATETIME>, s STRUCT<x:INT, y:STRING>)');
  const load = (body: string, headers: Record<string, string>) => streamLoad(cluster, 'db.texts', body, headers);
  const json = '{"id":1,"a":[1,null],"m":{"k":"2024-01-31T00:00:00Z"},"s":{"y":"\\u00e9","z":0}}\n{"id":2,"a":"[2]"}';
  const asJson = { format: 'json', read_json_by_line: 'true', timezone: '+09:00' };
  expect(await load(json, asJson)).toMatchObject({ NumberLoadedRows: 2 });
  const csv = "3|[ 3 ]|{}|{4, 'a,b'}\n4||\\N|null\n";
  expect(await load(csv, { column_separator: '|' })).toMatchObject({ NumberLoadedRows: 2 });
  for (const [line, cause] of [
    ['5|[1.5]||', "the element '1.5' is not a valid INT"],
    ['5|[3000000000]||', 'is out of range for INT'],
    ['5|[1||', 'expected text such as [1, 2]'],
    ['5||{null:null}|', 'NULL key'],
    ['5|||{"X1":1}', 'no key is a field'],
  ]) {
    expect((await load(line, { column_separator: '|' })).Message).toContain(cause);
  }
  expect(await rows('SELECT a, m, s FROM texts ORDER BY id')).toEqual([
    ['[1, null]', '{"k":"2024-01-31 09:00:00"}', '{"x":null, "y":"é"}'],
    ['[2]', null, null],
    ['[3]', '{}', '{"x":4, "y":"a,b"}'],
    [null, null, null],
  ]);
  expect((await db.execute('SELECT a, s.x FROM texts WHERE a[1] = ?', [3]))[0]).toEqual([{ a: '[3]', x: 4 }]);
  const schema = "'csv_schema' = 'id:int;a:array<int>;m:string;s:struct<x:int,y:string>'";
  const table = upload('t.csv', Buffer.from(csv), `'format' = 'csv', 'column_separator' = '|', ${schema}`);
  expect(await rows(`SELECT a[1], s.y FROM ${table} WHERE id = 3`)).toEqual([[3, 'a,b']]);
});

test('types and values at their limits', async () => {
  const deep = `${'['.repeat(16)}1${']'.repeat(16)}`;
  const wide = `STRUCT(${Array.from({ length: 999 }, (_, at) => at)})`;
  await db.query(`CREATE TABLE extreme AS SELECT ${deep} AS deep, ${wide} AS wide, [1] AS many`);
  const load = (elements: number) =>
    streamLoad(cluster, 'db.extreme', `[${'7,'.repeat(elements - 1)}8]`, { columns: 'many' });
  expect(await load(100_000)).toMatchObject({ Status: 'Success' });
  expect((await load(2_700_000)).Message).toContain('the column holds 10485760');
  await clearCache();
  expect(await rows('SELECT deep, STRUCT_ELEMENT(wide, 999), many[-1] FROM extreme ORDER BY many')).toEqual([
    [deep, 998, 1],
    [null, null, 8],
  ]);
  await expect(rows('SELECT [wide] FROM extreme')).rejects.toThrow('at most 999');
  await expect(rows(`SELECT COALESCE(${Array(2000).fill('wide')}) FROM extreme`)).rejects.toThrow('expands to more');
});

test('a damaged leaf is found by its checksum', async () => {
  await db.query('CREATE TABLE damaged (s STRUCT<a:INT, b:STRING>, id INT)');
  const [path] = await filesWrittenBy("INSERT INTO damaged SELECT STRUCT(1, 'a needle'), 7");
  const bytes = await readFile(path);
  await writeFile(path, bytes.fill('N', bytes.indexOf('needle'), bytes.indexOf('needle') + 1));
  await clearCache();
  await expect(rows('SELECT s FROM damaged')).rejects.toThrow('column s in row group 0 does not match its checksum');
  expect(await rows('SELECT id FROM damaged')).toEqual([[7]]);
});
