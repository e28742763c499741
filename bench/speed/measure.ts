import { assertSameAnswer } from '../support/answers.ts';
import { figure, markdownTable, progress } from '../support/report.ts';
import { geometricMean, median, timeMs } from '../support/statistics.ts';
import { type Arena, type Contender, RIVALS, type Rival } from './contenders.ts';
import type { BenchQuery } from './suite.ts';

export interface Timing {
  name: string;
  /** Bulkhead's, then each rival's. */
  milliseconds: number[];
}

/** The first run of each warms it up and gives its answer. The timed runs take turns, so that noise falls on all. */
async function measure(query: BenchQuery, contenders: readonly Contender[], runs: number): Promise<Timing> {
  const answers: unknown[][][] = [];
  for (const contender of contenders) answers.push(await contender(query));
  for (const answer of answers.slice(1)) assertSameAnswer(query.name, answers[0] ?? [], answer);
  const samples = contenders.map((): number[] => []);
  for (let run = 0; run < runs; run++) {
    for (const [index, contender] of contenders.entries()) samples[index]?.push(await timeMs(() => contender(query)));
  }
  return { name: query.name, milliseconds: samples.map(median) };
}

export async function measureAll(
  arena: Arena,
  queries: readonly BenchQuery[],
  rivals: readonly Rival[],
  runs: number,
): Promise<Timing[]> {
  const contenders = [arena.bulkhead];
  for (const rival of rivals) contenders.push(await arena.rival(rival));
  const timings: Timing[] = [];
  for (const query of queries) {
    const timing = await measure(query, contenders, runs);
    progress(`${query.name}: ${timing.milliseconds.map(figure).join(', ')} ms`);
    timings.push(timing);
  }
  return timings;
}

export function speedups({ milliseconds: [ours = Number.NaN, ...theirs] }: Timing): number[] {
  return theirs.map((time) => time / ours);
}

export function timingTable(timings: readonly Timing[], rivals: readonly Rival[]): string {
  const row = (timing: Timing): string[] => {
    const [ours, ...theirs] = timing.milliseconds.map(figure);
    return [timing.name, `${ours}`, ...speedups(timing).map((ratio, at) => `${theirs[at]} (${figure(ratio)}x)`)];
  };
  const means = Array.from({ length: rivals.length + 1 }, (_, at) =>
    geometricMean(timings.map((timing) => timing.milliseconds[at] ?? Number.NaN)),
  );
  const rows = [...timings, { name: '**Geometric mean**', milliseconds: means }].map(row);
  return markdownTable(['Query', 'Bulkhead, ms', ...rivals.map((rival) => RIVALS[rival])], rows);
}
