import { FragmentStats } from '../generated/fragment.ts';

const FIELDS = Object.keys(FragmentStats.create()) as (keyof FragmentStats)[];

/** Peaks are summed too, as for fragments that run at the same time. */
export function sumStats(parts: Iterable<FragmentStats>): FragmentStats {
  const total = FragmentStats.create();
  for (const part of parts) for (const field of FIELDS) total[field] += part[field];
  return total;
}
