import { drawBars } from '../support/chart.ts';
import type { Latency } from './load.ts';

export interface Bar extends Latency {
  title: string;
  baseline?: boolean;
}

/** An SVG of p50 and p99 on a linear scale. A bar several times longer than any that has a target is cut short. */
export function drawChart(bars: readonly Bar[]): string {
  const longestMs = (some: readonly Bar[]): number => Math.max(...some.map(({ p99Ms }) => p99Ms));
  const isolated = bars.filter(({ baseline }) => !baseline);
  const spanMs = Math.min(longestMs(bars), 3 * longestMs(isolated));
  const pairs = bars.map(({ title, p50Ms, p99Ms, baseline }) => ({ title, dark: p50Ms, light: p99Ms, baseline }));
  return drawBars('Latency of a short query beside 8 heavy clients: p50 (dark) / p99 (light), in ms', pairs, spanMs);
}
