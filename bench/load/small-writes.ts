import type { TestCluster } from '../../test/support/cluster.ts';
import { figure, markdownTable } from '../support/report.ts';
import { createEvents } from './events.ts';

const WARMING_WRITES = 300;

/** What one file costs its BE in all its threads, the upload included. One connection writes, so nothing is shared. */
export async function smallWrites(cluster: TestCluster, scale: number): Promise<string> {
  await cluster.query(`SET GLOBAL disable_auto_compaction = true; ${createEvents('small')}`);
  const cpuSeconds = async (): Promise<number> => (await cluster.backends[0]?.metric('process_cpu_seconds_total')) ?? 0;
  const writes = Math.ceil(2000 * scale);
  const lines: string[][] = [];
  let id = 0;
  for (const rows of [1, 100]) {
    const row = (): string => `(${++id}, '2024-01-01 10:00:00', ${id % 977}, 'north', 9.99, '/products/item-${id}')`;
    const insert = async (count: number): Promise<void> => {
      for (let done = 0; done < count; done++) {
        await cluster.query(`INSERT INTO small VALUES ${Array.from({ length: rows }, row)}`);
      }
    };
    await insert(WARMING_WRITES);
    const [startMs, startSeconds] = [performance.now(), await cpuSeconds()];
    await insert(writes);
    const totalsMs = [((await cpuSeconds()) - startSeconds) * 1000, performance.now() - startMs];
    lines.push([`${rows}`, ...totalsMs.map((ms) => figure(ms / writes))]);
  }
  return markdownTable(['Rows in an INSERT', "The BE's CPU, ms", 'Until it is acknowledged, ms'], lines);
}
