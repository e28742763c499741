/** Exports to a stand-in for S3. test/external runs them against real stores. */
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { seededRandom } from '../../bench/support/random.ts';
import type { BackendProcess } from '../support/cluster.ts';
import { type FakeS3, startFakeS3, type Write } from '../support/fake-s3.ts';
import { streamLoad } from '../support/stream-load.ts';
import { waitFor } from '../support/wait.ts';
import { duckdb, numbers, useCluster } from './support.ts';

const own = useCluster({ backends: [{}, {}] });
const { sql, rows } = own;
const SECRET = 'the-secret-of-the-bucket';
const MANY = 200_000;
let store: FakeS3;
let places = 0;

type Properties = Record<string, string>;

const quoted = (text: string): string => `'${text.replace(/['\\]/g, '$&$&')}'`;
const newPlace = (): string => `s3://bucket/out${++places}/`;
const pathOf = (url: string): string => url.slice('s3://'.length);
const filesAt = (place: string): string[] =>
  [...store.objects.keys()].filter((path) => path.startsWith(pathOf(place))).sort();
const bytesAt = (place: string): Buffer =>
  Buffer.concat(filesAt(place).map((path) => store.objects.get(path) as Buffer));

function properties(more: Properties = {}): string {
  const access = {
    's3.endpoint': store.endpoint,
    use_path_style: 'true',
    's3.access_key': 'k',
    's3.secret_key': SECRET,
  };
  return `(${Object.entries({ ...access, ...more }).map(([name, value]) => `'${name}' = ${quoted(value)}`)})`;
}

const outfile = (query: string, place: string, more?: Properties): string =>
  `${query} INTO OUTFILE '${place}' PROPERTIES ${properties(more)}`;

async function exported(query: string, more?: Properties, place = newPlace()) {
  const [result] = await sql(outfile(query, place, more));
  return { place, url: result?.URL as string, result };
}

/** Gives a pattern for DuckDB. */
async function downloaded(place: string): Promise<string> {
  const folder = join(own.cluster.folder, pathOf(place));
  await mkdir(folder, { recursive: true });
  for (const [index, path] of filesAt(place).entries())
    await writeFile(join(folder, `${index}`), store.objects.get(path) as Buffer);
  return `${folder}/*`;
}

/** Lets `passing` such requests through, and holds the rest. */
function hold(kind: Write, passing: number) {
  let release = (): void => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  let seen = 0;
  store.onWrite = (write) => write === kind && ++seen > passing && released;
  return { release, reached: () => waitFor(`a ${kind} to be held`, () => seen > passing) };
}

const expectMany = async (url: string, more?: Properties): Promise<void> =>
  expect(await rows(`SELECT COUNT(*), COUNT(DISTINCT n) FROM S3${properties({ uri: url, ...more })}`)).toEqual([
    [MANY, MANY],
  ]);

const SMALL_FILES = { format: 'parquet', max_file_size: '64KB' };
const noDrafts = () => waitFor('the drafts to go', () => store.uploads.size === 0);

const TYPES = `id INT, ok BOOLEAN, tiny TINYINT, big BIGINT, huge LARGEINT, price DECIMAL(4,2), wide DECIMAL(38,10), f FLOAT,
  x DOUBLE, day DATE, at DATETIME(6), s STRING, j JSON, a ARRAY<STRING>, m MAP<STRING,DOUBLE>, r STRUCT<n:INT,d:ARRAY<DATE>>`;

beforeAll(async () => {
  store = await startFakeS3();
  await sql(String.raw`CREATE TABLE kinds (${TYPES}); INSERT INTO kinds VALUES
    (1, true, -128, -9223372036854775808, 170141183460469231731687303715884105727, -0.05, '1234567890123456789012345678.0123456789',
     0.1, 0.30000000000000004, '0001-01-01', '9999-12-31 23:59:59.999999', 'a,"b"\n\\N', '{"k": [1, "x\\n"]}',
     ['a,b', NULL, 'null', '"', ''], MAP('k"', 1.5e300, '', NULL), NAMED_STRUCT('n', 1, 'd', ['2024-02-29', NULL])),
    (2, false, 0, 0, 0, 0, 0, 'inf', 'NaN', '1970-01-01', '1969-12-31 23:59:59.5', '', '[]', [], MAP('n', CAST('-inf' AS DOUBLE)), NAMED_STRUCT('n', NULL, 'd', [])),
    (3, NULL, NULL, NULL, NULL, NULL, NULL, 3.4028235e38, 5e-324, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    CREATE TABLE many (n INT, s STRING); SET GLOBAL min_rows_to_distribute = 1; SET min_rows_to_distribute = 1`);
  // In so many files that each BE has some.
  for (let part = 0; part < 20; part++) {
    await sql(`INSERT INTO many SELECT n * 20 + ${part}, MD5(n * 20 + ${part}) FROM ${numbers(4)}`);
  }
});
afterEach(() => {
  store.onWrite = () => {};
});
afterAll(() => store?.close());

describe('what is written', () => {
  test.each<Properties>([
    { format: 'csv', enclose: '"' },
    { format: 'csv_with_names', column_separator: ',', enclose: '"', compress_type: 'gz' },
    { format: 'csv_with_names_and_types', column_separator: '-', line_delimiter: '\r\n', enclose: "'", escape: '\\' },
    { format: 'json', compress_type: 'zstd' },
    { format: 'parquet' },
  ])('every type reads back as it was, with %j', async (options) => {
    const { url, place } = await exported('SELECT * FROM kinds', options);
    const expected = await rows('SELECT * FROM kinds ORDER BY id');
    const schema = TYPES.replace(/(\w+) (\S+)(,\s+|$)/g, '$1:$2;');
    const source = `S3${properties({ uri: url, ...options, ...(options.format !== 'parquet' && { csv_schema: schema }) })}`;
    await sql(`DROP TABLE IF EXISTS copy; CREATE TABLE copy (${TYPES}); INSERT INTO copy SELECT * FROM ${source}`);
    expect(await rows('SELECT * FROM copy ORDER BY id')).toEqual(expected);

    await sql('TRUNCATE TABLE copy');
    const headers = { ...options, ...(options.line_delimiter && { line_delimiter: '\\r\\n' }) };
    expect(await streamLoad(own.cluster, 'd.copy', bytesAt(place), headers)).toMatchObject({ Message: 'OK' });
    expect(await rows('SELECT * FROM copy ORDER BY id')).toEqual(expected);
  });

  test('an independent reader finds the types and values of Parquet', async () => {
    const query =
      "SELECT *, CAST('-100:02:03' AS TIME) AS t, NULL AS nothing, UNHEX('ff00') AS raw, [CAST('1:02:03' AS TIME)] AS ts FROM kinds ORDER BY id";
    const files = `read_parquet('${await downloaded((await exported(query, { format: 'parquet' })).place)}')`;
    expect((await duckdb(`DESCRIBE FROM ${files}`)).map(([, type]) => type).join('; ')).toBe(
      'INTEGER; BOOLEAN; TINYINT; BIGINT; VARCHAR; DECIMAL(4,2); DECIMAL(38,10); FLOAT; DOUBLE; DATE; TIMESTAMP; VARCHAR; ' +
        'VARCHAR; VARCHAR[]; MAP(VARCHAR, DOUBLE); STRUCT(n INTEGER, d DATE[]); VARCHAR; INTEGER; BLOB; VARCHAR[]',
    );
    expect(await duckdb(`SELECT wide, x, "at", a, m['k"'], r.d, t, hex(raw) FROM ${files} LIMIT 1`)).toEqual([
      [
        '1234567890123456789012345678.0123456789',
        0.30000000000000004,
        '9999-12-31 23:59:59.999999',
        ['a,b', null, 'null', '"', ''],
        1.5e300,
        ['2024-02-29', null],
        '-100:02:03',
        'FF00',
      ],
    ]);
  });

  test('JSON is an object on each line, which any parser takes', async () => {
    const query = String.raw`SELECT id, ok, x, s, a, m, CAST('{"k":\n1}' AS JSON) AS j, j['k'][2] AS inside FROM kinds ORDER BY id LIMIT 2`;
    const lines = `${bytesAt((await exported(query, { format: 'json' })).place)}`.trimEnd().split('\n');
    expect(lines.map((line) => JSON.parse(line))).toMatchObject([
      { id: 1, ok: true, x: 0.30000000000000004, s: 'a,"b"\n\\N', a: ['a,b', null, 'null', '"', ''], j: { k: 1 } },
      { id: 2, ok: false, x: 'NaN', s: '', a: [], m: { n: '-Infinity' }, inside: null },
    ]);
  });

  describe('awkward text in CSV', () => {
    const PIECES = [
      '',
      ' ',
      ',',
      '\t',
      '\n',
      '\r',
      '"',
      "'",
      '\\',
      '\\N',
      'N',
      '|',
      '@',
      'NULL',
      'é',
      '\ufeff',
      'a',
      'b',
      'c',
    ];
    const random = seededRandom(20);
    const piece = (): string => PIECES[Math.floor(random() * PIECES.length)] as string;
    const text = (): string | null => (random() < 0.1 ? null : Array.from({ length: random() * 4 }, piece).join(''));
    const given = [
      [' x', ' y', ' z'],
      ['', '', ''],
      ['a', 'b', 'c'],
      ['\\N', null, ''],
      ...Array.from({ length: 1500 }, () => [text(), text(), text()]),
    ];
    const inOrder = (list: unknown[][]): string[] => list.map((row) => JSON.stringify(row)).sort();
    beforeAll(async () => {
      await sql('CREATE TABLE texts (id INT, a STRING, b STRING, c STRING)');
      await own.cluster.query('INSERT INTO texts VALUES ?', [given.map((row, id) => [id, ...row])]);
    });

    test.each<Properties>([
      { enclose: '"' },
      { column_separator: ',', enclose: '"' },
      { format: 'csv_with_names', column_separator: ' ', enclose: "'", escape: '\\' },
      { column_separator: '|@|', line_delimiter: '\r\n', enclose: '"', escape: '"' },
      { column_separator: 'é', line_delimiter: '||', enclose: '"' },
    ])('reads back with %j', async (options) => {
      for (const names of [['a', 'b', 'c'], ['a']]) {
        const { url } = await exported(`SELECT ${names} FROM texts ORDER BY id`, options);
        const found = await rows(`SELECT * FROM S3${properties({ uri: url, ...options })}`);
        expect(inOrder(found)).toEqual(inOrder(given.map((row) => row.slice(0, names.length))));
      }
    });

    test('with commas, it is quoted as an independent reader expects', async () => {
      const { place } = await exported('SELECT * FROM texts', { format: 'csv_with_names', column_separator: ',' });
      const dialect = `delim = ',', quote = '"', escape = '"', new_line = '\\n', nullstr = '\\N', allow_quoted_nulls = false`;
      const found = await duckdb(
        `SELECT '>' || a, '>' || b, '>' || c FROM read_csv('${await downloaded(place)}', header = true, ${dialect})`,
      );
      // Its client would drop a byte-order mark that starts a value.
      expect(inOrder(found)).toEqual(
        inOrder(given.map((row) => row.map((text) => (text === null ? null : `>${text}`)))),
      );
    });

    test('with no quote, a value is written as it is or refused', async () => {
      const { place } = await exported(String.raw`SELECT ' "a" ', '', NULL, 'b\\c', [1, 2]`);
      expect(`${bytesAt(place)}`).toBe(' "a" \t\t\\N\tb\\c\t[1, 2]\n');
      for (const values of [
        String.raw`1, 'a\tb'`,
        String.raw`1, 'a\nb'`,
        String.raw`1, 'a\r'`,
        String.raw`1, '\\N'`,
        "'', ' '",
      ]) {
        await expect(exported(`SELECT ${values}`)).rejects.toThrow('set enclose to "');
      }
      await expect(exported("SELECT UNHEX('ff') AS raw")).rejects.toThrow("column 'raw': '\\xff' is not UTF-8");
    });
  });

  test('each BE writes its own share, in files of bounded size, and then the marker', async () => {
    const writes: string[] = [];
    store.onWrite = (write) => void writes.push(write);
    const { place, url, result } = await exported('SELECT * FROM many', {
      ...SMALL_FILES,
      success_file_name: '_SUCCESS',
    });
    const files = filesAt(place).filter((path) => !path.endsWith('/_SUCCESS'));
    expect(result).toMatchObject({ FileNumber: files.length, TotalRows: MANY, FileSize: bytesAt(place).length });
    expect(new Set(files.map((path) => /_(\d+)_\d{5}\.parquet$/.exec(path)?.[1]))).toEqual(new Set(['0', '1']));
    expect(Math.max(...files.map((path) => store.objects.get(path)?.length ?? 0))).toBeLessThan(65 * 1024);
    expect(writes.slice(writes.indexOf('finish'))).toEqual([...files.map(() => 'finish'), 'put']);
    await expectMany(url);
    expect((await exported('SELECT * FROM many', { single: 'true' })).result?.FileNumber).toBe(1);
    const [[count]] = (await duckdb(
      `SELECT COUNT(DISTINCT s) FROM read_parquet('${await downloaded((await exported('SELECT * FROM many', { format: 'parquet' })).place)}')`,
    )) as [[string]];
    expect(Number(count)).toBe(MANY);
  });

  test('ORDER BY is kept within files and by their names, in little memory', async () => {
    const query = "SELECT /*+ SET_VAR(exec_mem_limit = '48M') */ n, RAND() < 2 FROM many ORDER BY n DESC";
    const { place } = await exported(query, { max_file_size: '64KB', compress_type: 'gzip' });
    expect(filesAt(place).length).toBeGreaterThan(3);
    const expected = Array.from({ length: MANY }, (_, index) => `${MANY - 1 - index}\t1\n`).join('');
    expect(`${gunzipSync(bytesAt(place))}` === expected).toBe(true);
  });

  test.each([
    [{ format: 'csv' }, ''],
    [{ format: 'csv_with_names', with_bom: 'true' }, '\ufeffn\ts\n'],
  ])('no rows make one empty file: %j', async (options, text) => {
    const { place } = await exported('SELECT * FROM many WHERE LENGTH(s) = 1', options);
    expect([filesAt(place).length, `${bytesAt(place)}`]).toEqual([1, text]);
    const { url } = await exported('SELECT * FROM many WHERE n < 0', { format: 'parquet' });
    expect(await rows(`SELECT COUNT(s) FROM S3${properties({ uri: url })}`)).toEqual([[0]]);
    await noDrafts();
  });

  test.each<Properties>([{ enclose: '"' }, { format: 'json' }, { format: 'parquet' }])(
    'a value that is larger than a file stays whole, with %j',
    async (options) => {
      await sql('CREATE TABLE IF NOT EXISTS long_values (c1 STRING); TRUNCATE TABLE long_values');
      await own.cluster.query('INSERT INTO long_values VALUES ?', [[1, 2, 3].map((n) => [`${n}"\n`.repeat(30_000)])]);
      const query = 'SELECT * FROM long_values';
      const { url, result } = await exported(query, { ...options, max_file_size: '64KB' });
      const digests = (from: string) => rows(`SELECT MD5(c1) FROM ${from} ORDER BY 1`);
      expect(await digests(`S3${properties({ uri: url, ...options })}`)).toEqual(await digests(`(${query}) AS q`));
      expect(result?.TotalRows).toBe(3);
    },
  );

  test('Parquet takes members that have no type, but no NULL as a key', async () => {
    const options = { format: 'parquet' };
    const { url } = await exported("SELECT [NULL] AS a, MAP() AS m, NAMED_STRUCT('n', NULL) AS r", options);
    expect(await rows(`SELECT * FROM S3${properties({ uri: url })}`)).toEqual([['[null]', '{}', '{"n":null}']]);
    await expect(exported('SELECT MAP(NULL, 1) AS m', options)).rejects.toThrow('a MAP with a NULL key');
  });

  test('bitmaps keep their bytes in Parquet, and have no text', async () => {
    const query = 'SELECT BITMAP_FROM_ARRAY([1, 5]) AS b';
    const { url } = await exported(query, { format: 'parquet' });
    await sql(
      `CREATE TABLE sets (k INT, b BITMAP); INSERT INTO sets SELECT 1, BITMAP_FROM_BASE64(TO_BASE64(b)) FROM S3${properties({ uri: url })}`,
    );
    expect(await rows('SELECT BITMAP_TO_STRING(b) FROM sets')).toEqual([['1,5']]);
    await expect(exported(query)).rejects.toThrow('select its BITMAP_TO_BASE64()');
  });
});

describe('FILES()', () => {
  const files = (path: string, more: string): string =>
    `FILES('path' = '${path}', 'aws.s3.endpoint' = '${store.endpoint}', 'aws.s3.enable_path_style_access' = 'true', ${more})`;

  test('writes and reads with the properties of StarRocks', async () => {
    const place = newPlace();
    const csv = "'format' = 'csv', 'csv.column_separator' = ';', 'csv.row_delimiter' = '\\n', 'csv.enclose' = '\"'";
    expect(
      await own.affected(
        `INSERT INTO ${files(`${place}part_`, `${csv}, 'csv.include_header' = 'true'`)} VALUES (1, 'a;b')`,
      ),
    ).toBe(1);
    const source = files(`${place}part_*`, `${csv}, 'csv.skip_header' = '1'`);
    expect(await rows(`SELECT * FROM ${source}`)).toEqual([['1', 'a;b']]);
    expect((await rows(`DESC ${source}`)).map(([name]) => name)).toEqual(['c1', 'c2']);
    await sql('CREATE TABLE files (a INT); INSERT INTO files (a) VALUES (1); INSERT INTO files () VALUES (2)');
  });

  test('partition_by makes folders that a load reads back', async () => {
    const place = newPlace();
    const query = "SELECT n, ELT(n % 4 + 1, '../a=b', '', 'é %', NULL) AS k, n % 2 AS odd FROM many";
    await sql(`INSERT INTO ${files(place, "'format' = 'parquet', 'partition_by' = 'k, odd'")} ${query}`);
    expect(filesAt(place).map((path) => path.split('/').slice(2, -1).join('/'))).toEqual([
      'k=..%2Fa%3Db/odd=0',
      'k=/odd=1',
      'k=__HIVE_DEFAULT_PARTITION__/odd=1',
      'k=é %25/odd=0',
    ]);
    await sql(`CREATE TABLE parts (n INT, k STRING); LOAD LABEL parts (DATA INFILE ('${place}**.parquet') INTO TABLE parts (n)
      COLUMNS FROM PATH AS (k)) WITH S3 ${properties()}`);
    await waitFor('the load', async () => (await sql("SHOW LOAD WHERE LABEL = 'parts'"))[0]?.State === 'FINISHED');
    const summary = (from: string) => rows(`SELECT k, COUNT(*), SUM(n) FROM ${from} GROUP BY k ORDER BY k`);
    expect(await summary('parts')).toEqual(await summary(`(${query}) AS q`));
  });
});

describe('what is there already', () => {
  test('is kept unless asked, and goes only once the new files are whole', async () => {
    const folder = newPlace();
    const place = `${folder}day`;
    const others = [`${pathOf(folder)}day2/other`, `${pathOf(folder)}night`];
    for (const path of others) store.objects.set(path, Buffer.from('x'));
    await exported('SELECT 1', {}, place);
    await exported('SELECT 2', { success_file_name: '_done' }, place);
    await expect(exported('SELECT 3', { success_file_name: '_done' }, place)).rejects.toThrow('day_done exists');
    const before = filesAt(folder);
    expect(before).toHaveLength(5);

    const replacing = { success_file_name: '_done', delete_existing_files: 'true' };
    await expect(exported("SELECT 'a\tb'", replacing, place)).rejects.toThrow('enclose');
    expect(filesAt(folder)).toEqual(before);
    const { url } = await exported('SELECT 4', replacing, place);
    expect(filesAt(folder)).toEqual([...others, `${pathOf(place)}_done`, pathOf(url).replace('*', '0_00000')].sort());
  });

  test('two exports that replace it at once leave the files of one', async () => {
    const [place, held] = [newPlace(), hold('finish', 0)];
    const connections = await Promise.all([1, 2].map(() => own.cluster.connect()));
    const running = connections.map((one) => one.query(outfile('SELECT 1', place, { delete_existing_files: 'true' })));
    await held.reached();
    const uploaded = () =>
      [...store.uploads.values()].filter(({ path, parts }) => path.startsWith(pathOf(place)) && parts[0]);
    await waitFor('both drafts', () => uploaded().length === 2);
    // Without turns, the other has had time to reach the store too.
    await sql('SELECT COUNT(DISTINCT s) FROM many');
    held.release();
    await Promise.all(running);
    expect(`${bytesAt(place)}`).toBe('1\n');
  });
});

describe('an export that does not finish leaves no file', () => {
  test('when a late row fails', async () => {
    const place = newPlace();
    const query = `SELECT IF(n = ${MANY - 1}, '\t', s) FROM many ORDER BY n`;
    await expect(exported(query, { max_file_size: '64KB' }, place)).rejects.toThrow('enclose');
    await noDrafts();
    expect(filesAt(place)).toEqual([]);
  });

  test.each(['part', 'finish', 'put'] as const)('when the store denies a %s', async (kind) => {
    const place = newPlace();
    let seen = 0;
    store.onWrite = (write) => write === kind && (kind === 'put' || ++seen === 5);
    const options = { ...SMALL_FILES, success_file_name: 'done' };
    await expect(exported('SELECT * FROM many LIMIT 30000', options, place)).rejects.toThrow('AccessDenied');
    await noDrafts();
    expect(filesAt(place)).toEqual([]);
  });

  test('when it is killed, and meanwhile its secret is hidden', async () => {
    const [place, held, connection] = [newPlace(), hold('part', 4), await own.cluster.connect({ database: 'd' })];
    const running = connection.query(outfile('SELECT * FROM many', place, SMALL_FILES)).catch((error: Error) => error);
    await held.reached();
    const listed = JSON.stringify(await rows('SHOW FULL PROCESSLIST'));
    expect([listed.includes('INTO OUTFILE'), listed.includes(SECRET)]).toEqual([true, false]);
    await sql(`KILL QUERY ${connection.threadId}`);
    expect(await running).toBeInstanceOf(Error);
    held.release();
    await noDrafts();
    expect(filesAt(place)).toEqual([]);
  });
});

test('bad statements are refused by name', async () => {
  const refusals: [string, Properties, string][] = [
    ['file:///exports/x', {}, "never to a server's own disk"],
    ['exports/x', {}, "never to a server's own disk"],
    ['s3://bucket/a/../x', {}, 'cannot have . or ..'],
    ['s3://bucket/*', {}, 'cannot have wildcards'],
    ['s3://bucket/x', { format: 'orc' }, "'orc' is not supported"],
    ['s3://bucket/x', { format: 'parquet', compression: 'lz4' }, 'zstd'],
    ['s3://bucket/x', { format: 'json', column_separator: ',' }, "does not support 'column_separator'"],
    ['s3://bucket/x', { column_separator: '|', line_delimiter: '|\n' }, 'no character in common'],
    ['s3://bucket/x', { column_separator: 'x01' }, 'lost its backslash'],
    ['s3://bucket/x', { max_file_size: '1' }, 'from 64 KB to 4 GB'],
    ['s3://bucket/x', { success_file_name: '../x' }, "'success_file_name' must be"],
    ['s3://bucket/x', { partition_by: 'nope' }, "Unknown column 'nope'"],
  ];
  for (const [place, options, message] of refusals) {
    await expect(exported('SELECT * FROM many', options, place), message).rejects.toThrow(message);
  }
  await expect(exported('SELECT n, s AS N FROM many', { format: 'json' })).rejects.toThrow("Duplicate column name 'N'");
  await expect(exported('SELECT * FROM many ORDER BY n', { partition_by: 's' })).rejects.toThrow('ORDER BY');
  await expect(sql("SELECT n INTO OUTFILE 'x' FROM many")).rejects.toThrow("MySQL's form");
  await expect(sql(`EXPORT TABLE many WHERE n = @n TO 's3://bucket/x' WITH S3 ${properties()}`)).rejects.toThrow(
    'no variables',
  );
  await expect(sql(`EXPORT TABLE many (nope) TO 's3://bucket/x' WITH S3 ${properties()}`)).rejects.toThrow(
    "Unknown column 'nope'",
  );
});

const submit = (label: string, place: string, table = 'many', more: Properties = {}): string =>
  `EXPORT TABLE ${table} TO '${place}' PROPERTIES ('label' = '${label}') WITH S3 ${properties({ ...SMALL_FILES, ...more })}`;

async function ended(label: string) {
  const job = await waitFor(`export ${label} to end`, async () => {
    const [last] = await sql(`SHOW EXPORT FROM d WHERE LABEL = '${label}' ORDER BY JobId DESC LIMIT 1`);
    return /FINISHED|CANCELLED/.test(last?.State) ? last : undefined;
  });
  return { ...job, url: JSON.parse(job.OutfileInfo)?.[0][0].url as string };
}

test('a user exports only what they may read, and only to listed endpoints', async () => {
  await sql('CREATE USER ann; GRANT SELECT_PRIV ON d.kinds TO ann; GRANT USAGE_PRIV ON COMPUTE GROUP `%` TO ann');
  const ann = await own.cluster.connect({ user: 'ann', database: 'd' });
  const statements = (table: string): string[] => [
    outfile(`SELECT 1 FROM ${table}`, newPlace()),
    `INSERT INTO FILES${properties({ path: newPlace(), format: 'csv' })} SELECT 1 FROM ${table}`,
    submit('anns', newPlace(), table),
  ];
  for (const text of statements('kinds')) await expect(ann.query(text)).rejects.toThrow('s3_allowed_endpoints');
  await sql(`SET GLOBAL s3_allowed_endpoints = '${store.endpoint}'`);
  for (const text of statements('many')) await expect(ann.query(text)).rejects.toThrow(/denied/);
  for (const text of statements('kinds')) await ann.query(text);
  expect(await ended('anns')).toMatchObject({ State: 'FINISHED' });
  await sql(submit('roots', newPlace(), 'kinds'));
  await ended('roots');
  expect((await ann.query('SHOW EXPORT'))[0]).toMatchObject([{ Label: 'anns' }]);
});

test('row policies, masks and column grants hold in all three statements', async () => {
  await sql(`CREATE TABLE people (id INT, name STRING, pay INT); INSERT INTO people VALUES (1, 'a', 10), (2, 'b', 20);
    CREATE USER bob; GRANT SELECT_PRIV(id, name) ON d.people TO bob; GRANT USAGE_PRIV ON COMPUTE GROUP '%' TO bob;
    CREATE ROW POLICY own ON people AS RESTRICTIVE TO bob USING (id = 1);
    CREATE DATA MASK POLICY hidden ON people.name TO bob USING (CONCAT('*', LENGTH(name)));
    SET GLOBAL s3_allowed_endpoints = '${store.endpoint}'`);
  const bob = await own.cluster.connect({ user: 'bob', database: 'd' });
  const statements = (columns: string, place: string): string[] => [
    outfile(`SELECT ${columns} FROM people`, place),
    `INSERT INTO FILES${properties({ path: place, format: 'csv' })} SELECT ${columns} FROM people`,
    submit('bobs', place, `people (${columns})`, { format: 'csv' }),
  ];
  const place = newPlace();
  for (const text of statements('id, pay', place)) await expect(bob.query(text)).rejects.toThrow(/denied/);
  for (const text of statements('id, name', place)) await bob.query(text);
  await ended('bobs');
  expect(`${bytesAt(place)}`).toBe('1\t*1\n'.repeat(3));
});

describe('EXPORT TABLE', () => {
  test('writes the chosen rows of one snapshot, and lists itself', async () => {
    await sql(`CREATE TABLE sales (k INT, v INT, w INT) UNIQUE KEY (k) PARTITION BY RANGE (k)
      (PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN (20));
      INSERT INTO sales VALUES (1, 1, 0), (2, 2, 0), (3, 3, 0), (11, 2, 0); INSERT INTO sales VALUES (2, 20, 0)`);
    const [place, held] = [newPlace(), hold('start', 0)];
    const text = submit('sales', place, 'sales PARTITION (low) WHERE v > 1', { format: 'csv', columns: 'v, k' });
    await sql(text);
    await held.reached();
    await sql('DELETE FROM sales WHERE k = 3');
    expect(await sql("SHOW EXPORT WHERE STATE = 'EXPORTING'")).toMatchObject([
      { Label: 'sales', Path: place, FinishTime: null },
    ]);
    held.release();
    const job = await ended('sales');
    expect(job).toMatchObject({ State: 'FINISHED', Progress: '100%', ErrorMsg: null });
    expect(`${bytesAt(place)}`.trimEnd().split('\n').sort()).toEqual(['20\t2', '3\t3']);
    expect(await sql(`SHOW EXPORT WHERE ID = ${job.JobId}`)).toHaveLength(1);
    expect(await rows("SELECT STATE, `ROWS`, URL FROM information_schema.export_jobs WHERE LABEL = 'sales'")).toEqual([
      ['FINISHED', 2, job.url],
    ]);
    await expect(sql(text)).rejects.toThrow('has already been used');
  });

  test('can be cancelled until it publishes, and says why it failed', async () => {
    const place = newPlace();
    let held = hold('part', 4);
    await sql(submit('twice', place));
    await held.reached();
    expect(await own.affected("CANCEL EXPORT WHERE LABEL LIKE 'twi%'")).toBe(1);
    held.release();
    expect(await ended('twice')).toMatchObject({ State: 'CANCELLED', ErrorMsg: 'Cancelled by root' });

    store.onWrite = (write) => write === 'start';
    await sql(submit('twice', place));
    expect((await ended('twice')).ErrorMsg).toContain('AccessDenied');
    await noDrafts();
    expect(filesAt(place)).toEqual([]);

    held = hold('finish', 1);
    await sql(submit('twice', place));
    await held.reached();
    await expect(sql("CANCEL EXPORT WHERE LABEL = 'twice'")).rejects.toThrow('already publishing');
    held.release();
    await expectMany((await ended('twice')).url);
  });

  test.each(['part', 'finish'] as const)('outlives its FE, which dies during a %s', async (kind) => {
    const [place, held, { frontend }] = [newPlace(), hold(kind, 4), own.cluster];
    await sql(submit(kind, place));
    await held.reached();
    await frontend.kill();
    for (const name of await readdir(frontend.dataDir, { recursive: true })) {
      const bytes = await readFile(join(frontend.dataDir, name)).catch(() => Buffer.alloc(0));
      expect(bytes.includes(SECRET), name).toBe(false);
    }
    await frontend.start();
    held.release();
    expect(await ended(kind)).toMatchObject({ State: 'FINISHED' });
    await sql('USE d');
    await expectMany(`${place}*.parquet`);
    await noDrafts();
  });

  test('keeps its files if it has replaced the old ones, and then fails to publish again', async () => {
    const [place, held, { frontend }] = [newPlace(), hold('delete', 0), own.cluster];
    store.objects.set(`${pathOf(place)}old`, Buffer.from('x'));
    await sql(submit('again', place, 'kinds', { delete_existing_files: 'true' }));
    await held.reached();
    await frontend.kill();
    held.release();
    await waitFor('the old file to go', () => !store.objects.has(`${pathOf(place)}old`));
    const published = filesAt(place);
    store.onWrite = (write) => write === 'finish';
    await frontend.start();
    expect((await ended('again')).ErrorMsg).toContain('may lack some rows');
    expect(filesAt(place)).toEqual(published);
    await sql('USE d');
  });
});

test('when a BE dies, the other writes every row once', async () => {
  for (const backend of own.cluster.backends) await own.cluster.waitForBackend(backend);
  const [place, held] = [newPlace(), hold('part', 10)];
  const running = exported('SELECT * FROM many', SMALL_FILES, place);
  await held.reached();
  await (own.cluster.backends[0] as BackendProcess).kill();
  held.release();
  await running;
  await expectMany(`${place}*.parquet`);
  await noDrafts();
});
