import { expect, test } from 'vitest';
import { duckdb, numbers, useCluster } from './support.ts';

const own = useCluster();
const { sql, rows } = own;

const column = async (text: string) => (await rows(text)).map(([first]) => first);

test.each([
  ['BOOLEAN', ['INT'], ['0', '1'], '7'],
  ['TINYINT', ['INT', 'LARGEINT', 'VARCHAR(40)'], ['-128', '9', '127'], '100'],
  ['INT', ['DECIMAL(12,2)', 'DECIMAL(30,5)'], ['-2147483648', '3', '2147483647'], '0.25'],
  ['INT', ['DOUBLE'], ['-2147483648', '2147483647'], '0.5'],
  ['DECIMAL(2,2)', ['STRING'], ['-0.99', '0', '0.5'], 'x'],
  ['DECIMAL(9,0)', ['BIGINT'], ['-999999999', '5'], '9223372036854775807'],
  ['FLOAT', ['DOUBLE'], ['-3.4e38', '0.1', '1e-45', '16777216'], '0.123456789012'],
  ['DATE', ['DATETIME', 'DATETIME(6)'], ['0000-01-01', '2024-02-29', '9999-12-31'], '2024-01-01 01:02:03'],
  ['DATE', ['CHAR(10)'], ['0000-01-01', '0099-03-04', '2024-02-29'], 'soon'],
  ['DATETIME', ['TEXT'], ['0000-01-01 00:00:01', '2024-02-29 23:59:59'], 'later'],
])('%s widens to %s at once, and old files read as CAST would give them', async (from, steps, values, wider) => {
  await sql(`CREATE OR REPLACE TABLE t (id INT, c ${from})`);
  for (const [id, value] of values.entries()) await sql(`INSERT INTO t VALUES (${id}, '${value}')`);
  await sql(`INSERT INTO t VALUES (-1, NULL); ALTER TABLE t ADD COLUMN late ${from} DEFAULT '${values[1]}'`);
  for (const type of steps) {
    const cast = type.replace(/^(CHAR|VARCHAR|TEXT).*/, 'STRING');
    const expected = await rows(`SELECT CAST(c AS ${cast}), CAST(late AS ${cast}) FROM t ORDER BY id`);
    const alter = `ALTER TABLE t MODIFY COLUMN c ${type}, MODIFY COLUMN late ${type}`;
    expect(await own.filesWrittenBy(() => sql(alter))).toEqual([]);
    expect(await rows('SELECT c, late FROM t ORDER BY id'), type).toEqual(expected);
    // Bounds that were left as they were would prune these rows, or pack their keys wrongly.
    for (const [value] of expected.filter(([one]) => one !== null)) {
      expect(
        await column(`SELECT COUNT(*) FROM t WHERE c = CAST('${value}' AS ${cast}) GROUP BY c`),
        `${value}`,
      ).toEqual([1]);
    }
    await sql(`INSERT INTO t VALUES (99, '${wider}', NULL); DELETE FROM t WHERE id = 99`);
  }
  await sql(`INSERT INTO t VALUES (99, '${wider}', NULL)`);
  const before = await rows('SELECT * FROM t ORDER BY id');
  await sql('ADMIN COMPACT TABLE t');
  expect(await rows('SELECT * FROM t ORDER BY id')).toEqual(before);
});

test.each([
  ['BIGINT', 'INT'],
  ['BIGINT', 'DOUBLE'],
  ['INT', 'DECIMAL(10,1)'],
  ['DECIMAL(10,2)', 'DECIMAL(10,3)'],
  ['DOUBLE', 'STRING'],
  ['INT', 'VARCHAR(10)'],
  ['INT', 'JSON'],
  ['DATETIME(3)', 'STRING'],
  ['DATETIME', 'DATE'],
  ['STRING', 'INT'],
])('%s does not become %s', async (from, to) => {
  await sql(`CREATE OR REPLACE TABLE t (c ${from})`);
  await expect(sql(`ALTER TABLE t MODIFY COLUMN c ${to}`)).rejects.toMatchObject({ errno: 1235 });
});

test('a load that was written before a column widened is read in the new type', async () => {
  await sql('CREATE OR REPLACE TABLE t (c INT)');
  const writer = await own.cluster.connect({ database: 'd', multipleStatements: true });
  await writer.query('BEGIN; INSERT INTO t VALUES (5)');
  await sql('ALTER TABLE t MODIFY COLUMN c DECIMAL(20,2)');
  await writer.query('COMMIT');
  expect(await column('SELECT c FROM t WHERE c > 4.5')).toEqual(['5.00']);
});

test('new files follow a new sort key, and ADMIN COMPACT sorts the old ones once', async () => {
  await sql(`CREATE OR REPLACE TABLE t (a INT, b INT) DUPLICATE KEY (a); INSERT INTO t VALUES (1, 9), (2, 8), (3, 7);
    ALTER TABLE t ORDER BY (B)`);
  expect((await rows('SHOW CREATE TABLE t'))[0][1]).toContain('DUPLICATE KEY(`b`)');
  const [file] = await own.filesWrittenBy(() => sql('ADMIN COMPACT TABLE t'));
  expect((await duckdb(`SELECT a FROM '${file}'`)).flat().map(Number)).toEqual([3, 2, 1]);
  expect(await own.filesWrittenBy(() => sql('ADMIN COMPACT TABLE t'))).toEqual([]);
});

test('tables swap at once, and grants stay with the names', async () => {
  await sql(`CREATE TABLE live AS SELECT 'old' AS v; CREATE TABLE staged AS SELECT 'new' AS w;
    CREATE USER reader; GRANT SELECT_PRIV, ALTER_PRIV ON d.live TO reader; GRANT ALTER_PRIV ON d.staged TO reader;
    GRANT USAGE_PRIV ON COMPUTE GROUP '%' TO reader`);
  const reader = await own.cluster.connect({ user: 'reader', rowsAsArray: true });
  await expect(reader.query('ALTER TABLE d.live SWAP WITH staged')).rejects.toMatchObject({ errno: 1142 });
  await sql('ALTER TABLE live SWAP WITH staged');
  expect([(await reader.query('SELECT * FROM d.live'))[0], await rows('SELECT * FROM staged')]).toEqual([
    [['new']],
    [['old']],
  ]);
  await expect(reader.query('SELECT * FROM d.staged')).rejects.toMatchObject({ errno: 1142 });
  await sql('ALTER TABLE live REPLACE WITH TABLE staged PROPERTIES ("swap" = "false"); RECOVER TABLE live AS former');
  expect([(await reader.query('SELECT * FROM d.live'))[0], await rows('SELECT * FROM former')]).toEqual([
    [['old']],
    [['new']],
  ]);
  await expect(sql('SELECT * FROM staged')).rejects.toMatchObject({ errno: 1146 });
  expect(JSON.stringify(await sql('SHOW GRANTS FOR reader'))).not.toContain('staged');
  await expect(sql('ALTER TABLE live SWAP WITH live')).rejects.toThrow('itself');
});

test('a table that is replaced by a query of itself loses no row that was acknowledged meanwhile', async () => {
  await sql(`CREATE OR REPLACE TABLE t AS SELECT n FROM ${numbers(5)}`);
  const writer = await own.cluster.connect({ database: 'd' });
  let [acknowledged, isDone] = [0, false];
  const replacing = sql('CREATE OR REPLACE TABLE t AS SELECT n FROM t')
    .catch((error) => expect(error.errno).toBe(1213))
    .finally(() => {
      isDone = true;
    });
  while (!isDone && acknowledged < 5) {
    acknowledged += await writer.query('INSERT INTO t VALUES (-1)').then(
      () => 1,
      () => 0,
    );
  }
  await replacing;
  expect(await column('SELECT COUNT(*) FROM t WHERE n < 0')).toEqual([acknowledged]);
});
