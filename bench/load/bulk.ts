import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { DuckDBConnection } from '@duckdb/node-api';
import type { TestCluster } from '../../test/support/cluster.ts';
import { assertSameAnswer } from '../support/answers.ts';
import { duckdbRows, openDuckdb, quoted } from '../support/duckdb.ts';
import { figure, markdownTable } from '../support/report.ts';
import { alternate } from './alternate.ts';
import { curlLoad } from './curl.ts';
import { type Format, inFormat } from './formats.ts';
import { SHAPES, type Shape } from './shapes.ts';

export interface BulkOptions {
  scale: number;
  runs: number;
  shapes: string[];
  layouts: string[];
}

const names = (columns: string[], quote: string): string => columns.map((name) => quote + name + quote).join(', ');

/** Our table's clauses, and what makes DuckDB's copy the same. */
export const LAYOUTS: Record<string, (shape: Shape) => { ours: string; select: string; options: string }> = {
  plain: () => ({ ours: '', select: '', options: '' }),
  sorted: ({ sortKey }) => ({
    ours: `DUPLICATE KEY (${names(sortKey, '`')})`,
    select: `ORDER BY ${names(sortKey, '"')}`,
    options: '',
  }),
  partitioned: ({ partitionedBy }) => ({
    ours: `AUTO PARTITION BY RANGE (date_trunc(\`${partitionedBy}\`, 'month')) ()`,
    select: `SELECT *, date_trunc('month', "${partitionedBy}")::DATE AS month`,
    options: ', PARTITION_BY month, OVERWRITE',
  }),
};

export function readerOf(format: Format, path: string, { columns }: Shape): string {
  const types = `columns = {${Object.entries(columns).map(([name, type]) => `'${name}': '${type}'`)}}`;
  if (format === 'csv') return `read_csv(${quoted(path)}, auto_detect = false, header = false, ${types})`;
  return format === 'json' ? `read_json(${quoted(path)}, format = 'newline_delimited', ${types})` : quoted(path);
}

export function checkOf({ columns }: Shape, quote: string): string {
  const measures = Object.entries(columns).map(([name, type]) => {
    const column = quote + name + quote;
    if (type.startsWith('VARCHAR')) return `SUM(LENGTH(${column}))`;
    return type.startsWith('DATE') ? `COUNT(DISTINCT ${column})` : `SUM(${column})`;
  });
  return `SELECT COUNT(*), ${measures.join(', ')}`;
}

async function bytesUnder(folder: string): Promise<number> {
  const files = (await readdir(folder, { recursive: true }).catch(() => [])).filter((name) =>
    name.endsWith('.parquet'),
  );
  const sizes = await Promise.all(files.map(async (name) => (await stat(join(folder, name))).size));
  return sizes.reduce((sum, size) => sum + size, 0);
}

async function compare(
  cluster: TestCluster,
  duckdb: DuckDBConnection,
  { format, path, shape, layout }: { format: Format; path: string; shape: Shape; layout: string },
  runs: number,
): Promise<string[]> {
  const { ours, select, options } = (LAYOUTS[layout] as (typeof LAYOUTS)[string])(shape);
  const columns = Object.entries(shape.columns).map(([name, type]) => `\`${name}\` ${type}`);
  await cluster.query(`DROP TABLE IF EXISTS loaded; CREATE TABLE loaded (${columns.join(', ')}) ${ours}`);
  const source = readerOf(format, path, shape);
  const copy = join(cluster.folder, 'copy');
  const storage = join(cluster.folder, 'storage');
  const bytesBefore = await bytesUnder(storage);
  const [oursMs, theirsMs] = await alternate(
    runs,
    () => cluster.query('TRUNCATE TABLE loaded').then(() => curlLoad(cluster, 'loaded', path, format)),
    () => duckdb.run(`COPY (FROM ${source} ${select}) TO ${quoted(copy)} (FORMAT parquet${options})`),
  );
  const oursBytes = ((await bytesUnder(storage)) - bytesBefore) / runs;
  const theirsBytes = options ? await bytesUnder(copy) : (await stat(copy)).size;
  const answer = (await cluster.query(`${checkOf(shape, '`')} FROM loaded`)).map((row) => Object.values(row));
  const copied = `read_parquet(${quoted(options ? `${copy}/*/*` : copy)})`;
  assertSameAnswer('the loaded rows', answer, await duckdbRows(duckdb, `${checkOf(shape, '"')} FROM ${copied}`));
  await rm(copy, { recursive: true });
  const seconds = [oursMs, theirsMs].map((ms) => figure(ms / 1000));
  return [...seconds, `${figure(theirsMs / oursMs)}x`, figure(oursBytes / 1e6), figure(theirsBytes / 1e6)];
}

/** Stream Load beside DuckDB's own copy of the same file to Parquet, which is told the types. */
export async function bulkLoad(cluster: TestCluster, format: Format, options: BulkOptions): Promise<string> {
  await cluster.query('SET GLOBAL disable_auto_compaction = true');
  const instance = await openDuckdb();
  const duckdb = await instance.connect();
  const lines: string[][] = [];
  for (const shape of SHAPES.filter(({ name }) => options.shapes.includes(name))) {
    const rows = Math.round(shape.rows * options.scale);
    const path = await inFormat(await shape.parquet(rows), format);
    const input = `${shape.name}, ${rows} rows, ${figure((await stat(path)).size / 1e6)} MB`;
    for (const layout of options.layouts) {
      lines.push([input, layout, ...(await compare(cluster, duckdb, { format, path, shape, layout }, options.runs))]);
    }
  }
  instance.closeSync();
  return markdownTable([format, 'Table', 'Stream Load, s', 'DuckDB, s', 'Our speed', 'Our MB', "DuckDB's MB"], lines);
}
