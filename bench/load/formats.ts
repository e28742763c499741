import { existsSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { openDuckdb, quoted } from '../support/duckdb.ts';

export type Format = 'csv' | 'json' | 'parquet';

/** The path of a generated Parquet file's rows as CSV, with commas and no header, or as a JSON object on each line. */
export async function inFormat(parquet: string, format: Format): Promise<string> {
  const path = parquet.replace(/parquet$/, format);
  if (existsSync(path)) return path;
  const instance = await openDuckdb();
  const options = format === 'csv' ? 'FORMAT csv, HEADER false' : 'FORMAT json';
  await (await instance.connect()).run(`COPY (FROM ${quoted(parquet)}) TO ${quoted(`${path}.partial`)} (${options})`);
  instance.closeSync();
  await rename(`${path}.partial`, path);
  return path;
}
