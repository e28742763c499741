/** `npm run bench:limits [pattern]`: grows each shape of query until it is refused, beside a client that pings. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from 'mysql2/promise';
import { messageOf } from '../../src/common/errors.ts';
import { SHAPES, type Shape, TABLE } from '../../test/limits/shapes.ts';
import { startCluster, type TestCluster } from '../../test/support/cluster.ts';
import { figure, hardware, markdownTable, progress } from '../support/report.ts';

/** A shape that takes more CPU time is not grown further. */
const ENOUGH_MS = 3000;
const PING_INTERVAL_MS = 5;

/** Of the FE, then of the BE. */
function cpuMs({ frontend, backends }: TestCluster): Promise<number[]> {
  const servers = [frontend, ...backends];
  return Promise.all(servers.map(async (server) => 1000 * (await server.metric('process_cpu_seconds_total'))));
}

async function grow(cluster: TestCluster, neighbor: Connection, shape: Shape): Promise<string[]> {
  let [isGrowing, longestWaitMs] = [true, 0];
  const pinging = (async (): Promise<void> => {
    for (; isGrowing; await sleep(PING_INTERVAL_MS)) {
      const start = performance.now();
      await neighbor.ping();
      longestWaitMs = Math.max(longestWaitMs, performance.now() - start);
    }
  })();
  const answered: string[] = [];
  let ending = 'not reached';
  for (let size = 3; isGrowing; size *= 2) {
    const before = await cpuMs(cluster);
    const error = await cluster.query(shape(size)).then(() => undefined, messageOf);
    const spent = (await cpuMs(cluster)).map((ms, index) => Math.round(ms - (before[index] ?? 0)));
    if (error) ending = `${size}: ${spent.join(' + ')}; ${error.slice(0, 60)}`;
    else answered.push(`${size}: ${spent.join(' + ')}`);
    isGrowing = error === undefined && Math.max(...spent) < ENOUGH_MS;
  }
  await pinging;
  return [answered.slice(-2).join(', '), ending, figure(longestWaitMs)];
}

const cluster = await startCluster();
try {
  await cluster.query(`CREATE DATABASE d; USE d; ${TABLE}; SET query_timeout = 30`);
  const neighbor = await cluster.connect();
  const chosen = new RegExp(process.argv[2] ?? '');
  const rows: string[][] = [];
  for (const [name, shape] of Object.entries(SHAPES).filter(([name]) => chosen.test(name))) {
    rows.push([name, ...(await grow(cluster, neighbor, shape))]);
    progress(`${rows.at(-1)?.join(' | ')}`);
  }
  const header = ['Shape', 'Largest answered (size: CPU ms of FE + BE)', 'Refused', "Neighbour's longest wait, ms"];
  console.log(`${hardware()}\n\n${markdownTable(header, rows)}`);
} finally {
  await cluster.stop();
}
