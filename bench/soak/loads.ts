/** Every way to load rows. Each load has a label, and is sent until it is known to have finished. */
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { DeleteObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { messageOf } from '../../src/common/errors.ts';
import { BUCKET, OWNER } from '../../test/support/s3-server.ts';
import { put } from '../../test/support/stream-load.ts';
import { openDuckdb, quoted } from '../support/duckdb.ts';
import type { Actor, Client } from './actor.ts';
import { BATCH_SIZES, LEDGER_COLUMNS, type Ledger, type Row, selectBatch, TRIMMED } from './ledger.ts';
import type { Rig } from './rig.ts';

/** Older batches are deleted, so that the table stops growing. */
const KEPT_BATCHES = 100;
const POLL_MS = 200;

interface Load {
  rig: Rig;
  client: Client;
  batch: number;
  label: string;
  rows: Row[];
}

const csv = (rows: Row[]): string => rows.map((row) => row.join('\t')).join('\n');

const json = (rows: Row[]): string =>
  JSON.stringify(rows.map(([batch, n, cents, note]) => ({ batch, n, cents, note })));

const duckdb = await (await openDuckdb({ threads: '1' })).connect();

async function parquet({ rig, batch, label, rows }: Load): Promise<Buffer> {
  const path = join(rig.cluster.folder, `${label}.parquet`);
  await duckdb.run(`COPY (WITH numbers(n) AS (FROM range(${rows.length}))
    FROM (${selectBatch(batch, rows.length)}) AS named(${LEDGER_COLUMNS})) TO ${quoted(path)}`);
  return readFile(path).finally(() => rm(path));
}

async function stream({ client, label }: Load, format: string, body: string | Buffer): Promise<boolean> {
  const url = `${client.frontend.httpUrl}/api/bench/ledger/_stream_load`;
  const reply = await put(url, body, { label, format, columns: LEDGER_COLUMNS });
  if (reply.Status === 'Label Already Exists') return reply.ExistingJobStatus === 'FINISHED';
  if (reply.Status !== 'Success') throw new Error(reply.Message);
  return true;
}

/** False while an earlier attempt still holds the label. */
async function labelled(statement: Promise<unknown>): Promise<boolean> {
  try {
    await statement;
    return true;
  } catch (error) {
    const [, state] = /has already been used, relate to txn \[\d+\], which is (\w+)/.exec(messageOf(error)) ?? [];
    if (!state) throw error;
    return state === 'FINISHED';
  }
}

function insert({ client, label }: Load, source: string): Promise<boolean> {
  return labelled(client.rows(`INSERT INTO ledger WITH LABEL ${label} (${LEDGER_COLUMNS}) ${source}`));
}

async function fromBucket(
  { rig, label, rows }: Load,
  load: (uri: string, access: string) => Promise<boolean>,
): Promise<boolean> {
  const object = { Bucket: BUCKET, Key: `incoming/${label}.csv` };
  await rig.s3.client.send(new PutObjectCommand({ ...object, Body: csv(rows) }));
  const access = `"s3.endpoint" = "${rig.proxy.endpoint}", "use_path_style" = "true",
    "s3.access_key" = "${OWNER.accessKeyId}", "s3.secret_key" = "${OWNER.secretAccessKey}"`;
  const finished = await load(`"s3://${BUCKET}/${object.Key}"`, access);
  if (finished) await rig.s3.client.send(new DeleteObjectCommand(object));
  return finished;
}

async function broker({ client, label }: Load, uri: string, access: string): Promise<boolean> {
  const sql = `LOAD LABEL ${label} (DATA INFILE (${uri}) INTO TABLE ledger (${LEDGER_COLUMNS})) WITH S3 (${access})`;
  if (!(await labelled(client.rows(sql)))) return false;
  for (;;) {
    const job = (await client.rows(`SHOW LOAD WHERE LABEL = '${label}'`)).at(-1) ?? [];
    if (job.includes('FINISHED')) return true;
    if (job.includes('CANCELLED')) throw new Error(job.join(' '));
    await sleep(POLL_MS);
  }
}

const LOADS: Record<string, (load: Load) => Promise<boolean>> = {
  'Stream Load, CSV': (load) => stream(load, 'csv', csv(load.rows)),
  'Stream Load, gzipped JSON': (load) => stream(load, 'json', gzipSync(json(load.rows))),
  'Stream Load, Parquet': async (load) => stream(load, 'parquet', await parquet(load)),
  'INSERT VALUES': (load) =>
    insert(load, `VALUES ${load.rows.map(([batch, n, cents, note]) => `(${batch}, ${n}, ${cents}, '${note}')`)}`),
  'INSERT SELECT': (load) => insert(load, selectBatch(load.batch, load.rows.length)),
  'INSERT from S3()': (load) =>
    fromBucket(load, (uri, access) => insert(load, `SELECT * FROM S3("uri" = ${uri}, ${access})`)),
  'Broker Load': (load) => fromBucket(load, (uri, access) => broker(load, uri, access)),
};

export function loadBatch(actor: Actor, ledger: Ledger): Promise<void> {
  const [kind, load] = actor.pick(Object.entries(LOADS));
  return ledger.add(actor.pick(BATCH_SIZES), (batch, rows) =>
    actor.insist(kind, (client) => load({ rig: actor.run.rig, client, batch, label: `batch_${batch}`, rows })),
  );
}

/** Trims one batch, and deletes the oldest. */
export async function deleteRows(actor: Actor, ledger: Ledger): Promise<void> {
  const remove = (condition: string) => () =>
    actor.insist('DELETE', (client) => client.rows(`DELETE FROM ledger WHERE ${condition}`));
  const trimmed = actor.pick(ledger.settled('whole'));
  if (trimmed !== undefined) await ledger.change([trimmed], 'trimmed', remove(`batch = ${trimmed} AND ${TRIMMED}`));
  const oldest = ledger.settled('whole', 'trimmed').slice(0, -KEPT_BATCHES);
  if (oldest.length > 0) await ledger.change(oldest, 'absent', remove(`batch IN (${oldest})`));
}
