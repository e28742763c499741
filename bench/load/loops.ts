import { readFileSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { ROOT_PASSWORD, type TestCluster } from '../../test/support/cluster.ts';
import { figure, markdownTable } from '../support/report.ts';
import { curlLoad } from './curl.ts';
import { createEvents, eventsCsv, eventsParquet } from './events.ts';
import { inFormat } from './formats.ts';
import { drain } from './large-result.ts';

/** The event loop is the thread that has the process's id. */
function loopMicros(pid: number): number {
  return Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/schedstat`, 'latin1'), 10) / 1000;
}

export function processMicros(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'latin1').split(') ')[1]?.split(' ') ?? [];
  return (Number(fields[11]) + Number(fields[12])) * 10_000;
}

async function majorCollections({ httpUrl }: { httpUrl: string }): Promise<number> {
  const metrics = await (await fetch(`${httpUrl}/metrics`)).text();
  return Number(/^nodejs_gc_duration_seconds_count\{kind="major"\} (\d+)/m.exec(metrics)?.[1] ?? 0);
}

/** What the bytes of loads and of a large result cost the two event loops. Other work on the host hardly moves it. */
export async function loopCosts(cluster: TestCluster, rows: number, runs: number): Promise<string> {
  const { frontend, backends } = cluster;
  const backend = backends[0] as (typeof backends)[number];
  const collections = (): Promise<number[]> => Promise.all([frontend, backend].map(majorCollections));
  const micros = (): number[] => [loopMicros(frontend.pid), loopMicros(backend.pid), processMicros(backend.pid)];
  const lines: string[][] = [];
  const measure = async (name: string, bytes: number, run: () => Promise<void>): Promise<void> => {
    await run();
    const [collectionsBefore, microsBefore] = [await collections(), micros()];
    for (let left = runs; left > 0; left--) await run();
    const each = (after: number[], before: number[], unit: number): string[] =>
      after.map((value, index) => figure(((value - (before[index] as number)) * unit) / (runs * bytes)));
    lines.push([name, ...each(micros(), microsBefore, 1e6), ...each(await collections(), collectionsBefore, 1e9)]);
  };

  await cluster.query(`SET GLOBAL disable_auto_compaction = true; ${createEvents('sent')}; ${createEvents('loaded')}`);
  const csv = await eventsCsv(rows);
  await curlLoad(cluster, 'sent', csv);
  const { size } = await stat(csv);
  const login = { port: frontend.queryPort, user: 'root', password: ROOT_PASSWORD };
  await measure('Result, by its size as CSV', size, () => drain(login, size));
  for (const format of ['json', 'parquet'] as const) {
    const path = await inFormat(await eventsParquet(rows), format);
    await measure(`Stream Load, ${format}`, (await stat(path)).size, () => curlLoad(cluster, 'loaded', path, format));
  }
  const costs = ['FE loop, µs/MB', 'BE loop, µs/MB', 'Whole BE, µs/MB', 'FE major GCs/GB', 'BE major GCs/GB'];
  return markdownTable([`${rows} rows`, ...costs], lines);
}
