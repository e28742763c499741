import { setTimeout as sleep } from 'node:timers/promises';
import { analyze, fileCacheRequest } from '../../test/cache/helpers.ts';
import type { BackendProcess } from '../../test/support/cluster.ts';
import { figure } from '../support/report.ts';
import { type Scenario, withRig } from './rig.ts';

const HOT_SHARE = 0.7;
const SCAN_TO_CACHE = 5;
/** Each slice is read at most once during the scan, so being recent cannot keep it cached. */
const SLICES = 7;
const PAUSE_MS = 200;

const EVERY_COLUMN = 'MAX(id), MAX(day), MAX(region), SUM(account), SUM(amount), SUM(duration), MAX(page), MAX(trace)';

export const hotSet: Scenario = ({ quick }) =>
  withRig({ backends: [{ group: 'a', flags: ['--cache-memory', '8MB'] }] }, async (rig) => {
    const rows = quick ? 4_000_000 : 10_000_000;
    const sliceRows = Math.floor((rows * HOT_SHARE) / SCAN_TO_CACHE / SLICES);
    await rig.loadEvents('events', rows);
    for (let slice = 0; slice < SLICES; slice++) await rig.loadEvents(`hot${slice}`, sliceRows);
    const backend = rig.cluster.backends[0] as BackendProcess;
    const [service, batch] = [await rig.connect('a'), await rig.connect('a')];
    const scan = () => analyze(batch, `SELECT ${EVERY_COLUMN} FROM events`);
    const readSlice = (slice: number) => analyze(service, `SELECT ${EVERY_COLUMN} FROM hot${slice}`);
    const usedBytes = (): Promise<number> => backend.metric('bulkhead_cache_used_bytes', { tier: 'disk' });

    await scan();
    const capacity = Math.floor((await usedBytes()) / SCAN_TO_CACHE);
    await rig.clearCaches();
    await fileCacheRequest(rig.cluster, backend, `op=reset&capacity=${capacity}`);
    for (let read = 0; read < 2 * SLICES; read++) await readSlice(read % SLICES);
    const hotBytes = await usedBytes();

    let scanning = true;
    const scanned = scan().finally(() => (scanning = false));
    const reads = [];
    for (let slice = 0; slice < SLICES; slice++) {
      await sleep(PAUSE_MS);
      if (scanning) reads.push(await readSlice(slice));
    }
    const { evictions } = await scanned;
    for (let slice = 0; slice < SLICES; slice++) reads.push(await readSlice(slice));
    const ratio = reads.reduce((sum, { hits }) => sum + hits, 0) / reads.reduce((sum, { chunks }) => sum + chunks, 0);
    const sizes = `hot set ${figure(hotBytes / 1e6)} MB, cache ${figure(capacity / 1e6)} MB, ${evictions} evictions`;
    return [
      {
        what: 'Hot-set hits during and after a scan of 5 times the cache, in the same workload group',
        measured: `${(100 * ratio).toFixed(1)}% (${sizes})`,
        target: '95%',
        met: ratio >= 0.95,
      },
    ];
  });
