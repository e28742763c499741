/** Replays the requests of Doris's Flink, Kafka and Spark connectors and of StarRocks's SDK. The connectors themselves do not run. */
import { PassThrough } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ROOT_PASSWORD, startCluster, type TestCluster } from '../support/cluster.ts';
import { put, streamLoad } from '../support/stream-load.ts';
import { waitFor } from '../support/wait.ts';

// What the connectors search replies for.
const LABEL_EXISTS = /errCode = 2, detailMessage = Label \[(.*)\] has already been used, relate to txn \[(\d+)\]/;
const COMMITTED = /transaction \[\d+\] is already (COMMITTED|VISIBLE), not pre-committed./;
const ABORTED = /transaction \[\d+\] (is already|not found)/;

let cluster: TestCluster;

const rowsOf = async (sql: string) => (await cluster.query(sql)).map((row) => Object.values(row).join('|'));
const atBackend = () => cluster.backends[0].httpUrl;

async function call(
  path: string,
  { user = `root:${ROOT_PASSWORD}`, ...headers } = {},
  init: RequestInit = {},
  server = cluster.frontend.httpUrl,
) {
  const response = await fetch(server + path, {
    ...init,
    headers: { authorization: `Basic ${btoa(user)}`, ...headers },
  });
  return { httpStatus: response.status, ...((await response.json().catch(() => ({}))) as object) };
}

const prepare = (table: string, label: string, body, more = {}) =>
  streamLoad(cluster, `c.${table}`, body, { label, two_phase_commit: 'true', ...more });
const end = (txn_operation: string, headers: object, server = cluster.frontend.httpUrl) =>
  put(`${server}/api/c/_stream_load_2pc`, '', { txn_operation, ...headers });

async function restartAll() {
  await Promise.all([cluster.frontend.kill(), cluster.backends[0].kill()]);
  await Promise.all([cluster.frontend.start(), cluster.backends[0].start()]);
  await cluster.waitForBackend(cluster.backends[0]);
  await cluster.query('USE c');
}

beforeAll(async () => {
  cluster = await startCluster();
  await cluster.query(`CREATE DATABASE c; USE c; CREATE USER eve IDENTIFIED BY 'pw'; GRANT LOAD_PRIV ON c.* TO eve;
    CREATE TABLE log (id INT, name VARCHAR(9) COMMENT 'who', price DECIMAL(12,2));
    CREATE TABLE keyed (id INT, name STRING) UNIQUE KEY (id)`);
});
afterAll(() => cluster?.stop());

describe("Flink's", () => {
  /** On start it aborts what an earlier run left, by probing labels with empty loads. Gives how many it found. */
  async function abortLeftovers(prefix: string, checkpoint: number): Promise<number> {
    const label = `${prefix}_c_log_0_${checkpoint}`;
    const reply = await prepare('log', label, '', { format: 'json', read_json_by_line: 'true', 'content-length': '0' });
    expect(reply).toMatchObject({ httpStatus: 200, TwoPhaseCommit: 'true', Label: label });
    if (reply.ExistingJobStatus === 'FINISHED') throw new Error('change the label prefix');
    const [, named, txn = reply.TxnId] = LABEL_EXISTS.exec(reply.Message) ?? [];
    expect([reply.Status, named]).toEqual(named ? ['Label Already Exists', label] : ['Success', undefined]);
    expect(await end('abort', { txn_id: `${txn}` })).toMatchObject({ httpStatus: 200, status: 'Success' });
    return named ? 1 + (await abortLeftovers(prefix, checkpoint + 1)) : 0;
  }

  test('probes, and questions about the table and the backends', async () => {
    for (const server of [cluster.frontend.httpUrl, atBackend()])
      expect((await fetch(server)).status).toBeLessThan(500);
    expect(await call('/api/c/log/_schema')).toMatchObject({
      code: 0,
      data: {
        status: 200,
        keysType: 'DUP_KEYS',
        properties: [
          { name: 'id', type: 'INT' },
          { type: 'VARCHAR', comment: 'who' },
          { type: 'DECIMAL64', precision: '12', scale: '2' },
        ],
      },
    });
    expect((await call('/api/c/keyed/_schema')).data.keysType).toBe('UNIQUE_KEYS');
    const backends = [{ ip: '127.0.0.1', http_port: cluster.backends[0].ports.httpPort, is_alive: true }];
    expect((await call('/api/backends?is_alive=true')).data).toEqual({ backends });
    expect(await call('/api/c/none/_schema')).toMatchObject({
      code: 1,
      data: expect.stringContaining("doesn't exist"),
    });
    expect((await call('/api/c/log/_schema', { user: 'root:wrong' })).httpStatus).toBe(401);
    expect((await call('/api/c/log/_schema', { origin: 'http://site.example' })).httpStatus).toBe(403);
  });

  test('checkpoints survive a crash of every server, and a restored job commits again and aborts the rest', async () => {
    expect(await abortLeftovers('job', 1)).toBe(0);
    const first = await prepare('log', 'job_c_log_0_1', '1\ta\t1.5');
    await prepare('log', 'job_c_log_0_2', '2\tb\t2.5');
    expect(first).toMatchObject({ Status: 'Success', NumberLoadedRows: 1 });
    expect(await rowsOf('SELECT * FROM log')).toEqual([]);
    await restartAll();
    await cluster.query(
      'SET GLOBAL catalog_trash_expire_second = 0; ADMIN CLEAN TRASH; SET GLOBAL catalog_trash_expire_second = 86400',
    );
    const stillOpen = new PassThrough();
    const third = prepare('log', 'job_c_log_0_3', stillOpen);
    await waitFor(
      'the third',
      async () => (await call('/api/c/get_load_state?label=job_c_log_0_3')).data === 'PREPARE',
    );

    const commit = { txn_id: `${first.TxnId}` };
    const replies = await Promise.all([end('commit', commit), end('commit', commit, atBackend())]);
    expect(replies.map(({ status }) => status)).toEqual(['Success', 'Success']);
    expect((await end('commit', commit)).msg).toMatch(COMMITTED);
    expect(await abortLeftovers('job', 2)).toBe(2);
    stillOpen.end('3\tc\t3.5');
    expect((await third).Status).toBe('Fail');
    expect(await rowsOf('SELECT * FROM log')).toEqual(['1|a|1.50']);
    await expect(abortLeftovers('job', 1)).rejects.toThrow('change the label prefix');

    expect(await end('abort', commit)).toMatchObject({
      status: 'ANALYSIS_ERROR',
      msg: expect.stringContaining('could not abort'),
    });
    for (const which of [{ label: 'job_c_log_0_2' }, { label: 'unknown' }, { txn_id: '5' }]) {
      expect((await end('abort', which)).msg).toMatch(ABORTED);
      expect((await end('commit', which)).status).toBe('ANALYSIS_ERROR');
    }
  });

  test('upserts and deletes merge when they commit', async () => {
    const headers = { format: 'json', read_json_by_line: 'true', hidden_columns: '__DORIS_DELETE_SIGN__' };
    const rows = [
      { id: 1, name: 'prepared', __DORIS_DELETE_SIGN__: '0' },
      { id: 2, __DORIS_DELETE_SIGN__: '1' },
    ];
    const { TxnId } = await prepare('keyed', 'cdc', rows.map((row) => JSON.stringify(row)).join('\n'), headers);
    await cluster.query("INSERT INTO keyed VALUES (1, 'later'), (2, 'later'), (3, 'later'); ADMIN COMPACT TABLE keyed");
    expect((await end('commit', { txn_id: `${TxnId}`, user: 'eve:pw' })).msg).toContain('not found');
    await end('commit', { txn_id: `${TxnId}` });
    expect(await rowsOf('SELECT * FROM keyed ORDER BY id')).toEqual(['1|prepared', '3|later']);
  });

  test.each(['DUPLICATE', 'UNIQUE'])('a prepared load outlasts a new PARTITION BY, with a %s KEY', async (model) => {
    await cluster.query(
      `CREATE OR REPLACE TABLE moved (a INT, b INT) ${model} KEY (a, b) AUTO PARTITION BY LIST (a) ()`,
    );
    const { TxnId } = await prepare('moved', `moved-${model}`, '1\t2\n2\t1\n');
    await cluster.query('ALTER TABLE moved AUTO PARTITION BY LIST (b) (); INSERT INTO moved VALUES (3, 1)');
    expect((await end('commit', { txn_id: `${TxnId}` })).status).toBe('Success');
    expect(await rowsOf('SELECT * FROM moved PARTITION (p11) ORDER BY a')).toEqual(['2|1', '3|1']);
  });

  test('the rows in which a partial update waited go once they are merged', async () => {
    const { TxnId } = await prepare('keyed', 'partial', '4', { partial_columns: 'true', columns: 'id' });
    await cluster.query('ADMIN CLEAN TRASH');
    const deleted = () => cluster.frontend.metric('bulkhead_fe_deleted_files_total');
    const before = await deleted();
    await end('commit', { txn_id: `${TxnId}` });
    await cluster.query('DELETE FROM keyed WHERE id = 4; ADMIN CLEAN TRASH');
    expect(await deleted()).toBe(before + 1);
  });

  test('schema changes', async () => {
    const run = (stmt: string, user?: string) =>
      call('/api/query/default_cluster/c', { user }, { method: 'POST', body: JSON.stringify({ stmt }) });
    expect((await call('/api/enable_light_schema_change/c/keyed')).code).toBe(0);
    expect((await run('ALTER TABLE `c`.`keyed` ADD COLUMN `age` INT')).code).toBe(0);
    expect((await run('SELECT id, age FROM keyed ORDER BY id')).data.data).toEqual([
      ['1', null],
      ['3', null],
    ]);
    expect(await run('DROP TABLE keyed', 'eve:pw')).toMatchObject({ code: 1, data: expect.stringContaining('denied') });
    expect((await run('SELECT 1; DROP TABLE keyed')).data).toContain('one statement');
  });
});

test("Kafka's resumes after the greatest offset whose label is visible, and a refusal is a 200", async () => {
  const label = (offset: number) => `topic__KC_0__KC_c_log__KC_${offset}__KC_1700000000000`;
  const json = { format: 'json', read_json_by_line: 'true' };
  const { TxnId } = await prepare('log', label(10), '{"id": 10}', json);
  await end('commit', { txn_id: `${TxnId}` }, atBackend());
  await prepare('log', label(20), '{"id": 20}', json);
  expect(await prepare('log', label(30), '{"id": "x"}', json)).toMatchObject({
    httpStatus: 200,
    Status: 'Fail',
    Label: label(30),
  });
  const shown = await cluster.query("SHOW TRANSACTION FROM c WHERE LABEL LIKE 'topic__KC_0__KC_c_log__KC_%'");
  expect(shown.map((row) => [row.Label, row.TransactionStatus])).toEqual([
    [label(10), 'VISIBLE'],
    [label(20), 'PRECOMMITTED'],
    [label(30), 'ABORTED'],
  ]);
  expect(await cluster.query(`SHOW TRANSACTION WHERE id = ${TxnId}`)).toEqual([shown[0]]);
  expect(await cluster.query("SHOW TRANSACTION WHERE status = 'precommitted'")).toEqual([shown[1]]);
});

test("Spark's sends gzip and quoted columns, and finds the frontends", async () => {
  const headers = { compress_type: 'gz', columns: '`name`,`id`', 'content-type': 'text/plain; charset=UTF-8' };
  const { TxnId, Message } = await prepare('log', 'spark-doris-1', gzipSync('s\t40'), headers);
  expect([Message, (await end('commit', { txn_id: `${TxnId}` })).status]).toEqual(['OK', 'Success']);
  expect(await rowsOf('SELECT name FROM log WHERE id = 40')).toEqual(['s']);
  const { httpPort, queryPort } = cluster.frontend.ports;
  expect((await call('/rest/v2/manager/node/frontends')).data.rows).toEqual([
    ['127.0.0.1', `${httpPort}`, `${queryPort}`],
  ]);
});

describe("StarRocks's transactions", () => {
  const step = (name: string, label: string, more = {}) =>
    call(`/api/transaction/${name}`, { label, db: 'c', table: 'sr', ...more }, { method: 'POST' });
  const load = (label: string, body: string, table = 'sr') =>
    put(`${cluster.frontend.httpUrl}/api/transaction/load`, body, { label, db: 'c', table });
  const stateOf = async (label: string) => (await call(`/api/c/get_load_state?label=${label}`)).state;

  beforeAll(() => cluster.query('CREATE TABLE sr (id INT NOT NULL, n INT) PRIMARY KEY (id)'));

  test('several loads commit as one, in order, across restarts', async () => {
    expect(await step('begin', 'a')).toMatchObject({ Status: 'OK', Label: 'a' });
    expect(await step('begin', 'a')).toMatchObject({ Status: 'LABEL_ALREADY_EXISTS', ExistingJobStatus: 'RUNNING' });
    expect(await load('a', '1\t1\n2\t1\n')).toMatchObject({ Status: 'OK', NumberLoadedRows: 2 });
    await load('a', '1\t2\n');
    expect(await step('prepare', 'a')).toMatchObject({ Status: 'OK', NumberLoadedRows: 3 });
    expect((await load('a', '3\t3\n')).Status).toBe('FAILED');
    await restartAll();
    expect([await stateOf('a'), await rowsOf('SELECT * FROM sr')]).toEqual(['PREPARED', []]);
    for (let time = 0; time < 2; time++) expect((await step('commit', 'a')).Status).toBe('OK');
    expect([await stateOf('a'), await rowsOf('SELECT * FROM sr ORDER BY id')]).toEqual(['VISIBLE', ['1|2', '2|1']]);
    expect((await step('rollback', 'a')).Status).toBe('FAILED');
  });

  test('one may commit unprepared, and a bad load, a rollback or a timeout ends it', async () => {
    for (const label of ['direct', 'bad', 'undone', 'late']) {
      await step('begin', label, { idle_transaction_timeout: label === 'late' ? '1' : '600' });
      await load(label, `${label.length}\t9\n`);
    }
    expect((await load('bad', 'x\t1\n')).Status).toBe('FAILED');
    expect((await step('rollback', 'undone')).Status).toBe('OK');
    await waitFor('the timeout', async () => (await stateOf('late')) === 'ABORTED');
    const replies = await Promise.all(
      ['direct', 'bad', 'undone', 'late', 'none'].map((label) => step('commit', label)),
    );
    expect(replies.map(({ Status }) => Status)).toEqual(['OK', 'FAILED', 'FAILED', 'FAILED', 'TXN_NOT_EXISTS']);
    expect((await load('none', '1\t1\n')).Status).toBe('TXN_NOT_EXISTS');
    expect(await rowsOf('SELECT id FROM sr WHERE n = 9')).toEqual(['6']);
  });
});
