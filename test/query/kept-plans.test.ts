import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { SEEDS } from '../support/seeds.ts';
import { Random } from './differential/random.ts';

let cluster: TestCluster;

beforeAll(async () => {
  cluster = await startCluster({ backends: [{}, {}] });
  for (const [database, n] of [
    ['a', 1],
    ['b', 10],
  ]) {
    await cluster.query(`CREATE DATABASE ${database}; CREATE TABLE ${database}.t (n INT)`);
    await cluster.query(`INSERT INTO ${database}.t VALUES (${n}), (${n})`);
  }
});
afterAll(() => cluster?.stop());

/** Runs it often enough that its plan is kept, and gives the answer that every run must have. */
async function repeat(connection, sql) {
  const answers = [];
  for (let run = 0; run < 4; run++) answers.push((await connection.query({ sql, rowsAsArray: true }))[0].flat().join());
  expect(new Set(answers).size, answers.join(' | ')).toBe(1);
  return answers[0];
}

test('a repeated query sees new rows, columns, tables and views', async () => {
  const connection = await cluster.connect({ database: 'a' });
  const steps = [
    ['CREATE TABLE u (n INT); INSERT INTO u VALUES (1); CREATE VIEW v AS SELECT n FROM u', '1', '1'],
    ['INSERT INTO u VALUES (2)', '1,2', '1,2'],
    ['ALTER TABLE u ADD COLUMN m INT DEFAULT "7"', '1,7,2,7', '1,2'],
    ['CREATE OR REPLACE VIEW v AS SELECT m AS n FROM u', '1,7,2,7', '7,7'],
    ['DELETE FROM u WHERE n = 1', '2,7', '7'],
    ['DROP TABLE u; CREATE TABLE u (m INT); INSERT INTO u VALUES (5)', '5', '5'],
  ];
  for (const [change, table, view] of steps) {
    await cluster.query(`USE a; ${change}`);
    expect(await repeat(connection, 'SELECT * FROM u ORDER BY 1'), change).toBe(table);
    expect(await repeat(connection, 'SELECT * FROM v ORDER BY 1'), change).toBe(view);
  }
});

test("it follows the session's database, settings and variables", async () => {
  const connection = await cluster.connect({ database: 'a' });
  const cases = [
    ['SELECT n FROM t', 'USE a', '1,1', 'USE b', '10,10'],
    ['SELECT n FROM t', 'SET sql_select_limit = 1', '10', 'SET sql_select_limit = DEFAULT', '10,10'],
    ['SELECT MAX(n + @x) FROM t', 'SET @x = 1', '11', 'SET @x = 2', '12'],
    ['SELECT MAX(HOUR(FROM_UNIXTIME(n))) FROM t', "SET time_zone = '+03:00'", '3', "SET time_zone = '+05:00'", '5'],
  ];
  for (const [sql, first, before, second, after] of cases) {
    await connection.query(first);
    expect(await repeat(connection, sql), first).toBe(before);
    await connection.query(second);
    expect(await repeat(connection, sql), second).toBe(after);
  }
});

test('the time and random numbers are never kept, and parameters are followed', async () => {
  const connection = await cluster.connect({ database: 'a', rowsAsArray: true });
  const seen = new Set();
  for (let run = 0; run < 5; run++) {
    for (const value of ['NOW(6)', 'RAND()', 'UUID()']) {
      seen.add((await connection.query(`SELECT ${value} FROM t LIMIT 1`))[0][0][0]);
    }
    expect((await connection.execute('SELECT COUNT(*) FROM t WHERE n = ?', [run]))[0]).toEqual([[run === 1 ? 2 : 0]]);
    await sleep(2);
  }
  expect(seen.size).toBe(15);
});

test("privileges are checked for each execution, and one user never gets another's plan unchecked", async () => {
  await cluster.query('CREATE USER reader; CREATE USER stranger; GRANT SELECT_PRIV ON a.t TO reader');
  await cluster.query("GRANT USAGE_PRIV ON COMPUTE GROUP '%' TO reader");
  const [reader, stranger] = await Promise.all(['reader', 'stranger'].map((user) => cluster.connect({ user })));
  const sql = 'SELECT SUM(n) FROM a.t';
  expect(await repeat(reader, sql)).toBe('2');
  await expect(stranger.query(sql)).rejects.toThrow('denied');
  await cluster.query('REVOKE SELECT_PRIV ON a.t FROM reader');
  await expect(reader.query(sql)).rejects.toThrow('denied');
});

test('a plan that rests on a column having no NULL is given up when one comes', async () => {
  const connection = await cluster.connect({ database: 'a' });
  await cluster.query('CREATE TABLE a.listed (n INT); INSERT INTO a.listed VALUES (7)');
  const sql = 'SELECT COUNT(*) FROM t WHERE n NOT IN (SELECT n FROM listed)';
  expect(await repeat(connection, sql)).toBe('2');
  await cluster.query('INSERT INTO a.listed VALUES (NULL)');
  expect(await repeat(connection, sql)).toBe('0');
});

const SHAPES = [
  'SELECT * FROM x WHERE COLUMN = ?',
  'SELECT k FROM x WHERE ? < COLUMN AND COLUMN <> ?',
  'SELECT k FROM x WHERE COLUMN BETWEEN ? AND ? OR COLUMN <=> ?',
  'SELECT k FROM x WHERE COLUMN NOT IN (?, ?) AND k IN (?, ?, ?)',
  'SELECT k FROM x WHERE (k = ? AND n > 0) OR (k = ? AND n < 0)',
  'SELECT COLUMN = ?, SUM(n) FROM x WHERE k >= ? GROUP BY 1 HAVING COUNT(*) > ?',
  'SELECT k, (SELECT COUNT(*) FROM x WHERE COLUMN = ?) FROM x WHERE k = ?',
  'SELECT x.k, y.k FROM x LEFT JOIN x y ON x.n = y.k AND x.k <> ? AND y.COLUMN > ? WHERE x.k IN (?, 3)',
  'SELECT k FROM (SELECT k, 3 AS c, ROW_NUMBER() OVER (ORDER BY k, n) r FROM x) s WHERE r <= ? AND c = ?',
  'WITH w AS (SELECT k, n FROM x WHERE COLUMN >= ?) SELECT a.k FROM w a JOIN w b ON a.k = b.n WHERE a.k < ?',
  'SELECT k FROM x WHERE k + 1 = ? OR ? = ? ORDER BY k DESC LIMIT 2',
  'SELECT k FROM x WHERE k < ? ORDER BY k LIMIT ?',
  'SELECT * FROM (SELECT 1 v UNION ALL SELECT 3) s WHERE v = ?',
];
const SMALL = [0, 1, 2, 3, 5, -1];
const VALUES = {
  k: [...SMALL, 5_000_000_000, 2.5, '3'],
  n: [...SMALL, 300, null, 1e30],
  price: [1.5, 2.25, 10.5, 3, 2.251, '1.5'],
  name: ['a', 'b', 'c', '', "it's", '2', 2, 'é'],
  day: ['2024-01-01', '2024-01-02', '2024-01-02 12:00:00', '2024-01-01T23:00:00-05:00', 20240103, 'never'],
  real_value: [0.5, 1, 0.1, 'nan'],
};

test.each(SEEDS)('a kept plan answers as a fresh one does, whatever its literals, seed %i', async (seed) => {
  const random = new Random(seed);
  const connection = await cluster.connect({ database: 'b', rowsAsArray: true });
  await connection.query('DROP TABLE IF EXISTS x');
  await connection.query(
    'CREATE TABLE x (k INT, n TINYINT, price DECIMAL(5,2), name STRING, day DATE, real_value FLOAT)',
  );
  const insert = () => {
    const row = () =>
      [SMALL, [...SMALL, null], [1.5, 2.25, 3], ['a', 'b', '2', "it's"], ['2024-01-01', '2024-01-02'], [0.5, 0.1]].map(
        (choices) => random.pick(choices),
      );
    return connection.query('INSERT INTO x VALUES ?', [[row(), row(), row()]]);
  };
  const outcome = (running) =>
    running.then(
      ([rows, fields]) => [rows.map((row) => JSON.stringify(row)).sort(), fields.map(({ name, type }) => [name, type])],
      (error) => error.message,
    );
  let fresh = 0;
  for (const shape of SHAPES) {
    await insert();
    await connection.query(`SET min_rows_to_distribute = ${random.pick([1, 1_000_000])}`);
    const column = random.pick(Object.keys(VALUES));
    const sql = shape.replaceAll('COLUMN', column);
    for (let run = 0; run < 14; run++) {
      if (run === 9) await insert();
      const choices = () => (random.chance(0.7) ? VALUES[column] : SMALL).slice(0, random.pick([3, 10]));
      const values = Array.from(sql.matchAll(/\?/g), () => random.pick(choices()));
      for (const how of ['query', 'execute']) {
        // A comment of its own makes a shape that is never seen again.
        const expected = await outcome(connection[how](`/* ${seed} ${fresh++} */ ${sql}`, values));
        expect(await outcome(connection[how](sql, values)), `${how} ${sql} ${values}`).toEqual(expected);
      }
    }
  }
});
