import { expect, test } from 'vitest';
import { loadSampleData } from '../../src/cli/sample-data.ts';
import { duckdb, numbers, useCluster } from './support.ts';

const own = useCluster({ backends: [{ flags: ['--mem-limit', '400MB'] }] });
const { sql, rows, affected, filesWrittenBy } = own;

test('every type keeps its extremes, from literals, expressions and another table', async () => {
  await sql(`CREATE TABLE kinds (b BOOLEAN, t TINYINT, l LARGEINT, d DECIMAL(38,9), f FLOAT, g DOUBLE, day DATE,
    at DATETIME(6), s STRING, y VARBINARY)`);
  const low = [
    0,
    -128,
    '-170141183460469231731687303715884105728',
    '-99999999999999999999999999999.999999999',
    -1.5,
    -1e300,
    '0001-01-01',
    '0001-01-01 00:00:00.000000',
    '',
    null,
  ];
  const high = [
    1,
    127,
    '170141183460469231731687303715884105727',
    '0.000000001',
    2.5,
    5e-324,
    '9999-12-31',
    '9999-12-31 23:59:59.999999',
    '\\N"\x1e,\n😀',
    Buffer.from([0, 255]),
  ];
  await own.cluster.query('INSERT INTO kinds VALUES (?)', [low]);
  await own.cluster.query('INSERT INTO kinds VALUES (?)', [high]);
  expect(await affected('INSERT INTO kinds SELECT * FROM kinds')).toBe(2);
  expect(await rows('SELECT * FROM kinds ORDER BY b')).toEqual([low, low, high, high]);
});

test('column lists, defaults and placeholders', async () => {
  await own.clearOfMidnight();
  await sql(`CREATE TABLE fill (id INT NOT NULL, s VARCHAR(9) DEFAULT 'none', n INT, day DATE DEFAULT CURRENT_DATE)`);
  await sql(`INSERT INTO fill (n, ID) VALUES (2.5, 1), (DEFAULT, 2); INSERT fill VALUES (3, DEFAULT, 1 + 1, NOW());
    INSERT INTO fill (id, s) SELECT 4, 12.50`);
  await (await own.cluster.connect()).execute('INSERT INTO d.fill (id, s) VALUES (?, ?)', [5, "it's"]);
  expect(await rows('SELECT id, s, n, day = CURRENT_DATE() FROM fill ORDER BY id')).toEqual([
    [1, 'none', 3, 1],
    [2, 'none', null, 1],
    [3, 'none', 2, 1],
    [4, '12.50', null, 1],
    [5, "it's", null, 1],
  ]);
  await expect(sql('INSERT INTO fill (s) VALUES ("a")')).rejects.toThrow("'id' is NOT NULL and has no default");
  await expect(sql('INSERT INTO fill (id) VALUES (1), (2, 3)')).rejects.toThrow('value count at row 2');
  await expect(sql('INSERT INTO fill (id, id) VALUES (1, 1)')).rejects.toThrow('given twice');
});

test.each([
  ['n', 'NULL', 'NULL cannot be stored'],
  ['n', '128', '128.? is out of range for TINYINT'],
  ['n', '1e30', 'out of range for TINYINT'],
  ['n', '1e300', 'out of range for TINYINT'],
  ['n', "'1.5'", "'1.5' has a fraction"],
  ['n', "'12abc'", "'12abc' is not a valid TINYINT"],
  ['n', "''", "'' is not a valid TINYINT"],
  ['s', "'éé'", "'éé' is 4 bytes long, and the column holds 3"],
  ['s', "x'ff'", 'expected UTF-8'],
  ['d', '99.995', '99.995.? is out of range for DECIMAL'],
  ['j', "'{a: 1}'", 'not a valid JSON'],
  ['f', '1e39', 'out of range for FLOAT'],
  ['day', "'2023-02-29'", "'2023-02-29' is not a valid DATE"],
  ['day', "'01/02/2024'", 'expected YYYY-MM-DD'],
  ['day', "'2024-01-02 03:04:05'", 'has a time of day'],
])('%s = %s is refused, and nothing is stored', async (column, value, message) => {
  await sql(
    "CREATE TABLE IF NOT EXISTS strict (n TINYINT NOT NULL DEFAULT '0', s VARCHAR(3), d DECIMAL(4,2), f FLOAT, day DATE, j JSON)",
  );
  const problem = (place: string) => new RegExp(`${place} column '${column}': .*${message}`);
  await expect(sql(`INSERT INTO strict (${column}) VALUES (DEFAULT), (${value})`)).rejects.toThrow(problem('row 2,'));
  await expect(sql(`INSERT INTO strict (${column}) SELECT ${value}`)).rejects.toThrow(
    problem('in the row with n = .*,'),
  );
  expect(await rows('SELECT COUNT(*) FROM strict')).toEqual([[0]]);
});

test("a time that states its offset is moved to the session's zone", async () => {
  await sql(`CREATE TABLE zoned (at DATETIME); INSERT /*+ SET_VAR(time_zone = 'Europe/Berlin') */ INTO zoned VALUES
    ('2024-03-31T00:59:59Z'), ('2024-03-31 09:00:00+08:00'), ('20240401123000'), ('2024/4/2 1:02:03.5')`);
  expect((await rows('SELECT * FROM zoned ORDER BY 1')).flat()).toEqual([
    '2024-03-31 01:59:59',
    '2024-03-31 03:00:00',
    '2024-04-01 12:30:00',
    '2024-04-02 01:02:04',
  ]);
});

test('a long list of values', async () => {
  await sql('CREATE TABLE many (id INT, s STRING)');
  const values = Array.from({ length: 30_000 }, (_, id) => `(${id},'v${id}')`);
  expect(await affected(`INSERT INTO many VALUES ${values}`)).toBe(30_000);
  expect(await rows("SELECT COUNT(DISTINCT id) FROM many WHERE s = CONCAT('v', id)")).toEqual([[30_000]]);
});

test('files are plain Parquet with field ids, sorted, in bounded row groups', async () => {
  await sql('CREATE TABLE sorted (`a "b` STRING, g DOUBLE, l LARGEINT, n INT) DUPLICATE KEY (`a "b`, g, l)');
  const select = `SELECT IF(n % 50 = 0, NULL, CONCAT(REPEAT('x', n % 3 * 9), n % 7)), n % 11 - 5.5, 9 - n * 7919 % 1000, n FROM ${numbers(6)} WHERE n < 300000`;
  const files = await filesWrittenBy(() => sql(`INSERT INTO sorted ${select}`));
  let total = 0;
  for (const path of files) {
    const [[count, misplaced, largestGroup, fields]] =
      (await duckdb(`SELECT count(*), count(*) FILTER (place <> file_row_number),
      (SELECT max(row_group_num_rows) FROM parquet_metadata('${path}')), (SELECT list(field_id) FROM parquet_schema('${path}'))
      FROM (SELECT file_row_number, row_number() OVER (ORDER BY "a ""b" NULLS FIRST, g, l::HUGEINT, file_row_number) - 1 AS place
        FROM read_parquet('${path}', file_row_number = true))`)) as [unknown[]];
    expect([misplaced, fields]).toEqual(['0', [null, '1', '2', '3', '4']]);
    expect(Number(largestGroup)).toBeLessThanOrEqual(131_072);
    total += Number(count);
  }
  expect(total).toBe(300_000);
  expect(await rows('SELECT COUNT(*), SUM(n) FROM sorted')).toEqual([[300_000, '44999850000']]);
});

test('bounds hold for NaN, long strings and LARGEINT', async () => {
  const long = 'é'.repeat(200);
  await sql(`CREATE TABLE edges (g DOUBLE, s STRING, l LARGEINT);
    INSERT INTO edges VALUES ('NaN', '${long}z', 100000000000000000000000000000000000001), (1, '${long}a', 9)`);
  for (const test of [
    'g > 5',
    `s = '${long}z'`,
    `s > '${long}b'`,
    `s < '${long}b'`,
    'l = 100000000000000000000000000000000000001',
    'l < 10',
  ]) {
    expect(await rows(`SELECT COUNT(*) FROM edges WHERE ${test}`), test).toEqual([[1]]);
  }
});

test('wide rows that exceed the memory limit are flushed', async () => {
  await sql(`CREATE TABLE wide (n INT, s STRING) DUPLICATE KEY (n)`);
  const files = await filesWrittenBy(() =>
    sql(`INSERT INTO wide SELECT n, CONCAT(n, REPEAT('x', 4000)) FROM ${numbers(5)}`),
  );
  expect(files.length).toBeGreaterThan(4);
  expect(await rows('SELECT COUNT(DISTINCT n), MIN(LENGTH(s)) FROM wide')).toEqual([[100_000, 4001]]);
});

test('a label is used once, and OVERWRITE replaces all rows or none', async () => {
  await sql('CREATE TABLE once (n TINYINT)');
  await expect(sql('INSERT INTO once WITH LABEL first VALUES (999)')).rejects.toThrow('out of range');
  await sql('INSERT INTO once WITH LABEL first VALUES (1), (100)');
  await expect(sql('INSERT INTO once WITH LABEL first VALUES (1)')).rejects.toThrow('has already been used');
  await expect(sql('INSERT OVERWRITE TABLE once SELECT n * 2 FROM once')).rejects.toThrow('200 is out of range');
  await sql('INSERT OVERWRITE TABLE once SELECT n + 1 FROM once');
  expect(await rows('SELECT n FROM once ORDER BY n')).toEqual([[2], [101]]);
  await sql('INSERT OVERWRITE once VALUES (7)');
  expect(await rows('SELECT n FROM once')).toEqual([[7]]);
});

test('the sample has orders for today, also on a later day, and none twice', async () => {
  await own.clearOfMidnight();
  const run = async (script: string) => {
    const results = (await sql(script)) as unknown as object[][];
    return Array.isArray(results) ? (results.at(-1) ?? []).map((row) => Object.values(row)) : [];
  };
  const summary = 'SELECT COUNT(*), COUNT(DISTINCT order_id), SUM(amount), MAX(dt) = CURRENT_DATE() FROM demo.orders';
  await loadSampleData(run);
  const first = await rows(summary);
  expect(first).toEqual([[90_000, 90_000, expect.any(String), 1]]);
  await sql('DELETE FROM demo.orders WHERE dt > CURRENT_DATE() - INTERVAL 3 DAY');
  await loadSampleData(run);
  await loadSampleData(run);
  expect(await rows(summary)).toEqual(first);
});
