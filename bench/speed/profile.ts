import type { Contender } from './contenders.ts';

export interface Profile {
  cpuMs: number;
  peakMemoryBytes: number;
  /** The encoded size of the blocks that it scanned. */
  cacheBytes: number;
}

/** Runs a query under EXPLAIN ANALYZE. */
export async function profileOf(bulkhead: Contender, sql: string): Promise<Profile> {
  const text = (await bulkhead({ name: 'profile', sql: `EXPLAIN ANALYZE ${sql}` })).join('\n');
  const amount = (label: string): number => Number(new RegExp(`${label}: ([\\d.]+)`).exec(text)?.[1]);
  return { cpuMs: amount('CPU time'), peakMemoryBytes: amount('Peak memory'), cacheBytes: amount('Read from cache') };
}
