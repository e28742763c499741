/** Finds the cgroups that hold this process, and the limits they put on it. `root` stands for `/`. */
import { dirname, join, relative } from 'node:path';
import { parseCpuList } from '../../common/cpu-list.ts';
import { readKernelFile } from './kernel-files.ts';

type Controller = 'cpu' | 'cpuset' | 'memory';

export interface Cgroup {
  version: 1 | 2;
  /** The process's own directory, then each ancestor that is visible. */
  lineage: [own: string, ...ancestors: string[]];
}

export type Cgroups = Record<Controller, Cgroup | undefined>;

interface Mount {
  type: string;
  options: string[];
  /** The cgroup that appears at `point`. In a container it is often not the hierarchy's top. */
  top: string;
  point: string;
}

function unescapeOctal(text: string): string {
  return text.replace(/\\([0-7]{3})/g, (_, digits) => String.fromCharCode(Number.parseInt(digits, 8)));
}

function readMounts(root: string): Mount[] {
  const lines = /^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S+ (\S+)$/gm;
  return [...(readKernelFile(root, 'proc/self/mountinfo') ?? '').matchAll(lines)].map(
    ([, top = '', point = '', type = '', options = '']) => ({
      type,
      options: options.split(','),
      top: unescapeOctal(top),
      point: join(root, unescapeOctal(point)),
    }),
  );
}

function lineageOf(path: string, mounts: Mount[]): Cgroup['lineage'] | undefined {
  const mount = mounts.find(({ top }) => !relative(top, path).startsWith('..'));
  if (!mount) return undefined;
  let directory = join(mount.point, relative(mount.top, path));
  const lineage: Cgroup['lineage'] = [directory];
  while (directory.length > mount.point.length) {
    directory = dirname(directory);
    lineage.push(directory);
  }
  return lineage;
}

/** On a hybrid host each controller is either in a v1 hierarchy of its own or in the unified one. */
export function locateCgroups(root: string): Cgroups {
  const mounts = readMounts(root);
  const memberships = [...(readKernelFile(root, 'proc/self/cgroup') ?? '').matchAll(/^\d+:([^:\n]*):(.*)$/gm)];
  const pathUnder = (name: string): string | undefined =>
    memberships.find(([, controllers = '']) => controllers.split(',').includes(name))?.[2];
  const locate = (controller: Controller): Cgroup | undefined => {
    const version = pathUnder(controller) === undefined ? 2 : 1;
    const path = pathUnder(version === 1 ? controller : '');
    const serving = mounts.filter(({ type, options }) =>
      version === 1 ? options.includes(controller) : type === 'cgroup2',
    );
    const lineage = path === undefined ? undefined : lineageOf(path, serving);
    return lineage && { version, lineage };
  };
  return { cpu: locate('cpu'), cpuset: locate('cpuset'), memory: locate('memory') };
}

/** `max`, -1 and a missing file all mean no limit. */
function tightest(limits: number[]): number {
  return Math.min(...limits.filter((limit) => limit > 0));
}

/** In cores, or Infinity. */
export function cpuQuotaOf(cgroup: Cgroup | undefined): number {
  const quotaIn = (directory: string): number => {
    const [quota, period] =
      cgroup?.version === 2
        ? (readKernelFile(directory, 'cpu.max') ?? '').split(' ')
        : [readKernelFile(directory, 'cpu.cfs_quota_us'), readKernelFile(directory, 'cpu.cfs_period_us')];
    return Number(quota) / Number(period);
  };
  return tightest(cgroup?.lineage.map(quotaIn) ?? []);
}

/** In bytes, or Infinity. */
export function memoryLimitOf(cgroup: Cgroup | undefined): number {
  const limitsIn = (directory: string): (string | undefined)[] =>
    cgroup?.version === 2
      ? [readKernelFile(directory, 'memory.max'), readKernelFile(directory, 'memory.high')]
      : [readKernelFile(directory, 'memory.limit_in_bytes')];
  // On v1 this covers the ancestors that a container cannot see.
  const statistics = cgroup?.version === 1 ? readKernelFile(cgroup.lineage[0], 'memory.stat') : undefined;
  const inherited = statistics?.match(/^hierarchical_memory_limit (\d+)$/m)?.[1];
  return tightest([inherited, ...(cgroup?.lineage.flatMap(limitsIn) ?? [])].map(Number));
}

/** Undefined when there is none. A cgroup without the controller has that of its nearest ancestor with it. */
export function cpusetOf(cgroup: Cgroup | undefined): number[] | undefined {
  const file = cgroup?.version === 2 ? 'cpuset.cpus.effective' : 'cpuset.effective_cpus';
  for (const directory of cgroup?.lineage ?? []) {
    const list = readKernelFile(directory, file);
    if (list) return parseCpuList(list);
  }
  return undefined;
}
