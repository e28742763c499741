import { randomUUID } from 'node:crypto';
import { mkdir, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { DuckDBConnection } from '@duckdb/node-api';
import type { TestCluster } from '../../test/support/cluster.ts';
import { type FakeS3, startFakeS3 } from '../../test/support/fake-s3.ts';
import { assertSameAnswer } from '../support/answers.ts';
import { duckdbRows, openDuckdb, quoted } from '../support/duckdb.ts';
import { figure, markdownTable } from '../support/report.ts';
import { alternate } from './alternate.ts';
import { type BulkOptions, checkOf, readerOf } from './bulk.ts';
import { curlLoad } from './curl.ts';
import type { Format } from './formats.ts';
import { processMicros } from './loops.ts';
import { SHAPES, type Shape } from './shapes.ts';

interface Case {
  name: string;
  format: Format;
  /** Ours, and the same for DuckDB's COPY. */
  properties: string;
  options: string;
  hint?: string;
}

const PARQUET = { format: 'parquet', properties: "'format' = 'parquet'" } as const;
const CASES: Case[] = [
  { name: 'Parquet', ...PARQUET, options: 'FORMAT parquet' },
  { name: 'Parquet, DuckDB with zstd', ...PARQUET, options: 'FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1' },
  { name: 'Parquet, in 32 MB', ...PARQUET, options: 'FORMAT parquet', hint: "/*+ SET_VAR(exec_mem_limit = '32M') */" },
  { name: 'CSV', format: 'csv', properties: "'column_separator' = ','", options: 'FORMAT csv, HEADER false' },
  { name: 'JSON', format: 'json', properties: "'format' = 'json'", options: 'FORMAT json' },
];

interface Rig {
  cluster: TestCluster;
  store: FakeS3;
  duckdb: DuckDBConnection;
}

/** DuckDB reads our files, and must find its own table. */
async function checkFiles({ cluster, store, duckdb }: Rig, format: Format, shape: Shape): Promise<void> {
  const folder = join(cluster.folder, 'exported');
  await mkdir(folder);
  for (const [index, bytes] of [...store.objects.values()].entries())
    await writeFile(`${folder}/${index}.${format}`, bytes);
  const source = readerOf(format, `${folder}/*.${format}`, shape).replace('header = false', "$&, nullstr = '\\N'");
  const summaryOf = (from: string) => duckdbRows(duckdb, `${checkOf(shape, '"')} FROM ${from}`);
  assertSameAnswer('the exported rows', await summaryOf(source), await summaryOf('source'));
  await rm(folder, { recursive: true });
}

async function compare(rig: Rig, shape: Shape, { format, properties, options, hint = '' }: Case, runs: number) {
  const { cluster, store, duckdb } = rig;
  const access = `'s3.endpoint' = '${store.endpoint}', 'use_path_style' = 'true'`;
  const copy = join(cluster.folder, 'copy');
  const backend = cluster.backends[0]?.pid as number;
  const place = `s3://bucket/${randomUUID()}/`;
  let [oursMicros, theirsMicros, oursBytes] = [0, 0, 0];
  const ours = async (): Promise<void> => {
    store.objects.clear();
    const before = processMicros(backend);
    const text = `SELECT ${hint} * FROM source INTO OUTFILE '${place}' PROPERTIES (${access}, ${properties})`;
    oursBytes = (await cluster.query(text))[0]?.FileSize;
    oursMicros += processMicros(backend) - before;
  };
  const theirs = async (): Promise<void> => {
    const before = processMicros(process.pid);
    await duckdb.run(`COPY source TO ${quoted(copy)} (${options})`);
    theirsMicros += processMicros(process.pid) - before;
  };
  const [oursMs, theirsMs] = await alternate(runs, ours, theirs);
  const [peak] = await cluster.query(
    `SELECT MAX(peak_memory_bytes) AS bytes FROM information_schema.audit_log WHERE \`sql\` LIKE '%${place}%'`,
  );
  await checkFiles(rig, format, shape);
  return [
    ...[oursMs / 1000, theirsMs / 1000].map(figure),
    `${figure(theirsMs / oursMs)}x`,
    ...[oursMicros / runs, theirsMicros / runs, peak?.bytes, oursBytes, (await stat(copy)).size].map((count) =>
      figure(count / 1e6),
    ),
  ];
}

/** A cached table exported over HTTP to a stand-in for S3, beside DuckDB's COPY of a table in memory to a local file. */
export async function exportSpeed(cluster: TestCluster, { shapes, scale, runs }: BulkOptions): Promise<string> {
  await cluster.query('SET GLOBAL disable_auto_compaction = true');
  const [instance, store] = await Promise.all([openDuckdb({ preserve_insertion_order: 'false' }), startFakeS3()]);
  const rig = { cluster, store, duckdb: await instance.connect() };
  const lines: string[][] = [];
  try {
    for (const shape of SHAPES.filter(({ name }) => shapes.includes(name))) {
      const rows = Math.round(shape.rows * scale);
      const path = await shape.parquet(rows);
      const columns = Object.entries(shape.columns).map(([name, type]) => `\`${name}\` ${type}`);
      await cluster.query(`DROP TABLE IF EXISTS source; CREATE TABLE source (${columns.join(', ')})`);
      await curlLoad(cluster, 'source', path, 'parquet');
      await rig.duckdb.run(`CREATE OR REPLACE TABLE source AS FROM ${quoted(path)}`);
      // Fills the cache, and starts the BE's transfer thread.
      await compare(rig, shape, CASES[0] as Case, 1);
      for (const one of CASES)
        lines.push([`${shape.name}, ${rows} rows`, one.name, ...(await compare(rig, shape, one, runs))]);
    }
  } finally {
    instance.closeSync();
    await store.close();
  }
  const measures = [
    'Export, s',
    'DuckDB, s',
    'Our speed',
    'BE CPU, s',
    'DuckDB CPU, s',
    'Peak MB',
    'Our MB',
    "DuckDB's MB",
  ];
  return markdownTable(['Table', 'To', ...measures], lines);
}
