// A thread that serves cache files to other BEs over HTTP and downloads theirs, so that no event loop carries them.
import { once } from 'node:events';
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { messageOf } from '../../../common/errors.ts';
import { tokenChecker } from '../../../common/rpc/token.ts';
import { peerOf, Strangers } from '../../../common/strangers.ts';
import { becomeTransferThread } from '../../../common/transfer-thread.ts';
import type { Download, FromWorker, ToWorker, WorkerSettings } from './messages.ts';

/** A peer that is silent for this long is no better than the store. */
const SILENCE_MS = 10_000;
const SOCKETS_PER_PEER = 4;
const PIECE_BYTES = 512 * 1024;

const { host, port, clusterToken, tls, folders } = workerData as WorkerSettings;
const takeCpuMicros = becomeTransferThread();
const isAuthorized = tokenChecker(clusterToken);
const protocol = tls ? https : http;
const agent = new protocol.Agent({
  keepAlive: true,
  maxSockets: SOCKETS_PER_PEER,
  timeout: SILENCE_MS,
  ca: tls?.ca as Buffer,
});
const strangers = new Strangers();
const running = new Map<number, AbortController>();

function report(message: Omit<FromWorker, 'cpuMicros'>, moved: ArrayBuffer[] = []): void {
  parentPort?.postMessage({ ...message, cpuMicros: takeCpuMicros() } satisfies FromWorker, moved);
}

/** Reads on this thread, since the work of Node's file threads would be charged to nobody. */
function* piecesOf(file: number): Iterable<Buffer> {
  for (;;) {
    const piece = Buffer.allocUnsafe(PIECE_BYTES);
    const length = readSync(file, piece);
    if (length === 0) return;
    yield piece.subarray(0, length);
  }
}

async function serve({ url = '', headers, socket }: IncomingMessage, response: ServerResponse): Promise<void> {
  if (!isAuthorized(headers.authorization)) return void response.writeHead(401).end();
  strangers.admit(peerOf(socket));
  const [, position, name] = /^\/(\d+)\/([0-9a-f]{32})$/.exec(url) ?? [];
  const folder = folders[Number(position)];
  if (folder === undefined) return void response.writeHead(404).end();
  let file: number | undefined;
  try {
    file = openSync(`${folder}/${name}`, 'r');
    await pipeline(piecesOf(file), response.writeHead(200, { 'content-length': fstatSync(file).size }));
  } catch {
    // The caller turns to the store.
    if (!response.headersSent) response.writeHead(404).end();
  } finally {
    if (file !== undefined) closeSync(file);
    report({});
  }
}

async function listen(): Promise<number> {
  const server = tls ? https.createServer(tls, serve) : http.createServer(serve);
  server.timeout = SILENCE_MS;
  server.on('connection', (socket) => strangers.accept(socket as Socket));
  await once(server.listen(port, host), 'listening');
  return (server.address() as AddressInfo).port;
}

async function download({ host, port }: Download, path: string, signal: AbortSignal): Promise<Buffer | undefined> {
  const headers = { authorization: `Bearer ${clusterToken}` };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const request = protocol.get({ host, port, path, headers, agent, signal }, resolve).on('error', reject);
    request.on('timeout', () => request.destroy(new Error(`port ${port} was silent for ${SILENCE_MS / 1000} s`)));
  });
  if (response.statusCode !== 200) return void response.resume();
  const contents = Buffer.allocUnsafeSlow(Number(response.headers['content-length']));
  let filled = 0;
  for await (const piece of response) filled += (piece as Buffer).copy(contents, filled);
  return contents;
}

parentPort?.on('message', async (message: ToWorker) => {
  const { id } = message;
  if (message.kind === 'abort') return running.get(id)?.abort();
  const controller = new AbortController();
  running.set(id, controller);
  try {
    if (message.kind === 'listen') return report({ id, result: await listen() });
    const result: (Buffer | undefined)[] = [];
    for (const path of message.paths) result.push(await download(message, path, controller.signal));
    report(
      { id, result },
      result.flatMap((file) => (file ? [file.buffer as ArrayBuffer] : [])),
    );
  } catch (error) {
    report({ id, failure: messageOf(error) });
  } finally {
    running.delete(id);
  }
});
