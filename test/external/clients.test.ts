import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ROOT_PASSWORD, startCluster, type TestCluster } from '../support/cluster.ts';

let cluster: TestCluster;
let port: string;

beforeAll(async () => {
  cluster = await startCluster({ backends: ['g'] });
  port = String(cluster.frontend.queryPort);
  await cluster.query(`CREATE DATABASE shop; CREATE TABLE shop.items (
    id BIGINT NOT NULL, name VARCHAR(40), price DECIMAL(8, 2), day DATE, moment DATETIME(3), weight DOUBLE
  ) DUPLICATE KEY(id) DISTRIBUTED BY HASH(id) BUCKETS 1`);
});
afterAll(() => cluster.stop());

const run = async (command: string, ...rest: string[]) => (await promisify(execFile)(command, rest)).stdout;
const script = (name: string) => fileURLToPath(new URL(`clients/${name}`, import.meta.url));

test('the mariadb client', async () => {
  const mariadb = (...rest: string[]) =>
    run('mariadb', '--no-defaults', '-h', '127.0.0.1', '-P', port, '-u', 'root', `-p${ROOT_PASSWORD}`, ...rest);
  const statements = "use shop@g\nINSERT INTO items (id, name) VALUES (1, 'żółw'); SELECT id, name, day FROM items WHERE id = 1;";
  expect(await mariadb('-e', statements)).toBe('id\tname\tday\n1\tżółw\tNULL\n');
  expect(await mariadb('--default-auth=caching_sha2_password', '-D', 'shop@g', '-Ne', 'SHOW TABLES')).toBe('items\n');
  expect(await mariadb('-e', 'status')).toMatch(/Server version:\s+5\.7\.99 Bulkhead/);
  await expect(mariadb('-e', 'SELECT nope')).rejects.toThrow('ERROR 1054 (42S22)');
});

test('PyMySQL, and SQLAlchemy with reflection', async () => {
  await expect(run('/usr/bin/python3', script('pymysql_client.py'), port, ROOT_PASSWORD)).resolves.toBe('');
});

test.each([false, true])('JDBC, with useServerPrepStmts=%s', async (onServer) => {
  const url = `jdbc:mariadb://127.0.0.1:${port}/shop?user=root&password=${ROOT_PASSWORD}&useServerPrepStmts=${onServer}`;
  const id = String(2 ** 40 + Number(onServer));
  const output = await run('java', '-cp', '/usr/share/java/mariadb-java-client.jar', script('JdbcClient.java'), url, id);
  expect(output.trim().split('\n')).toEqual([
    '1',
    `BIGINT ${id}`,
    "VARCHAR it's \\ long",
    'DECIMAL -0.50',
    'DATE 2024-02-29',
    'DATETIME 2024-02-29 01:02:03.004',
    'DOUBLE null',
    'first',
    '[id, name, price, day, moment, weight] true',
  ]);
});
