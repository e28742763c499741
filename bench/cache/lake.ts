/** An outside Iceberg table on S3: warm beside one of our own with the same rows, and cold beside DuckDB on local copies. */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PutObjectCommand } from '@aws-sdk/client-s3';
import type { DuckDBConnection } from '@duckdb/node-api';
import { boundBytes } from '../../src/common/iceberg/bounds.ts';
import { rowsOf } from '../../test/cache/helpers.ts';
import { BUCKET, OWNER, s3Client } from '../../test/support/s3-server.ts';
import { type ListedFile, StandInTable, startStandInCatalog } from '../../test/support/stand-in-catalog.ts';
import { assertSameAnswer } from '../support/answers.ts';
import { duckdbRows, openDuckdb, quoted } from '../support/duckdb.ts';
import { figure } from '../support/report.ts';
import { geometricMean, median, timeMs } from '../support/statistics.ts';
import { Baseline } from './cold.ts';
import { expectedAnswers, QUERIES } from './data.ts';
import { type Finding, type Rig, type Scenario, withRig } from './rig.ts';

const FILES = 4;
/** PyIceberg's defaults. */
const LAYOUT = 'COMPRESSION zstd, ROW_GROUP_SIZE 1048576';
const TYPES = {
  id: 'long',
  day: 'date',
  region: 'string',
  account: 'long',
  amount: 'decimal(12,2)',
  duration: 'int',
  page: 'string',
  trace: 'long',
};
const FIELDS = Object.entries(TYPES).map(([name, type], at) => ({ id: at + 1, name, type, required: false }));
/** As whole numbers. */
const BOUNDED: Record<string, string> = { day: "day - DATE '1970-01-01'", amount: 'amount * 100' };
const WARM = [
  ...QUERIES.map(({ sql }) => sql),
  'SELECT account, SUM(amount) FROM events GROUP BY account ORDER BY 2 DESC, 1 LIMIT 10',
  "SELECT region, COUNT(DISTINCT account) FROM events WHERE day >= DATE '2024-10-01' GROUP BY region ORDER BY region",
];
/** The second asks the catalog once an hour, and not for each statement. */
const CATALOGS = { ice: 0, kept: 3600 };

async function writeTable(rig: Rig, duckdb: DuckDBConnection, source: string, rows: number): Promise<StandInTable> {
  const client = s3Client(rig.endpoint);
  const location = `s3://${BUCKET}/lake`;
  const put = (path: string, Body: Buffer) =>
    client.send(new PutObjectCommand({ Bucket: BUCKET, Key: path.slice(`s3://${BUCKET}/`.length), Body }));
  const numbers = FIELDS.filter(({ type }) => type !== 'string');
  const files: ListedFile[] = [];
  for (let part = 0; part < FILES; part++) {
    const [local, file_path] = [join(rig.cluster.folder, `part-${part}.parquet`), `${location}/data/${part}.parquet`];
    const ids = FIELDS.map(({ id, name }) => `${name}: ${id}`);
    const query = `FROM ${quoted(source)} WHERE id * ${FILES} // ${rows} = ${part}`;
    await duckdb.run(`COPY (${query}) TO ${quoted(local)} (${LAYOUT}, FIELD_IDS {${ids}})`);
    const bounds = async (aggregate: string) => {
      const values = numbers.map(({ name }) => `${aggregate}(${BOUNDED[name] ?? name})::BIGINT`);
      const [row = []] = await duckdbRows(duckdb, `SELECT ${values} FROM ${quoted(local)}`);
      return numbers.map(({ id, type }, at) => ({ key: id, value: boundBytes(BigInt(row[at] as string), type) }));
    };
    const bytes = await readFile(local);
    await put(file_path, bytes);
    const counts = { record_count: rows / FILES, null_value_counts: FIELDS.map(({ id }) => ({ key: id, value: 0 })) };
    files.push({
      file_path,
      file_size_in_bytes: bytes.length,
      ...counts,
      lower_bounds: await bounds('MIN'),
      upper_bounds: await bounds('MAX'),
    });
  }
  const table = new StandInTable(location, FIELDS, put);
  await table.commit(files);
  client.destroy();
  return table;
}

async function warm(rig: Rig, answers: unknown[][][], runs: number): Promise<Finding[]> {
  const catalogs = ['internal', ...Object.keys(CATALOGS)];
  const connections = await Promise.all(catalogs.map((name) => rig.cluster.connect({ database: `${name}.bench@a` })));
  const medians = catalogs.map((): number[] => []);
  for (const [index, sql] of WARM.entries()) {
    const samples = catalogs.map((): number[] => []);
    for (let run = -3; run < runs; run++) {
      for (const [at, connection] of connections.entries()) {
        const ms = await timeMs(async () => assertSameAnswer(sql, await rowsOf(connection, sql), answers[index] ?? []));
        if (run >= 0) samples[at]?.push(ms);
      }
    }
    for (const [at, each] of samples.entries()) medians[at]?.push(median(each));
  }
  const [own = [], ...outside] = medians;
  return Object.values(CATALOGS).map((seconds, at) => {
    const times = outside[at] ?? [];
    const ratio = geometricMean(times) / geometricMean(own);
    return {
      what: `Warm queries on an Iceberg table, metadata_refresh_interval_sec = ${seconds}`,
      measured: `${ratio.toFixed(2)}x: ${times.map(figure).join(', ')} ms against ${own.map(figure).join(', ')}`,
      target: '1.1x',
      met: ratio <= 1.1,
    };
  });
}

async function cold(
  rig: Rig,
  duckdb: DuckDBConnection,
  baseline: Baseline,
  answers: unknown[][][],
  runs: number,
): Promise<Finding[]> {
  const connection = await rig.cluster.connect({ database: 'ice.bench@a' });
  await duckdb.run(`CREATE VIEW events AS FROM ${quoted(join(rig.cluster.folder, 'part-*.parquet'))}`);
  const findings: Finding[] = [];
  for (const [index, { columns, sql }] of QUERIES.entries()) {
    const [ours, theirs, downloads]: [number[], number[], number[]] = [[], [], []];
    for (let run = 0; run < runs; run++) {
      downloads.push((await baseline.measure(columns)).downloadMs);
      theirs.push(await timeMs(() => duckdbRows(duckdb, sql)));
      await rig.clearCaches();
      ours.push(await timeMs(async () => assertSameAnswer(sql, await rowsOf(connection, sql), answers[index] ?? [])));
    }
    const [ms, duckdbMs, downloadMs] = [median(ours), median(theirs), median(downloads)];
    findings.push({
      what: `Cold scan of an Iceberg table's ${columns.join(', ')}`,
      measured: `${(ms / duckdbMs).toFixed(2)}x: ${figure(ms)} ms against ${figure(duckdbMs)}; the download alone takes ${figure(downloadMs)}`,
      target: '1.2x DuckDB on local files, with the download',
      met: ms <= 1.2 * (duckdbMs + downloadMs),
    });
  }
  return findings;
}

export const lake: Scenario = ({ quick }) =>
  withRig({ backends: [{ group: 'a' }] }, async (rig) => {
    const rows = quick ? 2_000_000 : 10_000_000;
    const path = await rig.loadEvents('events', rows);
    const answers = await expectedAnswers(path, WARM);
    const duckdb = await (await openDuckdb({ enable_external_file_cache: 'false' })).connect();
    const [rest, baseline] = [await startStandInCatalog(), new Baseline(rig.endpoint, duckdb)];
    try {
      rest.tables.bench = { events: await writeTable(rig, duckdb, path, rows) };
      for (const [name, seconds] of Object.entries(CATALOGS)) {
        await rig.cluster.query(`CREATE CATALOG ${name} PROPERTIES ("type" = "iceberg", "iceberg.catalog.type" = "rest",
          "uri" = "${rest.uri}", "metadata_refresh_interval_sec" = "${seconds}", "s3.endpoint" = "${rig.endpoint}",
          "use_path_style" = "true", "s3.access_key" = "${OWNER.accessKeyId}", "s3.secret_key" = "${OWNER.secretAccessKey}")`);
      }
      await baseline.copyFiles(rig.cluster.folder, 'lake/data/');
      return [
        ...(await warm(rig, answers, quick ? 7 : 21)),
        ...(await cold(rig, duckdb, baseline, answers, quick ? 1 : 5)),
      ];
    } finally {
      baseline.close();
      await rest.close();
    }
  });
