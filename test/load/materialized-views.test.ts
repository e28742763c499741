import { afterAll, beforeAll, expect, test } from 'vitest';
import { MAX_TASKS_PER_USER } from '../../src/common/limits.ts';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { SEEDS } from '../support/seeds.ts';
import { waitFor } from '../support/wait.ts';

let cluster: TestCluster;

beforeAll(async () => {
  cluster = await startCluster({ backends: ['g'], client: { dateStrings: true } });
  await cluster.query('CREATE DATABASE d');
});
afterAll(() => cluster.stop());

async function run(sql: string, user = 'root'): Promise<unknown[][]> {
  const client = await cluster.connect({ user, database: 'd', rowsAsArray: true, multipleStatements: true });
  return (await client.query(sql).finally(() => client.end()))[0] as unknown[][];
}
const lines = async (sql: string, user?: string) => (await run(sql, user)).map((row) => row.join(' ')).sort();
const until = (sql: string, wanted: string[]) =>
  waitFor(`${sql} to give ${wanted}`, async () => `${await lines(sql)}` === `${wanted}`, 30_000);
const partitionsOf = async (name: string) => (await run(`SHOW PARTITIONS FROM ${name}`)).map((row) => row[1]);

/** Gives the partitions that it refreshed. */
async function refresh(name: string, how = ''): Promise<string[]> {
  await run(`REFRESH MATERIALIZED VIEW ${name} ${how} WITH SYNC MODE`);
  const last = `SELECT CompletedPartitions FROM tasks("type"="mv") WHERE MvName = '${name}' ORDER BY TaskId DESC LIMIT 1`;
  return JSON.parse((await lines(last))[0]);
}

test('only the partitions whose rows changed are refreshed', async () => {
  await run(`CREATE TABLE sales (day DATE NOT NULL, shop INT, cents BIGINT) PARTITION BY date_trunc('day', day);
    CREATE TABLE shops (id INT, city STRING); INSERT INTO shops VALUES (1, 'Oslo'), (2, 'Rome');
    INSERT INTO sales VALUES ('2024-01-01', 1, 10), ('2024-01-02', 2, 20), ('2024-02-01', 1, 5);
    CREATE MATERIALIZED VIEW daily BUILD DEFERRED REFRESH AUTO ON MANUAL PARTITION BY (day) DISTRIBUTED BY RANDOM BUCKETS 2
      PROPERTIES ('replication_num' = '1', 'grace_period' = '10')
      AS SELECT day, city, SUM(cents) AS cents FROM sales JOIN shops ON shop = id GROUP BY day, city;
    CREATE MATERIALIZED VIEW monthly PARTITION BY date_trunc('month', day) REFRESH DEFERRED MANUAL AS SELECT day, cents FROM daily`);
  expect(await lines('SELECT * FROM daily')).toEqual([]);
  expect(await refresh('daily')).toEqual(['p20240101', 'p20240102', 'p20240201']);
  expect(await refresh('monthly')).toEqual(['p_20240101_20240201', 'p_20240201_20240301']);
  expect(await refresh('daily', 'AUTO')).toEqual([]);

  await run("INSERT INTO sales VALUES ('2024-01-02', 2, 1)");
  expect(await lines('SELECT Name, SyncWithBaseTables FROM mv_infos("database"="d")')).toEqual([
    'daily 0',
    'monthly 1',
  ]);
  expect(await refresh('daily')).toEqual(['p20240102']);
  expect(await refresh('monthly')).toEqual(['p_20240101_20240201']);
  await run('ADMIN COMPACT TABLE sales; ADMIN COMPACT TABLE daily; ALTER TABLE sales ADD COLUMN note STRING');
  expect(await refresh('daily')).toEqual([]);

  await run('ALTER TABLE sales DROP PARTITION p20240101');
  expect(await refresh('daily')).toEqual([]);
  expect(await lines('SELECT * FROM daily')).toEqual(['2024-01-02 Rome 21', '2024-02-01 Oslo 5']);
  expect(await partitionsOf('daily')).toEqual(['p20240102', 'p20240201']);
  await run("UPDATE shops SET city = 'Roma' WHERE id = 2");
  expect(await refresh('daily', "PARTITION START ('2024-02-01') END ('2024-03-01')")).toEqual(['p20240201']);
  expect(await refresh('daily')).toEqual(['p20240102']);
  expect(await refresh('daily', 'PARTITIONS (p20240201)')).toEqual(['p20240201']);
  expect(await refresh('daily', 'COMPLETE')).toHaveLength(2);
  await expect(refresh('daily', 'PARTITIONS (nope)')).rejects.toThrow("Unknown partition 'nope'");

  await run("ALTER MATERIALIZED VIEW daily SET ('excluded_trigger_tables' = 'shops')");
  await refresh('daily');
  await run('TRUNCATE TABLE shops');
  expect(await refresh('daily')).toEqual([]);
});

test('listed partitions are followed through a view and an UNNEST, and when they are replaced or recovered', async () => {
  await run(`CREATE TABLE posts (id INT, tags ARRAY<STRING>) PARTITION BY RANGE (id)
      (PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN (MAXVALUE));
    CREATE TABLE towns (name VARCHAR(9)) PARTITION BY LIST (name) (PARTITION north VALUES IN ('Oslo', 'Umea'), PARTITION south VALUES IN ('Rome'));
    INSERT INTO posts VALUES (NULL, ['n']), (1, ['a', 'b']), (20, ['c']); INSERT INTO towns VALUES ('Oslo'), ('Umea');
    CREATE VIEW tagged AS SELECT id, tag FROM posts LATERAL VIEW explode(tags) t AS tag WHERE tag <> 'b';
    CREATE MATERIALIZED VIEW tags BUILD DEFERRED PARTITION BY (id) AS SELECT * FROM tagged;
    CREATE MATERIALIZED VIEW names BUILD DEFERRED PARTITION BY (name) AS SELECT DISTINCT name FROM towns`);
  expect([await refresh('tags'), await refresh('names')]).toEqual([
    ['low', 'high'],
    ['north', 'south'],
  ]);
  expect(await lines('SELECT * FROM names PARTITION (north)')).toEqual(['Oslo', 'Umea']);
  await run(`ALTER TABLE posts ADD TEMPORARY PARTITION next VALUES [(10), (MAXVALUE));
    INSERT INTO posts TEMPORARY PARTITION (next) VALUES (30, ['d'])`);
  expect(await refresh('tags')).toEqual([]);
  await run('ALTER TABLE posts REPLACE PARTITION (high) WITH TEMPORARY PARTITION (next)');
  expect(await refresh('tags')).toEqual(['high']);
  expect(await lines('SELECT * FROM tags')).toEqual([' n', '1 a', '30 d']);
  await run(
    'TRUNCATE TABLE posts PARTITION (low); ALTER TABLE posts DROP PARTITION low; RECOVER PARTITION low FROM posts',
  );
  expect(await refresh('tags')).toEqual(['low']);
  await run('ALTER VIEW tagged AS SELECT id, CONCAT(tag, tag) AS tag FROM posts LATERAL VIEW explode(tags) t AS tag');
  expect(await refresh('tags')).toEqual(['low', 'high']);
  expect(await lines('SELECT * FROM tags')).toEqual(['30 dd']);
  await run('DROP MATERIALIZED VIEW tags; DROP MATERIALIZED VIEW names');
});

test('SHOW CREATE makes the same view, which can be renamed, swapped and dropped', async () => {
  const sqlOf = async (name: string) => `${(await run(`SHOW CREATE MATERIALIZED VIEW ${name}`))[0][1]}`;
  await run("ALTER MATERIALIZED VIEW monthly REFRESH ASYNC START ('2040-01-01 00:00:00') EVERY (INTERVAL 1 DAY)");
  for (const name of ['daily', 'monthly']) {
    const copy = (await sqlOf(name)).replace(name, `${name}2`);
    await run(copy);
    expect(await sqlOf(`${name}2`)).toBe(copy);
  }
  await run('ALTER MATERIALIZED VIEW daily2 RENAME spare; ALTER MATERIALIZED VIEW daily SWAP WITH spare');
  expect(await lines('SELECT COUNT(*) FROM spare')).toEqual(['2']);
  expect((await run("SHOW MATERIALIZED VIEWS LIKE 'sp%'")).map((row) => row[2])).toEqual(['spare']);
  for (const name of ['daily', 'spare', 'IF EXISTS spare', 'monthly2']) await run(`DROP MATERIALIZED VIEW ${name}`);
  expect(
    await lines('SELECT table_name, is_active, inactive_reason FROM information_schema.materialized_views'),
  ).toEqual(["monthly false Table 'd.daily' doesn't exist"]);
  await expect(run('CREATE MATERIALIZED VIEW daily REFRESH ASYNC AS SELECT * FROM monthly')).rejects.toThrow('itself');
});

test.each([
  ["INSERT INTO monthly VALUES ('2024-01-01', 1)", 'is a materialized view'],
  ['DELETE FROM monthly', 'is a materialized view'],
  ['TRUNCATE TABLE monthly', 'is a materialized view'],
  ['ALTER TABLE monthly ADD COLUMN x INT', 'is a materialized view'],
  ['RESTORE TABLE monthly TO VERSION AS OF 1', 'is a materialized view'],
  ['DROP MATERIALIZED VIEW sales', 'is not a MATERIALIZED VIEW'],
  ['CREATE MATERIALIZED VIEW m AS SELECT shop FROM sales', 'synchronous'],
  ['CREATE MATERIALIZED VIEW m PARTITION BY shop AS SELECT shop FROM sales', 'a partition at a time'],
  ['CREATE MATERIALIZED VIEW m PARTITION BY day AS SELECT day FROM sales LIMIT 1', 'a partition at a time'],
  ['CREATE MATERIALIZED VIEW m PARTITION BY day AS SELECT day, RANK() OVER (ORDER BY cents) r FROM sales', 'at a time'],
  ['CREATE MATERIALIZED VIEW m PARTITION BY day AS SELECT day FROM shops LEFT JOIN sales ON id = shop', 'at a time'],
  ['CREATE MATERIALIZED VIEW m PARTITION BY day AS SELECT day FROM sales GROUP BY ROLLUP (day)', 'at a time'],
  ["CREATE MATERIALIZED VIEW m REFRESH MANUAL PROPERTIES ('partition_ttl' = '1 DAY') AS SELECT 1", 'partition_ttl'],
  ["CREATE MATERIALIZED VIEW m REFRESH MANUAL PROPERTIES ('workload_group' = 'nope') AS SELECT 1", 'nope'],
  ['CREATE MATERIALIZED VIEW m REFRESH ON SCHEDULE EVERY 0 HOUR AS SELECT 1', 'period'],
  ["CREATE JOB j ON SCHEDULE AT 'soon' DO TRUNCATE TABLE sales", 'not a time'],
  ["CREATE JOB j ON SCHEDULE EVERY 1 DAY ENDS '2020-01-01' DO TRUNCATE TABLE sales", 'ends before'],
  ['SUBMIT TASK AS DROP TABLE sales', 'writes no rows'],
  ['SUBMIT TASK AS INSERT INTO nope VALUES (1)', "doesn't exist"],
])('%s is refused', (sql, message) => expect(run(sql)).rejects.toThrow(message));

const QUERIES = {
  plain: ['ts', 'SELECT ts, k, v FROM a WHERE v > 2'],
  by_day: ['day', 'SELECT DATE(ts) AS day, COUNT(*) AS n FROM a GROUP BY 1'],
  by_week: ['w', "SELECT date_trunc(ts, 'week') AS w, SUM(v) AS v FROM a GROUP BY 1"],
  by_month: ["date_trunc('month', day)", 'SELECT day, SUM(v) OVER (PARTITION BY day) AS v FROM b'],
  both: ['day', 'SELECT DATE(ts) AS day, v FROM a UNION ALL SELECT day, v FROM b'],
  joined: ['day', 'SELECT day, b.v, a.v AS w FROM b LEFT JOIN a ON day = DATE(ts)'],
  share: ['day', 'WITH c AS (SELECT day, v FROM b) SELECT day, v - (SELECT MAX(v) FROM b) AS v FROM c'],
  listed: ['k', 'SELECT k, MAX(v) AS v FROM b GROUP BY k'],
  whole: ['', 'SELECT COUNT(*) AS n, SUM(v) AS v FROM a'],
};

test.each(SEEDS)('after any changes, a refresh gives what the query does (seed %i)', async (seed) => {
  let state = seed;
  const below = (count: number): number => {
    state = (state * 48_271 + 11) % 2_147_483_647;
    return state % count;
  };
  const client = await cluster.connect({ rowsAsArray: true, multipleStatements: true });
  const rowsOf = async (sql: string) => ((await client.query(sql))[0] as unknown[][]).map(String).sort();
  await client.query(`CREATE DATABASE r${seed}; USE r${seed};
    CREATE TABLE a (ts DATETIME, k INT, v INT) PARTITION BY date_trunc('day', ts);
    CREATE TABLE b (day DATE, k INT, v INT) UNIQUE KEY (day, k) PARTITION BY (day, k)`);
  for (const [name, [column, query]] of Object.entries(QUERIES)) {
    await client.query(`CREATE MATERIALIZED VIEW mv_${name} REFRESH DEFERRED MANUAL ${column && `PARTITION BY ${column}`}
      PROPERTIES ('refresh_partition_num' = '${2 + below(20)}') AS ${query}`);
  }
  const time = (): string => (below(8) ? `'2024-01-28' + INTERVAL ${below(24 * 9)} HOUR` : 'NULL');
  const insert = (table: string, moment: () => string): string =>
    `INSERT INTO ${table} VALUES ${[1, 2, 3].map(() => `(${moment()}, ${below(2)}, ${below(9)})`)}`;
  const partition = async (table: string) =>
    ((await client.query(`SHOW PARTITIONS FROM ${table}`))[0] as unknown[][])[0]?.[1];
  const changes = [
    async () => `DELETE FROM a WHERE v = ${below(9)}; UPDATE b SET v = v + 1 WHERE v > 5`,
    async () =>
      `ALTER TABLE b DROP PARTITION ${await partition('b')}; TRUNCATE TABLE a PARTITION (${await partition('a')})`,
    async () => `ALTER TABLE a PARTITION BY date_trunc('${below(2) ? 'week' : 'month'}', ts)`,
    async () => 'ADMIN COMPACT TABLE a; RESTORE TABLE b TO VERSION AS OF 1',
    async () => 'ALTER TABLE a REMOVE PARTITIONING',
    async () => "ALTER TABLE a PARTITION BY date_trunc('day', ts); ADMIN COMPACT TABLE a",
  ];
  for (const change of [undefined, ...changes]) {
    await client.query(`${insert('a', time)}; ${insert('b', () => `DATE(${time()})`)}`);
    if (change) await client.query(await change());
    const names = Object.keys(QUERIES);
    await client.query(names.map((name) => `REFRESH MATERIALIZED VIEW mv_${name}`).join(';'));
    for (const [name, [, query]] of Object.entries(QUERIES)) {
      await client.query(`REFRESH MATERIALIZED VIEW mv_${name} WITH SYNC MODE`);
      expect(await rowsOf(`SELECT * FROM mv_${name}`), name).toEqual(await rowsOf(query));
    }
  }
  await client.query(`DROP DATABASE r${seed}`);
});

test("a view follows commits with its owner's privileges, in its workload group, until it is paused", async () => {
  await run(`CREATE TABLE clicks (n INT); CREATE USER ann; CREATE USER bob; CREATE WORKLOAD GROUP slow FOR g PROPERTIES ('max_concurrency' = '1', 'max_queue_size' = '9', 'queue_timeout' = '60000');
    GRANT CREATE_PRIV, ALTER_PRIV ON d.total TO ann; GRANT SELECT_PRIV ON d.clicks TO ann; GRANT SELECT_PRIV ON d.total TO bob;
    GRANT USAGE_PRIV ON COMPUTE GROUP g TO ann; GRANT USAGE_PRIV ON COMPUTE GROUP g TO bob`);
  const create = `CREATE MATERIALIZED VIEW total REFRESH ON COMMIT PROPERTIES ('workload_group' = 'slow') AS SELECT COUNT(*) AS n FROM clicks`;
  await expect(run(create, 'ann')).rejects.toThrow('USAGE_PRIV ON WORKLOAD GROUP');
  await run("GRANT USAGE_PRIV ON WORKLOAD GROUP 'slow' TO ann");
  await run(create, 'ann');
  await until('SELECT * FROM total', ['0']);
  await run('INSERT INTO clicks VALUES (1)');
  await until('SELECT * FROM total', ['1']);
  expect(await lines('SELECT * FROM total', 'bob')).toEqual(['1']);
  expect(await lines('SELECT Name FROM mv_infos("database"="d") WHERE QuerySql NOT LIKE "%clicks%"', 'bob')).toEqual([
    'total',
  ]);
  await expect(run('REFRESH MATERIALIZED VIEW total', 'bob')).rejects.toThrow('ALTER_PRIV');

  await run('PAUSE MATERIALIZED VIEW JOB ON total; INSERT INTO clicks VALUES (2)');
  expect(await lines('SELECT Status FROM jobs("type"="mv") WHERE MvName = "total"')).toEqual(['PAUSED']);
  await run("REVOKE USAGE_PRIV ON WORKLOAD GROUP 'slow' FROM ann");
  await expect(refresh('total')).rejects.toThrow("WORKLOAD GROUP 'slow'");
  await run("GRANT USAGE_PRIV ON WORKLOAD GROUP 'slow' TO ann; REVOKE SELECT_PRIV ON d.clicks FROM ann");
  await expect(refresh('total')).rejects.toThrow('may no longer read');
  expect(await lines('SELECT * FROM total')).toEqual(['1']);
  await run('GRANT SELECT_PRIV ON d.clicks TO ann; RESUME MATERIALIZED VIEW JOB ON total');
  await until('SELECT * FROM total', ['2']);
});

test('a view that reads the time is refreshed whole, on its schedule', async () => {
  await run('CREATE MATERIALIZED VIEW clock REFRESH ON SCHEDULE EVERY 1 SECOND AS SELECT NOW(6) AS moment');
  await until('SELECT COUNT(*) > 1 FROM tasks("type"="mv") WHERE MvName = "clock" AND RefreshMode = "COMPLETE"', ['1']);
  await run('DROP MATERIALIZED VIEW clock');
});

test('a view that names a partition follows commits', async () => {
  await run(`CREATE TABLE named (n INT) PARTITION BY RANGE (n) (PARTITION low VALUES LESS THAN (10));
    CREATE MATERIALIZED VIEW lows REFRESH ON COMMIT AS SELECT COUNT(*) AS n FROM named PARTITION (low)`);
  await until('SELECT * FROM lows', ['0']);
  await run('INSERT INTO named VALUES (1)');
  await until('SELECT * FROM lows', ['1']);
  await run('DROP MATERIALIZED VIEW lows');
});

test("a view is stale once a column is widened, or a view's columns change names", async () => {
  await run(`CREATE TABLE pairs (day DATE, a INT, b INT); INSERT INTO pairs VALUES ('2024-01-01', 1, 2);
    CREATE VIEW paired (day, x, y) AS SELECT * FROM pairs;
    CREATE MATERIALIZED VIEW gaps BUILD DEFERRED AS SELECT LENGTH(day) AS width, x - y AS gap FROM paired`);
  const after = async (change: string) => {
    await run(`${change}; REFRESH MATERIALIZED VIEW gaps WITH SYNC MODE`);
    return lines('SELECT * FROM gaps');
  };
  expect(await after('SYNC')).toEqual(['10 -1']);
  expect(await after('ALTER TABLE pairs MODIFY COLUMN day DATETIME')).toEqual(['19 -1']);
  expect(await after('ALTER VIEW paired (day, y, x) AS SELECT * FROM pairs')).toEqual(['19 1']);
  await run('DROP MATERIALIZED VIEW gaps');
});

test('a job replaces the rows that its statement would have in the session that made it', async () => {
  await run(`CREATE TABLE spared (k INT NOT NULL, v INT) PARTITION BY (k); INSERT INTO spared VALUES (1, 1), (2, 2);
    CREATE TABLE patched (k INT, a INT, b INT) UNIQUE KEY (k); INSERT INTO patched VALUES (1, 1, 1);
    SET dynamic_overwrite = true, enable_unique_key_partial_update = true;
    SUBMIT TASK spare PROPERTIES ('session.autocommit' = '0') AS INSERT OVERWRITE spared VALUES (2, 20);
    SUBMIT TASK patch PROPERTIES ('session.transaction_isolation' = 'SERIALIZABLE') AS INSERT INTO patched (k, a) VALUES (1, 10)`);
  await until('SELECT Name, Status, SucceedTaskCount FROM jobs("type"="insert")', [
    'patch FINISHED 1',
    'spare FINISHED 1',
  ]);
  expect(await lines('SELECT * FROM spared')).toEqual(['1 1', '2 20']);
  expect(await lines('SELECT * FROM patched')).toEqual(['1 10 1']);
  await run('DROP TASK spare; DROP TASK patch');
});

test('a task runs once, and keeps its error or hides its secrets', async () => {
  expect(await lines('SUBMIT TASK copy AS CREATE TABLE copied AS SELECT * FROM clicks')).toEqual(['copy SUBMITTED']);
  await run(`SUBMIT TASK broken PROPERTIES ('session.insert_timeout' = '100') AS UPDATE clicks SET nope = 1;
    CREATE JOB later ON SCHEDULE AT '2040-01-01 00:00:00' DO INSERT INTO clicks SELECT * FROM S3('uri' = 's3://b/k', 's3.secret_key' = 'hush')`);
  await until(
    "SELECT task_name, state, error_message LIKE '%nope%' FROM information_schema.task_runs WHERE task_name NOT LIKE 'mv-%'",
    ['broken FAILED 1', 'copy SUCCESS 0'],
  );
  expect(await lines('SELECT COUNT(*) FROM copied')).toEqual(['2']);
  await until('SELECT Name, Status FROM jobs("type"="insert") WHERE ExecuteSql NOT LIKE "%hush%"', [
    'broken FINISHED',
    'copy FINISHED',
    'later RUNNING',
  ]);
  expect(await lines('SELECT Name FROM jobs("type"="insert")', 'bob')).toEqual([]);
  await expect(run("DROP JOB WHERE jobName = 'later'", 'bob')).rejects.toThrow('no job');
  await expect(run('SUBMIT TASK later AS TRUNCATE TABLE clicks')).rejects.toThrow('already exists');
  await run("DROP TASK copy; DROP TASK broken; DROP JOB WHERE jobName = 'later'; DROP TASK IF EXISTS later");
});

test('a run that is cancelled or cut short by a crash writes nothing, and each other run writes once', async () => {
  await run(`CREATE TABLE ticks (n INT); CREATE TABLE stuck (n INT)`);
  const holder = await cluster.connect({ multipleStatements: true });
  holder.query("SET workload_group = 'slow'; SELECT SLEEP(100)").catch(() => {});
  await until("SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE 'SELECT SLEEP%'", ['1']);
  const stateOf = (name: string) => `SELECT state FROM information_schema.task_runs WHERE task_name = '${name}'`;
  for (const name of ['cancelled', 'crashed']) {
    await run(`SUBMIT TASK ${name} PROPERTIES ('workload_group' = 'slow') AS INSERT INTO stuck SELECT n FROM clicks`);
    await until(stateOf(name), ['RUNNING']);
  }
  await run("CANCEL TASK WHERE jobName = 'cancelled'");
  await run('CREATE JOB tick ON SCHEDULE EVERY 1 SECOND STARTS CURRENT_TIMESTAMP DO INSERT INTO ticks VALUES (1)');
  await until('SELECT COUNT(*) > 0 FROM ticks', ['1']);
  await cluster.frontend.kill();
  await cluster.frontend.start();
  await until(stateOf('crashed'), ['FAILED']);
  await run('INSERT INTO clicks VALUES (3)');
  await until('SELECT * FROM total', ['3']);
  await until('SELECT COUNT(*) > 2 FROM ticks', ['1']);
  await run("PAUSE JOB WHERE jobName = 'tick'");
  await until(`${stateOf('tick')} AND finish_time IS NULL`, []);
  expect(await lines('SELECT COUNT(*) FROM ticks')).toEqual(
    await lines('SELECT SucceedTaskCount FROM jobs("type"="insert") WHERE Name = "tick"'),
  );
  expect([await lines(stateOf('cancelled')), await lines('SELECT * FROM stuck')]).toEqual([['CANCELED'], []]);
});

test("one user cannot take all of the cluster's jobs", async () => {
  await run('CREATE USER greedy; GRANT SELECT_PRIV ON d.* TO greedy; GRANT USAGE_PRIV ON COMPUTE GROUP g TO greedy');
  const job = 'SUBMIT TASK SCHEDULE EVERY (INTERVAL 1 WEEK) AS TRUNCATE TABLE nothing;';
  await run(job.repeat(MAX_TASKS_PER_USER), 'greedy');
  await expect(run(job, 'greedy')).rejects.toThrow(`A user has at most ${MAX_TASKS_PER_USER}`);
  await run(job);
});
