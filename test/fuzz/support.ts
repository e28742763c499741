import { ERROR_CODES } from '../../src/common/errors.ts';

export const [INTERNAL_ERROR] = ERROR_CODES.INTERNAL;

/** Far beyond any of the tiny inputs, even on a loaded machine. */
export const HANG_MS = 40_000;

/** Keeps the shortest input for each kind of failure. */
export class Findings {
  readonly #found = new Map<string, string>();

  add(problem: string, input: string): void {
    const kind = problem.replace(/\d+/g, '0').slice(0, 70);
    const report = `${problem.slice(0, 400)}\n    from ${input}`;
    if (report.length < (this.#found.get(kind)?.length ?? Number.POSITIVE_INFINITY)) this.#found.set(kind, report);
  }

  get report(): string {
    return [...this.#found.values()].join('\n');
  }
}
