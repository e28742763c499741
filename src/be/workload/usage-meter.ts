import type { WorkloadReport_Loan } from '../../generated/workload.ts';
import type { GroupStats } from '../engine/scheduler.ts';

type Totals = Pick<GroupStats, 'name' | 'cpuSeconds' | 'loans'>;

function usedSince(before: Totals | undefined, { name, cpuSeconds, loans }: Totals): Totals {
  const lentBefore = (owner: string): number => before?.loans.find((loan) => loan.owner === owner)?.seconds ?? 0;
  return {
    name,
    cpuSeconds: Math.max(0, cpuSeconds - (before?.cpuSeconds ?? 0)),
    loans: loans
      .map(({ owner, seconds }) => ({ owner, seconds: seconds - lentBefore(owner) }))
      .filter(({ seconds }) => seconds > 0),
  };
}

const byName = (groups: readonly Totals[]): Map<string, Totals> => new Map(groups.map((group) => [group.name, group]));

/** Turns the groups' CPU totals into the cores that each used between the last two samples. */
export class UsageMeter {
  #totals = new Map<string, Totals>();
  #sampledAtMs = 0;
  #used = new Map<string, Totals>();
  #elapsedSeconds = 0;

  coresOf(group: string): number {
    const seconds = this.#used.get(group)?.cpuSeconds ?? 0;
    return seconds && seconds / this.#elapsedSeconds;
  }

  loansOf(group: string): WorkloadReport_Loan[] {
    const loans = this.#used.get(group)?.loans ?? [];
    return loans.map(({ owner, seconds }) => ({ owner, cores: seconds / this.#elapsedSeconds }));
  }

  sample(groups: readonly Totals[], nowMs: number, capacity: number): void {
    const used = groups.map((group) => usedSince(this.#totals.get(group.name), group));
    const total = used.reduce((sum, { cpuSeconds }) => sum + cpuSeconds, 0);
    // Time is charged a little after it is used, so a sample can hold more than the cores could give.
    this.#elapsedSeconds = Math.max((nowMs - this.#sampledAtMs) / 1000, total / capacity);
    this.#used = byName(used);
    this.#totals = byName(groups);
    this.#sampledAtMs = nowMs;
  }
}
