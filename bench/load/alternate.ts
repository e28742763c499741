import { median, timeMs } from '../support/statistics.ts';

type Action = () => Promise<unknown>;

/** The median milliseconds of each. Taking turns spreads the machine's moods over both. */
export async function alternate(runs: number, first: Action, second: Action): Promise<[number, number]> {
  const [firstMs, secondMs]: [number[], number[]] = [[], []];
  for (let run = 0; run < runs; run++) {
    firstMs.push(await timeMs(first));
    secondMs.push(await timeMs(second));
  }
  return [median(firstMs), median(secondMs)];
}
