import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { ROOT_PASSWORD, type TestCluster } from '../../test/support/cluster.ts';
import type { Format } from './formats.ts';

const HEADERS: Record<Format, string[]> = {
  csv: ['column_separator: ,'],
  json: ['format: json', 'read_json_by_line: true'],
  parquet: ['format: parquet'],
};

/** Stream Load into a table of the database `bench`. */
export async function curlLoad(
  cluster: TestCluster,
  table: string,
  path: string,
  format: Format = 'csv',
): Promise<void> {
  const url = `${cluster.frontend.httpUrl}/api/bench/${table}/_stream_load`;
  const options = ['-sS', '--noproxy', '*', '--location-trusted', '-u', `root:${ROOT_PASSWORD}`];
  const { stdout } = await promisify(execFile)('curl', [
    ...options,
    ...HEADERS[format].flatMap((header) => ['-H', header]),
    '-T',
    path,
    url,
  ]);
  if (JSON.parse(stdout).Status !== 'Success') throw new Error(`Loading ${table} failed: ${stdout}`);
}
