import { describe, expect, test } from 'vitest';
import { streamLoad } from '../support/stream-load.ts';
import { numbers, useCluster } from './support.ts';

const own = useCluster();
const { sql, rows, affected } = own;

const column = async (text: string) => (await rows(text)).map(([first]) => first);
const ns = (from: string) => column(`SELECT n FROM ${from} ORDER BY n`);
const listed = async (table: string, kind = '') =>
  (await sql(`SHOW ${kind} PARTITIONS FROM ${table}`)).map((row) => `${row.PartitionName}:${row.RowCount}`).join(' ');
const fails = (text: string, message: string) => expect(sql(text), text).rejects.toThrow(message);
const versionOf = async (table: string) => (await rows(`SHOW HISTORY FROM ${table}`))[0][0];
const created = async (table: string) => (await rows(`SHOW CREATE TABLE ${table}`))[0][1];

const MONTHS = "PARTITION BY RANGE (day) (FROM ('2024-01-01') TO ('2024-04-01') INTERVAL 1 MONTH)";
const AUTO = "AUTO PARTITION BY RANGE (date_trunc(day, 'month')) ()";
const ROWS = "VALUES ('2024-01-05', 1), ('2024-01-31', 2), ('2024-02-01', 3), ('2024-03-31', 4)";
const fresh = (clauses = MONTHS) =>
  sql(`CREATE OR REPLACE TABLE t (day DATE, n INT) ${clauses}; INSERT INTO t ${ROWS}`);

test.each([
  [AUTO, 'pX:1 p20231201000000:1 p20240101000000:2 p99991201000000:1'],
  ["PARTITION BY date_trunc('year', at)", 'pNULL:1 p2023:1 p2024:2 p9999:1'],
  ["PARTITION BY date_trunc('week', day)", 'pNULL:1 p20231225:1 p20240101:2 p99991227:1'],
  ['PARTITION BY time_slice(at, INTERVAL 7 day)', 'pNULL:1 p20231225:1 p20240101:2 p99991227:1'],
  ['AUTO PARTITION BY LIST (city) ()', /^pX:1 p0:1 pOslo4:1 poslo4_\w{8}:1 p141f3d17a4:1$|^pX:1 p0:1 pOslo4_\w{8}:1/],
  ['PARTITION BY day, n', 'pNULL_5:1 p20231231__1:1 p20240101_2:1 p20240102_2:1 p99991231_4:1'],
  ["PARTITION BY date_trunc('month', at), n", /^pNULL_5:1 p20231201000000__1:1 p20240101000000_2:2 /],
  ['PARTITION BY RANGE (n) (FROM (-2) TO (7) INTERVAL 4)', 'p__2_2:1 p_2_6:4 p_6_7:0'],
  ['PARTITION BY RANGE (n) (START (-1) END (6) EVERY (4))', 'p_1:3 p3:2'],
  ['PARTITION BY LIST (n) (PARTITION odd VALUES IN (5, -1), PARTITION even VALUES IN (2, 4))', 'odd:2 even:3'],
  [
    `AUTO PARTITION BY RANGE (date_trunc(day, 'year')) (PARTITION mid VALUES [('2024-01-02'), ('2024-06-01')))`,
    'pX:1 p20230101000000:1 p20240101000000:1 mid:1 p99990101000000:1',
  ],
])('%s makes and names its partitions, and is shown as it can be read', async (clause, expected) => {
  await sql(`CREATE OR REPLACE TABLE t (day DATE, at DATETIME, n INT, city STRING) ${clause}`);
  const text = await created('t');
  await sql(`DROP TABLE t; ${text}; CREATE OR REPLACE TABLE u LIKE t`);
  expect([await created('t'), (await created('u')).replace('`u`', '`t`')]).toEqual([text, text]);
  const days = ['2023-12-31', '2024-01-01', '2024-01-02', '9999-12-31', null].map((day) => day && `'${day}'`);
  const rest = ["-1, 'Oslo'", "2, 'oslo'", "2, 'Łódź'", "4, ''", '5, NULL'];
  const files = await own.filesWrittenBy(() =>
    sql(`INSERT INTO t VALUES ${days.map((day, at) => `(${day}, ${day}, ${rest[at]})`)}`),
  );
  expect(await listed('t')).toMatch(expected);
  const filled = await sql('SHOW PARTITIONS FROM t WHERE RowCount > 0');
  expect(files).toHaveLength(filled.length);
  for (const { PartitionName, RowCount } of filled)
    expect(await ns(`t PARTITION (${PartitionName})`)).toHaveLength(RowCount);
});

test('partitions are added, renamed, dropped and recovered, and older versions keep theirs', async () => {
  await fresh();
  await sql("DELETE FROM t WHERE n = 2; ALTER TABLE t ADD PARTITION apr VALUES LESS THAN ('2024-05-01')");
  await sql("ALTER TABLE t ADD PARTITION IF NOT EXISTS APR VALUES LESS THAN ('2030-01-01') ('replication_num' = '1')");
  const before = await versionOf('t');
  const changes = 'ALTER TABLE t RENAME PARTITION p_202402 feb, DROP PARTITION p_202401, DROP PARTITION p_202403 FORCE';
  expect(await own.filesWrittenBy(() => sql(changes))).toEqual([]);
  expect([await listed('t'), await ns('t')]).toEqual(['feb:1 apr:0', [3]]);
  expect(await ns(`t PARTITION (p_202401, p_202402) FOR VERSION AS OF ${before}`)).toEqual([1, 3]);
  await fails("INSERT INTO t VALUES ('2024-01-05', 9)", 'no partition');
  await fails('RECOVER PARTITION p_202403 FROM t', 'No dropped partition');
  await sql('RECOVER PARTITION p_202401 AS jan FROM t');
  expect([await listed('t'), await ns('t')]).toEqual(['jan:1 feb:1 apr:0', [1, 3]]);
  await fails('RECOVER PARTITION p_202401 FROM t', 'No dropped partition');
  await sql(`ALTER TABLE t DROP PARTITION jan; RESTORE TABLE t TO VERSION AS OF ${before}`);
  expect(await ns('t')).toEqual([1, 3, 4]);
  await sql('ADMIN COMPACT TABLE t');
  expect(await listed('t')).toBe('jan:1 feb:1 p20240331000000:1 apr:0');
});

test.each([
  ["ALTER TABLE t ADD PARTITION x VALUES [('2024-03-15'), ('2024-05-01'))", "'x' overlaps 'p_202403'"],
  ["ALTER TABLE t ADD PARTITION P_202401 VALUES LESS THAN ('2025-01-01')", 'Duplicate partition name'],
  ["ALTER TABLE t ADD PARTITIONS FROM ('2030-01-01') TO ('2130-01-01') INTERVAL 1 DAY", 'at most 20000 partitions'],
  ["ALTER TABLE t ADD PARTITIONS FROM ('2030-01-01') TO ('2031-01-01') INTERVAL 1 HOUR", 'a unit that suits it'],
  ['ALTER TABLE t DROP PARTITION p_202401, DROP PARTITION nope', "Unknown partition 'nope'"],
  ['ALTER TABLE t DROP PARTITION p_202401, ADD COLUMN c INT', 'of their own'],
  ['ALTER TABLE t MODIFY PARTITION (*) SET ("mutable" = "false")', 'not supported'],
  ['SELECT * FROM t TEMPORARY PARTITION (p_202401)', 'Unknown temporary partition'],
  ['SELECT * FROM information_schema.tables PARTITION (p)', 'takes a stored table'],
  ["INSERT INTO t PARTITION (p_202401) VALUES ('2024-02-01', 9)", 'no partition that is being written'],
  ["INSERT OVERWRITE t PARTITION (*) VALUES ('2025-02-01', 9)", 'no partition that is being written'],
  ["UPDATE t PARTITION (p_202401) SET day = '2024-02-01'", 'no partition that is being written'],
  ['ALTER TABLE t SET ("dynamic_partition.enable" = "true")', 'dynamic_partition.time_unit'],
  ['ALTER TABLE t SET ("partition_retention_condition" = "n > 0")', "Unknown column 'n'"],
  ['ALTER TABLE t SET ("partition_retention_condition" = "DAYOFWEEK(day) = 1")', 'must compare'],
  ['ALTER TABLE t SET ("partition_retention_condition" = "day > NULL")', 'must'],
  [`CREATE TABLE bad PARTITION BY n AS SELECT n FROM ${numbers(5)}`, 'at most 4096 partitions'],
  ['ALTER TABLE t MODIFY COLUMN day DATETIME', 'partitioned by it'],
  ['CREATE TABLE bad (n INT) PARTITION BY from_unixtime(n)', 'FROM_UNIXTIME()'],
])('%s is refused, and changes nothing', async (statement, message) => {
  await fresh();
  await fails(statement, message);
  expect(await listed('t')).toBe('p_202401:2 p_202402:1 p_202403:1');
});

test('SHOW PARTITIONS filters and sorts, and information_schema lists them', async () => {
  await fresh();
  const [last] = await sql(
    "SHOW PARTITIONS FROM d.t WHERE PartitionName LIKE 'p%' ORDER BY RowCount, PartitionName DESC LIMIT 1",
  );
  expect(last.Range).toBe('[types: [DATEV2]; keys: [2024-03-01]; ..types: [DATEV2]; keys: [2024-04-01]; )');
  const facts = 'PARTITION_NAME, PARTITION_METHOD, PARTITION_DESCRIPTION, TABLE_ROWS';
  expect(
    await rows(
      `SELECT ${facts} FROM information_schema.partitions WHERE TABLE_NAME = 't' AND PARTITION_ORDINAL_POSITION = 1`,
    ),
  ).toEqual([['p_202401', 'RANGE', "[('2024-01-01'), ('2024-02-01'))", 2]]);
  await sql('CREATE VIEW february AS SELECT n FROM t PARTITION (p_202402)');
  expect(await ns('february')).toEqual([3]);
  await fresh('');
  expect([await listed('t'), await ns('t PARTITION (t)')]).toEqual(['t:4', [1, 2, 3, 4]]);
});

describe.each([
  ['in partitions', '', () => fresh()],
  ['with a key', 'UNIQUE KEY (day)', () => fresh(`UNIQUE KEY (day) ${MONTHS}`)],
  ['whose one file spans them', '', () => fresh('').then(() => sql(`ALTER TABLE t ${MONTHS}`))],
])('a table %s', (_, key, make) => {
  test.each([
    ['DELETE FROM t PARTITION p_202401 WHERE n > 0', [3, 4]],
    ['DELETE FROM t PARTITION (p_202401, p_202403) WHERE n <> 2', [2, 3]],
    ['UPDATE t PARTITION (p_202402) SET n = n + 10', [1, 2, 4, 13]],
    ['MERGE INTO t PARTITION (p_202401) USING (SELECT 1 AS m) s ON n > m WHEN MATCHED THEN DELETE', [1, 3, 4]],
    [
      `MERGE INTO t PARTITION (p_202402) x USING (SELECT 3 AS m UNION ALL SELECT 4) s ON n = m
        WHEN MATCHED THEN UPDATE SET n = 30 WHEN NOT MATCHED THEN INSERT VALUES ('2024-02-09', 40)`,
      [1, 2, 4, 30, 40],
    ],
    ['TRUNCATE TABLE t PARTITION (p_202401)', [3, 4]],
    ['ALTER TABLE t DROP PARTITIONS IF EXISTS (p_202401, nope)', [3, 4]],
    ["INSERT OVERWRITE TABLE t PARTITION (p_202401, p_202402) VALUES ('2024-01-05', 9)", [4, 9]],
    ["INSERT OVERWRITE TABLE t PARTITION (*) VALUES ('2024-01-05', 9), ('2024-03-01', 8)", [3, 8, 9]],
    ['INSERT OVERWRITE t PARTITION (*) SELECT day, n + 10 FROM t WHERE n = 1', [3, 4, 11]],
    ['INSERT OVERWRITE t PARTITION (*) SELECT * FROM t WHERE n = 0', [1, 2, 3, 4]],
    ['INSERT OVERWRITE t PARTITION (p_202402) SELECT day, -n FROM t PARTITION (p_202402)', [-3, 1, 2, 4]],
    ["INSERT /*+ SET_VAR(dynamic_overwrite = true) */ OVERWRITE t VALUES ('2024-02-02', 9)", [1, 2, 4, 9]],
  ])('%s', async (statement, expected) => {
    await make();
    expect(await ns('t PARTITION (p_202401, p_202403) AS x')).toEqual([1, 2, 4]);
    await sql(statement);
    expect(await ns('t')).toEqual(expected);
  });

  test('is rebuilt through temporary partitions', async () => {
    await make();
    await sql(`ALTER TABLE t ADD TEMPORARY PARTITION tp VALUES [('2024-01-01'), ('2024-02-01'));
      INSERT INTO t TEMPORARY PARTITION (tp) SELECT day, n * 10 FROM t PARTITION (p_202401)`);
    const loaded = await streamLoad(own.cluster, 'd.t', '2024-01-05\t7\n2024-02-05\t8\n', {
      temporary_partitions: 'tp',
      max_filter_ratio: '0.5',
    });
    expect(loaded).toMatchObject({ NumberLoadedRows: 1, NumberFilteredRows: 1 });
    expect(await affected('UPDATE t TEMPORARY PARTITION (tp) SET n = 21 WHERE n = 20')).toBe(1);
    const staged = key ? [7, 21] : [7, 10, 21];
    expect([await ns('t'), await ns('t TEMPORARY PARTITION (tp)')]).toEqual([[1, 2, 3, 4], staged]);
    await sql(`INSERT OVERWRITE t SELECT * FROM t; TRUNCATE t; INSERT INTO t ${ROWS}`);
    await fails('ALTER TABLE t REPLACE PARTITION (p_202402) WITH TEMPORARY PARTITION (tp)', 'strict_range');
    await sql('ALTER TABLE t REPLACE PARTITION (p_202401) WITH TEMPORARY PARTITION (tp)');
    expect([await ns('t'), await listed('t', 'TEMPORARY')]).toEqual([[3, 4, ...staged], '']);
    expect(await ns('t PARTITION (p_202401)')).toEqual(staged);
  });
});

describe('a write that another statement overtakes', () => {
  async function overtaken(write: string, meanwhile: string) {
    const writer = await own.cluster.connect({ database: 'd', multipleStatements: true });
    // Small INSERTs wait in the transaction until it runs another statement.
    await writer.query(`BEGIN; ${write}; SAVEPOINT written`);
    await sql(meanwhile);
    return writer
      .query('COMMIT')
      .then(
        () => 'committed',
        (error) => error.errno,
      )
      .finally(() => writer.end());
  }
  const JANUARY = "INSERT INTO t VALUES ('2024-01-20', 9)";
  const JUNE = "INSERT INTO t VALUES ('2024-06-20', 9)";
  const REPLACE = `ALTER TABLE t ADD TEMPORARY PARTITION tp VALUES [('2024-01-01'), ('2024-02-01'));
    INSERT INTO t TEMPORARY PARTITION (tp) VALUES ('2024-01-20', 8);
    ALTER TABLE t REPLACE PARTITION (p_202401) WITH TEMPORARY PARTITION (tp)`;

  test.each([
    [MONTHS, JANUARY, 'ALTER TABLE t DROP PARTITION p_202401', 1213, [3, 4]],
    [AUTO, JANUARY, 'ALTER TABLE t DROP PARTITION p20240101000000', 'committed', [3, 4, 9]],
    [
      `PRIMARY KEY (day) ${MONTHS}`,
      "INSERT INTO t (day) VALUES ('2024-01-20')",
      'ALTER TABLE t DROP PARTITION p_202401',
      1213,
      [3, 4],
    ],
    [MONTHS, JANUARY, REPLACE, 'committed', [3, 4, 8, 9]],
    [`UNIQUE KEY (day) ${MONTHS}`, JANUARY, REPLACE, 'committed', [3, 4, 9]],
    [MONTHS, 'DELETE FROM t WHERE n = 1', REPLACE, 1213, [3, 4, 8]],
    [AUTO, JUNE, JUNE, 'committed', [1, 2, 3, 4, 9, 9]],
    [
      AUTO,
      JUNE,
      "ALTER TABLE t ADD PARTITION q2 VALUES [('2024-04-01'), ('2024-07-01'))",
      'committed',
      [1, 2, 3, 4, 9],
    ],
    [AUTO, JUNE, "ALTER TABLE t ADD PARTITION half VALUES [('2024-06-15'), ('2024-07-01'))", 1213, [1, 2, 3, 4]],
    [AUTO, JUNE, 'ALTER TABLE t AUTO PARTITION BY LIST (n) ()', 1213, [1, 2, 3, 4]],
    [AUTO, `${JUNE}; INSERT OVERWRITE t PARTITION (*) VALUES ('2024-06-01', 7)`, JUNE, 'committed', [1, 2, 3, 4, 7]],
  ])('%s: %s, then %s', async (clauses, write, meanwhile, outcome, expected) => {
    await fresh(clauses);
    expect([await overtaken(write, meanwhile), await ns('t')]).toEqual([outcome, expected]);
    const counted = await column("SELECT SUM(TABLE_ROWS) FROM information_schema.partitions WHERE TABLE_NAME = 't'");
    if (!meanwhile.includes('LIST')) expect(Number(counted[0])).toBe(expected.length);
  });
});

test('in a transaction, emptying a partition that it has yet to make takes its own rows', async () => {
  await sql(`CREATE OR REPLACE TABLE t (day DATE, n INT SUM) AGGREGATE KEY (day) ${AUTO};
    BEGIN; INSERT INTO t VALUES ('2024-06-20', 1), ('2024-06-21', 5), ('2024-07-01', 7);
    INSERT OVERWRITE t PARTITION (*) VALUES ('2024-06-20', 2); COMMIT`);
  expect(await ns('t')).toEqual([2, 7]);
});

describe('a transaction that a new PARTITION BY overtakes', () => {
  test.each([
    ['INSERT INTO t VALUES (1, 5); SAVEPOINT written', 'INSERT INTO t VALUES (3, 3); COMMIT'],
    ['SELECT * FROM t', 'INSERT OVERWRITE t PARTITION (*) SELECT 9, MIN(m) FROM t; COMMIT'],
  ])('after %s cannot %s', async (before, after) => {
    await sql(`CREATE OR REPLACE TABLE t (m INT, n INT) AUTO PARTITION BY LIST (m) ();
      INSERT INTO t VALUES (1, 2), (2, 1)`);
    const writer = await own.cluster.connect({ database: 'd', multipleStatements: true });
    await writer.query(`BEGIN; ${before}`);
    await sql('ALTER TABLE t AUTO PARTITION BY LIST (n) (); ADMIN COMPACT TABLE t');
    await expect(writer.query(after)).rejects.toMatchObject({ errno: 1213 });
    expect([await ns('t'), await ns('t PARTITION (p11)')]).toEqual([[1, 2], [1]]);
  });

  test('leaves nothing for the BEGIN of its next try to commit', async () => {
    await fresh('');
    const writer = await own.cluster.connect({ database: 'd', multipleStatements: true });
    await writer.query('BEGIN; DELETE FROM t WHERE n = 4');
    await sql(`ALTER TABLE t ${MONTHS}`);
    await expect(writer.query('TRUNCATE t PARTITION (p_202401)')).rejects.toMatchObject({ errno: 1213 });
    await writer.query('BEGIN; ROLLBACK');
    expect(await ns('t')).toEqual([1, 2, 3, 4]);
  });
});

test('loads that make the same partitions at once make each once', async () => {
  await sql(`CREATE OR REPLACE TABLE t (day DATE, n INT) ${AUTO}`);
  const clients = await Promise.all([1, 2, 3, 4, 5, 6].map(() => own.cluster.connect({ database: 'd' })));
  const load = (at: number) =>
    `INSERT INTO t SELECT DATE '2024-01-01' + INTERVAL n + ${at} MONTH, n FROM ${numbers(1)}`;
  await Promise.all(clients.map((client, at) => client.query(load(at))));
  expect((await listed('t')).match(/:\d+/g)?.join('')).toBe(':1:2:3:4:5:6:6:6:6:6:5:4:3:2:1');
});

test('a new PARTITION BY keeps every row, and compaction sorts them out', async () => {
  await fresh();
  await sql("ALTER TABLE t PARTITION BY date_trunc('quarter', day), n; INSERT INTO t VALUES ('2024-02-02', 2)");
  expect([await listed('t'), await ns('t PARTITION (p20240101_2)')]).toEqual(['p20240101_2:1', [2, 2]]);
  await sql('ADMIN COMPACT TABLE t');
  expect(await listed('t')).toBe('p20240101_1:1 p20240101_2:2 p20240101_3:1 p20240101_4:1');
  await sql('ALTER TABLE t REMOVE PARTITIONING');
  expect([await listed('t'), await ns('t')]).toEqual(['t:5', [1, 2, 2, 3, 4]]);
});

describe('retention', () => {
  const DAYS = `SELECT CURDATE() + INTERVAL n - 7 DAY, n - 7 FROM ${numbers(1)} UNION ALL SELECT NULL, -99`;

  test.each([
    ['"partition_live_number" = "2"', [-99, -1, 0, 1, 2]],
    ['"partition_ttl" = "3 DAY"', [-99, -3, -2, -1, 0, 1, 2]],
    ['"partition_retention_condition" = "day >= CURDATE() OR DATEDIFF(CURDATE(), day) = 5"', [-99, -5, 0, 1, 2]],
    [
      '"dynamic_partition.time_unit" = "DAY", "dynamic_partition.start" = "-1", "dynamic_partition.end" = "1"',
      [-99, -1, 0, 1, 2],
    ],
  ])('%s', async (properties, expected) => {
    await own.clearOfMidnight();
    await sql(`CREATE OR REPLACE TABLE t (day DATE, n INT) PARTITION BY date_trunc('day', day); INSERT INTO t ${DAYS}`);
    await sql(`ALTER TABLE t SET (${properties})`);
    expect(await ns('t')).toEqual(expected);
  });

  test('a condition keeps a range that any row could pass, and the job drops the rest recoverably', async () => {
    // Or the job could drop January before its rows are in.
    await sql('SET GLOBAL dynamic_partition_enable = false');
    await fresh(`${MONTHS} PROPERTIES ("partition_retention_condition" = "day >= '2024-02-29'")`);
    await sql('SET GLOBAL dynamic_partition_enable = true; SET GLOBAL dynamic_partition_check_interval_seconds = 1');
    await expect.poll(() => ns('t')).toEqual([3, 4]);
    await sql('ALTER TABLE t SET ("partition_retention_condition" = ""); RECOVER PARTITION p_202401 FROM t');
    expect(await ns('t')).toEqual([1, 2, 3, 4]);
    await sql('SET GLOBAL dynamic_partition_check_interval_seconds = 60');
  });

  test('dynamic partitions are made with the table, which takes no other rows', async () => {
    await own.clearOfMidnight();
    await sql(`CREATE OR REPLACE TABLE t (day INT, n INT) PARTITION BY RANGE (day) (
      PARTITION kept VALUES [(20200101), (20200201)), PARTITION old VALUES [(20200201), (20200301)))
      PROPERTIES ("dynamic_partition.enable" = "true", "dynamic_partition.time_unit" = "MONTH", "dynamic_partition.prefix" = "m",
      "dynamic_partition.start" = "-2", "dynamic_partition.end" = "1", "dynamic_partition.create_history_partition" = "true",
      "dynamic_partition.reserved_history_periods" = "[2020-01-31,2020-01-31]"); ALTER TABLE t SET ("dynamic_partition.buckets" = "8")`);
    const months = await column(
      `SELECT DATE_FORMAT(CURDATE() + INTERVAL n - 2 MONTH, 'm%Y%m:0') FROM ${numbers(1)} WHERE n < 4 ORDER BY n`,
    );
    expect(await listed('t')).toBe(`kept:0 ${months.join(' ')}`);
    await fails('INSERT INTO t VALUES (20200201, 1)', 'no partition');
    expect(await sql('SHOW DYNAMIC PARTITION TABLES')).toMatchObject([
      { TableName: 't', TimeUnit: 'MONTH', Start: '-2', State: 'NORMAL' },
    ]);
  });
});
