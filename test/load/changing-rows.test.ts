import { expect, test } from 'vitest';
import { createNumbers, stallQuery } from '../support/stalled-query.ts';
import { waitForQueue } from '../tenants/support.ts';
import { duckdb, numbers, useCluster } from './support.ts';

const own = useCluster();
const { sql, rows, affected, filesWrittenBy } = own;

const connect = (options = {}) => own.cluster.connect({ database: 'd', multipleStatements: true, ...options });
const rowsIn = async (paths: string[]) =>
  Number((await duckdb(`SELECT COUNT(*) FROM read_parquet(['${paths.join("', '")}'])`))[0][0]);

test('a change writes only its rows, and the masks of many row groups survive a restart', async () => {
  await sql(
    `CREATE TABLE big DUPLICATE KEY (n) AS SELECT n * 3 + k AS n, 0 AS v FROM ${numbers(5)}, (VALUES (0), (1), (2)) AS thrice (k)`,
  );
  expect(await filesWrittenBy(() => sql('DELETE FROM big WHERE n % 10 = 3 OR n BETWEEN 90000 AND 209999'))).toEqual([]);
  expect(await rowsIn(await filesWrittenBy(() => sql('UPDATE big SET v = 1 WHERE n % 1000 = 1')))).toBe(180);
  const check = async () => {
    expect(await rows('SELECT COUNT(*), SUM(v), SUM(n % 10 = 3), SUM(n BETWEEN 90000 AND 209999) FROM big')).toEqual([
      [162_000, '180', '0', '0'],
    ]);
    expect(await rows('SELECT n FROM big WHERE n % 50000 IN (2, 3) AND n > 200000')).toEqual([[250_002]]);
  };
  await check();
  const [backend] = own.cluster.backends;
  await backend.stop();
  await backend.start();
  await own.cluster.waitForBackend(backend);
  await check();
  expect(await rowsIn(await filesWrittenBy(() => sql('ADMIN COMPACT TABLE big')))).toBe(162_000 - 180);
  await check();
  expect(await rows('EXPLAIN SELECT * FROM big').then(String)).toContain('rows: 162000');
});

test('ADMIN COMPACT purges a temporary partition, and leaves its rows there', async () => {
  await sql(`CREATE TABLE staged (n INT) PARTITION BY RANGE (n) (PARTITION p VALUES LESS THAN (9));
    ALTER TABLE staged ADD TEMPORARY PARTITION tp VALUES LESS THAN (9);
    INSERT INTO staged TEMPORARY PARTITION (tp) VALUES (1), (2); DELETE FROM staged TEMPORARY PARTITION (tp) WHERE n = 1;
    ADMIN COMPACT TABLE staged`);
  expect(String(await rows('EXPLAIN SELECT n FROM staged TEMPORARY PARTITION (tp)'))).toContain('rows: 1,');
  expect(await rows('SELECT n, (SELECT COUNT(*) FROM staged) FROM staged TEMPORARY PARTITION (tp)')).toEqual([[2, 0]]);
});

test('UPDATE counts the rows that it changed, or for a client that asks, those that it matched', async () => {
  await sql('CREATE TABLE counted (n INT, d DECIMAL(4,1)); INSERT INTO counted VALUES (1, 1), (2, 2), (3, NULL)');
  const [plain] = await (await connect({ flags: ['-FOUND_ROWS'] })).query("UPDATE counted SET d = '1.04'");
  expect(plain).toMatchObject({ affectedRows: 2, info: expect.stringContaining('Rows matched: 3  Changed: 2') });
  const [prepared] = await (await connect()).execute('UPDATE counted SET d = ? WHERE n < ?', [1, 3]);
  expect(prepared).toMatchObject({ affectedRows: 2, changedRows: 0 });
  const merge = `MERGE INTO counted USING (VALUES (1), (2), (4)) AS s (k) ON n = k
    WHEN MATCHED AND k = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET d = 0 WHEN NOT MATCHED THEN INSERT (n) VALUES (k)`;
  expect(await affected(merge)).toBe(3);
  expect(await affected('DELETE FROM counted USING (VALUES (2), (2)) AS s (k) WHERE n = k')).toBe(1);
});

test('statements that reveal rows need SELECT_PRIV, and a plain DELETE does not', async () => {
  await sql(`CREATE TABLE guarded AS SELECT 1 AS n; CREATE USER loader; GRANT LOAD_PRIV ON d.guarded TO loader;
    GRANT USAGE_PRIV ON COMPUTE GROUP '%' TO loader`);
  const loader = await connect({ user: 'loader' });
  for (const statement of [
    'UPDATE guarded SET n = 2',
    'DELETE FROM guarded USING (SELECT 1 AS k) s WHERE n = k',
    'DELETE FROM guarded WHERE n IN (SELECT n FROM guarded)',
    'MERGE INTO guarded USING (SELECT 1 AS k) s ON n = k WHEN MATCHED THEN DELETE',
  ]) {
    await expect(loader.query(statement), statement).rejects.toThrow('SELECT_PRIV ON d.guarded');
  }
  expect((await loader.query('DELETE FROM guarded WHERE n = 1'))[0]).toMatchObject({ affectedRows: 1 });
});

test('changes follow their rows through compactions, and conflict only over the same row', async () => {
  await sql(`CREATE TABLE moved (id INT, n INT) DUPLICATE KEY (id); INSERT INTO moved VALUES (1, 0), (4, 0), (7, 0);
    INSERT INTO moved VALUES (2, 0), (5, 0); INSERT INTO moved VALUES (20, 0), (21, 0)`);
  const [winner, loser, late] = await Promise.all([connect(), connect(), connect()]);
  await winner.query('BEGIN; UPDATE moved SET n = 1 WHERE id IN (2, 7); DELETE FROM moved WHERE id >= 20');
  await loser.query('BEGIN; UPDATE moved SET n = 2 WHERE id = 7');
  await late.query('BEGIN; UPDATE moved SET n = 3 WHERE id = 4');
  await sql(
    'ADMIN COMPACT TABLE moved; INSERT INTO moved VALUES (0, 0); DELETE FROM moved WHERE id = 4; ADMIN COMPACT TABLE moved',
  );
  await winner.query('COMMIT');
  for (const client of [loser, late]) await expect(client.query('COMMIT')).rejects.toMatchObject({ errno: 1213 });
  expect((await rows('SELECT * FROM moved ORDER BY id')).join(' ')).toBe('0,0 1,0 2,1 5,0 7,1');
});

test('an UPDATE of every row ends while upserts keep changing them', async () => {
  await sql(
    `CREATE TABLE busy (id INT, n INT, slow INT) UNIQUE KEY (id); INSERT INTO busy SELECT n, 0, 0 FROM ${numbers(5)}`,
  );
  let [isDone, upserts] = [false, 0];
  const upsert = async () => {
    const client = await connect();
    while (!isDone) await client.query(`INSERT INTO busy VALUES (${++upserts}, 1, 0)`);
  };
  const upserting = Promise.all([upsert(), upsert()]);
  const files = await filesWrittenBy(() => sql('UPDATE busy SET slow = LENGTH(MD5(id))'));
  isDone = true;
  await upserting;
  expect(await rowsIn(files)).toBeLessThan(600_000);
  expect(await rows(`SELECT COUNT(*), SUM(n), SUM(slow = 0 AND n = 0) FROM busy`)).toEqual([
    [100_000, `${upserts}`, '0'],
  ]);
});

test('racing UPDATEs, MERGEs and compactions lose nothing and double nothing', async () => {
  await sql('CREATE TABLE counters (id INT, n INT); INSERT INTO counters VALUES (0, 0), (1, 0), (2, 0)');
  const [clients, rounds] = [4, 10];
  const count = async () => {
    const client = await connect();
    for (let round = 0; round < rounds; round++) {
      await client.query(`MERGE INTO counters USING (SELECT ${100 + round} AS k) s ON id = k
        WHEN MATCHED THEN UPDATE SET n = n + 1 WHEN NOT MATCHED THEN INSERT VALUES (k, 1);
        UPDATE counters SET n = n + 1 WHERE id = ${round % 2}`);
    }
  };
  let isDone = false;
  const counting = Promise.all(Array.from({ length: clients }, count)).finally(() => {
    isDone = true;
  });
  while (!isDone) await sql('ADMIN COMPACT TABLE counters');
  await counting;
  const merged = Array.from({ length: rounds }, (_, round) => [100 + round, clients]);
  const each = (clients * rounds) / 2;
  expect(await rows('SELECT * FROM counters ORDER BY id')).toEqual([[0, each], [1, each], [2, 0], ...merged]);
});

test('a MERGE into a key table leaves alone a key that was inserted while it ran', async () => {
  await sql(`CREATE TABLE raced (k INT, v INT) UNIQUE KEY (k);
    CREATE WORKLOAD GROUP single PROPERTIES ('max_concurrency' = '1', 'max_queue_size' = '1')`);
  await createNumbers(own.cluster);
  const [holder, merger] = [await connect(), await connect()];
  for (const client of [holder, merger]) await client.query('SET workload_group = single');
  // It has its snapshot while it waits for the group's one place.
  const stalled = await stallQuery(holder);
  const merging = merger.query(`MERGE INTO raced USING (SELECT 1 AS a) s ON k = a
    WHEN NOT MATCHED THEN INSERT VALUES (a, 0)`);
  await waitForQueue(own.cluster, 'single', 1, 1);
  await sql('INSERT INTO raced VALUES (1, 7)');
  await stalled.finish();
  await merging;
  expect(await rows('SELECT * FROM raced')).toEqual([[1, 7]]);

  // Its rows are whole, whatever the session says of INSERTs.
  await merger.query("SET enable_unique_key_partial_update = true, partial_update_new_key_behavior = 'ERROR'");
  await merger.query(`MERGE INTO raced USING (SELECT 1 AS a) s ON k = a
    WHEN MATCHED THEN UPDATE SET v = 8 WHEN NOT MATCHED THEN INSERT VALUES (a, 0)`);
  expect(await rows('SELECT * FROM raced')).toEqual([[1, 8]]);
});
