import { readFile } from 'node:fs/promises';
import { forEachConcurrently } from '../../src/common/concurrency.ts';
import type { TestCluster } from '../../test/support/cluster.ts';
import { streamLoad } from '../../test/support/stream-load.ts';
import { assertSameAnswer } from '../support/answers.ts';
import { figure, markdownTable } from '../support/report.ts';
import { geometricMean, timeMs } from '../support/statistics.ts';
import { alternate } from './alternate.ts';
import { curlLoad } from './curl.ts';
import { CHECK, createEvents, eventsCsv } from './events.ts';

const ROWS_PER_LOAD = 400;
const CLIENTS = 4;
const RUNS = 31;

const QUERIES: Record<string, string> = {
  'Every column': `${CHECK} FROM $`,
  'Sum by region': 'SELECT region, SUM(amount) FROM $ GROUP BY 1 ORDER BY 1',
  'One day': "SELECT COUNT(*), SUM(amount) FROM $ WHERE at >= '2024-01-02' AND at < '2024-01-03'",
  'One user': 'SELECT id FROM $ WHERE user_id = 4321 ORDER BY 1',
  'Top pages': 'SELECT page, COUNT(*) FROM $ GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10',
};

async function loadInPieces(cluster: TestCluster, path: string, loads: number): Promise<void> {
  const lines = (await readFile(path, 'utf8')).split('\n');
  await forEachConcurrently(Array.from({ length: loads }), CLIENTS, async (_, index) => {
    const body = lines.slice(index * ROWS_PER_LOAD, (index + 1) * ROWS_PER_LOAD).join('\n');
    const reply = await streamLoad(cluster, 'bench.pieces', body, { column_separator: ',' });
    if (reply.Status !== 'Success') throw new Error(reply.Message);
  });
}

/** Background compaction runs during the loads. ADMIN COMPACT then does what it would do a minute after the last. */
export async function compaction(cluster: TestCluster, loads: number): Promise<string> {
  const path = await eventsCsv(loads * ROWS_PER_LOAD);
  for (const table of ['whole', 'pieces']) await cluster.query(`${createEvents(table)} DUPLICATE KEY (at)`);
  await curlLoad(cluster, 'whole', path);
  const loadMs = await timeMs(() => loadInPieces(cluster, path, loads));
  await cluster.query('ADMIN COMPACT TABLE pieces');

  const lines: string[][] = [];
  const ratios: number[] = [];
  for (const [name, query] of Object.entries(QUERIES)) {
    const ask = async (table: string): Promise<unknown[][]> =>
      (await cluster.query(query.replace('$', table))).map((row) => Object.values(row));
    assertSameAnswer(name, await ask('pieces'), await ask('whole'));
    const [piecesMs, wholeMs] = await alternate(
      RUNS,
      () => ask('pieces'),
      () => ask('whole'),
    );
    ratios.push(piecesMs / wholeMs);
    lines.push([name, ...[piecesMs, wholeMs, piecesMs / wholeMs].map(figure)]);
  }
  lines.push(['Geometric mean', '', '', figure(geometricMean(ratios))]);
  const pace = `${CLIENTS} clients made ${figure((loads / loadMs) * 1000)} loads of ${ROWS_PER_LOAD} rows a second.`;
  return `${markdownTable(['Query', `${loads} loads, ms`, 'One load, ms', 'Ratio'], lines)}\n\n${pace}`;
}
