import { PROTOCOL_VERSION } from '../common/rpc/wire.ts';
import { VERSION } from '../common/version.ts';
import type { BackendReport } from '../generated/backend.ts';
import { scheduling } from './engine/scheduler.ts';
import { readDiskSpace } from './host/disk.ts';
import type { BackendServices } from './services.ts';

/** The disk is read in the background, so that a hung one delays no heartbeat. */
const DISK_REFRESH_MS = 30_000;

/** Gives the function that describes the BE as it is now. */
export async function createReporter(services: BackendServices, httpPort: number): Promise<() => BackendReport> {
  const { settings, log, host, ledger, workload, cache, fragments, memory } = services;
  const startedAtMs = Date.now();
  let disk = await readDiskSpace(settings.dataDir);
  let diskReadAt = performance.now();

  const refreshDisk = async (): Promise<void> => {
    diskReadAt = performance.now();
    disk = await readDiskSpace(settings.dataDir);
  };

  return () => {
    if (performance.now() - diskReadAt > DISK_REFRESH_MS) {
      refreshDisk().catch((error) => log.warn({ err: error }, 'cannot read the free disk space'));
    }
    const { capacityBytes, usedBytes } = cache.usage();
    return {
      protocolVersion: PROTOCOL_VERSION,
      version: VERSION,
      startedAtMs,
      httpPort,
      draining: fragments.draining,
      cpuCores: host.cores,
      memoryBytes: host.memoryBytes,
      memoryLimitBytes: memory.limitBytes,
      memoryUsedBytes: scheduling().ledgerUsedBytes(ledger),
      ...disk,
      cacheCapacityBytes: capacityBytes,
      cacheUsedBytes: usedBytes,
      runningFragments: fragments.runningCount,
      openUploads: services.loads.uploadCount,
      workload: workload.report(),
    };
  };
}
