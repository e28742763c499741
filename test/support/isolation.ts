/** What the tests and the benchmark of CPU isolation need of a cluster's processes. */
import { chmodSync, mkdirSync, mkdtempSync, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readKernelFile } from '../../src/be/host/kernel-files.ts';
import { parseCpuList } from '../../src/common/cpu-list.ts';

const IS_ROOT = process.getuid?.() === 0;

/** A launcher that runs a process with no privileges. */
export const UNPRIVILEGED: string[] = IS_ROOT ? ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'] : [];

/** A cluster's folder that such a process can write to. The caller removes it. */
export function makeOpenFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'bulkhead-'));
  mkdirSync(join(folder, 'storage'));
  for (const path of [folder, join(folder, 'storage')]) chmodSync(path, 0o777);
  return folder;
}

export interface Thread {
  id: number;
  name: string;
  cpus: number[];
  /** R while it runs or wants to. */
  state: string;
  /** How often it has left a CPU. */
  switches: number;
}

export function threadsOf(pid: number): Thread[] {
  const folder = `/proc/${pid}/task`;
  return readdirSync(folder).flatMap((id) => {
    const status = readKernelFile(folder, id, 'status');
    if (status === undefined) return [];
    const field = (name: string): string => new RegExp(`^${name}:\\t(.*)$`, 'm').exec(status)?.[1] ?? '';
    return {
      id: Number(id),
      name: field('Name'),
      cpus: parseCpuList(field('Cpus_allowed_list')),
      state: field('State').charAt(0),
      switches: Number(field('voluntary_ctxt_switches')) + Number(field('nonvoluntary_ctxt_switches')),
    };
  });
}

export function isEngineThread({ name }: Thread): boolean {
  return name.startsWith('wg:') || name === 'scheduler';
}
