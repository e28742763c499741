import { describe, expect, onTestFinished, test } from 'vitest';
import { parquetOf } from '../cache/helpers.ts';
import { startFakeS3 } from '../support/fake-s3.ts';
import { streamLoad } from '../support/stream-load.ts';
import { numbers, useCluster } from './support.ts';

const own = useCluster();
const { sql, rows } = own;

const all = async (table: string): Promise<string[]> =>
  (await rows(`SELECT * FROM ${table} ORDER BY 1, 2`)).map((row) => row.map(String).join(' '));

const attempt = (table: string, body: string, headers: Record<string, string> = {}) =>
  streamLoad(own.cluster, `d.${table}`, body, { column_separator: ',', ...headers });

async function load(table: string, body: string, headers?: Record<string, string>): Promise<void> {
  expect(await attempt(table, body, headers)).toMatchObject({ Message: 'OK', Status: 'Success' });
}

const jsonLines = (...objects: object[]): string => objects.map((row) => JSON.stringify(row)).join('\n');
const loadJson = (table: string, objects: object[], headers?: Record<string, string>) =>
  streamLoad(own.cluster, `d.${table}`, jsonLines(...objects), {
    format: 'json',
    read_json_by_line: 'true',
    ...headers,
  });

describe('whole rows', () => {
  test('the last row of a key wins, in a statement and across them', async () => {
    await sql('CREATE TABLE u (k INT, v TEXT, w INT DEFAULT 7) UNIQUE KEY (k)');
    expect(await own.affected("INSERT INTO u VALUES (1, 'a', 1), (2, 'b', 2), (1, 'c', 3), (NULL, 'n', 4)")).toBe(4);
    await sql("INSERT INTO u (k, v) VALUES (2, UPPER('d')), (3, 'e'), (NULL, 'm'), (3, 'f')");
    expect(await all('u')).toEqual(['null m 7', '1 c 3', '2 D 7', '3 f 7']);
    await sql('INSERT INTO u SELECT * FROM u');
    expect(await rows('SELECT COUNT(*) FROM u')).toEqual([[4]]);
  });

  test('keys of several columns, long strings and NULLs, in partitions and another order', async () => {
    await sql(`CREATE TABLE m (day DATE, name VARCHAR(200), n DECIMAL(9, 2), v INT) UNIQUE KEY (day, name, n)
      PARTITION BY date_trunc('month', day) ORDER BY (v)`);
    const long = 'é'.repeat(60);
    const keys = [
      `'2024-01-01', '${long}a', 1`,
      `'2024-01-01', '${long}b', 1`,
      "'2024-02-01', NULL, 1",
      "NULL, '', NULL",
    ];
    await sql(`INSERT INTO m VALUES ${keys.map((key, index) => `(${key}, ${index})`)}`);
    for (const key of keys.slice(1)) await sql(`INSERT INTO m VALUES (${key}, 9)`);
    expect(await rows('SELECT v FROM m ORDER BY v')).toEqual([[0], [9], [9], [9]]);
  });

  test('input order holds across threads and files, for CSV, a JSON array and a sorted query', async () => {
    await sql('CREATE TABLE o (k INT, v INT) PRIMARY KEY (k)');
    const count = 300_000;
    const pairs = Array.from({ length: count }, (_, v) => ({ k: v % 5000, v }));
    const summary = () => rows('SELECT COUNT(*), MIN(v), MAX(v) FROM o');
    await load('o', pairs.map(({ k, v }) => `${k},${v}`).join('\n'));
    expect(await summary()).toEqual([[5000, count - 5000, count - 1]]);
    const json = { format: 'json', strip_outer_array: 'true' };
    await streamLoad(own.cluster, 'd.o', JSON.stringify(pairs.toReversed()), json);
    expect(await summary()).toEqual([[5000, 0, 4999]]);
    await sql(`INSERT INTO o SELECT n % 5000, n FROM ${numbers(5)} ORDER BY n`);
    expect(await summary()).toEqual([[5000, 95_000, 99_999]]);
  });

  test('a row that is bad or filtered out replaces nothing', async () => {
    await sql('CREATE TABLE b (k INT, v INT NOT NULL) PRIMARY KEY (k); INSERT INTO b VALUES (1, 1), (2, 2)');
    await load('b', '1,x\n2,-5\n3,3\n3,y', { max_filter_ratio: '0.9', where: 'v > 0' });
    await expect(sql('INSERT INTO b VALUES (1, 5), (NULL, 1)')).rejects.toThrow("row 2, column 'k'");
    expect(await all('b')).toEqual(['1 1', '2 2', '3 3']);
  });

  test('a few keys far apart read only the row groups that may hold them', async () => {
    await sql('CREATE TABLE far (k BIGINT, v INT) PRIMARY KEY (k)');
    await sql(`INSERT INTO far SELECT n * 3 + m, 0 FROM ${numbers(6)}, (VALUES (0), (1), (2)) AS t (m) ORDER BY 1`);
    await sql('INSERT INTO far VALUES (5, 1), (2999990, 1), (-1, 1)');
    const [[scanned]] = (await rows(`SELECT scan_rows FROM information_schema.audit_log
      WHERE audit_log.sql LIKE 'INSERT INTO far VALUES%'`)) as [[number]];
    expect(scanned).toBeLessThan(300_000);
    expect(await rows('SELECT COUNT(*), SUM(v) FROM far')).toEqual([[3_000_001, '3']]);
  });
});

describe('delete markers', () => {
  test.each<[string, string, Record<string, string>]>([
    ['hidden_columns', '1,,,1\n2,x,5,0\n4,y,6,0\n4,,,1', { hidden_columns: '__DORIS_DELETE_SIGN__' }],
    ['__op', '1,,,delete\n2,x,5,upsert\n9,,,1', { columns: 'k, s, n, __op' }],
    ['a computed __op', '1,,,d\n2,x,5,u', { columns: "k, s, n, op, __op = IF(op = 'd', 1, 0)" }],
    ['MERGE', '1,,,1\n2,x,5,0', { columns: 'k, s, n, gone', merge_type: 'MERGE', delete: 'gone = 1' }],
  ])('by %s', async (_, body, headers) => {
    await sql(`CREATE OR REPLACE TABLE dm (k INT, s TEXT NOT NULL, n INT NOT NULL) UNIQUE KEY (k);
      INSERT INTO dm VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3)`);
    await load('dm', body, headers);
    expect(await all('dm')).toEqual(['2 x 5', '3 c 3']);
  });

  test('with only keys, in INSERT, and unannounced in JSON', async () => {
    await sql(`CREATE TABLE dk (k INT, at DATE NOT NULL, j JSON NOT NULL) PRIMARY KEY (k);
      INSERT INTO dk SELECT n, '2024-01-01', '1' FROM ${numbers(1)}`);
    await load('dk', '0\n1\n77', { columns: 'k', merge_type: 'DELETE' });
    await load('dk', '2', { columns: "k, __op = 'delete'" });
    await sql('INSERT INTO dk (k, __DORIS_DELETE_SIGN__) VALUES (3, 1), (4, TRUE)');
    await loadJson('dk', [
      { k: 5, __op: 1 },
      { k: 6, __op: 1 },
      { k: 6, at: '2025-01-01', j: 2 },
    ]);
    expect(await rows('SELECT k FROM dk ORDER BY k')).toEqual([[6], [7], [8], [9]]);
    expect((await attempt('dk', '7,maybe', { columns: 'k, __op' })).Message).toContain("the delete marker is 'maybe'");
  });
});

describe('sequences', () => {
  test('the greatest wins, a tie goes to the later, and a delete is remembered through compaction', async () => {
    await sql(`CREATE TABLE s (k INT, at INT, v TEXT NOT NULL) UNIQUE KEY (k)
      PROPERTIES ("function_column.sequence_col" = "at")`);
    await sql("INSERT INTO s VALUES (1, 5, 'a'), (1, 3, 'b'), (2, 5, 'c'), (2, 5, 'd'), (3, NULL, 'e'), (4, 5, 'f')");
    await sql("INSERT INTO s VALUES (1, 4, 'g'), (2, 5, 'h'), (3, -1, 'i'), (4, NULL, 'j')");
    expect(await all('s')).toEqual(['1 5 a', '2 5 h', '3 -1 i', '4 5 f']);
    const marked = { hidden_columns: '__DORIS_DELETE_SIGN__' };
    await load('s', '1,4,,1\n2,6,,1', marked);
    await load('s', '5,6,,1', marked);
    await sql('ADMIN COMPACT TABLE s');
    await sql("INSERT INTO s VALUES (2, 5, 'late'), (5, 5, 'late')");
    expect(await all('s')).toEqual(['1 5 a', '3 -1 i', '4 5 f']);
    const counted = "SELECT table_rows, (SELECT COUNT(*) FROM s) FROM information_schema.tables WHERE table_name = 's'";
    expect(await rows(counted)).toEqual([[3, 3]]);
    await sql("INSERT INTO s VALUES (2, 6, 'back'); DELETE FROM s WHERE k = 1; INSERT INTO s VALUES (1, 0, 'anew')");
    expect(await all('s')).toEqual(['1 0 anew', '2 6 back', '3 -1 i', '4 5 f']);
    await sql("TRUNCATE TABLE s; INSERT INTO s VALUES (5, 1, 'fresh')");
    expect(await all('s')).toEqual(['5 1 fresh']);
    await expect(sql("INSERT INTO s (k, v) VALUES (1, 'x')")).rejects.toThrow('need to specify the sequence column');
  });

  test('a sequence type keeps a hidden column, which each load fills', async () => {
    await sql('CREATE TABLE h (k INT, v TEXT) UNIQUE KEY (k) PROPERTIES ("function_column.sequence_type" = "Date")');
    const headers = { columns: 'k, v, day', 'function_column.sequence_col': 'day' };
    await load('h', '1,a,2024-05-02\n1,b,2024-05-01', headers);
    await sql("INSERT INTO h (k, v, __DORIS_SEQUENCE_COL__) VALUES (1, 'c', '2024-04-01'), (2, 'd', '2024-04-01')");
    await sql('ADMIN COMPACT TABLE h; ALTER TABLE h ADD COLUMN w INT DEFAULT 0');
    await load('h', '1,e,2024-05-01\n2,f,2024-05-01', headers);
    expect(await all('h')).toEqual(['1 a 0', '2 f 0']);
    expect((await rows('DESC h')).map(([name]) => name)).toEqual(['k', 'v', 'w']);
    expect((await attempt('h', '1,x,1')).Message).toContain('need to specify the sequence column');
  });

  test('merge_condition holds rows back for one load, but no delete', async () => {
    await sql('CREATE TABLE c (k INT, n INT) PRIMARY KEY (k); INSERT INTO c VALUES (1, 5), (2, 5), (3, 5), (4, 5)');
    await load('c', '1,4,0\n2,7,0\n2,6,0\n3,0,1\n4,0,1\n4,2,0\n4,1,0', { columns: 'k, n, __op', merge_condition: 'n' });
    expect(await all('c')).toEqual(['1 5', '2 7', '4 2']);
  });
});

describe('partial updates', () => {
  const create = (model: string) =>
    sql(`CREATE OR REPLACE TABLE p (k INT, a TEXT, b INT NOT NULL DEFAULT 7, c INT) ${model} KEY (k);
      INSERT INTO p VALUES (1, 'one', 1, 1), (2, 'two', 2, 2)`);
  const UPDATED = ['1 x 1 1', '2 two 2 2', '3 y 7 null'];

  test.each(['partial_columns', 'partial_update'])('by the header %s', async (header) => {
    await create('UNIQUE');
    await load('p', '1,w\n1,x\n3,y', { [header]: 'true', columns: 'k, a' });
    expect(await all('p')).toEqual(UPDATED);
  });

  test('by INSERT, which for a PRIMARY KEY needs no setting', async () => {
    const insert = "INSERT INTO p (k, a) VALUES (1, 'x'), (3, 'y')";
    await create('PRIMARY');
    await sql(insert);
    expect(await all('p')).toEqual(UPDATED);
    await create('UNIQUE');
    await sql(`SET enable_unique_key_partial_update = true; ${insert}`);
    expect(await all('p')).toEqual(UPDATED);
    await sql("SET partial_update_new_key_behavior = 'ERROR'");
    await expect(sql("INSERT INTO p (k, a) VALUES (1, 'z'), (4, 'z')")).rejects.toThrow(/k = 4.*the key is new/);
    await expect(sql("INSERT INTO p (a) VALUES ('z')")).rejects.toThrow('every column of the key');
    await sql('SET enable_unique_key_partial_update = DEFAULT, partial_update_new_key_behavior = DEFAULT');
    expect(await all('p')).toEqual(UPDATED);
  });

  test('each JSON row may have its own columns', async () => {
    await create('UNIQUE');
    const changes = [
      { k: 1, a: null },
      { k: 1, c: 9 },
      { k: 2, __DORIS_DELETE_SIGN__: 1 },
      { k: 2, c: 5 },
      { k: 3, b: 3 },
    ];
    const flexible = { unique_key_update_mode: 'UPDATE_FLEXIBLE_COLUMNS' };
    expect((await loadJson('p', changes, flexible)).Message).toBe('OK');
    expect((await loadJson('p', [{ k: 1, b: null }], flexible)).Message).toContain('NOT NULL');
    expect(await all('p')).toEqual(['1 null 1 9', '2 null 7 5', '3 null 3 null']);
  });
});

describe('AGGREGATE KEY', () => {
  test('each column merges by its function', async () => {
    await sql(`CREATE TABLE a (k TEXT, n BIGINT SUM DEFAULT 1, d DECIMAL(9, 2) SUM, lo DATE MIN, hi TEXT MAX,
      r INT REPLACE, rn INT REPLACE_IF_NOT_NULL) AGGREGATE KEY (k)`);
    await sql("INSERT INTO a VALUES ('x', 1, 0.5, '2024-02-01', 'b', 1, 1), ('x', 2, NULL, '2024-01-01', 'a', 2, 2)");
    await load('a', 'x,4,0.25,2024-03-01,c,3,3\nx,\\N,\\N,\\N,\\N,\\N,\\N');
    await sql("INSERT INTO a (k) VALUES ('y'), (NULL), ('y'); INSERT INTO a (k) VALUES (NULL)");
    expect(await rows('SELECT k, n, d, CAST(lo AS CHAR), hi, r, rn FROM a ORDER BY k')).toEqual([
      [null, 2, null, null, null, null, null],
      ['x', 7, '0.75', '2024-01-01', 'c', null, 3],
      ['y', 2, null, null, null, null, null],
    ]);
  });

  test.each([
    ['TINYINT', '100'],
    ['BIGINT', '9000000000000000000'],
    ['LARGEINT', `1${'0'.repeat(38)}`],
    ['DECIMAL(3, 1)', '60'],
    ['FLOAT', '3e38'],
    ['DOUBLE', '1e308'],
  ])('a sum that passes %s fails and changes nothing', async (type, value) => {
    await sql(`CREATE OR REPLACE TABLE big (k INT, n ${type} SUM); INSERT INTO big VALUES (1, '${value}')`);
    const before = await all('big');
    await expect(sql(`INSERT INTO big VALUES (2, 1), (1, '${value}')`)).rejects.toThrow(/out of range/i);
    expect(await all('big')).toEqual(before);
  });
});

describe('AUTO_INCREMENT', () => {
  const insert = async (text: string): Promise<unknown> =>
    ((await sql(text)) as unknown as { insertId: number }).insertId;

  test('fills NULLs in order, passes over given ids, and reports the first', async () => {
    await sql('CREATE TABLE ai (id BIGINT AUTO_INCREMENT, v TEXT, w INT) PRIMARY KEY (id)');
    expect(await insert("INSERT INTO ai (v) VALUES ('a'), ('b')")).toBe(1);
    expect(await insert("INSERT INTO ai VALUES (NULL, UPPER('c'), 0), (5, 'd', 0), (DEFAULT, 'e', 0)")).toBe(6);
    expect(await insert("INSERT INTO ai VALUES (20, 'f', 0)")).toBe(0);
    expect(await rows('SELECT LAST_INSERT_ID()')).toEqual([[6]]);
    await sql("BEGIN; INSERT INTO ai VALUES (30, 'g', 0); INSERT INTO ai (v) VALUES ('h')");
    expect(await rows('SELECT v FROM ai WHERE id = LAST_INSERT_ID()')).toEqual([['h']]);
    await sql('COMMIT');
    await load('ai', ',i,0\n1,z,0');
    expect((await rows('SELECT id, v FROM ai ORDER BY id')).join(' ')).toBe('1,z 2,b 5,d 6,C 7,e 20,f 30,g 31,h 32,i');
  });

  test('a partial update keeps the id of a key that has one', async () => {
    await sql('CREATE TABLE names (name TEXT, id BIGINT AUTO_INCREMENT(0)) PRIMARY KEY (name)');
    for (const list of ["('a')", "('a'), ('b'), ('b')"]) await sql(`INSERT INTO names (name) VALUES ${list}`);
    expect(await all('names')).toEqual(['a 0', 'b 1']);
  });

  test('ids stay unique across threads, shared commits and a crash, and end with their type', async () => {
    await sql('CREATE TABLE many (id INT AUTO_INCREMENT, n INT)');
    await sql(`INSERT INTO many (n) SELECT -1 FROM ${numbers(5)}, (VALUES (0), (1), (2)) AS t (m)`);
    expect(await rows('SELECT MAX(id) FROM many')).toEqual([[300_000]]);
    const clients = await Promise.all([0, 1, 2, 3].map(() => own.cluster.connect({ database: 'd' })));
    const replies = await Promise.all(clients.map((one, n) => one.query(`INSERT INTO many (n) VALUES (${n}), (${n})`)));
    const firstIds = replies.map(([reply]) => [(reply as { insertId: number }).insertId]);
    expect(await rows('SELECT MIN(id) FROM many WHERE n >= 0 GROUP BY n ORDER BY n')).toEqual(firstIds);
    await sql('TRUNCATE TABLE many');
    await own.cluster.frontend.kill();
    await own.cluster.frontend.start();
    await own.cluster.waitForBackend(own.cluster.backends[0]);
    await sql('USE d');
    expect(await insert('INSERT INTO many (n) VALUES (0)')).toBeGreaterThan(300_008);
    await sql('INSERT INTO many VALUES (2147483647, 0)');
    await expect(sql('INSERT INTO many (n) VALUES (0)')).rejects.toThrow('no more ids');
  });
});

describe('other statements', () => {
  test('a Broker Load merges its files in order, with markers and a sequence', async () => {
    const s3 = await startFakeS3();
    onTestFinished(() => s3.close());
    const files = { 'a/1': '1,a,1,u\n2,a,1,u\n3,a,9,u', 'a/2': '1,b,1,u\n2,b,2,d', late: '2,c,1,u\n3,c,1,u\n1,c,1,u' };
    for (const [name, text] of Object.entries(files)) s3.objects.set(`bucket/${name}.csv`, Buffer.from(text));
    await sql('CREATE TABLE fed (k INT, v TEXT) UNIQUE KEY (k) PROPERTIES ("function_column.sequence_type" = "int")');
    const input = (path: string) => `MERGE DATA INFILE ('s3://bucket/${path}.csv') INTO TABLE fed
      COLUMNS TERMINATED BY ',' (k, v, at, op) DELETE ON op = 'd' ORDER BY at`;
    await sql(`LOAD LABEL fed (${input('a/*')}, ${input('late')})
      WITH S3 ('s3.endpoint' = '${s3.endpoint}', 'use_path_style' = 'true')`);
    const state = async () => (await sql("SHOW LOAD WHERE LABEL = 'fed'"))[0].State;
    await expect.poll(state, { timeout: 30_000 }).toBe('FINISHED');
    expect(await all('fed')).toEqual(['1 c', '3 a']);
  });

  test('UPDATE and MERGE keep keys unique, and the hidden sequence', async () => {
    await sql(`CREATE TABLE um (k INT, v INT) UNIQUE KEY (k) PROPERTIES ("function_column.sequence_type" = "int");
      INSERT INTO um (k, v, __DORIS_SEQUENCE_COL__) VALUES (1, 1, 5), (2, 2, 5); UPDATE um SET v = v * 10;
      INSERT INTO um (k, v, __DORIS_SEQUENCE_COL__) VALUES (1, 0, 4)`);
    await expect(sql('UPDATE um SET k = 2 WHERE k = 1')).rejects.toThrow('cannot be changed');
    await sql(`MERGE INTO um USING (VALUES (2), (3), (3)) AS s (k) ON um.k = s.k
      WHEN MATCHED THEN UPDATE SET v = v + 1 WHEN NOT MATCHED THEN INSERT (k, v) VALUES (s.k, 7)`);
    expect(await all('um')).toEqual(['1 10', '2 21', '3 7']);
  });

  test('a load that waits in a transaction follows a change of columns', async () => {
    await sql('CREATE TABLE grown (k INT, n INT SUM) AGGREGATE KEY (k); INSERT INTO grown VALUES (1, 1)');
    const other = await own.cluster.connect({ database: 'd', multipleStatements: true });
    await other.query('BEGIN; INSERT INTO grown SELECT 1, 2');
    await sql(`ALTER TABLE grown ADD COLUMN top INT MAX, MODIFY COLUMN n BIGINT, MODIFY COLUMN k BIGINT;
      INSERT INTO grown VALUES (1, 5000000000, 8)`);
    await other.query('COMMIT');
    expect(await all('grown')).toEqual(['1 5000000003 8']);
  });

  test('ADMIN COMPACT leaves large files that do not overlap', async () => {
    await sql('CREATE TABLE ranged (k INT, v INT) PRIMARY KEY (k)');
    for (const rest of [0, 1]) {
      await sql(`INSERT INTO ranged SELECT n * 2 + ${rest}, ${rest} FROM ${numbers(6)} WHERE n < 300000`);
    }
    const lookup = async (): Promise<string> => (await rows('EXPLAIN SELECT v FROM ranged WHERE k = 10')).join(' ');
    expect(await lookup()).toContain('splits: 2 of');
    await sql('ADMIN COMPACT TABLE ranged');
    expect(await lookup()).toContain('splits: 1 of');
    expect(await rows('SELECT COUNT(*), SUM(v) FROM ranged')).toEqual([[600_000, '300000']]);
  });

  test('CREATE TABLE AS, LIKE and INSERT OVERWRITE keep keys unique', async () => {
    await sql(`CREATE TABLE made PRIMARY KEY (k) AS SELECT n % 3 AS k, n FROM ${numbers(1)} ORDER BY n`);
    expect(await all('made')).toEqual(['0 9', '1 7', '2 8']);
    await sql('CREATE TABLE twin LIKE made; INSERT INTO twin VALUES (1, 1), (5, 5)');
    await sql('INSERT OVERWRITE twin VALUES (1, 2), (1, 3), (2, 2)');
    expect(await all('twin')).toEqual(['1 3', '2 2']);
    await sql('INSERT OVERWRITE twin SELECT 0, n FROM twin ORDER BY n');
    expect(await all('twin')).toEqual(['0 3']);
  });

  test('definitions are shown, and can be run again', async () => {
    await sql(`CREATE TABLE shown (k INT, at DATETIME, v INT) PRIMARY KEY (k) DISTRIBUTED BY HASH (k) ORDER BY (at)
      PROPERTIES ("function_column.sequence_col" = "at")`);
    await sql('ALTER TABLE shown RENAME COLUMN at TO moment, RENAME COLUMN k TO id');
    const [[, text]] = (await rows('SHOW CREATE TABLE shown')) as [[string, string]];
    expect(text).toMatch(/`id` int NOT NULL.*PRIMARY KEY\(`id`\).*ORDER BY \(`moment`\).*sequence_col" = "moment"/s);
    await sql(`DROP TABLE shown; ${text}`);
    expect(await rows('SHOW CREATE TABLE shown')).toEqual([['shown', text]]);
    expect((await rows('DESC shown')).map((row) => row[3])).toEqual(['PRI', 'MUL', '']);
    const keys =
      "SELECT constraint_name, column_name FROM information_schema.key_column_usage WHERE table_name = 'shown'";
    expect(await rows(keys)).toEqual([['PRIMARY', 'id']]);
    for (const column of ['id', 'moment']) {
      await expect(sql(`ALTER TABLE shown DROP COLUMN ${column}`)).rejects.toThrow('merged by it');
    }
  });

  test.each<[Record<string, string>, string]>([
    [{ merge_type: 'MERGE' }, 'go together'],
    [{ hidden_columns: 'v' }, "no hidden column 'v'"],
    [{ 'function_column.sequence_col': 'v' }, 'has no sequence'],
    [{ merge_condition: 'k' }, 'outside the key'],
    [{ partial_columns: 'true' }, 'the list of its columns'],
    [{ unique_key_update_mode: 'UPDATE_FLEXIBLE_COLUMNS' }, 'takes JSON'],
  ])('a load with %j is refused', async (headers, mention) => {
    await sql('CREATE TABLE IF NOT EXISTS r (k INT, v INT) UNIQUE KEY (k)');
    expect((await attempt('r', '1,1', headers)).Message).toContain(mention);
  });
});

test('every kind of load computes generated columns, and a partial one stamps its rows', async () => {
  await sql(`CREATE TABLE derived (id INT, twice INT AS (id * 2), v JSON, kind STRING AS (v['kind']),
    at DATETIME DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP) UNIQUE KEY (id)`);
  await load('derived', '1,{"kind":"a"},2020-01-01\n4,{},2020-01-01\n5,{},2020-01-01\n6,{},2020-01-01');
  await loadJson('derived', [{ id: 2, v: { kind: 'b' }, at: '2020-01-01' }]);
  const parquet = await parquetOf("SELECT 3 AS id, 6 AS twice, '2020-01-01' AS at");
  await streamLoad(own.cluster, 'd.derived', parquet, { format: 'parquet' });
  await load('derived', '4,{"kind":"c"}', { partial_columns: 'true', columns: 'id,v' });
  await load('derived', '6', { merge_type: 'DELETE', columns: 'id' });
  const changes = [
    { id: 5, v: { kind: 'd' } },
    { id: 1, at: '2020-06-01' },
  ];
  await loadJson('derived', changes, { unique_key_update_mode: 'UPDATE_FLEXIBLE_COLUMNS' });
  expect(await rows("SELECT id, twice, kind, at > '2021-01-01' FROM derived ORDER BY id")).toEqual([
    [1, 2, 'a', 0],
    [2, 4, 'b', 0],
    [3, 6, null, 0],
    [4, 8, 'c', 1],
    [5, 10, 'd', 1],
  ]);
  const [[, created]] = (await rows('SHOW CREATE TABLE derived')) as [[string, string]];
  await sql(created.replace('CREATE', 'CREATE OR REPLACE'));
  expect(await rows('SHOW CREATE TABLE derived')).toEqual([['derived', created]]);
  for (const statement of ['BEGIN', 'INSERT INTO derived (id) VALUES (7)', 'COMMIT']) await sql(statement);
  expect(await rows('SELECT twice FROM derived')).toEqual([[14]]);
});
