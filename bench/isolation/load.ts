import { setTimeout as sleep } from 'node:timers/promises';
import { percentile } from '../support/statistics.ts';
import { SHORT_QUERY } from './data.ts';

export const QUERIES_PER_SECOND = 80;
/** For new batch queries to get past their first, cheap phase. */
export const SETTLE_MS = 1000;

export interface Client {
  query(sql: string): Promise<unknown>;
  /** Also ends its running query. */
  close(): void;
}

export type Connect = () => Promise<Client>;

export interface Latency {
  p50Ms: number;
  p99Ms: number;
}

/** Sends short queries on schedule, whether or not earlier ones have answered, and times each from when it was due. */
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

  const timings: Promise<number>[] = [];
  for (let dueMs = performance.now(); timings.length < samples; dueMs += 1000 / QUERIES_PER_SECOND) {
    while (performance.now() < dueMs) await sleep(dueMs - performance.now());
    timings.push(send(dueMs));
  }
  const elapsedMs = await Promise.all(timings);
  for (const client of idle) client.close();
  return { p50Ms: percentile(elapsedMs, 0.5), p99Ms: percentile(elapsedMs, 0.99) };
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
