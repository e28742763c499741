import { isDeepStrictEqual } from 'node:util';
import { cpu, mem } from 'systeminformation/linux';
import { parseCpuList } from '../../common/cpu-list.ts';
import { type Cgroups, cpuQuotaOf, cpusetOf, locateCgroups, memoryLimitOf } from './cgroup.ts';
import { readKernelFile } from './kernel-files.ts';
import { type PhysicalCore, readTopology } from './topology.ts';

/** The whole machine, whatever part of it the process may use. */
export interface Machine {
  cpuCount: number;
  memoryBytes: number;
}

/** The CPU that the process may use. */
export interface CpuAllowance {
  /** Online, and in both its affinity mask and its cpuset. */
  cpus: number[];
  topology: PhysicalCore[];
  /** Whether the machine has other CPUs online. */
  confined: boolean;
  /** How many cores it can keep busy. Below the number of `cpus`, and perhaps a fraction, under a quota. */
  capacity: number;
}

/** What the machine, the process's cgroups and its affinity mask leave it. */
export class Host {
  readonly machine: Machine;
  readonly cgroups: Cgroups;
  readonly memoryBytes: number;
  /** The same for every process under one kernel, containers included. */
  readonly id: string;
  readonly #root: string;
  #cpu: CpuAllowance;

  /** /proc and /sys are read under `root`. */
  constructor(machine: Machine, root = '/') {
    this.machine = machine;
    this.#root = root;
    this.cgroups = locateCgroups(root);
    this.memoryBytes = Math.min(machine.memoryBytes, memoryLimitOf(this.cgroups.memory));
    this.id = readKernelFile(root, 'proc/sys/kernel/random/boot_id') ?? '';
    this.#cpu = this.#readCpu();
  }

  static async detect(): Promise<Host> {
    const [{ cores }, { total }] = await Promise.all([cpu(), mem()]);
    return new Host({ cpuCount: cores, memoryBytes: total });
  }

  get cpu(): CpuAllowance {
    return this.#cpu;
  }

  /** The threads worth running at once. */
  get cores(): number {
    return Math.ceil(this.#cpu.capacity);
  }

  /** Masks, cpusets and quotas can change under a running process. Returns whether they have. */
  refresh(): boolean {
    const previous = this.#cpu;
    this.#cpu = this.#readCpu(previous);
    return !isDeepStrictEqual(previous, this.#cpu);
  }

  #readCpu(previous?: CpuAllowance): CpuAllowance {
    const online = parseCpuList(
      readKernelFile(this.#root, 'sys/devices/system/cpu/online') ?? `0-${this.machine.cpuCount - 1}`,
    );
    const mask = readKernelFile(this.#root, 'proc/self/status')?.match(/^Cpus_allowed_list:(.*)$/m)?.[1];
    let cpus = online;
    for (const bound of [mask === undefined ? undefined : parseCpuList(mask), cpusetOf(this.cgroups.cpuset)]) {
      const allowed = new Set(bound);
      // The files are not read at one instant, so during a change they may have nothing in common.
      if (cpus.some((id) => allowed.has(id))) cpus = cpus.filter((id) => allowed.has(id));
    }
    return {
      cpus,
      topology: previous && isDeepStrictEqual(previous.cpus, cpus) ? previous.topology : readTopology(this.#root, cpus),
      confined: cpus.length < online.length,
      capacity: Math.min(cpus.length, cpuQuotaOf(this.cgroups.cpu)),
    };
  }
}
