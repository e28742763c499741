import type { Registry } from 'prom-client';
import { exportReading, type Series } from '../../common/metrics.ts';
import type { Party } from '../../common/workload/fair-queue.ts';
import type { WorkloadReport } from '../../generated/workload.ts';
import type { GroupStats } from '../engine/scheduler.ts';

const GROUP_METRICS: [name: string, field: Exclude<keyof GroupStats, 'name' | 'loans'>, help: string][] = [
  ['cpu_seconds_total', 'cpuSeconds', 'CPU time used, with that of object-store transfers and the event loop'],
  ['borrowed_cpu_seconds_total', 'borrowedSeconds', "CPU time used on other groups' exclusive cores"],
  ['run_queue_wait_seconds_total', 'queueWaitSeconds', 'Time that threads waited for a CPU slot'],
  ['running_threads', 'runningThreads', 'Threads that hold a CPU slot'],
  ['waiting_threads', 'waitingThreads', 'Threads that want a CPU slot'],
  ['running_queries', 'runningQueries', 'Fragments and other work in progress'],
  ['memory_bytes', 'memoryBytes', 'Memory charged to the group'],
];

export function registerWorkloadMetrics(
  registry: Registry,
  stats: () => GroupStats[],
  report: () => WorkloadReport,
  parties: () => ReadonlyMap<string, Party>,
): void {
  const register = (name: string, help: string, labelNames: string[], read: () => Series[]): void =>
    exportReading(registry, `bulkhead_be_${name}`, help, labelNames, read);

  for (const [name, field, help] of GROUP_METRICS) {
    register(`workload_${name}`, help, ['workload_group'], () =>
      stats().map((group) => [{ workload_group: group.name }, group[field]]),
    );
  }
  register('workload_loop_seconds_total', "Time of the group's turns on the event loop", ['workload_group'], () =>
    [...parties()].map(([name, { loopMs }]) => [{ workload_group: name }, loopMs / 1000]),
  );
  register(
    'workload_exclusive_cores',
    'Exclusive cores, by state: requested or granted',
    ['workload_group', 'state'],
    () =>
      report()
        .groups.filter(({ requestedCores }) => requestedCores > 0)
        .flatMap(({ name, requestedCores, grantedCores }): Series[] => [
          [{ workload_group: name, state: 'requested' }, requestedCores],
          [{ workload_group: name, state: 'granted' }, grantedCores],
        ]),
  );
  register(
    'cpu_isolation_info',
    'Always 1. Its labels say what enforces CPU limits',
    ['mechanism', 'physically_exclusive'],
    () => {
      const { cpuMechanism, cpuCaveat } = report();
      return [[{ mechanism: cpuMechanism, physically_exclusive: String(cpuCaveat === '') }, 1]];
    },
  );
}
