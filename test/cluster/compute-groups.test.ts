import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import type { Connection } from 'mysql2/promise';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { duckdb } from '../load/support.ts';
import { type BackendProcess, startCluster, type TestCluster } from '../support/cluster.ts';
import { createNumbers, NUMBERS_SUM, STALLED_ROWS, stallQuery } from '../support/stalled-query.ts';
import { streamLoad } from '../support/stream-load.ts';
import { waitFor } from '../support/wait.ts';

// The tests follow one cluster through its life, in order.
let cluster: TestCluster;
let etl: BackendProcess;
let bi: BackendProcess;
let otherBi: BackendProcess;

const add = (address: string, group: string) =>
  cluster.query(`ALTER SYSTEM ADD BACKEND '${address}' PROPERTIES ("tag.compute_group_name" = "${group}")`);
const groups = async () => (await cluster.query('SHOW COMPUTE GROUPS')).map((row) => Object.values(row));

/** Runs a query and gives the BEs whose counters it moved. */
async function workersOf(client: Connection, among = cluster.backends): Promise<BackendProcess[]> {
  const counts = () => Promise.all(among.map((backend) => backend.metric('bulkhead_be_fragments_total')));
  const before = await counts();
  expect((await client.query('SELECT SUM(n) AS total FROM my_db.numbers'))[0]).toEqual([{ total: NUMBERS_SUM }]);
  const after = await counts();
  return among.filter((_, index) => after[index] > before[index]);
}

beforeAll(async () => {
  cluster = await startCluster({ backends: [{}, { register: false }, { register: false }] });
  [etl, bi, otherBi] = cluster.backends;
  // A merge's fragments would be taken for those of a query.
  await cluster.query('SET GLOBAL disable_auto_compaction = true');
  await createNumbers(cluster);
  await cluster.query(`CREATE USER etl_user; CREATE USER bi_user; CREATE ROLE staff;
    GRANT SELECT_PRIV, LOAD_PRIV ON my_db.* TO ROLE staff; GRANT staff TO etl_user; GRANT staff TO bi_user`);
});
afterAll(() => cluster.stop());

test('ADD BACKEND moves an untagged BE, and works before or after a BE starts', async () => {
  await otherBi.kill();
  await add(etl.address, 'etl');
  await add(bi.address, 'bi');
  await add(otherBi.address, 'bi');
  expect(await cluster.backendRow(bi)).toMatchObject({ Alive: 'true', ComputeGroup: 'bi' });
  expect(await cluster.backendRow(otherBi)).toMatchObject({ Alive: 'false', HttpPort: -1 });
  await otherBi.start();
  await cluster.waitForBackend(otherBi);
  await cluster.query(`
    GRANT USAGE_PRIV ON COMPUTE GROUP etl TO 'etl_user';
    GRANT USAGE_PRIV ON COMPUTE GROUP bi  TO 'bi_user';
    SET PROPERTY FOR 'etl_user' 'default_compute_group' = 'etl';
    SET PROPERTY FOR 'bi_user'  'default_compute_group' = 'bi';
    USE my_db@bi;`);
  expect(await cluster.query('SHOW COMPUTE GROUPS')).toEqual([
    { Name: 'etl', IsCurrent: 'false', Users: 1, Backends: 1 },
    { Name: 'bi', IsCurrent: 'true', Users: 1, Backends: 2 },
  ]);
});

test('a BE is in one group, however its address is spelled', async () => {
  await expect(add(`localhost:${etl.ports.port}`, 'bi')).rejects.toThrow('already in another compute group');
  await expect(add('no port', 'bi')).rejects.toThrow("expected 'host:port'");
  const tagged = `ALTER SYSTEM ADD BACKEND '${etl.address}' PROPERTIES ("tag.location" = "a")`;
  await expect(cluster.query(tagged)).rejects.toThrow('integrated mode');
  expect(await cluster.query('SHOW BACKENDS')).toHaveLength(3);
});

test('work stays in its group, and a write in one is seen by the next query in another', async () => {
  const [writer, reader] = await Promise.all(['etl_user', 'bi_user'].map((user) => cluster.connect({ user })));
  expect(await workersOf(writer)).toEqual([etl]);
  const before = await etl.metric('bulkhead_be_fragments_total');
  await reader.query('INSERT INTO my_db.numbers VALUES (0)');
  expect(await workersOf(reader)).not.toContain(etl);
  expect(await etl.metric('bulkhead_be_fragments_total')).toBe(before);
  expect((await writer.query('SELECT COUNT(*) AS zeros FROM my_db.numbers WHERE n = 0'))[0]).toEqual([{ zeros: 2 }]);
});

test('a group is chosen by USE, at connect, or else by age', async () => {
  const client = await cluster.connect();
  expect(await workersOf(client)).toEqual([etl]);
  await client.query('USE @bi');
  expect(await workersOf(client)).not.toContain(etl);
  await client.query('USE @etl');
  expect(await workersOf(client)).toEqual([etl]);
  expect(await workersOf(await cluster.connect({ database: 'my_db@etl' }))).toEqual([etl]);
  await expect(client.query('USE missing@bi')).rejects.toMatchObject({ errno: 1049 });
  await expect(client.query('USE @missing')).rejects.toThrow("Compute group 'missing' does not exist");
  expect(await workersOf(client)).toEqual([etl]);
});

test('a changed default waits for a reconnect, while a revoke stops the next statement', async () => {
  const client = await cluster.connect({ user: 'etl_user' });
  await expect(client.query("SET PROPERTY 'default_compute_group' = 'bi'")).rejects.toThrow('GRANT USAGE_PRIV');
  await cluster.query('GRANT USAGE_PRIV ON COMPUTE GROUP bi TO etl_user');
  await client.query("SET PROPERTY 'default_compute_group' = 'bi'");
  expect(await workersOf(client)).toEqual([etl]);
  const later = await cluster.connect({ user: 'etl_user' });
  expect(await workersOf(later)).not.toContain(etl);

  await cluster.query('REVOKE USAGE_PRIV ON COMPUTE GROUP bi FROM etl_user');
  await expect(workersOf(later)).rejects.toThrow(
    "(the user's default). An administrator can run: GRANT USAGE_PRIV ON COMPUTE GROUP 'bi' TO 'etl_user'@'%'",
  );
  await client.query("SET PROPERTY 'default_compute_group' = 'etl'");
});

test('a new user may use and see no group', async () => {
  await cluster.query("CREATE USER newcomer DEFAULT ROLE 'staff'");
  const client = await cluster.connect({ user: 'newcomer' });
  await expect(workersOf(client)).rejects.toThrow("'newcomer'@'%' may not use any compute group");
  await expect(client.query('INSERT INTO my_db.numbers VALUES (0)')).rejects.toThrow('may not use any');
  await expect(cluster.connect({ user: 'newcomer', database: '@bi' })).rejects.toMatchObject({ errno: 1227 });
  expect((await client.query('SHOW COMPUTE GROUPS'))[0]).toEqual([]);
});

test('a rename keeps grants, defaults and open sessions', async () => {
  const open = await cluster.connect({ user: 'etl_user' });
  await expect(cluster.query('ALTER SYSTEM RENAME COMPUTE GROUP etl bi')).rejects.toThrow('already exists');
  await cluster.query('ALTER SYSTEM RENAME COMPUTE GROUP etl batch');
  expect(await workersOf(open)).toEqual([etl]);
  expect(await workersOf(await cluster.connect({ user: 'etl_user' }))).toEqual([etl]);
  expect((await groups())[0]).toEqual(['batch', 'false', 1, 1]);
});

test("a dead group is an error, and the catalog's assignment outlives restarts of both sides", async () => {
  await etl.kill();
  await cluster.waitForBackend(etl, 'dead');
  await expect(workersOf(await cluster.connect({ user: 'etl_user' }), [bi])).rejects.toThrow(
    "'batch' has no live backend",
  );
  await cluster.frontend.kill();
  etl.spec.flags = ['--compute-group', 'bi'];
  await Promise.all([etl.start(), cluster.frontend.start()]);
  await cluster.waitForBackend(etl);
  expect(await workersOf(await cluster.connect({ user: 'etl_user' }))).toEqual([etl]);
});

test('DECOMMISSION lets running work finish, then leaves the group listed and empty', async () => {
  const running = await stallQuery(await cluster.connect({ user: 'etl_user' }));
  const parquet = join(cluster.folder, 'zero.parquet');
  await duckdb(`COPY (SELECT 0 AS n) TO '${parquet}'`);
  const body = new PassThrough();
  const load = streamLoad(cluster, 'my_db.numbers', body, { user: 'etl_user:', format: 'parquet' });
  await once(body, 'resume');
  await cluster.query(`ALTER SYSTEM DECOMMISSION BACKEND '${etl.address}'`);
  const client = await cluster.connect({ user: 'etl_user' });
  await expect(workersOf(client)).rejects.toThrow("Compute group 'batch'");
  expect(await cluster.backendRow(etl)).toMatchObject({ SystemDecommissioned: 'true' });
  expect(await running.finish()).toBeGreaterThanOrEqual(STALLED_ROWS);
  body.end(await readFile(parquet));
  expect(await load).toMatchObject({ Status: 'Success', NumberLoadedRows: 1 });
  await cluster.waitForBackend(etl, 'removed');
  expect((await groups())[0]).toEqual(['batch', 'false', 1, 0]);
  await expect(workersOf(client)).rejects.toThrow("'batch' has no backends");
});

test('a removed BE cannot register again, but ADD BACKEND readmits it', async () => {
  await waitFor('the refusal', () => etl.output.includes('was removed from the cluster'));
  expect(await cluster.backendRow(etl)).toBeUndefined();
  await add(etl.address, 'batch');
  expect(await workersOf(await cluster.connect({ user: 'etl_user' }))).toEqual([etl]);
});

test('DROP is immediate, and CANCEL DECOMMISSION puts a BE back to work', async () => {
  const client = await cluster.connect({ user: 'bi_user' });
  await cluster.query(`ALTER SYSTEM DROP BACKEND '${(await cluster.backendRow(bi))?.BackendId}'`);
  expect(await workersOf(client)).toEqual([otherBi]);
  await cluster.query(
    `ALTER SYSTEM DECOMMISSION BACKEND '${otherBi.address}'; CANCEL DECOMMISSION BACKEND '${otherBi.address}'`,
  );
  await cluster.waitForBackend(otherBi);
  expect(await workersOf(client)).toEqual([otherBi]);
});

test('removing a whole group leaves the data, and a default that named it says so', async () => {
  await expect(cluster.query('DROP COMPUTE GROUP bi')).rejects.toThrow('still has backends');
  await cluster.query(`ALTER SYSTEM DROP BACKEND '${otherBi.address}'; DROP COMPUTE GROUP bi`);
  await expect(workersOf(await cluster.connect({ user: 'bi_user' }))).rejects.toThrow(
    "Compute group 'bi', the default of 'bi_user'@'%', was removed",
  );
  expect(await workersOf(await cluster.connect({ user: 'etl_user' }))).toEqual([etl]);
});
