import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startFakeS3 } from '../support/fake-s3.ts';
import { streamLoad } from '../support/stream-load.ts';
import { duckdb, useCluster } from './support.ts';

const own = useCluster();
const { sql, rows } = own;

test.each([
  [
    `RANGE (day) (PARTITION p2 VALUES [('2024-02-01'), ('2024-03-01')), PARTITION p1 VALUES LESS THAN ('2024-01-01'),
      PARTITION p3 VALUES LESS THAN ('2024-04-01'), FROM ('2025-01-01') TO ('2026-01-01') INTERVAL 1 MONTH)`,
    ['NULL, 1, 1', "'2023-12-31', 1, 1", "'2024-02-01', 1, 1", "'2024-03-31', 1, 1", "'2025-12-31', 1, 1"],
    ["'2024-01-01', 1, 1", "'2024-01-31', 1, 1", "'2024-04-01', 1, 1", "'2026-01-01', 1, 1"],
  ],
  [
    `RANGE (n, day) (PARTITION a VALUES [(-5, '2024-01-01'), (0)), PARTITION b VALUES [(7), (7, MAXVALUE)),
      PARTITION c VALUES [(9), (MAXVALUE)))`,
    ["'2024-01-01', -5, 1", 'NULL, -1, 1', 'NULL, 7, 1', "'9999-12-31', 7, 1", 'NULL, 2147483647, 1'],
    ["'2023-12-31', -5, 1", 'NULL, 0, 1', 'NULL, 8, 1', 'NULL, NULL, 1'],
  ],
  [
    "LIST (city) (PARTITION a VALUES IN ('Łódź', 'it''s'), PARTITION b VALUES IN (NULL))",
    ["NULL, 1, 'Łódź'", "NULL, 1, 'it''s'", 'NULL, 1, NULL'],
    ["NULL, 1, 'Łódź '", "NULL, 1, ''"],
  ],
])('a table takes only the rows of PARTITION BY %s', async (partitioning, inside, outside) => {
  await sql(`DROP TABLE IF EXISTS t; CREATE TABLE t (day DATE, n INT, city VARCHAR(20)) PARTITION BY ${partitioning}`);
  await sql(`DROP TABLE t; ${(await rows('SHOW CREATE TABLE t'))[0][1]}`);
  expect(await own.affected(`INSERT INTO t VALUES (${inside.join('), (')})`)).toBe(inside.length);
  for (const row of outside) await expect(sql(`INSERT INTO t VALUES (${row})`), row).rejects.toThrow('no partition');
  await sql('ALTER TABLE t AUTO PARTITION BY RANGE (day) ()');
  expect(await own.affected(`INSERT INTO t VALUES (${outside.join('), (')})`)).toBe(outside.length);
});

test('the bound of a FLOAT column is a FLOAT', async () => {
  await sql("CREATE TABLE tenths (x FLOAT) PARTITION BY LIST (x) (PARTITION a VALUES IN ('0.1'))");
  expect(await own.affected('INSERT INTO tenths VALUES (0.1)')).toBe(1);
});

test('a row outside the partitions is a bad row, unless where leaves it out', async () => {
  await sql('CREATE TABLE few (n INT) PARTITION BY RANGE (n) (START (1) END (3) EVERY (1))');
  expect(
    await streamLoad(own.cluster, 'd.few', '1\n3\n9\n', { where: 'n < 9', max_filter_ratio: '0.5' }),
  ).toMatchObject({
    NumberLoadedRows: 1,
    NumberUnselectedRows: 1,
    FirstErrorMsg: expect.stringContaining("line 2: no partition that is being written holds n = '3'"),
  });
});

test.each([
  ['RANGE (n) (PARTITION a VALUES [(1), (5)), PARTITION b VALUES [(4), (9)))', "'b' overlaps"],
  ['LIST (n) (PARTITION a VALUES IN (1), PARTITION b VALUES IN (1))', "'b' overlaps"],
  ["RANGE (n) (PARTITION a VALUES LESS THAN ('x'))", "'x' is no value of column 'n'"],
  ['RANGE (n) (PARTITION a VALUES IN (1))', 'takes ranges'],
])('PARTITION BY %s is refused', (partitioning, message) =>
  expect(sql(`CREATE TABLE bad (n INT) PARTITION BY ${partitioning}`)).rejects.toThrow(message),
);

test("a query's bad row is named by its key", async () => {
  await sql('CREATE TABLE keyed (day DATE, id INT, n TINYINT) DUPLICATE KEY (day, id)');
  await expect(
    sql("INSERT INTO keyed SELECT DATE '2024-01-02', id, id * 100 FROM (VALUES (1), (2)) v (id)"),
  ).rejects.toThrow("in the row with day = 2024-01-02 and id = 2, column 'n': 200 is out of range");
});

test("a Broker Load names a bad Parquet row's file, whichever other files match", async () => {
  const s3 = await startFakeS3();
  onTestFinished(() => s3.close());
  for (const [name, last] of Object.entries({ a: 0, b: 5, c: 200 })) {
    const path = join(own.cluster.folder, `${name}.parquet`);
    await duckdb(`COPY (SELECT range AS n FROM range(${last})) TO '${path}'`);
    s3.objects.set(`bucket/${name}.parquet`, await readFile(path));
  }
  await sql('CREATE TABLE small (n TINYINT)');
  for (const [label, files] of Object.entries({ alone: 'c', together: '*' })) {
    await sql(`LOAD LABEL ${label} (DATA INFILE ('s3://bucket/${files}.parquet') INTO TABLE small)
      WITH S3 ('s3.endpoint' = '${s3.endpoint}', 'use_path_style' = 'true')`);
    const error = async () => (await sql(`SHOW LOAD WHERE LABEL = '${label}'`))[0].ErrorMsg;
    await expect.poll(error, { timeout: 30_000 }).toContain("at c.parquet row 129, column 'n': 128");
  }
});

test("a Broker Load reads a folder's escaped value, and not what a failed task left", async () => {
  const s3 = await startFakeS3();
  onTestFinished(() => s3.close());
  for (const [n, folder] of ['city=S%C3%A3o%20Paulo', 'city=5%AB', '_temporary/0/city=Oslo'].entries()) {
    s3.objects.set(`bucket/t/${folder}/part.csv`, Buffer.from(`${n}\n`));
  }
  await sql('CREATE TABLE visits (n INT, city STRING) PARTITION BY city');
  await sql(`LOAD LABEL cities (DATA INFILE ('s3://bucket/t/**') INTO TABLE visits COLUMNS FROM PATH AS (city))
    WITH S3 ('s3.endpoint' = '${s3.endpoint}', 'use_path_style' = 'true')`);
  const state = async () => (await sql("SHOW LOAD WHERE LABEL = 'cities'"))[0].State;
  await expect.poll(state, { timeout: 30_000 }).toBe('FINISHED');
  expect(await rows('SELECT city FROM visits ORDER BY n')).toEqual([['São Paulo'], ['5%AB']]);
  await sql(`LOAD LABEL one (DATA INFILE ('s3://bucket/t/**') INTO TABLE visits PARTITION (p525AB) COLUMNS FROM PATH AS (city))
    WITH S3 ('s3.endpoint' = '${s3.endpoint}', 'use_path_style' = 'true') PROPERTIES ('max_filter_ratio' = '0.5')`);
  await expect.poll(() => rows('SELECT n FROM visits ORDER BY n'), { timeout: 30_000 }).toEqual([[0], [1], [1]]);
});

test('bounds prune FLOAT and DOUBLE columns, except where there is NaN', async () => {
  await sql('CREATE TABLE reals (f FLOAT, x DOUBLE)');
  for (const values of ['(0.1, -0.0), (0.5, 0.5)', "(2, 2), ('inf', 'inf')", "(1, 1), ('nan', 'nan')"]) {
    await sql(`INSERT INTO reals VALUES ${values}`);
  }
  const nan = "CAST('nan' AS DOUBLE)";
  const tests = [
    'x > 1',
    'x = 0',
    'x < 0.5',
    'f > 0.1',
    'f = 0.5',
    'f <> 1',
    `x = ${nan}`,
    `x < ${nan}`,
    `x IN (${nan}, 2, 0)`,
  ];
  for (const test of tests) {
    const counted = await rows(`SELECT COUNT_IF(${test}) FROM reals`);
    expect(await rows(`SELECT COUNT(*) FROM reals WHERE ${test}`), test).toEqual(counted);
  }
  expect((await rows('EXPLAIN SELECT f FROM reals WHERE x > 1')).join()).toMatch(/\b2 of 3\b/);
});
