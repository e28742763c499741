import type { WorkloadLimits } from '../../generated/workload.ts';

export type { WorkloadLimits };

/** Every compute group has this group, and it cannot be dropped. */
export const NORMAL_GROUP = 'normal';

/** A BE's own group for work that no one waits for. No statement can make a group of this name. */
export const BACKGROUND_GROUP = '(background)';

/** The most that a queue's limits can be, and so the concurrency of a group that has no limit. */
export const MAX_INT32 = 2 ** 31 - 1;

export const DEFAULT_LIMITS: Readonly<WorkloadLimits> = {
  cpuWeight: 10,
  minCpuPercent: 0,
  maxCpuPercent: 100,
  exclusiveCpuCores: 0,
  memoryPercent: 30,
  softMemoryLimit: true,
  minMemoryPercent: 0,
  spillThresholdPercent: 100,
  maxConcurrency: MAX_INT32,
  maxQueueSize: 0,
  queueTimeoutMs: 0,
  bigQueryCpuSeconds: 0,
  bigQueryScanRows: 0,
  bigQueryMemoryBytes: 0,
  queryMaxCpuPercent: 100,
  queryMaxMemoryPercent: 100,
  remoteReadBytesPerSecond: 0,
  remoteWriteBytesPerSecond: 0,
};

/** Doris and cgroup v1 call the default weight 1024. */
export const SHARES_PER_WEIGHT = 1024 / DEFAULT_LIMITS.cpuWeight;

/** StarRocks knows `normal` as `default_wg`. */
export function canonicalGroupName(name: string): string {
  return name === 'default_wg' ? NORMAL_GROUP : name;
}
