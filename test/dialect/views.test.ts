import type { Connection } from 'mysql2/promise';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.ts';

let cluster: TestCluster;
let ann: Connection;

beforeAll(async () => {
  cluster = await startCluster();
  await cluster.query(`CREATE DATABASE shop; CREATE DATABASE other; USE shop;
    CREATE TABLE orders (id INT NOT NULL, region VARCHAR(8) COMMENT 'where', amount DECIMAL(10,2), at DATETIME(3)) DUPLICATE KEY (id);
    INSERT INTO orders VALUES (1, 'east', 10, '2024-01-01 10:00:00'), (2, 'west', 5.5, '2024-01-01 10:07:00');
    CREATE VIEW east AS SELECT id, amount FROM orders WHERE region = 'east';
    CREATE USER ann; GRANT SELECT_PRIV ON shop.east TO ann; GRANT USAGE_PRIV ON COMPUTE GROUP default_compute_group TO ann`);
  ann = await cluster.connect({ user: 'ann' });
});
afterAll(() => cluster.stop());

const values = async (sql) => (await cluster.query(sql)).map(Object.values);
const asAnn = async (sql) => (await ann.query({ sql, rowsAsArray: true }))[0];

test('a view is created, shown, replaced and dropped', async () => {
  await cluster.query(
    "CREATE VIEW other.totals (place COMMENT 'it''s', total) COMMENT 'sums' AS SELECT region, SUM(amount) FROM orders GROUP BY 1",
  );
  expect(await values("SELECT total FROM internal.other.totals WHERE place = 'west'")).toEqual([['5.50']]);
  expect(await values('SHOW FULL TABLES FROM other')).toEqual([['totals', 'VIEW']]);
  expect((await values('DESCRIBE other.totals')).map((row) => row.slice(0, 2))).toEqual([
    ['place', 'text'],
    ['total', 'decimal(38,2)'],
  ]);
  const [[, sql]] = await values('SHOW CREATE VIEW other.totals');
  await cluster.query(sql);
  expect((await values('SHOW CREATE TABLE totals'))[0][1]).toBe(sql);
  await cluster.query('CREATE OR REPLACE VIEW totals AS SELECT 1 AS one; CREATE VIEW IF NOT EXISTS totals AS SELECT 2');
  expect(await values('SELECT one FROM totals')).toEqual([[1]]);
  await cluster.query('ALTER VIEW totals AS SELECT COUNT(*) AS n FROM other.totals');
  expect(await values('SELECT n FROM totals')).toEqual([[2]]);
  await expect(cluster.query('ALTER VIEW other.totals AS SELECT * FROM totals')).rejects.toThrow('read itself');
  await cluster.query('DROP VIEW totals, other.totals; DROP VIEW IF EXISTS totals');
  expect(await values('SHOW TABLES')).toEqual([['east'], ['orders']]);
});

test.each([
  ['CREATE VIEW orders AS SELECT 1', 'already exists'],
  ['CREATE TABLE east (a INT)', 'already exists'],
  ['CREATE OR REPLACE VIEW orders AS SELECT 1', 'is not VIEW'],
  ['DROP VIEW orders', 'is not VIEW'],
  ['DROP TABLE east', 'is not BASE TABLE'],
  ['INSERT INTO east VALUES (1, 1)', 'is not BASE TABLE'],
  ['DELETE FROM east WHERE id = 1', 'is not BASE TABLE'],
  ['CREATE VIEW v AS SELECT id, id FROM orders', 'Duplicate column'],
  ['CREATE VIEW v (a, b) AS SELECT 1', 'name 2 columns'],
  ['CREATE VIEW v AS SELECT @x', 'user variable'],
  ["CREATE VIEW v AS SELECT * FROM S3('uri' = 's3://b/k')", 'read S3()'],
  ['SELECT * FROM information_schema.constructor', "doesn't exist"],
])('refuses %s', (sql, message) => expect(cluster.query(sql)).rejects.toThrow(message));

test('a view keeps its columns when its table changes', async () => {
  await cluster.query(`CREATE TABLE other.t (a INT, b INT); INSERT INTO other.t VALUES (1, 2);
    CREATE VIEW other.v AS SELECT * FROM other.t; ALTER TABLE other.t ADD COLUMN secret INT`);
  expect(await cluster.query('SELECT * FROM other.v')).toEqual([{ a: 1, b: 2 }]);
  await cluster.query('ALTER TABLE other.t DROP COLUMN b');
  await expect(cluster.query('SELECT * FROM other.v')).rejects.toThrow("no longer has its column 'b'");
});

test('INSERT ... SELECT reads a view as its creator too', async () => {
  await cluster.query('CREATE TABLE other.copied (id INT); GRANT LOAD_PRIV ON other.copied TO ann');
  await asAnn('INSERT INTO other.copied SELECT id FROM shop.east');
  expect(await values('SELECT id FROM other.copied')).toEqual([[1]]);
  await cluster.query('DROP TABLE other.copied; REVOKE LOAD_PRIV ON other.copied FROM ann');
});

test("a view lends its creator's privileges, for as long as they last", async () => {
  expect(await asAnn('SELECT * FROM shop.east')).toEqual([[1, '10.00']]);
  await expect(asAnn('SELECT 1 FROM shop.east, shop.orders')).rejects.toThrow('Access denied');
  await expect(asAnn('SHOW CREATE VIEW shop.east')).rejects.toThrow('SHOW_VIEW_PRIV');
  await expect(asAnn('EXPLAIN SELECT * FROM shop.east')).rejects.toThrow('SHOW_VIEW_PRIV');
  await cluster.query('GRANT CREATE_PRIV, SELECT_PRIV ON other.mine TO ann');
  await expect(asAnn('CREATE VIEW other.mine AS SELECT * FROM shop.orders')).rejects.toThrow('Access denied');
  await cluster.query('GRANT SELECT_PRIV ON shop.orders TO ann');
  await asAnn('CREATE VIEW other.mine AS SELECT * FROM shop.orders');
  await expect(asAnn('CREATE OR REPLACE VIEW other.mine AS SELECT 1')).rejects.toThrow('ALTER_PRIV');
  await cluster.query('REVOKE SELECT_PRIV ON shop.orders FROM ann');
  await expect(asAnn('SELECT * FROM other.mine')).rejects.toThrow('may no longer read');
  await cluster.query('DROP VIEW other.mine');
});

test('information_schema shows a user only what they may see', async () => {
  const mine = "WHERE table_schema <> 'information_schema'";
  expect(
    await asAnn(`SELECT table_name, column_name FROM information_schema.columns ${mine} ORDER BY ordinal_position`),
  ).toEqual([
    ['east', 'id'],
    ['east', 'amount'],
  ]);
  expect(await asAnn('SELECT table_name, view_definition FROM information_schema.views')).toEqual([['east', '']]);
  expect(await asAnn('SELECT DISTINCT user FROM information_schema.processlist')).toEqual([['ann']]);
  expect(await asAnn('SELECT COUNT(*) FROM information_schema.user_privileges')).toEqual([[0]]);
});

test('every table of information_schema can be read and described', async () => {
  for (const [name] of await values('SHOW TABLES FROM information_schema')) {
    const [, fields] = await ann.query(`SELECT * FROM INFORMATION_SCHEMA.${name.toUpperCase()}`);
    expect(fields.map((field) => field.name)).toEqual(
      (await values(`DESC information_schema.${name}`)).map(([column]) => column),
    );
  }
});

test('sql_select_limit, by which drivers cap a result, applies to a SELECT with no LIMIT', async () => {
  const connection = await cluster.connect({ database: 'shop' });
  const count = async (sql) => (await connection.query(sql))[0].length;
  await connection.query('SET SQL_SELECT_LIMIT=1');
  expect([await count('SELECT * FROM orders'), await count('SELECT * FROM orders LIMIT 5')]).toEqual([1, 2]);
  await connection.query('set @@sql_select_limit=DEFAULT');
  expect(await count('SELECT * FROM orders')).toBe(2);
});
