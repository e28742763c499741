/** Samples what a table holds, and what a query of it takes, while small writes replace its rows without a pause. */
import { setTimeout as sleep } from 'node:timers/promises';
import { ROOT_PASSWORD, type TestCluster } from '../../../test/support/cluster.ts';
import { footprintOf } from '../../../test/support/footprint.ts';
import { figure, markdownTable, progress } from '../../support/report.ts';
import { median, timeMs } from '../../support/statistics.ts';
import { createEvents } from '../events.ts';
import { sendInserts, sendLoads } from './clients.ts';

const SAMPLES = 10;
const TIMED_QUERIES = 15;
const KEYS = 20_000;
/** A shorter run would end before the usual periods did. */
const USUAL_PERIODS_MINUTES = 20;
const SHORTENED = 'SET GLOBAL thin_history_after_second = 15; SET GLOBAL label_keep_max_num = 1000';

export async function wear(cluster: TestCluster, minutes: number): Promise<string> {
  const isShort = minutes < USUAL_PERIODS_MINUTES;
  await cluster.query(`${createEvents('worn')} UNIQUE KEY (id)`);
  if (isShort) await cluster.query(SHORTENED);
  const { frontend } = cluster;
  const traffic = { table: 'worn', seconds: Math.ceil(minutes * 60) + 1, keys: KEYS };
  const writing = Promise.all([
    sendInserts({ 'mysql-port': frontend.queryPort, 'mysql-password': ROOT_PASSWORD }, { ...traffic, clients: 8 }),
    sendLoads(frontend.ports.httpPort, { ...traffic, clients: 4 }),
  ]);
  const startMs = performance.now();
  const rows: (string | number)[][] = [];
  for (let sample = 1; sample <= SAMPLES; sample++) {
    await Promise.race([sleep(startMs + (sample * minutes * 60_000) / SAMPLES - performance.now()), writing]);
    const timesMs: number[] = [];
    for (let run = 0; run < TIMED_QUERIES; run++) {
      timesMs.push(await timeMs(() => cluster.query('SELECT region, SUM(amount) FROM worn GROUP BY region')));
    }
    // Otherwise it runs twice a minute.
    if (isShort) await cluster.query('ADMIN CLEAN TRASH');
    const { liveFiles, objects, files, versions, deletes, labels, catalogBytes } = await footprintOf(cluster);
    const commits = await frontend.metric('bulkhead_fe_group_commits_total');
    const seconds = Math.round((performance.now() - startMs) / 1000);
    const figures = [catalogBytes / 1e6, median(timesMs)].map(figure);
    rows.push([seconds, commits, liveFiles, objects, files + versions + deletes, labels, ...figures]);
    progress(rows.at(-1)?.join(' | ') ?? '');
  }
  await writing;
  const header = ['Seconds', 'Commits', 'Live files', 'Objects', 'Rows of files, versions and deletes', 'Labels'];
  const table = markdownTable([...header, 'Catalog, MB', 'Query, ms'], rows);
  return isShort ? `${table}\n\nAfter ${SHORTENED}.` : table;
}
