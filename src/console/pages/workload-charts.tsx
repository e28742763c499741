import type { JSX } from 'preact';
import type uPlot from 'uplot';
import { useConsole } from '../context.ts';
import { showBytes, showCores, showCount, showDuration } from '../format.ts';
import { POLL_MS, type Sample } from '../live.ts';
import { Chart, type Measure, type Series } from '../parts/chart.tsx';

/** More lines than these cannot be told apart. */
const COLORS = ['#8b5cf6', '#3b82f6', '#f59e0b', '#10b981', '#ec4899', '#06b6d4', '#84cc16', '#b45309'];
const OTHERS_COLOR = '#94a3b8';
/** A longer pause, as while the tab was hidden, breaks the lines. */
const GAP_MS = 4 * POLL_MS;

const POWERS_OF_TWO = Array.from({ length: 50 }, (_, power) => 2 ** power);

const MEASURES: [column: string, measure: Measure][] = [
  ['USED_CORES', { title: 'CPU, in cores', show: showCores, leastTop: 1 }],
  ['MEMORY_BYTES', { title: 'Memory', show: showBytes, leastTop: 2 ** 20, steps: POWERS_OF_TWO }],
  ['WAITING_QUERIES', { title: 'Queued queries', show: showCount, leastTop: 4, steps: POWERS_OF_TWO }],
  ['LATENCY_P99_MS', { title: 'Latency, p99', show: showDuration, leastTop: 100, isLogarithmic: true }],
];

/** A compute group's busiest groups, dropped ones too, in their own order, so that colours seldom change. */
export function chooseSeries(computeGroup: string, history: readonly Sample[]): Series[] {
  const load = new Map<string, number>();
  for (const { COMPUTE_GROUP, WORKLOAD_GROUP: name = '', USED_CORES } of history.flatMap(({ rows }) => rows)) {
    if (COMPUTE_GROUP === computeGroup) load.set(name, (load.get(name) ?? 0) + Number(USED_CORES));
  }
  const busiest = [...load].sort(([, left], [, right]) => right - left).slice(0, COLORS.length);
  return [...load.keys()]
    .filter((name) => busiest.some(([busy]) => busy === name))
    .map((name, index) => ({ name, color: COLORS[index] as string }));
}

export function colorIn(series: readonly Series[], group: string | undefined): string {
  return series.find(({ name }) => name === group)?.color ?? OTHERS_COLOR;
}

function withGaps(history: readonly Sample[]): Sample[] {
  return history.flatMap((sample, index) => {
    const followsGap = sample.atMs - (history[index - 1] ?? sample).atMs > GAP_MS;
    return followsGap ? [{ atMs: sample.atMs - POLL_MS, rows: [] }, sample] : [sample];
  });
}

export function WorkloadCharts({ computeGroup, series }: { computeGroup: string; series: Series[] }): JSX.Element {
  const samples = withGaps(useConsole().history);
  const times = samples.map(({ atMs }) => atMs / 1000);
  const lines = series.map(({ name }) =>
    samples.map(({ rows }) => rows.find((row) => row.WORKLOAD_GROUP === name && row.COMPUTE_GROUP === computeGroup)),
  );
  const dataOf = (column: string): uPlot.AlignedData => [
    times,
    ...lines.map((line) => line.map((row) => (row?.[column] ? Number(row[column]) : null))),
  ];
  return (
    <div class="charts">
      {MEASURES.map(([column, measure]) => (
        <Chart key={column} measure={measure} series={series} data={dataOf(column)} />
      ))}
    </div>
  );
}
