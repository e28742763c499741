/** Trino and Spark, each through MySQL's own JDBC driver. */
import { execFile } from 'node:child_process';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { ROOT_PASSWORD, startCluster, type TestCluster } from '../support/cluster.ts';
import { TRINO_HOME } from '../support/trino.ts';
import { startTrino } from '../support/trino-server.ts';

/** conda-forge's pyspark, as .ci/run installs it. */
const SPARK_HOME = process.env.SPARK_HOME ?? join(homedir(), '.cache/bulkhead/spark/pyspark');
const TIMEOUT_MS = 300_000;

let cluster: TestCluster;

beforeAll(async () => {
  cluster = await startCluster({ client: { dateStrings: true } });
  await cluster.query(`CREATE DATABASE shop; USE shop;
    CREATE TABLE orders (id BIGINT NOT NULL, region VARCHAR(20), amount DECIMAL(10,2), at DATETIME(3), day DATE, paid BOOLEAN,
      weight DOUBLE, note STRING, tiny TINYINT, raw VARBINARY) COMMENT 'sales';
    INSERT INTO orders VALUES (1, 'east', 10, '2024-01-01 10:00:00.125', '2024-01-01', 1, 0.5, 'it''s é', 7, 'ab'),
      (2, 'west', 5.5, '2024-01-02', NULL, 0, 1, NULL, NULL, NULL);
    CREATE VIEW totals AS SELECT region, SUM(amount) AS total FROM orders GROUP BY region;
    CREATE TABLE events (tags ARRAY<INT>, doc JSON, big LARGEINT); INSERT INTO events VALUES ('[1,2]', '{"a":1}', 12)`);
});
afterAll(async () => {
  await cluster.stop();
});

const rowsOf = async (table: string) => cluster.query(`SELECT * FROM shop.${table} ORDER BY id`);

test('Trino lists, reads and writes tables, and pushes work down', { timeout: TIMEOUT_MS }, async () => {
  const trino = await startTrino(join(cluster.folder, 'trino'), {
    mysql: {
      'connection-url': `jdbc:mysql://127.0.0.1:${cluster.frontend.queryPort}`,
      // Or Trino leaves out LARGEINT and nested columns.
      'unsupported-type-handling': 'CONVERT_TO_VARCHAR',
      'connection-user': 'root',
      'connection-password': ROOT_PASSWORD,
    },
  });
  onTestFinished(trino.stop);
  const gives = async (sql: string, ...wanted: string[]): Promise<void> => {
    const lines = await trino.query(sql).then((rows) => rows.map((row) => row.join(' ').trim()).sort(), String);
    expect.soft(lines, sql).toEqual(wanted);
  };
  await gives('SHOW SCHEMAS FROM mysql', 'information_schema', 'shop');
  await gives('SHOW TABLES FROM mysql.shop', 'events', 'orders', 'totals');
  await gives(
    "SELECT array_join(array_agg(data_type ORDER BY ordinal_position), ' ') FROM mysql.information_schema.columns WHERE table_name = 'orders'",
    'bigint varchar(20) decimal(10,2) timestamp(3) date tinyint double varchar(65535) tinyint varbinary',
  );
  await gives(
    'SELECT * FROM mysql.shop.orders WHERE id = 1',
    "1 east 10.00 2024-01-01 10:00:00.125 2024-01-01 1 0.5 it's é 7 YWI=",
  );
  await gives('SELECT * FROM mysql.shop.events', '[1, 2] {"a":1} 12');
  await gives(
    "SELECT id FROM mysql.shop.orders WHERE day >= DATE '2024-01-01' AND at < TIMESTAMP '2024-01-02 00:00:00' AND region = 'east'",
    '1',
  );
  await gives(
    'SELECT count(*), sum(amount), avg(weight), var_pop(weight), max(day) FROM mysql.shop.orders',
    '2 15.50 0.75 0.0625 2024-01-01',
  );
  await gives('SELECT id FROM mysql.shop.orders ORDER BY day NULLS FIRST LIMIT 1', '2');
  await gives('SELECT id, total FROM mysql.shop.orders JOIN mysql.shop.totals USING (region)', '1 10.00', '2 5.50');
  await gives('CREATE TABLE mysql.shop.from_trino AS SELECT * FROM mysql.shop.orders WHERE id = 1', '1');
  await gives('INSERT INTO mysql.shop.from_trino SELECT * FROM mysql.shop.orders', '2');
  await gives('DELETE FROM mysql.shop.from_trino WHERE id = 1', '2');
  expect(await rowsOf('from_trino')).toEqual((await rowsOf('orders')).slice(1));
  await gives('DROP TABLE mysql.shop.from_trino');
});

test('Spark reads in parallel, pushes work down, and writes in each mode', { timeout: TIMEOUT_MS }, async () => {
  const url = `jdbc:mysql://127.0.0.1:${cluster.frontend.queryPort}/shop?user=root&password=${ROOT_PASSWORD}`;
  const driver = join(TRINO_HOME, 'plugin/mysql/mysql-connector-j-8.2.0.jar');
  const PYTHONPATH = [join(SPARK_HOME, '..'), join(SPARK_HOME, 'python/lib/py4j-0.10.9.9-src.zip')].join(':');
  const env = {
    ...process.env,
    SPARK_HOME,
    PYTHONPATH,
    PYSPARK_PYTHON: '/usr/bin/python3',
    SPARK_LOCAL_IP: '127.0.0.1',
    TZ: 'UTC',
  };
  const script = [resolve('test/external/clients/spark_jdbc.py'), url, driver];
  const { stdout } = await promisify(execFile)('/usr/bin/python3', script, { env, cwd: cluster.folder });
  expect(JSON.parse(stdout)).toEqual({
    types:
      'struct<id:bigint,region:string,amount:decimal(10,2),at:timestamp,day:date,paid:boolean,weight:double,note:string,tiny:tinyint,raw:binary>',
    rows: [
      "1 east 10.00 2024-01-01 10:00:00.125000 2024-01-01 True 0.5 it's é 7 b'ab'",
      '2 west 5.50 2024-01-02 00:00:00 None False 1.0 None None None',
    ],
    filtered: ['1'],
    query: ['east 10.00', 'west 5.50'],
    'pushed down': ['False 5.50 1', 'True 10.00 1'],
  });
  const [first, second] = (await rowsOf('orders')).map((row) => ({
    ...row,
    at: expect.stringContaining(row.at.slice(0, 19)),
  }));
  expect(await rowsOf('from_spark')).toEqual([first, first, second, second]);
});
