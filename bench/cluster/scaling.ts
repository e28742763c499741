import { Host } from '../../src/be/host/host.ts';
import { startCluster } from '../../test/support/cluster.ts';
import { figure, markdownTable } from '../support/report.ts';
import { median, timeMs } from '../support/statistics.ts';
import { loadEvents, rowsOf } from './events.ts';

const ROWS = 40_000_000;
const RUNS = 15;
const QUERY = `SELECT shop, SUM(price * quantity), MAX(price), COUNT(*) FROM events WHERE region % 7 <> 3
  GROUP BY shop ORDER BY 2 DESC, 1 LIMIT 10`;

/** One warm aggregate in a group of one BE and in a group of two, each BE held to one core. */
export async function measureScaling(): Promise<string> {
  const [first, second] = (await Host.detect()).cpu.cpus;
  if (second === undefined) throw new Error('Measuring two one-core BEs takes two cores');
  const on = (group: string, cpu?: number) => ({ group, launcher: ['taskset', '-c', `${cpu}`] });
  const cluster = await startCluster({ backends: [on('one', first), on('two', first), on('two', second)] });
  try {
    const [query] = await loadEvents(cluster, ROWS, [QUERY]);
    const groups = await Promise.all(
      ['one', 'two'].map(async (name) => ({
        connection: await cluster.connect({ database: `bench@${name}` }),
        times: [] as number[],
      })),
    );
    for (let run = 0; run <= RUNS; run++) {
      for (const { connection, times } of groups) {
        times.push(await timeMs(async () => query?.check(await rowsOf(connection, QUERY))));
      }
    }
    const [one = 0, two = 0] = groups.map(({ times }) => median(times.slice(1)));
    const plan = await cluster.query(`USE bench@two; EXPLAIN ${QUERY}`);
    const largerShare = Number(/Shares of.*?rows: (\d+)/.exec(JSON.stringify(plan))?.[1]) / ROWS;
    return markdownTable(
      ['Rows aggregated', 'One BE, ms', 'Two BEs, ms', 'Speed-up', 'Larger share'],
      [[ROWS, figure(one), figure(two), `${figure(one / two)}x`, `${figure(100 * largerShare)}%`]],
    );
  } finally {
    await cluster.stop();
  }
}
