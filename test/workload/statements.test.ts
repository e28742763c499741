import { availableParallelism } from 'node:os';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.ts';

let cluster: TestCluster;

beforeAll(async () => {
  cluster = await startCluster({ backends: ['bi', 'etl'] });
  await cluster.query('CREATE DATABASE d; CREATE TABLE d.t (n INT); INSERT INTO d.t VALUES (1), (2)');
});

afterAll(() => cluster?.stop());

const shown = async (name, scope = 'bi') => (await cluster.query(`SHOW RESOURCE GROUP ${name} FOR ${scope}`))[0];
const cpuOf = (group) =>
  cluster.backends[0].metric('bulkhead_be_workload_cpu_seconds_total', { workload_group: group });

test('each compute group has a normal group that can be altered but not dropped', async () => {
  await cluster.query("ALTER RESOURCE GROUP default_wg FOR etl WITH ('cpu_weight' = '40')");
  expect(await cluster.query("SHOW WORKLOAD GROUPS LIKE 'nor%'")).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ Name: 'normal', compute_group: 'bi', cpu_share: '1024', max_cpu_percent: '100%' }),
      expect.objectContaining({ Name: 'normal', compute_group: 'etl', cpu_share: '4096' }),
    ]),
  );
  const heavy = 'SELECT name, compute_group FROM information_schema.workload_groups WHERE cpu_share > 2000';
  expect((await cluster.query(heavy)).map(Object.values)).toEqual([['normal', 'etl']]);
  await expect(cluster.query('DROP WORKLOAD GROUP normal')).rejects.toThrow(/not allowed/);
  await expect(cluster.query('CREATE RESOURCE GROUP default_wg')).rejects.toThrow(/already exists/);
});

test('both spellings fill one record, and ALTER keeps what it does not name', async () => {
  await cluster.query(`CREATE WORKLOAD GROUP g FOR bi PROPERTIES ("CPU_SHARE" = "2048", 'cpu_hard_limit' = '30%')`);
  await cluster.query("ALTER RESOURCE GROUP g WITH ('min_cpu_percent' = '5')");
  await cluster.query("CREATE WORKLOAD GROUP IF NOT EXISTS g PROPERTIES ('cpu_share' = '1')");
  expect(await shown('g')).toMatchObject({ cpu_weight: '20', min_cpu_percent: '5%', max_cpu_percent: '30%' });
  await expect(shown('g', 'etl')).rejects.toThrow(/does not exist/);

  await cluster.query("CREATE RESOURCE GROUP OR REPLACE g WITH ('cpu_weight' = '2.5')");
  expect(await shown('g')).toMatchObject({ cpu_weight: '2.5', min_cpu_percent: '0%', max_cpu_percent: '100%' });
  await cluster.query('DROP RESOURCE GROUP g; DROP WORKLOAD GROUP IF EXISTS g');
  await expect(cluster.query('DROP RESOURCE GROUP g')).rejects.toThrow(/'g' does not exist in compute group 'bi'/);
});

test.each([
  ["bad WITH ('cpu_weight' = '0')", /from 1 to 1000/],
  ["bad WITH ('cpu_weight' = '1e2')", /from 1 to 1000/],
  ["bad WITH ('cpu_share' = '10001')", /from 1 to 10000/],
  ["bad WITH ('max_cpu_percent' = '0%')", /from 1 to 100/],
  ["bad WITH ('min_cpu_percent' = '60', 'max_cpu_percent' = '50')", /expected 0 to max_cpu_percent/],
  ["bad WITH ('cpu_weight' = '5', 'cpu_share' = '512')", /set the same limit/],
  ["bad WITH ('constructor' = '1')", /'constructor' is not supported/],
  ["bad WITH ('exclusive_cpu_cores' = '4096')", /expected 0 to \d+, since backend .* keep one core shared/],
  ["bad WITH ('exclusive_cpu_cores' = '1', 'min_cpu_percent' = '1')", /cannot have a min_cpu_percent/],
  ['bad FOR nowhere', /Compute group 'nowhere' does not exist/],
  ['`../bad`', /cannot be named/],
])('CREATE RESOURCE GROUP %s is refused', async (rest, message) => {
  await expect(cluster.query(`CREATE RESOURCE GROUP ${rest}`)).rejects.toThrow(message);
  expect(await cluster.query("SHOW RESOURCE GROUPS ALL LIKE '%bad'")).toEqual([]);
});

test('floors add up to at most 100 in one compute group', async () => {
  const create = (name, scope) =>
    cluster.query(`CREATE WORKLOAD GROUP ${name} FOR ${scope} PROPERTIES ('min_cpu_percent' = '60%')`);
  await create('floor1', 'bi');
  await create('floor2', 'etl');
  await expect(create('floor2', 'bi')).rejects.toThrow(/expected 0 to 40/);
});

test('the hint, then the session variable, chooses the group that is charged', async () => {
  await cluster.query('CREATE WORKLOAD GROUP by_session; CREATE WORKLOAD GROUP by_hint');
  const client = await cluster.connect({ database: 'd' });
  await client.query("SET resource_group = 'by_session'");
  await client.query("SELECT /*+ SET_VAR(workload_group='by_hint') */ SUM(n) FROM t");
  expect([await cpuOf('by_hint'), await cpuOf('by_session')].map(Math.sign)).toEqual([1, 0]);
  await client.query('INSERT INTO t VALUES (3)');
  expect(await cpuOf('by_session')).toBeGreaterThan(0);

  await cluster.query('DROP WORKLOAD GROUP by_session');
  await expect(client.query('SELECT SUM(n) FROM t')).rejects.toThrow(/'by_session' does not exist/);
  await client.query("SET workload_group = ''");
  await expect(client.query('SELECT SUM(n) FROM t')).resolves.toBeDefined();
});

test('a user may name only granted groups, and cannot leave a default for normal', async () => {
  await cluster.query(`CREATE WORKLOAD GROUP mine; CREATE WORKLOAD GROUP theirs; CREATE USER ann;
    GRANT SELECT_PRIV ON d.* TO ann; GRANT USAGE_PRIV ON COMPUTE GROUP bi TO ann;
    GRANT USAGE_PRIV ON WORKLOAD GROUP 'mine' TO ann`);
  const ann = await cluster.connect({ user: 'ann' });
  const runIn = (group) => ann.query(`SELECT /*+ SET_VAR(workload_group='${group}') */ SUM(n) FROM d.t`);
  await runIn('normal');
  await expect(runIn('theirs')).rejects.toThrow(/USAGE_PRIV ON WORKLOAD GROUP 'theirs'/);
  await expect(ann.query('DROP WORKLOAD GROUP mine')).rejects.toThrow(/ADMIN_PRIV/);
  expect((await ann.query('SHOW WORKLOAD GROUPS'))[0].map(({ Name }) => Name)).toEqual(['normal', 'mine']);

  await cluster.query("SET PROPERTY FOR 'ann' 'default_workload_group' = 'mine'");
  await runIn('');
  expect(await cpuOf('mine')).toBeGreaterThan(0);
  await expect(runIn('normal')).rejects.toThrow(/USAGE_PRIV ON WORKLOAD GROUP 'normal'/);
  await expect(cluster.query('DROP WORKLOAD GROUP mine')).rejects.toThrow(/is set for user 'ann'/);
});

test.skipIf(availableParallelism() < 2)('backends that overlap say that their cores are not exclusive', async () => {
  const created = await cluster.query("CREATE RESOURCE GROUP fast WITH ('cpu_weight'='0', 'exclusive_cpu_cores'='1')");
  expect(created.info).toContain(`not physically exclusive: ${cluster.backends[1].address} may run on the same CPUs`);
  expect((await cluster.backendRow(cluster.backends[0])).CpuCaveat).toContain(cluster.backends[1].address);
  const labels = { physically_exclusive: 'false' };
  expect(await cluster.backends[0].metric('bulkhead_be_cpu_isolation_info', labels)).toBe(1);
});

test('groups survive a restart of the FE', async () => {
  await cluster.query("CREATE RESOURCE GROUP lasting WITH ('cpu_weight' = '77')");
  const before = await shown('lasting');
  await cluster.frontend.kill();
  await cluster.frontend.start();
  expect(await shown('lasting')).toEqual(before);
});
