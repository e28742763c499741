import { expect, test } from 'vitest';
import { explained } from './planning.ts';

const joinsOf = async (sql: string) => (await explained(sql)).match(/Join \[\w+\] \w+|Subquery/g);
const scansOf = async (sql: string) => (await explained(sql)).match(/(?<=Scan \[native\] )\w+/g);

test('the side with fewer rows is the one held, however the query is written', async () => {
  expect(await scansOf('SELECT COUNT(*) FROM dim d JOIN fact f ON f.id = d.id')).toEqual(['fact', 'dim']);
  expect(await scansOf('SELECT COUNT(*) FROM fact f JOIN dim d ON f.k = d.k WHERE f.id = 7')).toEqual(['dim', 'fact']);
  const exists = 'SELECT COUNT(*) FROM dim d WHERE EXISTS (SELECT 1 FROM fact f WHERE f.id = d.id)';
  expect(await explained(exists)).toContain('holding the left side');
});

test.each([
  ['id IN (SELECT id FROM dim)', 'semi'],
  ['id NOT IN (SELECT id FROM dim)', 'anti'],
  ['NOT EXISTS (SELECT 1 FROM dim d WHERE d.id = f.id AND d.k <> f.k)', 'anti'],
  ['amount > (SELECT AVG(k) FROM dim)', 'inner'],
  ['k < (SELECT MAX(d.k) FROM dim d WHERE d.id = f.id)', 'inner'],
  ['0 = (SELECT COUNT(*) FROM dim d WHERE d.id = f.id)', 'left'],
])('%s becomes a native %s join', async (condition, type) => {
  expect(await joinsOf(`SELECT COUNT(*) FROM fact f WHERE ${condition}`)).toEqual([`Join [native] ${type}`]);
});

test.each([
  'k NOT IN (SELECT k FROM dim)',
  'k = (SELECT k FROM dim d WHERE d.id = f.id)',
  'k < (SELECT MAX(d.k) FROM dim d WHERE d.id < f.id)',
  'id = 1 OR EXISTS (SELECT 1 FROM dim d WHERE d.id = f.id)',
])('%s stays a subquery', async (condition) => {
  expect(await joinsOf(`SELECT COUNT(*) FROM fact f WHERE ${condition}`)).toEqual(['Subquery']);
});

test.each(['JOIN dim d ON f.id < d.id', 'JOIN dim d ON LOWER(f.tag) = d.name', 'FULL JOIN dim d ON f.id = d.id'])(
  '%s is left to DuckDB',
  async (join) => {
    expect(await explained(`SELECT COUNT(*) FROM fact f ${join}`)).toContain('Join [duckdb]');
  },
);

test('the padded side of a LEFT JOIN is grouped first if that shrinks it', async () => {
  const aggregatesOf = async (key: string) =>
    (await explained(`SELECT d.name, SUM(f.amount) FROM dim d LEFT JOIN fact f ON f.${key} = d.id GROUP BY 1`)).match(
      /Aggregate \[native\]/g,
    );
  expect(await aggregatesOf('k')).toHaveLength(2);
  expect(await aggregatesOf('id')).toHaveLength(1);
});

test.each([
  'SELECT k FROM fact GROUP BY k HAVING SUM(amount) > (SELECT SUM(amount) * 0.001 FROM fact) ORDER BY k',
  'SELECT k, STDDEV(amount), VAR_SAMP(id) FROM fact GROUP BY k',
])('%s needs no DuckDB', async (sql) => {
  expect(await explained(sql)).not.toContain('duckdb');
});
