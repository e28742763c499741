import { Counter, exponentialBuckets, type Registry } from 'prom-client';
import { type HistogramSeries, QuickHistogram } from '../../common/histogram.ts';
import { exportNumber, QuickCounter } from '../../common/metrics.ts';

export interface FragmentMetrics {
  /** What is added by a group's name has the outcome OK. */
  fragments: QuickCounter<string>;
  seconds: HistogramSeries;
  scannedRows: QuickCounter<string>;
  spilledBytes: Counter<'workload_group'>;
  limitHits: Counter<'workload_group' | 'limit'>;
}

export function createFragmentMetrics(registry: Registry, countRunning: () => number): FragmentMetrics {
  const registers = [registry];
  const help = 'Fragments that are running, or whose rows have not all been read';
  exportNumber(registry, 'bulkhead_be_running_fragments', help, countRunning);
  return {
    fragments: new QuickCounter(
      registry,
      'bulkhead_be_fragments_total',
      'Fragments that have ended, by outcome: OK or an error code',
      ['workload_group', 'outcome'],
      (workload_group) => ({ workload_group, outcome: 'OK' }),
    ),
    seconds: new QuickHistogram(
      registry,
      'bulkhead_be_fragment_seconds',
      'Time from the arrival of a fragment to its end',
      exponentialBuckets(0.001, 4, 10),
    ).seriesOf({}),
    spilledBytes: new Counter({
      name: 'bulkhead_be_workload_spilled_bytes_total',
      help: 'The most that each fragment had on disk at once, summed',
      labelNames: ['workload_group'],
      registers,
    }),
    limitHits: new Counter({
      name: 'bulkhead_be_workload_limit_hits_total',
      help: 'Fragments that a limit has ended: query_memory, group_memory, backend_memory, spill_space, cpu_seconds or scan_rows',
      labelNames: ['workload_group', 'limit'],
      registers,
    }),
    scannedRows: new QuickCounter(
      registry,
      'bulkhead_be_scanned_rows_total',
      'Rows that scans have read',
      ['workload_group'],
      (workload_group) => ({ workload_group }),
    ),
  };
}
