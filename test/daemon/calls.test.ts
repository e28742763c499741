import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { BulkheadError } from '../../src/common/errors.ts';
import { createLogger } from '../../src/common/log.ts';
import { RpcClient } from '../../src/common/rpc/client.ts';
import { serveFragments } from '../../src/common/rpc/fragment-service.ts';
import { RpcServer } from '../../src/common/rpc/server.ts';
import { CHANNEL_OPTIONS } from '../../src/common/rpc/wire.ts';
import { Fragment, FragmentStats } from '../../src/generated/fragment.ts';
import { LoadCoordinatorService, RegisterFileRequest } from '../../src/generated/load.ts';
import { waitFor } from '../support/wait.ts';

let client: RpcClient;
let server: RpcServer;
let port: number;
let resumed: Promise<void>;
let calls: { fragment: Fragment; signal: AbortSignal; sent: number }[];

async function listen(wanted) {
  server = new RpcServer('token', createLogger('be', 'silent'));
  serveFragments(server, async (fragment, replies) => {
    const { queryId } = fragment;
    const call = { fragment, signal: replies.signal, sent: 0 };
    calls.push(call);
    do {
      call.sent++;
      await replies.send({ rows: { data: Buffer.from(queryId), rowCount: 1, nextSequenceId: 0 } });
    } while (queryId === 'endless' && !call.signal.aborted);
    for (let n = 0; queryId === 'long' && n < 24; n++)
      await replies.send({ rows: { data: Buffer.alloc(100_000, `${n % 10}`), rowCount: 1, nextSequenceId: 0 } });
    if (queryId === 'fails') throw new BulkheadError('INVALID', 'It failed');
    if (queryId === 'waits') await resumed;
    if (queryId === 'hangs' && !call.signal.aborted)
      await new Promise((end) => replies.signal.addEventListener('abort', end));
    await replies.send({ stats: FragmentStats.create() });
  });
  port = await server.listen('127.0.0.1', wanted);
}

const start = (queryId) => client.runFragment(`127.0.0.1:${port}`, Fragment.create({ queryId }));

async function run(queryId) {
  let text = '';
  for await (const { rows } of start(queryId)) text += rows?.data ?? '';
  return text;
}

beforeEach(async () => {
  calls = [];
  client = new RpcClient('token');
  await listen(0);
});

afterEach(async () => {
  client.close();
  await server.close();
});

test('fragments at once get their own replies, short or long', async () => {
  const ids = ['a', 'b'.repeat(200_000), 'c', 'd'.repeat(9000)];
  expect(await Promise.all(ids.map(run))).toEqual(ids);
});

test('a reader that stalls holds back its own fragment and no other', async () => {
  const stalled = start('endless');
  await stalled.next();
  for (const id of ['a', 'b', 'c']) expect(await run(id)).toBe(id);
  expect(calls[0].sent).toBe(2);
  await stalled.return();
  await waitFor('the cancellation', () => calls[0].signal.aborted);
});

test('a long result arrives whole from a BE that waits for each piece to be taken', async () => {
  const pieces = Array.from({ length: 24 }, (_, n) => `${n % 10}`.repeat(100_000));
  expect((await run('long')) === `long${pieces.join('')}`).toBe(true);
});

test("parts that recur are kept, senders' too, and arrive whole even when the stream is full", async () => {
  const objectsOf = (count, name) => Array.from({ length: count }, (_, n) => ({ key: `${name}${n}`.padEnd(2000) }));
  const tables = [{ columns: [{ name: 'c' }], objects: objectsOf(3, 'old') }];
  const part = { nodes: [{ scan: { table: 7 } }], tables };
  const first = Fragment.create({ ...part, exchanges: [{ senders: [{ address: 'peer', fragment: part }] }] });
  const [table] = first.tables;
  const [added] = Fragment.create({ tables: [{ objects: objectsOf(1500, 'new') }] }).tables;
  const later = { ...first, tables: [{ ...table, objects: [table.objects[2], ...added.objects, table.objects[0]] }] };
  const fragments = [first, first, first, later, later, later];
  for (const fragment of fragments) for await (const _ of client.runFragment(`127.0.0.1:${port}`, fragment));
  const arrived = calls.map(({ fragment }) => fragment);
  expect(arrived).toEqual(fragments);
  expect(arrived[5].nodes).toBe(arrived[1].nodes);
  expect(arrived[5].tables[0].objects[0]).toBe(arrived[1].tables[0].objects[2]);
  expect(arrived[5].exchanges[0].senders[0].fragment.nodes).toBe(arrived[1].exchanges[0].senders[0].fragment.nodes);
});

test('nothing of a fragment that failed or was left unread reaches the next', async () => {
  await expect(run('fails')).rejects.toThrow('It failed');
  expect(await run('a')).toBe('a');
  for await (const _ of start('hangs')) break;
  await waitFor('the cancellation', () => calls.at(-1).signal.aborted);
  expect(await run('b')).toBe('b');
});

test('idle streams do not hold up a server that closes, and a restarted one is reached', async () => {
  await run('a');
  await server.close(3_600_000);
  await listen(port);
  expect(await run('b')).toBe('b');
});

test('a running call outlives its connection being given up, and the ping after that', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  let resume = () => {};
  resumed = new Promise((resolve) => {
    resume = resolve;
  });
  const replies = start('waits');
  await replies.next();
  client.close();
  await run('a');
  await vi.advanceTimersByTimeAsync(CHANNEL_OPTIONS['grpc.keepalive_time_ms']);
  expect(await run('a')).toBe('a');
  resume();
  expect((await replies.next()).value.stats).toBeDefined();
});

test('a call to a server that is still starting waits for its handler', async () => {
  const starting = new RpcServer('token', createLogger('fe', 'silent'));
  onTestFinished(() => starting.close());
  let open: () => void;
  const ready = new Promise<void>((resolve) => {
    open = resolve;
  });
  const address = `127.0.0.1:${await starting.listen('127.0.0.1', 0, { ready })}`;
  const reply = client.call(address, LoadCoordinatorService.registerFile, RegisterFileRequest.create({ writeId: 'w' }));
  // Whole calls to another server, in which time this one would have been refused.
  for (const id of ['a', 'b', 'c']) await run(id);
  starting.unary(LoadCoordinatorService.registerFile, ({ writeId }) => ({ key: writeId }));
  open();
  expect(await reply).toEqual({ key: 'w' });
});
