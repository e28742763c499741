import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { FUNCTION_GROUPS } from '../../src/fe/sql/functions/registry.ts';
import { functionReference } from './function-reference.ts';
import { GRID_AGGREGATES, GRID_EXPRESSIONS, GRID_WINDOWS } from './grid.ts';
import { openLocalEngine } from './local-engine.ts';

let engine: Awaited<ReturnType<typeof openLocalEngine>>;
beforeAll(async () => {
  engine = await openLocalEngine();
});
afterAll(() => engine.close());

const cases = ['expressions.txt', 'arrays.txt']
  .flatMap((file) => readFileSync(new URL(file, import.meta.url), 'utf8').split('\n'))
  .filter((line) => line !== '' && !line.startsWith('#'))
  .map((line) => line.split(/ => ?/));

const evaluate = async (expression, context = {}) =>
  (await engine.rows(`SELECT ${expression}`, context))[0][0] ?? 'NULL';

test.each(cases)('%s', async (expression, expected) => {
  if (expected.startsWith('error: '))
    await expect(evaluate(expression)).rejects.toThrow(expected.slice('error: '.length));
  else expect(await evaluate(expression)).toBe(expected);
});

test.each([
  ['Asia/Shanghai', '2024-03-11 07:30:45'],
  ['America/New_York', '2024-03-10 19:30:45'],
  ['-03:30', '2024-03-10 20:00:45'],
])('the clock in %s', async (timeZone, now) => {
  const forms = [
    'NOW()',
    'FROM_UNIXTIME(1710113445)',
    'FROM_UNIXTIME(ABS(1710113445))',
    "CONCAT(CURDATE(), ' ', CURTIME())",
  ];
  for (const form of forms) expect(await evaluate(form, { timeZone })).toBe(now);
  expect(await evaluate(`UNIX_TIMESTAMP('${now}')`, { timeZone })).toBe('1710113445');
  for (const zoned of ['2024-03-10T23:30:45Z', '2024-03-11 01:00:45 +01:30', '2024/3/10 18:30:45.0-05']) {
    for (const text of [`'${zoned}'`, `TRIM('${zoned}')`]) {
      expect(await evaluate(`CAST(${text} AS DATETIME)`, { timeZone })).toBe(now);
      const tests = [`NOW() = ${text}`, `NOW() IN (${text}, NULL)`, `NOW() BETWEEN ${text} AND ${text}`];
      tests.push(`HOUR(${text}) = HOUR(NOW())`, `DATE(${text}) = CURDATE()`, `${text} + INTERVAL 0 DAY = NOW()`);
      expect(await evaluate(`CONCAT(${tests})`, { timeZone }), text).toBe('111111');
    }
  }
});

test('a query converts between named zones only so often', async () => {
  const calls = Array.from({ length: 2501 }, () => "CONVERT_TZ(NOW(), 'Asia/Seoul', 'Europe/Paris')");
  await expect(evaluate(`GREATEST(${calls})`)).rejects.toThrow('named time zones 5000 times');
  expect(await evaluate(`GREATEST(${calls.slice(1)})`)).toBe('2024-03-10 15:30:45');
});

const definitions = Object.values(FUNCTION_GROUPS).flat();

test('every function takes NULLs', async () => {
  for (const { names, minArgs } of definitions.filter(({ kind }) => kind === 'scalar')) {
    const call = `${names[0]}(${Array(minArgs).fill('NULL')})`;
    // Only the binder may refuse one, where it needs a constant or has a syntax of its own.
    const accepted = await engine
      .bind(`SELECT ${call}`)
      .catch((error) => void expect(error.name, call).toBe('BulkheadError'));
    if (accepted) await expect(evaluate(call), call).resolves.toBeTypeOf('string');
  }
});

test('every function is tried here or against MariaDB', () => {
  const tried = [...cases.map(([expression]) => expression), ...GRID_EXPRESSIONS, ...GRID_AGGREGATES, ...GRID_WINDOWS];
  const words = new Set(tried.join(' ').toLowerCase().match(/\w+/g));
  const madeAlike = /s_(add|sub|diff)$|(?<!date)_(floor|ceil)$/;
  const untried = definitions.filter(({ names }) => !names.some((name) => words.has(name) || madeAlike.test(name)));
  expect(untried.map(({ names }) => names[0])).toEqual([]);
});

test('docs/functions.md is current; `vitest run --update` writes it', () =>
  expect(functionReference()).toMatchFileSnapshot('../../docs/functions.md'));
