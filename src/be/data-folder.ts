import { mkdir, rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import { BulkheadError } from '../common/errors.ts';
import { cacheAddon } from './engine/cache-addon.ts';

/** Keeps other BEs out of the folder, whose files they would take for a dead process's. Gives the release. */
export async function lockDataFolder(dataDir: string): Promise<() => void> {
  await mkdir(dataDir, { recursive: true });
  const lock = cacheAddon().lockFolder(dataDir);
  if (lock) return () => cacheAddon().unlockFolder(lock);
  throw new BulkheadError('UNAVAILABLE', `The data folder ${dataDir} is in use by another backend`);
}

/** Gives an empty folder for tenants' rows, rid of what an earlier process left. The data folder must be locked. */
export async function scratchFolder(dataDir: string, name: 'load' | 'spill'): Promise<string> {
  const folder = resolve(dataDir, name);
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder, { mode: 0o700 });
  return folder;
}
