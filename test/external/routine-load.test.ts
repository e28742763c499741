/** Against librdkafka's mock, with librdkafka as the producer. KAFKA_BROKERS points the same tests at real brokers. */
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { fromKafka, hasRead, isPaused, jobRow, waitForJob } from '../support/kafka/jobs.ts';
import { startBrokers } from '../support/kafka/mock.ts';
import { waitFor } from '../support/wait.ts';

let cluster: TestCluster;
let kafka: Awaited<ReturnType<typeof startBrokers>>;
const run = randomUUID().slice(0, 8);

const produce = (topic: string, values: string[], partition = 0, codec?: string) =>
  kafka.produce(`${topic}-${run}`, partition, values, codec);
const from = (topic: string, more = {}) => fromKafka(kafka.address, `${topic}-${run}`, more);
const rowsOf = async (sql: string) => (await cluster.query(sql)).map((row) => Object.values(row).join('|'));

beforeAll(async () => {
  [cluster, kafka] = await Promise.all([startCluster({ backends: ['g', 'g'] }), startBrokers()]);
  await cluster.query('CREATE DATABASE k; USE k');
});

afterAll(async () => {
  kafka?.stop();
  await cluster?.stop();
});

test('every codec and partition loads once, spread over the backends', async () => {
  const codecs = ['none', 'gzip', 'snappy', 'lz4', 'zstd'];
  for (const [place, codec] of codecs.entries()) {
    produce(
      'codecs',
      Array.from({ length: 6000 }, (_, n) => JSON.stringify({ id: place * 6000 + n, codec })),
      place % 4,
      codec,
    );
  }
  await cluster.query(`CREATE TABLE codecs (id INT, codec STRING);
    CREATE ROUTINE LOAD codecs ON codecs PROPERTIES ("format" = "json") ${from('codecs', { 'property.group.id': `g-${run}` })}`);
  const row = await waitForJob(cluster, 'codecs', hasRead(30_000));
  expect(await rowsOf('SELECT COUNT(*), COUNT(DISTINCT id), COUNT(DISTINCT codec) FROM codecs')).toEqual([
    '30000|30000|5',
  ]);
  expect(row).toMatchObject({
    State: 'RUNNING',
    Progress: '{"0":"11999","1":"5999","2":"5999","3":"5999"}',
    Lag: '{"0":0,"1":0,"2":0,"3":0}',
  });
  expect(JSON.parse(row.Statistic as string).committedTaskNum).toBe(2);
  const metrics = await (await fetch(`http://127.0.0.1:${cluster.frontend.ports.httpPort}/metrics`)).text();
  expect(metrics).toContain('bulkhead_fe_routine_load_lag_messages{database="k",routine_load="codecs"} 0');
  // A consumer that starts from the group's offset finds nothing left.
  const leftForGroup = () =>
    kafka.kcat([
      '-C',
      '-e',
      '-t',
      `codecs-${run}`,
      '-p',
      '1',
      '-o',
      'stored',
      '-X',
      `group.id=g-${run}`,
      '-X',
      'auto.offset.reset=earliest',
      '-X',
      'enable.auto.commit=false',
    ]);
  await waitFor('the offsets to reach the group', () => leftForGroup() === '');
});

test('CSV takes the clauses, and a message may hold several rows', async () => {
  produce('csv', ['1,10,a', '2,20,b\r\n3,30,c\r\n', '\ufeff4,40,"d,e"', '5,-1,skipped', '6,1,early']);
  await cluster.query(`CREATE TABLE csv (id INT, cents INT, name STRING);
    CREATE ROUTINE LOAD k.csv ON csv COLUMNS TERMINATED BY ",", COLUMNS (id, price, name, cents = price * 100),
    PRECEDING FILTER name <> 'early', WHERE cents > 0 PROPERTIES ('enclose' = '"', 'max_batch_rows' = '2') ${from('csv')} COMMENT 'prices'`);
  const row = await waitForJob(cluster, 'csv', (one) => JSON.parse(one.Progress as string)[0] === '4');
  expect(await rowsOf('SELECT * FROM csv ORDER BY id')).toEqual(['1|1000|a', '2|2000|b', '3|3000|c', '4|4000|d,e']);
  expect(JSON.parse(row.Statistic as string)).toMatchObject({ loadedRows: 4, unselectedRows: 1, committedTaskNum: 3 });

  const [{ CreateStmt }] = (await cluster.query('SHOW CREATE ROUTINE LOAD csv')) as never[];
  await cluster.query('STOP ROUTINE LOAD FOR csv');
  produce('csv', ['7,70,g']);
  await cluster.query(CreateStmt);
  await waitForJob(cluster, 'csv', hasRead(1));
  expect(await rowsOf('SELECT id FROM csv ORDER BY id')).toEqual(['1', '2', '3', '4', '7']);
  expect((await cluster.query('SHOW ALL ROUTINE LOAD FOR csv')).map(({ State }) => State)).toEqual([
    'STOPPED',
    'RUNNING',
  ]);
});

test('bad rows pause the job with samples and lose nothing, and a broken message harms no other', async () => {
  produce('bad', [
    '{"id": 1}',
    '{"id": "x"}',
    '[{"id": 2}, {"id":',
    '{\n "id": 3\n}',
    '\0avro',
    '[{"id": 4}, {"id": 5}]',
  ]);
  await cluster.query(
    `CREATE TABLE bad (id INT); CREATE ROUTINE LOAD bad ON bad PROPERTIES ("format" = "json") ${from('bad')}`,
  );
  const row = await waitForJob(cluster, 'bad', isPaused);
  expect(row.ReasonOfStateChanged).toMatch(/3 of 8 are bad, and max_error_number is 0.*partition 0 offset 1/);
  expect(row.OtherMsg).toMatch(/offset 2.*not valid JSON.*offset 4.*not text/s);
  expect(await rowsOf('SELECT * FROM bad')).toEqual([]);

  await cluster.query(`ALTER ROUTINE LOAD FOR bad PROPERTIES ("max_error_number" = "3"); RESUME ROUTINE LOAD FOR bad`);
  await waitForJob(cluster, 'bad', hasRead(8));
  expect(await rowsOf('SELECT id FROM bad ORDER BY id')).toEqual(['1', '2', '3', '4', '5']);
  await expect(cluster.query(`ALTER ROUTINE LOAD FOR bad PROPERTIES ("max_error_number" = "9")`)).rejects.toThrow(
    'Only a paused',
  );
});

test('a job starts at the end by default, stands still while paused, and can be moved', async () => {
  produce('moved', ['1', '2']);
  await cluster.query(`CREATE TABLE moved (id INT);
    CREATE ROUTINE LOAD moved ON moved FROM KAFKA ("kafka_broker_list" = "${kafka.address}", "kafka_topic" = "moved-${run}")`);
  produce('moved', ['3']);
  await waitForJob(cluster, 'moved', hasRead(1));
  await cluster.query('PAUSE ROUTINE LOAD FOR moved');
  produce('moved', ['4'], 1);
  expect(await jobRow(cluster, 'moved')).toMatchObject({ State: 'PAUSED', ReasonOfStateChanged: 'Paused by root' });
  await cluster.query(
    `ALTER ROUTINE LOAD FOR moved FROM KAFKA ("kafka_partitions" = "0", "kafka_offsets" = "1"); RESUME ALL ROUTINE LOAD`,
  );
  await waitForJob(cluster, 'moved', hasRead(4));
  expect(await rowsOf('SELECT id FROM moved ORDER BY id')).toEqual(['2', '3', '3', '4']);
});

test("Debezium's events keep a key table in step, with the values that their schema encodes", async () => {
  const fields = [
    { field: 'id', type: 'int32' },
    { field: 'price', name: 'org.apache.kafka.connect.data.Decimal', parameters: { scale: '2' } },
    { field: 'day', name: 'io.debezium.time.Date' },
    { field: 'at', name: 'io.debezium.time.MicroTimestamp' },
  ];
  const schema = {
    fields: [
      { field: 'before', fields },
      { field: 'after', fields },
    ],
  };
  const order = (id: number, price: string) => ({ id, price, day: 19_723, at: 1_704_103_200_000_001 });
  const event = (payload: object) => JSON.stringify({ schema, payload });
  produce('orders', [
    event({ op: 'r', after: order(1, 'BNI=') }),
    event({ op: 'c', after: order(2, 'AQ==') }),
    event({ op: 'u', before: order(1, 'BNI='), after: order(1, '+y4=') }),
    event({ op: 'd', before: { id: 2, price: null, day: null, at: null }, after: null }),
    JSON.stringify({ schema: null, payload: null }),
    JSON.stringify({ op: 'c', after: { id: 3, price: '7.50', day: '2024-02-29', at: null } }),
  ]);
  await cluster.query(`CREATE TABLE orders (id INT, price DECIMAL(9,2) NOT NULL, day DATE, at DATETIME(6)) UNIQUE KEY (id);
    CREATE ROUTINE LOAD orders ON orders PROPERTIES ("envelope" = "debezium") ${from('orders')}`);
  await waitForJob(cluster, 'orders', hasRead(5));
  expect(await rowsOf('SELECT * FROM orders ORDER BY id')).toEqual([
    '1|-12.34|2024-01-01|2024-01-01 10:00:00.000001',
    '3|7.50|2024-02-29|',
  ]);
  produce('orders', [event({ op: 't' })]);
  expect((await waitForJob(cluster, 'orders', isPaused)).ReasonOfStateChanged).toContain('was truncated');
});

test('a MERGE job deletes by its condition', async () => {
  produce('merged', ['1\ta\t0', '2\tb\t0', '1\ta\t1']);
  await cluster.query(`CREATE TABLE merged (id INT, name STRING) UNIQUE KEY (id);
    CREATE ROUTINE LOAD merged ON merged WITH MERGE COLUMNS (id, name, gone), DELETE ON gone = 1 ${from('merged')}`);
  await waitForJob(cluster, 'merged', hasRead(3));
  expect(await rowsOf('SELECT * FROM merged')).toEqual(['2|b']);
});

test('a job fills only the partitions that it names', async () => {
  produce('parted', ['1', '2', '1']);
  await cluster.query(`CREATE TABLE parted (n INT) PARTITION BY LIST (n) (PARTITION a VALUES IN (1), PARTITION b VALUES IN (2));
    ALTER TABLE parted ADD TEMPORARY PARTITION tb VALUES IN (2)`);
  for (const [job, clause] of [
    ['regular', 'PARTITION (a)'],
    ['temporary', 'TEMPORARY PARTITION (tb)'],
  ]) {
    await cluster.query(
      `CREATE ROUTINE LOAD ${job}_only ON parted ${clause} PROPERTIES ("max_error_number" = "2") ${from('parted')}`,
    );
    await waitForJob(cluster, `${job}_only`, hasRead(3));
  }
  expect(await rowsOf('SELECT * FROM parted')).toEqual(['1', '1']);
  expect(await rowsOf('SELECT * FROM parted TEMPORARY PARTITION (tb)')).toEqual(['2']);
});

test("a user's job needs an allowed broker and its grants, runs in their workload group, and is theirs alone", async () => {
  produce('own', ['1']);
  await cluster.query(`CREATE TABLE own (id INT); CREATE USER ann; CREATE USER bob; CREATE WORKLOAD GROUP feeds FOR g;
    GRANT LOAD_PRIV ON k.own TO ann; GRANT LOAD_PRIV ON k.own TO bob;
    GRANT USAGE_PRIV ON COMPUTE GROUP g TO ann; GRANT USAGE_PRIV ON WORKLOAD GROUP feeds TO ann`);
  const [ann, bob] = await Promise.all(['ann', 'bob'].map((user) => cluster.connect({ user, database: 'k' })));
  const create = `CREATE ROUTINE LOAD own ON own PROPERTIES ("workload_group" = "feeds") ${from('own')}`;
  await expect(ann?.query(create)).rejects.toThrow('kafka_allowed_brokers');
  await cluster.query(`SET GLOBAL kafka_allowed_brokers = '${kafka.address}'`);
  await ann?.query(create);
  expect(await waitForJob(cluster, 'own', hasRead(1))).toMatchObject({ User: 'ann', WorkloadGroup: 'feeds' });
  const audited = "SELECT WORKLOAD_GROUP FROM information_schema.audit_log WHERE `SQL` = 'ROUTINE LOAD `k`.`own`'";
  // A task's record follows its commit.
  await expect.poll(() => rowsOf(audited)).toEqual(['feeds']);
  expect((await bob?.query('SELECT * FROM information_schema.routine_load_jobs'))?.[0]).toEqual([]);
  await expect(bob?.query('STOP ROUTINE LOAD FOR own')).rejects.toThrow('no Routine Load');
  await cluster.query('REVOKE LOAD_PRIV ON k.own FROM ann');
  expect((await waitForJob(cluster, 'own', isPaused)).ReasonOfStateChanged).toContain('denied');
});

test.each([
  ['PROPERTIES ("format" = "parquet")', {}, 'must be csv or json'],
  ['PROPERTIES ("max_batch_rowz" = "1")', {}, "does not support 'max_batch_rowz'"],
  ['PROPERTIES ("envelope" = "debezium")', {}, 'UNIQUE KEY'],
  ['COLUMNS (id, name = nothing)', {}, 'nothing'],
  ['', { kafka_partitions: '99' }, 'has no partition 99'],
  ['', { kafka_partitions: '0', kafka_offsets: '999999' }, 'out of range'],
  ['', { 'property.sasl.password': 'x' }, "does not support 'property.sasl.password'"],
  ['', { 'property.security.protocol': 'ssl', 'property.ssl.ca.location': 'FILE:ca.pem' }, 'reads no file'],
])('CREATE refuses %s %j', async (clauses, more, message) => {
  produce('refused', ['1']);
  await cluster.query('CREATE TABLE IF NOT EXISTS refused (id INT, name STRING)');
  await expect(
    cluster.query(`CREATE ROUTINE LOAD refused ON refused ${clauses} ${from('refused', more)}`),
  ).rejects.toThrow(message);
});
