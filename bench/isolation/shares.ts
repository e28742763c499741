/** How the CPU is divided, and what dividing it costs. */
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { messageOf } from '../../src/common/errors.ts';
import { isEngineThread, threadsOf } from '../../test/support/isolation.ts';
import { AGGREGATE, HEAVY_QUERIES, JOIN, SORT } from './data.ts';
import { WEIGHTS } from './latency.ts';
import { QUERIES_PER_SECOND, runService } from './load.ts';
import { NEIGHBOURS } from './neighbours.ts';
import type { Batch, Rig } from './rig.ts';

export interface Finding {
  title: string;
  measured: string;
  target: string;
  /** Undefined when it could not be measured. */
  met?: boolean;
}

const SCHEDULER_SYMBOL =
  /bulkhead::(\(anon.*(SliceHasEnded|LevelOf)|Policy|RunQueue|Dispatcher|Scheduler|Query::|host::)/;

const percent = (part: number): string => `${(100 * part).toFixed(1)}%`;
const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

async function shares(rig: Rig, seconds: number): Promise<Finding> {
  await rig.define({ w10: "'cpu_weight' = '10'", w20: "'cpu_weight' = '20'", w30: "'cpu_weight' = '30'" });
  const batches = { w10: HEAVY_QUERIES.slice(0, 6), w20: [SORT, JOIN, JOIN], w30: [AGGREGATE, AGGREGATE] };
  const { cores } = await rig.underLoad(batches, () => sleep(seconds * 1000));
  const parts = cores.map((used) => used / sum(cores));
  return {
    title: 'Weights 10 : 20 : 30, with 6 mixed, 3 DuckDB and 2 native clients',
    measured: parts.map(percent).join(' : '),
    target: 'within 3 points of 16.7% : 33.3% : 50%',
    met: parts.every((part, index) => Math.abs(part - (index + 1) / 6) <= 0.03),
  };
}

async function cap(rig: Rig, seconds: number): Promise<Finding> {
  await rig.define({ capped: "'max_cpu_percent' = '25'" });
  const { cores } = await rig.underLoad({ capped: HEAVY_QUERIES }, () => sleep(seconds * 1000));
  const part = sum(cores) / (await rig.cores());
  const title = `Cap of 25%, over ${seconds} s`;
  return { title, measured: percent(part), target: 'within 2 points', met: Math.abs(part - 0.25) <= 0.02 };
}

async function confined(rig: Rig, seconds: number): Promise<Finding> {
  await rig.define({ loads: "'exclusive_cpu_cores' = '1'" });
  const cpus = new Set<number>();
  const watchThreads = async (): Promise<void> => {
    for (const endMs = performance.now() + seconds * 250; performance.now() < endMs; await sleep(100)) {
      const threads = threadsOf(rig.backend.pid).filter(({ name }) => name === 'wg:loads');
      for (const cpu of threads.flatMap((thread) => thread.cpus)) cpus.add(cpu);
    }
  };
  const { cores } = await rig.underLoad({ loads: NEIGHBOURS.csv?.start as Batch }, watchThreads);
  return {
    title: 'Stream Loads in a group with one exclusive core',
    measured: `${sum(cores).toFixed(2)} cores, on CPU ${[...cpus].join()}`,
    target: 'inside that core',
    met: cpus.size === 1 && sum(cores) <= 1.02,
  };
}

async function recordProfile(rig: Rig, seconds: number): Promise<string> {
  const perf = (...args: string[]): Promise<{ stdout: string }> =>
    promisify(execFile)('perf', args, { maxBuffer: 1e8 });
  const file = join(rig.backend.dataDir, 'perf.data');
  await perf('record', '-N', '-e', 'cpu-clock', '-o', file, '-p', `${rig.backend.pid}`, '--', 'sleep', `${seconds}`);
  return (await perf('report', '--force', '--stdio', '-n', '--sort', 'symbol', '-i', file)).stdout;
}

async function profile(rig: Rig, seconds: number): Promise<Finding> {
  const finding = { title: "Scheduler code in the BE's CPU profile, weights 100 against 1", target: 'under 3%' };
  const profiledSeconds = Math.min(seconds, 5);
  await rig.define(WEIGHTS);
  const { measured } = await rig.underLoad({ batch: HEAVY_QUERIES }, () =>
    Promise.allSettled([
      recordProfile(rig, profiledSeconds),
      runService(rig.connectTo('service'), profiledSeconds * QUERIES_PER_SECOND),
    ]),
  );
  const [report, service] = measured;
  if (service.status === 'rejected') throw service.reason;
  if (report.status === 'rejected') {
    return { ...finding, measured: `needs perf: ${messageOf(report.reason).split('\n')[0]}` };
  }
  const rows = [...report.value.matchAll(/^\s*[\d.]+%\s+(\d+)\s+\[.\] (.*)$/gm)];
  const samples = (symbol: RegExp): number => sum(rows.map(([, n, name = '']) => (symbol.test(name) ? Number(n) : 0)));
  const part = samples(SCHEDULER_SYMBOL) / samples(/./);
  return { ...finding, measured: `${(100 * part).toFixed(2)}%`, met: part < 0.03 };
}

async function idle(rig: Rig): Promise<Finding> {
  const switches = (): Map<number, number> =>
    new Map(
      threadsOf(rig.backend.pid).flatMap((thread) => (isEngineThread(thread) ? [[thread.id, thread.switches]] : [])),
    );
  await sleep(200);
  const before = switches();
  await sleep(2000);
  const wakeups = sum([...switches()].map(([id, count]) => count - (before.get(id) ?? 0)));
  return {
    title: 'Wake-ups of engine threads in 2 idle seconds',
    measured: `${wakeups}`,
    target: 'none',
    met: !wakeups,
  };
}

export const SHARE_SCENARIOS: Record<string, (rig: Rig, seconds: number) => Promise<Finding>> = {
  shares,
  cap,
  confined,
  profile,
  idle,
};
