import { afterAll, beforeAll, expect, test } from 'vitest';
import { type FrontendProcess, ROOT_PASSWORD, startCluster, type TestCluster } from '../support/cluster.ts';
import { ConsoleClient } from '../support/console-client.ts';
import { startPostgres } from '../support/postgres.ts';
import { createNumbers, runningFragments, stallQuery } from '../support/stalled-query.ts';
import { waitFor } from '../support/wait.ts';

let postgres: Awaited<ReturnType<typeof startPostgres>>;
let cluster: TestCluster;
let second: FrontendProcess;

beforeAll(async () => {
  postgres = await startPostgres();
  cluster = await startCluster({
    backends: ['g'],
    frontendFlags: ['--catalog', await postgres.createDatabase('shared'), '--query-history-interval', '3600'],
  });
  second = await cluster.addFrontend();
  await createNumbers(cluster);
});
afterAll(async () => {
  await cluster.stop();
  await postgres.stop();
});

const onSecond = (user?: string) =>
  cluster.connect({ port: second.queryPort, rowsAsArray: true, user: user ?? 'root' });

test('tables, commits and grants made on one FE hold for the very next statement on the other', async () => {
  await cluster.query(`CREATE TABLE my_db.log (n INT); CREATE USER ann;
    GRANT SELECT_PRIV ON my_db.* TO ann; GRANT USAGE_PRIV ON COMPUTE GROUP g TO ann`);
  const ann = await onSecond('ann');
  for (let count = 1; count <= 10; count++) {
    await cluster.query('INSERT INTO my_db.log VALUES (?)', [count]);
    expect((await ann.query('SELECT COUNT(*) FROM my_db.log'))[0]).toEqual([[count]]);
  }
  await cluster.query('REVOKE SELECT_PRIV ON my_db.* FROM ann');
  await expect(ann.query('SELECT COUNT(*) FROM my_db.log')).rejects.toMatchObject({ errno: 1142 });
});

test('a policy made on one FE binds the very next lookup on the other', async () => {
  await cluster.query(`CREATE TABLE my_db.pay AS SELECT 1 AS id, 'secret' AS note; CREATE USER bound;
    GRANT SELECT_PRIV ON my_db.pay TO bound; GRANT USAGE_PRIV ON COMPUTE GROUP g TO bound`);
  const client = await onSecond('bound');
  const lookUp = async () => (await client.execute('SELECT note FROM my_db.pay WHERE id = ?', [1]))[0];
  for (let round = 0; round < 3; round++) {
    expect(await lookUp()).toEqual([['secret']]);
    await cluster.query('CREATE DATA MASK POLICY blank ON my_db.pay.note TO bound USING MASK_REDACT');
    expect(await lookUp()).toEqual([['xxxxxx']]);
    await cluster.query('CREATE ROW POLICY none ON my_db.pay AS RESTRICTIVE TO bound USING (id > 1)');
    expect(await lookUp()).toEqual([]);
    await cluster.query('DROP DATA MASK POLICY blank; DROP ROW POLICY none ON my_db.pay');
  }
});

test('a materialized view follows the commits of both FEs, and either can have it refreshed', async () => {
  await cluster.query(`CREATE TABLE my_db.sales (shop INT, cents INT) PARTITION BY (shop);
    CREATE MATERIALIZED VIEW my_db.takings REFRESH ON COMMIT PARTITION BY (shop)
    AS SELECT shop, SUM(cents) AS cents FROM my_db.sales GROUP BY shop`);
  const client = await onSecond();
  const shows = (rows: string) =>
    waitFor(rows, async () => `${(await client.query('SELECT * FROM my_db.takings ORDER BY shop'))[0]}` === rows);
  await client.query('INSERT INTO my_db.sales VALUES (1, 10)');
  await shows('1,10');
  await cluster.query('INSERT INTO my_db.sales VALUES (1, 1), (2, 5)');
  await shows('1,11,2,5');
  for (const one of [client, cluster])
    await one.query('REFRESH MATERIALIZED VIEW my_db.takings COMPLETE WITH SYNC MODE');
  await shows('1,11,2,5');
  await client.query('DROP MATERIALIZED VIEW my_db.takings');
});

test('a BE added on one FE serves the other', async () => {
  const backend = await cluster.addBackend({ register: false });
  await cluster.query(`ALTER SYSTEM ADD BACKEND '${backend.address}' PROPERTIES ("tag.compute_group_name" = "h")`);
  const client = await onSecond();
  await client.query('USE @h');
  const [rows] = await waitFor('the BE', () => client.query('SELECT SUM(n) FROM my_db.log').catch(() => undefined));
  expect(rows).toEqual([['55']]);
});

test('a query on one FE is listed and killed from the other', async () => {
  const client = await onSecond();
  const running = await stallQuery(client);
  expect(await cluster.query('SHOW FRONTENDS')).toHaveLength(2);
  const listed = (await cluster.query('SHOW PROCESSLIST')).find((row) => row.Id === client.threadId);
  expect(listed).toMatchObject({ FE: second.address, Command: 'Query' });
  await expect((await cluster.connect({ user: 'ann' })).query(`KILL ${client.threadId}`)).rejects.toThrow('Unknown');
  await cluster.query(`KILL QUERY '${listed?.QueryId}'`);
  await expect(running.finish()).rejects.toMatchObject({ errno: 1317 });
});

test("one FE's console lists, profiles and kills a query that runs on the other, and then finds it in the history", async () => {
  const client = await onSecond('ann');
  await cluster.query('GRANT SELECT_PRIV ON my_db.* TO ann; CREATE USER bea');
  const running = await stallQuery(client, '/*+ SET_VAR(auto_profile_threshold_ms = 0) */');
  const [root, bea] = [new ConsoleClient(cluster.frontend.httpUrl), new ConsoleClient(cluster.frontend.httpUrl)];
  await Promise.all([root.logIn('root', ROOT_PASSWORD), bea.logIn('bea')]);
  const [{ QUERY_ID, ...listed }] = await root.view('queries');
  expect(listed).toMatchObject({ USER: 'ann', FRONTEND_INSTANCE: second.address });
  const [profile, kill] = [`SHOW QUERY PROFILE '${QUERY_ID}'`, `KILL QUERY '${QUERY_ID}'`];
  const operators = async () => JSON.stringify((await root.sql(profile, 'form')).results[0].table.rows);
  expect(await operators()).toMatch(/Join.*RUNNING/);

  expect(await bea.view('queries')).toEqual([]);
  for (const sql of [profile, kill]) expect((await bea.sql(sql, 'form')).failure).toBeDefined();
  expect((await root.sql(kill, 'form')).failure).toBeUndefined();
  await expect(running.finish()).rejects.toMatchObject({ errno: 1317 });

  const ended = async (viewer: ConsoleClient) =>
    (await viewer.view('recentQueries')).find((row: { QUERY_ID: string }) => row.QUERY_ID === QUERY_ID);
  expect(await waitFor('its record', () => ended(root))).toMatchObject({ OUTCOME: 'CANCELLED', HAS_PROFILE: '1' });
  expect(await ended(bea)).toBeUndefined();
  expect(await operators()).toMatch(/Join.*ENDED/);
  expect(await root.view('brokerLoads')).toEqual([]);

  await cluster.query('CALL flush_audit_log()');
  const stored = `SELECT user, frontend FROM information_schema.query_history
    WHERE query_id = '${QUERY_ID}' OR \`sql\` = "${kill}" ORDER BY user`;
  expect((await client.query(stored))[0]).toEqual([['ann', second.address]]);
  expect((await cluster.query(stored)).map(Object.values)).toEqual([
    ['ann', second.address],
    ['bea', cluster.frontend.address],
    ['root', cluster.frontend.address],
  ]);
});

test('two FEs make and expire the same partitions, and do each once', async () => {
  const other = await onSecond();
  await cluster.query(`CREATE TABLE my_db.aging (day DATE, n INT) PARTITION BY date_trunc('month', day)
    PROPERTIES ("partition_live_number" = "2"); SET GLOBAL dynamic_partition_enable = false`);
  const insert = "INSERT INTO my_db.aging VALUES ('2020-01-01', 1), ('2020-02-01', 2), ('2020-03-01', 3)";
  await Promise.all([cluster.query(insert), other.query(insert)]);
  await cluster.query(
    'SET GLOBAL dynamic_partition_check_interval_seconds = 1, GLOBAL dynamic_partition_enable = true',
  );
  const sum = async () => (await other.query('SELECT SUM(n) FROM my_db.aging'))[0];
  await expect.poll(sum).toEqual([['10']]);
  await cluster.query(`ALTER TABLE my_db.aging SET ("partition_live_number" = "-1");
    RECOVER PARTITION p202001 FROM my_db.aging; SET GLOBAL dynamic_partition_check_interval_seconds = 60`);
  expect(await sum()).toEqual([['12']]);
  const history = JSON.stringify(await cluster.query('SHOW HISTORY FROM my_db.aging'));
  expect(history.match(/EXPIRE PARTITION/g)).toHaveLength(1);
});

test('an FE with other storage is refused', async () => {
  await second.stop();
  const { flags = [] } = second.spec;
  second.spec.flags = [...flags, '--storage', `${cluster.storageUrl}-other`];
  await expect(second.start()).rejects.toThrow('--storage must be');
  second.spec.flags = flags;
  await second.start();
});

test('while PostgreSQL is down statements fail by name, and afterwards they work', async () => {
  await postgres.halt();
  await expect(cluster.query('SELECT COUNT(*) FROM my_db.log')).rejects.toThrow('The catalog database failed');
  expect((await fetch(`${cluster.frontend.httpUrl}/readyz`)).status).toBe(503);
  await postgres.start();
  expect(await cluster.query('SELECT COUNT(*) AS n FROM my_db.log')).toEqual([{ n: 10 }]);
  expect(cluster.frontend.output).not.toContain('catalog-password');
});

test('BEs cancel the work of an FE that hangs, and go on serving the other', async () => {
  await stallQuery(await onSecond());
  second.pause();
  await waitFor('the BEs to give up', async () => (await runningFragments(cluster)) === 0);
  expect(await cluster.query('SELECT COUNT(*) AS n FROM my_db.log')).toEqual([{ n: 10 }]);
  expect((await cluster.query('SHOW PROCESSLIST')).map((row) => row.FE)).not.toContain(second.address);
});
