/** The scan suite on a table with a tenth of its rows replaced and not yet compacted, beside the same table as loaded. */
import { readdirSync, readFileSync } from 'node:fs';
import { assertSameAnswer } from '../support/answers.ts';
import { figure, markdownTable, progress } from '../support/report.ts';
import { geometricMean, median, timeMs } from '../support/statistics.ts';
import type { Arena } from './contenders.ts';
import type { BenchQuery } from './suite.ts';

/** The ids are hashes, so the rows are at random. No value changes, so no answer may. */
const REPLACE = 'UPDATE web.hits SET quantity = quantity WHERE event_id % 10 = 3';
const ROUNDS = 2;

interface Samples {
  wall: number[];
  cpu: number[];
}

function cpuMsOf(pid: number): number {
  const nanosOf = (thread: string): number =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10);
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + nanosOf(thread), 0) / 1e6;
}

export async function replacedTable({ cluster, bulkhead }: Arena, queries: readonly BenchQuery[], runs: number) {
  const pid = cluster.backends[0]?.pid as number;
  const latest = async (): Promise<number> =>
    Number(Object.values((await cluster.query('SHOW HISTORY FROM web.hits LIMIT 1'))[0] ?? {})[0]);
  const restore = (version?: number) => cluster.query(`RESTORE TABLE web.hits TO VERSION AS OF ${version}`);
  const versions = [await latest()];
  progress(`Replaced a tenth of the rows in ${figure(await timeMs(() => cluster.query(REPLACE)))} ms`);
  versions.push(await latest());
  const results: { name: string; sides: [Samples, Samples] }[] = [];
  try {
    for (const query of queries) {
      const sides: [Samples, Samples] = [
        { wall: [], cpu: [] },
        { wall: [], cpu: [] },
      ];
      let expected: unknown[][] | undefined;
      // The two take turns, so that noise falls on both.
      for (let turn = 0; turn < 2 * ROUNDS; turn++) {
        await restore(versions[turn % 2]);
        const answer = await bulkhead(query);
        expected ??= answer;
        assertSameAnswer(query.name, answer, expected);
        const { wall, cpu } = sides[turn % 2] as Samples;
        for (let run = 0; run < runs; run++) {
          const before = cpuMsOf(pid);
          wall.push(await timeMs(() => bulkhead(query)));
          cpu.push(cpuMsOf(pid) - before);
        }
      }
      results.push({ name: query.name, sides });
    }
  } finally {
    await restore(versions[0]);
  }
  const row = (name: string, some: typeof results): string[] => [
    name,
    ...(['wall', 'cpu'] as const).flatMap((measure) => {
      const mean = (side: 0 | 1): number => geometricMean(some.map(({ sides }) => median(sides[side][measure])));
      return [figure(mean(0)), figure(mean(1)), `${(mean(1) / mean(0)).toFixed(2)}x`];
    }),
  ];
  const heading = [
    'Query',
    'Clean, ms',
    'Replaced, ms',
    'Ratio',
    "Clean, BE's CPU ms",
    "Replaced, BE's CPU ms",
    'Ratio',
  ];
  return markdownTable(heading, [...results.map((each) => row(each.name, [each])), row('**Geometric mean**', results)]);
}
