import { expect, test } from 'vitest';
import { numbers, useCluster } from './support.ts';

const own = useCluster();
const { sql, rows } = own;

// The keys are in order, so each file's bounds hold those of the next.
test.each([
  ['TINYINT', [-128, -1, 0, 1, 5, 127]],
  ['BIGINT', ['-9223372036854775808', -4294967296, -1, 4294967295, 4294967296, '9223372036854775807']],
  ['LARGEINT', [`-${2n ** 100n}`, `-${2n ** 64n}`, -1, 0, `${2n ** 64n}`, `${2n ** 100n}`]],
  ['DECIMAL(9, 2)', [-99.5, -1, -0.01, 0.1, 7, 100.25]],
  ['DECIMAL(38, 10)', [-(10n ** 20n), -1, -0.01, 0.1, 7, 10n ** 20n]],
  ['DATE', ['0001-01-01', '1969-12-31', '1970-01-01', '2024-02-29', '2025-01-01', '9999-12-31']],
  [
    'DATETIME(6)',
    ['1900-01-01', '1969-12-31 23:59:59.999999', '1970-01-01', '2024-02-29 01:02:03.5', '2025-01-01', '9999-12-31'],
  ],
  ['VARCHAR(200)', ['', 'A', 'a', 'a ', `b${'é'.repeat(60)}`, '😀']],
  ['CHAR(4)', ['', 'A', 'a', 'ab', 'b', 'zzzz']],
])('a lookup by a %s key finds its row among small files that overlap', async (type, keys) => {
  await sql(`DROP TABLE IF EXISTS t; CREATE TABLE t (k ${type} NOT NULL, v INT) PRIMARY KEY (k)`);
  const literals = keys.map((key) => `'${key}'`);
  for (const at of [0, 1, 2])
    await sql(`INSERT INTO t VALUES (${literals[at]}, ${at}), (${literals[5 - at]}, ${5 - at})`);
  for (const [at, key] of literals.entries()) {
    expect(await rows(`SELECT v FROM t WHERE k = ${key}`)).toEqual([[at]]);
    expect(await rows(`SELECT v FROM t WHERE k = CAST(${key} AS ${type})`)).toEqual([[at]]);
  }
  expect(await rows(`SELECT v FROM t WHERE k IN (${literals.slice(1, 4)}) ORDER BY v`)).toEqual([[1], [2], [3]]);
});

test('a lookup is spared the small files that lack its key', async () => {
  await sql('CREATE TABLE spared (k INT NOT NULL, v INT) PRIMARY KEY (k)');
  for (let file = 0; file < 8; file++) await sql(`INSERT INTO spared SELECT n * 8 + ${file}, n FROM ${numbers(3)}`);
  expect((await rows('EXPLAIN SELECT v FROM spared WHERE k = 4003')).join()).toContain('splits: 1 of 8');
});

test('every version of a row group that loses a few rows at a time is read as it was', async () => {
  await sql(`CREATE TABLE worn (k INT NOT NULL, v INT) PRIMARY KEY (k);
    INSERT INTO worn SELECT n, 0 FROM ${numbers(4)}`);
  const latest = new Map<number, number>();
  for (let round = 1; round <= 12; round++) {
    const keys = Array.from({ length: round % 5 === 0 ? 300 : 50 }, (_, at) => (round * 977 + at * 31) % 10_000);
    await sql(`INSERT INTO worn VALUES ${keys.map((key) => `(${key}, ${round})`)}`);
    for (const key of keys) latest.set(key, round);
    const sum = [...latest.values()].reduce((total, value) => total + value);
    expect(await rows('SELECT COUNT(v), SUM(v) FROM worn')).toEqual([[10_000, `${sum}`]]);
    for (const key of [977, keys[0], keys.at(-1), 9999]) {
      expect(await rows(`SELECT v FROM worn WHERE k = ${key}`)).toEqual([[latest.get(key) ?? 0]]);
    }
  }
});
