import { deepStrictEqual } from 'node:assert';
import { rm } from 'node:fs/promises';
import type { TestCluster } from '../../test/support/cluster.ts';
import { waitFor } from '../../test/support/wait.ts';
import { figure, markdownTable } from '../support/report.ts';
import { median, timeMs } from '../support/statistics.ts';

const SQL = 'SELECT amount % 10, COUNT(*), SUM(id), MAX(account) FROM payments GROUP BY 1 ORDER BY 1';
const WARM_RUNS = 7;

/** The times of a query on a new BE in a group of its own, which has been warmed and has run nothing. */
async function onNewBackend(cluster: TestCluster, answer: unknown): Promise<number[]> {
  const group = `fresh${Date.now()}`;
  const backend = await cluster.addBackend(group);
  try {
    const [started] = await cluster.query(`WARM UP COMPUTE GROUP ${group} WITH TABLE serving.payments`);
    const hasEnded = async () => (await cluster.query(`SHOW WARM UP JOB WHERE id = ${started?.JobId}`))[0]?.FinishTime;
    await waitFor('the warm-up', hasEnded);
    const connection = await cluster.connect({ database: `serving@${group}` });
    const times: number[] = [];
    while (times.length <= WARM_RUNS) {
      let rows: unknown;
      times.push(await timeMs(async () => ([rows] = await connection.query(SQL))));
      deepStrictEqual(rows, answer);
    }
    return times;
  } finally {
    await backend.kill();
    await cluster.query(`ALTER SYSTEM DROP BACKEND '${backend.address}'`);
    await rm(backend.dataDir, { recursive: true, force: true });
  }
}

export async function firstQueries(cluster: TestCluster, runs: number): Promise<string> {
  const [answer] = await (await cluster.connect({ database: 'serving' })).query(SQL);
  const rows: string[][] = [];
  const ratios: number[] = [];
  while (rows.length < runs) {
    const [firstMs = 0, ...later] = await onNewBackend(cluster, answer);
    ratios.push(firstMs / median(later));
    rows.push([figure(firstMs), later.map(figure).join(', '), `${figure(firstMs / median(later))}x`]);
  }
  rows.push(['Median', '', `${figure(median(ratios))}x`]);
  return markdownTable(['First query on a warmed BE, ms', 'The next, ms', 'Over their median'], rows);
}
