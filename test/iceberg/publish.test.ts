/** The catalog's protocol and upkeep. test/external/publish.test.ts has real readers check the rows. */
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { sql as raw } from 'kysely';
import { expect, test } from 'vitest';
import { backUp } from '../../src/cli/backup/back-up.ts';
import { restore } from '../../src/cli/backup/restore.ts';
import { type ContentFile, readManifest, readManifestList } from '../../src/common/iceberg/manifests.ts';
import type { IcebergSnapshot } from '../../src/common/iceberg/metadata.ts';
import { connect, sqlitePath } from '../../src/fe/catalog/connect.ts';
import { duckdb, useCluster } from '../load/support.ts';
import { footprintOf } from '../support/footprint.ts';
import { basic, callCatalog, loadTable } from '../support/iceberg-client.ts';
import { MAIN } from '../support/process.ts';
import { waitFor } from '../support/wait.ts';

const own = useCluster();
const { sql, rows } = own;

const call = (path: string, options?: RequestInit) => callCatalog(own.cluster.frontend, path, options);
const load = (name: string) => loadTable(own.cluster.frontend, 'd', name);
const latest = async (name: string) => (await load(name)).metadata.snapshots?.at(-1) as IcebergSnapshot;
const local = (path: string): string => path.slice('file://'.length);
const as = (authorization: string) => ({ headers: { authorization } });

async function filesOf({ 'manifest-list': list }: IcebergSnapshot): Promise<ContentFile[]> {
  const files: ContentFile[] = [];
  for await (const manifests of readManifestList(await readFile(local(list)), list)) {
    for (const { manifest_path: path, manifest_length } of manifests) {
      const bytes = await readFile(local(path));
      expect(BigInt(bytes.length)).toBe(manifest_length);
      for await (const entries of readManifest(bytes, path)) files.push(...entries.map((entry) => entry.data_file));
    }
  }
  return files;
}

/** Of the column `n`, by DuckDB. */
async function sumOf(snapshot: IcebergSnapshot): Promise<number> {
  const files = await filesOf(snapshot);
  const paths = (content: number) =>
    files.filter((file) => file.content === content).map((file) => `'${local(file.file_path)}'`);
  const deletes = `ANTI JOIN read_parquet([${paths(1)}]) ON file_path = 'file://' || d.filename AND pos = d.file_row_number`;
  const [[sum]] =
    await duckdb(`SELECT sum(n) FROM read_parquet([${paths(0)}], filename = true, file_row_number = true) d
    ${paths(1).length > 0 ? deletes : ''}`);
  return Number(sum);
}

async function madeFor(name: string): Promise<string[]> {
  return readdir(join(local((await load(name)).metadata.location), 'iceberg'));
}

async function inCatalog(...statements: string[]): Promise<void> {
  const catalog = connect(sqlitePath(own.cluster.frontend.dataDir));
  for (const statement of statements) await catalog.transaction().execute((tx) => raw.raw(statement).execute(tx));
  await catalog.destroy();
}

test('it takes passwords and tokens, for as long as the password holds', async () => {
  await sql("CREATE USER ann IDENTIFIED BY 'a:b c'");
  const ask = (form: Record<string, string>, authorization = '') =>
    call('oauth/tokens', { method: 'POST', body: new URLSearchParams(form), ...as(authorization) });
  const grant = { grant_type: 'client_credentials' };
  const { body } = await ask({ ...grant, client_id: 'ann', client_secret: 'a:b c' });
  expect(body).toMatchObject({ token_type: 'bearer', expires_in: 3600 });
  const exchange = { grant_type: 'urn:ietf:params:oauth:grant-type:token-exchange' };
  const others = [
    await ask({ ...exchange, subject_token: body.access_token }, `Bearer ${body.access_token}`),
    await ask({ ...exchange, subject_token: 'expired' }, basic('ann:a:b c')),
    await ask(grant, basic('ann:a:b c')),
  ];
  for (const { access_token } of [body, ...others.map((other) => other.body)]) {
    expect((await call('config', as(`Bearer ${access_token}`))).status).toBe(200);
  }
  const refused = { status: 401, body: { error: 'invalid_client' } };
  expect(await ask({ ...grant, client_id: 'ann', client_secret: 'wrong' })).toMatchObject(refused);
  expect(await ask({ ...exchange, subject_token: 'x' })).toMatchObject(refused);
  expect(await ask(grant)).toMatchObject(refused);
  expect((await ask({ grant_type: 'password' })).status).toBe(400);
  await sql("ALTER USER ann IDENTIFIED BY 'new'");
  for (const authorization of ['', 'Bearer x', `Bearer ${body.access_token}`]) {
    expect((await call('config', as(authorization))).body.error).toMatchObject({ code: 401 });
  }
  expect((await call('config', { headers: { origin: 'http://localhost' } })).status).toBe(403);
});

test('it shows what the user may select, refuses the rest by name, and changes nothing', async () => {
  await sql(`CREATE DATABASE shop; CREATE DATABASE hidden; CREATE TABLE shop.open AS SELECT 1 AS n;
    CREATE TABLE shop.closed AS SELECT 1 AS n; CREATE VIEW shop.shown AS SELECT 1 AS n; CREATE USER bob IDENTIFIED BY 'b';
    GRANT SELECT_PRIV ON shop.open TO bob; GRANT SELECT_PRIV ON shop.shown TO bob; GRANT LOAD_PRIV ON shop.closed TO bob;
    GRANT USAGE_PRIV ON COMPUTE GROUP default_compute_group TO bob`);
  const bob = (path: string, method = 'GET') => call(path, { method, ...as(basic('bob:b')) });
  expect((await bob('namespaces')).body).toEqual({ namespaces: [['shop']] });
  expect((await bob('namespaces?parent=shop')).body).toEqual({ namespaces: [] });
  expect((await bob('namespaces/shop/tables')).body).toEqual({ identifiers: [{ namespace: ['shop'], name: 'open' }] });
  const { body } = await bob('namespaces/shop/tables/open');
  expect(body.config).toEqual({});
  expect(JSON.parse(await readFile(local(body['metadata-location']), 'utf8'))).toEqual(body.metadata);
  expect((await bob('namespaces/shop/tables/open', 'HEAD')).status).toBe(204);
  for (const [path, method, status, message] of [
    ['namespaces/shop/tables/closed', 'GET', 403, 'SELECT_PRIV ON shop.closed'],
    ['namespaces/shop/tables/absent', 'GET', 403, 'SELECT_PRIV ON shop.absent'],
    ['namespaces/hidden/tables', 'GET', 403, 'hidden'],
    ['namespaces/shop/tables/shown', 'GET', 404, "'shop.shown' is a view"],
    ['namespaces/shop/tables/open', 'DELETE', 403, 'read-only'],
    ['namespaces/shop/tables/open', 'POST', 403, 'read-only'],
    ['namespaces/shop/views', 'GET', 404, 'no such endpoint'],
  ] as const) {
    expect((await bob(path, method)).body.error, path).toMatchObject({
      code: status,
      message: expect.stringContaining(message),
    });
  }
  expect((await call('namespaces/absent/tables/t')).body.error.type).toBe('NoSuchTableException');
  expect((await call('namespaces/absent')).body.error.type).toBe('NoSuchNamespaceException');
  expect(
    await rows(
      "SELECT workload_group FROM information_schema.audit_log WHERE `sql` = 'ICEBERG LOAD TABLE `shop`.`open`'",
    ),
  ).toContainEqual(['normal']);
});

test('a table that a policy or a grant of columns restricts is refused, and not listed', async () => {
  const names = ['filtered', 'masked', 'partial'];
  await sql(`CREATE DATABASE guarded; ${names.map((name) => `CREATE TABLE guarded.${name} AS SELECT 1 AS n, 'a' AS s;`).join('')}
    CREATE USER cat IDENTIFIED BY 'c'; GRANT USAGE_PRIV ON COMPUTE GROUP default_compute_group TO cat;
    GRANT SELECT_PRIV ON guarded.filtered TO cat; GRANT SELECT_PRIV ON guarded.masked TO cat; GRANT SELECT_PRIV(n) ON guarded.partial TO cat;
    CREATE ROW POLICY few ON guarded.filtered AS PERMISSIVE TO cat USING (n > 1);
    CREATE DATA MASK POLICY hide ON guarded.masked.s TO cat USING MASK_REDACT`);
  expect((await call('namespaces/guarded/tables', as(basic('cat:c')))).body).toEqual({ identifiers: [] });
  for (const name of names) {
    const { error } = (await call(`namespaces/guarded/tables/${name}`, as(basic('cat:c')))).body;
    expect(error).toMatchObject({ code: 403, message: expect.stringContaining(`guarded.${name}`) });
  }
  expect((await call('namespaces/%40system/tables/query_history')).status).toBe(404);
});

test('a commit makes only what it changed, and a restart makes nothing', { timeout: 300_000 }, async () => {
  await sql(`CREATE TABLE parted (day INT, n INT) AUTO PARTITION BY LIST (day) (); SET GLOBAL iceberg_snapshot_keep_second = 2000000000;
    INSERT INTO parted SELECT number % 600, number FROM NUMBERS(1200); DELETE FROM parted WHERE n < 20`);
  expect(await sumOf(await latest('parted'))).toBe(719_400 - 190);
  let made = await madeFor('parted');
  const madeBy = async (statement: string) => {
    await sql(statement);
    const before = made;
    made = await madeFor('parted');
    return made.flatMap((name) => (before.includes(name) ? [] : name.slice(37))).sort();
  };
  expect(await madeBy('DELETE FROM parted WHERE n = 100')).toEqual([
    'deletes.parquet',
    'list.avro',
    'manifest.avro',
    'metadata.json',
  ]);
  await own.cluster.frontend.kill();
  await own.cluster.frontend.start();
  await own.cluster.waitForBackend(own.cluster.backends[0]);
  expect(await madeBy('USE d; SET GLOBAL iceberg_snapshot_keep_second = DEFAULT')).toEqual([]);
  const all = await Promise.all([1, 2, 3].map(() => load('parted')));
  expect(new Set(all.map((loaded) => loaded['metadata-location'])).size).toBe(1);
});

test('it lists the versions that were loaded, and logs only those with none missing between', async () => {
  await sql('CREATE TABLE past (n INT)');
  expect((await load('past')).metadata).toMatchObject({ 'current-snapshot-id': -1, snapshots: [] });
  for (const n of [1, 2, 3, 4]) {
    await sql(`INSERT INTO past VALUES (${n})`);
    if (n !== 2) await load('past');
  }
  const { snapshots = [], 'snapshot-log': log = [] } = (await load('past')).metadata;
  expect(await Promise.all(snapshots.map(sumOf))).toEqual([1, 6, 10]);
  expect(log.map((entry) => entry['snapshot-id'])).toEqual([3, 4]);
  await sql('ALTER TABLE past ADD COLUMN m INT');
  expect((await load('past')).metadata.snapshots).toMatchObject([{ 'snapshot-id': 4, 'schema-id': 1 }]);
});

test('files that a reader would misread are rewritten, or else the table is refused', async () => {
  await sql('CREATE TABLE grown AS SELECT number AS k FROM NUMBERS(10); ALTER TABLE grown ADD COLUMN n INT DEFAULT 2');
  await expect(load('grown')).rejects.toThrow(/400.*column 'n'.*ADMIN COMPACT TABLE `d`.`grown`/);
  await sql('ADMIN COMPACT TABLE grown');
  expect(await sumOf(await latest('grown'))).toBe(20);
  await sql('ALTER TABLE grown MODIFY COLUMN n DOUBLE; SET GLOBAL disable_auto_compaction = false');
  const [snapshot] = await Promise.all([latest('grown'), latest('grown')]);
  await sql('SET GLOBAL disable_auto_compaction = true');
  const [{ file_path }] = await filesOf(snapshot);
  expect(await duckdb(`SELECT DISTINCT typeof(n) FROM '${local(file_path)}'`)).toEqual([['DOUBLE']]);
});

test('a snapshot outlives thinning, compaction and DROP, and then everything goes', async () => {
  await sql('CREATE TABLE held (k INT, n INT) PRIMARY KEY (k); SET GLOBAL disable_auto_compaction = false');
  let count = 0;
  const snapshot = await waitFor('a snapshot with inline files', async () => {
    // As one script, since a pause between two inserts would end the stream.
    await sql(Array.from({ length: 40 }, () => `INSERT INTO held VALUES (${count++}, 1), (0, 1)`).join(';'));
    const loaded = await latest('held');
    return (await filesOf(loaded)).some((file) => file.content === 0 && file.file_path.includes('/iceberg/')) && loaded;
  });
  const total = count;
  for (let more = 0; more < 30; more++) await sql(`INSERT INTO held VALUES (${count++}, 1)`);
  const folder = local(snapshot['manifest-list']).replace(/\/iceberg\/.*/, '');
  await sql('SET GLOBAL disable_auto_compaction = true; ADMIN COMPACT TABLE held');
  await inCatalog(`update versions set committed_at_ms = ${Date.now() - 600_000} + version`);
  await sql('SET GLOBAL catalog_trash_expire_second = 0');
  await waitFor('the inline files to go', async () => {
    await sql('ADMIN CLEAN TRASH');
    return (await footprintOf(own.cluster)).inlineFiles === 0;
  });
  await expect(sql(`SELECT * FROM held FOR VERSION AS OF ${snapshot['snapshot-id']}`)).rejects.toThrow(/version/i);
  expect(await sumOf(snapshot)).toBe(total);

  const last = await latest('held');
  await sql('DROP TABLE held FORCE');
  await sleep(5);
  await sql('ADMIN CLEAN TRASH');
  expect([await sumOf(snapshot), await sumOf(last)]).toEqual([total, count]);
  const ofTable = `table_id = ${folder.split('/').at(-1)}`;
  await inCatalog(
    `update published_snapshots set expires_at_ms = 1 where ${ofTable}`,
    `update files set changed_at_ms = 1 where ${ofTable}`,
  );
  await waitFor('its files to go', async () => {
    await sql('ADMIN CLEAN TRASH');
    return !existsSync(folder) || (await readdir(folder, { recursive: true })).every((name) => !name.includes('.'));
  });
  await sql('SET GLOBAL catalog_trash_expire_second = DEFAULT');
});

test('what has expired goes without a grace period, and is made again', async () => {
  await sql('CREATE TABLE brief AS SELECT number AS n FROM NUMBERS(5); DELETE FROM brief WHERE n = 1');
  await sql('SET GLOBAL iceberg_snapshot_keep_second = 1');
  const { 'manifest-list': list } = await latest('brief');
  await waitFor('clean-up', () => sql('ADMIN CLEAN TRASH').then(() => !existsSync(local(list))));
  await sql('SET GLOBAL iceberg_snapshot_keep_second = DEFAULT');
  expect(await sumOf(await latest('brief'))).toBe(9);
});

test('a restored catalog trusts none of the files that were made for readers', async () => {
  const { folder, frontend, storageUrl } = own.cluster;
  const check = [MAIN, 'catalog', 'check', '--data-dir', frontend.dataDir, '--storage', storageUrl];
  expect((await promisify(execFile)(process.execPath, check)).stdout).not.toContain('/iceberg/');
  const [catalog, restored] = [connect(sqlitePath(frontend.dataDir)), connect(join(folder, 'restored.db'))];
  await backUp(catalog, join(folder, 'backup'));
  await restore(restored, join(folder, 'backup'));
  const counts = raw`select (select count(*) from published_snapshots) + count(content_id) as count from files`;
  expect((await counts.execute(catalog)).rows).not.toEqual([{ count: 0 }]);
  expect((await counts.execute(restored)).rows).toEqual([{ count: 0 }]);
  await Promise.all([catalog.destroy(), restored.destroy()]);
});
