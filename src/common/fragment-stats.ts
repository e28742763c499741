import { FragmentStats, type OperatorStats } from '../generated/fragment.ts';

const COUNTS = Object.keys(FragmentStats.create()).filter((field) => field !== 'operators') as Exclude<
  keyof FragmentStats,
  'operators'
>[];

/** Peaks are summed too, as for fragments that run at the same time. The sum has no `operators`. */
export function sumStats(parts: Iterable<FragmentStats>): FragmentStats {
  const total = FragmentStats.create();
  for (const part of parts) for (const field of COUNTS) total[field] += part[field];
  return total;
}

/** One writer's part of what its group used. */
export function shareOf(whole: FragmentStats, share: number): FragmentStats {
  const part = { ...whole };
  for (const field of COUNTS) part[field] = Math.round(whole[field] * share);
  return part;
}

/** Of runs of the same nodes. */
export function sumOperators(runs: readonly (readonly OperatorStats[])[]): OperatorStats[] {
  const totals: OperatorStats[] = [];
  for (const [index, stats] of runs.flatMap((run) => [...run.entries()])) {
    const total = totals[index];
    if (total) for (const field of Object.keys(total) as (keyof OperatorStats)[]) total[field] += stats[field];
    else totals[index] = { ...stats };
  }
  return totals;
}
