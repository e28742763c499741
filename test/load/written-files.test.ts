/** The files that loads write, with DuckDB as the independent reader. */
import { readFile, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { quoted } from '../../bench/support/duckdb.ts';
import { cacheFiles, fileCacheRequest } from '../cache/helpers.ts';
import { SEEDS } from '../support/seeds.ts';
import { streamLoad } from '../support/stream-load.ts';
import { waitFor } from '../support/wait.ts';
import { duckdb, numbers, useCluster } from './support.ts';

const own = useCluster();
const { sql, rows } = own;

const emptyCache = () => fileCacheRequest(own.cluster, own.cluster.backends[0], 'op=clear');
const listOf = (paths: string[]) => `[${paths.map(quoted)}]`;

const nines = (digits: number, scale: number) => `${'9'.repeat(digits - scale)}.${'9'.repeat(scale)}`;
const decimal = (digits: number, scale: number) => ({
  ours: `DECIMAL(${digits},${scale})`,
  of: (x: string) => `(${x} % ${10n ** BigInt(Math.min(digits - scale, 18))}) || '.' || (abs(${x} % 10))`,
  edges: [nines(digits, scale), `-${nines(digits, scale)}`, '0'],
});
const integer = (ours: string, bits: bigint) => ({
  ours,
  of: (x: string) => `${x}::HUGEINT % ${2n ** (bits - 1n) - 1n}`,
  edges: [`${-(2n ** (bits - 1n))}`, `${2n ** (bits - 1n) - 1n}`, '0'],
});
const real = (ours: string, largest: string, ...others: string[]) => ({
  ours,
  of: (x: string) => `${x} / 8`,
  edges: ['0', '-0.0', largest, `-${largest}`, ...others],
});

/** `of` makes a value from any BIGINT. `theirs` is the type that DuckDB should find, if it is not ours. */
const TYPES: { ours: string; theirs?: string; of(x: string): string; edges: string[] }[] = [
  { ours: 'BOOLEAN', of: (x) => `${x} % 3 = 0`, edges: ['true', 'false'] },
  integer('TINYINT', 8n),
  integer('SMALLINT', 16n),
  integer('INTEGER', 32n),
  integer('BIGINT', 64n),
  { ...integer('LARGEINT', 128n), theirs: 'VARCHAR' },
  decimal(4, 1),
  decimal(9, 2),
  decimal(18, 3),
  decimal(38, 10),
  real('FLOAT', '3.4e38'),
  real('DOUBLE', '1.7e308', '5e-324', 'nan', '-inf'),
  { ours: 'DATE', of: (x) => `DATE '1970-01-01' + (${x} % 700000)::INT`, edges: ['0001-01-01', '9999-12-31'] },
  {
    ours: 'DATETIME(6)',
    theirs: 'TIMESTAMP',
    of: (x) => `make_timestamp(${x} % 60000000000000000)`,
    edges: ['0001-01-01', '9999-12-31 23:59:59.999999'],
  },
  {
    ours: 'STRING',
    theirs: 'VARCHAR',
    of: (x) => `repeat('é', abs(${x} % 9)) || ${x}`,
    edges: ['', 'twelve bytes', 'thirteen byte', 'z'.repeat(70), '\u{10ffff}'.repeat(20)],
  },
  { ours: 'VARBINARY(99)', theirs: 'BLOB', of: (x) => `'\\xFF\\x00' || ${x}`, edges: ['', '\\xFF'.repeat(70)] },
];

/** Between them they reach every encoding. `r` is a random BIGINT and `i` the row's number. */
const SHAPES: ((type: (typeof TYPES)[number]) => string)[] = [
  ({ of }) => of('r'),
  ({ of }) => of('(r % 7)'),
  ({ of }) => of('(i * 3)'),
  ({ of }) => of('(hash(i // 50) >> 1)::BIGINT'),
  ({ of }) => of('(r >> (i // 64 % 64))'),
  ({ of }) => `CASE WHEN r % 3 <> 0 THEN ${of('(r % 100000)')} END`,
  ({ of }) => `CASE WHEN i >= 33000 OR i % 1000 = 7 THEN ${of('(i % 5)')} END`,
  ({ edges }) => `[${edges.map(quoted)}, NULL][1 + abs(r % ${edges.length + 1})]`,
  () => 'NULL',
];

const COLUMNS = TYPES.flatMap((type, at) =>
  SHAPES.map((shape, variant) => ({
    name: `c${at}_${variant}`,
    ours: type.ours,
    theirs: type.theirs ?? type.ours,
    value: shape(type),
  })),
);
const NAMES = COLUMNS.map(({ name }) => name);

async function compare(seed: number, count: number, key: string) {
  const source = join(own.cluster.folder, 'source.parquet');
  const values = COLUMNS.map(({ name, theirs, value }) => `(${value})::VARCHAR::${theirs} AS ${name}`);
  const random = `(hash(hash(i) // 2 + ${seed})::HUGEINT - ${2n ** 63n})::BIGINT`;
  await duckdb(`COPY (SELECT i, ${values} FROM (SELECT i, ${random} AS r FROM range(${count}) t (i))) TO '${source}'`);
  await sql(`DROP TABLE IF EXISTS every FORCE;
    CREATE TABLE every (i BIGINT, ${COLUMNS.map(({ name, ours }) => `${name} ${ours}`)}) ${key}`);
  const files = await own.filesWrittenBy(async () => {
    const reply = await streamLoad(own.cluster, 'd.every', await readFile(source), { format: 'parquet' });
    expect(reply.Message).toBe('OK');
  });
  const written = `read_parquet(${listOf(files)})`;
  const types = await duckdb(`SELECT column_type FROM (DESCRIBE FROM ${written})`);
  expect(types.flat()).toEqual(['BIGINT', ...COLUMNS.map(({ theirs }) => theirs)]);
  const differing = NAMES.map((name) => `CASE WHEN bool_or(a.${name} IS DISTINCT FROM b.${name}) THEN '${name}' END`);
  expect(
    await duckdb(`SELECT count(*)::INT, concat_ws(' ', ${differing}) FROM ${written} a JOIN '${source}' b USING (i)`),
  ).toEqual([[count, '']]);

  // DuckDB skips row groups by their statistics.
  const ends = ['c3_0', 'c4_7', 'c6_5', 'c9_0', 'c10_7', 'c11_0', 'c13_0', 'c14_7', 'c15_7'].flatMap((name) =>
    ['min', 'max'].map((end) => `count(*) FROM $ WHERE ${name} = (SELECT ${end}(${name}) FROM '${source}')`),
  );
  const counts = (from: string) => duckdb(`SELECT ${ends.map((end) => `(SELECT ${end.replace('$', from)})`)}`);
  expect(await counts(written)).toEqual(await counts(`'${source}'`));

  await emptyCache();
  const again = await own.filesWrittenBy(() => sql('INSERT OVERWRITE every SELECT * FROM every'));
  const digest = (paths: string[]) => duckdb(`SELECT sum(hash(i, COLUMNS(*))) FROM read_parquet(${listOf(paths)})`);
  expect(await digest(again)).toEqual(await digest(files));
  return files;
}

test.each(SEEDS)('DuckDB and a cold BE read back every type, shape and size (seed %i)', async (seed) => {
  await compare(seed, 1, '');
  await compare(seed, 257 + seed, 'DUPLICATE KEY (c3_5)');
  const files = await compare(seed, 9000, '');
  const used = await duckdb(`SELECT DISTINCT encodings FROM parquet_metadata(${listOf(files)}) ORDER BY 1`);
  expect(used.flat()).toEqual(['PLAIN, RLE, RLE_DICTIONARY', 'RLE, DELTA_BINARY_PACKED', 'RLE, PLAIN']);
});

test('columns of several pages and row groups, with long strings and pages of only NULLs', async () => {
  const long = "CASE WHEN n % 50000 = 1 THEN REPEAT(CONCAT(n, 'é'), 7000) ELSE CONCAT('row ', n * 7919) END";
  const columns = `n, CASE WHEN n > 70000 THEN n * n END AS late, CASE WHEN n > 70000 THEN n % 3 END AS few, ${long} AS s`;
  const files = await own.filesWrittenBy(() =>
    sql(`CREATE TABLE pages DUPLICATE KEY (n) AS SELECT ${columns} FROM ${numbers(6)} WHERE n < 150000`),
  );
  const from = `read_parquet(${listOf(files)})`;
  const theirs = `SELECT ${columns} FROM range(150000) t (n)`;
  expect(await duckdb(`SELECT count(*)::INT FROM (${theirs} EXCEPT ALL FROM ${from})`)).toEqual([[0]]);
  await emptyCache();
  const summary =
    "SELECT CONCAT(COUNT(*), ' ', SUM(late), ' ', SUM(few * n), ' ', COUNT(DISTINCT s), ' ', MAX(MD5(s)))";
  expect(await rows(`${summary} FROM pages`)).toEqual(await duckdb(`${summary} FROM (${theirs})`));
});

test('a small write is read from memory and then kept on disk, unless the session keeps out of the cache', async () => {
  await sql("CREATE TABLE recent (k INT); ALTER TABLE recent ADD COLUMN v STRING DEFAULT 'none'");
  const readWithout = async ([path]: string[]) => {
    await rename(path, `${path}.away`);
    return rows('SELECT k, v FROM recent ORDER BY k').finally(() => rename(`${path}.away`, path));
  };
  await emptyCache();
  const cached = await own.filesWrittenBy(() => sql("INSERT INTO recent VALUES (1, 'one'), (2, NULL)"));
  expect(await readWithout(cached)).toEqual([
    [1, 'one'],
    [2, null],
  ]);
  await waitFor('its chunks to be on disk', async () => (await cacheFiles(own.cluster.backends[0])).length === 2);
  const uncached = await own.filesWrittenBy(() =>
    sql("SET disable_file_cache = true; INSERT INTO recent VALUES (3, 'three'); SET disable_file_cache = false"),
  );
  await expect(readWithout(uncached)).rejects.toThrow(/Cannot read/);
});

test('rows shuffled over many partitions make one file for each, however many runs they fill', async () => {
  const query = `SELECT CRC32(n) % 100 AS part, n, IF(n % 7 = 0, NULL, CONCAT('longer than inline ', n)) AS s FROM ${numbers(6)}
    WHERE n < 300000`;
  await sql('CREATE TABLE spread (part INT, n INT, s STRING) AUTO PARTITION BY LIST (part) ()');
  const files = await own.filesWrittenBy(() =>
    sql(`INSERT /*+ SET_VAR(exec_mem_limit = ${48 * 2 ** 20}) */ INTO spread ${query}`),
  );
  expect(files).toHaveLength(100);
  const summary = 'SELECT part, COUNT(s), SUM(n), SUM(CRC32(CONCAT(s, n)))';
  expect(await rows(`${summary} FROM spread GROUP BY part ORDER BY part`)).toEqual(
    await rows(`${summary} FROM (${query}) AS made GROUP BY part ORDER BY part`),
  );
});
