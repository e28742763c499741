/** Debian's PyMySQL, SQLAlchemy, mysqlclient, and MariaDB's JDBC and ODBC drivers against a real cluster. */
import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { ROOT_PASSWORD, startCluster, type TestCluster } from '../support/cluster.ts';
import { startMariadb } from '../support/mariadb-server.ts';

let cluster: TestCluster;

beforeAll(async () => {
  cluster = await startCluster();
  await cluster.query(`CREATE DATABASE shop; USE shop;
    CREATE TABLE orders (id BIGINT NOT NULL, region VARCHAR(20) COMMENT 'where', amount DECIMAL(10,2) DEFAULT '0',
      at DATETIME(3), day DATE, paid BOOLEAN, weight DOUBLE, note STRING)
    DUPLICATE KEY (id) COMMENT 'sales' DISTRIBUTED BY HASH (id) BUCKETS 4 PROPERTIES ('replication_num' = '1');
    INSERT INTO orders VALUES (1, 'east', 10, '2024-01-01 10:00:00', '2024-01-01', 1, 0.5, 'a'), (2, 'west', 5.5, '2024-01-02', NULL, 0, 1, 'b');
    CREATE VIEW totals AS SELECT region, SUM(amount) AS total FROM orders GROUP BY region`);
});
afterAll(() => cluster.stop());

const run = async (program, ...args) => (await promisify(execFile)(program, args)).stdout;

test('SQLAlchemy reflects, writes and reads through PyMySQL', async () => {
  const url = `mysql+pymysql://root:${ROOT_PASSWORD}@127.0.0.1:${cluster.frontend.queryPort}/shop`;
  expect(JSON.parse(await run('/usr/bin/python3', 'test/external/clients/reflect.py', url))).toEqual({
    schemas: ['information_schema', 'shop'],
    tables: ['orders'],
    views: ['totals'],
    exists: [true, false],
    columns: {
      orders: [
        'id int',
        'region str',
        'amount Decimal',
        'at datetime',
        'day date',
        'paid bool',
        'weight Decimal',
        'note str',
      ],
      totals: ['region str', 'total Decimal'],
    },
    region: [20, 'where', true, false],
    written: true,
    totals: [[false, '5.50']],
  });
});

test('ODBC and mysqlclient connect and read typed values', async () => {
  const port = String(cluster.frontend.queryPort);
  const row = ["Decimal('10.00')", 'datetime.datetime(2024, 1, 1, 10, 0)', 'datetime.date(2024, 1, 1)'];
  const seen = JSON.parse(await run('/usr/bin/python3', 'test/external/clients/odbc_client.py', port, ROOT_PASSWORD));
  expect(seen).toEqual({
    tables: ['orders', 'totals'],
    columns: [
      'id -5 BIGINT 19 20 NO',
      'region -9 VARCHAR 20 80 YES',
      'amount 3 DECIMAL 10 12 YES',
      'at 93 DATETIME 19 16 YES',
      'day 91 DATE 10 6 YES',
      'paid -6 TINYINT 1 1 YES',
      'weight 8 DOUBLE 15 8 YES',
      'note -10 TEXT 65535 262140 YES',
    ],
    'row ids': [],
    'row versions': [],
    parameters: [],
    odbc: row,
    mysqlclient: row,
  });
});

test("MariaDB's C library reads two cursors in turn", async () => {
  const port = String(cluster.frontend.queryPort);
  const output = await run('/usr/bin/python3', 'test/external/clients/cursor_client.py', port, ROOT_PASSWORD);
  expect(output.trim()).toBe("[[0, 0], [0, 0], ['end', 0]]");
});

const mariadb = (...args) =>
  run('mariadb', '--no-defaults', '-h127.0.0.1', `-P${cluster.frontend.queryPort}`, '-N', ...args);

test('a client that prefers caching_sha2_password logs in with it', async () => {
  await cluster.query('CREATE USER open');
  const logIn = (...args) => mariadb('--default-auth=caching_sha2_password', ...args, '-e', 'SELECT CURRENT_USER()');
  expect(await logIn('-uroot', `-p${ROOT_PASSWORD}`)).toBe("'root'@'%'\n");
  expect(await logIn('-uopen')).toBe("'open'@'%'\n");
  await expect(logIn('-uroot', '-pwrong')).rejects.toThrow('ERROR 1045');
});

test("the rows and views of mariadb-dump's file load, with everything that it puts around them", async () => {
  const source = await startMariadb();
  onTestFinished(() => source.stop());
  const table = 'CREATE TABLE moved.t (id INT, note TEXT, at TIMESTAMP NULL)';
  await source.connection.query('CREATE DATABASE moved CHARACTER SET latin1');
  await source.connection.query(table);
  await source.connection.query(
    "INSERT INTO moved.t VALUES (1, 'it''s \"/*! é */\"', '2024-01-31 09:30:00'), (2, NULL, NULL)",
  );
  await source.connection.query(
    'CREATE DEFINER = root@localhost VIEW moved.v AS SELECT id, note, at FROM moved.t WHERE id < 2',
  );
  const from = ['--no-defaults', `--socket=${source.connection.config.socketPath}`, '-uroot'];
  const dump = await run('mariadb-dump', ...from, '--databases', 'moved');
  // Only the table's own definition is MySQL's alone.
  const file = join(cluster.folder, 'dump.sql');
  await writeFile(file, dump.replace(/CREATE TABLE `t` .*?;/s, `${table};`));
  const script = ['-e', `source ${file}\nSELECT * FROM moved.v; SELECT COUNT(*) FROM moved.t`];
  const output = await mariadb(
    '-uroot',
    `-p${ROOT_PASSWORD}`,
    '--default-character-set=utf8mb4',
    '--abort-source-on-error',
    ...script,
  );
  expect(output).toBe('1\tit\'s "/*! é */"\t2024-01-31 09:30:00\n2\n');
  await cluster.query('DROP DATABASE moved');
});

test.each([false, true])('JDBC reflects and queries, with useServerPrepStmts=%s', async (prepared) => {
  const url = `jdbc:mariadb://127.0.0.1:${cluster.frontend.queryPort}/shop?user=root&password=${ROOT_PASSWORD}&useServerPrepStmts=${prepared}`;
  const output = await run(
    'java',
    '-cp',
    '/usr/share/java/mariadb-java-client.jar',
    'test/external/clients/Explore.java',
    url,
  );
  expect(output.trim().split('\n')).toEqual([
    'valid: true shop',
    'catalogs: information_schema, shop',
    'tables: orders TABLE, totals VIEW',
    'columns: id BIGINT 19 NO, region VARCHAR 20 YES, amount DECIMAL 10 YES, at DATETIME 23 YES, day DATE 10 YES, paid BIT 1 YES, weight DOUBLE 22 YES, note TEXT 65535 YES',
    ...['primary keys:', 'imported keys:', 'exported keys:', 'indexes:', 'procedures:', 'functions:'],
    'types: TABLE, SYSTEM VIEW, VIEW',
    'result types: BIGINT DECIMAL TIMESTAMP DATE',
    'rows: 1 10.00 2024-01-01, 2 5.50 null',
    'origins: shop.orders.region place 20, shop.orders.amount amount 10, ..one one 11',
    'capped: EAST',
    'error: 1146 42S02',
  ]);
});

test('transactions through PyMySQL and SQLAlchemy', async () => {
  await cluster.query('CREATE DATABASE IF NOT EXISTS bank');
  const port = String(cluster.frontend.queryPort);
  await run('/usr/bin/python3', 'test/external/clients/transactions.py', port, ROOT_PASSWORD);
  expect(await cluster.query('SELECT COUNT(*) AS n FROM bank.python')).toEqual([{ n: 3 }]);
});

test.each([false, true])('transactions through JDBC, with useServerPrepStmts=%s', async (prepared) => {
  await cluster.query('CREATE DATABASE IF NOT EXISTS bank');
  const url = `jdbc:mariadb://127.0.0.1:${cluster.frontend.queryPort}/bank?user=root&password=${ROOT_PASSWORD}&useServerPrepStmts=${prepared}`;
  const driver = ['-cp', '/usr/share/java/mariadb-java-client.jar'];
  const output = await run('java', ...driver, 'test/external/clients/Transactions.java', url);
  expect(output).toBe('open: 40/400 0/0\ncommitted: 50/500\nconflict: 40001 50/502\n');
});

test('pandas writes and reads frames through both drivers, and SQLAlchemy reflects every kind of table', async () => {
  await cluster.query(`CREATE DATABASE frames; USE frames;
    CREATE TABLE accounts (id BIGINT AUTO_INCREMENT, day DATE, big LARGEINT, tags ARRAY<INT>, doc JSON, raw VARBINARY)
      PRIMARY KEY (id, day) COMMENT 'who pays' PARTITION BY date_trunc('month', day);
    CREATE TABLE sums (k INT, n BIGINT SUM DEFAULT '0' COMMENT 'so far') AGGREGATE KEY (k);
    CREATE MATERIALIZED VIEW days REFRESH MANUAL AS SELECT day FROM accounts`);
  const address = `root:${ROOT_PASSWORD}@127.0.0.1:${cluster.frontend.queryPort}/frames`;
  const urls = ['pymysql', 'mysqldb'].map((driver) => `mysql+${driver}://${address}`);
  const totals = [
    ['0', '2', 'None'],
    ['1', '2', '2024-01-31'],
  ];
  expect(JSON.parse(await run('/usr/bin/python3', 'test/external/clients/frames.py', ...urls))).toMatchObject({
    pymysql: totals,
    mysqldb: totals,
    columns: {
      sums: ['k INTEGER', 'n BIGINT'],
      days: ['day DATE'],
      accounts: ['id BIGINT', 'day DATE', 'big NULL', 'tags NULL', 'doc JSON', 'raw VARBINARY'],
    },
    comment: 'who pays',
    others: [],
  });
});

test('mariadb-dump with its defaults gives a file that restores the same tables and rows', async () => {
  await cluster.query(String.raw`CREATE DATABASE kept; USE kept;
    CREATE TABLE events (day DATE NOT NULL, at DATETIME(6), note STRING COMMENT 'it''s', raw VARBINARY, ok BOOLEAN, big LARGEINT,
      price DECIMAL(30,9), ratio DOUBLE, part FLOAT, doc JSON, tags ARRAY<STRING>)
      PARTITION BY RANGE (day) (FROM ('2024-01-01') TO ('2024-03-01') INTERVAL 1 MONTH) DISTRIBUTED BY HASH (day) BUCKETS 2;
    INSERT INTO events VALUES ('2024-01-31', '2024-01-31 09:30:00.000001', 'a\0b\n\\ ''"é😀 /*! */;', x'00ff27805c', 1,
      170141183460469231731687303715884105727, 123456789012345678901.123456789, 0.1 + 1e-17, 0.3, '{"a": [1, "\\""]}', '["x,y", null]');
    INSERT INTO events (day, note, raw) VALUES ('2024-02-01', '', ''), ('2024-02-02', NULL, NULL);
    CREATE TABLE people (id BIGINT AUTO_INCREMENT, name VARCHAR(9), loud VARCHAR(9) AS (UPPER(name))) UNIQUE KEY (id);
    INSERT INTO people (name) VALUES ('ann');
    CREATE TABLE sums (k INT, n BIGINT SUM) AGGREGATE KEY (k); INSERT INTO sums VALUES (1, 2), (1, 3);
    CREATE TABLE blobs (n INT, raw VARBINARY);
    INSERT INTO blobs WITH RECURSIVE r (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r WHERE n < 249)
      SELECT a.n * 250 + b.n, UNHEX(HEX(a.n * 256 + b.n + 65536)) FROM r a, r b WHERE a.n < 4;
    CREATE VIEW a_view AS SELECT day, note FROM events WHERE ok`);
  const state = async () => {
    const names = ['events', 'people', 'sums', 'blobs', 'a_view'];
    return cluster.query(
      names
        .map(
          (name) =>
            `SHOW CREATE TABLE kept.${name}; SELECT ${name === 'blobs' ? 'COUNT(*), SUM(n * CRC32(HEX(raw)))' : '*'} FROM kept.${name} ORDER BY 1`,
        )
        .join(';'),
    );
  };
  const before = await state();
  const login = ['--no-defaults', '-h127.0.0.1', `-P${cluster.frontend.queryPort}`, '-uroot', `-p${ROOT_PASSWORD}`];
  const file = join(cluster.folder, 'kept.sql');
  for (const flags of [[], ['--single-transaction', '--routines', '--events', '--hex-blob', '--databases']]) {
    const { stderr } = await promisify(execFile)('mariadb-dump', [...login, `--result-file=${file}`, ...flags, 'kept']);
    expect(stderr).toBe('');
    await cluster.query('DROP DATABASE kept; CREATE DATABASE kept');
    await run('sh', '-c', 'mariadb "$@" --skip-print-query-on-error < "$0"', file, ...login, 'kept');
    expect(await state()).toEqual(before);
  }
  await writeFile(file, Buffer.from("INSERT INTO `people` (`name`) VALUES ('caf\xe9')", 'latin1'));
  await expect(
    run('sh', '-c', 'mariadb "$@" --skip-print-query-on-error < "$0"', file, ...login, 'kept'),
  ).rejects.toThrow('UTF-8');
});

test('LOCK TABLES ... READ holds a snapshot, and takes no write, until UNLOCK TABLES', async () => {
  const client = await cluster.connect({ database: 'kept', rowsAsArray: true });
  const total = async () => `${(await client.query('SELECT n FROM sums'))[0]}`;
  await client.query('LOCK TABLES sums READ');
  await cluster.query('INSERT INTO kept.sums VALUES (1, 1)');
  expect(await total()).toBe('5');
  await expect(client.query('DELETE FROM sums')).rejects.toThrow('READ ONLY');
  await client.query('UNLOCK TABLES');
  expect(await total()).toBe('6');
});
