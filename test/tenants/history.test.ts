import { existsSync } from 'node:fs';
import { appendFile, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Connection, RowDataPacket } from 'mysql2/promise';
import { describe, expect, test } from 'vitest';
import { useCluster } from '../load/support.ts';
import { runningFragments } from '../support/stalled-query.ts';
import { waitFor } from '../support/wait.ts';

// Nothing is written until a test asks.
const own = useCluster({ frontendFlags: ['--query-history-interval', '3600'] });
const { sql, rows } = own;

const HISTORY = 'information_schema.query_history';
const JOIN = 'SELECT a.k, MAX(a.n + b.n) FROM d.t a JOIN d.t b ON a.k = b.k GROUP BY a.k ORDER BY 1 LIMIT 3';

/** A name with an `@` is taken for one in an outside catalog. */
const NO_SUCH_PLACE = /Unknown database|doesn't exist|catalog|is built in/i;

const flush = () => sql('CALL flush_audit_log()');
const metric = (name: string) => own.cluster.frontend.metric(`bulkhead_fe_history_${name}`);
const read = async (client: Connection, text: string) => (await client.query<RowDataPacket[]>(text))[0];
const countLike = async (pattern: string) =>
  (await rows(`SELECT COUNT(*) FROM ${HISTORY} WHERE \`sql\` LIKE '${pattern}'`))[0]?.[0];
const lastId = async (client: Connection) =>
  (await read(client, 'SELECT QUERY_ID FROM information_schema.audit_log')).at(-1)?.QUERY_ID;

async function newUser(user: string, tenant?: string): Promise<Connection> {
  await sql(
    `CREATE USER ${user}; GRANT SELECT_PRIV ON d.t TO ${user}; GRANT USAGE_PRIV ON COMPUTE GROUP '%' TO ${user}`,
  );
  if (tenant) await sql(`CREATE TENANT IF NOT EXISTS ${tenant}; GRANT TENANT ${tenant} TO ${user}`);
  return own.cluster.connect({ user });
}

async function restartFrontend(between: () => Promise<unknown> = async () => {}): Promise<void> {
  expect(await own.cluster.frontend.stop()).toBe(0);
  await between();
  await own.cluster.frontend.start();
}

test('it is empty until the first batch, and its views have the columns that they list', async () => {
  await sql('CREATE TABLE t AS SELECT n, n % 100 AS k FROM TABLE(generate_series(1, 5000)) AS s(n)');
  for (const view of ['query_history', 'tenant_daily_usage']) {
    expect(await rows(`SELECT * FROM information_schema.${view}`)).toEqual([]);
    await sql(`CREATE TABLE copy_of_${view} AS SELECT * FROM information_schema.${view}`);
    expect(await rows(`DESC copy_of_${view}`)).toEqual(await rows(`DESC information_schema.${view}`));
  }
});

test('a row has what the line of the audit log has, whatever its text', async () => {
  const ann = await newUser('ann', 'acme');
  const texts = [
    'SELECT SUM(n) FROM d.t',
    `SELECT '\0"},\n{"account_id":1,\\\\ud800 é😀', ''`,
    `SELECT '${'x'.repeat(4087)}😀'`,
  ];
  for (const text of texts) await ann.query(text);
  await expect(ann.query('SELECT nothing FROM d.t')).rejects.toThrow();
  await ann.query("SET PASSWORD = 'hunter2'");
  await flush();
  const listed = await sql("SELECT * FROM information_schema.audit_log WHERE USER = 'ann'");
  expect(listed.map(({ SQL }) => SQL).slice(0, 3)).toEqual([texts[0], texts[1], `SELECT '${'x'.repeat(4087)}\ufffd`]);
  for (const { TIME, BACKENDS, ...line } of listed) {
    const [row] = await sql(`SELECT * FROM ${HISTORY} WHERE QUERY_ID = '${line.QUERY_ID}'`);
    expect(row).toMatchObject({ ...line, BACKENDS, TENANT: 'acme', FRONTEND: own.cluster.frontend.address });
    expect(row?.TIME.slice(0, 19)).toBe(TIME);
  }
  expect(await countLike('%hunter_%')).toBe(0);
  expect(await metric('lost_total')).toBe(0);
  const doris =
    "SELECT stmt, state FROM __internal_schema.audit_log WHERE user = 'ann' AND stmt LIKE '%d.t' ORDER BY 1";
  expect(await rows(doris)).toEqual([
    [texts[0], 'OK'],
    ['SELECT nothing FROM d.t', 'ERR'],
  ]);
});

test("times and days are in the session's zone", async () => {
  const at = async (zone: string) =>
    Date.parse((await rows(`SELECT /*+ SET_VAR(time_zone = '${zone}') */ MIN(time) FROM ${HISTORY}`)).join());
  expect((await at('Asia/Kolkata')) - (await at('UTC'))).toBe(5.5 * 3_600_000);
});

describe('a user', () => {
  test('sees only their own statements, also through a view, and none of a dropped namesake', async () => {
    const bob = await newUser('bob');
    await bob.query('SELECT 1');
    await sql(`CREATE VIEW everyone AS SELECT user FROM ${HISTORY}; GRANT SELECT_PRIV ON d.everyone TO bob`);
    await flush();
    const sources = [HISTORY, '__internal_schema.audit_log', 'd.everyone', 'information_schema.recent_queries'];
    for (const source of sources) {
      // Each is run until its plan is kept, by one who may see all.
      const text = `SELECT DISTINCT user AS name FROM ${source}`;
      for (let run = 0; run < 3; run++) expect((await sql(text)).length).toBeGreaterThan(1);
      expect(await read(bob, text)).toEqual([{ name: 'bob' }]);
    }
    await sql('DROP USER bob');
    const namesake = await newUser('bob');
    await flush();
    for (const source of ['information_schema.recent_queries', HISTORY, 'information_schema.tenant_daily_usage'])
      expect(await read(namesake, `SELECT * FROM ${source}`)).toEqual([]);
  });

  test("learns nothing of others' texts from errors or from the rows that were scanned", async () => {
    const eve = await newUser('eve');
    await eve.query('SELECT 1');
    await flush();
    await eve.query(`SELECT * FROM ${HISTORY} WHERE 9223372036854775807 + LOCATE('d.t', \`sql\`) > 0`);
    for (const guess of ['SELECT SUM(n) FROM d.t', 'zzz'])
      await eve.query(`SELECT 1 FROM ${HISTORY} WHERE \`sql\` = '${guess}'`);
    const scanned =
      "SELECT DISTINCT SCAN_ROWS FROM information_schema.audit_log WHERE USER = 'eve' AND `sql` LIKE 'SELECT 1 F%'";
    expect(await sql(scanned)).toHaveLength(1);
    expect(await read(eve, scanned)).toEqual([{ SCAN_ROWS: null }]);
    await flush();
    expect(await read(eve, scanned.replace('audit_log', 'query_history'))).toEqual([{ SCAN_ROWS: null }]);
    await expect(eve.query('CALL flush_audit_log()')).rejects.toThrow(/ADMIN_PRIV/);
  });
});

test('not even root can name the stored table, or change it', async () => {
  const before = await rows(`SELECT COUNT(*) FROM ${HISTORY}`);
  for (const table of ['`@system`.query_history', HISTORY, '__internal_schema.audit_log']) {
    for (const statement of [
      `INSERT INTO ${table} (time) VALUES (NOW())`,
      `UPDATE ${table} SET user = 'x'`,
      `DELETE FROM ${table} WHERE TRUE`,
      `TRUNCATE TABLE ${table}`,
      `DROP TABLE ${table}`,
      `ALTER TABLE ${table} DROP COLUMN user`,
      `CREATE OR REPLACE TABLE ${table} (n INT)`,
      `RESTORE TABLE ${table} TO VERSION AS OF 1`,
    ])
      await expect(sql(statement), statement).rejects.toThrow(NO_SUCH_PLACE);
  }
  for (const statement of ['SELECT * FROM `@system`.query_history', 'DROP DATABASE `@system`', 'USE `@system`'])
    await expect(sql(statement), statement).rejects.toThrow(NO_SUCH_PLACE);
  await expect(sql(`DELETE FROM ${HISTORY}`)).rejects.toThrow('its tables can only be queried');
  await expect(sql('CREATE DATABASE __internal_schema')).rejects.toThrow(/built in/);
  expect(await rows('SHOW DATABASES')).toEqual([['d'], ['information_schema']]);
  expect(await rows(`SELECT COUNT(*) FROM ${HISTORY}`)).toEqual(before);
});

test("a tenant's days add up to its statements, and outlast it", async () => {
  const clients = [await newUser('cy', 'globex'), await newUser('di', 'globex')];
  for (const client of clients) await client.query(JOIN);
  await expect(clients[0]?.query('SELEC')).rejects.toThrow();
  await sql('DROP TENANT globex');
  await flush();
  const [lines] =
    await sql(`SELECT ROUND(SUM(CPU_MS), 3) AS cpu, SUM(SCAN_BYTES) AS bytes, MAX(PEAK_MEMORY_BYTES) AS peak
    FROM information_schema.audit_log WHERE USER IN ('cy', 'di')`);
  const [days] =
    await sql(`SELECT ROUND(SUM(CPU_MS), 3) AS cpu, SUM(SCAN_BYTES) AS bytes, MAX(PEAK_MEMORY_BYTES) AS peak,
    CONCAT(SUM(STATEMENTS), '/', SUM(FAILED_STATEMENTS)) AS count FROM information_schema.tenant_daily_usage WHERE TENANT = 'globex'`);
  expect(days).toEqual({ ...lines, count: '3/1' });
  expect(days?.cpu).toBeGreaterThan(0);
});

describe('a profile', () => {
  const profile = async (client: Connection, id: string) => read(client, `SHOW QUERY PROFILE '${id}'`);
  const operator = (operators: RowDataPacket[], name: string) => operators.find((row) => row.Operator.trim() === name);

  test('is kept of a slow statement, for its user and admins', async () => {
    const [fay, gil] = [await newUser('fay'), await newUser('gil')];
    await fay.query('SET auto_profile_threshold_ms = 3600000');
    await fay.query(JOIN);
    await expect(profile(fay, await lastId(fay))).rejects.toThrow(/has no profile/);
    await fay.query('SET auto_profile_threshold_ms = 0');
    await fay.query(JOIN);
    const id = await lastId(fay);
    const operators = await profile(fay, id);
    expect(operator(operators, 'Join')).toMatchObject({
      Rows: 250_000,
      State: 'ENDED',
      Detail: expect.stringContaining('k = k'),
    });
    expect(operator(operators, 'Join')?.MemoryBytes).toBeGreaterThan(0);
    expect(operators.reduce((sum, { CpuMs }) => sum + CpuMs, 0)).toBeGreaterThan(0);
    await expect(profile(gil, id)).rejects.toThrow(/has no profile/);

    // A clean stop writes what has not been written, and then only the table has it.
    await restartFrontend();
    expect(await sql(`ANALYZE PROFILE FROM '${id}'`)).toEqual(operators);
    expect(await profile(await own.cluster.connect({ user: 'fay' }), id)).toEqual(operators);
    await expect(profile(await own.cluster.connect({ user: 'gil' }), id)).rejects.toThrow(/has no profile/);
  });

  test('grows while its statement runs, and is kept if that is killed', async () => {
    const hal = await newUser('hal');
    await hal.query('SET auto_profile_threshold_ms = 0');
    const endless = hal.query('SELECT MAX(a.n ^ b.n ^ c.n) FROM d.t a, d.t b, d.t c').catch(() => {});
    // It is listed from its start, but has no profile until it is planned.
    await waitFor('its fragment', () => runningFragments(own.cluster));
    const [id] = await waitFor(
      'the query',
      async () => (await rows("SELECT QUERY_ID FROM information_schema.active_queries WHERE USER = 'hal'"))[0],
    );
    const joined = async () => operator(await sql(`SHOW QUERY PROFILE '${id}'`), 'Join');
    expect(await waitFor('rows', () => joined().then((row) => row?.Rows > 0 && row))).toMatchObject({
      State: 'RUNNING',
    });
    await sql(`KILL QUERY '${id}'`);
    await endless;
    expect(await joined()).toMatchObject({ State: 'ENDED' });
    expect((await joined())?.Rows).toBeGreaterThan(0);
    const [line] = await sql(`SELECT * FROM information_schema.recent_queries WHERE QUERY_ID = '${id}'`);
    expect(line?.SCAN_BYTES).toBeGreaterThan(0);
  });

  test('is made of writes, of recurring queries, and of plans with shared parts', async () => {
    const root = await own.cluster.connect({ database: 'd' });
    await root.query('SET auto_profile_threshold_ms = 0');
    for (const text of [
      'CREATE TABLE written AS SELECT * FROM t',
      'INSERT INTO written SELECT * FROM t WHERE n < 9',
      'UPDATE written SET k = k + 1 WHERE n % 7 = 0',
      'DELETE FROM written WHERE n % 11 = 0',
      'MERGE INTO written w USING t ON w.n = t.n WHEN MATCHED THEN UPDATE SET k = 0',
      ...[1, 2, 3].map((n) => `SELECT k FROM t WHERE n = ${n}`),
      'WITH s AS (SELECT k, SUM(n) AS n FROM t GROUP BY k) SELECT RANK() OVER (ORDER BY a.n) FROM s a, s b WHERE a.k = b.n',
    ]) {
      await root.query(text);
      expect(operator(await profile(root, await lastId(root)), 'Scan')?.Rows, text).toBeGreaterThan(0);
    }
    // Or its compaction would be among the statements that the last test counts.
    await root.query('DROP TABLE written');
  });

  test('shows no key, and nothing of a view that its user may only read', async () => {
    const ivy = await newUser('ivy');
    await sql('CREATE VIEW d.some AS SELECT * FROM d.t WHERE n <> 4711; GRANT SELECT_PRIV ON d.some TO ivy');
    await ivy.query('SET auto_profile_threshold_ms = 0');
    await ivy.execute("SELECT AES_ENCRYPT(CONCAT(n), 'hunter2'), AES_ENCRYPT(CONCAT(k), ?) FROM d.t LIMIT 1", [
      'hunter3',
    ]);
    const masked = JSON.stringify(await profile(ivy, await lastId(ivy)));
    expect(masked).toContain('d.t');
    expect(masked).not.toContain('hunter');

    await ivy.query('SELECT SUM(k) FROM d.some');
    const id = await lastId(ivy);
    await expect(profile(ivy, id)).rejects.toThrow(/has no profile/);
    await flush();
    const stored = `SELECT PROFILE FROM ${HISTORY} WHERE QUERY_ID = '${id}'`;
    expect(await read(ivy, stored)).toEqual([{ PROFILE: null }]);
    expect((await sql(stored))[0]?.PROFILE).toContain('4711');
  });
});

test('enable_query_history leaves out what runs while it is off', async () => {
  await sql("SELECT 'before'; SET GLOBAL enable_audit_plugin = false; SELECT 'during'");
  await sql("SET GLOBAL enable_query_history = true; SELECT 'after'");
  await flush();
  const marks = `SELECT \`sql\` FROM ${HISTORY} WHERE \`sql\` REGEXP '^SELECT .(before|during|after).$' ORDER BY 1`;
  expect(await rows(marks)).toEqual([["SELECT 'after'"], ["SELECT 'before'"]]);
});

test('the compute group that writes it must exist, and its renaming does not stop it', async () => {
  await expect(sql("SET GLOBAL query_history_compute_group = 'missing'")).rejects.toThrow("'missing' does not exist");
  const name = (await rows('SHOW COMPUTE GROUPS'))[0]?.[0];
  await sql(`SET GLOBAL query_history_compute_group = '${name}'; ALTER SYSTEM RENAME COMPUTE GROUP ${name} other`);
  await flush();
  await sql(`ALTER SYSTEM RENAME COMPUTE GROUP other ${name}; SET GLOBAL query_history_compute_group = DEFAULT`);
  expect(await countLike('ALTER SYSTEM RENAME % other')).toBe(1);
});

test('with the store down records wait, up to a bound, and are then written once', async () => {
  const tables = join(own.cluster.folder, 'storage', 'tables');
  await flush();
  await rename(tables, `${tables}.away`);
  await writeFile(tables, '');
  // JSON takes six bytes for each of these characters, so the records come to 70 MB.
  const statement = `SET @filler = '${'\x01'.repeat(4070)}';`;
  for (let round = 0; round < 28; round++) await sql(statement.repeat(100));
  await expect(flush()).rejects.toThrow();
  expect(await metric('unwritten_bytes')).toBeLessThanOrEqual(64 * 2 ** 20);
  expect(await metric('lost_total')).toBeGreaterThan(0);
  await rm(tables);
  await rename(`${tables}.away`, tables);
  await flush();
  // Short records may have been lost too.
  const missing = 2800 - (await countLike('SET @filler%'));
  expect((await metric('lost_total')) - missing).toBeOneOf([0, 1, 2]);
});

test('an FE that stops with no BE alive writes its records after its next start, and old days expire', async () => {
  const { cluster } = own;
  const [backend] = cluster.backends;
  await backend.kill();
  await cluster.waitForBackend(backend, 'dead');
  await sql("SELECT 'alone'");
  await expect(flush()).rejects.toThrow(/No live backend/);
  expect(await sql("SELECT 1 FROM information_schema.audit_log WHERE `sql` = 'SELECT ''alone'''")).toHaveLength(1);
  const saved = join(cluster.frontend.dataDir, 'audit', 'unwritten.log');
  await restartFrontend(async () => {
    const line = (await readFile(saved, 'utf8')).split('\n').find((one) => one.includes("SELECT 'alone'"));
    const time = new Date(Date.now() - 5 * 86_400_000).toISOString();
    await appendFile(saved, `${JSON.stringify({ ...JSON.parse(line as string), time, sql: 'old' })}\n{"time":"cut sh`);
  });
  expect(existsSync(saved)).toBe(false);
  await backend.start();
  await cluster.waitForBackend(backend);
  await flush();
  expect([await countLike('SELECT _alone_'), await countLike('old'), await metric('lost_total')]).toEqual([1, 1, 1]);
  await sql('SET GLOBAL query_history_keep_days = 3');
  await waitFor('the old day to go', async () => (await countLike('old')) === 0);
  expect(await countLike('SELECT _alone_')).toBe(1);
});

test('batches are written and merged unasked, and none of that is recorded', async () => {
  const { frontend } = own.cluster;
  frontend.spec = { ...frontend.spec, flags: ['--query-history-interval', '1'] };
  await restartFrontend();
  for (let batch = 0; batch < 16; batch++) await flush();
  await sql('SET GLOBAL disable_auto_compaction = false');
  await waitFor('a merge', async () => (await frontend.metric('bulkhead_fe_compacted_files_total')) > 0);
  await waitFor('the last batch', async () => (await metric('written_total')) >= 17);
  expect([await metric('written_total'), await metric('unwritten_bytes')]).toEqual([17, 0]);
  expect(await sql('SELECT * FROM information_schema.audit_log')).toHaveLength(17);
});
