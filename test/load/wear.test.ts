/** A stream of small commits, with the periods of its upkeep shortened. */

import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { sql as raw } from 'kysely';
import { expect, test } from 'vitest';
import { backUp } from '../../src/cli/backup/back-up.ts';
import { restore } from '../../src/cli/backup/restore.ts';
import { connect, sqlitePath } from '../../src/fe/catalog/connect.ts';
import { footprintOf } from '../support/footprint.ts';
import { MAIN } from '../support/process.ts';
import { streamLoad } from '../support/stream-load.ts';
import { waitFor } from '../support/wait.ts';
import { numbers, useCluster } from './support.ts';

const own = useCluster();
const { sql, rows } = own;

type Condition = () => Promise<boolean>;

async function afterCommits(commits: number): Promise<Condition> {
  const groups = (): Promise<number> => own.cluster.frontend.metric('bulkhead_fe_group_commits_total');
  const enough = (await groups()) + commits;
  return async () => (await groups()) >= enough;
}

const hasInlineFiles: Condition = async () => (await footprintOf(own.cluster)).inlineFiles > 1;

/** Runs the statement until the condition holds. Gives how often that was. */
async function stream(statement: (n: number) => string, isDone: Condition): Promise<number> {
  const connections = await Promise.all([1, 2, 3].map(() => own.cluster.connect({ database: 'd' })));
  let [count, isOver] = [0, false];
  const writing = connections.map(async (connection) => {
    while (!isOver) await connection.query(statement(count++));
  });
  await Promise.race([waitFor('the commits', isDone), ...writing]);
  isOver = true;
  await Promise.all(writing);
  return count;
}

test("a stream's tiny files are in the catalog and its backups until they are compacted", async () => {
  await sql('CREATE TABLE tiny (k INT, total INT SUM) AGGREGATE KEY (k); SET GLOBAL disable_auto_compaction = false');
  const count = await stream((n) => `INSERT INTO tiny VALUES (${n}, 1), (${n + 1}, 1)`, hasInlineFiles);
  await sql('SET GLOBAL disable_auto_compaction = true');

  const [backend] = own.cluster.backends;
  await backend.kill();
  await backend.start();
  await own.cluster.waitForBackend(backend);
  const totals = 'SELECT COUNT(*), SUM(total) + 0e0 FROM tiny';
  expect(await rows(totals)).toEqual([[count + 1, 2 * count]]);

  const [path, catalog, copy] = [
    `${own.cluster.folder}/backup`,
    connect(sqlitePath(own.cluster.frontend.dataDir)),
    connect(':memory:'),
  ];
  await backUp(catalog, path);
  await restore(copy, path);
  const contents = [catalog, copy].map((db) => db.selectFrom('inline_files').selectAll().orderBy('file_key').execute());
  expect(await contents[1]).toEqual(await contents[0]);
  await Promise.all([catalog.destroy(), copy.destroy()]);

  await sql('ADMIN COMPACT TABLE tiny; SET GLOBAL catalog_trash_expire_second = 0; ADMIN CLEAN TRASH');
  await sql('SET GLOBAL catalog_trash_expire_second = DEFAULT');
  expect(await footprintOf(own.cluster)).toMatchObject({ inlineFiles: 0, files: 1, objects: 1 });
  expect(await rows(totals)).toEqual([[count + 1, 2 * count]]);
});

test("ADMIN COMPACT uploads a partition's only file too", async () => {
  await sql('CREATE TABLE lone (n INT) PARTITION BY n; SET GLOBAL disable_auto_compaction = false');
  const count = await stream((n) => `INSERT INTO lone VALUES (${n})`, hasInlineFiles);
  await sql('SET GLOBAL disable_auto_compaction = true');
  await sql('ADMIN COMPACT TABLE lone; SET GLOBAL catalog_trash_expire_second = 0; ADMIN CLEAN TRASH');
  await sql('SET GLOBAL catalog_trash_expire_second = DEFAULT');
  expect(await footprintOf(own.cluster)).toMatchObject({ inlineFiles: 0 });
  expect(await rows('SELECT COUNT(DISTINCT n) FROM lone')).toEqual([[count]]);
  await sql('DROP TABLE lone');
});

test('the background job purges a file that has lost a fifth of its rows', async () => {
  await sql(`CREATE TABLE purged (n INT); INSERT INTO purged SELECT n FROM ${numbers(5)};
    DELETE FROM purged WHERE n % 5 = 0; SET GLOBAL disable_auto_compaction = false`);
  await waitFor('the purge', async () => (await sql('SHOW HISTORY FROM purged'))[0].Operation === 'COMPACT');
  expect(await rows('SELECT COUNT(*), MIN(n % 5) FROM purged')).toEqual([[80_000, 1]]);
  await sql(`DROP TABLE purged; SET GLOBAL catalog_trash_expire_second = 0; ADMIN CLEAN TRASH;
    SET GLOBAL catalog_trash_expire_second = DEFAULT`);
});

test('versions, files and deletes stay few, and each version that is left reads as it did', async () => {
  await sql(
    `CREATE TABLE worn (k INT, n INT) UNIQUE KEY (k); INSERT INTO worn SELECT n, -1 FROM ${numbers(5)} WHERE n < 40000`,
  );
  const COMMITS = 60;
  const latest = async (): Promise<number> => (await sql('SHOW HISTORY FROM worn LIMIT 10000'))[0].Version;
  const state = async (asOf = ''): Promise<unknown> => rows(`SELECT COUNT(*), SUM(n), SUM(n >= 0) FROM worn ${asOf}`);
  const marks: [version: number, state: unknown][] = [];
  for (const round of [0, 1]) {
    await sql('SET GLOBAL disable_auto_compaction = false');
    // Half of them replace rows of the first file, and the rest one another.
    await stream((n) => `INSERT INTO worn VALUES (${n % 2 ? round * 20_000 + n : 0}, 1)`, await afterCommits(COMMITS));
    // The marked version keeps its files, so it must not be one that compaction has fallen behind on.
    await waitFor('compaction to catch up', async () => (await footprintOf(own.cluster)).liveFiles < 20);
    await sql('SET GLOBAL disable_auto_compaction = true');
    await waitFor('compaction to end', async () =>
      (await sql('SHOW PROCESSLIST')).every(({ Info }) => !/^ADMIN/.test(Info)),
    );
    marks.push([await latest(), await state()]);
    await sql('UPDATE worn SET n = 7 WHERE k = 0');
  }
  const [before, now] = [await footprintOf(own.cluster), await state()];
  expect(before.versions).toBeGreaterThan(2 * COMMITS);
  const versions: number[] = (await sql('SHOW HISTORY FROM worn LIMIT 10000')).map(({ Version }) => Version);

  // However busy the machine was, they are now 25 ms apart, and a minute old. The last ends a second, since a
  // period that had only a few of them would keep them all.
  const lastMs = (Math.floor(Date.now() / 1000) - 60) * 1000 - 1;
  const catalog = connect(sqlitePath(own.cluster.frontend.dataDir));
  const committed_at_ms = raw<number>`${lastMs} - (${versions[0]} - version) * 25`;
  await catalog.transaction().execute((tx) => tx.updateTable('versions').set({ committed_at_ms }).execute());
  await catalog.destroy();
  await sql('ADMIN CLEAN TRASH');
  expect((await footprintOf(own.cluster)).versions).toBe(before.versions);
  await sql('SET GLOBAL thin_history_after_second = 1; ADMIN CLEAN TRASH');
  const after = await footprintOf(own.cluster);
  expect(after.versions).toBeLessThan(before.versions / 5);
  expect(after.deletes).toBeLessThan(before.deletes / 2);
  const kept: number[] = (await sql('SHOW HISTORY FROM worn LIMIT 10000')).map(({ Version }) => Version);
  expect(await state()).toEqual(now);
  for (const [version, then] of marks) expect(await state(`FOR VERSION AS OF ${version}`)).toEqual(then);
  for (const version of kept) {
    expect(await rows(`SELECT COUNT(*), COUNT(DISTINCT k) FROM worn FOR VERSION AS OF ${version}`)).toEqual([
      [40_000, 40_000],
    ]);
  }
  const gone = versions.find((version) => !kept.includes(version));
  await expect(state(`FOR VERSION AS OF ${gone}`)).rejects.toThrow(/version/i);
  expect(after.files).toBeLessThan(before.files / 2);
});

test("labels past a database's latest are forgotten once they are no longer recent", async () => {
  await sql(`CREATE TABLE labelled (n INT); CREATE DATABASE other; CREATE TABLE other.labelled (n INT);
    SET GLOBAL label_keep_max_num = 2; SET GLOBAL thin_history_after_second = DEFAULT`);
  const load = async (database: string, label: string): Promise<string> =>
    (await streamLoad(own.cluster, `${database}.labelled`, '1', { label })).Status;
  await load('other', 'a');
  for (const label of 'abcd') await load('d', label);
  await sql('ADMIN CLEAN TRASH');
  expect(await sql('SHOW STREAM LOAD')).toHaveLength(4);
  await sleep(1000);
  await sql('SET GLOBAL thin_history_after_second = 1; ADMIN CLEAN TRASH');
  expect((await sql('SHOW STREAM LOAD')).map(({ Label }) => Label).sort()).toEqual(['c', 'd']);
  expect(await load('other', 'a')).toBe('Label Already Exists');
});

test('a catalog from the midst of a stream that was since thinned names a version that can be restored', async () => {
  await sql(`CREATE TABLE lagged (n INT); SET GLOBAL group_commit_inline_bytes = 0;
    SET GLOBAL thin_history_after_second = DEFAULT; SET GLOBAL disable_auto_compaction = true`);
  const { frontend, folder, storageUrl } = own.cluster;
  const catalog = connect(sqlitePath(frontend.dataDir));
  for (let n = 1; n <= 20; n++) {
    await sql(`INSERT INTO lagged VALUES (${n})`);
    if (n === 15) await backUp(catalog, `${folder}/lagging`, 0);
  }
  await sql('ADMIN COMPACT TABLE lagged');
  // As a compaction in the background leaves them, in the first minute of an hour ago.
  const committed_at_ms = raw<number>`${(Math.floor(Date.now() / 60_000) - 60) * 60_000} + version`;
  await catalog
    .transaction()
    .execute((tx) =>
      tx
        .updateTable('versions')
        .set({ committed_at_ms, may_thin: 1 })
        .where('table_id', '=', raw<number>`(select id from tables where name = 'lagged')`)
        .execute(),
    );
  await catalog.destroy();
  await sql('ADMIN CLEAN TRASH');

  const dataDir = `${folder}/lagged`;
  const words = [MAIN, 'catalog', 'restore', `${folder}/lagging`, '--data-dir', dataDir, '--storage', storageUrl];
  const { stdout } = await promisify(execFile)(process.execPath, words).catch((failure) => failure);
  expect(stdout).toMatch(/^missing\t.*^restorable\t1\td\.lagged\t/ms);
  await frontend.kill();
  frontend.spec.flags = ['--data-dir', dataDir];
  await frontend.start();
  await own.cluster.waitForBackend(own.cluster.backends[0]);
  await own.cluster.query('RESTORE TABLE d.lagged TO VERSION AS OF 1; INSERT INTO d.lagged VALUES (30)');
  expect(await own.cluster.query('SELECT n FROM d.lagged ORDER BY n')).toEqual([{ n: 1 }, { n: 30 }]);
});
