import { expect, test } from 'vitest';
import { MAX_SQL_LENGTH, MAX_SQL_NESTING } from '../../src/common/limits.ts';
import { writeNodes } from '../../src/fe/planner/nodes/write.ts';
import { bindQuery } from '../../src/fe/sql/binder/bind.ts';
import { parseQuery, parseScript } from '../../src/fe/sql/parse.ts';
import { spelledFor } from '../../src/fe/sql/sql-mode.ts';
import { Fragment } from '../../src/generated/fragment.ts';
import { plainSql } from '../oracle/plain-engine.ts';
import { planOver } from '../planner/planning.ts';
import { contextOver, sourceOf } from './bind-context.ts';

const tables = new Map([['t', { kind: 'stored', source: sourceOf('t', 'a INT; s VARCHAR') }]]);
const lower = async (sql) => plainSql(await bindQuery(parseQuery(sql), contextOver(tables)));
const times = (count, write) => Array.from({ length: count }, (_, i) => write(i));

function nest(depth, wrapper, core) {
  const [before, after] = wrapper.split('#');
  return before.repeat(depth) + core + after.repeat(depth);
}

test('splits a script, and gives each statement its text, hints and parameters', () => {
  const script = `;SELECT /*+ SET_VAR(Query_Timeout = 5, time_zone='+08:00') LEADING(a b) */ ';', ? -- ;
    ; /* only a comment */ ; EXPLAIN ANALYZE SELECT ?, ? LIMIT ?;`;
  const [first, second, ...rest] = parseScript(script);
  expect(first.hints).toEqual([
    ['query_timeout', '5'],
    ['time_zone', '+08:00'],
  ]);
  expect(first.parameterCount).toBe(1);
  expect(second).toMatchObject({ statement: { kind: 'explain', mode: 'analyze' }, parameterCount: 3, hints: [] });
  expect(second.text).toBe('EXPLAIN ANALYZE SELECT ?, ? LIMIT ?');
  expect(rest).toEqual([]);
});

test('a view stored with a version comment goes on skipping it, and is shown so that a new one would too', () => {
  const stored = "SELECT a FROM t /*!50000 WHERE a = 1 */ /*M! LIMIT 1 */ -- '/*!";
  const shown = parseScript(spelledFor('', stored))[0].statement.query;
  expect(parseQuery(stored)).toMatchObject({ body: { where: null }, limit: null });
  expect(shown).toEqual(parseQuery(stored));
});

test('reads keywords that are not reserved as names', () => {
  const names = 'date time timestamp year key end full nullable truer casey binary_x _id x n rows current 1st'.split(
    ' ',
  );
  const { body } = parseQuery(`SELECT ${names.join(', ')}, t.select, \`from\` FROM t`);
  expect(body.items.map((item) => item.value.name)).toEqual([...names, 'select', 'from']);
});

test.each([
  ['SELECT a\nFROM t WHERE GROUP BY a', "near 'GROUP BY a' at line 2"],
  ['SELECT 1 +', "near '' at line 1: expected an expression"],
  ['SELECT a, FROM t', "near 'FROM t' at line 1: expected an expression"],
  ['SELECT * FORM t', /expected FROM$/],
  ['SELECT a FROM t GROUP a', /expected BY$/],
  ['SELECT CAST(1 INT)', /expected AS or an operator$/],
  ['INSERT INTO t (a', /expected ',' or '\)'$/],
  ['SELECT 1 LIMIT x', /expected a number$/],
  ["SELECT 'it", /expected a closing quote$/],
  ['SELECT 1 /* one', /expected \*\/$/],
  ['SELECT /*! 1,\n*/ /*!90000 2,\n*/ 3 4', /near '4' at line 3/],
  ['SHOW', /expected (\w+, ){5}\w+ or the like$/],
  ['SELECT /*+ SET_VAR(a) */ 1', 'error in your SQL syntax'],
])('explains the error in %j', (sql, message) => expect(() => parseScript(sql)).toThrow(message));

test.each([
  "CREATE USER ann IDENTIFED BY 'hunter2'",
  'CREATE USER ann IDENTIFIED BY hunter2',
  "CREATE USER ann /*!50000 IDENTIFED BY 'hunter2' */",
  "SELECT * FROM S3('uri' 'x', 'k' = 'hunter2')",
  `SELECT * FROM S3("s3.secret_key" = "x"hunter2")`,
  "SELECT * FROM S3('k' = 'hunter2",
  "SELECT * FROM S3('uri' = 'x, 'sk' = 'hunter2')",
  "SELECT * FROM S3('uri = 'x', 'sk' = 'hunter2')",
  "SELECT * FROM S3('sk' = 'it'hunter2')",
])('does not echo the secret in %s', (sql) => {
  expect(() => parseScript(sql)).toThrow(/SQL syntax/);
  expect(() => parseScript(sql)).not.toThrow(/hunter2/);
});

// Were any of these read or written twice at each level, the test would never end.
test.each([
  '(#)',
  '((SELECT #))',
  '(SELECT 1 FROM ((SELECT #) UNION SELECT 1) q)',
  '(SELECT 1 GROUP BY ROLLUP(#))',
  '1 IN ((#), 2)',
  '1 = ANY (SELECT #)',
  'CASE # WHEN 1 THEN 2 WHEN 2 THEN 1 END',
  '(#) BETWEEN 1 AND 2',
  '(#) <=> RAND()',
  'NULLIF(#, 1)',
  'GREATEST(#, 1)',
  '(#) / 3',
  'CAST(# AS TIME)',
  "TRIM('x' FROM #)",
  'SUBSTRING(#, -2)',
  "LPAD(#, 5, 'x')",
  'POSITION(# IN 1)',
  'DATE_ADD(#, INTERVAL 1 DAY)',
  'ROUND(#, -1)',
])('handles %s nested deeply, whether or not it is valid', async (wrapper) => {
  const { nodes } = writeNodes((await planOver(`SELECT ${nest(20, wrapper, 'RAND()')}`)).root);
  expect(Fragment.encode(Fragment.create({ nodes })).finish().length).toBeLessThan(200_000);
  expect(() => parseQuery(`SELECT ${nest(30, wrapper, '1 +')}`)).toThrow(/SQL syntax/);
});

test('takes long lists and chains', async () => {
  const count = 100_000;
  expect(await lower(`SELECT 1 FROM t WHERE a IN (${times(count, String)})`)).toContain(`${count - 1})`);
  expect(await lower(`SELECT * FROM (VALUES ${times(20_000, (i) => `(${i})`)}) v`)).toContain('(19999)');
  expect(await lower(`SELECT 1 FROM t WHERE ${times(5000, (i) => `a = ${i} AND s > ''`).join(' OR ')}`)).toContain(
    '4999',
  );
  expect(await lower(times(1000, (i) => `SELECT ${i}`).join(' UNION ALL '))).toContain('999');
  expect(await lower(`SELECT ${nest(MAX_SQL_NESTING - 5, 'ABS(#)', '1')}`)).toContain('abs');
});

test('leaves the rows of a long INSERT as text, simple calls included', () => {
  const rows = times(50_000, (i) => `(${i}, 'it''s', NULL, NOW(), DATE '2024-01-31', UNHEX('41'), 0x41)`);
  const [{ statement }] = parseScript(`INSERT INTO t VALUES ${rows}`);
  expect(statement.rows.join()).toBe(rows.join());
});

test.each([
  ['length', `SELECT '${'x'.repeat(MAX_SQL_LENGTH)}'`],
  ['a chain of ORs', `SELECT 1 FROM t WHERE ${times(20_000, (i) => `a = ${i}`).join(' OR ')}`],
  ['a list', `SELECT 1 FROM t WHERE a IN (${times(150_000, String)})`],
  ['comments', `SELECT 1 ${'/**/'.repeat(2_000_000)}`],
  ['escapes', `SELECT '${'\\n'.repeat(2_000_000)}'`],
  ['parentheses', `SELECT ${nest(50_000, '(#)', '1')}`],
  ['subqueries', nest(50_000, 'SELECT * FROM (#) q', 'SELECT 1')],
  ['tables in parentheses', `SELECT 1 FROM ${nest(50_000, '(#)', 't')}`],
  ['prefixes', `SELECT ${'NOT '.repeat(20_000)}${'BINARY '.repeat(20_000)}1`],
  ['a sum', `SELECT ${times(20_000, () => 'a').join(' + ')} FROM t`],
  ['calls', `SELECT ${nest(300, 'UPPER(#)', 's')} FROM t`],
  ['joins', `SELECT 1 FROM ${times(1500, (i) => `t t${i}`)}`],
  ['unions', times(5000, () => 'SELECT 1').join(' UNION ALL ')],
  ['columns', `SELECT ${times(3000, () => '*')} FROM t`],
  ['a row', `SELECT (${times(20_000, () => 1)}) < (${times(20_000, () => 2)})`],
  ['grouping sets', `SELECT 1 FROM t GROUP BY CUBE(${times(40, (i) => `a + ${i}`)})`],
  ['a repeated alias', `SELECT '${'x'.repeat(1_000_000)}' big FROM t HAVING ${times(100, () => 'big').join(' OR ')}`],
  ['a circle of windows', 'SELECT RANK() OVER v FROM t WINDOW v AS (w), w AS (v)'],
])('refuses too much: %s', (_, sql) => expect(lower(sql)).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' }));
