import type { Contender } from './contenders.ts';

export interface Profile {
  peakMemoryBytes: number;
  /** The encoded size of the blocks that it scanned. */
  cacheBytes: number;
}

/** Runs a query under EXPLAIN ANALYZE. */
export async function profileOf(bulkhead: Contender, sql: string): Promise<Profile> {
  const text = (await bulkhead({ name: 'profile', sql: `EXPLAIN ANALYZE ${sql}` })).join('\n');
  const bytes = (label: string): number => Number(new RegExp(`${label}: (\\d+) bytes`).exec(text)?.[1]);
  return { peakMemoryBytes: bytes('Peak memory'), cacheBytes: bytes('Read from cache') };
}
