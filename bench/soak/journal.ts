import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../src/common/errors.ts';
import type { FrontendProcess, TestCluster } from '../../test/support/cluster.ts';
import { progress } from '../support/report.ts';

export interface Failure {
  kind: string;
  frontend: FrontendProcess;
  message: string;
}

/** Whether the docs allow a fault to cause this failure. */
export type Excuse = (failure: Failure) => boolean;

export const PROBLEMS = [
  'wrong answers',
  'lost rows',
  'doubled rows',
  'unexplained failures',
  'errors logged',
] as const;

/** Longer than any fault lasts, and than a dead FE keeps its labels. */
export const HANG_MS = 120_000;
const HUNG = `No answer in ${HANG_MS / 1000} s`;

/** Statements that lose a race for a table's files or columns say so, whether or not there is a fault. */
const LOST_RACE = /^Nothing was written to .*; try again$/;

/** What has happened in a run. */
export class Journal {
  /** By the kind of work or fault. */
  readonly counts = new Map<string, { done: number; failed: number }>();
  readonly problems = new Map(PROBLEMS.map((problem) => [problem, 0]));
  readonly #faults: { name: string; excuses: Excuse; untilMs: number }[] = [];
  readonly #startMs = performance.now();

  log(text: string): void {
    progress(`${((performance.now() - this.#startMs) / 1000).toFixed(1).padStart(7)} s  ${text}`);
  }

  problem(problem: (typeof PROBLEMS)[number], detail: string, count = 1): void {
    this.problems.set(problem, (this.problems.get(problem) ?? 0) + count);
    this.log(`${problem.toUpperCase()}: ${detail}`);
  }

  noteErrorsLogged({ frontends, backends }: TestCluster): void {
    for (const { output } of [...frontends, ...backends]) {
      for (const [line] of output.matchAll(/^.*"level":"error".*$/gm)) this.problem('errors logged', line);
    }
  }

  async fault(name: string, excuses: Excuse, inflict: () => Promise<void>): Promise<void> {
    const fault = { name, excuses, untilMs: Number.POSITIVE_INFINITY };
    this.#faults.push(fault);
    this.log(name);
    await inflict();
    fault.untilMs = performance.now();
    this.#count(name, 'done');
  }

  /** Gives undefined if `work` fails, which is a problem unless a fault at that time explains it. */
  async attempt<T>(kind: string, frontend: FrontendProcess, work: () => Promise<T>): Promise<T | undefined> {
    const startMs = performance.now();
    try {
      const result = await Promise.race([
        work(),
        sleep(HANG_MS, HUNG, { ref: false }).then((text) => Promise.reject(text)),
      ]);
      this.#count(kind, 'done');
      return result;
    } catch (error) {
      this.#count(kind, 'failed');
      const failure = { kind, frontend, message: messageOf(error) };
      const faults = this.#faults.filter(({ untilMs }) => untilMs >= startMs);
      const excused = LOST_RACE.test(failure.message) || faults.some(({ excuses }) => excuses(failure));
      if (!excused || error === HUNG) {
        this.problem('unexplained failures', `${kind} [${faults.map(({ name }) => name)}]: ${failure.message}`);
      }
      return undefined;
    }
  }

  #count(kind: string, outcome: 'done' | 'failed'): void {
    const counts = this.counts.get(kind) ?? { done: 0, failed: 0 };
    counts[outcome]++;
    this.counts.set(kind, counts);
  }
}
