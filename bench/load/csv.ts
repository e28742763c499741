import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { TestCluster } from '../../test/support/cluster.ts';
import { assertSameAnswer } from '../support/answers.ts';
import { duckdbRows, openDuckdb, quoted } from '../support/duckdb.ts';
import { figure, markdownTable } from '../support/report.ts';
import { alternate } from './alternate.ts';
import { curlCsv } from './curl.ts';
import { CHECK, COLUMNS, createEvents, eventsCsv } from './events.ts';

const KEYS = ['', 'user_id, "at"'];

/** Stream Load beside DuckDB's own copy of the same file, which is told the types and sorts when the table does. */
export async function csvLoad(cluster: TestCluster, rows: number, runs: number): Promise<string> {
  const path = await eventsCsv(rows);
  const { size } = await stat(path);
  const instance = await openDuckdb();
  const duckdb = await instance.connect();
  const types = Object.entries(COLUMNS).map(([name, type]) => `'${name}': '${type}'`);
  const csv = `read_csv(${quoted(path)}, auto_detect = false, header = false, columns = {${types.join(', ')}})`;
  const copy = quoted(join(cluster.folder, 'copy.parquet'));
  const lines: string[][] = [];
  for (const key of KEYS) {
    await cluster.query(
      `DROP TABLE IF EXISTS loaded; ${createEvents('loaded')} ${key && `DUPLICATE KEY (${key.replaceAll('"', '')})`}`,
    );
    const [oursMs, theirsMs] = await alternate(
      runs,
      () => cluster.query('TRUNCATE TABLE loaded').then(() => curlCsv(cluster, 'loaded', path)),
      () => duckdb.run(`COPY (FROM ${csv} ${key && `ORDER BY ${key}`}) TO ${copy}`),
    );
    const answer = (await cluster.query(`${CHECK} FROM loaded`)).map((row) => Object.values(row));
    assertSameAnswer(
      'the loaded rows',
      answer,
      await duckdbRows(duckdb, `${CHECK.replace('(at)', '("at")')} FROM ${copy}`),
    );
    const rate = figure(size / oursMs / 1000);
    lines.push([
      key ? 'With a sort key' : 'No key',
      figure(oursMs / 1000),
      rate,
      figure(theirsMs / 1000),
      `${figure(theirsMs / oursMs)}x`,
    ]);
  }
  instance.closeSync();
  return markdownTable(
    [`CSV, ${rows} rows, ${figure(size / 1e6)} MB`, 'Stream Load, s', 'MB/s', 'DuckDB, s', 'Our speed'],
    lines,
  );
}
