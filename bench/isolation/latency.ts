/** The service's latency under each setting. */
import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { HEAVY_QUERIES } from './data.ts';
import { type Latency, runService } from './load.ts';
import type { Batch, ComputeGroup, Rig } from './rig.ts';

export interface Outcome extends Latency {
  /** Absent when the batch's CPU cannot be told from the service's. */
  batchCores?: number;
}

export interface Scenario {
  title: string;
  /** The scenario whose p99 this one's is divided by. */
  alone?: string;
  /** The most that ratio may be, and the least part of its CPU that the batch must keep. */
  target?: { ratio: number; batchKeeps?: number };
  /** Shown for comparison, and so far from any target that fewer samples do. */
  baseline?: boolean;
  run(rig: Rig, samples: number): Promise<Outcome>;
}

export const EXCLUSIVE = { service: "'exclusive_cpu_cores' = '1'", batch: "'cpu_weight' = '10'" };
export const WEIGHTS = { service: "'cpu_weight' = '100'", batch: "'cpu_weight' = '1'" };

export function inGroups(groups: Record<string, string>, batch?: Batch, computeGroup?: ComputeGroup): Scenario['run'] {
  return async (rig, samples) => {
    await rig.define(groups, computeGroup);
    const batches: Record<string, Batch> = batch ? { batch } : {};
    const { measured, cores } = await rig.underLoad(batches, () => runService(rig.connectTo('service'), samples));
    return { ...measured, batchCores: cores[0] };
  };
}

async function withoutGroups(rig: Rig, samples: number): Promise<Outcome> {
  await rig.define({});
  return (await rig.underLoad({ normal: HEAVY_QUERIES }, () => runService(rig.connectTo('normal'), samples))).measured;
}

async function onSharedDuckdb(rig: Rig, samples: number): Promise<Outcome> {
  const script = fileURLToPath(new URL('shared-duckdb.ts', import.meta.url));
  const args = [...process.execArgv, script, `${samples}`, `${rig.recentRows}`];
  // Each running query holds one of libuv's threads, and none should wait for one.
  const env = { ...process.env, UV_THREADPOOL_SIZE: '256' };
  return JSON.parse((await promisify(execFile)(process.execPath, args, { env })).stdout);
}

const PROTECTIONS = {
  exclusive: (batch: Batch): Scenario => ({
    title: 'Exclusive core, borrowing off',
    alone: 'alone-exclusive',
    target: { ratio: 1.25 },
    run: inGroups(EXCLUSIVE, batch, 'strict'),
  }),
  borrowing: (batch: Batch): Scenario => ({
    title: 'Exclusive core, borrowing on',
    alone: 'alone-exclusive',
    target: { ratio: 1.25, batchKeeps: 0.7 },
    run: inGroups(EXCLUSIVE, batch),
  }),
  weights: (batch: Batch): Scenario => ({
    title: 'Weights 100 against 1',
    alone: 'alone',
    target: { ratio: 1.5, batchKeeps: 0.7 },
    run: inGroups(WEIGHTS, batch),
  }),
};

export const LATENCY_SCENARIOS: Record<string, Scenario> = {
  'alone-exclusive': { title: 'Alone, on an exclusive core', run: inGroups(EXCLUSIVE) },
  exclusive: PROTECTIONS.exclusive(HEAVY_QUERIES),
  borrowing: PROTECTIONS.borrowing(HEAVY_QUERIES),
  alone: { title: 'Alone, on shared cores', run: inGroups(WEIGHTS) },
  weights: PROTECTIONS.weights(HEAVY_QUERIES),
  'no-groups': { title: 'No groups', alone: 'alone', baseline: true, run: withoutGroups },
  duckdb: { title: 'One shared DuckDB', alone: 'alone', baseline: true, run: onSharedDuckdb },
};

export async function batchCoresAlone(rig: Rig, seconds: number): Promise<number> {
  await rig.define({});
  return (await rig.underLoad({ normal: HEAVY_QUERIES }, () => sleep(seconds * 1000))).cores[0] as number;
}
