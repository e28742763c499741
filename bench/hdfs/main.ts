/** `npm run bench:hdfs`: a load and cold scans with HDFS as the storage, taking turns with a folder. */
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { fileCacheRequest, rowsOf } from '../../test/cache/helpers.ts';
import { startCluster, type TestCluster } from '../../test/support/cluster.ts';
import { startHdfs } from '../../test/support/hdfs.ts';
import { EVENT_COLUMNS, eventsFile, expectedAnswers, QUERIES } from '../cache/data.ts';
import { assertSameAnswer } from '../support/answers.ts';
import { loadParquet } from '../support/data.ts';
import { figure, hardware, markdownTable, progress } from '../support/report.ts';
import { median, timeMs } from '../support/statistics.ts';

const FULL_ROWS = 4_000_000;
/** Hadoop's code is slow until the JVM has compiled it. */
const WARM_UP_RUNS = 2;
const MS_PER_TICK = 10;

const { scale, runs } = new Command('bench:hdfs')
  .option('--scale <factor>', 'of the 4 million rows', Number, 1)
  .option('--runs <count>', 'that are measured', Number, 5)
  .parse()
  .opts<{ scale: number; runs: number }>();

type Sample = { what: string; ms: number; cpuMs: number };

function cpuMsOf(pid: number): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'latin1').split(') ')[1]?.split(' ').slice(11) ?? [];
  return (Number(user) + Number(system)) * MS_PER_TICK;
}

async function runOnce(cluster: TestCluster, path: string, answers: unknown[][][]): Promise<Sample[]> {
  const [backend] = cluster.backends;
  if (!backend) throw new Error('The cluster has no BE');
  const samples: Sample[] = [];
  const measure = async (what: string, action: () => Promise<unknown>): Promise<void> => {
    const before = cpuMsOf(backend.pid);
    samples.push({ what, ms: await timeMs(action), cpuMs: cpuMsOf(backend.pid) - before });
  };
  await cluster.query(`DROP TABLE IF EXISTS bench.events; CREATE TABLE bench.events (${EVENT_COLUMNS})`);
  await measure('Load from Parquet', () => loadParquet(cluster, 'bench.events', path));
  const connection = await cluster.connect({ database: 'bench' });
  for (const [index, { columns, sql }] of QUERIES.entries()) {
    await fileCacheRequest(cluster, backend, 'op=clear');
    await measure(`Cold scan of ${columns.join(', ')}`, async () =>
      assertSameAnswer(sql, await rowsOf(connection, sql), answers[index] ?? []),
    );
  }
  return samples;
}

const rows = Math.round(FULL_ROWS * scale);
const path = await eventsFile(rows);
const answers = await expectedAnswers(
  path,
  QUERIES.map(({ sql }) => sql),
);
const hdfs = await startHdfs({ optimize: true });
const stores: { cluster: TestCluster; samples: Sample[] }[] = [];
try {
  for (const storage of [undefined, `${hdfs.url}/bench`]) {
    const cluster = await startCluster({ storage });
    stores.push({ cluster, samples: [] });
    await cluster.query('CREATE DATABASE bench; SET GLOBAL disable_auto_compaction = true');
  }
  for (let run = -WARM_UP_RUNS; run < runs; run++) {
    progress(run < 0 ? 'Warming up' : `Run ${run + 1}`);
    for (const { cluster, samples } of stores) {
      const taken = await runOnce(cluster, path, answers);
      if (run >= 0) samples.push(...taken);
    }
  }
} finally {
  for (const { cluster } of stores) await cluster.stop();
  await hdfs.stop();
}

const lines = [...new Set(stores[0]?.samples.map(({ what }) => what))].map((what) => [
  what,
  ...(['ms', 'cpuMs'] as const).flatMap((field) =>
    stores.map(({ samples }) => figure(median(samples.filter((one) => one.what === what).map((one) => one[field])))),
  ),
]);
console.log(`${hardware()}; ${rows.toLocaleString('en')} rows; medians of ${runs}.\n`);
console.log(markdownTable(['', 'Folder, ms', 'HDFS, ms', "Folder, BE's CPU ms", "HDFS, BE's CPU ms"], lines));
