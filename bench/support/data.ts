import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream, existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { request } from 'node:http';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { ROOT_PASSWORD, type TestCluster } from '../../test/support/cluster.ts';
import { openDuckdb, quoted } from './duckdb.ts';
import { progress } from './report.ts';

/** Generated data is kept here between runs. */
export const DATA_FOLDER = resolve(process.env.BENCH_DATA_DIR ?? '.bench');

export function fingerprint(content: string): string {
  return createHash('sha256').update(content).digest('hex').slice(0, 12);
}

/** A DuckDB expression for a number in [0, 1) that depends only on `seed` and the expression `of`. */
export function uniform(seed: number, of = 'i'): string {
  return `((hash(hash(${of}) // 2 + ${seed}) >> 11)::DOUBLE / 9007199254740992)`;
}

/** An integer in [0, count). The larger `skew` is, the more often it is small; 1 is even. */
export function skewed(seed: number, count: number, skew = 1, of = 'i'): string {
  return `floor(pow(${uniform(seed, of)}, ${skew}) * ${count})::BIGINT`;
}

export function oneOf(seed: number, choices: readonly string[], skew = 1, of = 'i'): string {
  return `[${choices.map(quoted).join(', ')}][1 + ${skewed(seed, choices.length, skew, of)}]`;
}

/** The path of a Parquet file with the rows of a DuckDB query, which is run only the first time. */
export async function generatedParquet(name: string, query: string): Promise<string> {
  const path = join(DATA_FOLDER, `${name}-${fingerprint(query)}.parquet`);
  if (existsSync(path)) return path;
  progress(`Generating ${name}`);
  await mkdir(DATA_FOLDER, { recursive: true });
  const instance = await openDuckdb();
  const connection = await instance.connect();
  await connection.run(`COPY (${query}) TO ${quoted(`${path}.partial`)} (FORMAT parquet)`);
  connection.closeSync();
  instance.closeSync();
  await rename(`${path}.partial`, path);
  return path;
}

/** Stream Load, as root, of a Parquet file into `database.table`. */
export async function loadParquet(cluster: TestCluster, table: string, path: string): Promise<void> {
  const headers = { authorization: `Basic ${btoa(`root:${ROOT_PASSWORD}`)}`, format: 'parquet' };
  const url = `${cluster.frontend.httpUrl}/api/${table.replace('.', '/')}/_stream_load`;
  const redirect = await fetch(url, { method: 'PUT', headers, redirect: 'manual' });
  const location = redirect.headers.get('location');
  if (!location) throw new Error(`Loading ${table} failed: ${await redirect.text()}`);
  // `fetch` would give up on a load that takes five minutes.
  const [response] = await once(createReadStream(path).pipe(request(location, { method: 'PUT', headers })), 'response');
  const reply = await text(response);
  if (JSON.parse(reply).Status !== 'Success') throw new Error(`Loading ${table} failed: ${reply}`);
}
