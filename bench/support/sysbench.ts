import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** Runs a script as root, unless `own` names another user. Gives what it printed, and fails if any query does. */
export async function runSysbench(
  script: string,
  { port, password }: { port: number; password: string },
  own: Record<string, string | number>,
): Promise<string> {
  const login = { 'mysql-host': '127.0.0.1', 'mysql-port': port, 'mysql-user': 'root', 'mysql-password': password };
  const flags = Object.entries({ ...login, 'mysql-ignore-errors': 0, ...own }).map(
    ([name, value]) => `--${name}=${value}`,
  );
  return (await promisify(execFile)('sysbench', [script, ...flags, 'run'], { maxBuffer: 2 ** 28 })).stdout;
}
