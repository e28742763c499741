import fc from 'fast-check';
import { expect, test } from 'vitest';
import { plainRows } from '../../src/fe/sql/constant-rows.ts';
import { parseScript, parseValuesRows } from '../../src/fe/sql/parse.ts';
import { useCluster } from './support.ts';

const own = useCluster();

test('rows left as text mean what they would have meant', () => {
  const inString = fc.array(fc.constantFrom('a', "''", "\\'", '\\\\', '"', '),(', ';', '?', '\n', '/*'), {
    maxLength: 4,
  });
  const others = [
    '-1',
    '2.50',
    '1e3',
    'NULL',
    'true',
    'DEFAULT',
    '"a""\')"',
    '1 + 1',
    "'a' 'b'",
    '/* ) */ 3',
    '?',
    'nullx',
  ];
  const cell = fc.oneof(
    inString.map((parts) => `'${parts.join('')}'`),
    fc.constantFrom(...others),
  );
  const row = fc.array(cell, { maxLength: 3 }).map((cells) => `( ${cells.join(' ,')})`);
  const property = fc.property(fc.array(row, { minLength: 1, maxLength: 8 }), fc.nat(60), (rows, cut) => {
    const parsed = (sql: string) =>
      parseScript(sql)[0].statement.rows.flatMap((piece) =>
        typeof piece === 'string' ? (plainRows(piece) ?? parseValuesRows(piece)) : [piece],
      );
    // The first row is so long that the end of a piece falls among the others.
    const long = `INSERT INTO t VALUES ('${'x'.repeat(4090 - cut)}'),\n${rows.join(', ')};${' '.repeat(100)}`;
    expect(parsed(long).slice(1)).toEqual(parsed(`INSERT INTO t VALUES ${rows.join()}`));
  });
  fc.assert(property, { seed: 7, numRuns: 1000 });
});

test('a long INSERT keeps every row, and names a bad one by its place in the whole', async () => {
  await own.sql('CREATE DATABASE long_values; CREATE TABLE long_values.t (n INT, s TEXT)');
  const rows = Array.from({ length: 25_000 }, (_, n) => `(${n}, ${n % 2 ? 'NULL' : "'it''s'"})`);
  const insert = (values: string[]) => own.sql(`INSERT INTO long_values.t VALUES ${values.join()}`);
  await expect(insert(rows.with(24_000, '(1)'))).rejects.toThrow('row 24001');
  await expect(insert(rows.with(24_000, "('x', '')"))).rejects.toThrow('24001');
  await insert(rows);
  await insert([...rows.slice(0, 11_000), "(-1, UPPER('a'))"]);
  expect(await own.rows('SELECT s, COUNT(*), MAX(n) FROM long_values.t GROUP BY s ORDER BY s')).toEqual([
    [null, 18_000, 24_999],
    ['A', 1, -1],
    ["it's", 18_000, 24_998],
  ]);
});
