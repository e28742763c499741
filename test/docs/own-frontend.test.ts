/** A coordinator written from docs/grpc.md and proto/ alone. Only the code that starts its BEs knows Bulkhead. */
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { credentials, loadPackageDefinition, Metadata } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Backends, TOKEN } from '../daemon/support.ts';
import { openPlainEngine } from '../oracle/plain-engine.ts';
import { textOf } from './pages.ts';

const PAGE = textOf('docs/grpc.md');
const [VIEW, FRAGMENT] = [...PAGE.matchAll(/```json\n(.*?)```/gs)].map(([, json]) => JSON.parse(json));
const options = { includeDirs: ['proto'], keepCase: true, longs: Number, enums: String };
const { bulkhead } = loadPackageDefinition(loadSync('backend.proto', options));
const metadata = Metadata.fromHttp2Headers({ authorization: `Bearer ${TOKEN}` });

let processes: Backends;
let addresses: string[];
let clients = [];

beforeAll(async () => {
  processes = await Backends.create();
  const started = await Promise.all([1, 2].map(() => processes.start({ joined: false })));
  addresses = started.map(({ address }) => address);
  clients = addresses.map((address) => new bulkhead.Backend(address, credentials.createInsecure()));

  const store = join(processes.folder, 'store');
  const [object] = FRAGMENT.tables[0].objects;
  const engine = await openPlainEngine();
  const rows = `SELECT range id, IF(range % 4 = 0, 'east', 'west') region FROM range(${object.row_counts[0]})`;
  await engine.connection.run(`COPY (${rows}) TO '${join(store, object.key)}'`);
  engine.close();
  object.size_bytes = (await stat(join(store, object.key))).size;

  for (const [index, client] of clients.entries()) {
    const view = { ...VIEW, storage_url: pathToFileURL(store).href, backend_id: index + 1 };
    const report = await promisify(client.Heartbeat.bind(client))(view, metadata);
    expect(PAGE).toContain(`(now ${report.protocol_version})`);
  }
});

afterAll(() => {
  for (const client of clients) client.close();
  return processes.stop();
});

/** Reads packets whose cells are all short and not NULL. */
function rowsOf(data: Buffer): string[][] {
  const rows = [];
  for (let at = 0; at < data.length; ) {
    const end = at + 4 + data.readUIntLE(at, 3);
    rows.push([]);
    for (at += 4; at < end; at += 1 + data[at]) rows.at(-1).push(data.toString('utf8', at + 1, at + 1 + data[at]));
  }
  return rows;
}

async function run(...fragments: object[]): Promise<string[][]> {
  const stream = clients[0].RunFragments(metadata);
  stream.write({ requests: fragments.map((fragment, index) => ({ call: index + 1, fragment })) });
  const answers = (await stream.end().toArray()).flatMap((message) => message.answers);
  for (const { failure } of answers) if (failure) throw failure;
  expect(answers.filter(({ reply }) => reply.stats)).toHaveLength(fragments.length);
  return answers.flatMap(({ reply }) => (reply.rows ? rowsOf(reply.rows.data) : []));
}

test("runs the page's fragment, and another on the same stream", async () => {
  const answer = [
    ['east', '2500'],
    ['west', '7500'],
  ];
  expect(await run(FRAGMENT, FRAGMENT)).toEqual([...answer, ...answer]);
});

test('counts on two BEs, and merges on one', async () => {
  const [key, count] = FRAGMENT.result_types;
  const [, { aggregate }, sort] = FRAGMENT.nodes;
  const sum = { function: 'sum', arguments: [{ terms: [{ op: 'COLUMN', type: count, column: 1 }] }], type: count };
  const fragment = { ...FRAGMENT, nodes: FRAGMENT.nodes.slice(0, 2), output: 'BLOCKS' };
  const root = {
    ...FRAGMENT,
    tables: [],
    exchanges: [{ types: [key, count], senders: ['', addresses[1]].map((address) => ({ address, fragment })) }],
    nodes: [{ receive: { exchange: 0 } }, { aggregate: { ...aggregate, measures: [sum] }, inputs: [0] }, sort],
  };
  expect(await run(root)).toEqual([
    ['east', '5000'],
    ['west', '15000'],
  ]);
});

test('is held to the limits of the workload groups that it has sent', async () => {
  const [group] = VIEW.workload.groups;
  expect(await run({ ...FRAGMENT, workload_group: 'other' })).toHaveLength(2);
  const limits = { big_query_scan_rows: 10 };
  const workload = { revision: 2, groups: [group, { id: 2, name: 'other', limits }] };
  const storage_url = pathToFileURL(join(processes.folder, 'store')).href;
  await promisify(clients[0].Heartbeat.bind(clients[0]))({ ...VIEW, storage_url, workload }, metadata);
  const refusal = await run({ ...FRAGMENT, workload_group: 'other' }).catch((failure) => failure);
  expect(refusal.code).toBe('LIMIT_EXCEEDED');
});
