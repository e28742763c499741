/** The noisy neighbours that move data rather than compute: each kind of load, and a large result. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PutObjectCommand } from '@aws-sdk/client-s3';
import { BUCKET, OWNER, s3Client } from '../../test/support/s3-server.ts';
import { startStore } from '../cache/rig.ts';
import { createEvents, eventsCsv } from '../load/events.ts';
import { openDuckdb, quoted } from '../support/duckdb.ts';
import { type Client, startBatch } from './load.ts';
import type { Batch, Rig } from './rig.ts';

const FILE_ROWS = 500_000;
const VALUES_ROWS = 10_000;
const CLIENTS = 2;
const TEN_MILLION_ROWS =
  'SELECT * FROM events UNION ALL SELECT * FROM events UNION ALL SELECT * FROM events WHERE id < 2000000';

/** Makes the table that the loads fill, the files that they read, and the user that the programs log in as. */
export async function prepareNeighbours(rig: Rig): Promise<void> {
  await rig.run([createEvents('sink'), 'CREATE USER mover', 'GRANT ADMIN_PRIV ON *.*.* TO mover']);
  const rows = `read_parquet(${quoted((await eventsCsv(FILE_ROWS)).replace(/csv$/, 'parquet'))})`;
  const row = `format('({}, ''{}'', {}, ''{}'', {}, ''{}'')', id, "at", user_id, region, amount, page)`;
  const insert = `SELECT 'INSERT INTO sink VALUES ' || string_agg(${row}) FROM (FROM ${rows} LIMIT ${VALUES_ROWS})`;
  const instance = await openDuckdb();
  await (await instance.connect()).run(`
    COPY (FROM ${rows}) TO ${quoted(fileOf(rig, 'csv'))} (HEADER false);
    COPY (FROM ${rows}) TO ${quoted(fileOf(rig, 'json'))};
    COPY (FROM ${rows}) TO ${quoted(fileOf(rig, 'parquet'))};
    COPY (${insert}) TO ${quoted(fileOf(rig, 'sql'))} (FORMAT csv, HEADER false, QUOTE '')`);
  instance.closeSync();
}

const fileOf = (rig: Rig, extension: string): string => join(rig.cluster.folder, `rows.${extension}`);

/** Real clients have machines of their own, so these get only CPU time that is left over. */
function repeatCommand(script: (rig: Rig) => string): Batch {
  return async (rig, group) => {
    await rig.run([
      `SET PROPERTY FOR 'mover' 'default_compute_group' = '${rig.computeGroup}'`,
      `SET PROPERTY FOR 'mover' 'default_workload_group' = '${group}'`,
    ]);
    // A process group, to end it by. With a session of its own, Linux would give it as much CPU as the whole cluster.
    const job = `set -m; (while ${script(rig)}; do :; done) & set +m; trap 'kill -- -$!' TERM; wait`;
    const loops = Array.from({ length: CLIENTS }, () =>
      spawn('chrt', ['--idle', '0', 'bash', '-c', job], { stdio: ['ignore', 'ignore', 'inherit'] }),
    );
    return async () => {
      const running = loops.filter(({ exitCode }) => exitCode === null);
      for (const loop of running) loop.kill();
      await Promise.all(running.map((loop) => once(loop, 'exit')));
      await rig.run([`SET PROPERTY FOR 'mover' 'default_workload_group' = 'normal'`]);
      if (running.length < CLIENTS) throw new Error(`This failed: ${script(rig)}`);
    };
  };
}

function streamLoad(format: string, header = 'column_separator: ,'): Batch {
  return repeatCommand((rig) => {
    const url = `${rig.cluster.frontend.httpUrl}/api/bench/sink/_stream_load`;
    const options = `-sS --noproxy '*' --location-trusted -u mover: -H 'format: ${format}' -H '${header}'`;
    return `curl ${options} -T '${fileOf(rig, format)}' ${url} | grep -q Success`;
  });
}

function mariadb(input: (rig: Rig) => string): Batch {
  return repeatCommand(
    (rig) =>
      `mariadb --no-defaults -h127.0.0.1 -P${rig.cluster.frontend.queryPort} -umover --quick bench ${input(rig)}`,
  );
}

/** `load` reads the CSV file from a real S3, given its address and the properties that reach it. */
function fromBucket(load: (client: Client, uri: string, access: string) => Promise<unknown>): Batch {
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

export const NEIGHBOURS: Record<string, { title: string; batch: Batch }> = {
  csv: { title: 'Stream Load of CSV', batch: streamLoad('csv') },
  json: { title: 'Stream Load of JSON', batch: streamLoad('json', 'read_json_by_line: true') },
  parquet: { title: 'Stream Load of Parquet', batch: streamLoad('parquet', 'comment: none') },
  broker: { title: 'Broker Load', batch: fromBucket(brokerLoad) },
  s3: {
    title: '`INSERT` from `S3()`',
    batch: fromBucket((client, uri, access) =>
      client.query(`INSERT INTO sink SELECT * FROM S3("uri" = "${uri}", "column_separator" = ",", ${access})`),
    ),
  },
  values: { title: '`INSERT` of 10,000 rows of values', batch: mariadb((rig) => `< '${fileOf(rig, 'sql')}'`) },
  result: { title: 'Results of 10 million rows', batch: mariadb(() => `-e '${TEN_MILLION_ROWS}'`) },
};
