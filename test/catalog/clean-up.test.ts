import { Registry } from 'prom-client';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Catalog } from '../../src/fe/catalog/catalog.ts';
import { connect } from '../../src/fe/catalog/connect.ts';
import { Databases } from '../../src/fe/catalog/databases.ts';
import { narrowHold, placeHold } from '../../src/fe/catalog/holds.ts';
import { loadLatest } from '../../src/fe/catalog/snapshots.ts';
import { TableFiles } from '../../src/fe/catalog/table-files.ts';
import { CleanUp } from '../../src/fe/jobs/upkeep/clean-up.ts';
import { liveRowsOf } from '../../src/fe/sql/deletes.ts';
import { RowSet } from '../../src/fe/sql/row-set.ts';
import { mirrorGlobalVariables } from '../../src/fe/state/session/global-variables.ts';
import type { DeleteOptions } from '../../src/storage/object-store.ts';

const DAY_MS = 86_400_000;

/** A catalog with one table, and a store that only notes what it is asked. */
async function setUp() {
  vi.useFakeTimers({ toFake: ['Date'] });
  const db = connect(':memory:');
  const catalog = await Catalog.open(db);
  onTestFinished(() => catalog.close().finally(vi.useRealTimers));
  const [databases, files] = [await Databases.open(catalog), new TableFiles(catalog)];
  await databases.createDatabase('d', false);
  const definition = { columns: [], lastFieldId: 0, keyColumns: [], properties: {}, comment: '' };
  await databases.createTable('d', 't', definition, 'refuse');
  const table = databases.table('d', 't');
  const globalVariables = await mirrorGlobalVariables(catalog);
  const refused = new Set<string>();
  const deleted = new Map<string, boolean | undefined>();
  const store = {
    async delete(key: string, options?: DeleteOptions) {
      if (refused.has(key)) throw new Error(`Cannot delete ${key}`);
      deleted.set(key, options?.unfinished);
    },
  };
  const cleanUp = new CleanUp({
    catalog,
    globalVariables,
    frontendAddress: 'fe:1',
    sessions: { all: () => [] },
    registry: new Registry(),
    openStore: () => store,
    sweeper: { noteDeletion() {} },
  });
  const register = (count: number) => files.register(table, Array(count).fill(0));
  return {
    db,
    catalog,
    table,
    files,
    databases,
    refused,
    deleted,
    register,
    async overwrite() {
      const [key] = await register(1);
      await files.commit([
        { table, operation: 'OVERWRITE', added: [{ key, sizeBytes: 1, rowGroups: [] }], clears: true },
      ]);
      return key;
    },
    cleanUpAfter(days: number) {
      vi.setSystemTime(Date.now() + days * DAY_MS);
      return cleanUp.run(new AbortController().signal);
    },
  };
}

test('files that cannot be deleted hold up no others, and are tried again', async () => {
  const { refused, deleted, register, cleanUpAfter } = await setUp();
  for (const key of await register(40)) refused.add(key);
  vi.setSystemTime(Date.now() + 1);
  const others = await register(600);
  for (let run = 0; run < 3; run++) await expect(cleanUpAfter(2)).rejects.toThrow(/again\. Cannot delete tables/);
  expect(deleted).toEqual(new Map(others.map((key) => [key, true])));
  refused.clear();
  expect(await cleanUpAfter(1)).toBe(40);
});

test("a hold keeps just its backup's files, and when it ends nothing of a dropped table is left", async () => {
  const { db, databases, deleted, overwrite, cleanUpAfter } = await setUp();
  const backUp = async (days: number) => {
    const { id } = await placeHold(db, 'backup.gz', days * DAY_MS);
    await narrowHold(db, id, id);
  };
  const [before, inFirst] = [await overwrite(), await overwrite()];
  await backUp(7);
  const [between, inSecond] = [await overwrite(), await overwrite()];
  await backUp(9);
  await databases.dropTables([{ database: 'd', name: 't' }], false, true);

  await cleanUpAfter(2);
  expect(deleted).toEqual(new Map([before, between].map((key) => [key, false])));
  await cleanUpAfter(6);
  expect([deleted.has(inFirst), deleted.has(inSecond)]).toEqual([true, false]);
  expect(await cleanUpAfter(2)).toBe(1);
  expect(await db.selectFrom('revisions').selectAll().where('topic', 'like', 'table %').execute()).toEqual([]);
});

test('a large table is read some files at a time, and has the commits that come in between', async () => {
  const { db, catalog, table, files, register } = await setUp();
  const rowGroups = [{ rowCount: 2, stats: {} }];
  const added = (await register(1200)).map((key) => ({ key, sizeBytes: 1, version: '', rowGroups }));
  await files.commit([{ table, operation: 'INSERT', added }]);
  const changes = added.flatMap(({ key }, at) => [
    { removed: [{ key, liveRows: 2 }] },
    { deleted: [{ key: added.at(-1 - at)?.key, rowGroups: { 0: RowSet.of([1]) } }] },
  ]);
  let version = 1;
  const read: Catalog['read'] = async (work) => {
    [version] = await files.commit([{ table, operation: 'DELETE', readVersion: version, ...changes[version - 1] }]);
    return catalog.read(work);
  };
  const snapshot = await loadLatest({ read }, table);
  expect(version).toBeGreaterThan(5);
  expect([snapshot.version, liveRowsOf(snapshot.files)]).toEqual([
    version,
    (await db.selectFrom('versions').select('row_count').where('version', '=', version).executeTakeFirstOrThrow())
      .row_count,
  ]);
  expect(liveRowsOf((await files.snapshotAt(table, 3))?.files ?? [])).toBe(2397);
});
