import { accessSync, constants, existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Cgroup } from './cgroup.ts';
import { readKernelFile } from './kernel-files.ts';

/** Undefined when the process's CPU cgroup is its own to divide. */
export function whyNotDelegated(cgroup: Cgroup | undefined): string | undefined {
  if (!cgroup) return 'no CPU controller is mounted';
  const [own] = cgroup.lineage;
  // Root can write to the machine's top cgroup, but nobody gave it to us.
  const isTop = cgroup.version === 1 ? existsSync(join(own, 'release_agent')) : !existsSync(join(own, 'cgroup.type'));
  if (isTop) return 'the process has no cgroup of its own';
  if (cgroup.version === 2 && !readKernelFile(own, 'cgroup.controllers')?.split(' ').includes('cpu')) {
    return `the cpu controller is not enabled for ${own}`;
  }
  try {
    accessSync(own, constants.W_OK);
    return undefined;
  } catch {
    return `${own} is not writable`;
  }
}
