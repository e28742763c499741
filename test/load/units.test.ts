import { expect, test } from 'vitest';
import { Glob } from '../../src/be/load/glob.ts';
import { mergeColumns } from '../../src/be/load/merge-columns.ts';
import { decimalType, simpleType, type Type } from '../../src/common/types.ts';
import type { Table } from '../../src/fe/catalog/table.ts';
import { rowCountOf } from '../../src/fe/load/write-rows.ts';
import type { DataFile } from '../../src/fe/sql/table-source.ts';
import { chooseMerges } from '../../src/fe/upkeep/merge-policy.ts';

test.each([
  ['a/*.csv', ['a/.csv', 'a/x.y.csv'], ['a/b/x.csv', 'a/x.csv.gz']],
  ['a/**/x', ['a/x', 'a/b/c/x'], ['a/bx']],
  ['a/**', ['a/b/c'], ['b/a/c']],
  ['p?[a-c][!0-9]', ['p😀b-'], ['p/bx', 'pxdx', 'pxb1']],
  ['{x,yy}{8..11}', ['x8', 'yy11'], ['y8', 'x08', 'x12']],
  ['m{01..12}.csv', ['m09.csv'], ['m9.csv', 'm13.csv']],
  ['a\\*b*', ['a*b'], ['axb']],
  [`${'*a'.repeat(40)}b`, [], ['a'.repeat(900)]],
])('the pattern %s', (pattern, matching, others) => {
  const glob = new Glob(pattern);
  expect([...matching, ...others].filter((key) => glob.matches(key))).toEqual(matching);
});

test('columns of several files take a type that holds them all, or cannot be read', () => {
  const file = (types: Record<string, Type>) =>
    Object.entries(types).map(([name, type]) => ({ name, type, unreadable: '' }));
  const merged = mergeColumns([
    file({ a: simpleType('INT'), b: decimalType(5, 0), c: simpleType('INT') }),
    file({ d: simpleType('DATE'), A: simpleType('BIGINT'), b: decimalType(4, 3), c: simpleType('DOUBLE') }),
  ]);
  expect(merged.map(({ type, unreadable }) => unreadable || type)).toEqual([
    simpleType('BIGINT'),
    decimalType(8, 3),
    'it is INT in one file and DOUBLE in another',
    simpleType('DATE'),
  ]);
});

const TABLE = { columns: [{ name: 'day', fieldId: 1, type: simpleType('DATE') }] } as Table;

function file(rowCount: number, min = 0n, max = min): DataFile {
  return {
    key: '',
    version: '',
    sizeBytes: rowCount,
    rowGroups: [{ rowCount, stats: { 1: { min, max, nullCount: 0 } } }],
  };
}

test('a stream of small loads keeps few small files, and rewrites each row only a few times', () => {
  let files: DataFile[] = [];
  let rewritten = 0;
  for (let load = 0; load < 5000; load++) {
    files.push(file(200));
    for (const merge of chooseMerges(TABLE, files, false)) {
      files = [...files.filter((one) => !merge.includes(one)), file(rowCountOf(merge))];
      rewritten += rowCountOf(merge);
    }
    expect(files.length).toBeLessThan(30);
  }
  expect(rewritten / rowCountOf(files)).toBeLessThan(10);
});

test('partitions are not merged with each other', () => {
  const table = { ...TABLE, partitioning: { method: 'RANGE' as const, columns: [{ name: 'day', unit: 'month' }] } };
  const [january, february] = [
    [file(1, 0n, 30n), file(2, 5n)],
    [file(3, 31n), file(4, 58n)],
  ];
  expect(chooseMerges(table, [...january, file(5, 30n, 31n), ...february], true)).toEqual([january, february]);
});
