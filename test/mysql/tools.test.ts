/** What BI tools send, and what people type by habit from Doris, StarRocks and MySQL. */
import { beforeAll, expect, test } from 'vitest';
import { useCluster } from '../load/support.ts';
import { streamLoad } from '../support/stream-load.ts';
import { waitForQueue } from '../tenants/support.ts';

const own = useCluster();
const { sql, rows } = own;

beforeAll(() =>
  sql(`CREATE DATABASE shop DEFAULT CHARACTER SET utf8mb4; USE shop; SET time_zone = '+08:00';
    CREATE TABLE orders (id INT NOT NULL, region VARCHAR(8) COMMENT 'where', amount DECIMAL(10,2), at DATETIME(3)) DUPLICATE KEY (id);
    INSERT INTO orders VALUES (1, 'east', 10, '2024-01-01 10:00:00'), (2, 'west', 5.5, '2024-01-01 10:07:00');
    CREATE VIEW east AS SELECT id, amount FROM orders WHERE region = 'east'`),
);

test.each([
  // Grafana
  [
    "SELECT DISTINCT TABLE_SCHEMA from information_schema.TABLES where TABLE_TYPE != 'SYSTEM VIEW' AND TABLE_SCHEMA > 'p' ORDER BY TABLE_SCHEMA",
    [['shop']],
  ],
  [
    'SELECT table_name FROM information_schema.tables WHERE table_schema = database() ORDER BY table_name',
    [['east'], ['orders']],
  ],
  [
    "SELECT column_name, data_type FROM information_schema.columns WHERE table_schema = 'shop' AND table_name = 'orders' ORDER BY column_name",
    [
      ['amount', 'decimal'],
      ['at', 'datetime'],
      ['id', 'int'],
      ['region', 'varchar'],
    ],
  ],
  [
    `SELECT /*+ SET_VAR(time_zone = '+00:00') */ UNIX_TIMESTAMP(at) DIV 300 * 300 AS "time", sum(amount) FROM shop.orders WHERE at BETWEEN FROM_UNIXTIME(1704103260) AND FROM_UNIXTIME(1704200000) GROUP BY 1 ORDER BY UNIX_TIMESTAMP(at) DIV 300 * 300`,
    [[1704103500, '5.50']],
  ],
  // Redash
  [
    "/* Username: ann, Query ID: 1 */ SELECT col.table_schema as table_schema, col.column_name as column_name FROM `information_schema`.`columns` col WHERE col.table_schema NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys') AND col.column_comment = 'where';",
    [['shop', 'region']],
  ],
  // Tableau, through MySQL's ODBC driver. It is closed source: these follow queries quoted in other databases' bug reports.
  [
    "SELECT SUM(amount) FROM orders WHERE (ADDDATE(DATE_FORMAT(at, '%Y-01-01 00:00:00'), INTERVAL 0 SECOND) >= TIMESTAMP('1995-01-01 00:00:00')) HAVING (COUNT(1) > 0)",
    [['15.50']],
  ],
  [
    'SELECT COUNT(*) FROM orders WHERE at >= {fn TIMESTAMPADD(SQL_TSI_DAY,-9,CAST({fn CURRENT_TIMESTAMP(0)} AS DATE))}',
    [[0]],
  ],
  [
    "SELECT TABLE_NAME, TABLE_COMMENT, IF(TABLE_TYPE='BASE TABLE', 'TABLE', TABLE_TYPE), TABLE_ROWS FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA LIKE 'shop' AND ( TABLE_TYPE='BASE TABLE' OR TABLE_TYPE='VIEW' ) ORDER BY TABLE_SCHEMA, TABLE_NAME",
    [
      ['east', '', 'VIEW', null],
      ['orders', '', 'TABLE', 2],
    ],
  ],
  [
    "SELECT A.REFERENCED_TABLE_NAME, R.UPDATE_RULE FROM INFORMATION_SCHEMA.KEY_COLUMN_USAGE A JOIN INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS R ON (R.CONSTRAINT_NAME = A.CONSTRAINT_NAME AND R.TABLE_NAME = A.TABLE_NAME) WHERE A.TABLE_NAME = 'orders'",
    [],
  ],
  ['SELECT `SUBCOL` AS `COL` FROM (SELECT 1 AS `SUBCOL`) `SUBQUERY` GROUP BY 1', [[1]]],
  ['SELECT SUM(1) AS `cnt` FROM `orders` HAVING (COUNT(1) > 0)', [['2']]],
  [
    "SELECT ADDDATE(DATE_FORMAT(`at`, '%Y-%m-01 00:00:00'), INTERVAL 0 SECOND) = '2024-01-01' FROM `orders` GROUP BY 1",
    [[1]],
  ],
  // Metabase
  [
    "SELECT time_format(timediff(now(), convert_tz(now(), @@time_zone, '+00:00')), '%H:%i') AS 'offset', @@GLOBAL.time_zone = @@system_time_zone;",
    [['08:00', 1]],
  ],
  ['SELECT TRUE AS `_` FROM `orders` WHERE 1 <> 1 LIMIT 0', []],
  [
    "SELECT `c`.`column_name`, `c`.`ordinal_position` - 1, NULL, IF(`column_type` = 'tinyint(1)', 'BIT', UPPER(`c`.`data_type`)), ((`column_default` IS NULL) OR (LOWER(`column_default`) = 'null')) AND (`is_nullable` = 'NO') AND NOT (`c`.`extra` = 'auto_increment'), `c`.`column_key` = 'PRI' AS `pk?`, (`generation_expression` IS NOT NULL) AND (`generation_expression` <> ''), NULLIF(`c`.`column_comment`, '') FROM `information_schema`.`columns` AS `c` WHERE c.table_schema not in ('information_schema','mysql') AND (LOWER(`c`.`table_name`) IN ('orders')) ORDER BY `c`.`table_name` ASC, `c`.`ordinal_position` ASC LIMIT 2",
    [
      ['id', 0, null, 'INT', 1, 0, 0, null],
      ['region', 1, null, 'VARCHAR', 0, 0, 0, 'where'],
    ],
  ],
  [
    "SELECT `a`.`referenced_table_name` FROM `information_schema`.`key_column_usage` AS `a` INNER JOIN `information_schema`.`table_constraints` AS `b` USING (`constraint_schema`, `constraint_name`, `table_name`) WHERE `b`.`constraint_type` = 'FOREIGN KEY' ORDER BY `a`.`table_name`",
    [],
  ],
  [
    "SELECT CAST(STR_TO_DATE(CONCAT(YEARWEEK(at), ' Sunday'), '%X%V %W') AS datetime), STR_TO_DATE(CONCAT(YEAR(at), '-', (QUARTER(at) * 3) - 2, '-01'), '%Y-%m-%d'), STR_TO_DATE(DATE_FORMAT(CAST(at AS datetime), '%Y-%m-%d %H'), '%Y-%m-%d %H') FROM orders WHERE id = 2",
    [['2023-12-31 00:00:00', '2024-01-01', '2024-01-01 10:00:00']],
  ],
  // Superset
  [
    "SELECT DATE(DATE_SUB(at, INTERVAL DAYOFWEEK(at) - 1 DAY)) AS week, MAKEDATE(YEAR(at), 1) + INTERVAL QUARTER(at) QUARTER - INTERVAL 1 QUARTER FROM orders WHERE at >= STR_TO_DATE('2024-01-01 10:05:00.000000', '%Y-%m-%d %H:%i:%s.%f')",
    [['2023-12-31', '2024-01-01']],
  ],
  // DBeaver
  [
    "SHOW FULL TABLES FROM `shop` WHERE (`Tables_in_shop` LIKE 'e%') AND (`Tables_in_shop` NOT LIKE 'x')",
    [['east', 'VIEW']],
  ],
  ["SELECT SUM((DATA_LENGTH+INDEX_LENGTH)) > 0 FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA='shop'", [[1]]],
  ['SHOW CREATE DATABASE `shop`', [['shop', 'CREATE DATABASE `shop`']]],
  ['SHOW CHARSET', [['utf8mb4', 'UTF-8 Unicode', 'utf8mb4_bin', 4]]],
  // Connector/J
  [
    "SELECT TABLE_NAME, CASE WHEN TABLE_TYPE='BASE TABLE' THEN 'TABLE' ELSE TABLE_TYPE END AS TABLE_TYPE FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = 'shop' HAVING TABLE_TYPE IN ('LOCAL TEMPORARY','TABLE',null,null) ORDER BY TABLE_TYPE, TABLE_SCHEMA, TABLE_NAME",
    [['orders', 'TABLE']],
  ],
  [
    "SELECT CASE WHEN LOCATE('unsigned', COLUMN_TYPE) != 0 THEN CONCAT(UPPER(DATA_TYPE), ' UNSIGNED') ELSE UPPER(DATA_TYPE) END, CASE WHEN CHARACTER_MAXIMUM_LENGTH IS NULL THEN NUMERIC_PRECISION ELSE CHARACTER_MAXIMUM_LENGTH END, NUMERIC_SCALE, IS_NULLABLE, IF(EXTRA LIKE '%auto_increment%','YES','NO') FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_NAME = 'orders' AND ORDINAL_POSITION < 4 ORDER BY ORDINAL_POSITION",
    [
      ['INT', 10, 0, 'NO', 'NO'],
      ['VARCHAR', 8, null, 'YES', 'NO'],
      ['DECIMAL', 10, 2, 'YES', 'NO'],
    ],
  ],
])('answers %s', async (sql, expected) => expect(await rows(sql)).toEqual(expected));

test('SHOW DATA, VIEWS and BUILTIN FUNCTIONS', async () => {
  await sql('SWITCH internal; SYNC');
  const size = expect.stringMatching(/^\d+\.\d{3} K?B$/);
  for (const show of ['SHOW DATA', 'SHOW DATA FROM shop.orders']) {
    expect(await rows(show)).toEqual([
      ['orders', size, 2],
      ['Total', size, 2],
    ]);
  }
  expect(await rows('SHOW VIEWS FROM internal.shop')).toEqual([['east']]);
  expect(await rows("SHOW BUILTIN FUNCTIONS LIKE 'crc%'")).toEqual([['crc32']]);
});

test('comments and lengths of text are changed in place, and INSERT takes SET', async () => {
  await sql(`CREATE TABLE d.notes (id INT DEFAULT 7, note VARCHAR(2) NOT NULL); INSERT INTO d.notes SET note = 'ab';
    ALTER TABLE d.notes MODIFY COMMENT 'all', MODIFY COLUMN id COMMENT 'one', MODIFY COLUMN note VARCHAR(4);
    INSERT INTO d.notes SET note = CONCAT('ab', 'cd'), id = 8`);
  expect(await rows('SELECT * FROM d.notes ORDER BY id')).toEqual([
    [7, 'ab'],
    [8, 'abcd'],
  ]);
  expect((await rows('SHOW CREATE TABLE d.notes'))[0][1]).toMatch(
    /'7' COMMENT 'one',\s+`note` varchar\(4\) NULL\s+\) ENGINE=OLAP COMMENT 'all'/,
  );
  for (const change of ['note VARCHAR(3)', 'note JSON', 'note VARCHAR(4) NOT NULL', 'id SMALLINT']) {
    await expect(sql(`ALTER TABLE d.notes MODIFY COLUMN ${change}`)).rejects.toThrow(
      /Changing column .* not supported/,
    );
  }
});

test('a READ ONLY transaction takes no write', async () => {
  await expect(sql('START TRANSACTION READ ONLY; DELETE FROM orders')).rejects.toThrow('READ ONLY');
  await expect(sql('ALTER TABLE orders ADD COLUMN extra INT')).rejects.toThrow('READ ONLY');
  await sql('COMMIT; DELETE FROM orders WHERE id < 0');
});

test('a global transaction_read_only stops Stream Load too', async () => {
  await sql('SET GLOBAL transaction_read_only = true');
  const reply = await streamLoad(own.cluster, 'shop.orders', '');
  await sql('SET GLOBAL transaction_read_only = false');
  expect(reply).toMatchObject({ Status: 'Fail', Message: expect.stringContaining('READ ONLY') });
});

test('a hint cannot set a variable that is only global', async () => {
  await expect(sql('SELECT /*+ SET_VAR(disable_auto_compaction = true) */ 1')).rejects.toThrow('SET GLOBAL');
});

test.each(["JSON DEFAULT 'bad'", "DATE DEFAULT '2024-01-01 10:00:00'", "BOOLEAN DEFAULT '5'", "FLOAT DEFAULT '1e300'"])(
  'a default that no load would take is refused: %s',
  async (column) => {
    await expect(sql(`CREATE TABLE IF NOT EXISTS defaults (c ${column})`)).rejects.toThrow('Invalid default');
  },
);

test('SLEEP holds a slot until it ends or is killed', async () => {
  expect(await sql('SELECT SLEEP(0.01)')).toEqual([{ 'SLEEP(0.01)': 1 }]);
  await sql("CREATE WORKLOAD GROUP one PROPERTIES ('max_concurrency' = '1', 'max_queue_size' = '0')");
  const inGroup = "SELECT /*+ SET_VAR(workload_group = 'one') */";
  const sleeper = await own.cluster.connect();
  const ended = sleeper.query(`${inGroup} SLEEP(600)`).catch((error) => error.errno);
  await waitForQueue(own.cluster, 'one', 1, 0);
  expect((await rows('SHOW PROCESSLIST')).join()).toContain('SLEEP(600)');
  await expect(sql(`${inGroup} COUNT(amount) FROM orders`)).rejects.toThrow(/queue/i);
  await sql(`KILL QUERY ${sleeper.threadId}`);
  expect(await ended).toBe(1317);
});

test.each([
  ["show  proc '/backends'", 'SHOW PROC is not supported; use SHOW BACKENDS'],
  ['SHOW TABLE STATS orders', 'SHOW TABLE STATS'],
  ['CREATE MATERIALIZED VIEW m AS SELECT 1', 'CREATE MATERIALIZED VIEW'],
  ['EXPLAIN INSERT INTO orders SELECT * FROM orders', 'EXPLAIN INSERT'],
  ['SELECT 1; LOCK TABLES orders WRITE', 'LOCK TABLES'],
  ['CREATE CATALOG h PROPERTIES ("type" = "hive")', "'hive' is not supported"],
  ['SELECT * FROM orders INTO @row', 'SELECT ... INTO'],
  ['SELECT * FROM orders o, LATERAL (SELECT o.region) t', 'LATERAL subquery'],
  ["SELECT * FROM orders WHERE region MATCH_ANY 'east'", 'MATCH_ANY'],
  ["SELECT * FROM orders WHERE region MATCH 'east'", 'MATCH'],
  ["SELECT NOW() + INTERVAL '1:1' HOUR_MINUTE", 'HOUR_MINUTE'],
  ['SELECT @n := 1', 'Assigning a variable'],
  ['DELETE FROM orders, others USING orders JOIN others', 'several tables'],
  ['CREATE TABLE ci (s STRING COLLATE utf8mb4_general_ci)', 'utf8mb4_general_ci'],
])('%s is refused by name', (statement, name) =>
  expect(sql(statement)).rejects.toMatchObject({ errno: 1235, message: expect.stringContaining(name) }),
);
