/** JSON from Kafka into a key table: a backlog at full speed, and then how soon a steady stream can be read. */
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { TestCluster } from '../../test/support/cluster.ts';
import { fromKafka, hasRead, waitForJob } from '../../test/support/kafka/jobs.ts';
import { StandInBroker } from '../../test/support/kafka/stand-in.ts';
import { figure, markdownTable } from '../support/report.ts';
import { percentile, timeMs } from '../support/statistics.ts';

const BACKLOG = 3_000_000;
const PARTITIONS = 4;
const STEADY_ROWS_A_SECOND = 10_000;
const STEADY_SECONDS = 15;
const TICK_MS = 20;
const STATES = ['new', 'paid', 'packed', 'sent', 'delivered'];

/** Three of four messages are new orders, and the fourth changes one of the last 100,000 or so. */
function message(serial: number): string {
  const id = serial % 4 === 3 ? Math.max(0, serial - 3 - 4 * ((serial * 7919) % 25_000)) : serial;
  const [customer, amount] = [(serial * 48_271) % 1_000_003, ((serial * 613) % 100_000) / 100];
  const at = new Date(1_750_000_000_000 + serial * 10).toISOString().slice(0, 19).replace('T', ' ');
  return JSON.stringify({
    id,
    serial,
    customer,
    state: STATES[serial % 5],
    amount,
    at,
    city: `city ${customer % 500}`,
  });
}

export async function kafkaLoad(cluster: TestCluster, scale: number): Promise<string> {
  const broker = await StandInBroker.start();
  let sent = 0;
  const send = (count: number): Promise<void> => {
    const partition = Math.floor(sent / count) % PARTITIONS;
    return broker.append(
      'orders',
      Array.from({ length: count }, () => message(sent++)),
      { partition, codec: 'lz4' },
    );
  };
  try {
    await broker.createTopic('orders', PARTITIONS);
    while (sent < BACKLOG * scale) await send(1000);
    const backlog = sent;
    await cluster.query(`CREATE TABLE orders (id BIGINT, serial BIGINT, customer INT, state VARCHAR(16), amount DECIMAL(9,2),
      at DATETIME, city VARCHAR(32)) UNIQUE KEY (id)`);
    const backlogMs = await timeMs(async () => {
      await cluster.query(
        `CREATE ROUTINE LOAD feed ON orders PROPERTIES ('format' = 'json') ${fromKafka(broker.address(), 'orders')}`,
      );
      await waitForJob(cluster, 'feed', hasRead(backlog));
    });

    const waiting: { id: number; atMs: number }[] = [];
    const delays: number[] = [];
    const ticks = (STEADY_SECONDS * 1000) / TICK_MS;
    const produce = async (): Promise<void> => {
      for (let [tick, startMs] = [0, performance.now()]; tick < ticks; tick++) {
        await sleep(startMs + tick * TICK_MS - performance.now());
        waiting.push({ id: sent, atMs: performance.now() });
        await send((STEADY_ROWS_A_SECOND * TICK_MS) / 1000);
      }
    };
    const watch = async (): Promise<void> => {
      for (; delays.length < ticks; await sleep(TICK_MS)) {
        const rows = await cluster.query(`SELECT id FROM orders WHERE id IN (${[-1, ...waiting.map(({ id }) => id)]})`);
        for (const row of rows) {
          const [found] = waiting.splice(
            waiting.findIndex(({ id }) => id === row.id),
            1,
          );
          delays.push(performance.now() - (found?.atMs ?? Number.NaN));
        }
      }
    };
    await Promise.all([produce(), watch()]);
    await waitForJob(cluster, 'feed', hasRead(sent));
    assert.equal((await cluster.query('SELECT COUNT(*) AS n FROM orders'))[0]?.n, (sent * 3) / 4);
    return markdownTable(
      ['Kafka JSON into a key table', 'Result'],
      [
        [`A backlog of ${backlog} messages, rows a second`, figure((backlog * 1000) / backlogMs)],
        [
          `At ${STEADY_ROWS_A_SECOND} a second, ms until readable: p50, p99`,
          [0.5, 0.99].map((at) => figure(percentile(delays, at))).join(', '),
        ],
      ],
    );
  } finally {
    await broker.stop();
  }
}
