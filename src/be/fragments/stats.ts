import type { FragmentStats } from '../../generated/fragment.ts';

/** Peaks of memory are summed too: a query's fragments run at the same time. */
export function addStats(total: FragmentStats, part: FragmentStats): void {
  for (const key of Object.keys(total) as (keyof FragmentStats)[]) total[key] += part[key];
}
