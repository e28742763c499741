import { describe, expect, test } from 'vitest';
import { rootFragment } from '../../src/fe/planner/fragments.ts';
import { place } from '../../src/fe/planner/placement/place.ts';
import { splitsOf } from '../../src/fe/planner/splits.ts';
import { Fragment } from '../../src/generated/fragment.ts';
import { sourceOf } from '../dialect/bind-context.ts';
import { backendsOf, explained, planOver } from './planning.ts';

const MICROS_PER_DAY = 86_400_000_000n;
const DAYS_BEFORE_2023 = 19_358n;

/** A row group for each day of 2023 and 2024. */
const days = Array.from({ length: 731 }, (_, day) => {
  const min = (DAYS_BEFORE_2023 + BigInt(day)) * MICROS_PER_DAY;
  return { rowCount: 10, stats: { 1: { min, max: min + MICROS_PER_DAY - 1_000_000n, nullCount: 0 } } };
});
const LOG = { ...sourceOf('log', 'ts DATETIME'), files: [{ key: 'log', sizeBytes: 1, version: '', rowGroups: days }] };

describe('pruning', () => {
  test.each([
    ['id = 100000', 1],
    ['id < 100000', 1],
    ['id <= 100000', 2],
    ['9900000 <= id', 1],
    ['id > 9899999.5', 1],
    ['id IN (5, 250000, 99999999)', 2],
    ['id < 5 OR id > 9999990', 2],
    ['id < 5 OR tag = "x"', 100],
    ['id < 5 AND tag = "x"', 1],
    ['id < 2 * 50000 + 1', 2],
    ['id = 1e5', 1],
    ['id BETWEEN 5e0 AND 1e5 OR id IN (6e0, 9999999e0)', 3],
    ['id IS NULL', 0],
    ['k IS NULL', 100],
    ['k > 9', 0],
    ['id = NULL', 0],
    ['1 = 0', 0],
  ])('%s reads %i row groups', async (condition, count) => {
    expect(await explained(`SELECT amount FROM fact WHERE ${condition}`)).toContain(`splits: ${count} of 100`);
  });

  test.each([
    ["DATE(ts) = '2024-02-29'", 1],
    ['YEAR(ts) = 2024', 366],
    ["DATE_TRUNC(ts, 'month') = '2024-02-01'", 29],
    ["DATE_TRUNC(ts, 'week') = '2024-01-01'", 7],
    ["DATE_TRUNC(ts, 'quarter') < '2023-04-01'", 90],
    ["DATE_FORMAT(ts, '%Y-%m') IN ('2023-02', '2023-03')", 59],
    ["DATE_FORMAT(ts, '%Y%m%d') >= '20241230'", 2],
    ["DATE_FORMAT(ts, '%d/%m/%Y') = '01/02/2023'", 731],
    ['MONTH(ts) = 2', 731],
    ["DATE(CONVERT_TZ(ts, '+00:00', '+08:00')) = '2024-02-29'", 2],
    ["CONVERT_TZ(ts, 'UTC', 'America/New_York') >= '2024-12-30 20:00:00'", 1],
    ["CONVERT_TZ(ts, 'UTC', 'America/New_York') >= '2024-12-30 19:30:00'", 2],
    ["CONVERT_TZ(ts, 'America/New_York', 'UTC') < '2023-01-02 04:30:00'", 2],
    ["CONVERT_TZ(ts, '+00:00', '+08:00') IS NULL", 731],
  ])('%s reads %i days', async (condition, count) => {
    const { sources } = await planOver(`SELECT ts FROM log WHERE ${condition}`, {}, [LOG]);
    expect(splitsOf(sources[0]).splits).toHaveLength(count);
  });

  test("a condition on a window's PARTITION BY key prunes, and one on its order does not", async () => {
    const ranked = (over: string) =>
      explained(`SELECT * FROM (SELECT id, RANK() OVER (${over}) FROM fact) t WHERE id < 5`);
    expect(await ranked('PARTITION BY id ORDER BY k')).toContain('splits: 1 of 100');
    expect(await ranked('PARTITION BY k ORDER BY id')).toContain('splits: 100 of 100');
  });

  test.each([
    ['dim d LEFT JOIN fact f ON f.id = d.id WHERE d.id < 5', 1],
    ['dim d WHERE d.id < 5 AND NOT EXISTS (SELECT 1 FROM fact f WHERE f.id = d.id)', 1],
    ['fact f LEFT JOIN dim d ON f.id = d.id AND d.id < 5', 100],
  ])('%s reads %i row groups of fact', async (from, count) => {
    expect(await explained(`SELECT COUNT(*) FROM ${from}`)).toContain(`splits: ${count} of 100`);
  });

  test('a filter reaches the scan through a projection, a grouping and a union', async () => {
    const inner = 'SELECT id AS x, COUNT(*) FROM fact GROUP BY id UNION ALL SELECT id, k FROM dim';
    const plan = await explained(`SELECT * FROM (${inner}) t WHERE x < 10`);
    expect(plan.match(/splits: \d+ of \d+/g)).toEqual(['splits: 1 of 100', 'splits: 1 of 10']);
  });

  test('a condition that every branch of an OR has joins the tables, and prunes both', async () => {
    const branch = (name: string) => `(f.id = d.id AND d.id < 100 AND name = '${name}')`;
    const plan = await explained(`SELECT COUNT(*) FROM dim d, fact f WHERE ${branch('a')} OR ${branch('b')}`);
    expect(plan).toContain('Join inner on id = id,');
    expect(plan.match(/splits: \d+ of \d+/g)?.sort()).toEqual(['splits: 1 of 10', 'splits: 1 of 100']);
  });

  test('only the columns that are used are read', async () => {
    expect(await explained('SELECT k FROM (SELECT *, UPPER(tag) u FROM fact) t')).toMatch(/columns: k$/);
  });
});

describe('large queries', () => {
  test.each([
    ['expression', `SELECT SUM(${'ABS(1 - '.repeat(45)}k${')'.repeat(45)}) FROM fact`],
    [
      'query',
      `SELECT * FROM ${'(SELECT k FROM '.repeat(40)}fact${' WHERE k > 0 ORDER BY -k LIMIT 1, 9) t'.repeat(40)}`,
    ],
  ])('a deeply nested %s still fits a message', async (_, sql) => {
    const fragment = rootFragment(place(await planOver(sql), backendsOf(2)), { queryId: 'q', workloadGroup: 'normal' });
    expect(Fragment.decode(Fragment.encode(fragment).finish()).nodes).toHaveLength(fragment.nodes.length);
  });

  test('projections that would double at each level are not all merged', async () => {
    const sql = `SELECT k FROM ${'(SELECT k + k AS k FROM '.repeat(40)}fact${') t'.repeat(40)} WHERE k > 0`;
    expect((await explained(sql)).match(/Project/g)?.length).toBeGreaterThan(2);
  });
});

describe('dividing between BEs', () => {
  test.each([
    'SELECT k, AVG(amount) FROM fact GROUP BY k',
    'SELECT COUNT(DISTINCT k), COUNT(DISTINCT tag) FROM fact',
    'SELECT * FROM fact ORDER BY amount LIMIT 10',
    "SELECT * FROM fact WHERE tag = 'x'",
    'SELECT name, SUM(amount) FROM dim JOIN fact ON dim.id = fact.k GROUP BY name',
    'SELECT COUNT(name) FROM fact LEFT JOIN dim ON dim.id = fact.k',
    'SELECT COUNT(*) FROM fact WHERE k IN (SELECT k FROM dim)',
  ])('%s is divided', async (sql) => {
    expect(await explained(sql, 3)).toContain('Shares of fact');
  });

  test.each([
    'SELECT COUNT(*) FROM fact WHERE id < 300000',
    'SELECT * FROM fact LIMIT 10',
    'SELECT COUNT(*) FROM dim LEFT JOIN fact ON dim.id = fact.k',
    'SELECT COUNT(*) FROM fact FULL JOIN dim ON dim.id = fact.k',
    'SELECT COUNT(*) FROM fact JOIN (SELECT id FROM dim LIMIT 5) d ON d.id = fact.k',
  ])('%s runs whole', async (sql) => {
    expect(await explained(sql, 3)).not.toContain('Fragment 1');
  });

  test('a subquery that differs from run to run is not repeated on each BE', async () => {
    const plan = await explained('SELECT COUNT(*) FROM fact WHERE k IN (SELECT k FROM dim WHERE RAND() < 0.5)', 3);
    expect(plan).not.toContain('Shares of fact');
  });
});
