import { Counter, Gauge, type Registry } from 'prom-client';
import type { WorkloadReport } from '../../generated/workload.ts';
import type { GroupStats } from '../engine/scheduler.ts';

const GROUP_METRICS: [name: string, field: Exclude<keyof GroupStats, 'name' | 'loans'>, help: string][] = [
  ['cpu_seconds_total', 'cpuSeconds', 'CPU time used'],
  ['borrowed_cpu_seconds_total', 'borrowedSeconds', "CPU time used on other groups' exclusive cores"],
  ['run_queue_wait_seconds_total', 'queueWaitSeconds', 'Time that threads waited for a CPU slot'],
  ['running_threads', 'runningThreads', 'Threads that hold a CPU slot'],
  ['waiting_threads', 'waitingThreads', 'Threads that want a CPU slot'],
  ['running_queries', 'runningQueries', 'Fragments and other work in progress'],
  ['memory_bytes', 'memoryBytes', 'Memory charged to the group'],
];

type Series = [labels: Record<string, string>, value: number];

/** The values are kept elsewhere, and read at each scrape. */
export function registerWorkloadMetrics(
  registry: Registry,
  stats: () => GroupStats[],
  report: () => WorkloadReport,
): void {
  const register = (name: string, help: string, labelNames: string[], read: () => Series[]): void => {
    const collect = (): void => {
      metric.reset();
      for (const [labels, value] of read()) metric.inc(labels, value);
    };
    const options = { name: `bulkhead_be_${name}`, help, labelNames, registers: [registry], collect };
    const metric = name.endsWith('_total') ? new Counter(options) : new Gauge(options);
  };

  for (const [name, field, help] of GROUP_METRICS) {
    register(`workload_${name}`, help, ['group'], () => stats().map((group) => [{ group: group.name }, group[field]]));
  }
  register('workload_exclusive_cores', 'Exclusive cores requested and granted', ['group', 'state'], () =>
    report()
      .groups.filter(({ requestedCores }) => requestedCores > 0)
      .flatMap(({ name, requestedCores, grantedCores }): Series[] => [
        [{ group: name, state: 'requested' }, requestedCores],
        [{ group: name, state: 'granted' }, grantedCores],
      ]),
  );
  register('cpu_isolation_info', 'What enforces CPU limits', ['mechanism', 'physically_exclusive'], () => {
    const { cpuMechanism, cpuCaveat } = report();
    return [[{ mechanism: cpuMechanism, physically_exclusive: String(cpuCaveat === '') }, 1]];
  });
}
