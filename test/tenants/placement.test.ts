import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { streamLoad } from '../support/stream-load.ts';
import { waitFor } from '../support/wait.ts';
import { rowsOf } from './support.ts';

let cluster: TestCluster;

beforeAll(async () => {
  cluster = await startCluster({ backends: ['bi'], frontendFlags: ['--audit-log-size', '100KB'] });
  await cluster.query(`CREATE DATABASE d; CREATE TABLE d.t (n INT); INSERT INTO d.t VALUES (1), (2);
    CREATE DATABASE e; CREATE TABLE e.t (n INT); CREATE ROLE readers; GRANT ALL ON *.* TO ROLE readers;
    GRANT USAGE_PRIV ON COMPUTE GROUP '%' TO ROLE readers`);
});

afterAll(() => cluster?.stop());

async function newUser(user) {
  await cluster.query(`CREATE USER ${user} DEFAULT ROLE readers`);
  return cluster.connect({ user });
}

const placed = async (client, sql = 'SELECT * FROM d.t') => (await rowsOf(client, `EXPLAIN ${sql}`))[1][0];
const audited = (where) => cluster.query(`SELECT * FROM information_schema.audit_log WHERE ${where}`);

describe('classifiers', () => {
  test('the heaviest that matches places a query, and EXPLAIN says why', async () => {
    const ann = await newUser('ann');
    expect(await placed(ann)).toBe('Workload group normal: nothing else places the query');
    await cluster.query(`CREATE RESOURCE GROUP by_user TO (user='ann') WITH ('mem_limit' = '20%');
      CREATE RESOURCE GROUP by_address TO (user='ann', source_ip='10.0.0.0/8'), (USER='ann', source_ip='127.0.0.0/8');
      CREATE RESOURCE GROUP by_db TO (db='e', user='ann')`);
    expect(await placed(ann)).toMatch(
      /by_address: classifier \(id=\d+, weight=2.125, user=ann, source_ip=127.0.0.0\/8\)/,
    );
    expect(await placed(ann, 'SELECT * FROM e.t')).toMatch(/group by_db: /);
    expect(await placed(ann, 'SELECT * FROM e.t, d.t x')).toMatch(/group by_address: /);

    const listed = await cluster.query('SHOW RESOURCE GROUP by_address');
    await cluster.query(`ALTER RESOURCE GROUP by_address DROP (${/id=(\d+)/.exec(listed[1].classifiers)[1]})`);
    expect(await placed(ann)).toMatch(/group by_user: /);
    await cluster.query("ALTER RESOURCE GROUP by_address ADD (user='ann', query_type IN ('insert'))");
    await ann.query('INSERT INTO d.t VALUES (3)');
    await ann.query('INSERT INTO e.t VALUES (3)');
    const loads = await audited("`user` = 'ann' AND `sql` LIKE 'INSERT%' ORDER BY `sql`");
    expect(loads.map((row) => row.WORKLOAD_GROUP)).toEqual(['by_address', 'by_db']);
  });

  test('a classifier of databases places DELETE, CREATE TABLE AS and Stream Load', async () => {
    const dot = await newUser('dot');
    await cluster.query(`CREATE DATABASE f; CREATE TABLE f.t (n INT); INSERT INTO f.t VALUES (1), (2), (3);
      CREATE RESOURCE GROUP of_f TO (db='f')`);
    await dot.query('DELETE FROM f.t WHERE n = 2');
    await dot.query('CREATE TABLE f.made AS SELECT 1 AS n');
    expect(await streamLoad(cluster, 'f.t', '4', { user: 'dot:' })).toMatchObject({ Status: 'Success' });
    const writes = await audited("`user` = 'dot' AND workload_group IS NOT NULL");
    expect(writes.map((row) => row.WORKLOAD_GROUP)).toEqual(['of_f', 'of_f', 'of_f']);
    await cluster.query('DROP RESOURCE GROUP of_f');
  });

  test('a classified user leaves the group only with a grant', async () => {
    const bob = await newUser('bob');
    await cluster.query("CREATE RESOURCE GROUP fenced TO (user='bob')");
    const hinted = (group) => placed(bob, `SELECT /*+ SET_VAR(workload_group='${group}') */ * FROM d.t`);
    await expect(hinted('normal')).rejects.toThrow(/USAGE_PRIV ON WORKLOAD GROUP 'normal'/);
    expect(await hinted('fenced')).toMatch(/group fenced: /);
    expect((await rowsOf(bob, 'SHOW RESOURCE GROUPS')).map(([name]) => name)).toEqual(['fenced']);
    await cluster.query("GRANT USAGE_PRIV ON WORKLOAD GROUP 'normal' TO bob");
    expect(await hinted('normal')).toBe('Workload group normal: the SET_VAR hint');
    expect(await rowsOf(bob, 'SELECT workload_group_name FROM information_schema.workload_group_privileges')).toEqual([
      ['normal'],
    ]);
  });

  test('a tie is warned of, and goes to the older rule', async () => {
    const cat = await newUser('cat');
    await cluster.query(
      "CREATE ROLE cats; GRANT cats TO cat; CREATE RESOURCE GROUP late; CREATE RESOURCE GROUP early TO (role='cats')",
    );
    const { info } = await cluster.query("ALTER RESOURCE GROUP late ADD (user='cat')");
    expect(info).toMatch(/user=cat\) ties with .*role=cats\) of group 'early'/);
    expect(await placed(cat)).toMatch(/group early: /);
    await cluster.query('CREATE RESOURCE GROUP OR REPLACE early');
    expect(await placed(cat)).toMatch(/group late: /);
  });

  test('a group with no classifiers is still listed', async () => {
    await cluster.query("CREATE RESOURCE GROUP bare TO (user='nobody'); ALTER RESOURCE GROUP bare DROP ALL");
    for (const listing of ['SHOW RESOURCE GROUPS', 'SHOW RESOURCE GROUPS ALL']) {
      expect(await cluster.query(`${listing} LIKE 'bare'`)).toMatchObject([{ classifiers: '(id=0, weight=0.0)' }]);
    }
  });
});

test.each([
  ["'mem_limit' = '0.07'", { memory_limit: '7%', enable_memory_overcommit: 'false' }],
  ["'memory_limit' = '12.5%'", { memory_limit: '12.5%', enable_memory_overcommit: 'true' }],
  ["'max_memory_percent' = '40', 'min_memory_percent' = '5%'", { max_memory_percent: '40%', min_memory_percent: '5%' }],
  ["'max_concurrency' = '3'", { max_concurrency: '3', max_queue_size: '1024', queue_timeout: '0' }],
  ["'max_queue_size' = '0', 'max_concurrency' = '3'", { max_concurrency: '3', max_queue_size: '0' }],
  ["'concurrency_limit' = '3'", { max_concurrency: '3', max_queue_size: '1024', queue_timeout: '300000' }],
  ["'max_queue_size' = '5', 'concurrency_limit' = '0'", { max_concurrency: '2147483647', max_queue_size: '5' }],
])('(%s) fills the one model', async (properties, shown) => {
  await cluster.query(`CREATE RESOURCE GROUP OR REPLACE spelled WITH (${properties})`);
  expect(await cluster.query('SHOW WORKLOAD GROUP spelled')).toMatchObject([shown]);
});

test.each([
  ["CREATE RESOURCE GROUP bad TO (db='missing')", /Unknown database/],
  ["CREATE RESOURCE GROUP bad TO (source_ip='10.0.0.0/33')", /source_ip cannot be/],
  ["CREATE RESOURCE GROUP bad TO (query_type IN ('delete'))", /'select' or 'insert'/],
  ["CREATE RESOURCE GROUP bad TO (user='a', user='b')", /given twice/],
  ["CREATE RESOURCE GROUP bad TO (plan_cpu_cost_range='[1, 2)')", /not supported/],
  ["ALTER RESOURCE GROUP default_wg ADD (user='a')", /can have none/],
  ['ALTER RESOURCE GROUP default_wg DROP (7)', /no classifier with id 7/],
  ["CREATE RESOURCE GROUP bad WITH ('mem_limit' = '20')", /above 0 and up to 1/],
  ["CREATE RESOURCE GROUP bad WITH ('mem_limit' = '20%', 'soft_memory_limit' = 'true')", /set the same limit/],
  ["CREATE RESOURCE GROUP bad WITH ('max_memory_percent' = '20', 'min_memory_percent' = '21')", /hard memory limit/],
  ["CREATE RESOURCE GROUP bad WITH ('max_concurrency' = '0')", /from 1 to 2147483647/],
  ["CREATE RESOURCE GROUP bad WITH ('queue_timeout' = '2147483648')", /from 0 to 2147483647/],
  ["CREATE TENANT bad PROPERTIES ('memory_quota' = '71%')", /from 1 to 70/],
  ['CREATE TENANT default_wg', /already exists/],
  ['CREATE TENANT readers', /Role 'readers' already exists/],
  ['GRANT TENANT readers TO root', /Tenant 'readers' does not exist/],
])('%s is refused', async (sql, message) => {
  await expect(cluster.query(sql)).rejects.toThrow(message);
  expect(await cluster.query("SHOW RESOURCE GROUPS LIKE 'bad'")).toEqual([]);
});

describe('tenants', () => {
  test("all of a user's work runs in the tenant's group, in later compute groups too", async () => {
    const dan = await newUser('dan');
    await cluster.query(`CREATE TENANT acme PROPERTIES ('cpu_quota' = '20', 'max_concurrency' = '4');
      GRANT TENANT acme TO dan; CREATE RESOURCE GROUP elsewhere TO (user='dan', db='d');
      ALTER TENANT acme PROPERTIES ('memory_quota' = '50%', 'soft_memory_limit' = 'false')`);
    await dan.query("SET workload_group = 'elsewhere'");
    expect(await placed(dan)).toBe("Workload group acme: the user's tenant");
    expect((await rowsOf(dan, 'SHOW TENANTS')).map((row) => row.slice(1))).toEqual([
      ['acme', '20', '50%', 'false', 4, 1024, 0, "'dan'@'%'", '100%', 0],
    ]);
    const later = await cluster.addBackend('later');
    await dan.query('USE @later');
    await dan.query('SELECT SUM(n) FROM d.t');
    expect(await later.metric('bulkhead_be_workload_cpu_seconds_total', { workload_group: 'acme' })).toBeGreaterThan(0);
    await expect(dan.query("ALTER TENANT acme PROPERTIES ('cpu_quota' = '100')")).rejects.toThrow(/ADMIN_PRIV/);
    await expect(dan.query('REVOKE TENANT acme FROM dan')).rejects.toThrow(/GRANT_PRIV/);
  });

  test('a user has one tenant, whose role and group go only together', async () => {
    const eve = await newUser('eve');
    await cluster.query(
      'CREATE TENANT one; CREATE TENANT two; CREATE TENANT IF NOT EXISTS two; GRANT TENANT one TO eve',
    );
    for (const sql of ['GRANT TENANT two TO eve', 'GRANT two TO eve', 'CREATE USER fay DEFAULT ROLE one, two']) {
      await expect(cluster.query(sql)).rejects.toThrow(/at most one tenant/);
    }
    for (const sql of ['DROP ROLE one', 'DROP WORKLOAD GROUP one', 'CREATE RESOURCE GROUP OR REPLACE one']) {
      await expect(cluster.query(sql)).rejects.toThrow(/DROP TENANT/);
    }
    await cluster.query('REVOKE TENANT one FROM eve; GRANT TENANT two TO eve');
    expect(await placed(eve)).toMatch(/group two: /);
    await cluster.query('DROP TENANT two; DROP TENANT IF EXISTS two; CREATE ROLE two');
    expect(await placed(eve)).toMatch(/group normal: /);
  });
});

describe('the audit log', () => {
  const folder = () => join(cluster.frontend.dataDir, 'audit');
  const written = async () => {
    const names = await readdir(folder());
    // A file can be rotated away meanwhile.
    return (await Promise.all(names.map((name) => readFile(join(folder(), name), 'utf8').catch(() => '')))).join('');
  };

  test('has a line for each statement, without its secrets', async () => {
    const gus = await newUser('gus');
    await gus.query('SELECT n\nFROM d.t WHERE n < 3');
    await gus.query("SET PASSWORD = 'hunter2'");
    await expect(gus.query("ALTER USER gus IDENTIFIED 'hunter2'")).rejects.toThrow(/syntax/);
    const lines = await waitFor('the lines', async () => {
      const own = (await written()).split('\n').filter((line) => line.includes('"user":"gus"') && line.endsWith('}'));
      return own.length === 3 && own;
    });
    const select = JSON.parse(lines.find((line) => line.includes('SELECT')));
    expect(select).toMatchObject({
      ...{ sql: 'SELECT n\nFROM d.t WHERE n < 3', client: '127.0.0.1', outcome: 'OK', return_rows: 2, queue_ms: 0 },
      ...{ compute_group: 'bi', workload_group: 'normal', backends: [cluster.backends[0].address] },
    });
    for (const field of ['cpu_ms', 'peak_memory_bytes', 'scan_rows', 'scan_bytes'])
      expect(select[field]).toBeGreaterThan(0);
    expect(lines.join()).not.toContain('hunter2');
    expect(await rowsOf(gus, 'SELECT `user`, outcome FROM information_schema.audit_log')).toEqual([
      ['gus', 'OK'],
      ['gus', 'OK'],
      ['gus', 'SYNTAX'],
    ]);
  });

  test('is rotated through ten files', async () => {
    for (let round = 0; round < 12; round++) {
      await cluster.query(`SELECT '${round}:${'x'.repeat(4000)}';`.repeat(3));
      await waitFor('the lines', async () => (await written()).includes(`'${round}:`));
    }
    expect((await readdir(folder())).length).toBeLessThanOrEqual(10);
    expect(await written()).not.toContain("'0:");
  });
});

test('classifiers and tenants survive a restart of the FE', async () => {
  const listings = () => cluster.query('SHOW TENANTS; SHOW RESOURCE GROUPS FOR bi');
  const before = await listings();
  await cluster.frontend.kill();
  await cluster.frontend.start();
  expect(await listings()).toEqual(before);
});
