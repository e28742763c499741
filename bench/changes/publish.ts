/** Loads a table of 10,000 real files through the Iceberg catalog. Each figure is one whole request. */

import type { TestCluster } from '../../test/support/cluster.ts';
import { loadTable } from '../../test/support/iceberg-client.ts';
import { figure, markdownTable } from '../support/report.ts';
import { median, timeMs } from '../support/statistics.ts';

const PARTITIONS = 1000;
const ROWS_PER_FILE = 10;
const ROUNDS_PER_RUN = 10;

export async function publishing(cluster: TestCluster, scale: number, runs: number): Promise<string> {
  const loads = Math.max(1, Math.round(10 * scale));
  const rowsPerLoad = PARTITIONS * ROWS_PER_FILE;
  const insert = (first: number, count: number) =>
    cluster.query(`INSERT INTO events SELECT id % ${PARTITIONS}, id, id * 7919 % 100003, CONCAT('region ', id % 12),
      id / 100, FROM_UNIXTIME(id), MD5(CAST(id AS STRING)), id % 2 FROM (SELECT number + ${first} AS id FROM NUMBERS(${count})) t`);
  await cluster.query(`SET GLOBAL disable_auto_compaction = true;
    CREATE TABLE events (shop INT NOT NULL, id BIGINT, user_id INT, region VARCHAR(16), amount DECIMAL(12,2), at DATETIME,
      note STRING, paid BOOLEAN) DUPLICATE KEY (id) AUTO PARTITION BY LIST (shop) ()`);
  for (let load = 0; load < loads; load++) await insert(load * rowsPerLoad, rowsPerLoad);
  await cluster.query(`DELETE FROM events WHERE id < ${PARTITIONS}`);

  const load = () => loadTable(cluster.frontend, 'bench', 'events');
  const lines = [['The first, which makes everything', figure(await timeMs(load)), '']];
  const summary = (await load()).metadata.snapshots?.at(-1)?.summary ?? {};
  const cases: Record<string, (round: number) => Promise<unknown>> = {
    'With no commit since': async () => {},
    'After an INSERT': (round) => insert(loads * rowsPerLoad + round * 37, 1),
    'After a DELETE': (round) => cluster.query(`DELETE FROM events WHERE id = ${PARTITIONS + round * 37}`),
  };
  for (const [name, commit] of Object.entries(cases)) {
    const samples: number[] = [];
    for (let round = 0; round < runs * ROUNDS_PER_RUN; round++) {
      await commit(round);
      samples.push(await timeMs(load));
    }
    lines.push([name, figure(median(samples)), figure(Math.max(...samples))]);
  }
  const size = `${summary['total-data-files']} files, ${summary['total-delete-files']} of them with deletes`;
  return markdownTable([`Loading a table of ${size}`, 'Median, ms', 'Slowest, ms'], lines);
}
