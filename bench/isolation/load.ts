import { setTimeout as sleep } from 'node:timers/promises';
import { cpuTicks } from '../support/report.ts';
import { percentile } from '../support/statistics.ts';
import { SHORT_QUERY } from './data.ts';

export const QUERIES_PER_SECOND = 80;
/** For new batch queries to get past their first, cheap phase. */
export const SETTLE_MS = 1000;

/** Samples are kept or dropped in runs of this many. */
const WINDOW = 20;
/** The most that are sent, as a multiple of those wanted. */
const PATIENCE = 1.5;

export interface Client {
  query(sql: string): Promise<unknown>;
  /** Also ends its running query. */
  close(): void;
}

export type Connect = () => Promise<Client>;

export interface Latency {
  p50Ms: number;
  p99Ms: number;
  /** With the samples that were taken again too. */
  p99OfAllMs: number;
  /** The part of the samples that was taken again. */
  retaken: number;
}

/**
 * Sends short queries on schedule, whether or not earlier ones have answered, and times each from when it was due.
 * A hypervisor that takes the CPU away outweighs any neighbour, so samples from such moments are taken again, whatever
 * their values. If too few are calm, the least disturbed count.
 */
export async function runService(connect: Connect, samples: number): Promise<Latency> {
  const idle = await Promise.all(Array.from({ length: 16 }, connect));
  const expected = JSON.stringify((await Promise.all(idle.map((client) => client.query(SHORT_QUERY))))[0]);
  const send = async (dueMs: number): Promise<number> => {
    const client = idle.pop() ?? (await connect());
    const answer = await client.query(SHORT_QUERY);
    const elapsedMs = performance.now() - dueMs;
    idle.push(client);
    if (JSON.stringify(answer) !== expected) throw new Error('The short query changed its answer');
    return elapsedMs;
  };

  const windows: { stolen: number; timings: Promise<number>[] }[] = [];
  let dueMs = performance.now();
  const awaitTurn = async (): Promise<void> => {
    while (performance.now() < dueMs) await sleep(dueMs - performance.now());
  };
  const wanted = Math.ceil(samples / WINDOW);
  let { stolen } = cpuTicks();
  for (let calm = 0; calm < wanted && windows.length < wanted * PATIENCE; ) {
    const timings: Promise<number>[] = [];
    for (; timings.length < WINDOW; dueMs += 1000 / QUERIES_PER_SECOND) {
      await awaitTurn();
      timings.push(send(dueMs));
    }
    // Between two queries, so as to delay neither.
    await Promise.race([timings.at(-1), awaitTurn()]);
    const before = stolen;
    ({ stolen } = cpuTicks());
    windows.push({ stolen: stolen - before, timings });
    if (stolen === before) calm++;
  }
  const allMs = await Promise.all(windows.flatMap(({ timings }) => timings));
  for (const client of idle) client.close();
  const calmest = windows.toSorted((left, right) => left.stolen - right.stolen).slice(0, wanted);
  const elapsedMs = await Promise.all(calmest.flatMap(({ timings }) => timings));
  return {
    p50Ms: percentile(elapsedMs, 0.5),
    p99Ms: percentile(elapsedMs, 0.99),
    p99OfAllMs: percentile(allMs, 0.99),
    retaken: 1 - wanted / windows.length,
  };
}

/** Repeats each query on a connection of its own until the returned function is called, which rethrows any failure. */
export async function startBatch(connect: Connect, queries: readonly string[]): Promise<() => void> {
  const clients = await Promise.all(queries.map(connect));
  let stopped = false;
  let failure: unknown;
  const repeat = async (client: Client, sql: string): Promise<void> => {
    while (!stopped) await client.query(sql);
  };
  for (const [index, client] of clients.entries()) {
    repeat(client, queries[index] as string).catch((error: unknown) => {
      failure ??= error;
    });
  }
  return () => {
    stopped = true;
    for (const client of clients) client.close();
    if (failure) throw failure;
  };
}
