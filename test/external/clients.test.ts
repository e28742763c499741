/** Debian's PyMySQL, SQLAlchemy, mysqlclient, and MariaDB's JDBC and ODBC drivers against a real cluster. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ROOT_PASSWORD, startCluster, type TestCluster } from '../support/cluster.ts';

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
  expect(seen).toEqual({ tables: ['orders', 'totals'], odbc: row, mysqlclient: row });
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
    'types: TABLE, VIEW, SYSTEM VIEW',
    'result types: BIGINT DECIMAL TIMESTAMP DATE',
    'rows: 1 10.00 2024-01-01, 2 5.50 null',
    'capped: EAST',
    'error: 1146 42S02',
  ]);
});
