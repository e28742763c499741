import type { GroupStats } from '../engine/scheduler.ts';

/** Turns the groups' CPU totals into the cores that each used between the last two samples. */
export class UsageMeter {
  #cpuSeconds = new Map<string, number>();
  #sampledAtMs = 0;
  #cores = new Map<string, number>();

  coresOf(group: string): number {
    return this.#cores.get(group) ?? 0;
  }

  sample(groups: readonly Pick<GroupStats, 'name' | 'cpuSeconds'>[], nowMs: number, capacity: number): void {
    const used = groups.map(
      ({ name, cpuSeconds }) => [name, Math.max(0, cpuSeconds - (this.#cpuSeconds.get(name) ?? 0))] as const,
    );
    const total = used.reduce((sum, [, seconds]) => sum + seconds, 0);
    // Time is charged a little after it is used, so a sample can hold more than the cores could give.
    const elapsedSeconds = Math.max((nowMs - this.#sampledAtMs) / 1000, total / capacity);
    this.#cores = new Map(used.map(([name, seconds]) => [name, seconds && seconds / elapsedSeconds]));
    this.#cpuSeconds = new Map(groups.map(({ name, cpuSeconds }) => [name, cpuSeconds]));
    this.#sampledAtMs = nowMs;
  }
}
