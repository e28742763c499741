/** The noisy neighbours: heavy queries, each kind of load, large results, compaction and floods of statements. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PutObjectCommand } from '@aws-sdk/client-s3';
import { slices } from '../../src/common/lists.ts';
import { fromKafka, hasRead, jobRow, waitForJob } from '../../test/support/kafka/jobs.ts';
import { StandInBroker } from '../../test/support/kafka/stand-in.ts';
import { BUCKET, OWNER, s3Client } from '../../test/support/s3-server.ts';
import { startStore } from '../cache/rig.ts';
import { createEvents as createSink, eventsCsv } from '../load/events.ts';
import { openDuckdb, quoted } from '../support/duckdb.ts';
import { createEvents, EVENT_ROWS, HEAVY_QUERIES } from './data.ts';
import { type Client, startBatch } from './load.ts';
import type { Rig, StartWork } from './rig.ts';

export interface Neighbour {
  title: string;
  /** Its work is mostly the FE's, and its speed is counted in statements. */
  isFlood?: boolean;
  /** Makes what it alone needs. */
  prepare?(rig: Rig): Promise<unknown>;
  start: StartWork;
}

const FILE_ROWS = 500_000;
const CLIENTS = 2;
const LISTED_TABLES = 200;

const times = (count: number, item: (n: number) => string): string[] =>
  Array.from({ length: count }, (_, n) => item(n));

/** Makes the tables, the files that the loads read, and the user that the programs log in as. */
export async function prepareNeighbours(rig: Rig, names: readonly string[], scale: number): Promise<void> {
  await rig.run([
    ...createEvents('events', Math.round(EVENT_ROWS * scale)),
    'SELECT * FROM events ORDER BY amount, parent LIMIT 1',
  ]);
  await rig.run([createSink('sink'), 'CREATE USER mover', 'GRANT ADMIN_PRIV ON *.*.* TO mover']);
  const rows = `read_parquet(${quoted((await eventsCsv(FILE_ROWS)).replace(/csv$/, 'parquet'))})`;
  const copy = (extension: string, count: number, options = ''): string =>
    `COPY (FROM ${rows} LIMIT ${Math.round(count)}) TO ${quoted(fileOf(rig, extension))} ${options};`;
  const instance = await openDuckdb();
  await (await instance.connect()).run(
    copy('csv', FILE_ROWS * scale, '(HEADER false)') +
      copy('small.csv', 100, '(HEADER false)') +
      copy('json', FILE_ROWS * scale) +
      copy('parquet', FILE_ROWS * scale),
  );
  instance.closeSync();
  for (const name of names) await NEIGHBOURS[name]?.prepare?.(rig);
}

const fileOf = (rig: Rig, extension: string): string => join(rig.cluster.folder, `rows.${extension}`);

/** Real clients have machines of their own, so these get only CPU time that is left over. */
function repeatCommand(script: (rig: Rig) => string, clients = CLIENTS): StartWork {
  return async (rig, group) => {
    await rig.run([
      `SET PROPERTY FOR 'mover' 'default_compute_group' = '${rig.computeGroup}'`,
      `SET PROPERTY FOR 'mover' 'default_workload_group' = '${group}'`,
    ]);
    // A process group, to end it by. With a session of its own, Linux would give it as much CPU as the whole cluster.
    const job = `set -m; (while ${script(rig)}; do :; done) & set +m; trap 'kill -- -$!' TERM; wait`;
    const loops = Array.from({ length: clients }, () =>
      spawn('chrt', ['--idle', '0', 'bash', '-c', job], { stdio: ['ignore', 'ignore', 'inherit'] }),
    );
    return async () => {
      const running = loops.filter(({ exitCode }) => exitCode === null);
      for (const loop of running) loop.kill();
      await Promise.all(running.map((loop) => once(loop, 'exit')));
      await rig.run([`SET PROPERTY FOR 'mover' 'default_workload_group' = 'normal'`]);
      if (running.length < clients) throw new Error(`This failed: ${script(rig)}`);
    };
  };
}

/** One curl sends the file `count` times. */
function streamLoad(extension: string, header: string, { count = 1, clients = CLIENTS } = {}): StartWork {
  const script = (rig: Rig): string => {
    const url = `${rig.cluster.frontend.httpUrl}/api/bench/sink/_stream_load`;
    const format = extension.replace(/.*\./, '');
    const options = `-sS --noproxy '*' --location-trusted -u mover: -H 'format: ${format}' -H '${header}'`;
    return `curl ${options} ${`-T '${fileOf(rig, extension)}' ${url} `.repeat(count)}| grep Success > /dev/null`;
  };
  return repeatCommand(script, clients);
}

const login = (rig: Rig): string => `--no-defaults -h127.0.0.1 -P${rig.cluster.frontend.queryPort} -umover`;

/** Each client sends `statements`, again and again. */
function script(name: string, statements: () => string[], clients = CLIENTS): Pick<Neighbour, 'prepare' | 'start'> {
  return {
    prepare: (rig) => writeFile(fileOf(rig, name), `${statements().join(';\n')};\n`),
    start: repeatCommand((rig) => `mariadb ${login(rig)} --quick --raw bench < '${fileOf(rig, name)}'`, clients),
  };
}

function flood(connections: number, sql: string): StartWork {
  const options = `--create-schema=bench --concurrency=${connections} --number-of-queries=1000000000`;
  return repeatCommand((rig) => `mariadb-slap ${login(rig)} ${options} --query="${sql}"`, 1);
}

const insertOf = (rows: number, page: string): string =>
  `INSERT INTO sink VALUES ${times(rows, (n) => `(${n}, '2024-01-01 00:00:00', ${n % 977}, 'north', ${n}.25, '${page}${n}')`)}`;

/** `load` reads the CSV file from a real S3, given its address and the properties that reach it. */
function fromBucket(load: (client: Client, uri: string, access: string) => Promise<unknown>): StartWork {
  return async (rig, group) => {
    const store = await startStore(true);
    const s3 = s3Client(store.endpoint);
    await s3.send(new PutObjectCommand({ Bucket: BUCKET, Key: 'rows.csv', Body: await readFile(fileOf(rig, 'csv')) }));
    s3.destroy();
    const access = `"s3.endpoint" = "${store.endpoint}", "use_path_style" = "true",
      "s3.access_key" = "${OWNER.accessKeyId}", "s3.secret_key" = "${OWNER.secretAccessKey}"`;
    const connect = async (): Promise<Client> => {
      const client = await rig.connectTo(group)();
      return { ...client, query: (uri) => load(client, uri, access) };
    };
    const stop = await startBatch(connect, Array(CLIENTS).fill(`s3://${BUCKET}/rows.csv`));
    return async () => {
      stop();
      await rig.run(['CANCEL LOAD WHERE LABEL LIKE "%"']).catch(() => {});
      await store.stop();
    };
  };
}

let labels = 0;

async function brokerLoad(client: Client, uri: string, access: string): Promise<void> {
  const label = `load_${++labels}`;
  await client.query(
    `LOAD LABEL ${label} (DATA INFILE ("${uri}") INTO TABLE sink COLUMNS TERMINATED BY ",") WITH S3 (${access})`,
  );
  for (let state = ''; !state.includes('"FINISHED"'); await sleep(100)) {
    state = JSON.stringify(await client.query(`SHOW LOAD WHERE LABEL = "${label}"`));
    if (state.includes('"CANCELLED"')) throw new Error(`The load failed: ${state}`);
  }
}

async function createListedTables(rig: Rig): Promise<void> {
  const columns = times(25, (n) => `column_${n} INT`);
  await rig.run(['CREATE DATABASE listed', ...times(LISTED_TABLES, (n) => `CREATE TABLE listed.t${n} (${columns})`)]);
}

/** Loads one backlog again and again, so that no producer competes for the cores. */
const routineLoad: StartWork = async (rig, group) => {
  const broker = await StandInBroker.start();
  await broker.createTopic('events');
  const lines = (await readFile(fileOf(rig, 'json'), 'utf8')).trimEnd().split('\n');
  for (const batch of slices(lines, 1000)) await broker.append('events', batch, { codec: 'lz4' });
  const properties = `PROPERTIES ('format' = 'json', 'workload_group' = '${group}')`;
  await rig.run([`CREATE ROUTINE LOAD feed ON sink ${properties} ${fromKafka(broker.address(), 'events')}`]);
  const rewind = "ALTER ROUTINE LOAD FOR feed FROM KAFKA ('property.kafka_default_offsets' = 'OFFSET_BEGINNING')";
  let isStopped = false;
  const repeating = (async () => {
    for (let rounds = 1; !isStopped; await sleep(100)) {
      if (!hasRead(rounds * lines.length)(await jobRow(rig.cluster, 'feed'))) continue;
      await rig.run(['PAUSE ROUTINE LOAD FOR feed', rewind, 'RESUME ROUTINE LOAD FOR feed']);
      rounds++;
    }
  })();
  await waitForJob(rig.cluster, 'feed', hasRead(1));
  return async () => {
    isStopped = true;
    await repeating.then(() => rig.run(['STOP ROUTINE LOAD FOR feed'])).finally(() => broker.stop());
  };
};

export const NEIGHBOURS: Record<string, Neighbour> = {
  heavy: {
    title: 'Heavy queries from 8 clients',
    start: (rig, group) => startBatch(rig.connectTo(group), HEAVY_QUERIES),
  },
  csv: { title: 'Stream Load of CSV', start: streamLoad('csv', 'column_separator: ,') },
  json: { title: 'Stream Load of JSON', start: streamLoad('json', 'read_json_by_line: true') },
  parquet: { title: 'Stream Load of Parquet', start: streamLoad('parquet', 'comment: none') },
  infile: {
    title: '`LOAD DATA LOCAL`',
    start: repeatCommand((rig) => {
      const load = `LOAD DATA LOCAL INFILE '${fileOf(rig, 'csv')}' INTO TABLE sink FIELDS TERMINATED BY ','`;
      return `mariadb ${login(rig)} --local-infile bench -e "${load}"`;
    }),
  },
  broker: { title: 'Broker Load', start: fromBucket(brokerLoad) },
  s3: {
    title: '`INSERT` from `S3()`',
    start: fromBucket((client, uri, access) =>
      client.query(`INSERT INTO sink SELECT * FROM S3("uri" = "${uri}", "column_separator" = ",", ${access})`),
    ),
  },
  routine: { title: 'Routine Load', start: routineLoad },
  result: {
    title: 'Results of millions of rows',
    ...script('result.sql', () => ['SELECT * FROM events UNION ALL SELECT * FROM events']),
  },
  compaction: {
    title: 'Compaction',
    prepare: (rig) => rig.run(['CREATE TABLE merged LIKE events']),
    start: repeatCommand((rig) => {
      const inserts = times(4, (n) => `INSERT INTO merged SELECT * FROM events WHERE id % 16 = ${n};`).join(' ');
      return `mariadb ${login(rig)} bench -e 'TRUNCATE TABLE merged; ${inserts} ADMIN COMPACT TABLE merged'`;
    }, 1),
  },
  'small-loads': {
    title: 'Stream Loads of 100 rows from 8 clients',
    isFlood: true,
    start: streamLoad('small.csv', 'column_separator: ,', { count: 100, clients: 8 }),
  },
  'small-inserts': {
    title: '`INSERT`s of one row from 64 connections',
    isFlood: true,
    start: flood(64, insertOf(1, '/products/item-')),
  },
  values: {
    title: '`INSERT`s of 5,000 rows with escapes',
    isFlood: true,
    ...script('values.sql', () => times(20, () => insertOf(5000, String.raw`it\'s\t`))),
  },
  'in-lists': {
    title: '`IN` lists of 90,000 values',
    isFlood: true,
    ...script('lists.sql', () =>
      times(
        10,
        (k) => `SELECT COUNT(*) FROM accounts WHERE id IN (${times(90_000, (n) => `${(n * 7919 + k) % 99_991}`)})`,
      ),
    ),
  },
  'select-1': { title: '`SELECT 1` from 100 connections', isFlood: true, start: flood(100, 'SELECT 1') },
  listings: {
    title: 'Scans of `information_schema.columns`',
    isFlood: true,
    prepare: createListedTables,
    start: flood(4, 'SELECT table_name, column_name, data_type FROM information_schema.columns ORDER BY 2, 1'),
  },
};
