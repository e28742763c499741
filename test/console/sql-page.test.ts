/** The parts of the SQL page that need no browser. */
import { afterEach, expect, test, vi } from 'vitest';
import { CONSOLE_RESULT, CONSOLE_RUN_ALONE_MS } from '../../src/common/limits.ts';
import { accessStatements, heldTargets } from '../../src/console/pages/access-levels.ts';
import { sortItems } from '../../src/console/parts/sorting.ts';
import { storableDraft } from '../../src/console/sql/draft.ts';
import { referencesIn } from '../../src/console/sql/editor/references.ts';
import { failurePlace } from '../../src/console/sql/failure-place.ts';
import { csvOf } from '../../src/console/sql/spreadsheet/text.ts';
import { ScriptRun } from '../../src/fe/ports/http/script-run.ts';
import { parseScript } from '../../src/fe/sql/parse.ts';
import { splitScript } from '../../src/fe/sql/split-script.ts';

afterEach(() => vi.useRealTimers());

test.each([
  ['', []],
  [' ; -- a; b\n# c;\n/* d; */ ;', []],
  ["SELECT ';', \"\\\";\", `;` ; SELECT 'it''s;'", ['SELECT \';\', "\\";", `;`', "SELECT 'it''s;'"]],
  ['-- first\nSELECT 1--1; SELECT 2 -- last;', ['SELECT 1--1', 'SELECT 2 -- last;']],
  ['/*!40101 SET @a = 1 */; /*!90000 x; */; /*+ h */ SELECT 1', ['/*!40101 SET @a = 1 */', '/*+ h */ SELECT 1']],
  ['SELECT 1; /* open;', ['SELECT 1', '/* open;']],
])('%j is split into its statements', (sql, statements) => {
  expect(splitScript(sql).map(({ from, to }) => sql.slice(from, to))).toEqual(statements);
});

test.each([
  ['SELECT 1\nFROM t\nWHERE a = 1 AND AND b', 'SELECT 1\nFROM t\nWHERE a = 1 AND [AND] b'],
  ["SELEKT 'a'", "[SELEKT] 'a'"],
  ['SELECT 1 FROM', 'SELECT 1 [FROM]'],
  ["CREATE USER ann\n IDENTIFIED BI 'x'", "CREATE USER ann\n IDENTIFIED [BI] 'x'"],
])('the slip in %j is found', (sql, marked) => {
  let failure: never;
  try {
    parseScript(sql);
  } catch (error) {
    failure = error as never;
  }
  const { from, to } = failurePlace(failure, sql);
  expect(`${sql.slice(0, from)}[${sql.slice(from, to)}]${sql.slice(to)}`).toBe(marked);
});

test('the tables of a statement that is being typed are found, with their aliases', () => {
  const sql = "SELECT a, 'from x', o. FROM db.`my orders` o, (SELECT b, c FROM u) v, w AS x JOIN y ON 1 ORDER BY a, b";
  expect(referencesIn(sql)).toEqual([
    { names: ['db', 'my orders'], alias: 'o' },
    { names: ['u'] },
    { names: ['w'], alias: 'x' },
    { names: ['y'] },
  ]);
});

test('a draft is stored without the statements that hold secrets', () => {
  const far = `SELECT * FROM S3('a' = '${'x'.repeat(40_000)}', 's3.secret_key' = 'hush')`;
  const draft = storableDraft(`SELECT password FROM t; CREATE USER a IDENTIFIED BY 'hush'; ${far};\nSELECT '***'`);
  expect(draft).toMatch(/^SELECT password FROM t; \/\*.*\*\/; \/\*.*\*\/;\nSELECT '\*\*\*'$/);
  expect(draft).not.toContain('hush');
});

test('CSV tells NULL from empty text, and holds no formula', () => {
  const columns = [
    { name: '=name', kind: 'STRING' },
    { name: 'n', kind: 'INT' },
  ] as const;
  const rows = [
    ['=1+1', '-1'],
    ['a,"b"\n', null],
    ['', '0'],
  ];
  expect(csvOf({ columns: [...columns], rows })).toBe('\ufeff"\'=name","n"\r\n"\'=1+1",-1\r\n"a,""b""\n",\r\n"",0\r\n');
});

test('numbers sort by value, however long, and NULL comes last', () => {
  const sorted = ['-9007199254740993', '-9007199254740992', '-1.5', '0.25', '9', '1e+3', '9007199254740993', null];
  expect(sortItems(sorted.toReversed(), (value) => value, true, 'ascending')).toEqual(sorted);
});

test('a level of access takes away all that is beyond it, before it adds', () => {
  const row = { SCOPE: 'DATA', CATALOG_NAME: 'internal', OBJECT_NAME: 'a.b; `c', TABLE_NAME: '*' };
  const targets = heldTargets([
    ...['GRANT', 'DROP'].map((PRIVILEGE_TYPE) => ({ ...row, PRIVILEGE_TYPE })),
    { ...row, CATALOG_NAME: 'lake', OBJECT_NAME: '*', PRIVILEGE_TYPE: 'SELECT' },
  ]);
  expect(accessStatements('team', targets, ({ path }) => (path[0] === 'lake' ? [] : ['SELECT_PRIV']))).toEqual([
    'REVOKE DROP_PRIV, GRANT_PRIV ON `a.b; ``c`.* FROM ROLE `team`',
    'REVOKE SELECT_PRIV ON `lake`.*.* FROM ROLE `team`',
    'GRANT SELECT_PRIV ON `a.b; ``c`.* TO ROLE `team`',
  ]);
});

test('a run waits for its page to take rows, and is ended when no page asks after it', async () => {
  vi.useFakeTimers();
  const run = new ScriptRun();
  const rows = [['x'.repeat(CONSOLE_RESULT.characters)]];
  run.add(rows);
  const caughtUp = vi.fn();
  void run.catchUp(run.signal).then(caughtUp);
  await vi.advanceTimersByTimeAsync(CONSOLE_RUN_ALONE_MS - 1);
  expect([caughtUp.mock.calls.length, run.partsAfter(0)]).toEqual([0, [rows]]);
  const waiting = run.wait(1);
  await vi.advanceTimersByTimeAsync(0);
  expect([caughtUp.mock.calls.length, run.partsAfter(0)]).toEqual([1, [[]]]);
  run.add(rows);
  await waiting;
  await vi.advanceTimersByTimeAsync(CONSOLE_RUN_ALONE_MS - 1);
  expect(run.signal.aborted).toBe(false);
  await vi.advanceTimersByTimeAsync(1);
  expect([run.signal.aborted, run.partsAfter(0)]).toEqual([true, [[], []]]);
});
