import { setTimeout as sleep } from 'node:timers/promises';
import type { BackendProcess } from '../../test/support/cluster.ts';
import { CREATE_SEED, createEvents, SHORT_QUERY } from '../isolation/data.ts';
import { type Connect, runService, SETTLE_MS, startBatch } from '../isolation/load.ts';
import { figure, progress } from '../support/report.ts';
import { median } from '../support/statistics.ts';
import { type Finding, type Rig, type Scenario, withRig } from './rig.ts';

/** As in the isolation benchmark. */
const SERVICE_CPU_MS = 2.5;
const TRIAL_ROWS = 500_000;
const TRIAL_QUERIES = 1000;
/** The scanned table is several times the cache, so every pass over it is cold. */
const FLAGS = ['--cache-size', '32MB', '--cache-memory', '32MB', '--use-cgroup', 'false'];
const COLD_SCAN =
  'SELECT region, SUM(amount), MAX(account), SUM(duration), MIN(trace), MAX(page) FROM events GROUP BY 1';
const PROTECTIONS: Record<string, string> = {
  'weights 100 to 1': `'cpu_weight' = '100'`,
  'an exclusive core': `'exclusive_cpu_cores' = '1'`,
};

async function measure(rig: Rig, protection: string, runs: number, samples: number): Promise<Finding> {
  const backend = rig.cluster.backends[0] as BackendProcess;
  const connectTo = (group: string): Connect => {
    return async () => {
      const connection = await rig.connect('a');
      await connection.query(`SET resource_group = '${group}'`);
      return { query: async (sql) => (await connection.query(sql))[0], close: () => connection.destroy() };
    };
  };
  const fetchedBytes = (): Promise<number> => backend.metric('bulkhead_store_bytes_total', { workload_group: 'batch' });
  await rig.cluster.query(`CREATE RESOURCE GROUP service WITH (${PROTECTIONS[protection]})`);
  const results = { alone: [] as number[], beside: [] as number[], megabytesPerSecond: [] as number[] };
  for (let run = 0; run < runs; run++) {
    results.alone.push((await runService(connectTo('service'), samples)).p99Ms);
    const stop = await startBatch(connectTo('batch'), [COLD_SCAN]);
    await sleep(SETTLE_MS);
    const before = { bytes: await fetchedBytes(), atMs: performance.now() };
    results.beside.push((await runService(connectTo('service'), samples)).p99Ms);
    results.megabytesPerSecond.push(((await fetchedBytes()) - before.bytes) / (performance.now() - before.atMs) / 1000);
    stop();
    progress(
      `${protection}: p99 ${figure(results.alone[run] ?? 0)} ms alone, ${figure(results.beside[run] ?? 0)} ms beside`,
    );
    await sleep(SETTLE_MS);
  }
  await rig.cluster.query('DROP RESOURCE GROUP service');
  const [alone, beside] = [median(results.alone), median(results.beside)];
  const scan = `the scan fetched ${figure(median(results.megabytesPerSecond))} MB/s`;
  return {
    what: `A service's p99 beside a cold scan, with ${protection}`,
    measured: `${(beside / alone).toFixed(2)}x: ${figure(beside)} ms against ${figure(alone)} ms; ${scan}`,
    target: '2x',
    met: beside <= 2 * alone,
  };
}

/** Makes the service's table with that many rows, and gives the engine CPU time of its query. */
async function tryServiceRows({ cluster }: Rig, rows: number): Promise<number> {
  const cpuSeconds = (): Promise<number> =>
    (cluster.backends[0] as BackendProcess).metric('bulkhead_be_workload_cpu_seconds_total', { group: 'normal' });
  for (const sql of [...createEvents('recent', rows), SHORT_QUERY, SHORT_QUERY]) await cluster.query(sql);
  const before = await cpuSeconds();
  for (const sql of Array(TRIAL_QUERIES).fill(SHORT_QUERY)) await cluster.query(sql);
  return (((await cpuSeconds()) - before) * 1000) / TRIAL_QUERIES;
}

export const service: Scenario = ({ quick }) =>
  withRig({ backends: [{ group: 'a', flags: FLAGS }], storeYields: true }, async (rig) => {
    await rig.loadEvents('events', 4_000_000);
    const setUp = ['USE bench', ...CREATE_SEED, `CREATE RESOURCE GROUP batch WITH ('cpu_weight' = '1')`, COLD_SCAN];
    for (const sql of setUp) await rig.cluster.query(sql);
    const rows = Math.round((TRIAL_ROWS * SERVICE_CPU_MS) / (await tryServiceRows(rig, TRIAL_ROWS)));
    const cpuMs = await tryServiceRows(rig, rows);
    const findings: Finding[] = [{ what: "The service's query", measured: `${figure(cpuMs)} ms of engine CPU` }];
    for (const protection of Object.keys(PROTECTIONS)) {
      findings.push(await measure(rig, protection, quick ? 1 : 3, quick ? 500 : 800));
    }
    return findings;
  });
