/** The protected service of the benchmark of neighbours: lookups by key, from a native client. */
import { fileURLToPath } from 'node:url';
import { ROOT_PASSWORD } from '../../test/support/cluster.ts';
import { runSysbench } from '../support/sysbench.ts';
import type { Rig } from './rig.ts';

const SCRIPT = fileURLToPath(new URL('lookups.lua', import.meta.url));

export const ACCOUNT_ROWS = 1_000_000;
export const LOOKUPS_PER_SECOND = 200;

/** When each was due and when it was answered, in ms of the monotonic clock. */
export async function lookUp(rig: Rig, group: string, count: number, pauseMs: number): Promise<[number, number][]> {
  const login = { 'mysql-port': rig.cluster.frontend.queryPort, 'mysql-password': ROOT_PASSWORD };
  const flags = { 'mysql-db': `bench@${rig.computeGroup}`, time: 0, events: 1, group, rows: ACCOUNT_ROWS, count };
  const output = await runSysbench(SCRIPT, { ...login, ...flags, pause: pauseMs });
  const spans = [...output.matchAll(/^lookup (\S+) (\S+)$/gm)];
  if (spans.length !== count) throw new Error(`The lookups failed: ${output}`);
  return spans.map(([, start, end]) => [Number(start), Number(end)]);
}

/** Gives every latency, in ms. */
export async function timeLookups(rig: Rig, group: string, seconds: number): Promise<number[]> {
  const spans = await lookUp(rig, group, Math.ceil(seconds * LOOKUPS_PER_SECOND), 1000 / LOOKUPS_PER_SECOND);
  return spans.map(([startMs, endMs]) => endMs - startMs);
}
