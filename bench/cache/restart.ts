import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { analyze, fileCacheRequest } from '../../test/cache/helpers.ts';
import { type BackendProcess, startCluster, type TestCluster } from '../../test/support/cluster.ts';
import { waitFor } from '../../test/support/wait.ts';
import { DATA_FOLDER } from '../support/data.ts';
import { figure, progress } from '../support/report.ts';
import { median } from '../support/statistics.ts';
import type { Scenario } from './rig.ts';

const COLUMNS = Array.from({ length: 500 }, (_, index) => `c${index}`);
const FILL_TIMEOUT_MS = 30 * 60_000;

/** A table with one tiny block for each column of each file. */
async function fill(cluster: TestCluster, backend: BackendProcess, blocks: number): Promise<void> {
  const cached = (): Promise<number> => backend.metric('bulkhead_cache_chunks', { tier: 'disk' });
  await waitFor('the index', async () => !(await backend.metric('bulkhead_cache_recovering_folders')));
  if ((await cached()) === blocks) return;
  progress(`Caching ${blocks} blocks, which are kept for the next run`);
  await cluster.query(`SET GLOBAL disable_auto_compaction = true; DROP DATABASE IF EXISTS bench; CREATE DATABASE bench;
    CREATE TABLE bench.wide (${COLUMNS.map((name) => `${name} INT`)})`);
  await fileCacheRequest(cluster, backend, 'op=clear');
  for (let file = 0; file < blocks / COLUMNS.length; file++) {
    await cluster.query(`INSERT INTO bench.wide VALUES (${COLUMNS.map((_, index) => file + index)})`);
  }
  await cluster.query('WARM UP COMPUTE GROUP a WITH TABLE bench.wide');
  await waitFor('the cache to fill', async () => (await cached()) === blocks, FILL_TIMEOUT_MS);
}

/** From the start of the process, in ms. */
async function timeStart(cluster: TestCluster, backend: BackendProcess) {
  const connection = await cluster.connect({ database: 'bench@a' });
  await cluster.waitForBackend(backend, 'dead');
  const startedAt = performance.now();
  await backend.start();
  await waitFor('readiness', async () => (await fetch(`${backend.httpUrl}/readyz`)).ok);
  const readyMs = performance.now() - startedAt;
  const { storeRequests } = await analyze(connection, 'SELECT SUM(c7) FROM wide WHERE c0 < 10');
  const answeredMs = performance.now() - startedAt;
  await waitFor('the index', async () => !(await backend.metric('bulkhead_cache_recovering_folders')));
  const indexedMs = performance.now() - startedAt;
  await backend.kill();
  return { readyMs, answeredMs, indexedMs, storeRequests };
}

/** Over a folder store, since a restart asks the store for nothing. */
export const restart: Scenario = async ({ quick }) => {
  const blocks = quick ? 10_000 : 200_000;
  const folder = join(DATA_FOLDER, `cache-restart-${blocks}`);
  await mkdir(folder, { recursive: true });
  const cluster = await startCluster({ folder, backends: ['a'] });
  try {
    const backend = cluster.backends[0] as BackendProcess;
    await fill(cluster, backend, blocks);
    await backend.stop();
    const cache = join(backend.dataDir, 'cache');
    const runs: Record<'full' | 'empty', Awaited<ReturnType<typeof timeStart>>>[] = [];
    while (runs.length < (quick ? 1 : 3)) {
      const full = await timeStart(cluster, backend);
      await rename(cache, `${cache}.full`);
      runs.push({ full, empty: await timeStart(cluster, backend) });
      await rm(cache, { recursive: true });
      await rename(`${cache}.full`, cache);
    }
    const middle = (which: 'full' | 'empty', field: 'readyMs' | 'answeredMs' | 'indexedMs'): number =>
      median(runs.map((run) => run[which][field]));
    const compare = (what: string, field: 'readyMs' | 'answeredMs') => {
      const [full, empty] = [middle('full', field), middle('empty', field)];
      const measured = `${(full / empty).toFixed(2)}x: ${figure(full)} ms against ${figure(empty)} ms empty`;
      return { what, measured, target: '2x', met: full <= 2 * empty };
    };
    const requests = runs.reduce((sum, run) => sum + run.full.storeRequests, 0);
    return [
      compare(`Restart with ${blocks.toLocaleString('en')} blocks: until ready`, 'readyMs'),
      compare(`The same: until the first answer, with ${requests} store requests`, 'answeredMs'),
      { what: 'The same: until the whole index is read', measured: `${figure(middle('full', 'indexedMs'))} ms` },
    ];
  } finally {
    await cluster.stop();
  }
};
