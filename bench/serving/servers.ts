/** Bulkhead and MariaDB with the same two tables, which are kept between runs. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { type Connection, createConnection } from 'mysql2/promise';
import { ROOT_PASSWORD, startCluster, type TestCluster } from '../../test/support/cluster.ts';
import { freePorts } from '../../test/support/free-ports.ts';
import { waitFor } from '../../test/support/wait.ts';
import { DATA_FOLDER, generatedParquet, loadParquet } from '../support/data.ts';
import { progress } from '../support/report.ts';

export const ROWS_PER_ACCOUNT = 100;
/** A prime, so that `code` has each value once, in no order. */
export const CODE_STEP = 7_368_787;

export interface Server {
  name: string;
  port: number;
  password: string;
  pids: number[];
  connection: Connection;
  /** The start of a statement that replaces rows by their key. */
  upsert: string;
  stop(): Promise<void>;
}

const ITEMS = 'id INT NOT NULL, code INT NOT NULL, label VARCHAR(32) NOT NULL';
const PAYMENTS = 'account INT NOT NULL, id INT NOT NULL, amount INT NOT NULL';

/** In SQL that both DuckDB and MariaDB take, over the numbers `seq` from 1 to `rows`. */
function selectsOf(rows: number, from: string): Record<'items' | 'payments', string> {
  const account = `CAST(FLOOR((seq - 1) / ${ROWS_PER_ACCOUNT}) AS INT) + 1`;
  return {
    items: `SELECT seq AS id, seq * ${CODE_STEP} % ${rows} + 1 AS code, MD5(CONCAT(seq)) AS label FROM ${from}`,
    payments: `SELECT ${account} AS account, seq AS id, seq * 7919 % 1000 AS amount FROM ${from}`,
  };
}

/** A folder that an earlier run left half loaded is emptied. */
async function folderFor(name: string, rows: number) {
  const folder = join(DATA_FOLDER, `serving-${name}-${rows}`);
  const mark = join(folder, 'loaded');
  const isLoaded = existsSync(mark);
  if (!isLoaded) {
    progress(`Loading ${name}`);
    await rm(folder, { recursive: true, force: true });
  }
  await mkdir(folder, { recursive: true });
  return { folder, isLoaded, markLoaded: () => writeFile(mark, '') };
}

export async function startBulkhead(
  rows: number,
  frontendFlags?: string[],
): Promise<Server & { cluster: TestCluster }> {
  const { folder, isLoaded, markLoaded } = await folderFor('bulkhead', rows);
  const cluster = await startCluster({ folder, frontendFlags });
  try {
    // Those of earlier runs had other ports.
    for (const { Host, HeartbeatPort } of await cluster.query('SHOW BACKENDS')) {
      if (HeartbeatPort === cluster.backends[0]?.ports.port) continue;
      await cluster.query(`ALTER SYSTEM DROP BACKEND '${Host}:${HeartbeatPort}'`);
    }
    if (!isLoaded) {
      await cluster.query(`CREATE DATABASE serving; CREATE TABLE serving.items (${ITEMS}) UNIQUE KEY (id)`);
      await cluster.query(`CREATE TABLE serving.payments (${PAYMENTS}) DUPLICATE KEY (account, id)`);
      for (const [table, select] of Object.entries(selectsOf(rows, `range(1, ${rows + 1}) numbers(seq)`))) {
        await loadParquet(cluster, `serving.${table}`, await generatedParquet(`serving-${table}`, select));
      }
      await markLoaded();
    }
    return {
      name: 'Bulkhead',
      cluster,
      port: cluster.frontend.queryPort,
      password: ROOT_PASSWORD,
      pids: [cluster.frontend, ...cluster.backends].map(({ pid }) => pid),
      connection: await cluster.connect({ database: 'serving', rowsAsArray: true }),
      upsert: 'INSERT',
      stop: () => cluster.stop(),
    };
  } catch (error) {
    await cluster.stop();
    throw error;
  }
}

/** Debian's, on InnoDB, with room in memory for all the rows. */
export async function startMariadb(rows: number): Promise<Server> {
  const { folder, isLoaded, markLoaded } = await folderFor('mariadb', rows);
  const [port] = (await freePorts(1)) as [number];
  const flags = [`--datadir=${folder}`, `--socket=${join(folder, 'socket')}`, `--user=${userInfo().username}`];
  flags.push('--bind-address=127.0.0.1', `--port=${port}`, '--skip-grant-tables', '--innodb-buffer-pool-size=2G');
  const child = spawn('/usr/sbin/mariadbd', ['--no-defaults', ...flags], { stdio: 'ignore' });
  const exited = once(child, 'exit');
  const stop = async (): Promise<void> => {
    child.kill();
    await exited;
  };
  try {
    const options = { host: '127.0.0.1', port, user: 'root', rowsAsArray: true, multipleStatements: true };
    const connection = await waitFor('MariaDB', () => createConnection(options).catch(() => undefined));
    connection.on('error', () => {});
    await connection.query('CREATE DATABASE IF NOT EXISTS serving; USE serving');
    if (!isLoaded) {
      await connection.query(`CREATE TABLE items (${ITEMS}, PRIMARY KEY (id)); SET unique_checks = 0, foreign_key_checks = 0;
        CREATE TABLE payments (${PAYMENTS}, PRIMARY KEY (account, id))`);
      for (const [table, select] of Object.entries(selectsOf(rows, `seq_1_to_${rows}`))) {
        await connection.query(`INSERT INTO ${table} ${select}`);
      }
      await connection.query('SET unique_checks = 1, foreign_key_checks = 1; CREATE INDEX by_code ON items (code)');
      await markLoaded();
    }
    return { name: 'MariaDB', port, password: '', pids: [child.pid as number], connection, upsert: 'REPLACE', stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
