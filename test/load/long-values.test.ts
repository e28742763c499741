import fc from 'fast-check';
import { expect, test } from 'vitest';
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
        typeof piece === 'string' ? parseValuesRows(piece) : [piece],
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

test('a row of megabytes arrives whole', async () => {
  const text = `${'é'.repeat(1_000_000)}'),(`;
  await own.sql('CREATE TABLE wide (s TEXT)');
  await own.cluster.query('INSERT INTO wide VALUES (?), (?)', [text, text]);
  expect(await own.rows('SELECT s FROM wide')).toEqual([[text], [text]]);
});

test('rows that the BE reads as written are stored as those that the FE parses', async () => {
  const columns = '(id INT, n INT, d DECIMAL(9, 2), f DOUBLE, b BOOLEAN, s TEXT, bytes VARBINARY, day DATE)';
  await own.sql(`CREATE DATABASE plain; CREATE TABLE plain.whole ${columns}; CREATE TABLE plain.parsed ${columns}`);
  const text = fc
    .array(fc.constantFrom('a', "''", '"', '""', '),(', ', ', 'NULL', '\n', ' ', 'é', '\x1e'), { maxLength: 3 })
    .map((parts) => `'${parts.join('')}'`);
  const orNull = (...cells: string[]) => fc.constantFrom('null', 'NULL', ...cells);
  const plain = fc.tuple(
    orNull('007', '-0', "'12'"),
    orNull('1.005', '-2E+2', '3'),
    orNull('1e-3', '-0.0'),
    orNull("'1'", "'false'"),
    text,
    text,
    orNull("'2024-02-29'"),
  );
  const needsCasts = ['1.5', 'TRUE', 'FALSE', '1', '007', "'a\\nb'", '20240229'];
  const rows = fc.sample(fc.tuple(plain, fc.constantFrom(',', ' ,\r\n\t')), { seed: 11, numRuns: 1500 });
  const values = (between: string) =>
    rows.map(([cells, comma], id) => {
      const odd = id % 200 === 0 ? id / 200 - 1 : -1;
      return `(${between}${[id, ...cells.map((cell, at) => (at === odd ? needsCasts[at] : cell))].join(comma)} )`;
    });
  await own.sql(`INSERT INTO plain.whole VALUES ${values('').join(' , ')}`);
  await own.sql(`INSERT INTO plain.parsed VALUES ${values('/**/').join()}`);
  const stored = await own.rows('SELECT * FROM plain.whole ORDER BY id');
  expect(stored).toHaveLength(rows.length);
  expect(stored).toEqual(await own.rows('SELECT * FROM plain.parsed ORDER BY id'));
});
