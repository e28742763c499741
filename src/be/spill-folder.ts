import { mkdir, rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { SpillSpace } from './engine/duckdb-pool.ts';
import type { BackendSettings } from './settings.ts';

/** Removes what an earlier process left. Call it once the cache has shown that no other BE uses the data folder. */
export async function openSpillSpace({ dataDir, spillSize }: BackendSettings): Promise<SpillSpace> {
  const folder = resolve(dataDir, 'spill');
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder, { mode: 0o700 });
  return { folder, limitBytes: spillSize };
}
