import type { Connection } from 'mysql2/promise';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { FrontendProcess, startCluster, type TestCluster } from '../support/cluster.ts';

let cluster: TestCluster;
let client: Connection;

beforeAll(async () => {
  cluster = await startCluster({ backends: [] });
  await cluster.query('CREATE DATABASE d');
  client = await cluster.connect({ database: 'd', rowsAsArray: true });
});
afterAll(() => cluster.stop());

const rows = async (sql: string) => (await client.query(sql))[0];

describe('tables', () => {
  test("Doris's form is recorded, and SHOW CREATE TABLE makes the same table again", async () => {
    await rows(`CREATE TABLE IF NOT EXISTS d.\`or\`\`ders\` (
      id BIGINT(20) NOT NULL COMMENT "it's \\\\ the id", dt DATEV2 DEFAULT CURRENT_DATE, region VARCHAR(20) DEFAULT 'a"b',
      amount DECIMAL(12, 2) DEFAULT -1.5, note STRING, INDEX by_note (note) USING INVERTED,
    ) ENGINE=OLAP DUPLICATE KEY(ID, dt) COMMENT "OLAP" AUTO PARTITION BY RANGE (date_trunc(dt, 'month')) ()
    DISTRIBUTED BY HASH(id) BUCKETS 16 PROPERTIES ("replication_num" = "1")`);
    expect(await rows('DESCRIBE `or``ders`')).toEqual([
      ['id', 'bigint', 'NO', 'MUL', null, ''],
      ['dt', 'date', 'YES', 'MUL', 'CURRENT_DATE', ''],
      ['region', 'varchar(20)', 'YES', '', 'a"b', ''],
      ['amount', 'decimal(12,2)', 'YES', '', '-1.5', ''],
      ['note', 'text', 'YES', '', null, ''],
    ]);
    const [[, created]] = await rows('SHOW CREATE TABLE `or``ders`');
    expect(created).toContain("AUTO PARTITION BY RANGE (date_trunc(`dt`, 'month'))");
    await rows('DROP TABLE `or``ders`');
    await rows(created);
    expect((await rows('SHOW CREATE TABLE `or``ders`'))[0][1]).toBe(created);
  });

  test('a list of partitions is accepted', async () => {
    await rows(`CREATE TABLE parts (dt DATE, n INT) PARTITION BY RANGE (dt) (
      PARTITION p1 VALUES LESS THAN ("2024-01-01"), PARTITION p2 VALUES [("2024-01-01"), ("2024-02-01")),
      FROM ("2024-02-01") TO ("2025-01-01") INTERVAL 1 MONTH, PARTITION rest VALUES LESS THAN (MAXVALUE))`);
    expect(await rows("SHOW TABLES LIKE 'par%'")).toEqual([['parts']]);
    expect(await rows("SHOW FULL TABLES WHERE Tables_in_d = 'parts'")).toEqual([['parts', 'BASE TABLE']]);
  });

  test.each([
    ['(a DOUBLE) UNIQUE KEY(a)', 1105, 'cannot be in the key'],
    ['(a INT, b INT) AGGREGATE KEY(a)', 1105, 'AGGREGATE KEY'],
    ['(a INT, b INT SUM) UNIQUE KEY(a)', 1105, 'AGGREGATE KEY'],
    ['(a INT, b INT QUANTILE_UNION) AGGREGATE KEY(a)', 1235, 'QUANTILE_UNION'],
    ['(a INT PRIMARY KEY)', 1235, 'PRIMARY KEY'],
    ['(a DOUBLE AUTO_INCREMENT)', 1105, 'AUTO_INCREMENT'],
    ['(a QUANTILE_STATE)', 1235, 'QUANTILE_STATE'],
    ['(a TIME)', 1235, 'TIME'],
    ['(a INT) ENGINE = hive', 1235, 'hive'],
    ['(a INT) PROPERTIES ("function_column.sequence_col" = "a")', 1105, 'sequence'],
    ['(INDEX i (a))', 1105, 'at least one column'],
    ['(a INT, A INT)', 1060, "'A'"],
    ['(a INT) DUPLICATE KEY(b)', 1054, "'b'"],
    ['(a INT DEFAULT "x")', 1366, "'a'"],
    ['(a TINYINT DEFAULT 300)', 1366, "'a'"],
    ['(a INT NOT NULL DEFAULT NULL)', 1366, "'a'"],
    ['(a CHAR(2) DEFAULT "abc")', 1366, "'a'"],
  ])('CREATE TABLE t %s is refused by name', async (rest, errno, mention) => {
    await expect(rows(`CREATE TABLE t ${rest}`)).rejects.toMatchObject({
      errno,
      message: expect.stringContaining(mention),
    });
  });

  test.each([
    ['CREATE UNIQUE INDEX i ON parts (n)', 'index'],
    ['CREATE DATABASE kept PROPERTIES ("file_cache_ttl_seconds" = "60")', 'file_cache_ttl_seconds'],
    ['ANALYZE TABLE parts', 'ANALYZE'],
    ['SELECT * FROM LOCAL("file_path" = "x")', 'LOCAL'],
    [`ALTER SYSTEM MODIFY BACKEND 'a:1' SET ("tag.location" = "a")`, 'integrated mode'],
    ["CREATE USER k IDENTIFIED WITH authentication_kerberos AS 'k'", 'kerberos'],
  ])('%s is refused by name', async (sql, mention) => {
    await expect(rows(sql)).rejects.toThrow(new RegExp(`${mention}.* (is not supported|does not exist)`, 'i'));
  });

  test('existence is checked, and a DROP of several is all or nothing', async () => {
    await rows('CREATE TABLE kept (a INT)');
    await expect(rows('CREATE TABLE kept (b INT)')).rejects.toMatchObject({ errno: 1050 });
    await rows('CREATE TABLE IF NOT EXISTS kept (b INT)');
    await expect(rows('DROP TABLE kept, missing')).rejects.toMatchObject({ errno: 1146 });
    expect((await rows('SHOW COLUMNS FROM kept'))[0][0]).toBe('a');
    await expect(rows('CREATE DATABASE d')).rejects.toMatchObject({ errno: 1007 });
    await expect(rows('DROP DATABASE missing')).rejects.toMatchObject({ errno: 1049 });
    await expect((await cluster.connect()).query('SHOW TABLES')).rejects.toMatchObject({ errno: 1046 });
  });
});

describe('variables', () => {
  test("SET takes MySQL's forms", async () => {
    await rows("SET NAMES utf8mb4 COLLATE utf8mb4_general_ci, @@session.time_zone = '+8:00', enable_spill = OFF");
    await rows("SET sql_mode = CONCAT(@@sql_mode, ',NO_ZERO_DATE'), @next = 1 + 1, @after = @next * 1.5");
    await rows('SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED');
    expect(await rows('SELECT @@time_zone, @@enable_spill, @after, @@tx_isolation')).toEqual([
      ['+08:00', 0, '3.0', 'READ-COMMITTED'],
    ]);
    await rows('SET enable_spill = DEFAULT');
    expect(await rows("SHOW VARIABLES LIKE 'ENABLE\\_spil%'")).toEqual([['enable_spill', 'true']]);
  });

  test('a value that would be ignored is refused, and the rest of its SET with it', async () => {
    for (const bad of ['query_timeout = 0', "time_zone = 'Mars'", "sql_mode = 'ORACLE'", 'NAMES latin1']) {
      await expect(rows(`SET wait_timeout = 77, ${bad}`)).rejects.toMatchObject({ errno: 1231 });
    }
    await expect(rows('SET no_such = 1')).rejects.toMatchObject({ errno: 1193 });
    expect(await rows('SELECT @@wait_timeout')).toEqual([[28_800]]);
  });

  test('a hint lasts for one statement', async () => {
    expect(await rows('SELECT /*+ SET_VAR(query_timeout = 7) */ @@query_timeout')).toEqual([[7]]);
    expect(await rows('SELECT @@query_timeout')).toEqual([[900]]);
  });

  test('a variable of the cluster shows its present value in a session that began earlier', async () => {
    await cluster.query('SET GLOBAL label_keep_max_second = 1234');
    await rows('SET @kept = @@label_keep_max_second');
    expect(await rows('SELECT @@label_keep_max_second, @kept')).toEqual([[1234, 1234]]);
    expect(await rows("SHOW VARIABLES LIKE 'label_keep%second'")).toEqual([['label_keep_max_second', '1234']]);
    await cluster.query('SET GLOBAL label_keep_max_second = DEFAULT');
  });

  test('GLOBAL holds for the bare names after it, until SESSION', async () => {
    const connection = await cluster.connect();
    await connection.query(
      'SET GLOBAL query_timeout = 71, @@wait_timeout = 72, insert_timeout = 73, SESSION sql_select_limit = 74, net_write_timeout = 75',
    );
    const names = ['query_timeout', 'wait_timeout', 'insert_timeout', 'sql_select_limit', 'net_write_timeout'];
    const [isGlobal] = await rows(`SELECT ${names.map((name, at) => `@@global.${name} = ${71 + at}`)}`);
    expect(isGlobal).toEqual([1, 0, 1, 0, 0]);
    await connection.query('SET GLOBAL query_timeout = DEFAULT, insert_timeout = DEFAULT');
  });

  test('a SET stops at the assignment that passes the size of user variables', async () => {
    const connection = await cluster.connect();
    await connection.query(`SET @long = '${'x'.repeat(2 ** 22)}'`);
    const copies = (name: (index: number) => string) => Array.from({ length: 10 }, (_, i) => `@${name(i)} = @long`);
    await connection.query(`SET ${copies(() => 'same')}`);
    await expect(connection.query(`SET ${copies((i) => `copy${i}`)}, no_such = 1`)).rejects.toThrow('hold at most');
  });

  test("sql_select_limit can be read after it is lifted with MySQL's greatest value", async () => {
    await rows('SET sql_select_limit = 18446744073709551615');
    expect(await rows('SELECT @@sql_select_limit - 1 > 0')).toEqual([[1]]);
  });

  test('wait_timeout closes an idle connection', async () => {
    const idle = await cluster.connect();
    await idle.query('SET wait_timeout = 1');
    expect(await new Promise((resolve) => idle.on('error', resolve))).toMatchObject({
      code: 'PROTOCOL_CONNECTION_LOST',
    });
  });
});

test('a second FE cannot use the same data folder', async () => {
  const { dataDir, spec } = cluster.frontend;
  const second = new FrontendProcess(
    ['fe', '--storage', cluster.storageUrl],
    dataDir,
    { queryPort: 0, httpPort: 0, rpcPort: 0 },
    spec,
  );
  await expect(second.start()).rejects.toThrow('Another FE is using');
});

test('sql_select_limit caps SELECT, and not the expressions of SET', async () => {
  await rows('SET sql_select_limit = 0');
  await rows('SET @two = 1 + 1');
  expect(await rows('SELECT @two')).toEqual([]);
  await rows('SET sql_select_limit = DEFAULT');
  expect(await rows('SELECT @two')).toEqual([[2]]);
});

test.each([
  'CASE instant WHEN # THEN 1 END',
  '(instant, 1) = (#, 1)',
  '(instant, 1) < (#, 2)',
  "(instant, 1) IN ((#, 1), ('2020-01-01', 1))",
  'instant IN (SELECT #)',
  'instant >= ALL (SELECT #)',
  'NULLIF(instant, #) IS NULL',
  'GREATEST(instant, #) = LEAST(instant, #)',
  'FIELD(instant, #)',
  '(SELECT COUNT(*) FROM (SELECT instant) x JOIN (SELECT # AS instant) y USING (instant))',
])("text that states a zone is compared in the session's: %s", async (comparison) => {
  const from = "(SELECT TIMESTAMP '2024-01-31 17:30:00' AS instant, '2024-01-31T09:30:00Z' AS zoned) t";
  for (const text of ["'2024-01-31T09:30:00Z'", 'zoned']) {
    const value = comparison.replaceAll('#', text);
    expect(await rows(`SELECT /*+ SET_VAR(time_zone = '+08:00') */ ${value} FROM ${from}`)).toEqual([[1]]);
  }
});

test('definitions and global variables survive a crash', async () => {
  await cluster.query('CREATE DATABASE lasting; CREATE TABLE lasting.t (a INT); SET GLOBAL insert_timeout = 99');
  await cluster.frontend.kill();
  await cluster.frontend.start();
  expect(await cluster.query('SHOW TABLES FROM lasting')).toEqual([{ Tables_in_lasting: 't' }]);
  expect(await cluster.query('SELECT @@insert_timeout AS t')).toEqual([{ t: 99 }]);
});

test('a prepared statement keeps the database in which it was prepared', async () => {
  await cluster.query('CREATE DATABASE earlier; CREATE DATABASE later');
  const connection = await cluster.connect({ database: 'earlier' });
  const statement = await connection.prepare('CREATE TABLE t (a INT)');
  await connection.query('USE later');
  await statement.execute([]);
  expect(await cluster.query('SHOW TABLES FROM earlier')).toEqual([{ Tables_in_earlier: 't' }]);
  expect((await connection.query('SHOW TABLES'))[0]).toEqual([]);
});

test.each(['SHOW TABLES', 'SHOW WORKLOAD GROUPS', 'SHOW LOAD WHERE LABEL'])('%s refuses a huge pattern', (show) =>
  expect(cluster.query(`${show} LIKE '${'%a'.repeat(600)}'`)).rejects.toThrow('at most 1024 characters'),
);

test('a cast to BINARY refuses a length, which it would not keep', () =>
  expect(cluster.query("SELECT CAST('abc' AS BINARY(2))")).rejects.toThrow('takes no length'));

test('information_schema has a CREATE DATABASE', async () => {
  expect(await cluster.query('SHOW CREATE DATABASE information_schema')).toHaveLength(1);
});
