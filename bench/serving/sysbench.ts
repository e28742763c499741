import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { figureIn, runSysbench } from '../support/sysbench.ts';
import type { Server } from './servers.ts';

const SCRIPT = fileURLToPath(new URL('queries.lua', import.meta.url));
const MICROS_PER_TICK = 10_000;

export interface Traffic {
  sql: string;
  keys: number;
  connections: number;
  isPrepared: boolean;
  /** It ends after this many queries, if that comes first. */
  count?: number;
  /** Root by default. Any other has the same password. */
  user?: string;
}

export interface Sample {
  perSecond: number;
  p50Ms: number;
  /** For one query, in each of the server's processes. */
  cpuMicros: number[];
}

export function cpuMicrosOf(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /, '')
    .split(' ');
  return (Number(fields[11]) + Number(fields[12])) * MICROS_PER_TICK;
}

/** It fails if any query does. */
export async function sysbench(server: Server, traffic: Traffic, seconds: number): Promise<Sample> {
  const flags = {
    'mysql-port': server.port,
    'mysql-user': traffic.user ?? 'root',
    'mysql-password': server.password,
    'mysql-db': 'serving',
    'db-ps-mode': traffic.isPrepared ? 'auto' : 'disable',
    threads: traffic.connections,
    time: seconds,
    events: traffic.count ?? 0,
    percentile: 50,
    keys: traffic.keys,
    sql: traffic.sql,
  };
  const before = server.pids.map(cpuMicrosOf);
  const report = await runSysbench(SCRIPT, flags);
  const count = figureIn(report, 'total number of events');
  return {
    perSecond: count / figureIn(report, 'total time'),
    p50Ms: figureIn(report, '50th percentile'),
    cpuMicros: server.pids.map((pid, at) => (cpuMicrosOf(pid) - (before[at] as number)) / count),
  };
}
