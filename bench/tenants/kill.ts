/** How long after a KILL is sent its victim's client has the error. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from 'mysql2/promise';
import { ENDLESS, outcomeOf } from '../../test/tenants/support.ts';
import { figure } from '../support/report.ts';
import { median } from '../support/statistics.ts';
import type { Finding, Rig } from './rig.ts';

const ROUNDS = 8;
const RUN_MS = 250;
const TARGET_MS = 100;

const VICTIMS = [
  'SELECT SUM(a.k % b.k) FROM t a JOIN t b ON a.g = b.g',
  'SELECT MAX(place) FROM (SELECT ROW_NUMBER() OVER (ORDER BY k, n) AS place FROM t, seed) ranked',
  ENDLESS,
];

export async function kill(rig: Rig): Promise<Finding[]> {
  await rig.createTenant('victim', { max_concurrency: 1, max_queue_size: 1 });
  const connect = (): Promise<Connection> => rig.connect('victim', 'wide');
  const [killer, running, queued] = [await connect(), await connect(), await connect()];
  const timesMs: number[] = [];
  const timeKill = async (client: Connection, outcome: ReturnType<typeof outcomeOf>): Promise<void> => {
    const start = performance.now();
    const sent = killer.query(`KILL QUERY ${client.threadId}`);
    const error = await outcome;
    timesMs.push(performance.now() - start);
    await sent;
    if (error?.errno !== 1317) throw new Error(`A query ended before its KILL: ${error?.message}`);
  };
  for (let round = 0; round < ROUNDS; round++) {
    for (const sql of VICTIMS) {
      const first = outcomeOf(running, sql);
      await sleep(RUN_MS / 2);
      const second = outcomeOf(queued, sql);
      await sleep(RUN_MS / 2);
      await timeKill(queued, second);
      await timeKill(running, first);
    }
  }
  const slowest = Math.max(...timesMs);
  const measured = `median ${figure(median(timesMs))} ms, slowest ${figure(slowest)} ms of ${timesMs.length}`;
  return [{ title: 'KILL to the error', measured, target: `${TARGET_MS} ms`, met: slowest <= TARGET_MS }];
}
