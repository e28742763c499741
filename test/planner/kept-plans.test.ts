import { expect, test } from 'vitest';
import { explain } from '../../src/fe/planner/explain.ts';
import { place } from '../../src/fe/planner/placement/place.ts';
import { plan } from '../../src/fe/planner/plan.ts';
import { Shapes } from '../../src/fe/query/shapes.ts';
import { bindQuery } from '../../src/fe/sql/binder/bind.ts';
import { liftLiterals } from '../../src/fe/sql/lift-literals.ts';
import { contextOver } from '../dialect/bind-context.ts';
import { backendsOf, DIM, FACT, filesOf, planOver } from './planning.ts';

test.each([
  ["SELECT a = 1 FROM t WHERE b = -2.5 AND c <> 'x' LIMIT 3", 'SELECT a = 1 FROM t WHERE b = ? AND c <> ? LIMIT 3'],
  [
    'SELECT 1 FROM t WHERE a BETWEEN 1 AND 2 AND 3 AND b IN (4, 5)',
    'SELECT 1 FROM t WHERE a BETWEEN ? AND ? AND 3 AND b IN (?, ?)',
  ],
  ["SELECT (SELECT 1 FROM u WHERE a = 1) FROM t WHERE j->'$.a' = 1 + 2 /* = 3 */ AND b = 'it''s' AND `= 4` = 1e3"],
  ['SELECT 1 FROM t WHERE (a, b) IN (VALUES (1, 2), (0, 3) ORDER BY 1, 2 LIMIT 1)'],
  ['SELECT 1 FROM t WHERE a = 1 AND b = ?'],
  ['DELETE FROM t WHERE a = 1'],
])('the shape of %s', (sql, template = sql) => {
  expect(liftLiterals(sql).template).toBe(template);
});

test.each(['1', '?'])('a statement keeps its own text after a comment that repeats it with %s', (repeated) => {
  const shapes = new Shapes();
  const lookup = (id) => `SELECT n FROM t WHERE id = ${id}`;
  for (const id of [1, 1, 2, 33]) {
    expect(shapes.parse(`/* ${lookup(repeated)} */ ${lookup(id)}`, '')[0].text).toBe(lookup(id));
  }
});

const shown = (query) => explain(place(query, backendsOf(3)), true).join('\n');

/** Whether each was planned anew, after the first text has made its shape known. All must be planned as if they had been. */
async function planned(runs: [sql: string, fact?: typeof FACT][]): Promise<boolean[]> {
  const shapes = new Shapes();
  shapes.parse(runs[0][0], '');
  const outcomes = [];
  for (const [sql, fact = FACT] of runs) {
    const [{ statement, literals = [] }] = shapes.parse(sql, '');
    const tables = new Map([fact, DIM].map((source) => [source.name, { kind: 'stored', source }]));
    let isNew = false;
    const kept = await shapes.plans.plan(
      statement.query,
      { ...contextOver(tables), parameters: literals },
      [],
      async (names) => {
        isNew = true;
        return plan(await bindQuery(statement.query, names), { minDividedRows: 1_000_000 }, async () => []);
      },
    );
    expect(shown(kept), sql).toBe(shown(await planOver(sql, {}, [fact, DIM])));
    outcomes.push(isNew);
  }
  return outcomes;
}

const withFiles = (count: number) => ({ ...FACT, files: filesOf('fact', count) });

test('a lookup keeps its plan for other keys and after commits, but not for another type', async () => {
  const lookup = (id) => `SELECT tag FROM fact WHERE id = ${id}`;
  const runs = [[lookup(1)], [lookup(5_555_555)], [lookup(77_777_777), withFiles(90)], [lookup(2.5)], [lookup(3)]];
  expect(await planned(runs)).toEqual([true, false, false, true, false]);
});

test('a range over one table is pruned anew, and so is the end that a top-N starts from', async () => {
  const top = (id) => `SELECT id FROM fact WHERE id < ${id} ORDER BY id DESC LIMIT 3`;
  expect(await planned([[top(5)], [top(7_000_000)], [top(7_000_000), withFiles(2)]])).toEqual([true, false, false]);
});

test('a join is planned again for another range, or once a table has doubled', async () => {
  const join = (test) => `SELECT COUNT(*) FROM fact JOIN dim ON fact.k = dim.k WHERE ${test}`;
  expect(await planned([[join('fact.id < 10')], [join('fact.id < 10')], [join('fact.id < 20')]])).toEqual([
    true,
    false,
    true,
  ]);
  const tagged = (tag) => join(`tag = '${tag}'`);
  expect(await planned([[tagged('a')], [tagged('b')], [tagged('b'), withFiles(30)]])).toEqual([true, false, true]);
});

test('each of many users with a row policy keeps a plan, beside those who have none', async () => {
  const shapes = new Shapes();
  const granted = new Set(FACT.columns.map(({ fieldId }) => fieldId));
  const inputs = [
    { name: 'id', fieldId: FACT.columns.find(({ name }) => name === 'id').fieldId, family: 'an integer' },
  ];
  const isPlanned = async (tenant: number, id: number): Promise<boolean> => {
    const [{ statement, literals = [] }] = shapes.parse(`SELECT tag FROM fact WHERE id = ${id}`, '');
    const [account, restrictive] = [`${tenant}`, [{ sql: `id % 50 = ${tenant}`, timeZone: 'UTC', inputs }]];
    const guard = { granted, restrictions: [{ account, restrictive, permissive: [], masks: new Map() }] };
    const tables = new Map([[FACT.name, { kind: 'stored', source: FACT, ...(tenant > 0 && { guard }) }]]);
    const context = { ...contextOver(tables), currentUser: account, parameters: literals };
    let isNew = false;
    const kept = await shapes.plans.plan(statement.query, context, [], async (names) => {
      isNew = true;
      return plan(await bindQuery(statement.query, names), { minDividedRows: 1 }, async () => []);
    });
    expect(/% 50\) = (\d+)/.exec(shown(kept))?.[1] ?? '0').toBe(account);
    expect(shown(kept)).toContain('splits: 1 of');
    return isNew;
  };
  await isPlanned(0, 1);
  for (let tenant = 0; tenant < 20; tenant++) expect(await isPlanned(tenant, 2)).toBe(true);
  for (let tenant = 0; tenant < 20; tenant++) expect(await isPlanned(tenant, 5_555_555)).toBe(false);
});

test('a large plan is not kept, and all are forgotten once they add up', async () => {
  const shapes = new Shapes();
  const isPlanned = async (shape: number, length: number): Promise<boolean> => {
    const [{ statement }] = shapes.parse(`/* ${shape} */ SELECT id FROM fact WHERE tag = SPACE(${length})`, '');
    const context = contextOver(new Map([[FACT.name, { kind: 'stored', source: FACT }]]));
    let isNew = false;
    await shapes.plans.plan(statement.query, context, [], async (names) => {
      isNew = true;
      const fold = async (constants) => constants.map(() => ' '.repeat(length));
      return plan(await bindQuery(statement.query, names), { minDividedRows: 1 }, fold);
    });
    return isNew;
  };
  const isKept = async (shape: number, length: number): Promise<boolean> => {
    for (let run = 0; run < 2; run++) await isPlanned(shape, length);
    return !(await isPlanned(shape, length));
  };
  expect([await isKept(0, 65_536), await isKept(0, 1)]).toEqual([false, true]);
  for (let shape = 1; shape <= 70; shape++) await isKept(shape, 62_000);
  expect([await isPlanned(70, 62_000), await isPlanned(0, 1)]).toEqual([false, true]);
});
