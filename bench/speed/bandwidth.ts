/** How close a plain scan comes to the speed at which the machine can read memory at all. */
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { figure, markdownTable } from '../support/report.ts';
import { median, timeMs } from '../support/statistics.ts';
import type { Contender } from './contenders.ts';
import { type Profile, profileOf } from './profile.ts';
import type { BenchQuery } from './suite.ts';

/** Over all cores, and much more than any CPU's caches hold. */
const READ_BYTES = 2 ** 31;
const RUNS = 21;
/** For V8 to compile the query's path. */
const WARM_UP_RUNS = 500;

/** Searching for a byte that is not there is the C library's memchr, which does nothing but read. */
const READER = `
  const { parentPort, workerData } = require('node:worker_threads');
  const bytes = Buffer.alloc(workerData, 1);
  parentPort.on('message', () => parentPort.postMessage(bytes.indexOf(0)));`;

async function medianMs(action: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < RUNS; run++) times.push(await timeMs(action));
  return median(times);
}

async function readingMs(): Promise<number> {
  const cores = availableParallelism();
  const workerData = Math.ceil(READ_BYTES / cores);
  const readers = Array.from({ length: cores }, () => new Worker(READER, { eval: true, workerData }));
  const read = (reader: Worker): Promise<unknown> => {
    reader.postMessage(null);
    return once(reader, 'message');
  };
  try {
    return await medianMs(() => Promise.all(readers.map(read)));
  } finally {
    await Promise.all(readers.map((reader) => reader.terminate()));
  }
}

export async function bandwidthTable(bulkhead: Contender, query: BenchQuery): Promise<string> {
  for (let run = 0; run < WARM_UP_RUNS; run++) await bulkhead(query);
  const queryMs = await medianMs(() => bulkhead(query));
  const profiles: Profile[] = [];
  for (let run = 0; run < RUNS; run++) profiles.push(await profileOf(bulkhead, query.sql));
  const cacheBytes = median(profiles.map((profile) => profile.cacheBytes));
  const engineMs = median(profiles.map(({ cpuMs }) => cpuMs)) / availableParallelism();
  const memoryMs = await readingMs();
  const row = (name: string, bytes: number, ms: number): string[] => {
    const share = bytes / ms / (READ_BYTES / memoryMs);
    return [name, figure(bytes / 1e6), figure(ms), figure(bytes / ms / 1e6), `${Math.round(100 * share)}%`];
  };
  return markdownTable(
    ['Reading', 'MB', 'ms', 'GB/s', 'Of the bandwidth'],
    [
      row('Memory, on every core', READ_BYTES, memoryMs),
      row(`The ${query.name}, end to end`, cacheBytes, queryMs),
      row("The same, by the engine's CPU time for each core", cacheBytes, engineMs),
    ],
  );
}
