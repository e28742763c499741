import { execFile } from 'node:child_process';
import { mkdir, readdir, readFile, stat, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { backUp } from '../../src/cli/backup/back-up.ts';
import { restore } from '../../src/cli/backup/restore.ts';
import { connect } from '../../src/fe/catalog/connect.ts';
import { listHolds } from '../../src/fe/catalog/holds.ts';
import { holdsCluster, migrate } from '../../src/fe/catalog/migrate.ts';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { MAIN } from '../support/process.ts';
import { streamLoad } from '../support/stream-load.ts';
import { waitFor } from '../support/wait.ts';

/** More than one batch of a backup, in a table whose key has several columns. */
const GRANTS = 600;

/** `newDatabase` gives the URL of an empty PostgreSQL database. Without it the catalogs are in SQLite. */
export function backupSuite(newDatabase?: (name: string) => Promise<string>) {
  let cluster: TestCluster;
  let original: string[];
  let restored: string[];
  let file: string;
  let loaded = 0;
  let deletedWhileHeld = 0;
  let loadedAround: { before: number; after: number };

  const inFolder = (name: string) => join(cluster.folder, name);
  const flagsFor = async (name: string) =>
    newDatabase ? ['--catalog', await newDatabase(name)] : ['--data-dir', inFolder(name)];
  const open = ([, where]: string[]) => connect(newDatabase ? where : join(where, 'catalog.db'));
  const storedFiles = async () =>
    (await readdir(fileURLToPath(cluster.storageUrl), { recursive: true })).filter((key) => key.endsWith('.parquet'));
  const load = (batch: number) => streamLoad(cluster, 'd.t', `${batch}\n${batch}`, { label: `batch-${batch}` });
  const count = async () =>
    (await cluster.query('SELECT /*+ SET_VAR(disable_file_cache = true) */ COUNT(n) AS n, MAX(n) AS last FROM d.t'))[0];

  function catalog(...words: string[]): Promise<{ code: unknown; output: string }> {
    return new Promise((resolve) =>
      execFile(process.execPath, [MAIN, 'catalog', ...words, '--storage', cluster.storageUrl], (error, out, err) =>
        resolve({ code: error?.code ?? 0, output: out + err }),
      ),
    );
  }

  const deletedFiles = () => cluster.frontend.metric('bulkhead_fe_deleted_files_total');

  /** The FE's own clean-up may get to the files first, so the statement's count would not do. */
  function cleanUpMoreThan(count: number) {
    return waitFor('clean-up', async () => {
      await cluster.query('ADMIN CLEAN TRASH');
      return (await deletedFiles()) > count;
    });
  }

  async function switchTo(flags: string[]) {
    await cluster.frontend.kill();
    cluster.frontend.spec.flags = flags;
    await cluster.frontend.start();
    await cluster.waitForBackend(cluster.backends[0]);
  }

  beforeAll(async () => {
    const frontendFlags = newDatabase ? await flagsFor('original') : [];
    cluster = await startCluster({ frontendFlags });
    original = newDatabase ? frontendFlags : ['--data-dir', cluster.frontend.dataDir];
    restored = await flagsFor('restored');
    file = inFolder('backup.gz');
    await cluster.query(`CREATE DATABASE d; CREATE TABLE d.t (n INT); CREATE TABLE d.other AS SELECT 1 AS n;
      CREATE TABLE d.kept AS SELECT 1 AS n;
      CREATE TABLE d.marked (n INT); INSERT INTO d.marked VALUES (1), (2); DELETE FROM d.marked WHERE n = 1;
      ALTER TABLE d.marked SET ("disable_auto_compaction" = "true");
      CREATE TABLE d.dropped AS SELECT 1 AS n; DROP TABLE d.dropped; CREATE VIEW d.v AS SELECT '🐢 "x"\\n' AS s;
      CREATE USER ann IDENTIFIED BY 'hush'; CREATE TENANT acme; GRANT TENANT acme TO ann; GRANT SELECT_PRIV ON d.* TO ann;
      CREATE ROW POLICY odd ON d.marked AS RESTRICTIVE TO ann USING (n % 2 = 1);
      CREATE DATA MASK POLICY blank ON d.v.s TO ROLE acme USING (CONCAT(s, '!'));
      CREATE RESOURCE GROUP etl TO (db = 'd') WITH ('cpu_weight' = '7'); SET GLOBAL disable_auto_compaction = true`);
    const db = open(original);
    const { id } = await db.selectFrom('principals').select('id').where('name', '=', 'ann').executeTakeFirstOrThrow();
    const grant = { principal_id: id, scope: 'data', object: 'd', privilege: 'SELECT' } as const;
    await db
      .insertInto('grants')
      .values(Array.from({ length: GRANTS }, (_, index) => ({ ...grant, member: `table_${index}` })))
      .execute();
    await db.destroy();
  });
  afterAll(() => cluster?.stop());

  test('a backup is taken, and the catalog checked, while loads run and none fails', async () => {
    let loading = true;
    const loader = (async () => {
      for (; loading; loaded++) expect(await load(loaded + 1)).toMatchObject({ Status: 'Success' });
    })();
    await waitFor('some loads', () => loaded >= 3);
    const before = loaded;
    expect(await catalog('backup', file, ...original)).toEqual({
      code: 0,
      output: expect.stringMatching(/^Hold \d+ keeps this backup's files from clean-up for 7d, until 20.*Z\.\n$/),
    });
    loadedAround = { before, after: loaded + 1 };
    const checked = await catalog('check', ...original);
    await waitFor('later loads', () => loaded > loadedAround.after);
    loading = false;
    await loader;
    expect(checked).toEqual({ code: 0, output: expect.stringMatching(/^The catalog is whole/) });
    expect((await stat(file)).mode & 0o777).toBe(0o600);
  });

  test('neither command overwrites anything', async () => {
    const db = open(original);
    await expect(backUp(db, file, 60_000)).rejects.toThrow('already exists');
    expect(await listHolds(db)).toHaveLength(1);
    await expect(restore(db, file)).rejects.toThrow('There is a catalog here already');
    await db.destroy();
    expect((await readdir(cluster.folder)).filter((name) => name.startsWith('backup'))).toEqual(['backup.gz']);
  });

  test('a damaged, foreign or newer backup restores nothing', async () => {
    const whole = await readFile(file);
    const db = connect(newDatabase ? restored[1] : ':memory:');
    for (const [contents, complaint] of [
      [whole.subarray(0, -4), 'not a usable catalog backup'],
      [Buffer.from(whole).fill(0, whole.length - 8, whole.length - 4), 'not a usable catalog backup'],
      ['SQLite format 3', 'not a usable catalog backup'],
      [gzipSync('{}\n'), 'not in the format'],
      [gzipSync(String(gunzipSync(whole)).replace('"catalogVersion":"', '$&9')), 'written by a newer Bulkhead'],
    ] as const) {
      await writeFile(inFolder('bad.gz'), contents);
      await expect(restore(db, inFolder('bad.gz'))).rejects.toThrow(complaint);
      expect(await holdsCluster(db)).toBe(false);
    }
    await db.destroy();
  });

  test('a restored catalog has one moment of the past, with its accounts, groups and labels', async () => {
    await cluster.query('RECOVER TABLE d.dropped; ADMIN COMPACT TABLE d.t');
    const { code, output } = await catalog('restore', file, ...restored);
    expect([code, output]).toEqual([0, expect.stringMatching(/does not list: \d+\.\nThe catalog is whole/)]);
    await switchTo(restored);
    const { n, last } = await count();
    expect(n).toBe(2 * last);
    expect(last).toBeGreaterThanOrEqual(loadedAround.before);
    expect(last).toBeLessThanOrEqual(loadedAround.after);
    expect(await load(last)).toMatchObject({ ExistingJobStatus: 'FINISHED' });
    expect(await load(last + 1)).toMatchObject({ Status: 'Success' });

    expect(await cluster.query('SELECT n FROM d.marked')).toEqual([{ n: 2 }]);
    const ann = await cluster.connect({ user: 'ann', password: 'hush' });
    expect((await ann.query('SELECT s FROM d.v'))[0]).toEqual([{ s: '🐢 "x"\n!' }]);
    expect(await cluster.query('SHOW ROW POLICY FOR ann')).toMatchObject([{ WherePredicate: 'n % 2 = 1' }]);
    expect(JSON.stringify(await cluster.query('SHOW GRANTS FOR ann')).match(/table_\d+/g)).toHaveLength(GRANTS);
    expect(JSON.stringify(await cluster.query('SHOW RESOURCE GROUPS ALL'))).toMatch(/acme.*etl|etl.*acme/);
  });

  test('whatever is done with it, it deletes no file, and the newer catalog stays whole', async () => {
    const files = await storedFiles();
    await cluster.query('SET GLOBAL catalog_trash_expire_second = 0; TRUNCATE d.t; DROP TABLE d.other FORCE');
    await expect(cluster.query('ADMIN CLEAN TRASH')).rejects.toThrow('SET GLOBAL disable_clean_up = false');
    expect(await storedFiles()).toEqual(files);
    await switchTo(original);
    expect(await count()).toEqual({ n: 2 * loaded, last: loaded });
  });

  test("a hold keeps a backup's files past the grace period, and no later ones", async () => {
    // On PostgreSQL the FE has found that this catalog lacks what it wrote to the restored one.
    await cluster.query(`SET GLOBAL catalog_trash_expire_second = 0, GLOBAL disable_clean_up = false;
      DROP TABLE d.other FORCE; CREATE TABLE d.other AS SELECT 2 AS n`);
    await cleanUpMoreThan(0);
    expect(await catalog('restore', file, ...(await flagsFor('held')))).toMatchObject({ code: 0 });
  });

  test('holds are listed, expire and are dropped', async () => {
    expect(await catalog('backup', inFolder('brief.gz'), '--hold', '1s', ...original)).toMatchObject({ code: 0 });
    const db = open(original);
    await waitFor('the hold to expire', async () => (await listHolds(db)).length === 1).finally(() => db.destroy());
    const [id, from, until, path] = (await catalog('holds', ...original)).output.split('\t');
    expect([Date.parse(until) - Date.parse(from), path]).toEqual([7 * 86_400_000, `${file}\n`]);
    deletedWhileHeld = await deletedFiles();
    expect(await catalog('drop-hold', id, ...original)).toMatchObject({ code: 0 });
    expect(await catalog('drop-hold', id, ...original)).toEqual({
      code: 1,
      output: expect.stringContaining('no hold'),
    });
  });

  test('the backup of a catalog from before holds says that it has none', async () => {
    const old = await flagsFor('old');
    if (!newDatabase) await mkdir(old[1]);
    const db = open(old);
    await migrate(db, '050-table-revisions');
    await db.insertInto('cluster').values({ singleton: 1, cluster_id: 'old', counter: 1 }).execute();
    await db.destroy();
    const { output } = await catalog('backup', inFolder('old.gz'), ...old);
    const [, until] = /cannot hold files.*NO hold: clean-up may delete its files after (\S+)/s.exec(output) ?? [];
    expect(Math.round((Date.parse(until) - Date.now()) / 3_600_000)).toBe(24);
  });

  test('a backup that has outlived its hold is restored, and its losses are named', async () => {
    await cleanUpMoreThan(deletedWhileHeld);
    const late = await flagsFor('late');
    const { code, output } = await catalog('restore', file, ...late);
    expect([code, output]).toEqual([
      2,
      expect.stringMatching(/^missing\ttables\/.*\td\.t$.*NOT whole.*, in (d\.other, d\.t|d\.t, d\.other)\.$/ms),
    ]);

    await switchTo(late);
    await expect(count()).rejects.toThrow(/tables\/\d+\/.*\.parquet/);
    expect(await cluster.query('SELECT n FROM d.kept')).toEqual([{ n: 1 }]);
    // Once clean-up is on again, it still leaves alone what was written after the backup.
    await cluster.query(`DROP TABLE d.t; RECOVER TABLE d.dropped;
      SET GLOBAL catalog_trash_expire_second = 0, GLOBAL disable_clean_up = false; ADMIN CLEAN TRASH`);
    await switchTo(original);
    expect(await count()).toEqual({ n: 2 * loaded, last: loaded });
  });

  test('a file that was cut short counts as missing', async () => {
    for (const key of await storedFiles()) await truncate(join(fileURLToPath(cluster.storageUrl), key), 10);
    const { code, output } = await catalog('check', ...original);
    expect([code, output]).toEqual([2, expect.stringMatching(/^unlisted\t.*\t10$.*lacks (\d+) of its \1 files/ms)]);
  });

  test.runIf(newDatabase)('a catalog moves between PostgreSQL and SQLite unchanged', async () => {
    const rowsIn = async (path: string) =>
      String(gunzipSync(await readFile(path)))
        .trim()
        .split('\n')
        .slice(1)
        .flatMap((line) => JSON.parse(line).rows.map((row) => JSON.stringify(row)));
    const copies: string[] = [];
    for (const location of [inFolder('moved.db'), await newDatabase?.('moved_back')] as string[]) {
      const db = connect(location);
      await restore(db, copies.at(-1) ?? file);
      copies.push(inFolder(`copy-${copies.length}.gz`));
      await backUp(db, copies.at(-1) as string);
      await db.destroy();
    }
    const [inSqlite, inPostgres] = await Promise.all(copies.map(rowsIn));
    expect(inSqlite.length).toBeGreaterThan(GRANTS);
    expect(inPostgres.toSorted()).toEqual(inSqlite.toSorted());
  });
}
