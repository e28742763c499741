import { execFile } from 'node:child_process';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';

/** conda-forge's PyIceberg and a Python with PyArrow, as .ci/run installs them. */
const HOME = join(homedir(), '.cache/bulkhead/pyiceberg');

/** Runs Python with these arguments, such as a script's path, and gives what it printed. */
export async function runPyIceberg(args: string[], environment: Record<string, string> = {}): Promise<string> {
  const PYTHONPATH = [join(HOME, 'package/lib/python3.13/site-packages'), resolve('test/support/pyiceberg')].join(':');
  const env = {
    PYTHONPATH,
    PYTHONPYCACHEPREFIX: join(HOME, 'compiled'),
    AWS_EC2_METADATA_DISABLED: 'true',
    ...environment,
  };
  return (await promisify(execFile)(join(HOME, 'python/bin/python'), args, { env, maxBuffer: 2 ** 28 })).stdout;
}
