import { beforeAll, expect, test } from 'vitest';
import { useSharedCluster } from '../support/shared-cluster.ts';

const cluster = useSharedCluster();
const ROWS = 600;
const times = (count: number, item: (n: number) => string) => Array.from({ length: count }, (_, n) => item(n));
const day = (n: number) => new Date(Date.UTC(2024, 0, n)).toISOString().slice(0, 10);

beforeAll(async () => {
  const row = (n: number) =>
    String.raw`(${n}, ${n - 300}, ${n}000000000000, -${n}${'0'.repeat(25)}, ${n}.25, ${n}.5, ${n}.1, 'é\'${n}', '${n}', '${day(n)}', '${day(n)} 12:00:00', '{"a": ${n}}')`;
  await cluster.query(`CREATE DATABASE long_lists; CREATE TABLE long_lists.t (id INT, i SMALLINT, b BIGINT, l LARGEINT,
    m DECIMAL(9,2), d DOUBLE, f FLOAT, s STRING, digits STRING, dt DATE, at DATETIME, j JSON);
    INSERT INTO long_lists.t VALUES ${times(ROWS, row)}; INSERT INTO long_lists.t (id) VALUES (-1)`);
});

test.each<[string, (n: number) => string]>([
  ['i', (n) => `${450 - 3 * n}`],
  ['i', (n) => `'${3 * n}'`],
  ['i', (n) => `${n / 2}`],
  ['i', (n) => (n === 5 ? 'NULL' : `${3 * n}`)],
  ['i / 3', (n) => `${n}`],
  ['b', (n) => `${3 * n}000000000000`],
  ['l', (n) => `-${3 * n + 1}${'0'.repeat(25)}`],
  ['m', (n) => `${n}.${n % 2 ? 25 : 251}`],
  ['d', (n) => `${2 * n}.5`],
  ['f', (n) => `${2 * n}.1`],
  ['s', (n) => (n % 2 ? String.raw`'é\'${3 * n}'` : `"é'${3 * n}"`)],
  ['digits', (n) => `${3 * n}`],
  ['digits', (n) => (n % 2 ? `${3 * n}` : `'${3 * n}'`)],
  ['dt', (n) => `'${day(3 * n)}'`],
  ['at', (n) => `'${day(3 * n)}T12:00:00Z'`],
  ["j->'$.a'", (n) => `${3 * n}`],
])('%s IN a long list gives what the same in short ones does (%#)', async (subject, item) => {
  const items = times(300, item);
  const long = `${subject} IN (${items.join(', ')})`;
  const short = `(${subject} IN (${items.slice(0, 150)}) OR ${subject} IN (${items.slice(150)}))`;
  const answers = (test: string) =>
    cluster.query(`SELECT ${test} AS v, COUNT(*) AS n, SUM(id) AS s FROM long_lists.t GROUP BY ${test} ORDER BY 1`);
  const expected = await answers(short);
  expect(expected.some(({ v }) => v === 1)).toBe(true);
  expect(await answers(long)).toEqual(expected);
  const kept = (test: string) => cluster.query(`SELECT SUM(id) FROM long_lists.t WHERE ${test}`);
  expect(await kept(long)).toEqual(await kept(short));
});

test('a long list prunes row groups, is explained by its length, and works in a view and with parameters', async () => {
  const list = times(20_000, (n) => `${1000 + n}`);
  const explained = await cluster.query(`EXPLAIN SELECT COUNT(*) FROM long_lists.t WHERE id IN (${list}, -1)`);
  const text = explained.flatMap(Object.values).join('\n');
  expect(text).toContain('id IN (20001 values)');
  expect(text).toContain('splits: 1 of 2');
  await cluster.query(`CREATE VIEW long_lists.v AS SELECT id FROM long_lists.t WHERE id IN (7, ${list})`);
  expect(await cluster.query('SELECT * FROM long_lists.v')).toEqual([{ id: 7 }]);
  const client = await cluster.connect();
  const sql = `SELECT COUNT(*) AS n FROM long_lists.t WHERE id IN (${times(400, () => '?')})`;
  for (const first of [0, 400, 500]) {
    const [rows] = await client.execute(
      sql,
      times(400, (n) => `${first + n}`),
    );
    expect(rows).toEqual([{ n: Math.min(400, ROWS - first) }]);
  }
});

test('errors in a long statement come back from its thread', async () => {
  const list = times(20_000, String);
  const query = (tail: string) => cluster.query(`SELECT 1 FROM long_lists.t WHERE id IN (${list}${tail}`);
  await expect(query(", 'x')")).rejects.toThrow("Incorrect number value: 'x'");
  await expect(query(') AND')).rejects.toMatchObject({ errno: 1064 });
  await expect(query(`) AND ${times(9000, () => '1').join(' + ')}`)).rejects.toThrow(/levels deep/);
});

test('the rows of a long INSERT mean the same with any escape', async () => {
  const strings = String.raw`'a\'b' 'a\\' '\0\b\n\r\t\Z\%\_\q\é' "x""y'z" 'x""y''z' "\")" '' '''' '\\%' '(,\')'`.split(
    ' ',
  );
  await cluster.query(`CREATE TABLE long_lists.e (n INT, s STRING);
    INSERT INTO long_lists.e VALUES ${times(2000, (n) => `(${n % 10}, ${strings[n % 10]})`)}`);
  const expected = await cluster.query(
    `${strings.map((s, n) => `SELECT ${n} AS n, ${s} AS s`).join(' UNION ALL ')} ORDER BY n`,
  );
  expect(await cluster.query('SELECT DISTINCT n, s FROM long_lists.e ORDER BY n')).toEqual(expected);
});
