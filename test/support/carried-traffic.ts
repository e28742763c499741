/** Tests of what carriers move, for a cluster with two BEs and `createNumbers`. They run with and without TLS. */
import { readdir, readFile, readlink } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, test } from 'vitest';
import type { TestCluster } from './cluster.ts';
import { STALLED_ROWS, stallQuery } from './stalled-query.ts';

const ROWS = 1_000_000;
/** A query without a filter runs whole on one BE. */
const DIVIDED = "spread WHERE s NOT LIKE '%z%'";
const sumOf = (rows) => rows.reduce((sum, { n }) => sum + Number(n), 0);
const sumBelow = (count: number) => (count * (count - 1)) / 2;

/** How many of its descriptors are sockets, other than those of its gRPC calls. */
async function clientDescriptors({ pid, queryPort }): Promise<number> {
  const folder = `/proc/${pid}/fd`;
  const links = await Promise.all((await readdir(folder)).map((fd) => readlink(`${folder}/${fd}`).catch(() => '')));
  const sockets = (await readFile('/proc/net/tcp', 'utf8')).split('\n').map((line) => line.trim().split(/[\s:]+/));
  const others = sockets.filter(([, , port]) => Number.parseInt(port, 16) !== queryPort);
  const elsewhere = new Set(others.map((fields) => `socket:[${fields[13]}]`));
  return links.filter((link) => link.startsWith('socket:') && !elsewhere.has(link)).length;
}

export function testCarriedTraffic(clusterOf: () => TestCluster) {
  const connect = (options = {}) => clusterOf().connect({ database: 'my_db', ...options });
  const tasks = async () => (await clusterOf().query('SHOW BACKENDS')).map((row) => Number(row.RunningTasks));
  const idle = () => expect.poll(tasks).toEqual([0, 0]);
  const isRunning = async (client) =>
    (await clusterOf().query('SHOW PROCESSLIST')).some((row) => row.Id === client.threadId && row.Info);

  beforeAll(async () => {
    const client = await connect();
    await client.query('SET GLOBAL disable_auto_compaction = true');
    await client.query('CREATE TABLE spread (n BIGINT, s STRING)');
    for (let part = 0; part < 16; part++) {
      const n = `${part * STALLED_ROWS} + a.n * 250 + b.n`;
      await client.query(`INSERT INTO spread SELECT ${n}, LEFT(MD5(${n}), 12) FROM numbers a, numbers b`);
    }
    await client.query('SET GLOBAL disable_auto_compaction = false');
  });

  test('a large result from two BEs comes whole, in numbered packets, and so does what follows it', async () => {
    const client = await connect({ multipleStatements: true });
    const misnumbered = [];
    client.connection.on('warn', (warning) => misnumbered.push(warning));
    const [plan] = await client.query(`EXPLAIN SELECT * FROM ${DIVIDED}`);
    expect(JSON.stringify(plan)).toContain('Receive from fragment');
    const [[all, sorted, last]] = await client.query(
      `SELECT * FROM ${DIVIDED}; SELECT * FROM ${DIVIDED} ORDER BY n LIMIT 200000; SELECT 7 AS n`,
    );
    expect([all.length, sumOf(all), sumOf(last)]).toEqual([ROWS, sumBelow(ROWS), 7]);
    expect(sorted.findIndex(({ n }, at) => Number(n) !== at)).toBe(-1);
    const [prepared] = await client.execute('SELECT * FROM spread WHERE n < ?', [150_000]);
    expect(sumOf(prepared)).toBe(sumBelow(150_000));
    expect(misnumbered).toEqual([]);
  });

  test('a LIMIT that stops the other BE keeps its rows for a client that is behind', async () => {
    const { connection } = await connect();
    let rows = 0;
    for await (const _ of connection.query(`SELECT n, REPEAT(s, 50) FROM ${DIVIDED} LIMIT 40000`).stream()) {
      if (++rows % 1000 === 0) await sleep(10);
    }
    expect(rows).toBe(40_000);
  });

  test('an error after many rows reaches the client, whose connection goes on', async () => {
    const client = await connect();
    const late = 'SELECT s, IF(r < 150000, 0, r * 9223372036854775807) FROM';
    const numbered = '(SELECT s, ROW_NUMBER() OVER (ORDER BY n) AS r FROM spread) t';
    await expect(client.query(`${late} ${numbered}`)).rejects.toMatchObject({ errno: 1690 });
    expect(sumOf((await client.query('SELECT n FROM numbers'))[0])).toBe(sumBelow(250));
    await idle();
  });

  test('a statement whose client has stalled ends at its timeout, and the client hears why when it reads on', async () => {
    const client = await connect();
    const stalled = await stallQuery(client, '/*+ SET_VAR(query_timeout = 2) */');
    await expect.poll(() => isRunning(client)).toBe(false);
    await idle();
    await expect(stalled.finish()).rejects.toThrow('timed out');
    expect(await (await stallQuery(client)).finish()).toBe(STALLED_ROWS);
  });

  test('every way of losing a stalled client frees its query and its descriptors', async () => {
    const cluster = clusterOf();
    const before = await clientDescriptors(cluster.frontend);
    for (let round = 0; round < 3; round++) {
      const clients = await Promise.all([connect(), connect(), connect()]);
      const [killed, gone, silent] = clients;
      await silent.query('SET net_write_timeout = 1');
      for (const client of clients) await stallQuery(client);
      await cluster.query(`KILL ${killed.threadId}`);
      gone.connection.stream.destroy();
      await idle();
    }
    await expect.poll(() => clientDescriptors(cluster.frontend)).toBeLessThanOrEqual(before);
  });

  test('long texts reach a BE: an INSERT, and a file, whether or not its load succeeds', async () => {
    const lines = Array.from({ length: 200_000 }, (_, n) => `${n}\tnaïve ${n}\n`);
    let file = lines;
    const client = await connect({ infileStreamFactory: () => Readable.from([file.join('')], { objectMode: false }) });
    await client.query('CREATE TABLE texts (n BIGINT, s STRING, at DATETIME DEFAULT CURRENT_TIMESTAMP)');
    const rows = Array.from({ length: 60_000 }, (_, n) => `(${n === 30_000 ? '29999.7' : n}, 'naïve ${n}'`);
    await client.query(`INSERT INTO texts (n, s) VALUES ${rows.join('),')})`);
    await client.query(`INSERT INTO texts VALUES ${rows.join(', NULL),')}, NULL)`);
    const load = "LOAD DATA LOCAL INFILE 'rows' INTO TABLE texts (n, s)";
    await client.query(load);
    file = ['bad\tline\n', ...lines];
    await expect(client.query(load)).rejects.toThrow('bad');
    const [[found]] = await client.query("SELECT SUM(n) AS n FROM texts WHERE s = CONCAT('naïve ', n)");
    expect(Number(found.n)).toBe(2 * sumBelow(60_000) + sumBelow(200_000));
  });
}
