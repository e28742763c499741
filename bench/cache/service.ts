import { EXCLUSIVE, inGroups, WEIGHTS } from '../isolation/latency.ts';
import { Rig as ServiceRig } from '../isolation/rig.ts';
import { figure, progress } from '../support/report.ts';
import { median } from '../support/statistics.ts';
import { type Finding, type Scenario, withRig } from './rig.ts';

/** The scanned table is several times the cache, so every pass over it is cold. */
const FLAGS = ['--cache-size', '32MB', '--cache-memory', '32MB', '--use-cgroup', 'false'];
const COLD_SCAN =
  'SELECT region, SUM(amount), MAX(account), SUM(duration), MIN(trace), MAX(page) FROM events GROUP BY 1';
const PROTECTIONS = { 'weights 100 to 1': WEIGHTS, 'an exclusive core': EXCLUSIVE };

async function measure(rig: ServiceRig, groups: Record<string, string>, runs: number): Promise<Omit<Finding, 'what'>> {
  const samples = runs === 1 ? 500 : 1000;
  const fetchedBytes = (): Promise<number> => rig.backend.metric('bulkhead_store_bytes_total');
  const results = { alone: [] as number[], beside: [] as number[], megabytesPerSecond: [] as number[] };
  for (let run = 0; run < runs; run++) {
    results.alone.push((await inGroups(groups)(rig, samples)).p99Ms);
    const before = { bytes: await fetchedBytes(), atMs: performance.now() };
    results.beside.push((await inGroups(groups, [COLD_SCAN])(rig, samples)).p99Ms);
    results.megabytesPerSecond.push(((await fetchedBytes()) - before.bytes) / (performance.now() - before.atMs) / 1000);
    progress(`p99 ${figure(results.alone[run] ?? 0)} ms alone, ${figure(results.beside[run] ?? 0)} ms beside`);
  }
  const [alone, beside] = [median(results.alone), median(results.beside)];
  const scan = `the scan fetched ${figure(median(results.megabytesPerSecond))} MB/s`;
  return {
    measured: `${(beside / alone).toFixed(2)}x: ${figure(beside)} ms against ${figure(alone)} ms; ${scan}`,
    target: '2x',
    met: beside <= 2 * alone,
  };
}

/** The isolation benchmark's service. */
export const service: Scenario = ({ quick }) =>
  withRig({ backends: [{ group: 'lending', flags: FLAGS }], storeYields: true }, async (storeRig) => {
    await storeRig.loadEvents('events', 4_000_000);
    const rig = new ServiceRig(storeRig.cluster);
    await rig.loadServiceTable();
    rig.warmingQueries = [COLD_SCAN];
    const findings: Finding[] = [
      { what: "The service's query", measured: `${figure(rig.shortQueryCpuMs)} ms of engine CPU` },
    ];
    for (const [protection, groups] of Object.entries(PROTECTIONS)) {
      const what = `A service's p99 beside a cold scan, with ${protection}`;
      findings.push({ what, ...(await measure(rig, groups, quick ? 1 : 3)) });
    }
    return findings;
  });
