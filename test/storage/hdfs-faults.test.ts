/** Faults that real Hadoop does not show on demand, against a stand-in that answers as each test scripts it. */
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, afterEach, expect, test } from 'vitest';
import { type HdfsLocation, HdfsStore } from '../../src/storage/hdfs/hdfs-store.ts';
import { PIECE_BYTES, type TransferOptions } from '../../src/storage/object-store.ts';
import { TransferPool } from '../../src/storage/transfer-pool.ts';
import { keysOf } from './contract.ts';

type Script = (op: string, response: ServerResponse, url: URL, request: IncomingMessage) => unknown;

const transfers = new TransferPool(1);
const servers: Server[] = [];
const RANGE = { offset: 0, length: 4 };

async function serve(script: Script) {
  const ops: string[] = [];
  const server = createServer((request, response) => {
    const url = new URL(request.url as string, `http://${request.headers.host}`);
    ops.push(url.searchParams.get('op') ?? 'DATA');
    script(ops.at(-1) as string, response, url, request);
  }).listen(0, '127.0.0.1');
  servers.push(server);
  await once(server, 'listening');
  return { origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, ops };
}

function storeAt(nameNodes: { origin: string }[], more: Partial<HdfsLocation> = {}, silenceMs = 60_000) {
  const access = {
    nameNodes: nameNodes.map(({ origin }) => origin),
    identity: { user: 'u' },
    advice: { kerberos: '' },
  };
  const retries = { maxAttempts: 12, firstPauseMs: 1, maxPauseMs: 1, silenceMs, giveUpAfterMs: 60_000 };
  return new HdfsStore(transfers, { url: 'webhdfs://h', access, folder: '', ...more }, retries);
}

const json = (response: ServerResponse, body: object, status = 200) =>
  response.writeHead(status).end(JSON.stringify(body));
const raise = (response: ServerResponse, exception: string, status = 403) =>
  json(response, { RemoteException: { exception, message: 'text' } }, status);
const redirect = (response: ServerResponse, origin: string) =>
  response.writeHead(307, { location: `${origin}/` }).end();
const status = (length: number, fileId = 1, pathSuffix = '', type = 'FILE') => ({
  pathSuffix,
  type,
  length,
  fileId,
  modificationTime: 1,
});
const listing = (FileStatus: object[], remainingEntries = 0) => ({
  DirectoryListing: { partialListing: { FileStatuses: { FileStatus } }, remainingEntries },
});
const accept = (response: ServerResponse, request: IncomingMessage) =>
  request.resume().on('end', () => response.writeHead(201).end());

afterEach(() => {
  for (const server of servers.splice(0)) server.close().closeAllConnections();
});
afterAll(() => transfers.close());

test('a NameNode that hangs is passed over, and not asked again', async () => {
  const hung = await serve(() => {});
  const active = await serve((_, response) => json(response, { FileStatus: status(7) }));
  expect(await storeAt([hung, active], {}, 1000).stat('a')).toMatchObject({ sizeBytes: 7 });
  const asked = hung.ops.length;
  await storeAt([hung, active]).stat('a');
  expect(hung.ops).toHaveLength(asked);
});

test('a standby is waited for longer than NameNodes that are all down', async () => {
  const down = await serve((_, response) => response.destroy());
  const standby = await serve((_, response) => raise(response, 'StandbyException'));
  await expect(storeAt([down, down]).stat('a')).rejects.toThrow('after 9 attempts');
  await expect(storeAt([down, standby]).stat('a')).rejects.toThrow(/is a standby.*after 12 attempts/);
});

test('a body that breaks off is read again, without that DataNode', async () => {
  const broken = await serve((_, response) =>
    response.writeHead(200, { 'content-length': 4 }).write('ab', () => response.destroy()),
  );
  const whole = await serve((_, response) => response.end('abcd'));
  const nameNode = await serve((_, response, url) =>
    redirect(response, url.searchParams.get('excludedatanodes') === '127.0.0.1' ? whole.origin : broken.origin),
  );
  expect(String(await storeAt([nameNode]).read('a', RANGE))).toBe('abcd');
});

test.each([
  ['shows its range', 1],
  ['hides its range', 3],
])('a redirect that %s is asked for %i times in three reads', async (form, times) => {
  const dataNode = await serve((_, response, { searchParams }) => {
    const query = searchParams.has('sealed') ? new URLSearchParams(atob(searchParams.get('sealed'))) : searchParams;
    const offset = Number(query.get('offset'));
    response.end('abcdefgh'.slice(offset, offset + Number(query.get('length'))));
  });
  const nameNode = await serve((_, response, { search }) => {
    const query = form.startsWith('shows') ? search : `?sealed=${encodeURIComponent(btoa(search))}`;
    response.writeHead(307, { location: dataNode.origin + query }).end();
  });
  const reads = [1, 2, 3].map((offset) => storeAt([nameNode]).read('a', { offset, length: offset }));
  expect((await Promise.all(reads)).map(String)).toEqual(['b', 'cd', 'def']);
  expect(nameNode.ops).toHaveLength(times);
});

test("a gateway's own bytes are taken, but never more than were asked for", async () => {
  const store = storeAt([await serve((_, response) => response.end('abcd'))]);
  expect(String(await store.read('a', RANGE))).toBe('abcd');
  await expect(store.read('a', { offset: 0, length: 3 })).rejects.toThrow('more than the 3 bytes');
});

test.each<[string, Script, string]>([
  ['a page that is not found', (_, response) => response.writeHead(404).end('<html>'), 'answered HTTP 404'],
  ['a page that is found', (_, response) => response.end('<html>'), 'not as WebHDFS does'],
  ['a lone standby', (_, response) => raise(response, 'StandbyException'), 'Name all of the NameNodes'],
])('%s is not taken for a missing file', async (_, script, message) => {
  const store = storeAt([await serve(script)]);
  for (const call of [() => store.stat('a'), () => keysOf(store, ''), () => store.delete('a')]) {
    await expect(call()).rejects.toThrow(message);
  }
});

test('a listing that never advances, or that names a path, is refused', async () => {
  for (const page of [listing([status(1, 1, 'a')], 1), listing([status(1, 1, '../a')])]) {
    const nameNode = await serve((_, response) => json(response, page));
    await expect(keysOf(storeAt([nameNode]), '')).rejects.toThrow('not as WebHDFS does');
  }
});

test.each([
  [1, true],
  [2, false],
])('when the reply to a rename is lost, and file %i is in place, success is %s', async (fileId, succeeds) => {
  const nameNode = await serve((op, response, url, request) => {
    if (op === 'CREATE') return redirect(response, url.origin);
    if (op === 'DATA') return accept(response, request);
    if (op === 'GETFILESTATUS')
      return json(response, { FileStatus: status(4, url.pathname.endsWith('/a') ? fileId : 1) });
    if (nameNode.ops.filter((seen) => seen === 'RENAME').length === 1) return response.destroy();
    return raise(response, 'FileNotFoundException', 404);
  });
  const [outcome] = await Promise.allSettled([storeAt([nameNode]).putFile('a', Buffer.from('abcd'))]);
  expect(outcome.status === 'fulfilled').toBe(succeeds);
});

test('an upload that arrived short is deleted, and never renamed', async () => {
  const nameNode = await serve((op, response, url, request) => {
    if (op === 'CREATE') return redirect(response, url.origin);
    if (op === 'DATA') return accept(response, request);
    return json(response, { FileStatus: status(3), boolean: true });
  });
  await expect(storeAt([nameNode]).putFile('a', Buffer.from('abcd'))).rejects.toThrow('cut short');
  expect(nameNode.ops).toEqual(['CREATE', 'DATA', 'GETFILESTATUS', 'DELETE']);
});

test('no piece of an upload moves before its turn, and a refused turn ends it', async () => {
  let received = 0;
  const nameNode = await serve((op, response, url, request) => {
    if (op === 'CREATE') return redirect(response, url.origin);
    if (op === 'DELETE') return json(response, { boolean: true });
    return request.on('data', (piece) => {
      received += piece.length;
    });
  });
  let turns = 0;
  const pace: TransferOptions['pace'] = (_, __, move) =>
    ++turns === 1 ? move() : Promise.reject(new Error('no more'));
  await expect(storeAt([nameNode]).putFile('a', Buffer.alloc(3 * PIECE_BYTES), { pace })).rejects.toThrow('no more');
  expect(received).toBeLessThanOrEqual(PIECE_BYTES);
  expect(nameNode.ops.at(-1)).toBe('DELETE');
});

test('a redirect to a host that is not listed is never followed', async () => {
  const other = await serve((_, response) => response.end('abcd'));
  const nameNode = await serve((_, response) => redirect(response, other.origin));
  const nameNodes = [nameNode.origin];
  const store = storeAt([], {
    access: { nameNodes, allowedEndpoints: nameNodes, identity: { user: '' }, advice: { kerberos: '' } },
  });
  await expect(store.read('a', RANGE)).rejects.toThrow(`Access denied to ${other.origin}`);
  await expect(store.putFile('a', Buffer.from('abcd'))).rejects.toThrow('hdfs_allowed_endpoints');
  expect(other.ops).toEqual([]);
});

test('a closed folder is closed under each of its names', async () => {
  const nameNode = await serve((_, response, url) => {
    const folders = ['own', 'owner'].map((name) => status(0, 1, name, 'DIRECTORY'));
    json(response, listing(url.pathname.endsWith('/data') ? folders : [status(1, 1, 'file')]));
  });
  const store = storeAt([nameNode], { closedFolder: '/data/own' });
  for (const key of [
    'data/own',
    'data/own/a',
    'data/%6fwn/a',
    'x/%2e%2e/data/own/a',
    'data/.snapshot/s/own/a',
    '.snapshot/s/data/own/a',
    '.reserved/.inodes/7',
  ]) {
    const calls = [
      () => store.stat(key),
      () => store.read(key, RANGE),
      () => keysOf(store, `${key}/`),
      () => store.delete(key),
      () => store.putFile(key, Buffer.alloc(1)),
    ];
    for (const call of calls) await expect(call(), key).rejects.toMatchObject({ code: 'PRIVILEGE_DENIED' });
  }
  expect(nameNode.ops).toEqual([]);
  expect(await keysOf(store, 'data/')).toEqual(['data/owner/file']);
});
