import { existsSync, mkdirSync, readdirSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SHARES_PER_WEIGHT } from '../../common/workload/model.ts';
import type { GroupPlan } from '../engine/scheduler.ts';
import type { Cgroup } from '../host/cgroup.ts';
import { readKernelFile } from '../host/kernel-files.ts';

const PERIOD_MICROS = 100_000;
const LEAST_QUOTA_MICROS = 1000;
/** Against the daemon's own threads, which weigh 10 each: what nice 10 does where there is no cgroup. */
const ENGINE_WEIGHT = 1;
/** Lets the owner of exclusive cores push aside a borrower that has yet to leave them. */
const OWNER_WEIGHT = 1000;

function childrenOf(directory: string): string[] {
  return readdirSync(directory, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map((entry) => join(directory, entry.name));
}

/** False while a thread is still in it. */
function tryToRemove(directory: string): boolean {
  try {
    for (const child of childrenOf(directory)) rmdirSync(child);
    rmdirSync(directory);
    return true;
  } catch {
    return false;
  }
}

/**
 * `bulkhead-<pid>/wg-<group>` under a delegated cgroup, so that the kernel enforces weights and caps too, even on a
 * thread that never reaches a checkpoint.
 */
export class CgroupTree {
  readonly version: Cgroup['version'];
  readonly #parent: string;
  readonly #top: string;
  /** Whether to switch the controller off again; while it is on, a v2 cgroup can have no ordinary children. */
  readonly #enabledController: boolean;
  readonly #dropped = new Set<string>();

  /** Throws, leaving nothing behind, if the kernel refuses. */
  constructor({ version, lineage: [parent] }: Cgroup) {
    this.version = version;
    this.#parent = parent;
    this.#top = join(parent, `bulkhead-${process.pid}`);
    this.#enabledController = version === 2 && !/\bcpu\b/.test(readKernelFile(parent, 'cgroup.subtree_control') ?? '');
    for (const child of childrenOf(parent)) {
      const pid = /\/bulkhead-(\d+)$/.exec(child)?.[1];
      if (pid !== undefined && (child === this.#top || !existsSync(`/proc/${pid}`))) tryToRemove(child);
    }
    try {
      this.#create(this.#top);
      if (version === 2) {
        for (const directory of [parent, this.#top]) writeFileSync(join(directory, 'cgroup.subtree_control'), '+cpu');
      }
      this.#setWeight(this.#top, ENGINE_WEIGHT);
    } catch (error) {
      tryToRemove(this.#top);
      throw error;
    }
  }

  /** Makes or updates a group's cgroup, and returns the file through which its threads join it. */
  apply({ name, weight, capCores, exclusiveSlots }: GroupPlan): string {
    const directory = this.#directoryOf(name);
    this.#dropped.delete(directory);
    this.#create(directory);
    this.#setWeight(directory, exclusiveSlots > 0 ? OWNER_WEIGHT : weight);
    const quota = capCores > 0 ? Math.max(LEAST_QUOTA_MICROS, Math.round(capCores * PERIOD_MICROS)) : undefined;
    if (this.version === 2) writeFileSync(join(directory, 'cpu.max'), `${quota ?? 'max'} ${PERIOD_MICROS}`);
    else writeFileSync(join(directory, 'cpu.cfs_quota_us'), `${quota ?? -1}`);
    return join(directory, this.version === 2 ? 'cgroup.threads' : 'tasks');
  }

  /** The cgroup goes at the first `sweep` after its last thread has. */
  drop(name: string): void {
    this.#dropped.add(this.#directoryOf(name));
  }

  sweep(): void {
    for (const directory of this.#dropped) {
      if (tryToRemove(directory)) this.#dropped.delete(directory);
    }
  }

  /** Call once the engine has stopped. Its threads take a moment more to leave. */
  async remove(): Promise<void> {
    for (let attempt = 0; attempt < 100 && !tryToRemove(this.#top); attempt++) await sleep(10);
    if (this.#enabledController && childrenOf(this.#parent).length === 0) {
      writeFileSync(join(this.#parent, 'cgroup.subtree_control'), '-cpu');
    }
  }

  #directoryOf(group: string): string {
    return join(this.#top, `wg-${group}`);
  }

  #create(directory: string): void {
    if (existsSync(directory)) return;
    mkdirSync(directory);
    // On v2 only threaded cgroups can divide the threads of one process.
    if (this.version === 2) writeFileSync(join(directory, 'cgroup.type'), 'threaded');
  }

  #setWeight(directory: string, weight: number): void {
    if (this.version === 2) writeFileSync(join(directory, 'cpu.weight'), `${Math.max(1, Math.round(weight * 10))}`);
    else writeFileSync(join(directory, 'cpu.shares'), `${Math.max(2, Math.round(weight * SHARES_PER_WEIGHT))}`);
  }
}
