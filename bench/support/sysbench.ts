import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

const USUAL = { 'mysql-host': '127.0.0.1', 'mysql-user': 'root', 'mysql-ignore-errors': 0 };

/** Gives what the script printed, and fails if any query does. */
export async function runSysbench(script: string, own: Record<string, string | number | boolean>): Promise<string> {
  const flags = Object.entries({ ...USUAL, ...own }).map(([name, value]) => `--${name}=${value}`);
  return (await promisify(execFile)('sysbench', [script, ...flags, 'run'], { maxBuffer: 2 ** 28 })).stdout;
}

export const figureIn = (report: string, label: string): number =>
  Number(new RegExp(`${label}:\\s+([\\d.]+)`).exec(report)?.[1]);
