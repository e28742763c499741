import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { GetObjectCommand, ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import type { DuckDBConnection } from '@duckdb/node-api';
import { forEachConcurrently } from '../../src/common/concurrency.ts';
import { rowsOf } from '../../test/cache/helpers.ts';
import { BUCKET, OWNER } from '../../test/support/s3-server.ts';
import { assertSameAnswer } from '../support/answers.ts';
import { duckdbRows, openDuckdb, quoted } from '../support/duckdb.ts';
import { figure } from '../support/report.ts';
import { median, timeMs } from '../support/statistics.ts';
import { expectedAnswers, QUERIES } from './data.ts';
import { type Finding, type Rig, type Scenario, withRig } from './rig.ts';

const DOWNLOAD_WAYS = 16;

/** The same work done plainly: ranged downloads with the SDK, and DuckDB over local copies of the table's files. */
export class Baseline {
  readonly #client: S3Client;
  readonly #duckdb: DuckDBConnection;
  readonly #keysByPath = new Map<string, string>();

  constructor(endpoint: string, duckdb: DuckDBConnection) {
    const settings = { endpoint, region: 'us-east-1', forcePathStyle: true, credentials: { ...OWNER } };
    this.#client = new S3Client({ ...settings, responseChecksumValidation: 'WHEN_REQUIRED' });
    this.#duckdb = duckdb;
  }

  async copyFiles(folder: string, Prefix = ''): Promise<void> {
    const { Contents = [] } = await this.#client.send(new ListObjectsV2Command({ Bucket: BUCKET, Prefix }));
    for (const { Key = '' } of Contents) {
      const path = join(folder, `copy-${this.#keysByPath.size}.parquet`);
      await writeFile(path, await this.#get(Key));
      this.#keysByPath.set(path, Key);
    }
  }

  async measure(columns: readonly string[]): Promise<{ bytes: number; downloadMs: number; loadMs: number }> {
    const files = `[${[...this.#keysByPath.keys()].map(quoted)}]`;
    const chunks = await duckdbRows(
      this.#duckdb,
      `SELECT file_name, coalesce(dictionary_page_offset, data_page_offset)::DOUBLE, total_compressed_size::DOUBLE
       FROM parquet_metadata(${files}) WHERE path_in_schema IN (${columns.map(quoted)})`,
    );
    let bytes = 0;
    const downloadMs = await timeMs(() =>
      forEachConcurrently(chunks as [string, number, number][], DOWNLOAD_WAYS, async ([path, offset, length]) => {
        const data = await this.#get(this.#keysByPath.get(path) ?? '', `bytes=${offset}-${offset + length - 1}`);
        bytes += data.length;
      }),
    );
    const loadMs = await timeMs(() =>
      this.#duckdb.run(`CREATE TABLE loaded AS SELECT ${columns} FROM read_parquet(${files})`),
    );
    await this.#duckdb.run('DROP TABLE loaded');
    return { bytes, downloadMs, loadMs };
  }

  close(): void {
    this.#client.destroy();
    this.#duckdb.closeSync();
  }

  async #get(Key: string, Range?: string): Promise<Uint8Array> {
    const { Body } = await this.#client.send(new GetObjectCommand({ Bucket: BUCKET, Key, Range }));
    return (await Body?.transformToByteArray()) ?? new Uint8Array();
  }
}

async function compare(rig: Rig, baseline: Baseline, answers: unknown[][][], runs: number): Promise<Finding[]> {
  const connection = await rig.connect('a');
  const findings: Finding[] = [];
  for (const [index, { columns, sql }] of QUERIES.entries()) {
    const samples: Record<'bytes' | 'downloadMs' | 'loadMs' | 'fetched' | 'coldMs', number>[] = [];
    for (let run = 0; run < runs; run++) {
      const plain = await baseline.measure(columns);
      await rig.clearCaches();
      await rig.store();
      const coldMs = await timeMs(async () =>
        assertSameAnswer(sql, await rowsOf(connection, sql), answers[index] ?? []),
      );
      samples.push({ ...plain, coldMs, fetched: (await rig.store()).bytes });
    }
    const middle = (field: keyof (typeof samples)[number]): number => median(samples.map((sample) => sample[field]));
    const bytesRatio = Math.max(...samples.map(({ fetched, bytes }) => fetched / bytes));
    const timeRatio = middle('coldMs') / (middle('downloadMs') + middle('loadMs'));
    const parts = `${figure(middle('downloadMs'))} ms to download + ${figure(middle('loadMs'))} ms to load`;
    findings.push(
      {
        what: `Cold scan of ${columns.join(', ')}: bytes`,
        measured: `${bytesRatio.toFixed(2)}x the ${figure(middle('bytes') / 1e6)} MB needed`,
        target: '1.2x',
        met: bytesRatio <= 1.2,
      },
      {
        what: 'The same: time',
        measured: `${timeRatio.toFixed(2)}x: ${figure(middle('coldMs'))} ms against ${parts}`,
        target: '1.5x',
        met: timeRatio <= 1.5,
      },
    );
  }
  return findings;
}

export const cold: Scenario = ({ quick }) =>
  withRig({ backends: [{ group: 'a' }] }, async (rig) => {
    const path = await rig.loadEvents('events', quick ? 2_000_000 : 10_000_000);
    const queries = QUERIES.map(({ sql }) => sql);
    const answers = await expectedAnswers(path, queries);
    const baseline = new Baseline(rig.endpoint, await (await openDuckdb()).connect());
    try {
      await baseline.copyFiles(rig.cluster.folder);
      return await compare(rig, baseline, answers, quick ? 1 : 5);
    } finally {
      baseline.close();
    }
  });
