/** A workload group's limits in the units that the engine of this BE enforces. */
import { DEFAULT_LIMITS, type WorkloadLimits } from '../../common/workload/model.ts';
import { MAX_CPU_SECONDS } from '../../common/workload/properties.ts';
import type { Fragment } from '../../generated/fragment.ts';
import type { GroupMemoryLimits, QueryLimits } from '../engine/scheduler.ts';

const UNLIMITED = Number.MAX_SAFE_INTEGER;

/** What percentages are of. */
export interface Capacity {
  /** The BE's --mem-limit. */
  memoryBytes: number;
  cores: number;
}

const part = (bytes: number, percent: number): number => Math.floor((bytes * percent) / 100);

/** Protobuf gives 0 for a field that the sender left out, and a group with no CPU or memory could never run. */
export function withDefaults(given: WorkloadLimits = DEFAULT_LIMITS): WorkloadLimits {
  const stated = Object.entries(given).filter(([, value]) => value > 0);
  const softMemoryLimit = given.softMemoryLimit || !(given.memoryPercent > 0);
  return { ...DEFAULT_LIMITS, ...Object.fromEntries(stated), softMemoryLimit };
}

export function groupMemoryLimits(limits: WorkloadLimits, memoryBytes: number): GroupMemoryLimits {
  const limitBytes = part(memoryBytes, limits.memoryPercent);
  const floorBytes = part(memoryBytes, limits.minMemoryPercent);
  if (limits.softMemoryLimit) return { capBytes: UNLIMITED, shareBytes: Math.max(limitBytes, floorBytes), floorBytes };
  return { capBytes: limitBytes, shareBytes: floorBytes || limitBytes, floorBytes };
}

export type QueryHeader = Pick<Fragment, 'queryId' | 'workloadGroup' | 'memoryLimitBytes' | 'spill'>;

export function queryLimits(
  limits: WorkloadLimits,
  fragment: QueryHeader,
  { memoryBytes, cores }: Capacity,
): QueryLimits {
  const { queryMaxMemoryPercent, queryMaxCpuPercent, spillThresholdPercent } = limits;
  const share = queryMaxMemoryPercent < 100 ? part(memoryBytes, queryMaxMemoryPercent) : UNLIMITED;
  const ownBytes = Math.min(share, limits.bigQueryMemoryBytes || UNLIMITED, fragment.memoryLimitBytes || UNLIMITED);
  const isLimited =
    ownBytes < UNLIMITED || limits.bigQueryCpuSeconds > 0 || limits.bigQueryScanRows > 0 || queryMaxCpuPercent < 100;
  return {
    sharedWith: isLimited ? fragment.queryId : '',
    memoryBytes: ownBytes,
    cpuSeconds: limits.bigQueryCpuSeconds || MAX_CPU_SECONDS,
    scannedRows: limits.bigQueryScanRows || UNLIMITED,
    cores: queryMaxCpuPercent < 100 ? (cores * queryMaxCpuPercent) / 100 : 0,
    spill: fragment.spill,
    // With no threshold, a soft limit borrows idle memory before it spills.
    spillThresholdBytes:
      spillThresholdPercent < 100 ? part(part(memoryBytes, limits.memoryPercent), spillThresholdPercent) : UNLIMITED,
  };
}
