/** Upserts into a large table, beside DuckDB with a primary key on disk and MariaDB's InnoDB. The peers' tables are kept. */
import { existsSync } from 'node:fs';
import { readFile, rename } from 'node:fs/promises';
import { join } from 'node:path';
import type { DuckDBConnection } from '@duckdb/node-api';
import type { TestCluster } from '../../test/support/cluster.ts';
import { startMariadb } from '../../test/support/mariadb-server.ts';
import { streamLoad } from '../../test/support/stream-load.ts';
import { DATA_FOLDER, generatedParquet, loadParquet } from '../support/data.ts';
import { duckdbRows, openDuckdb, quoted } from '../support/duckdb.ts';
import { figure, markdownTable, progress } from '../support/report.ts';
import { median, timeMs } from '../support/statistics.ts';

const COLUMNS = 'id BIGINT NOT NULL, customer INT, state VARCHAR(16), cents BIGINT, note VARCHAR(32)';
const CHECK = 'SELECT COUNT(*), SUM(id), SUM(customer), SUM(cents), SUM(LENGTH(state) + LENGTH(note))';
const RECENT_KEYS = 1000;
const RECENT_RUNS = 40;

/** The row of key `i`, in words that mean the same to both peers. */
const rowOf = (edition: number): string =>
  `i AS id, (i * 7919 + ${edition}) % 1000003 AS customer,
  CASE (i + ${edition}) % 3 WHEN 0 THEN 'packed' WHEN 1 THEN 'sent' ELSE 'delivered' END AS state,
  (i * 104729 + ${edition}) % 100003 AS cents, CONCAT('shelf-', (i * 31 + ${edition}) % 50021) AS note`;

/** Distinct keys from `first` up to `end`, in no order. */
async function changesCsv(duckdb: DuckDBConnection, first: number, end: number, count: number, edition: number) {
  const path = join(DATA_FOLDER, `upserts-${first}-${end}-${count}-${edition}.csv`);
  if (existsSync(path)) return path;
  const keys = `SELECT i FROM range(${first}, ${end}) AS numbers (i) ORDER BY hash(i, ${edition}) LIMIT ${count}`;
  await duckdb.run(`COPY (SELECT ${rowOf(edition)} FROM (${keys})) TO ${quoted(`${path}.partial`)} (HEADER false)`);
  await rename(`${path}.partial`, path);
  return path;
}

type Upsert = (csvPath: string) => Promise<unknown>;

/** Each file goes to every contender before the next, which spreads the machine's moods over them. */
async function medians(contenders: Upsert[], paths: string[]): Promise<number[]> {
  const samples = contenders.map((): number[] => []);
  for (const path of paths) {
    for (const [index, upsert] of contenders.entries()) samples[index]?.push(await timeMs(() => upsert(path)));
  }
  return samples.map(median);
}

async function bulkheadTable(cluster: TestCluster, name: string, model: string, rows: number): Promise<Upsert> {
  await cluster.query(`CREATE TABLE ${name} (${COLUMNS}) ${model} KEY (id)`);
  if (rows > 0) {
    const path = await generatedParquet('upserts', `SELECT ${rowOf(0)} FROM range(${rows}) AS numbers (i)`);
    await loadParquet(cluster, `bench.${name}`, path);
    await cluster.query(`ADMIN COMPACT TABLE ${name}; SELECT SUM(id) FROM ${name}`);
  }
  return async (path) => {
    const reply = await streamLoad(cluster, `bench.${name}`, await readFile(path), { column_separator: ',' });
    if (reply.Status !== 'Success') throw new Error(`Loading ${name} failed: ${reply.Message}`);
  };
}

export async function upserts(cluster: TestCluster, scale: number, runs: number): Promise<string> {
  const rows = Math.round(20_000_000 * scale);
  const [fewerRows, randomKeys] = [Math.round(rows / 10), Math.round(rows / 20)];
  const large = await bulkheadTable(cluster, 'large', 'PRIMARY', rows);
  const small = await bulkheadTable(cluster, 'small', 'PRIMARY', fewerRows);
  const append = await bulkheadTable(cluster, 'plain', 'DUPLICATE', 0);

  const instance = await openDuckdb();
  const duckdb = await instance.connect();
  const mariadb = await startMariadb({
    innodb: ['--innodb-buffer-pool-size=2G', '--innodb-log-file-size=1G'],
    dataFolder: join(DATA_FOLDER, `upserts-${rows}-mariadb`),
  });
  try {
    progress("Filling the peers' tables, unless an earlier run has");
    await duckdb.run(`ATTACH ${quoted(join(DATA_FOLDER, `upserts-${rows}.duckdb`))} AS kept; USE kept;
      CREATE TABLE IF NOT EXISTS t (${COLUMNS}, PRIMARY KEY (id))`);
    if (!(await duckdbRows(duckdb, 'FROM t LIMIT 1')).length) {
      await duckdb.run(`INSERT INTO t SELECT ${rowOf(0)} FROM range(${rows}) AS numbers (i); CHECKPOINT`);
    }
    const maria = (sql: string) => mariadb.connection.query({ sql, rowsAsArray: true });
    await maria('CREATE DATABASE IF NOT EXISTS kept');
    await maria('USE kept');
    await maria(`CREATE TABLE IF NOT EXISTS t (${COLUMNS}, PRIMARY KEY (id))
      SELECT ${rowOf(0)} FROM (SELECT seq AS i FROM seq_0_to_${rows - 1}) AS numbers`);
    // As Bulkhead's, its pages are in memory.
    await maria(`${CHECK} FROM t`);
    const peers: Upsert[] = [
      (path) => duckdb.run(`INSERT OR REPLACE INTO t FROM read_csv(${quoted(path)}, header = false)`),
      (path) => maria(`LOAD DATA INFILE ${quoted(path)} REPLACE INTO TABLE t FIELDS TERMINATED BY ','`),
    ];
    const files = async (times: number, first: number, end: number, count: number): Promise<string[]> => {
      const paths: string[] = [];
      while (paths.length < times) paths.push(await changesCsv(duckdb, first, end, count, paths.length + 1));
      return paths;
    };
    const recent = (end: number) => files(RECENT_RUNS, end - 20 * RECENT_KEYS, end, RECENT_KEYS);

    progress('Timing');
    const [inFewer, inLarge] = [await recent(fewerRows), await recent(rows)];
    const twin: Upsert = (path) => small(inFewer[inLarge.indexOf(path)] as string);
    const few = await medians([large, twin, append, ...peers], inLarge);
    const many = await medians([large, append, ...peers], await files(runs, 0, rows, randomKeys));

    // Every run makes the same changes in the same order, so a kept table ends alike unless `runs` was greater before.
    const answers = [
      Object.values((await cluster.query(`${CHECK} FROM large`))[0] ?? {}),
      await duckdbRows(duckdb, `${CHECK} FROM t`),
      (await maria(`${CHECK} FROM t`))[0],
    ].map(String);
    if (new Set(answers).size > 1) throw new Error(`The tables differ; remove the kept ones: ${answers.join(' / ')}`);
    const count = (value: number): string => value.toLocaleString('en');
    return markdownTable(
      [
        'Upsert from CSV, ms',
        `Bulkhead, ${count(rows)} rows`,
        `${count(fewerRows)} rows`,
        'Plain append',
        'DuckDB',
        'MariaDB',
      ],
      [
        [`${count(randomKeys)} random keys`, ...many.map(figure).toSpliced(1, 0, '')],
        [`${count(RECENT_KEYS)} recent keys`, ...few.map(figure)],
      ],
    );
  } finally {
    duckdb.closeSync();
    instance.closeSync();
    await mariadb.stop();
  }
}
