import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { streamLoad } from '../support/stream-load.ts';
import { waitFor } from '../support/wait.ts';
import { numbers, useCluster } from './support.ts';

const own = useCluster({ backends: ['a', 'a'] });
const { sql, rows, affected, filesWrittenBy } = own;

async function storeRequests() {
  const counts = await Promise.all(
    own.cluster.backends.map((backend) => backend.metric('bulkhead_store_requests_total')),
  );
  return counts.reduce((sum, count) => sum + count);
}

test('CREATE TABLE AS gives a table with all its rows, or none; LIKE copies the definition', async () => {
  expect(
    await affected(
      `CREATE TABLE made DUPLICATE KEY (k) AS SELECT n AS k, n / 4 AS part, NULL AS nothing FROM ${numbers(1)}`,
    ),
  ).toBe(10);
  expect(await rows('SELECT MAX(k), SUM(part), COUNT(nothing) FROM made')).toEqual([[9, 11.25, 0]]);
  await expect(sql('CREATE TABLE made AS SELECT 1 AS k')).rejects.toThrow('already exists');
  await expect(sql('CREATE TABLE broken (big) AS SELECT k * 9223372036854775807 FROM made')).rejects.toThrow('range');
  await expect(sql('RECOVER TABLE broken')).rejects.toThrow('No dropped table');
  await sql('CREATE TABLE twin LIKE made');
  expect((await rows('SHOW TABLES')).flat()).toEqual(['made', 'twin']);
  const definition = async (name: string) => (await rows(`SHOW CREATE TABLE ${name}`))[0]?.[1].replace(name, '');
  expect(await definition('twin')).toBe(await definition('made'));
  expect(await rows('SELECT * FROM twin')).toEqual([]);
});

test('columns are added, renamed and dropped without rewriting, and a dropped one never comes back', async () => {
  await sql(
    "CREATE TABLE shape (id INT, old STRING) DUPLICATE KEY (id); INSERT INTO shape VALUES (1, 'secret'); SELECT * FROM shape",
  );
  const changes = `ALTER TABLE shape DROP COLUMN old;
    ALTER TABLE shape ADD COLUMN old STRING, ADD price DECIMAL(5,2) NOT NULL DEFAULT '1.5' FIRST, RENAME COLUMN id k;
    ALTER TABLE shape ADD COLUMN (day DATE DEFAULT '2024-01-02', note STRING DEFAULT 'was here before')`;
  expect(await filesWrittenBy(() => sql(changes))).toEqual([]);
  await sql(
    "INSERT INTO shape VALUES (9, 2, 'new', NULL, NULL); ALTER TABLE shape RENAME moved; RENAME TABLE moved TO shaped",
  );
  const expected = [
    ['1.50', 1, null, '2024-01-02', 'was here before'],
    ['9.00', 2, 'new', null, null],
  ];
  expect(await rows('SELECT * FROM shaped ORDER BY k')).toEqual(expected);
  expect(await rows('SELECT k FROM shaped WHERE price < 2 AND day IS NOT NULL')).toEqual([[1]]);
  await sql('ADMIN COMPACT TABLE shaped');
  expect(await rows('SELECT * FROM shaped ORDER BY k')).toEqual(expected);
  await expect(sql('ALTER TABLE shaped ADD COLUMN must INT NOT NULL')).rejects.toThrow('needs a DEFAULT');
  await expect(sql('ALTER TABLE shaped DROP note, RENAME COLUMN k TO PRICE')).rejects.toThrow('Duplicate column');
  await expect(sql('ALTER TABLE shaped DROP PARTITION p1')).rejects.toThrow('is not partitioned');
  await sql('TRUNCATE TABLE shaped');
  expect(await rows('SELECT COUNT(note) FROM shaped')).toEqual([[0]]);
});

test.each([
  ['BOOLEAN', 'true', 1],
  ['DOUBLE', '1e20', 1e20],
  ['FLOAT', '2.5e-1', 0.25],
])('rows older than a %s column have its default of %s', async (type, text, value) => {
  await sql(`DROP TABLE IF EXISTS grown; CREATE TABLE grown (n INT); INSERT INTO grown VALUES (1);
    ALTER TABLE grown ADD COLUMN added ${type} NOT NULL DEFAULT '${text}'; INSERT INTO grown (n) VALUES (2)`);
  expect(await rows('SELECT added FROM grown')).toEqual([[value], [value]]);
});

test('a DELETE of a date range drops whole files unread, and any other writes no file', async () => {
  await sql("CREATE TABLE daily (day DATE, n INT) AUTO PARTITION BY RANGE (date_trunc(day, 'month')) ()");
  const insert = `INSERT INTO daily SELECT IF(n = 0, NULL, DATE '2024-01-01' + INTERVAL n % 4 MONTH + INTERVAL n % 9 DAY), n FROM ${numbers(3)}`;
  expect(await filesWrittenBy(() => sql(insert))).toHaveLength(5);
  const requests = await storeRequests();
  expect(
    await affected("DELETE FROM daily WHERE day < '2024-02-01' OR day BETWEEN '2024-04-01' AND '2024-04-30'"),
  ).toBe(499);
  expect(await storeRequests()).toBe(requests);
  expect(await filesWrittenBy(() => sql('DELETE FROM daily WHERE d.daily.n = 501'))).toEqual([]);
  expect(await filesWrittenBy(() => sql('DELETE FROM daily AS d WHERE MONTH(d.day) = 3 OR n = 503'))).toEqual([]);
  expect(await affected('DELETE FROM daily WHERE n IN (SELECT MAX(n) FROM daily)')).toBe(1);
  expect(await rows('SELECT COUNT(*), COUNT(day) FROM daily')).toEqual([[249, 248]]);
});

test.each([
  'n NOT IN (1, NULL)',
  'n IN (1, NULL)',
  'n IN (5, 6)',
  'n <> 5',
  'NOT (n < 3)',
  'n IS NULL',
  'n >= 5 AND s = "a"',
  'n <=> NULL OR s > "a"',
  'n = "5"',
  'n IN (NULL, 1)',
  'n = NULL OR n = 6',
  'n BETWEEN NULL AND 9 OR n = 6',
  'TRUE',
])('DELETE removes what SELECT finds WHERE %s', async (where) => {
  await sql(`DROP TABLE IF EXISTS logic; CREATE TABLE logic (n INT, s STRING) PARTITION BY LIST (s) ();
      INSERT INTO logic VALUES (1, 'a'), (NULL, 'a'), (5, 'a'), (5, 'b'), (6, 'b'), (NULL, 'c'), (5, NULL)`);
  const kept = await rows(`SELECT * FROM logic WHERE (${where}) IS NOT TRUE ORDER BY 1, 2`);
  expect(await affected(`DELETE FROM logic WHERE ${where}`)).toBe(7 - kept.length);
  expect(await rows('SELECT * FROM logic ORDER BY 1, 2')).toEqual(kept);
});

test('loads, deletes and compactions that race lose and double nothing', async () => {
  await sql('CREATE TABLE raced (writer INT, n INT)');
  const work = async (writer: number) => {
    const connection = await own.cluster.connect({ database: 'd', multipleStatements: true });
    for (let n = 0; n < 8; n += 2) {
      await connection.query(`INSERT INTO raced VALUES (${writer}, ${n}), (${writer}, ${n + 1});
        DELETE FROM raced WHERE writer = ${writer} AND n = ${n}; ADMIN COMPACT TABLE raced`);
    }
  };
  await Promise.all([1, 2, 3].map(work));
  expect(await rows('SELECT n, COUNT(*), SUM(writer) FROM raced GROUP BY n ORDER BY n')).toEqual(
    [1, 3, 5, 7].map((n) => [n, 3, '6']),
  );
});

test('compaction runs by itself, and leaves readers warm', async () => {
  await sql('CREATE TABLE trickle (n INT, unread INT)');
  for (let n = 1; n <= 16; n++) await sql(`INSERT INTO trickle VALUES (${n}, 0)`);
  expect(await rows('SELECT SUM(n) FROM trickle')).toEqual([['136']]);
  const merged = () => own.cluster.frontend.metric('bulkhead_fe_compacted_files_total');
  const before = await merged();
  await sql('SET GLOBAL disable_auto_compaction = false');
  await waitFor('a merge', async () => (await merged()) >= before + 16);
  await sql('SET GLOBAL disable_auto_compaction = true');
  const requests = await storeRequests();
  expect(await rows('SELECT SUM(n) FROM trickle')).toEqual([['136']]);
  expect(await storeRequests()).toBe(requests);
});

test('a dropped table can be recovered within the grace period, unless it was forced', async () => {
  await sql(
    'CREATE TABLE lost AS SELECT 1 AS n; DROP TABLE lost; CREATE TABLE lost AS SELECT 2 AS n; ADMIN CLEAN TRASH',
  );
  await expect(sql('RECOVER TABLE lost')).rejects.toThrow('already exists');
  await sql('RECOVER TABLE lost AS found; DROP TABLE lost FORCE');
  expect(await rows('SELECT n FROM found')).toEqual([[1]]);
  await expect(sql('RECOVER TABLE lost')).rejects.toThrow('No dropped table');
});

test('clean-up deletes replaced, dropped and uncommitted files, but not while a statement runs, and no others', async () => {
  await sql('CREATE TABLE kept (n INT); CREATE TABLE gone (n INT)');
  const unneeded = await filesWrittenBy(async () => {
    await sql('INSERT INTO kept VALUES (1), (2); INSERT INTO gone VALUES (1); SELECT * FROM kept');
    await streamLoad(own.cluster, 'd.kept', '3\nbad\nworse', { max_filter_ratio: '0.1' });
  });
  expect(unneeded).toHaveLength(3);
  const stranger = join(dirname(unneeded[0] as string), 'unlisted.parquet');
  await writeFile(stranger, '');

  const body = new PassThrough();
  const running = streamLoad(own.cluster, 'd.kept', body);
  await waitFor('the load to read', () => body.readableFlowing);
  await sql('DELETE FROM kept WHERE n = 1; ADMIN COMPACT TABLE kept; DROP TABLE gone');
  await expect(sql('SET catalog_trash_expire_second = 0')).rejects.toThrow('SET GLOBAL');
  await sql('SET GLOBAL catalog_trash_expire_second = 0; ADMIN CLEAN TRASH');
  expect(unneeded.filter(existsSync)).toHaveLength(3);
  body.end('4');
  await running;
  await sql('ADMIN CLEAN TRASH');
  expect([...unneeded, stranger].filter(existsSync)).toEqual([stranger]);
  expect(await rows('SELECT n FROM kept ORDER BY n')).toEqual([[2], [4]]);
  await sql('SET GLOBAL catalog_trash_expire_second = DEFAULT');
  await expect(sql('RECOVER TABLE gone')).rejects.toThrow('No dropped table');
});

test('the label of a load that died with its FE is free after a restart', async () => {
  await sql('CREATE TABLE crashed (n INT)');
  const body = new PassThrough();
  const running = streamLoad(own.cluster, 'd.crashed', body, { label: 'again' });
  await waitFor('the load to read', () => body.readableFlowing);
  await own.cluster.frontend.kill();
  expect(await running).toMatchObject({
    httpStatus: 200,
    Status: 'Fail',
    Message: expect.stringContaining('same label'),
  });
  await own.cluster.frontend.start();
  await waitFor(
    'the retry',
    async () => (await streamLoad(own.cluster, 'd.crashed', '1', { label: 'again' })).Status === 'Success',
  );
  expect(await rows('SELECT n FROM d.crashed')).toEqual([[1]]);
});
