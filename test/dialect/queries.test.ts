import { afterAll, beforeAll, expect, test } from 'vitest';
import { openLocalEngine } from './local-engine.ts';

let engine: Awaited<ReturnType<typeof openLocalEngine>>;

beforeAll(async () => {
  engine = await openLocalEngine();
  await engine.createTable(
    't',
    'id INT; g VARCHAR; x DECIMAL(10,2); d DATE',
    `VALUES (1, 'a', 1.5, '2024-01-01'), (2, 'a', 2.25, '2024-01-02'), (3, 'b', NULL, '2024-02-01'), (4, NULL, -4, NULL)`,
  );
  await engine.createTable('u', 'id BIGINT; y DOUBLE', 'VALUES (1, 0.5), (1, 1.5), (3, NULL), (5, 5), (NULL, 6)');
  engine.tables.set('v', {
    kind: 'view',
    sql: 'SELECT g, SUM(x) FROM t GROUP BY g',
    database: 'test',
    columns: [
      { name: 'k', nameInQuery: 'g' },
      { name: 'total', nameInQuery: 'SUM(x)' },
    ],
  });
  for (const edition of [1, 2]) {
    const sql = "SELECT * FROM (SELECT 1 k, 'left' v) a RIGHT JOIN (SELECT 1 k, 'right' v) b USING (k)";
    const columns = ['k', 'v', 'v'].map((nameInQuery, at) => ({ name: `c${at}`, nameInQuery }));
    engine.tables.set(`edition${edition}`, { kind: 'view', sql, database: 'test', columns, edition });
  }
  engine.tables.set('loop', { kind: 'view', sql: 'SELECT * FROM loop', database: 'test', columns: [] });
});
afterAll(() => engine.close());

const shown = async (sql, overrides = {}) =>
  (await engine.rows(sql, overrides)).map((row) => row.map((cell) => cell ?? '-').join(' ')).join(', ');

test.each([
  [
    'SELECT g, SUM(x), AVG(x), COUNT(*), COUNT(x) FROM t GROUP BY g ORDER BY g',
    '- -4.00 -4.000000 1 1, a 3.75 1.875000 2 2, b - - 1 0',
  ],
  ['SELECT id FROM t ORDER BY x DESC', '2, 1, 4, 3'],
  ['SELECT id FROM t ORDER BY x NULLS LAST LIMIT 1, 2', '1, 2'],
  ['SELECT id FROM t ORDER BY id LIMIT 18446744073709551615 OFFSET 3', '4'],
  ['SELECT -id AS id FROM t ORDER BY id LIMIT 1', '-4'],
  ['SELECT -id AS id FROM t ORDER BY id + 0 LIMIT 1', '-1'],
  ['SELECT id + 1 FROM (SELECT id FROM t ORDER BY x DESC LIMIT 3) s', '3, 2, 5'],
  ['(SELECT id FROM t ORDER BY x DESC LIMIT 3) LIMIT 1 OFFSET 1', '1'],
  ['(SELECT id FROM t ORDER BY id LIMIT 2) ORDER BY 1 DESC', '2, 1'],
  ['SELECT DISTINCT g FROM t ORDER BY CONCAT(g, 1) DESC', 'b, a, -'],
  ['SELECT DISTINCT COUNT(*) FROM t GROUP BY g ORDER BY COUNT(*)', '1, 2'],
  ['SELECT id % 2 AS odd, MAX(id) FROM t GROUP BY odd HAVING odd = 1', '1 3'],
  ['SELECT (id % 2) * 10, MAX(id) FROM t GROUP BY id % 2 ORDER BY 2', '10 3, 0 4'],
  ['SELECT MONTH(d), SUM(x) AS x FROM t GROUP BY 1 HAVING x > 0 AND SUM(x) < 9 ORDER BY x + 1', '1 3.75'],
  ["SELECT 'k', COUNT(*) FROM t GROUP BY 1", 'k 4'],
  ['SELECT 4 k FROM t GROUP BY k WITH ROLLUP HAVING COUNT(*) IN (k, 9) ORDER BY GROUPING(k)', '4, -'],
  ['SELECT SQL_NO_CACHE GROUP_CONCAT(DISTINCT id * 4 ORDER BY 1 DESC) FROM u', '20,12,4'],
  ['SELECT GROUP_CONCAT(DISTINCT id ORDER BY id) FROM u WHERE FALSE', '-'],
  ['SELECT id * 2 AS twice FROM t HAVING twice > 6', '8'],
  ['SELECT 1 FROM t HAVING COUNT(*) = 4', '1'],
  ['SELECT COUNT(*), SUM(id), MIN(g) FROM t WHERE FALSE', '0 - -'],
  ['SELECT COUNT(DISTINCT g), COUNT(DISTINCT g, id), SUM(DISTINCT id % 2), AVG(DISTINCT id % 2) FROM t', '2 3 1 0.5'],
  ['SELECT g, GROUPING(g), COUNT(*) FROM t GROUP BY g WITH ROLLUP ORDER BY 2, 1', '- 0 1, a 0 2, b 0 1, - 1 4'],
  [
    'SELECT GROUPING_ID(g, id % 2) k, COUNT(*) FROM t WHERE id = 1 GROUP BY CUBE(g, id % 2) ORDER BY k',
    '0 1, 1 1, 2 1, 3 1',
  ],
  [
    'SELECT g, id, MAX(id) FROM t WHERE id < 3 GROUP BY GROUPING SETS ((g), (id), ()) ORDER BY 1, 2',
    '- - 2, - 1 1, - 2 2, a - 2',
  ],
  [
    "SELECT GROUP_CONCAT(DISTINCT g ORDER BY g DESC SEPARATOR '$1'), GROUP_CONCAT(id, '+' ORDER BY x) FROM t",
    'b$1a 3+4+1+2',
  ],
  ['SELECT * FROM t JOIN u USING (id) WHERE y > 1', '1 a 1.50 2024-01-01 1.5'],
  ['SELECT id, t.id, u.id FROM t NATURAL FULL JOIN u WHERE id > 3 ORDER BY 1', '4 4 -, 5 - 5'],
  ['SELECT * FROM t RIGHT JOIN u USING (id) WHERE id = 5', '5 - - - 5'],
  ['SELECT * FROM t NATURAL RIGHT JOIN u WHERE y > 1 ORDER BY 1', '- - - - 6, 1 a 1.50 2024-01-01 1.5, 5 - - - 5'],
  ['SELECT * FROM t FULL JOIN u USING (id) WHERE id = 5', '5 - - - 5'],
  ['SELECT * FROM (SELECT 1 j, 2 k, 3 v) a NATURAL RIGHT JOIN (SELECT 4 w, 2 k, 1 j) b', '1 2 3 4'],
  ['SELECT * FROM edition1, edition2', '1 right left 1 left right'],
  [
    `SELECT LEAD(x IGNORE NULLS, 2) OVER w, LAG(x IGNORE NULLS, 1, 0) OVER w, LEAD(x RESPECT NULLS, 2) OVER w,
      NTH_VALUE(x IGNORE NULLS, 3) OVER w FROM t WINDOW w AS (ORDER BY id) ORDER BY id`,
    '-4.00 0.00 - -, - 1.50 -4.00 -, - 2.25 - -, - 2.25 - -4.00',
  ],
  ['SELECT t.id FROM t LEFT SEMI JOIN u ON t.id = u.id ORDER BY id', '1, 3'],
  ['SELECT * FROM t RIGHT ANTI JOIN u ON t.id = u.id ORDER BY id', '- 6, 5 5'],
  ['SELECT COUNT(*) FROM t, u, t AS w', '80'],
  ['SELECT COUNT(*), COUNT(w.id) FROM t LEFT JOIN (u JOIN t w ON w.id = u.id) ON t.id = u.id', '5 3'],
  ['SELECT COUNT(*) FROM t a JOIN [shuffle] t b ON a.g <=> b.g', '6'],
  ['SELECT test.t.id, T.G FROM test.t WHERE ID = 1', '1 a'],
  ['SELECT * EXCEPT (x, d) FROM t WHERE id = 1', '1 a'],
  ['SELECT id, (SELECT SUM(y) FROM u WHERE u.id = t.id) FROM t WHERE id < 3 ORDER BY id', '1 2, 2 -'],
  [
    'SELECT id, (SELECT COUNT(*) FROM u WHERE u.id = t.id) n FROM t GROUP BY id HAVING n > 0 ORDER BY n + 1',
    '3 1, 1 2',
  ],
  ['SELECT (SELECT COUNT(*) FROM u WHERE u.id = t.id) n, COUNT(*) FROM t GROUP BY n ORDER BY n', '0 2, 1 1, 2 1'],
  ['SELECT id FROM t WHERE EXISTS (SELECT 1 FROM u WHERE u.id / t.id = 5 AND d + INTERVAL u.id DAY > d)', '1'],
  [
    'SELECT id, id IN (SELECT id FROM u), id NOT IN (SELECT id FROM u WHERE id > 0) FROM t WHERE id < 3 ORDER BY 1',
    '1 1 0, 2 - 1',
  ],
  ['SELECT id FROM t WHERE (id, x) IN (SELECT id, y FROM u)', '1'],
  ["SELECT id FROM t WHERE (id, g) IN ((1, 'a'), (3, 'a')) OR (g, id) > ('a', 2) ORDER BY 1", '1, 3'],
  [
    'SELECT id > ALL (SELECT id FROM u WHERE id < 4), id > ANY (SELECT id FROM u), id < ALL (SELECT 1 WHERE FALSE) FROM t ORDER BY id',
    '0 - 1, 0 1 1, 0 1 1, 1 1 1',
  ],
  ['WITH a AS (SELECT id FROM t), t (n) AS (SELECT MAX(id) FROM a) SELECT n, (SELECT MIN(id) FROM a) FROM t', '4 1'],
  ['SELECT total FROM v WHERE k = "a"', '3.75'],
  [
    'SELECT x FROM t WHERE id = 1 UNION SELECT 1.5 UNION ALL SELECT 100 UNION ALL SELECT NULL ORDER BY x DESC',
    '100.00, 1.50, -',
  ],
  ['SELECT 1 UNION SELECT 2 INTERSECT SELECT 3', '1'],
  ['SELECT id FROM u EXCEPT ALL SELECT id FROM t ORDER BY 1', '-, 1, 5'],
  ['SELECT * FROM ((SELECT 1 a) UNION ALL (SELECT 2) ORDER BY a DESC LIMIT 1) s', '2'],
  ['SELECT ((SELECT 1) UNION (SELECT 1)) + ((SELECT 2) + 3), 2 IN ((SELECT 2))', '6 1'],
  ["SELECT b FROM (VALUES (1, 'x'), (2.5, 'y')) AS s (a, b) WHERE a > 2", 'y'],
  [
    'SELECT id, ROW_NUMBER() OVER w, SUM(x) OVER w, AVG(id) OVER (PARTITION BY g) FROM t WINDOW w AS (ORDER BY id DESC) ORDER BY id LIMIT 2',
    '1 4 -0.25 1.5, 2 3 -1.75 1.5',
  ],
  [
    'SELECT g, RANK() OVER (ORDER BY SUM(x) DESC), SUM(SUM(id)) OVER () FROM t GROUP BY g ORDER BY 2',
    'a 1 10, - 2 10, b 3 10',
  ],
  [
    'SELECT LAG(x, 1, 0) OVER (ORDER BY id), LAST_VALUE(x) IGNORE NULLS OVER (ORDER BY id ROWS 1 PRECEDING) FROM t ORDER BY id',
    '0.00 1.50, 1.50 2.25, 2.25 2.25, - -4.00',
  ],
  [
    'SELECT COUNT(*) OVER (ORDER BY d RANGE BETWEEN INTERVAL 1 DAY PRECEDING AND CURRENT ROW) FROM t ORDER BY id',
    '1, 2, 1, 1',
  ],
  ['SELECT COUNT(DISTINCT g) OVER (), ROW_NUMBER() OVER (ORDER BY 1) > 0 FROM t LIMIT 1', '2 1'],
  ['SELECT id, ROW_NUMBER() OVER (PARTITION BY g ORDER BY id DESC) n FROM t QUALIFY n = 2', '1 2'],
  ["SELECT id FROM t WHERE d > '2024-01-01 12:00:00' AND d <= 20240102", '2'],
  ["SELECT id FROM t WHERE x > 2.249 OR id = '4' OR id IN (1.5, 3.0) ORDER BY 1", '2, 3, 4'],
  ['SELECT 1 FROM DUAL WHERE 1', '1'],
])('%s', async (sql, expected) => expect(await shown(sql)).toBe(expected));

test.each([
  ['SELECT id FROM t, u', 'AMBIGUOUS_COLUMN'],
  ['SELECT id a, g a FROM t ORDER BY a', 'AMBIGUOUS_COLUMN'],
  ['SELECT nope FROM t', 'UNKNOWN_COLUMN'],
  ['SELECT id a FROM t WHERE a = 1', 'UNKNOWN_COLUMN'],
  ['SELECT id FROM t ORDER BY 2', 'UNKNOWN_COLUMN'],
  ['SELECT t.id FROM t s', 'UNKNOWN_COLUMN'],
  ['SELECT y FROM t LEFT SEMI JOIN u USING (id)', 'UNKNOWN_COLUMN'],
  ['SELECT s.* FROM t', 'UNKNOWN_TABLE'],
  ['SELECT 1 FROM t, t', 'DUPLICATE_ALIAS'],
  ['SELECT id, COUNT(*) FROM t', 'INVALID_GROUPING'],
  ['SELECT (SELECT t.id) FROM t GROUP BY g', 'INVALID_GROUPING'],
  ['SELECT COUNT(*) FROM t GROUP BY 1', 'INVALID_GROUPING'],
  ['SELECT 1 FROM t WHERE COUNT(*) > 1', 'MISPLACED_AGGREGATE'],
  ['SELECT SUM(MAX(id)) FROM t', 'MISPLACED_AGGREGATE'],
  ['SELECT MAX(id) m FROM t HAVING SUM(m) > 1', 'MISPLACED_AGGREGATE'],
  ['SELECT DISTINCT g FROM t ORDER BY id', 'INVALID'],
  ['SELECT GROUP_CONCAT(DISTINCT g ORDER BY id) FROM t', 'NOT_SUPPORTED'],
  ['SELECT RANK() FROM t', 'INVALID'],
  ['SELECT ?', 'INVALID'],
  ['SELECT (SELECT 1, 2)', 'OPERAND_COLUMNS'],
  ['SELECT 1 UNION SELECT 1, 2', 'COLUMN_COUNT_MISMATCH'],
  ["SELECT 1 FROM t WHERE d = '2024-02-30'", 'BAD_VALUE'],
  ["SELECT current_setting('threads')", 'UNKNOWN_FUNCTION'],
  ['SELECT constructor()', 'UNKNOWN_FUNCTION'],
  ['SELECT UPPER(1, 2)', 'ARGUMENT_COUNT'],
  ['SELECT * FROM loop', 'LIMIT_EXCEEDED'],
])('refuses %s', (sql, code) => expect(engine.bind(sql)).rejects.toMatchObject({ code }));

test('names result columns as MySQL does', async () => {
  const { outputs } = await engine.bind(
    "SELECT ID, t.g, x  +  1 /* note */, 'text', count( * ) OVER (), d 'the day' FROM t",
  );
  expect(outputs.map(({ name }) => name)).toEqual(['ID', 'g', 'x  +  1', 'text', 'count( * ) OVER ()', 'the day']);
});

test('computes a random value once however often it is used', async () => {
  const many = '(SELECT RAND() * a.id * b.id * c.id AS r FROM t a, t b, t c HAVING r > 5 ORDER BY -r)';
  const values = (await engine.rows(many)).map(([value]) => Number(value));
  expect(values.every((value, i) => value > 5 && value <= (values[i - 1] ?? value))).toBe(true);
  const sql = `SELECT SUM(RAND() BETWEEN 0.6 AND 0.4), COUNT(CASE FLOOR(RAND() * 2) WHEN 0 THEN 1 WHEN 1 THEN 1 END),
    SUM(NULLIF(FLOOR(RAND() * 2), 1)) FROM t a, t b, t c`;
  expect(await shown(sql)).toBe('0 64 0');
});
