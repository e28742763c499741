import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.ts';

let cluster: TestCluster;

beforeAll(async () => {
  cluster = await startCluster();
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

test('the time, random numbers and parameters are never kept', async () => {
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
