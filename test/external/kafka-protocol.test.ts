/** Routine Load against a stand-in made of Kafka's own protocol classes. No real broker runs here. */
import { readFileSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startCluster, type TestCluster } from '../support/cluster.ts';
import { fromKafka, hasRead, isPaused, jobRow, waitForJob } from '../support/kafka/jobs.ts';
import { KAFKA_LOGIN, StandInBroker } from '../support/kafka/stand-in.ts';
import { waitFor } from '../support/wait.ts';

let cluster: TestCluster;
let broker: StandInBroker;

const idsIn = async (table: string) =>
  (await cluster.query(`SELECT id FROM k.${table} ORDER BY id`)).map(({ id }) => id);

function load(name: string, more: Record<string, string> = {}, address = broker.address(), topic = name) {
  return cluster.query(
    `CREATE TABLE IF NOT EXISTS k.${name} (id INT); CREATE ROUTINE LOAD k.${name} ON ${name} ${fromKafka(address, topic, more)}`,
  );
}

beforeAll(async () => {
  [cluster, broker] = await Promise.all([startCluster(), StandInBroker.start()]);
  await cluster.query('CREATE DATABASE k');
});

afterAll(() => Promise.all([cluster?.stop(), broker?.stop()]));

test("it reads Java's codecs, from inside a batch, and across fetches that are cut short", async () => {
  const codecs = ['gzip', 'snappy', 'lz4', 'zstd', 'none', 'none', 'none'];
  for (const [place, codec] of codecs.entries()) {
    await broker.append('codecs', [...Array.from({ length: 29_999 }, (_, n) => `${place * 30_000 + n}`), null], {
      codec,
    });
  }
  await load('codecs', { kafka_partitions: '0', kafka_offsets: '7' });
  await waitForJob(cluster, 'k.codecs', (row) => row.Progress === '{"0":"209999"}');
  const [found] = await cluster.query(
    'SELECT COUNT(*) AS n, COUNT(DISTINCT id) AS ids, MIN(id) AS least FROM k.codecs',
  );
  expect(found).toEqual({ n: 209_986, ids: 209_986, least: 7 });
});

test('it reads only committed messages, and waits at an open transaction', async () => {
  const [append, end] = [
    (producer: number, value: string) => broker.append('txn', [value], { producer }),
    (producer: number, how: string) => broker.command(`${how} txn 0 ${producer}`),
  ];
  await Promise.all([
    append(1, '-1'),
    append(2, '1'),
    end(1, 'ABORT'),
    append(1, '-2'),
    append(-1, '2'),
    end(1, 'ABORT'),
  ]);
  await Promise.all([append(1, '3'), end(2, 'COMMIT'), end(1, 'COMMIT'), append(1, '-3'), append(-1, '4')]);
  await load('txn');
  await waitForJob(cluster, 'k.txn', hasRead(3));
  expect(await idsIn('txn')).toEqual([1, 2, 3]);
  await end(1, 'ABORT');
  await waitForJob(cluster, 'k.txn', (row) => row.Progress === '{"0":"11"}');
  expect(await idsIn('txn')).toEqual([1, 2, 3, 4]);
});

test('it starts at a time, in its zone, and reads a new partition from its beginning', async () => {
  await broker.append('grown', ['1'], { timeMs: Date.parse('2024-01-01T01:59:59Z') });
  await broker.append('grown', ['2'], { timeMs: Date.parse('2024-01-01T02:00:00Z') });
  await cluster.query("SET time_zone = 'Asia/Shanghai'");
  await load('grown', { 'property.kafka_default_offsets': '2024-01-01 10:00:00' });
  await broker.append('grown', ['3'], { partition: 2, timeMs: 0 });
  await waitForJob(cluster, 'k.grown', hasRead(2));
  expect(await idsIn('grown')).toEqual([2, 3]);
});

test('offsets that have expired, and a topic made anew, pause it', async () => {
  await broker.createTopic('expired');
  await load('expired');
  await cluster.query('PAUSE ROUTINE LOAD FOR k.expired');
  await Promise.all([
    broker.append('expired', ['1', '2']),
    broker.append('expired', ['3']),
    broker.command('expire expired 0 2'),
  ]);
  await cluster.query('RESUME ROUTINE LOAD FOR k.expired');
  expect((await waitForJob(cluster, 'k.expired', isPaused)).ReasonOfStateChanged).toMatch(
    /Offset 0 is out of range.*no longer has it/,
  );
  await cluster.query(`ALTER ROUTINE LOAD FOR k.expired FROM KAFKA ("kafka_partitions" = "0", "kafka_offsets" = "OFFSET_BEGINNING");
    RESUME ROUTINE LOAD FOR k.expired`);
  await waitForJob(cluster, 'k.expired', hasRead(1));
  expect(await idsIn('expired')).toEqual([3]);
  await broker.command('renew expired 0');
  expect((await waitForJob(cluster, 'k.expired', isPaused)).ReasonOfStateChanged).toMatch(
    /Offset 3 is out of range.*ends at 0/,
  );
});

test('TLS checks the broker, and can show a certificate', async () => {
  await broker.append('secure', ['1']);
  const tls = {
    'property.security.protocol': 'SSL',
    'property.ssl.certificate.pem': broker.pem('cert'),
    'property.ssl.key.pem': broker.pem('key'),
  };
  await expect(load('secure', tls, broker.address('SSL'))).rejects.toThrow(/self.signed/);
  await expect(load('absent')).rejects.toThrow(/Cannot read topic 'absent'.*Unknown topic/i);
  await load('secure', { ...tls, 'property.ssl.ca.pem': broker.pem('cert') }, broker.address('SSL'));
  await waitForJob(cluster, 'k.secure', hasRead(1));
});

test.each(['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'])('SASL %s logs in, or says why not', async (mechanism) => {
  const name = mechanism.replaceAll('-', '');
  const login = (password: string) => ({
    'property.security.protocol': 'SASL_SSL',
    'property.ssl.ca.pem': broker.pem('cert'),
    'property.sasl.mechanism': mechanism,
    'property.sasl.username': KAFKA_LOGIN.user,
    'property.sasl.password': password,
  });
  await expect(load(name, login('wrong'), broker.address('SASL_SSL'), 'secure')).rejects.toThrow(
    /authentication failed/i,
  );
  await load(name, login(KAFKA_LOGIN.password), broker.address('SASL_SSL'), 'secure');
  await waitForJob(cluster, `k.${name}`, hasRead(1));
});

test('secrets are never shown or stored in the clear, nor sent to another broker', async () => {
  const shown =
    await cluster.query(`SELECT * FROM information_schema.routine_load_jobs; SELECT * FROM information_schema.audit_log;
    SHOW CREATE ROUTINE LOAD k.PLAIN; SHOW CREATE ROUTINE LOAD k.secure`);
  const folder = join(cluster.folder, 'fe-1');
  const files = (await readdir(folder, { recursive: true, withFileTypes: true })).filter((entry) => entry.isFile());
  const texts = [
    JSON.stringify(shown),
    ...files.map((file) => readFileSync(join(file.parentPath, file.name), 'latin1')),
  ];
  for (const secret of [KAFKA_LOGIN.password, broker.pem('key').split('\n')[1] as string]) {
    expect(texts.filter((text) => text.includes(secret))).toEqual([]);
  }
  await cluster.query('PAUSE ROUTINE LOAD FOR k.PLAIN');
  const move = `ALTER ROUTINE LOAD FOR k.PLAIN FROM KAFKA ("kafka_broker_list" = "${broker.address()}")`;
  await expect(cluster.query(move)).rejects.toThrow("Give 'property.sasl.password' again");
});

test('it resumes by itself after an outage and a restart', async () => {
  await broker.kill();
  expect((await waitForJob(cluster, 'k.txn', (row) => row.State === 'NEED_SCHEDULE')).ReasonOfStateChanged).toContain(
    'Cannot read topic',
  );
  await cluster.frontend.kill();
  await Promise.all([broker.append('txn', ['5']), broker.append('secure', ['2'])]);
  await Promise.all([cluster.frontend.start(), broker.restart()]);
  await waitFor('the rows', async () => (await idsIn('txn')).length === 5 && (await idsIn('SCRAMSHA512')).length === 2);
  expect(await jobRow(cluster, 'k.txn')).toMatchObject({ State: 'RUNNING', ReasonOfStateChanged: '' });
});
