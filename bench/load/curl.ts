import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { ROOT_PASSWORD, type TestCluster } from '../../test/support/cluster.ts';

/** Stream Load into a table of the database `bench`. */
export async function curlCsv(cluster: TestCluster, table: string, path: string): Promise<void> {
  const url = `${cluster.frontend.httpUrl}/api/bench/${table}/_stream_load`;
  const options = ['-sS', '--noproxy', '*', '--location-trusted', '-u', `root:${ROOT_PASSWORD}`];
  const { stdout } = await promisify(execFile)('curl', [...options, '-H', 'column_separator: ,', '-T', path, url]);
  if (JSON.parse(stdout).Status !== 'Success') throw new Error(`Loading ${table} failed: ${stdout}`);
}
