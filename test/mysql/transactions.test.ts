import { setTimeout as sleep } from 'node:timers/promises';
import type { ConnectionOptions, ResultSetHeader } from 'mysql2/promise';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { Actor } from '../../bench/soak/actor.ts';
import { Bank, CREATE_BANK } from '../../bench/soak/bank.ts';
import { Journal } from '../../bench/soak/journal.ts';
import { Status } from '../../src/common/mysql/protocol.ts';
import { connect, sqlitePath } from '../../src/fe/catalog/connect.ts';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { SEEDS } from '../support/seeds.ts';
import { waitFor } from '../support/wait.ts';

const CONFLICT = { errno: 1213, sqlState: '40001' };
const UNCACHED = '/*+ SET_VAR(disable_file_cache = true) */';

let cluster: TestCluster;
let database: string;
let databases = 0;
let [one, two]: Awaited<ReturnType<typeof session>>[] = [];

async function session(options: ConnectionOptions = {}) {
  const connection = await cluster.connect({ database, multipleStatements: true, rowsAsArray: true, ...options });
  const run = async (sql: string) => (await connection.query(sql))[0] as unknown[][];
  const ids = async (from = 't') => (await run(`SELECT ${UNCACHED} id FROM ${from} ORDER BY id`)).flat();
  return Object.assign(run, { connection, ids });
}

beforeAll(async () => {
  cluster = await startCluster();
  await cluster.query('SET GLOBAL disable_auto_compaction = true');
});
afterAll(() => cluster.stop());

beforeEach(async () => {
  for (const run of [one, two]) run?.connection.destroy();
  database = `d${++databases}`;
  await cluster.query(`SET GLOBAL catalog_trash_expire_second = 86400; CREATE DATABASE ${database}; USE ${database};
    CREATE TABLE t (id INT, n INT); CREATE TABLE u (id INT); INSERT INTO t VALUES (1, 10), (2, 20), (3, 30)`);
  [one, two] = [await session(), await session()];
});

describe('a transaction', () => {
  test('sees its own writes, and shows them to others all at once', async () => {
    await one('BEGIN; INSERT INTO t VALUES (4, 40), (5, 50); DELETE FROM t WHERE id IN (1, 4)');
    await one('INSERT INTO u SELECT id FROM t');
    expect([await one.ids(), await one.ids('u')]).toEqual([
      [2, 3, 5],
      [2, 3, 5],
    ]);
    expect([await two.ids(), await two.ids('u')]).toEqual([[1, 2, 3], []]);
    await one('COMMIT');
    expect([await two.ids(), await two.ids('u')]).toEqual([
      [2, 3, 5],
      [2, 3, 5],
    ]);
  });

  test.each(['DELETE FROM t', 'TRUNCATE t', 'INSERT OVERWRITE t VALUES (9, 9)'])('rolls back %s', async (sql) => {
    await one(`BEGIN; ${sql}`);
    expect(await one.ids()).not.toContain(1);
    await one('ROLLBACK');
    expect(await one.ids()).toEqual([1, 2, 3]);
  });

  test.each(['BEGIN', 'SET autocommit = 0'])('after %s reads every table at one moment', async (begin) => {
    await one(`${begin}; SELECT * FROM u`);
    await two('DELETE FROM t WHERE id = 1; INSERT INTO u VALUES (1); CREATE TABLE later AS SELECT 7 AS id');
    await two('INSERT INTO later VALUES (8); SET GLOBAL catalog_trash_expire_second = 0; ADMIN CLEAN TRASH');
    expect([await one.ids(), await one.ids('u'), await one.ids('later')]).toEqual([[1, 2, 3], [], [7]]);
    await one('COMMIT');
    expect([await one.ids(), await one.ids('u')]).toEqual([[2, 3], [1]]);
  });

  test('goes on after a failed statement, and back to a savepoint', async () => {
    await one('BEGIN; INSERT INTO u VALUES (1); SAVEPOINT a; INSERT INTO u VALUES (2); SAVEPOINT b; TRUNCATE t');
    await expect(one("INSERT INTO u VALUES (3), ('x')")).rejects.toThrow();
    expect(await one.ids('u')).toEqual([1, 2]);
    await one('ROLLBACK TO SAVEPOINT A');
    await expect(one('RELEASE SAVEPOINT b')).rejects.toMatchObject({ errno: 1305 });
    await one('INSERT INTO u VALUES (4); ROLLBACK TO a; INSERT INTO u VALUES (5); RELEASE SAVEPOINT a; COMMIT');
    expect([await two.ids(), await two.ids('u')]).toEqual([
      [1, 2, 3],
      [1, 5],
    ]);
  });

  test('that loses a race for a row commits nothing', async () => {
    await one('BEGIN; INSERT INTO u WITH LABEL l VALUES (1); DELETE FROM t WHERE id = 1');
    await two('DELETE FROM t WHERE id = 1');
    await expect(one('COMMIT')).rejects.toMatchObject(CONFLICT);
    await one('INSERT INTO u WITH LABEL l VALUES (2)');
    expect(await one.ids('u')).toEqual([2]);
  });

  test.each([
    ['t', 'UPDATE t SET n = 11 WHERE id = 1'],
    ['t', 'SELECT n FROM t WHERE id = 1 FOR UPDATE'],
    ['k', 'INSERT INTO k VALUES (1, 11)'],
    ['k', 'INSERT INTO k VALUES (9, 11)'],
  ])('that has read %s conflicts with a rival that also runs %s', async (table, sql) => {
    await one('CREATE TABLE k (id INT, n INT) UNIQUE KEY (id); INSERT INTO k SELECT * FROM t');
    for (const run of [one, two]) await run(`BEGIN; SELECT * FROM ${table}; ${sql}`);
    await one('COMMIT');
    await expect(two('COMMIT')).rejects.toMatchObject(CONFLICT);
  });

  test('that only upserts is the later write', async () => {
    await one('CREATE TABLE k (id INT, n INT) UNIQUE KEY (id); BEGIN; INSERT INTO k VALUES (1, 1), (2, 1)');
    await one('INSERT INTO k VALUES (2, 3)');
    await two('INSERT INTO k VALUES (1, 2), (2, 2), (3, 2)');
    await one('COMMIT');
    expect((await two('SELECT n FROM k ORDER BY id')).flat()).toEqual([1, 3, 2]);
  });

  test.each(['DUPLICATE', 'UNIQUE'])('outlasts writes of other rows and compactions, with a %s KEY', async (model) => {
    await one(`CREATE TABLE k (id INT, n INT) ${model} KEY (id); INSERT INTO k SELECT * FROM t;
      INSERT INTO k VALUES (4, 40); BEGIN; UPDATE k SET n = n + 1 WHERE id = 1; DELETE FROM k WHERE id = 4;
      INSERT INTO k VALUES (7, 70); UPDATE k SET n = n + 1 WHERE id IN (1, 7)`);
    await two(`ADMIN COMPACT TABLE k; UPDATE k SET n = 21 WHERE id = 2; INSERT INTO k VALUES (5, 50);
      ADMIN COMPACT TABLE k; SET GLOBAL catalog_trash_expire_second = 0; ADMIN CLEAN TRASH`);
    await one('COMMIT');
    expect((await two(`SELECT ${UNCACHED} n FROM k ORDER BY id`)).flat()).toEqual([12, 21, 30, 50, 71]);
  });

  test('cannot empty a table of rows that came after it read it', async () => {
    await one('BEGIN; INSERT INTO u SELECT id FROM t; TRUNCATE t');
    await two('INSERT INTO t VALUES (4, 40)');
    await expect(one('COMMIT')).rejects.toMatchObject(CONFLICT);
  });

  test('with a label commits once', async () => {
    await one('BEGIN WITH LABEL l; INSERT INTO u VALUES (1); ROLLBACK');
    const script = 'BEGIN WITH LABEL l; INSERT INTO u VALUES (2); INSERT INTO t VALUES (4, 40); COMMIT';
    await one(script);
    await expect(one(script)).rejects.toThrow('Label [l] has already been used');
    expect(await one.ids('u')).toEqual([2]);
  });

  test('is committed by DDL, by BEGIN and by turning autocommit on', async () => {
    await one('BEGIN; INSERT INTO u VALUES (1); CREATE TABLE v (id INT); INSERT INTO u VALUES (0); ROLLBACK');
    await one('BEGIN; INSERT INTO u VALUES (2); BEGIN; ROLLBACK');
    await one('SET autocommit = 0; INSERT INTO u VALUES (3); SET autocommit = 1; ROLLBACK');
    expect(await two.ids('u')).toEqual([1, 2, 3]);
  });

  test.each<[string, () => unknown]>([
    ['a closed socket', () => one.connection.destroy()],
    ['KILL', () => two(`KILL ${one.connection.threadId}`)],
    ['a reset', () => one.connection.reset()],
    ['a change of user', () => one.connection.changeUser({})],
  ])('is rolled back by %s, which frees its labels', async (_, end) => {
    await one('BEGIN; INSERT INTO u WITH LABEL l VALUES (1)');
    await end();
    await waitFor('the label', () => two('INSERT INTO u WITH LABEL l VALUES (2)').catch(() => false));
    expect(await two.ids('u')).toEqual([2]);
  });

  test('shows in the status flags', async () => {
    const isOpen = async (sql: string) =>
      ((await one.connection.query<ResultSetHeader>(sql))[0].serverStatus & Status.IN_TRANSACTION) !== 0;
    const seen = [];
    for (const sql of ['SET autocommit = 0', 'INSERT INTO u VALUES (1)', 'COMMIT', 'BEGIN', 'ROLLBACK AND CHAIN'])
      seen.push(await isOpen(sql));
    expect(seen).toEqual([false, true, false, true, true]);
  });

  test('that is idle is rolled back, and uses no table until the client ends it', async () => {
    await one('SET idle_transaction_timeout = 1; BEGIN; INSERT INTO u VALUES (1)');
    await sleep(1100);
    for (const sql of ['INSERT INTO u VALUES (2)', 'SELECT * FROM u', 'DROP TABLE u', 'COMMIT'])
      await expect(one(sql)).rejects.toMatchObject({ ...CONFLICT, message: expect.stringContaining('idle for 1 s') });
    expect(await one.ids('u')).toEqual([]);
  });

  test("ends at the cluster's insert_timeout, whatever its session sets", async () => {
    const patient = 'SET insert_timeout = 9999, idle_transaction_timeout = 9999, implicit_snapshot_timeout = 9999';
    await one(`${patient}; BEGIN; SELECT * FROM u`);
    await two(`${patient}, autocommit = 0; SELECT * FROM u`);
    await cluster.query('INSERT INTO u VALUES (1); SET GLOBAL insert_timeout = 1');
    onTestFinished(() => cluster.query('SET GLOBAL insert_timeout = DEFAULT').then(() => {}));
    await sleep(1100);
    await expect(one.ids('u')).rejects.toThrow('open for 1 s');
    expect(await two.ids('u')).toEqual([1]);
  });

  test('that has no BEGIN and only reads moves on, but cannot overwrite what it has missed', async () => {
    await one('SET autocommit = 0, implicit_snapshot_timeout = 0; SELECT * FROM t');
    await two('INSERT INTO t VALUES (4, 40)');
    expect(await one.ids()).toEqual([1, 2, 3, 4]);
    await expect(one('DELETE FROM t WHERE id = 1; COMMIT')).rejects.toMatchObject(CONFLICT);
    await one('SELECT * FROM t; DELETE FROM t WHERE id = 1; COMMIT');
  });

  test('under READ COMMITTED sees the latest rows until it writes', async () => {
    await one('SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN; SELECT * FROM u');
    await two('INSERT INTO u VALUES (1)');
    expect(await one.ids('u')).toEqual([1]);
  });

  test('under SERIALIZABLE sees a change in an empty partition that is replaced', async () => {
    await one(`CREATE TABLE p (id INT) PARTITION BY LIST (id) (PARTITION a VALUES IN (1));
      ALTER TABLE p ADD TEMPORARY PARTITION b VALUES IN (1); INSERT INTO p TEMPORARY PARTITION (b) VALUES (1);
      SET transaction_isolation = 'SERIALIZABLE'; BEGIN; INSERT INTO u SELECT COUNT(*) FROM p`);
    await two('ALTER TABLE p REPLACE PARTITION (a) WITH TEMPORARY PARTITION (b)');
    await expect(one('COMMIT')).rejects.toMatchObject(CONFLICT);
  });

  test('under SERIALIZABLE fails if what it read has changed', async () => {
    for (const run of [one, two]) await run("SET transaction_isolation = 'SERIALIZABLE'; BEGIN; SELECT * FROM u");
    await one('INSERT INTO u VALUES (1); COMMIT');
    await expect(two('INSERT INTO u VALUES (2); COMMIT')).rejects.toMatchObject(CONFLICT);
    await two('BEGIN; INSERT INTO u SELECT MAX(id) + 1 FROM u; COMMIT; INSERT INTO u VALUES (3)');
    await two('BEGIN; INSERT INTO t SELECT COUNT(*) + 1, 0 FROM u');
    await one('ADMIN COMPACT TABLE u');
    await two('COMMIT');
    expect(await one.ids()).toEqual([1, 2, 3, 4]);
  });
});

test.each(SEEDS)('racing transfers keep the total of a bank; seed %i', async (seed) => {
  await one(['DROP DATABASE IF EXISTS bench; CREATE DATABASE bench; USE bench', ...CREATE_BANK].join(';'));
  const [bank, journal] = [new Bank(), new Journal()];
  const run = { rig: { cluster }, journal, signal: new AbortController().signal };
  const actors = [0, 1, 2, 3].map((index) => new Actor(run, seed * 10 + index));
  await Promise.all(
    actors.map(async (actor) => {
      for (let count = 1; count <= 21; count++) {
        await bank.transfer(actor);
        if (count % 3 === 0) await actor.attempt('Audit', (client) => bank.audit(actor, client));
      }
    }),
  );
  expect([...journal.problems].filter(([, count]) => count > 0)).toEqual([]);
  expect(Math.min(bank.committed, bank.conflicts)).toBeGreaterThan(0);
});

describe('going back', () => {
  const history = async (run = one) => (await run('SHOW HISTORY FROM t')).map((row) => row.toSpliced(1, 1));

  test('reads a version by its number or time', async () => {
    await one("INSERT INTO t VALUES (4, 40); TRUNCATE t; SET time_zone = 'Asia/Kolkata'");
    expect(await history()).toEqual([
      [3, 'TRUNCATE', 'root', 0, 4, 0],
      [2, 'INSERT', 'root', 1, 0, 4],
      [1, 'INSERT', 'root', 3, 0, 3],
    ]);
    const [[time]] = await one(`SELECT commit_time FROM information_schema.table_history
      WHERE table_schema = DATABASE() AND table_name = 't' AND version = 1`);
    expect(await one.ids(`t FOR TIME AS OF '${time}'`)).toEqual([1, 2, 3]);
    expect(await one.ids('t FOR TIMESTAMP AS OF NOW() + INTERVAL 1 MINUTE')).toEqual([]);
    expect(await one.ids('t FOR VERSION AS OF 0')).toEqual([]);
    const added = 'SELECT id FROM t FOR VERSION AS OF ? AS b EXCEPT SELECT id FROM t FOR VERSION AS OF 1 a';
    for (const [version, ids] of [
      [2, [[4]]],
      [1, []],
      [2, [[4]]],
    ] as const)
      expect((await one.connection.execute(added, [version]))[0]).toEqual(ids);
    for (const version of [1, 2, 3, 1, 2])
      expect(await one.ids(`t FOR VERSION AS OF ${version}`)).toHaveLength([0, 3, 4, 0][version] as number);
    expect(await one("SHOW HISTORY FROM t WHERE Operation = 'INSERT' LIMIT 1")).toMatchObject([{ 0: 2 }]);
  });

  test.each([
    ['SELECT * FROM t FOR VERSION AS OF 2', 'has no version 2'],
    ['SELECT * FROM t FOR VERSION AS OF -1', 'a whole number'],
    ['SELECT * FROM t FOR VERSION AS OF NULL', 'a whole number'],
    ["SELECT * FROM t FOR TIME AS OF 'noon'", 'takes a time'],
    ["SELECT * FROM t FOR TIME AS OF '2001-01-01'", 'did not exist'],
    ['WITH t AS (SELECT 1) SELECT * FROM t FOR VERSION AS OF 1', 'takes a stored table'],
    ['CREATE VIEW v AS SELECT * FROM t FOR VERSION AS OF 1', 'A view cannot'],
  ])('refuses %s', (sql, message) => expect(one(sql)).rejects.toThrow(message));

  test('restores a version across compaction and changes of columns, and undoes that', async () => {
    await one(`INSERT INTO t VALUES (4, 40); DELETE FROM t WHERE id = 2; ALTER TABLE t DROP COLUMN n;
      ALTER TABLE t ADD COLUMN n INT DEFAULT '7'; DELETE FROM t WHERE id = 3; ADMIN COMPACT TABLE t`);
    const [[latest]] = await history();
    await one('RESTORE TABLE t TO VERSION AS OF 3');
    expect(await two('SELECT * FROM t ORDER BY id')).toEqual([
      [1, 7],
      [3, 7],
      [4, 7],
    ]);
    expect(await two.ids(`t FOR VERSION AS OF ${latest}`)).toEqual([1, 4]);
    await one(`RESTORE TABLE t TO VERSION AS OF ${latest}`);
    expect(await two.ids()).toEqual([1, 4]);
    await one('RESTORE TABLE t TO VERSION AS OF 2; SET GLOBAL catalog_trash_expire_second = 0; ADMIN CLEAN TRASH');
    expect(await two.ids()).toEqual([1, 2, 3, 4]);
    await expect(two.ids('t FOR VERSION AS OF 1')).rejects.toThrow('no longer kept');
    expect(await history()).toHaveLength(1);
  });

  test('restores a key table, whose later loads find the restored keys', async () => {
    await one(`CREATE TABLE k (id INT, n INT) UNIQUE KEY (id); INSERT INTO k SELECT * FROM t;
      UPDATE k SET n = 0 WHERE id < 3; DELETE FROM k WHERE id = 3`);
    await two('BEGIN; INSERT INTO k VALUES (3, 33)');
    await one('RESTORE TABLE k TO VERSION AS OF 1; INSERT INTO k VALUES (1, 11)');
    await two('COMMIT');
    expect((await two('SELECT n FROM k ORDER BY id')).flat()).toEqual([11, 20, 33]);
  });

  test('reads and restores the rows of a dropped partition', async () => {
    await one(`CREATE TABLE p (id INT) PARTITION BY RANGE (id)
        (PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN (20));
      INSERT INTO p VALUES (1), (11)`);
    const [[version]] = await one('SHOW HISTORY FROM p');
    await two('BEGIN; DELETE FROM p WHERE id = 1');
    await one('ALTER TABLE p DROP PARTITION low; INSERT INTO p VALUES (12)');
    await expect(two('COMMIT')).rejects.toMatchObject(CONFLICT);
    expect(await one.ids(`p FOR VERSION AS OF ${version}`)).toEqual([1, 11]);
    await one(`RESTORE TABLE p TO VERSION AS OF ${version}; INSERT INTO p VALUES (2)`);
    expect(await one.ids('p')).toEqual([1, 2, 11]);
  });

  test('races with upserts, compaction and clean-up, and never shows a key twice or part of a version', async () => {
    await one(`CREATE TABLE k (id INT, n INT) UNIQUE KEY (id); INSERT INTO k SELECT * FROM t;
      SET GLOBAL catalog_trash_expire_second = 2`);
    const [restorer, reader, keeper] = [await session(), await session(), await session()];
    const unlessGone = (error: Error) => void expect(error.message).toContain('no longer kept');
    const older = async (run: typeof one, step: number) => {
      const versions = await run('SHOW HISTORY FROM k');
      return versions[step % versions.length] as unknown[];
    };
    const steps: ((step: number) => Promise<unknown>)[] = [
      (step) => one(`INSERT INTO k VALUES (${step % 7}, ${step}), (${(step * 3) % 11}, ${step})`),
      (step) => two(`DELETE FROM k WHERE id = ${step % 5}; UPDATE k SET n = n + 1 WHERE id > 5`),
      () => keeper('ADMIN COMPACT TABLE k; ADMIN CLEAN TRASH'),
      async (step) =>
        restorer(`RESTORE TABLE k TO VERSION AS OF ${(await older(restorer, step))[0]}`).catch(unlessGone),
      async (step) => {
        const row = await older(reader, step);
        const ids = await reader.ids(`k FOR VERSION AS OF ${row[0]}`).catch(unlessGone);
        if (ids) expect([ids.length, new Set(ids).size]).toEqual([row.at(-1), row.at(-1)]);
      },
    ];
    await Promise.all(
      steps.map(async (run) => {
        for (let step = 0; step < 20; step++) await run(step);
      }),
    );
    const ids = await one.ids('k');
    expect(ids).toEqual([...new Set(ids)]);
  });

  test('holds clean-up back to when its version went out of date, not to when it was made', async () => {
    await one('INSERT INTO t VALUES (4, 40)');
    const catalog = connect(sqlitePath(cluster.frontend.dataDir));
    await catalog
      .transaction()
      .execute((tx) => tx.updateTable('versions').set({ committed_at_ms: 1 }).where('version', '=', 1).execute());
    const before = Date.now();
    expect(await one.ids('t FOR VERSION AS OF 1')).toEqual([1, 2, 3]);
    const lease = await catalog
      .selectFrom('leases')
      .selectAll()
      .executeTakeFirstOrThrow()
      .finally(() => catalog.destroy());
    expect(lease.since_ms).toBeGreaterThan(before - 3_600_000);
  });

  test('needs privileges', async () => {
    await one(`CREATE USER reader; GRANT SELECT_PRIV, LOAD_PRIV ON ${database}.t TO reader`);
    const reader = await session({ user: 'reader' });
    await one('INSERT INTO u VALUES (1)');
    expect(await history(reader)).toEqual([[1, 'INSERT', null, 3, 0, 3]]);
    expect(await reader('SELECT table_name FROM information_schema.table_history')).toEqual([['t']]);
    for (const sql of [
      'SHOW HISTORY FROM u',
      'SELECT * FROM u FOR VERSION AS OF 1',
      'RESTORE TABLE t TO VERSION AS OF 0',
    ])
      await expect(reader(sql)).rejects.toMatchObject({ errno: 1142 });
  });
});
