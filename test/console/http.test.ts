import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { KEY_HEADER, VIEWS } from '../../src/common/console-api.ts';
import {
  CONSOLE_LONG_RESULT,
  CONSOLE_RESULT,
  CONSOLE_RUN_ALONE_MS,
  MAX_CONSOLE_BOXES,
  MAX_CONSOLE_SQL_BYTES,
  MAX_CONSOLE_STATEMENTS,
} from '../../src/common/limits.ts';
import { ROOT_PASSWORD, startCluster, type TestCluster } from '../support/cluster.ts';
import { ConsoleClient } from '../support/console-client.ts';
import { createNumbers, NUMBERS_SUM, runningFragments, stallQuery } from '../support/stalled-query.ts';
import { waitFor } from '../support/wait.ts';

const SUM = 'SELECT SUM(n) FROM my_db.numbers';
let cluster: TestCluster;
let root: ConsoleClient;

const newClient = (options = {}) => new ConsoleClient(cluster.frontend.httpUrl, options);
const statusOf = async (client: ConsoleClient, options?) => (await client.call('views', { names: [] }, options)).status;

async function loggedIn(user: string, password = '') {
  const client = newClient();
  expect(await client.logIn(user, password)).toMatchObject({ status: 200 });
  return client;
}

/** A user whose tenant of the same name runs one query at a time. */
async function tenantUser(name: string) {
  await cluster.query(`CREATE TENANT ${name} PROPERTIES ('max_concurrency' = '1', 'max_queue_size' = '1');
    GRANT USAGE_PRIV ON COMPUTE GROUP bi TO ROLE ${name}; GRANT SELECT_PRIV ON my_db.* TO ROLE ${name};
    CREATE USER ${name}; GRANT TENANT ${name} TO ${name}`);
  return loggedIn(name);
}

const auditOf = (user: string) => cluster.query('SELECT * FROM information_schema.audit_log WHERE USER = ?', [user]);

beforeAll(async () => {
  cluster = await startCluster({
    backends: ['bi'],
    frontendFlags: ['--console-hosts', 'Console.example'],
    env: { BULKHEAD_METRICS_TOKEN: 'token' },
  });
  await createNumbers(cluster);
  root = await loggedIn('root', ROOT_PASSWORD);
});
afterAll(() => cluster.stop());

describe('other sites', () => {
  test('cannot frame the page or add to it, and it needs none of them', async () => {
    const page = await newClient().send('/');
    expect(page.headers['content-security-policy']).toMatch(
      /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
    );
    expect(page.headers['content-security-policy']).not.toMatch(/unsafe|\*|:/);
    const paths = [...page.body.matchAll(/(?:src|href)="(.*?)"/g)].map(([, path]) => path);
    expect(paths).toHaveLength(3);
    for (const path of paths) expect((await newClient().send(`/${path}`)).status).toBe(200);
  });

  test("cannot call it with the user's cookie", async () => {
    for (const origin of ['', 'null', 'http://other.example', 'http://127.0.0.1:1']) {
      expect(await statusOf(root, { headers: { origin } })).toBe(403);
      expect((await newClient().logIn('root', ROOT_PASSWORD, { headers: { origin } })).status).toBe(403);
    }
    expect(await statusOf(root, { headers: { [KEY_HEADER]: '' } })).toBe(401);
    expect(await statusOf(root, { headers: { cookie: '' } })).toBe(401);
    expect(await statusOf(root)).toBe(200);
  });

  test('cannot reach it, or Stream Load, by pointing a name at it', async () => {
    const as = (name: string) => {
      const host = `${name}:${cluster.frontend.ports.httpPort}`;
      return { headers: { host, origin: `http://${host}` } };
    };
    for (const name of ['localhost', '[::1]', 'console.example']) expect(await statusOf(root, as(name))).toBe(200);
    for (const name of ['other.example', '127.0.0.1.other.example']) {
      expect(await statusOf(root, as(name))).toBe(403);
      expect((await root.send('/', undefined, as(name))).body.message).toContain('--console-hosts');
    }
    for (const { httpUrl } of [cluster.frontend, ...cluster.backends]) {
      const load = await new ConsoleClient(httpUrl).send('/api/my_db/numbers/_stream_load', '1', {
        auth: `root:${ROOT_PASSWORD}`,
      });
      expect(load).toMatchObject({ status: 403, body: expect.stringContaining('web pages') });
    }
  });
});

describe('logins', () => {
  test('have a cookie that scripts and other sites do not get, which is Secure behind a proxy with TLS', async () => {
    const cookieFrom = async (origin: string) =>
      (await newClient().logIn('root', ROOT_PASSWORD, { headers: { origin } })).headers['set-cookie'][0];
    expect(await cookieFrom(root.url)).toMatch(/; HttpOnly; SameSite=Strict$/);
    expect(await cookieFrom(root.url.replace('http', 'https'))).toContain('; Secure');
  });

  test("hold only from the account's hosts", async () => {
    await cluster.query("CREATE USER near@'127.0.0.1'");
    expect((await newClient({ localAddress: '127.0.0.2' }).logIn('near')).status).toBe(401);
    const near = await loggedIn('near');
    expect(await statusOf(near)).toBe(200);
    expect(await statusOf(near, { localAddress: '127.0.0.2' })).toBe(401);
  });

  test('share the limit on failures with MySQL', async () => {
    await cluster.query("CREATE USER forgetful IDENTIFIED BY 'right'");
    const failures = () => cluster.frontend.metric('bulkhead_fe_failed_logins_total');
    const before = await failures();
    expect((await newClient().logIn('forgetful', 'wrong')).body.message).toContain(
      "Access denied for user 'forgetful'",
    );
    expect(await failures()).toBe(before + 1);
    for (const _ of [1, 2]) await expect(cluster.connect({ user: 'forgetful' })).rejects.toThrow('Access denied');
    const attempts = Array.from({ length: 70 }, () => newClient().logIn('forgetful', 'wrong'));
    // The others wait their turn, for longer than is worth waiting here.
    const refused = attempts.map(async (attempt) => expect((await attempt).status).toBe(429));
    await Promise.any(refused);
  });

  test.each([
    ['logging out', (client) => client.call('logout', {})],
    ['a new password', () => cluster.query("ALTER USER brief IDENTIFIED BY 'new'")],
    ['dropping the user, even if the name comes back', () => cluster.query('DROP USER brief; CREATE USER brief')],
  ])('end with %s', async (_, end) => {
    await cluster.query('DROP USER IF EXISTS brief; CREATE USER brief');
    const brief = await loggedIn('brief');
    await end(brief);
    expect(await statusOf(brief)).toBe(401);
    expect(await brief.sql('SELECT 1')).toMatchObject({ code: 'ACCESS_DENIED' });
  });

  test('hold no connection, but each request needs room for one', async () => {
    await cluster.query("CREATE USER single; SET PROPERTY FOR single 'max_user_connections' = '1'");
    const single = await loggedIn('single');
    await cluster.connect({ user: 'single' });
    expect(await single.sql('SELECT 1')).toMatchObject({ failure: { code: 'TOO_MANY_USER_CONNECTIONS' } });
  });
});

describe('views', () => {
  test('show what their statements show to the same user', async () => {
    const viewer = await tenantUser('viewer');
    await cluster.query('CREATE TENANT unseen');
    const mysql = await cluster.connect({ user: 'viewer', rowsAsArray: true, typeCast: (field) => field.string() });
    const { views } = (await viewer.call('views', { names: Object.keys(VIEWS) })).body;
    for (const [name, sql] of Object.entries(VIEWS)) {
      const expected = await mysql.query(sql).then(
        ([rows]) => rows,
        ({ message }) => message,
      );
      const shown = views[name].rows ?? views[name].failure.message;
      if (name === 'cache') expect(shown).toHaveLength(expected.length);
      else if (name === 'activity') expect(shown.map((row) => row[1])).toEqual(expected.map((row) => row[1]));
      else if (name === 'recentQueries') expect(expected).toEqual(expect.arrayContaining(shown));
      else expect(shown, name).toEqual(expected);
    }
    expect(JSON.stringify(views)).not.toContain('unseen');
    expect(views).toMatchObject({ cores: { rows: [] }, backends: { failure: { code: 'PRIVILEGE_DENIED' } } });
    expect((await viewer.call('views', { names: ['DROP TENANT unseen'] })).status).toBe(400);
  });

  test('are audited once, and again when a grant changes the outcome', async () => {
    const poller = await tenantUser('poller');
    const poll = async () => {
      for (let count = 0; count < 3; count++) await poller.view('backends');
    };
    const counted = () => cluster.frontend.metric('bulkhead_fe_statements_total');
    await poll();
    const before = await counted();
    await poll();
    expect(await counted()).toBe(before);
    await cluster.query('GRANT ADMIN_PRIV ON *.* TO poller');
    expect(await poller.view('backends')).toMatchObject([{ ComputeGroup: 'bi' }]);
    await poll();
    await cluster.query('REVOKE ADMIN_PRIV ON *.* FROM poller');
    expect(await poller.view('backends')).toMatchObject({ code: 'PRIVILEGE_DENIED' });
    expect((await auditOf('poller')).map(({ SQL, OUTCOME }) => `${SQL}: ${OUTCOME}`)).toEqual([
      'CONSOLE LOGIN: OK',
      'SHOW BACKENDS: PRIVILEGE_DENIED',
      'SHOW BACKENDS: OK',
    ]);
  });

  test('need no slot, and show who has one and who waits; a user kills only their own', async () => {
    const [full, other] = [await tenantUser('full_up'), await tenantUser('other')];
    expect((await full.sql(SUM)).results[0].table.rows).toEqual([[NUMBERS_SUM]]);
    const stalled = await stallQuery(await cluster.connect({ user: 'full_up' }));
    const queued = full.sql(SUM);
    await waitFor('the queue', async () => (await full.view('queries')).length === 2);
    expect((await full.sql(SUM, 'form')).failure.code).toBe('QUEUE_FULL');
    const queries = await full.view('queries');
    expect(queries).toMatchObject([{ QUERY_STATUS: 'RUNNING' }, { QUERY_STATUS: 'WAIT_IN_QUEUE' }]);
    const activity = (await full.view('activity')).find((row) => row.WORKLOAD_GROUP === 'full_up');
    expect(activity).toMatchObject({ RUNNING_QUERIES: '1', WAITING_QUERIES: '1', FAILURES_PER_SECOND: '0.1' });

    const kill = `KILL QUERY '${queries[0].QUERY_ID}'`;
    expect(await other.view('queries')).toEqual([]);
    expect((await other.sql(kill, 'form')).failure.code).toBe('UNKNOWN_CONNECTION');
    expect((await full.sql(kill, 'form')).failure).toBeUndefined();
    await expect(stalled.finish()).rejects.toThrow();
    const { queue_ms } = (await queued).results[0].figures;
    const after = (await full.view('activity')).find((row) => row.WORKLOAD_GROUP === 'full_up');
    expect(Number(after.LATENCY_P99_MS)).toBeGreaterThanOrEqual(queue_ms - 1);
  });
});

describe('the SQL page', () => {
  test('keeps USE and SET, stops at a failure, and is audited without secrets', async () => {
    const boxer = await tenantUser('boxer');
    const { results, failure } = await boxer.sql(
      "USE my_db; SET @a = 7; SELECT x'00ff', NULL; DROP TABLE numbers; SET @a = 8",
    );
    expect(results[2].table.rows).toEqual([['0x00ff', null]]);
    expect([results.length, failure.code]).toEqual([3, 'TABLE_DENIED']);
    const state = async (client, mode) => (await client.sql('SELECT DATABASE(), @a', mode)).results[0].table.rows[0];
    expect(await state(boxer, 'box')).toEqual(['my_db', '7']);
    expect(await state(boxer, 'form')).toEqual([null, null]);

    await cluster.query('REVOKE SELECT_PRIV ON my_db.* FROM ROLE boxer');
    expect((await boxer.sql(SUM)).failure.code).toBe('TABLE_DENIED');
    await boxer.sql('SELEKT');
    expect(JSON.stringify(await boxer.sql("SET PASSWORD = 'hush'"))).not.toContain('hush');
    expect((await auditOf('boxer')).slice(-2)).toMatchObject([{ OUTCOME: 'SYNTAX' }, { SQL: "SET PASSWORD = '***'" }]);
  });

  test('runs version comments, and reads a script under the mode that it sets', async () => {
    const root = await loggedIn('root', ROOT_PASSWORD);
    const { results } = await root.sql(
      `/*!40101 SET sql_mode = 'ANSI' */; SELECT 1 /*! || ';' */ AS "a;b"; /*!90000 x; */`,
    );
    expect(results.map(({ table }) => table?.rows)).toEqual([undefined, [['1;']]]);
  });

  test('of each tab has its own settings, and runs nothing once they have been forgotten', async () => {
    const first = await loggedIn('root', ROOT_PASSWORD);
    await first.sql('USE my_db');
    const inNewTab = async () => {
      const { lastRun } = first;
      first.lastRun = undefined;
      const reply = await first.sql('SELECT DATABASE()');
      first.lastRun = lastRun;
      return reply;
    };
    expect((await inNewTab()).results[0].table.rows).toEqual([[null]]);
    expect((await first.sql('SELECT 1')).place.database).toBe('my_db');
    for (let count = 0; count < MAX_CONSOLE_BOXES; count++) await inNewTab();
    expect(await first.sql('SELECT 1')).toMatchObject({ results: [], failure: { code: 'INVALID' } });
    expect((await first.sql('SELECT DATABASE()')).results[0].table.rows).toEqual([[null]]);

    // A tab that was duplicated must not run in the database that its twin has moved to.
    const shared = first.lastRun;
    await first.sql('USE my_db');
    first.lastRun = shared;
    expect(await first.sql('SELECT 1')).toMatchObject({ results: [], failure: { code: 'INVALID' } });
  });

  test('rolls back a transaction that a run leaves open, and says so', async () => {
    await root.sql('CREATE TABLE my_db.boxed (n INT); BEGIN; INSERT INTO my_db.boxed VALUES (1); COMMIT');
    const open = await root.sql('BEGIN; DELETE FROM my_db.boxed');
    expect(open).toMatchObject({ failure: { message: expect.stringContaining('was rolled back') }, undone: [1] });
    const failed = await root.sql('BEGIN; DELETE FROM my_db.boxed; SELECT 1; SELECT missing; COMMIT');
    expect(failed).toMatchObject({ failedAt: 3, undone: [1], isUnknown: false });
    expect((await root.sql('COMMIT; SELECT n FROM my_db.boxed')).results[1].table.rows).toEqual([['1']]);
  });

  test('does not call undone what a failing DROP has committed', async () => {
    await root.sql('CREATE TABLE my_db.passing (n INT)');
    for (const insert of ['VALUES (1)', 'SELECT 1']) {
      const reply = await root.sql(`BEGIN; INSERT INTO my_db.passing ${insert}; DROP TABLE my_db.missing`);
      expect(reply).toMatchObject({ failedAt: 2, undone: [] });
    }
    expect(await cluster.query('SELECT n FROM my_db.passing')).toHaveLength(2);
  });

  test('runs nothing if a statement is mistyped or refused, and says which', async () => {
    for (const wrong of ['SELEKT 1', "SHOW PROC '/'", "SELECT 'open; SELECT 1", '/* open']) {
      expect(await root.sql(`-- a; b\nSELECT ';';; SELECT 2; ${wrong}`)).toMatchObject({ results: [], failedAt: 2 });
    }
  });

  test('starts a run once, however often its request comes, and never after the page has asked about it', async () => {
    await root.sql('CREATE TABLE my_db.once (n INT)');
    const script = { sql: 'INSERT INTO my_db.once VALUES (1)' };
    const run = { id: 'twice', after: root.lastRun, script };
    for (const reply of [...(await Promise.all([root.follow(run), root.follow(run)])), await root.follow(run)]) {
      expect(reply.results).toMatchObject([{ affectedRows: 1 }]);
    }
    const late = { id: 'late', after: 'twice' };
    expect((await root.follow(late)).failure.message).toContain('did not reach the FE');
    expect((await root.follow({ ...late, script })).results).toEqual([]);
    expect(await root.follow({ id: 'of an earlier login', after: 'gone' })).toMatchObject({ isUnknown: true });
    expect(await cluster.query('SELECT n FROM my_db.once')).toHaveLength(1);
  });

  test('profiles one SELECT, and runs nothing else', async () => {
    const [{ table, figures }] = (await root.sql(SUM, 'profile')).results;
    expect(table.rows.join('\n')).toMatch(/Scan .*CPU time/s);
    expect(figures).toMatchObject({ compute_group: 'bi', workload_group: 'normal', scan_rows: 250 });
    expect(await root.sql(`${SUM}; DROP DATABASE my_db`, 'profile')).toMatchObject({
      results: [],
      failure: { code: 'INVALID' },
    });
  });

  test('does not say how much was read of a table that a policy restricts', async () => {
    const limited = await tenantUser('limited');
    await cluster.query('CREATE ROW POLICY few ON my_db.numbers AS RESTRICTIVE TO limited USING (n < 3)');
    const [{ table, figures }] = (await limited.sql(SUM)).results;
    expect([table.rows, figures.workload_group]).toEqual([[['3']], 'limited']);
    expect(Object.keys(figures).join()).not.toMatch(/scan|store|cache|profile/);
    await cluster.query('DROP ROW POLICY few ON my_db.numbers');
  });

  test('cuts a result off, and ends its work', async () => {
    const huge = 'FROM my_db.numbers a, my_db.numbers b, my_db.numbers c, my_db.numbers d';
    const tableOf = async (sql: string) => (await root.sql(sql)).results[0].table;
    for (const limit of ['', 'LIMIT 3000000000']) {
      const { rows, isCut } = await tableOf(`SELECT a.n, b.n, c.n, d.n ${huge} ${limit}`);
      expect([rows.length, isCut]).toEqual([CONSOLE_RESULT.rows, true]);
    }
    expect((await tableOf(`SELECT a.n ${huge} LIMIT ${CONSOLE_RESULT.rows}`)).isCut).toBe(false);
    const long = await tableOf("SELECT CONCAT(REPEAT('x', 60000 + n), REPEAT('y', 60000)) FROM my_db.numbers");
    expect(long.rows).toHaveLength(Math.floor(CONSOLE_RESULT.characters / CONSOLE_RESULT.valueCharacters));
    expect([long.isCut, long.rows[0][0].slice(CONSOLE_RESULT.valueCharacters - 1)]).toEqual([true, 'y…']);
    const many = (await root.sql(`SELECT a.n, b.n, c.n, d.n ${huge}`, 'long')).results[0].table;
    expect([new Set(many.rows.map(String)).size, many.isCut]).toEqual([CONSOLE_LONG_RESULT.rows, true]);
    await waitFor('the BE to be idle', async () => (await runningFragments(cluster)) === 0);
  });

  test('gives each result its own allowance', async () => {
    const large = "SELECT REPEAT('x', 60000) FROM my_db.numbers";
    const { results } = await root.sql(`${large}; ${large}; SELECT 'small'`);
    expect(results.map(({ table }) => table.rows.length)).toEqual([16, 16, 1]);
  });

  test('keeps what a cancelled script had set, and says how far it got', async () => {
    const leaver = await tenantUser('leaver');
    const stalled = await stallQuery(await cluster.connect({ user: 'leaver' }));
    const reply = leaver.follow({ id: 'slow', script: { sql: `USE my_db; ${SUM}; SELECT 'never'` } });
    await waitFor('the queue', async () => (await leaver.view('queries')).length === 2);
    await leaver.call('run', { id: 'slow', seen: 0, cancel: true });
    const end = { failedAt: 1, failure: { code: 'CANCELLED' }, place: { database: 'my_db' } };
    expect(await reply).toMatchObject({ results: [{}], ...end });
    expect((await auditOf('leaver')).filter(({ SQL }) => SQL.includes('never'))).toEqual([]);
    await stalled.finish();
  });

  test('ends a script at logout', async () => {
    const leaver = await loggedIn('root', ROOT_PASSWORD);
    const request = { id: 'left', seen: 0, script: { sql: 'SELECT 1; SELECT SLEEP(600)' } };
    const isSleeping = async () => JSON.stringify(await cluster.query('SHOW PROCESSLIST')).includes('SLEEP(600)');
    await leaver.call('run', request);
    await waitFor('the sleep', isSleeping);
    await leaver.call('logout', {});
    await waitFor('its end', async () => !(await isSleeping()), CONSOLE_RUN_ALONE_MS / 2);
  });

  test("ends a form's script when the browser leaves", async () => {
    const leaver = await tenantUser('former');
    const stalled = await stallQuery(await cluster.connect({ user: 'former' }));
    const leaving = new AbortController();
    const reply = leaver.sql(`${SUM}; SELECT 'never'`, 'form', { signal: leaving.signal });
    await waitFor('the queue', async () => (await leaver.view('queries')).length === 2);
    leaving.abort();
    await expect(reply).rejects.toThrow();
    await waitFor('the queue to empty', async () => (await leaver.view('queries')).length === 1);
    expect((await auditOf('former')).at(-1)).toMatchObject({ SQL: SUM, OUTCOME: 'CANCELLED' });
    await stalled.finish();
  });

  test('refuses what is too long or malformed, without quoting it', async () => {
    expect((await root.sql('SELECT 1;'.repeat(MAX_CONSOLE_STATEMENTS + 1))).failure.code).toBe('LIMIT_EXCEEDED');
    const tooLong = { headers: { 'content-length': MAX_CONSOLE_SQL_BYTES + 1 } };
    expect((await root.call('sql', '', tooLong)).status).toBe(413);
    expect((await newClient().call('sql', '', tooLong)).status).toBe(401);
    for (const body of ['{"password": hush}', { user: 1, password: 'hush' }, null]) {
      const reply = await newClient().call('login', body);
      expect([reply.status, reply.body.message]).toEqual([400, 'The request is not the JSON that this call takes']);
    }
  });
});
