import { crc32 } from 'node:zlib';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { simpleType } from '../../src/common/types.ts';
import { Catalog } from '../../src/fe/catalog/catalog.ts';
import { decodeChange, encodeChange, joinChanges, removalOf } from '../../src/fe/catalog/change.ts';
import { connect } from '../../src/fe/catalog/connect.ts';
import { Databases } from '../../src/fe/catalog/databases.ts';
import { claimLease, underLease } from '../../src/fe/catalog/leases.ts';
import { MIGRATIONS, migrate } from '../../src/fe/catalog/migrate.ts';
import { registerRowMap, rowMapKey } from '../../src/fe/catalog/moves.ts';
import { nextId } from '../../src/fe/catalog/revisions.ts';
import { overlay } from '../../src/fe/catalog/snapshots.ts';
import { loadDirectory } from '../../src/fe/catalog/table-directory.ts';
import { TableFiles } from '../../src/fe/catalog/table-files.ts';
import { RowSet } from '../../src/fe/sql/row-set.ts';
import { Committer } from '../../src/fe/write/commit.ts';
import { RowMaps } from '../../src/fe/write/row-maps.ts';

const DEFINITION = {
  columns: [{ name: 'a', fieldId: 1, type: simpleType('INT'), nullable: true, declaredType: 'int', comment: '' }],
  lastFieldId: 1,
  keyColumns: [],
  properties: {},
  comment: '',
};

const VIEW = { sql: 'SELECT 1', definerId: 1, queryColumns: ['1'] };

const file = (key: string, rowCount = 1) => ({ key, sizeBytes: 2 ** 40, rowGroups: [{ rowCount, stats: {} }] });

/** What the catalog promises on any database. `concurrent` says that two FEs in one process can write at once. */
export function catalogSuite(location: () => string, concurrent: boolean) {
  const storedMaps = new Map<string, Buffer>();
  async function openFrontend() {
    const catalog = await Catalog.open(connect(location()));
    const [databases, files] = [await Databases.open(catalog), new TableFiles(catalog)];
    const rowMaps = new RowMaps(() => ({ read: async (key) => storedMaps.get(key) }));
    const committer = new Committer({ catalog, databases, tableFiles: files, rowMaps, writes: { recent: new Map() } });
    const commit = async (table, { alongside, ...change }) =>
      (await committer.commit([{ table, operation: 'TEST', ...change }], undefined, { alongside }))[0];
    return { catalog, databases, files, commit };
  }
  let first: Awaited<ReturnType<typeof openFrontend>>;
  let second: typeof first;

  beforeAll(async () => {
    [first, second] = concurrent
      ? await Promise.all([openFrontend(), openFrontend()])
      : [await openFrontend(), await openFrontend()];
    await first.databases.createDatabase('d', false);
  });
  afterAll(() => Promise.all([first.catalog.close(), second.catalog.close()]));

  async function newTable(name: string) {
    await first.databases.createTable('d', name, DEFINITION, false);
    return first.databases.table('d', name);
  }

  async function keysSeenBy({ catalog, databases, files }: typeof first, name: string) {
    await catalog.refresh();
    return (await files.snapshot(databases.table('d', name))).files.map(({ key }) => key);
  }

  test('two FEs that open it share one cluster', () => {
    expect(second.catalog.clusterId).toBe(first.catalog.clusterId);
  });

  test('work under a lease keeps other FEs waiting until it ends, or fails', async () => {
    const order: string[] = [];
    let waiting: Promise<void> | undefined;
    const failing = underLease(first.catalog, 'place', async () => {
      waiting = underLease(second.catalog, 'place', async () => void order.push('second'));
      expect(await claimLease(second.catalog, 'place', 'third')).toBe(false);
      order.push('first');
      throw new Error('the store is down');
    });
    await expect(failing).rejects.toThrow('the store is down');
    await waiting;
    expect(order).toEqual(['first', 'second']);
    expect(await claimLease(first.catalog, 'place', 'third')).toBe(true);
  });

  test('files appear at commit, on every FE at once', async () => {
    const table = await newTable('visible');
    const keys = await first.files.register(table, [1, 2]);
    expect(await keysSeenBy(second, 'visible')).toEqual([]);
    await first.commit(table, { added: keys.map((key) => file(key)) });
    expect(await keysSeenBy(second, 'visible')).toEqual(keys.toSorted());
  });

  test('a snapshot is one object until its own table changes', async () => {
    const table = await newTable('cached');
    const [one, two] = await first.files.register(table, [1, 2]);
    await first.commit(table, { added: [file(one)] });
    const before = await first.files.snapshot(table);
    await newTable('unrelated');
    expect(await first.files.snapshot(first.databases.table('d', 'cached'))).toBe(before);
    await first.commit(table, { added: [file(two)] });
    const after = await first.files.snapshot(table);
    expect([before.files.length, after.files.length]).toEqual([1, 2]);
    expect(after.files[0]).toBe(before.files[0]);
  });

  test('an FE that reads only what has changed holds what a new one would, however much it missed', async () => {
    const { catalog, databases } = first;
    const changes: ((database: string, name: string, other: string) => Promise<unknown>)[] = [
      (database) => databases.createDatabase(database, true),
      (database, name) =>
        name === 'a' ? databases.dropDatabase(database, true) : databases.createDatabase(database, true),
      (database, name) => databases.createTable(database, name, DEFINITION, true),
      (database, name) => databases.createTable(database, name, { ...DEFINITION, view: VIEW }, true),
      (database, name) => databases.dropTables([{ database, name }], true),
      (database, name) => databases.dropViews([{ database, name }], true),
      (database, name, comment) => databases.replaceView({ database, name }, { ...DEFINITION, comment, view: VIEW }),
      (database, name, other) => databases.recoverTable(database, name, other, 0),
      async (database, name, other) =>
        databases.alterTable(databases.table(database, name), () => ({
          name: other,
          definition: { ...DEFINITION, comment: name },
        })),
      // As clean-up does.
      () =>
        catalog.write([], (tx) =>
          tx.deleteFrom('tables').where('database_id', 'is', null).where('name', 'in', ['a', 'b', 'c']).execute(),
        ),
    ];
    const name = fc.constantFrom('a', 'b', 'c');
    const step = fc.tuple(fc.nat(changes.length - 1), fc.constantFrom('x', 'y'), name, name, fc.nat(4));
    let made = 0;
    for (const [change, database, table, other, skip] of fc.sample(step, { seed: 5, numRuns: 400 })) {
      made += await changes[change](database, table, other).then(
        () => 1,
        (error) => (error.code === 'UNAVAILABLE' ? Promise.reject(error) : 0),
      );
      if (skip > 0) continue;
      await second.catalog.refresh();
      const { byId } = await catalog.read(loadDirectory);
      for (const frontend of [databases, second.databases]) {
        const held = frontend.names().flatMap((each) => frontend.tablesAndViewsOf(each));
        expect(new Map(held.map((each) => [each.id, each]))).toEqual(byId);
      }
    }
    expect(made).toBeGreaterThan(200);
    for (const database of ['x', 'y']) await databases.dropDatabase(database, true);
  });

  test('bounds of every kind come back exactly', async () => {
    const table = await newTable('bounds');
    const stats = {
      1: { min: -(10n ** 37n), max: null, nullCount: 3 },
      2: { min: Number.NEGATIVE_INFINITY, max: Number.NaN, nullCount: 0 },
      3: { min: '', max: 'i1\0"🐢', nullCount: 0 },
      4: { min: Buffer.of(), max: Buffer.of(0, 255), nullCount: 0 },
    };
    const [key] = await first.files.register(table, [1]);
    await first.commit(table, { added: [{ ...file(key), rowGroups: [{ rowCount: 5, stats }] }] });
    expect((await first.files.snapshot(table)).files).toMatchObject([
      { key, sizeBytes: 2 ** 40, version: '', rowGroups: [{ rowCount: 5, stats }] },
    ]);
  });

  test('a commit is all or nothing', async () => {
    const table = await newTable('atomic');
    const [old, winner, loser] = await first.files.register(table, [1, 2, 3]);
    await first.commit(table, { added: [file(old)] });
    expect(await keysSeenBy(second, 'atomic')).toEqual([old]);
    await first.commit(table, { added: [file(winner)], readVersion: 1, removed: [removalOf(file(old))] });
    for (const refused of [
      { added: [file(loser)], readVersion: 1, removed: [removalOf(file(old))] },
      { added: [file(loser), file('never registered')] },
      { added: [file(loser), file(winner)] },
      { added: [file(loser)], alongside: () => Promise.reject(new Error('no')) },
    ]) {
      await expect(first.commit(table, refused)).rejects.toThrow();
    }
    expect(await keysSeenBy(second, 'atomic')).toEqual([winner]);
  });

  const rows = (key: string, ...positions: number[]) => ({ key, rowGroups: { 0: RowSet.of(positions) } });
  const deletesIn = ({ files }) =>
    files.map(({ key, rowGroups }) => [key, ...(rowGroups[0].deleted?.positions() ?? [])]);

  test('deletes of different rows both pass, and every version can be read and restored', async () => {
    const table = await newTable('versions');
    const [a, b] = (await first.files.register(table, [1, 2])).sort();
    const restore = async (version: number) =>
      first.commit(table, { clears: true, restored: (await first.files.snapshotAt(table, version)).files });
    const steps = [
      [() => first.commit(table, { added: [file(a, 3), file(b, 2)], deleted: [rows(b, 1)] }), [[a], [b, 1]]],
      [
        () => first.commit(table, { readVersion: 1, deleted: [rows(a, 0)] }),
        [
          [a, 0],
          [b, 1],
        ],
      ],
      [() => second.commit(table, { readVersion: 1, deleted: [rows(a, 2), rows(b, 0)] }), [[a, 0, 2]]],
      [() => first.commit(table, { readVersion: 3, deleted: [rows(a, 1)] }), []],
      [
        () => restore(2),
        [
          [a, 0],
          [b, 1],
        ],
      ],
      [() => restore(1), [[a], [b, 1]]],
      [
        () => first.commit(table, { readVersion: 6, deleted: [rows(a, 1)] }),
        [
          [a, 1],
          [b, 1],
        ],
      ],
    ];
    for (const [step, expected] of steps) {
      await step();
      for (const { catalog, files } of [first, second, { ...first, files: new TableFiles(first.catalog) }]) {
        await catalog.refresh();
        expect(deletesIn(await files.snapshot(table))).toEqual(expected);
      }
    }
    for (const [index, [, expected]] of steps.entries()) {
      expect(deletesIn(await second.files.snapshotAt(table, index + 1))).toEqual(expected);
    }
    const counts = await first.catalog.read((tx) =>
      tx.selectFrom('versions').select('row_count').where('table_id', '=', table.id).orderBy('version').execute(),
    );
    expect(counts.map((version) => version.row_count)).toEqual([4, 3, 1, 0, 3, 4, 3]);
    for (const late of [{ deleted: [rows(a, 1)] }, { removed: [{ key: a, liveRows: 3 }] }]) {
      await expect(second.commit(table, { readVersion: 6, ...late })).rejects.toMatchObject({ code: 'CONFLICT' });
    }
  });

  test('a compaction carries over the deletes that raced it, and later ones follow their rows', async () => {
    const table = await newTable('compacted');
    const [a, b, merged] = await first.files.register(table, [1, 2, 3]);
    await first.commit(table, { added: [file(a, 4), file(b, 2)], deleted: [rows(a, 0)] });
    await first.catalog.write([], (tx) => registerRowMap(tx, table, merged));
    const ids = Uint32Array.of(3, 2 ** 17 + 1, 2, 2 ** 17, 1);
    storedMaps.set(rowMapKey(merged), Buffer.from(Uint32Array.of(...ids, crc32(ids)).buffer));
    const removed = [
      { key: a, liveRows: 3, movedFrom: 0 },
      { key: b, liveRows: 2, movedFrom: 1 },
    ];
    await second.commit(table, { readVersion: 1, deleted: [rows(a, 2), rows(b, 0, 1)] });
    await first.commit(table, { readVersion: 1, added: [file(merged, 5)], removed });
    await second.commit(table, { readVersion: 1, deleted: [rows(a, 3)] });
    expect(deletesIn(await second.files.snapshot(table))).toEqual([[merged, 0, 1, 2, 3]]);
    for (const late of [
      { deleted: [rows(a, 2)] },
      { deleted: [rows(b, 0)] },
      { removed: [{ key: a, liveRows: 3 }] },
      { removed },
    ]) {
      await expect(first.commit(table, { readVersion: 1, ...late })).rejects.toMatchObject({ code: 'CONFLICT' });
    }
  });

  test('changes that are joined and stored commit what they showed when laid over a snapshot', async () => {
    const table = await newTable('joined');
    const [a, b, c, d] = (await first.files.register(table, [1, 2, 3, 4])).sort();
    await first.commit(table, { added: [file(a, 3), file(b, 3)] });
    const changes = [
      { added: [file(c, 3), file(d, 1)], deleted: [rows(a, 0), rows(b, 0)] },
      { deleted: [rows(a, 2), rows(c, 1)], removed: [{ key: b, liveRows: 2 }, removalOf(file(d))] },
    ].map((change) => ({ table, operation: 'TEST', readVersion: 1, ...change }));
    const shown = deletesIn(changes.reduce(overlay, await first.files.snapshot(table)));
    expect(shown).toEqual([
      [a, 0, 2],
      [c, 1],
    ]);
    await first.commit(table, decodeChange(encodeChange(changes.reduce(joinChanges))));
    expect(deletesIn(await first.files.snapshot(table))).toEqual(shown);
  });

  test('a table made again under the same name gets nothing of the old one', async () => {
    const table = await newTable('reborn');
    const [early, late] = await first.files.register(table, [1, 2]);
    await first.commit(table, { added: [file(early)] });
    await second.databases.dropTables([{ database: 'd', name: 'reborn' }], false);
    await newTable('reborn');
    await expect(first.commit(table, { added: [file(late)] })).rejects.toThrow('dropped');
    expect(await keysSeenBy(first, 'reborn')).toEqual([]);
  });

  test('concurrent writers lose nothing, and each reads its own commit', async () => {
    const table = await newTable('busy');
    const writers = Array.from({ length: 20 }, async (_, index) => {
      const [writer, reader] = concurrent && index % 2 ? [second, first] : [first, concurrent ? second : first];
      const [key] = await writer.files.register(table, [1]);
      const version = await writer.commit(table, { added: [file(key)] });
      expect(await keysSeenBy(reader, 'busy')).toContain(key);
      return [version, await writer.catalog.write([], nextId)];
    });
    expect(new Set((await Promise.all(writers)).flat()).size).toBe(40);
    expect(await keysSeenBy(second, 'busy')).toHaveLength(20);
  });

  test('a new mirror shows a write that a refresh passed while it was being read', async () => {
    const { catalog } = first;
    const read = catalog.read.bind(catalog);
    vi.spyOn(catalog, 'read').mockImplementationOnce(async (work) => {
      const result = await read(work);
      await first.databases.createDatabase('meanwhile', false);
      return result;
    });
    expect((await Databases.open(catalog)).has('meanwhile')).toBe(true);
  });

  test('a migration runs once, and FEs that lack it stop using the catalog', async () => {
    const up = vi.fn((db) => db.schema.createTable('future').addColumn('id', 'bigint').execute());
    const db = connect(location());
    MIGRATIONS['999-future'] = { up: (db) => up(db).then(() => Promise.reject(new Error('interrupted'))) };
    await expect(migrate(db)).rejects.toThrow('interrupted');
    await first.databases.createDatabase('still_usable', false);

    up.mockClear();
    MIGRATIONS['999-future'] = { up };
    await Promise.all(Array.from({ length: concurrent ? 4 : 1 }, () => migrate(db)));
    delete MIGRATIONS['999-future'];
    expect(up).toHaveBeenCalledOnce();

    const refusal = /written by a newer Bulkhead \(its version is 999-future/;
    await expect(Catalog.open(db)).rejects.toThrow(refusal);
    await expect(first.databases.createDatabase('late', false)).rejects.toThrow(refusal);
    for (const _ of ['at once', 'and later']) await expect(second.catalog.refresh()).rejects.toThrow(refusal);
    expect(second.catalog.whyUnusable).toBe('the catalog is newer than this FE');
    await db.destroy();
  });
}
