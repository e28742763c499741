import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { Glob } from '../../src/be/load/glob.ts';
import { mergeColumns } from '../../src/be/load/merge-columns.ts';
import { KeyedTurns } from '../../src/common/keyed-turns.ts';
import { nearNames } from '../../src/common/near-names.ts';
import { decimalType, simpleType, type Type } from '../../src/common/types.ts';
import { Catalog } from '../../src/fe/catalog/catalog.ts';
import { connect } from '../../src/fe/catalog/connect.ts';
import { Databases } from '../../src/fe/catalog/databases.ts';
import type { Table, TableColumn } from '../../src/fe/catalog/table.ts';
import { TableFiles } from '../../src/fe/catalog/table-files.ts';
import { LoadJob } from '../../src/fe/jobs/load-job.ts';
import { chooseMerges } from '../../src/fe/jobs/upkeep/merge-policy.ts';
import { isWorthPurging } from '../../src/fe/jobs/upkeep/purge-policy.ts';
import { locate, readStoreAccess } from '../../src/fe/query/external/location.ts';
import { Options } from '../../src/fe/query/external/options.ts';
import { withDeletes } from '../../src/fe/sql/deletes.ts';
import type { Scalar } from '../../src/fe/sql/relation.ts';
import { RowSet } from '../../src/fe/sql/row-set.ts';
import type { DataFile } from '../../src/fe/sql/table-source.ts';
import { argsOf } from '../../src/fe/sql/tree.ts';
import { castTo } from '../../src/fe/sql/typing/cast.ts';
import { caseWhen } from '../../src/fe/sql/typing/conditional.ts';
import { TRUE } from '../../src/fe/sql/typing/literals.ts';
import type { Execution } from '../../src/fe/state/session/execution.ts';
import { AutoIncrements } from '../../src/fe/write/auto-increment.ts';
import { lostValueDefect } from '../../src/fe/write/lost-values.ts';
import { rowCountOf } from '../../src/fe/write/write-rows.ts';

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

test.each([
  ['t/**', ['t/a/x', 't/_day=1/x'], ['t/_SUCCESS', 't/a/.x.crc', 't/_temporary/0/x', 't/a/.staging/x']],
  ['_lake/t/*/*', ['_lake/t/a/x'], ['_lake/t/_delta_log/x']],
  ['t/*/_*', ['t/a/_x'], ['t/_temporary/_x']],
  ['t/_tem*/*', ['t/_temporary/x'], ['t/_temporary/_SUCCESS']],
])('the pattern %s passes over the hidden names that it does not spell', (pattern, kept, hidden) => {
  const glob = new Glob(pattern);
  expect([...kept, ...hidden].filter((key) => !glob.passesOver(key))).toEqual(kept);
});

test.each(['{2023-*,2024-01}', '{1..3,7}'])('the pattern %s is refused rather than matched in part', (pattern) => {
  expect(() => new Glob(pattern)).toThrow('cannot hold wildcards or ranges');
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
    for (const merge of chooseMerges(files, false)) {
      files = [...files.filter((one) => !merge.includes(one)), file(rowCountOf(merge))];
      rewritten += rowCountOf(merge);
    }
    expect(files.length).toBeLessThan(30);
  }
  expect(rewritten / rowCountOf(files)).toBeLessThan(10);
});

test.each(['../x', 'a/./x', 'a/..', String.raw`\.\./x`, String.raw`a\/..\/x`])('the key %s is refused', (key) => {
  const access = readStoreAccess(new Options([['s3.endpoint', 'http://127.0.0.1:1']]), 's3');
  const admin = { access: { isAdmin: true } } as Execution;
  expect(() => locate(`s3://bucket/${key}`, access, admin)).toThrow('cannot have . or ..');
});

test('the check for lost values does not double with each condition within a condition', () => {
  const sizeOf = (scalar: Scalar): number => argsOf(scalar).reduce((sum, arg) => sum + sizeOf(arg), 1);
  const sizeAt = (depth: number): number => {
    let value = castTo({ kind: 'column', id: 0, type: simpleType('STRING') } as Scalar, simpleType('INT'));
    for (let level = 0; level < depth; level++) value = caseWhen([[value, TRUE]]);
    return sizeOf(lostValueDefect('it', value) as Scalar);
  };
  expect(sizeAt(16)).toBeLessThan(4 * sizeAt(8));
});

test('a statement that is killed does not wait for its turn', async () => {
  const [turns, tables, killer] = [new KeyedTurns(), [{ id: 1 } as Table], new AbortController()];
  void turns.take(tables, undefined, () => new Promise(() => {}));
  const waiting = turns.take(tables, killer.signal, vi.fn());
  killer.abort(new Error('killed'));
  await expect(waiting).rejects.toThrow('killed');
  await expect(turns.take(tables, killer.signal, vi.fn())).rejects.toThrow('killed');
});

test('sets of rows agree with plain sets, as lists and as bitmaps', () => {
  const positions = fc
    .constantFrom(3, 70, 700, 131_071)
    .chain((max) => fc.array(fc.nat(max), { maxLength: 60, size: 'max' }));
  const holds = (set: RowSet, wanted: number[]) => {
    const copy = RowSet.fromBytes(set.bytes);
    expect([...copy.positions()]).toEqual([...new Set(wanted)].sort((left, right) => left - right));
    expect(wanted.every((position) => copy.has(position))).toBe(true);
  };
  const property = fc.property(positions, positions, fc.nat(100), (left, right, rows) => {
    holds(RowSet.of(left).union(RowSet.of(right)), [...left, ...right]);
    holds(
      RowSet.of(left).minus(RowSet.of(right)),
      left.filter((position) => !right.includes(position)),
    );
    holds(
      RowSet.all(rows).minus(RowSet.of(left)),
      [...Array(rows).keys()].filter((row) => !left.includes(row)),
    );
    expect(RowSet.of(left).overlaps(RowSet.of(right))).toBe(left.some((position) => right.includes(position)));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a set that grows by steps has all their positions, and few of them outside its base', () => {
  const step = fc.array(fc.nat(3000), { maxLength: 160, size: 'max' });
  const property = fc.property(fc.array(step, { minLength: 1, maxLength: 8 }), (steps) => {
    const grown = steps.reduce((set, positions) => set.grownBy(RowSet.of(positions)), RowSet.EMPTY);
    const whole = RowSet.of(steps.flat());
    const { base, recent } = grown.parts;
    expect([grown.count, grown.id, base.union(recent).id]).toEqual([whole.count, whole.id, whole.id]);
    expect(base.overlaps(recent)).toBe(false);
    expect(recent.count).toBeLessThanOrEqual(128);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('a load that has failed does not take the record of its failure for a CANCEL LOAD', async () => {
  const catalog = await Catalog.open(connect(':memory:'));
  await (await Databases.open(catalog)).createDatabase('d', false);
  let report: (signal: AbortSignal) => Promise<unknown>;
  const every = (_: string, __: number, work: typeof report) => {
    report = work;
    return () => {};
  };
  const uses = { catalog, frontendAddress: 'fe:1', jobs: { every, start: vi.fn() } };
  const cancel = vi.fn();
  const context = {
    session: { account: { name: 'root' }, running: { cancel } },
    variables: new Map([['insert_timeout', 1]]),
  } as unknown as Execution;
  const tables = [{ database: 'd', name: 't' } as Table];
  const job = await LoadJob.begin(uses, { label: 'a', type: 'INSERT', tables }, context);

  const fail = job.fail.bind(job);
  job.fail = async (error) => {
    await fail(error);
    await report(new AbortController().signal);
  };
  await expect(job.run(context.session, () => Promise.reject(new Error('a bad row')))).rejects.toThrow('a bad row');
  await catalog.close();
  expect(cancel).not.toHaveBeenCalled();
});

test('names are near when they differ as a slip of the hand would make them', () => {
  const near = nearNames(['amount', 'user_id', 'day', 'date', 'line1', 'created_at']);
  const slips = {
    amout: 'amount',
    Amuont: 'amount',
    amounts: 'amount',
    ammunt: 'amount',
    'User Id': 'user_id',
    dya: 'day',
  };
  for (const [slip, name] of Object.entries(slips)) expect(near(slip)).toEqual([name]);
  for (const other of ['rate', 'way', 'line2', 'amount2', 'created_by', 'tmp_amount', ''])
    expect(near(other)).toEqual([]);
});

test('an FE forgets its block of ids when the catalog goes back in time', async () => {
  const catalog = await Catalog.open(connect(':memory:'));
  const databases = await Databases.open(catalog);
  const column = { name: 'id', fieldId: 1, type: simpleType('INT'), autoIncrement: '1' } as TableColumn;
  await databases.createDatabase('d', false);
  const definition = { columns: [column], lastFieldId: 1, keyColumns: [], properties: {}, comment: '' };
  await databases.createTable('d', 't', definition, false);
  const [one, other] = [1, 2].map(() => new AutoIncrements(catalog, new TableFiles(catalog)));
  const next = async (ids: AutoIncrements) =>
    (await ids.supply(databases.table('d', 't'), column).reserve(1, -1n)).first;
  await next(one);
  await catalog.write([], async (tx) => {
    await tx.updateTable('tables').set({ next_id: null }).execute();
    await tx.deleteFrom('history').execute();
  });
  const given = [await next(other), await next(other), await next(one)];
  await catalog.close();
  expect(new Set(given).size).toBe(3);
});

test.each([
  [100_000, 19_999, 1, false, false],
  [100_000, 20_000, 1, true, true],
  [1000, 199, 1, false, false],
  [1000, 200, 1, false, true],
  [50_000, 1000, 999, false, false],
  [50_000, 1000, 1000, true, true],
  [120_000, 1200, 1199, false, false],
  [120_000, 1200, 1200, true, true],
])(
  'a file of %i rows that lost %i in %i commits is purged when busy: %s, and when quiet: %s',
  (rowCount, lost, commits, ...expected) => {
    const whole = { key: 'k', sizeBytes: 1, version: '', rowGroups: [{ rowCount, stats: {} }] };
    const file = withDeletes(whole, { 0: RowSet.of([...Array(lost).keys()]) }, commits);
    expect([isWorthPurging(file, false), isWorthPurging(file, true)]).toEqual(expected);
  },
);
