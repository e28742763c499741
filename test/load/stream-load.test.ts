import { once } from 'node:events';
import { readdir, readFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { deflateSync, gzipSync } from 'node:zlib';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { ROOT_PASSWORD } from '../support/cluster.ts';
import { startFakeS3 } from '../support/fake-s3.ts';
import { put, streamLoad } from '../support/stream-load.ts';
import { waitFor } from '../support/wait.ts';
import { duckdb, useCluster } from './support.ts';

const own = useCluster({ backends: ['etl'] });
const { sql, rows } = own;
const load = (body: Parameters<typeof put>[1], headers?: Record<string, string>) =>
  streamLoad(own.cluster, 'd.t', body, headers);
const stored = () => rows('SELECT * FROM t ORDER BY id');

const CSV = { column_separator: ',' };
const NAMED = { ...CSV, format: 'csv_with_names' };
const JSON_FORMAT = { format: 'json' };
const BY_LINE = { format: 'json', read_json_by_line: 'true' };
const JSON_ROWS = '{"id":1,"name":"é","amount":1.5,"day":"2024-01-02"}\n{"ID":"2","name":null,"day":null}\n';
const ROWS = [
  [1, 'é', '1.50', '2024-01-02'],
  [2, null, null, null],
];

beforeEach(() =>
  sql('DROP TABLE IF EXISTS t; CREATE TABLE t (id INT NOT NULL, name VARCHAR(8), amount DECIMAL(30,2), day DATE)'),
);

test.each<[string, string | Buffer, Record<string, string>]>([
  ['tabs', '1\té\t1.5\t2024-01-02\n2\t\\N\t\\N\t\\N\n', {}],
  ['a BOM, CRLF and blank lines', '\ufeff1,é, 1.50 ,2024/1/2\r\n\r\n  \r\n2,\\N,,NULL', CSV],
  [
    'odd separators',
    '1\x01\x02é\x01\x021.5\x01\x0220240102|;2\x01\x02\\N\x01\x02\x01\x02|;\n',
    { column_separator: '\\x0102', line_delimiter: '|;' },
  ],
  ['quotes', '"1", "é" ,"1.5","2024-01-02"\n2,\\N,"",', { ...CSV, enclose: '"' }],
  [
    'a title and a reordered header',
    'Sales\nDay,id,amount,name\n2024-01-02,1,1.5,é\n,2,,\\N',
    { ...CSV, format: 'csv_with_names', skip_lines: '1' },
  ],
  [
    "StarRocks's headers",
    'Sales|1,é,1.5,2024-01-02|2,\\N,,|',
    { ...CSV, row_delimiter: '|', skip_header: '1', trim_space: 'false', partial_update: 'false' },
  ],
  [
    'two gzip members',
    Buffer.concat([gzipSync('1,é,1.5,2024'), gzipSync('-01-02\n2,\\N,,')]),
    { ...CSV, compress_type: 'gz' },
  ],
  [
    'computed columns',
    'x,150,1,02.01.2024,é\ny,\\N,2,,\\N',
    { ...CSV, columns: "skip, cents, id, date, name, amount = cents / 100, day = str_to_date(date, '%d.%m.%Y')" },
  ],
  ["a spreadsheet's empty rows", ',,,\r\n1,é,1.5,2024-01-02\r\n, , ,\r\n2,\\N,,\r\n,,,\r\n,,,,,', CSV],
  ['spaces to trim', ' 1 ,  é , 1.5,2024-01-02\n2, \\N , , ', { ...CSV, trim_space: 'true' }],
  ['a space after every separator', '1, é, 1.5, 2024-01-02\n2, \\N, , ', CSV],
  ['a header with such spaces', 'id, name, amount, day\n1, é,1.5,2024-01-02\n2, \\N,,', NAMED],
  ['doubled carriage returns', '1,1.5,2024-01-02,é\r\r\n2,,,\\N\r\r\n', { ...CSV, columns: 'id, amount, day, name' }],
  ['a header with a slip in its place', 'id,nmae,amout,day\n1,é,1.5,2024-01-02\n2,\\N,,', NAMED],
  ['a header with two cases of a name', 'ID,id,name,amount,day\n8,1,é,1.5,2024-01-02\n9,2,\\N,,', NAMED],
  ['deflate', deflateSync('1,é,1.5,2024-01-02\n2,\\N,,'), { ...CSV, compress_type: 'DEFLATE' }],
  [
    'a field that is like a column, when both are named',
    '1,é,1.5,2024-01-02,x\n2,\\N,,,x',
    { ...CSV, columns: 'id, name, amounts, day, days, amount = amounts' },
  ],
  [
    'JSON keys in two cases',
    '{"Id":8,"id":1,"name":"é","amount":1.5,"day":"2024-01-02"}{"id":2,"ID":9,"amount2":0}',
    JSON_FORMAT,
  ],
  [
    'the JSON path $',
    '{"k":1,"n":"é","a":1.5,"d":"2024-01-02"}\n{"k":2}',
    { ...JSON_FORMAT, jsonpaths: '["$.k","$","$.a","$.d"]', columns: "id, doc, amount, day, name = doc ->> '$.n'" },
  ],
  ['JSON lines', JSON_ROWS, { format: 'json', read_json_by_line: 'true' }],
  ['a JSON array', `[\n${JSON_ROWS.replace('\n', ',\n')}]`, { format: 'json', strip_outer_array: 'true' }],
  [
    'JSON paths',
    '{"data":[{"k":1,"u":{"n":["\\u00e9"]},"a":15e-1,"d":"2024-01-02"},{"k":2}],"z":0}',
    { format: 'json', json_root: '$.data', jsonpaths: '["$.k","$.u.n[0]","$.a","$.d"]' },
  ],
])('reads %s', async (_, body, headers) => {
  expect(await load(body, headers)).toMatchObject({
    Status: 'Success',
    Message: 'OK',
    NumberLoadedRows: 2,
    LoadBytes: Buffer.byteLength(body),
  });
  expect(await stored()).toEqual(ROWS);
});

test.each<[string | Buffer, Record<string, string>, string]>([
  [
    '1,"a\nb",1,\n2,b,1.2.3,',
    { ...CSV, enclose: '"' },
    "line 3, column 'amount': '1.2.3' is not a valid DECIMAL(30,2)",
  ],
  ['1,a,1,\n2,a,b,1,', CSV, "line 2: expected 4 fields separated by ',' but found 5"],
  ['1;a;1,5;', CSV, "column_separator, which may be ';'"],
  ['id,name,amount,day\r1,a,1,\r', { ...CSV, format: 'csv_with_names' }, 'set line_delimiter'],
  ['"1",a,1,', CSV, 'set enclose'],
  [
    '1,a,1,\n2,"b,1,\n',
    { ...CSV, enclose: '"', max_filter_ratio: '1' },
    'line 2 of the request body: a quote is never closed',
  ],
  [',a,1,', CSV, "column 'id': '' cannot be stored"],
  ['name,id,total,day\na,1,1,', { ...CSV, format: 'csv_with_names' }, "lacks 'amount'"],
  [Buffer.from('1,\xe9,1,', 'latin1'), CSV, "not UTF-8, so save the file as UTF-8: '1,\\xe9,1,'"],
  [Buffer.from('\ufeff1,a,1,', 'utf16le'), CSV, 'UTF-16'],
  [gzipSync('1,a,1,\n').subarray(0, -4), CSV, 'cut short'],
  [
    '1,soon',
    { ...CSV, columns: 'id, text, day = date(text)' },
    "line 1: column 'day': its expression cannot convert 'soon'",
  ],
  ['1,x', { ...CSV, columns: "id, c, amount = if(c = '-', NULL, c / 100)" }, "its expression cannot convert 'x'"],
  ['1,x', { ...CSV, columns: 'id, c, amount = if(c > 0, 1, 0)' }, "its expression cannot convert 'x'"],
  ['1,x', { ...CSV, columns: 'id, c, amount = if(if(c > 0, 1, 0) = 1, 2, 3)' }, "its expression cannot convert 'x'"],
  [
    '1,x',
    { ...CSV, columns: "id, c, amount = CASE WHEN c = '-' THEN 0 WHEN if(id > 0, 1, 0) = 0 THEN 1 ELSE c * 2 END" },
    "its expression cannot convert 'x'",
  ],
  ['1,x', { ...CSV, columns: "id, c, amount = nullif(c, '-') * 2" }, "its expression cannot convert 'x'"],
  ['1,{', { ...CSV, columns: "id, c, name = c ->> '$.a'" }, "its expression cannot convert '{'"],
  ['1,x', { ...CSV, columns: 'id, c', where: 'c > 0' }, "line 1: the where condition cannot convert 'x'"],
  ['id,name,amount,day', CSV, 'use the format csv_with_names'],
  ['{"id":1}\n{"id":2,}', { format: 'json' }, 'line 2: this is not valid JSON'],
  ['[{"id":1},\n{"id":2}', { format: 'json', max_filter_ratio: '1' }, 'never closed'],
  ['{"rows":[]}', { format: 'json' }, 'no key matches a column'],
  ['{"id":1,"id":2}', JSON_FORMAT, 'appears twice'],
  ['{"Id":1,"ID":2}', JSON_FORMAT, 'appears twice'],
  ['1,2', { ...CSV, columns: 'id, amout' }, "Column 'amount' gets no value while the field 'amout' goes unused"],
  ['id,amout,nmae,day\n1,2,3,', NAMED, "has 'amout' and lacks 'amount'"],
  ['name,id\n1,2', { ...NAMED, columns: 'id, name' }, 'in another order'],
  ['Sales\nid,name,amount,day\n1,a,1,', NAMED, 'pass over the lines above it with skip_lines'],
  ['1,a,1,', { ...CSV, were: 'id > 1' }, "There is no header 'were'; write 'where'"],
  ['1,a,1,', { 'column-separator': ',' }, "write 'column_separator'"],
  ['id,name,name,amount,day\n1,a,b,1,', NAMED, "has 'name' twice"],
  ['1,a,1,\n2,b,1,', NAMED, 'more like a row than a header'],
  ['id,name,amount,day\n1,a,1,\nid,name,amount,day', NAMED, 'the header is repeated'],
  ['name,note\na,b', { ...CSV, columns: 'name, note, id = 1' }, 'is a header; use the format csv_with_names'],
  ['1,"a",1,', CSV, 'set enclose to " to read them as quotes'],
  [
    '{"id":1,"amount":2}\n{"id":2,"amuont":2}',
    JSON_FORMAT,
    "line 2: the key 'amount' is missing while 'amuont' goes unused",
  ],
  ['{"id":1,"Name":"a"}', { ...JSON_FORMAT, jsonpaths: '["$.id","$.name"]', columns: 'id, name' }, "while 'Name' goes"],
  [
    '{"id":1,"u":{"name":"a"}}',
    { ...JSON_FORMAT, jsonpaths: '["$.id","$.u.nme"]', columns: 'id, name' },
    "while 'name' goes",
  ],
  ['{"id":1,"amount":NaN}', JSON_FORMAT, 'JSON has no NaN or Infinity'],
  ['{"id":1,"amount":-Infinity}', JSON_FORMAT, 'JSON has no NaN or Infinity'],
  [
    '[{\n"id":1,\n}]',
    JSON_FORMAT,
    'line 1 of the request body: this is not valid JSON: it has a trailing comma, 2 lines further down',
  ],
  ["{'id': 1}", JSON_FORMAT, 'straight double quotes'],
  ['{id: 1}', JSON_FORMAT, 'a key must be in double quotes'],
  ['{"id":None}', JSON_FORMAT, 'only words are null, true and false'],
  ['{"id":01}', JSON_FORMAT, 'leading zero'],
  ['{"id":1 /* one */}', JSON_FORMAT, 'no comments'],
  ['{"id":1,"name":"C:\\x"}', JSON_FORMAT, 'backslash'],
  ['{"id":1,"name":"a\tb"}', JSON_FORMAT, 'control character'],
  ['{"id":1},\n{"id":2}', JSON_FORMAT, 'a comma is outside any array'],
  ['{"id":1,"name":"a', JSON_FORMAT, 'ends too soon'],
  ['[\n{"id":1},\n{"id":2}\n]', BY_LINE, 'for an array of rows over several lines, turn off read_json_by_line'],
  ['{\n"id":1\n}', BY_LINE, 'if a row spans lines, turn off read_json_by_line'],
  [Buffer.from('1,a,1,', 'utf16le'), CSV, 'UTF-16'],
  ['PK\x03\x04', CSV, 'zip archive or a workbook'],
  ['PAR1\x15', CSV, 'set format to parquet'],
  ['', { compress_type: 'lzo' }, "'compress_type' cannot be 'lzo'"],
  ['PAR1 not really', { format: 'parquet' }, 'Parquet'],
  ['', { format: 'orc' }, "'orc' is not supported"],
  ['', { two_phase_commit: 'perhaps' }, 'two_phase_commit'],
  ['', { partial_update: 'true' }, 'needs a UNIQUE KEY'],
  ['', { merge_condition: 'day' }, 'merge_condition'],
  ['', { ...JSON_FORMAT, trim_space: 'true' }, 'only for CSV'],
  ['', { partitions: 'p1' }, "Unknown partition 'p1'"],
  ['', { where: 'nothing > 1' }, 'nothing'],
  ['1', { strict_mode: 'false' }, "'strict_mode' cannot be false"],
])('refuses %j with %j', async (body, headers, message) => {
  expect(await load(body, headers)).toMatchObject({
    Status: 'Fail',
    Message: expect.stringContaining(message),
    NumberLoadedRows: 0,
  });
  expect(await stored()).toEqual([]);
});

/** The same 7,000 rows, as the zstd, bzip2 and lz4 (-BD -B4 -BX) commands wrote them, and in Hadoop's framing. */
const COMPRESSED = {
  'rows.csv.zst': 'zstd',
  'rows.csv.bz2': 'bz2',
  'rows.csv.lz4': 'lz4',
  'hadoop.csv.lz4': 'lz4_block',
  'hadoop.csv.snappy': 'snappy_block',
};
const compressed = (name: string) => readFile(join(import.meta.dirname, 'compressed', name));

test.each(Object.entries(COMPRESSED))('reads %s, also twice over, and refuses it when damaged', async (name, type) => {
  const body = await compressed(name);
  const headers = { ...CSV, compress_type: type, max_filter_ratio: '1' };
  expect((await load(body.subarray(0, -1), headers)).Message).toContain('cut short');
  expect((await load(Buffer.from(body).fill(0xff, 40, 80), headers)).Message).toMatch(/damaged|unreadable/);
  expect((await load(Buffer.concat([body, body]), headers)).Message).toBe('OK');
  expect((await load(body, CSV)).Message).toContain(name.startsWith('hadoop') ? 'set compress_type' : 'OK');
  const copies = name.startsWith('hadoop') ? 2 : 3;
  expect(await rows('SELECT id, name, amount, COUNT(*) FROM t GROUP BY 1, 2, 3 ORDER BY 1')).toEqual(
    [0, 1, 2, 3, 4, 5, 6].map((id) => [id, `name${id}`, `${id}.25`, 1000 * copies]),
  );
});

test('quotes and spaces are text once that is said, and between tabs', async () => {
  await load('1,"a",1,', { ...CSV, trim_double_quotes: 'false' });
  await load('2\t"b"\t1\t');
  await load('3, " c " ,1,', { ...CSV, enclose: '"', trim_space: 'true' });
  await load('4, d, 1, ', { ...CSV, trim_space: 'false' });
  await load('5\t e\t 1\t ');
  await load('6, f,1,', CSV);
  expect(await rows('SELECT name FROM t ORDER BY id')).toEqual([['"a"'], ['"b"'], [' c '], [' d'], [' e'], [' f']]);
});

/** Gives S3() of a pattern, over a stand-in that holds these objects. */
async function bucketOf(objects: Record<string, string | Buffer>) {
  const s3 = await startFakeS3();
  onTestFinished(() => s3.close());
  for (const [key, data] of Object.entries(objects)) s3.objects.set(`bucket/${key}`, Buffer.from(data));
  const access = `'s3.endpoint' = '${s3.endpoint}', 'use_path_style' = 'true'`;
  return Object.assign((key: string, more = '') => `S3('uri' = 's3://bucket/${key}', ${access}${more})`, { access });
}

test('S3() knows compressed files by their names or first bytes', async () => {
  const names = Object.keys(COMPRESSED);
  const files = await bucketOf(
    Object.fromEntries(await Promise.all(names.map(async (name) => [name, await compressed(name)]))),
  );
  for (const [pattern, count] of [...names.map((name) => [name, 1]), ['*', names.length]] as [string, number][]) {
    const query = `SELECT COUNT(*), MAX(c2) FROM ${files(pattern, ", 'column_separator' = ','")}`;
    expect(await rows(query)).toEqual([[7000 * count, 'name6']]);
  }
});

test('S3() finds the columns of CSV whose first line is long', async () => {
  const files = await bucketOf({ 'long.csv': `${'x'.repeat(300_000)}\ty\n` });
  expect(await rows(`SELECT LENGTH(c1), c2 FROM ${files('long.csv')}`)).toEqual([[300_000, 'y']]);
});

test("S3() gives JSON's numbers and booleans types that keep every digit", async () => {
  const files = await bucketOf({
    'a.json': '{"n":9,"x":9,"wide":1,"exact":1,"huge":1,"ok":true,"mixed":1,"text":"007","none":null,"u":{"v":9}}',
    'b.json': gzipSync(
      `{"n":10,"N":5,"x":10.5,"wide":${2n ** 64n},"exact":12345678901234567.89,"huge":${'1'.repeat(50)},"ok":false,"mixed":"a","u":{"v":10}}`,
    ),
  });
  const types = (await rows(`DESC FUNCTION ${files('*.json')}`)).map(([name, type]) => `${name} ${type}`);
  expect(types.join()).toBe(
    'n bigint,x double,wide largeint,exact decimal(38,2),huge text,ok boolean,mixed text,text text,none text,u text,N_11 bigint',
  );
  expect(
    await rows(`SELECT MAX(n), MAX(x), CONCAT(MAX(wide)), MAX(exact), SUM(ok), COUNT(N_11) FROM ${files('*.json')}`),
  ).toEqual([[10, 10.5, '18446744073709551616', '12345678901234567.89', '1', 1]]);
  const paths = files('*.json', `, 'jsonpaths' = '["$.u.v", "$"]'`);
  expect(await rows(`SELECT v, LEFT(c2, 7) FROM ${paths} ORDER BY v`)).toEqual([
    [9, '{"n":9,'],
    [10, '{"n":10'],
  ]);
});

test('S3() refuses a JSON row that would lose something to the types or keys of the first rows', async () => {
  const first = `{"n":1,"x":0.5,"d":12345678901234567.8,"s":"${'.'.repeat(1000)}"}\n`.repeat(4200);
  const late = { n: '1.5', x: '9007199254740993', d: '0.25' };
  const files = await bucketOf({
    'late.json': `${first}{"n":${late.n},"x":${late.x},"d":${late.d}}`,
    'more.json': `${first}{"n":2,"more":1}`,
  });
  for (const [name, value] of Object.entries(late)) {
    await expect(rows(`SELECT SUM(${name}) FROM ${files('late.json')}`)).rejects.toThrow(
      `cannot hold '${value}'; state the columns`,
    );
  }
  expect(await rows(`SELECT COUNT(s) FROM ${files('late.json')}`)).toEqual([[4200]]);
  expect(await rows(`SELECT SUM(n) FROM ${files('late.json', ", 'csv_schema' = 'n:decimal(9,1)'")}`)).toEqual([
    ['4201.5'],
  ]);
  await expect(sql(`CREATE TABLE copy AS SELECT * FROM ${files('more.json')}`)).rejects.toThrow(
    "the key 'more' is not in the first rows",
  );
  expect(await rows(`SELECT MAX(n) FROM ${files('more.json')}`)).toEqual([[2]]);
});

async function parquetOf(query: string): Promise<Buffer> {
  const path = join(own.cluster.folder, 'made.parquet');
  await duckdb(`COPY (${query}) TO '${path}'`);
  return readFile(path);
}

test('a misspelt Parquet column is refused, also when other files spell it right', async () => {
  const [right, wrong] = [
    await parquetOf('SELECT 1 AS id, 2 AS amount'),
    await parquetOf('SELECT 2 AS id, 3 AS amout'),
  ];
  expect((await load(wrong, { format: 'parquet' })).Message).toContain("the field 'amout' goes unused");
  expect((await load(wrong, { format: 'parquet', columns: 'amount = amout' })).Message).toBe('OK');
  const files = await bucketOf({ 'a.parquet': right, 'b.parquet': wrong });
  await expect(rows(`SELECT amount FROM ${files('*.parquet')}`)).rejects.toThrow("other files spell it 'amout'");
});

test('a Broker Load gives a column its default in the Parquet files that lack it', async () => {
  await sql("ALTER TABLE t ADD COLUMN n INT DEFAULT '7'");
  const { access } = await bucketOf({
    'a.parquet': await parquetOf('SELECT 1 AS id, NULL::INT AS n'),
    'b.parquet': await parquetOf('SELECT 2 AS id'),
  });
  await sql(`LOAD LABEL lacking (DATA INFILE ('s3://bucket/*.parquet') INTO TABLE t) WITH S3 (${access})`);
  const state = async () => (await sql("SHOW LOAD WHERE LABEL = 'lacking'"))[0].State;
  await expect.poll(state, { timeout: 30_000 }).toBe('FINISHED');
  expect(await rows('SELECT n FROM t ORDER BY id')).toEqual([[null], [7]]);
});

test('a JSON column says why a value is not JSON', async () => {
  await sql('ALTER TABLE t ADD COLUMN doc JSON');
  expect((await load('1\t[1,]', { columns: 'id, doc' })).Message).toContain('JSON value: it has a trailing comma');
});

test('JSON keeps long numbers, and gives a missing key its default', async () => {
  await sql("ALTER TABLE t ADD COLUMN tags STRING DEFAULT 'none'");
  await load('{"id":1,"amount":1234567890123456789012.34}{"id":2,"tags":[1, 2]}', { format: 'json' });
  expect(await rows('SELECT amount, tags FROM t ORDER BY id')).toEqual([
    ['1234567890123456789012.34', 'none'],
    [null, '[1, 2]'],
  ]);
});

test('an expression may provide for what it cannot convert', async () => {
  const either = "coalesce(str_to_date(b, '%d.%m.%Y'), date(b))";
  const columns = `id, a, b, amount = if(a = '-', NULL, a * 2), name = try_cast(a AS INT), day = ${either}`;
  const reply = await load('1,-,2.1.2024\n2,3,2024-01-03\n3,,NULL', {
    ...CSV,
    columns,
    where: "a = '-' OR a > 0 OR id = 3",
  });
  expect(reply.Message).toBe('OK');
  expect(await stored()).toEqual([
    [1, null, null, '2024-01-02'],
    [2, '3', '6.00', '2024-01-03'],
    [3, null, null, null],
  ]);
});

test('a condition that holds another counts only for the rows that reach it', async () => {
  const columns = "id, c, amount = CASE WHEN c = '-' THEN 0 WHEN if(c > 5, 1, 0) = 1 THEN 1 ELSE 2 END";
  expect((await load('1,-\n2,9\n3,4', { ...CSV, columns })).Message).toBe('OK');
  expect(await rows('SELECT amount FROM t ORDER BY id')).toEqual([['0.00'], ['1.00'], ['2.00']]);
});

test('where sees every spelling of a value as it is stored', async () => {
  await sql('ALTER TABLE t ADD COLUMN at DATETIME');
  const times = [
    '2024-01-02T02:30:00Z',
    '2024.1.2 10:30',
    '20240102103000',
    '20240102T033000+0100',
    '2024/1/2 10:29:59.7',
  ];
  const body = ['1', 'true', '1.0', '10e-1', ' +1 '].map((id, at) => `${id},2024.01.02,${times[at]}`).join('\n');
  const where = "id = 1 AND day = '2024-01-02' AND at = '2024-01-02 10:30:00'";
  const reply = await load(body, { ...CSV, columns: 'id, day, at', where, timezone: 'Asia/Shanghai' });
  expect(reply).toMatchObject({ Message: 'OK', NumberLoadedRows: 5 });
  expect(await rows(`SELECT COUNT(*) FROM t WHERE ${where}`)).toEqual([[5]]);
});

test('a bad value in Parquet is named by its row', async () => {
  const path = join(own.cluster.folder, 'wide.parquet');
  const ids = 'SELECT if(range = 4321, 3000000000, range) AS id FROM range(5000)';
  await duckdb(`COPY (${ids}) TO '${path}' (ROW_GROUP_SIZE 2048)`);
  const reply = await load(await readFile(path), { format: 'parquet', where: 'id > 0' });
  expect(reply.Message).toContain("at row 4322, column 'id': 3000000000 is out of range for INT");
});

test('max_filter_ratio counts bad rows, and not those that where leaves out', async () => {
  const body = '1,a,1,\n2,b,x,\n3,c,3,\n4,d\n5,e,20,\n6,f,,\n';
  const counts = { NumberTotalRows: 6, NumberFilteredRows: 2, NumberUnselectedRows: 2 };
  const headers = { ...CSV, where: 'amount < 10' };
  expect(await load(body, { ...headers, max_filter_ratio: '0.4' })).toMatchObject({ Status: 'Fail', ...counts });
  const reply = await load(body, { ...headers, max_filter_ratio: '0.5' });
  expect(reply).toMatchObject({ Status: 'Success', NumberLoadedRows: 2, ...counts });
  const log = (login: string) =>
    fetch(reply.ErrorURL as string, { headers: { authorization: `Basic ${btoa(login)}` } });
  expect((await log('root:guess')).status).toBe(401);
  expect(await (await log(`root:${ROOT_PASSWORD}`)).text()).toMatch(/line 2, column 'amount'.*\n.*line 4/);
  expect(await rows('SELECT id FROM t ORDER BY id')).toEqual([[1], [3]]);
});

test('a bad row deep in a large body is found by its line', async () => {
  const lines = Array.from({ length: 400_000 }, (_, id) => `${id},n${id % 97},${id}.25,2024-01-02\n`);
  expect((await load(lines.with(333_332, 'x,,,\n').join(''), CSV)).Message).toContain('line 333333,');
  expect(await load(gzipSync(lines.join(''), { level: 1 }), CSV)).toMatchObject({ NumberLoadedRows: 400_000 });
  expect(await rows('SELECT COUNT(DISTINCT id), SUM(amount - id) FROM t')).toEqual([[400_000, '100000.00']]);
});

test('Parquet is matched by name, and leaves nothing on the backend', async () => {
  const path = join(own.cluster.folder, 'body.parquet');
  await duckdb(
    `COPY (FROM (VALUES (DATE '2024-01-02', [1], 1.5::DOUBLE, 'é'::VARCHAR, 1::BIGINT), (NULL, [], NULL, NULL, 2)) AS t (day, nested, AMOUNT, name, id)) TO '${path}'`,
  );
  expect(await load(await readFile(path), { format: 'parquet' })).toMatchObject({ Status: 'Success' });
  expect(await stored()).toEqual(ROWS);
  await waitFor(
    'an empty folder',
    async () => (await readdir(join(own.cluster.backends[0]?.dataDir ?? '', 'load'))).length === 0,
  );
});

test('a label loads once, and is free again when its client goes away', async () => {
  const headers = { ...CSV, label: 'batch-1' };
  const body = new PassThrough();
  body.write('1,a,1,\n');
  const first = load(body, headers).catch((error: Error) => error.message);
  const states = async () => (await sql("SHOW STREAM LOAD WHERE LABEL = 'batch-1'")).map((job) => job.State);
  await waitFor('the load to be listed', async () => (await states()).length > 0);
  expect(await load('2,b,1,', headers)).toMatchObject({ Status: 'Label Already Exists', ExistingJobStatus: 'RUNNING' });
  body.destroy(new Error('gone'));
  expect(await first).toBe('gone');
  await waitFor('the cancellation', async () => (await states()).includes('CANCELLED'));

  const replies = await Promise.all([1, 2, 3].map(() => load('3,c,1,', headers)));
  expect(replies.map(({ Status }) => Status).sort()).toEqual([
    'Label Already Exists',
    'Label Already Exists',
    'Success',
  ]);
  expect(await load('3,c,1,', headers)).toMatchObject({ ExistingJobStatus: 'FINISHED', sentBody: false });
  expect(await rows('SELECT id FROM t')).toEqual([[3]]);
});

test('CANCEL LOAD and the timeout stop a load whose client is silent', async () => {
  const body = new PassThrough();
  const cancelled = load(body, { label: 'slow' });
  const timedOut = load(new PassThrough(), { timeout: '1' });
  await waitFor('the load to be listed', async () => (await sql("SHOW STREAM LOAD WHERE LABEL = 'slow'")).length > 0);
  await sql("CANCEL LOAD WHERE LABEL = 'slow'");
  expect((await cancelled).Message).toContain('cancelled');
  expect((await timedOut).Message).toContain('timed out');
});

test('a client that reads nothing until it has sent everything learns why its load failed', async () => {
  const { hostname, port } = new URL(own.cluster.backends[0].httpUrl);
  // More than the sockets and the load's read-ahead hold. UTF-16 fails the load at its first bytes.
  const body = Buffer.alloc(64 * 1024 * 1024, '\ufeff1\n', 'utf16le');
  const head = [
    'PUT /api/d/t/_stream_load HTTP/1.1',
    `Host: ${hostname}`,
    `Authorization: Basic ${btoa(`root:${ROOT_PASSWORD}`)}`,
    `Content-Length: ${body.length}`,
  ];
  const socket = connect(Number(port), hostname);
  onTestFinished(() => void socket.destroy());
  socket.write(`${head.join('\r\n')}\r\n\r\n`);
  socket.write(body);
  await once(socket, 'drain', { signal: AbortSignal.timeout(20_000) });
  expect(String(await once(socket, 'data'))).toContain('UTF-16');
});

test('a load holds a slot of its workload group, and one that is refused a slot sends no body', async () => {
  await sql("ALTER WORKLOAD GROUP normal PROPERTIES ('max_concurrency' = '1', 'max_queue_size' = '0')");
  const body = new PassThrough();
  const first = load(body);
  await waitFor('the load to read', () => body.readableFlowing);
  const refused = { Status: 'Fail', Message: expect.stringContaining('queue'), sentBody: false };
  for (const format of ['csv', 'parquet']) expect(await load('1', { format })).toMatchObject(refused);
  body.end('1\ta\t1\t');
  expect(await first).toMatchObject({ Status: 'Success' });
  await sql("ALTER WORKLOAD GROUP normal PROPERTIES ('max_concurrency' = '100')");
});

test('a BE that is stopping answers the load that it is reading', async () => {
  const [backend] = own.cluster.backends;
  const body = new PassThrough();
  const reply = load(body);
  await waitFor('the load to read', () => body.readableFlowing);
  const stopped = backend.stop();
  await waitFor('the drain', async () => (await fetch(`${backend.httpUrl}/readyz`)).status === 503);
  body.end('1\ta\t1\t');
  expect(await reply).toMatchObject({ Status: 'Success', NumberLoadedRows: 1 });
  expect(await stopped).toBe(0);
  await backend.start();
  await waitFor('the BE to return', async () => (await sql('SHOW BACKENDS'))[0].State === 'serving');
});

test('FE and BE both refuse a body until the user may load it there', async () => {
  await sql("CREATE USER ann IDENTIFIED BY 'a:b'");
  for (const server of [own.cluster.frontend, own.cluster.backends[0]]) {
    const send = (user: string, more = {}) =>
      put(`${server?.httpUrl}/api/d/t/_stream_load`, '1\ta\t1\t', { user, ...more });
    expect(await send('ann:wrong')).toMatchObject({ httpStatus: 200, Status: 'Fail', sentBody: false });
    expect(await send('ann:a:b')).toMatchObject({
      httpStatus: 200,
      sentBody: false,
      Message: expect.stringContaining('LOAD_PRIV'),
    });
    await sql('GRANT LOAD_PRIV ON d.t TO ann');
    expect(await send('ann:a:b')).toMatchObject({
      httpStatus: 200,
      sentBody: false,
      Message: expect.stringContaining('USAGE_PRIV'),
    });
    await sql('GRANT USAGE_PRIV ON COMPUTE GROUP etl TO ann');
    expect(await send('ann:a:b', { compute_group: 'bi' })).toMatchObject({ Status: 'Fail', sentBody: false });
    expect(await send('ann:a:b', { compute_group: 'etl' })).toMatchObject({ Status: 'Success' });
    await sql('REVOKE LOAD_PRIV ON d.t FROM ann; REVOKE USAGE_PRIV ON COMPUTE GROUP etl FROM ann');
  }
});

test('bitmaps and HLLs are made by functions, and an id that is no member is a bad row', async () => {
  await sql(`DROP TABLE t;
    CREATE TABLE t (id INT, users BITMAP BITMAP_UNION NOT NULL, guests HLL HLL_UNION NOT NULL) AGGREGATE KEY (id)`);
  const made = { ...CSV, columns: 'id, who, users = to_bitmap(who), guests = hll_hash(who)' };
  const exported = { ...CSV, columns: 'id, a, b, users = bitmap_from_base64(a), guests = hll_from_base64(b)' };
  const failure = (text: string) => ({ Status: 'Fail', Message: expect.stringContaining(text) });
  expect(await load('1,7\n1,8\n1,7\n2,\\N\n', made)).toMatchObject({ Status: 'Success' });
  expect(await load('1,AQEAAAA=,AQEC5XSzrpDsdw==\n', exported)).toMatchObject({ Status: 'Success' });
  expect(await load('1,-7\n', made)).toMatchObject(failure("cannot convert '-7'"));
  expect(await load('1,AQEA,AA==\n', exported)).toMatchObject(failure("cannot convert 'AQEA'"));
  expect(await load('1,7,7\n', CSV)).toMatchObject(failure('such as TO_BITMAP'));
  expect(await rows('SELECT id, BITMAP_TO_STRING(users), HLL_CARDINALITY(guests) = 3 FROM t ORDER BY id')).toEqual([
    [1, '1,7,8', 1],
    [2, '', 0],
  ]);
});
