import { readdirSync } from 'node:fs';
import { scheduling } from '../engine/scheduler.ts';
import { readKernelFile } from '../host/kernel-files.ts';

const THREADS = '/proc/self/task';
const ENGINE_THREAD_NAME = /^(wg:|scheduler$)/;

/**
 * Keeps Node's other threads (object-store transfers, file I/O, garbage collection) off exclusive cores. The event loop
 * stays free, because every group's queries pass through it and its mask is how we learn the process's own.
 */
export class HelperThreads {
  #cpus: number[] = [];
  #seen = new Set<string>();

  /** No CPUs lets them run anywhere. */
  confineTo(cpus: number[]): void {
    if (cpus.length === 0 && this.#cpus.length === 0) return;
    this.#cpus = cpus;
    this.#seen.clear();
    this.#bindUnseen();
  }

  confineNewcomers(): void {
    if (this.#cpus.length > 0) this.#bindUnseen();
  }

  #bindUnseen(): void {
    const threads = readdirSync(THREADS);
    for (const id of threads) {
      if (this.#seen.has(id) || Number(id) === process.pid) continue;
      if (!ENGINE_THREAD_NAME.test(readKernelFile(THREADS, id, 'comm') ?? 'scheduler')) {
        scheduling().bindThread(Number(id), this.#cpus);
      }
    }
    this.#seen = new Set(threads);
  }
}
