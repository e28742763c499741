// The thread that serves a BE's HTTP port. It keeps sockets, TLS and bodies, and leaves every decision to the event loop.
import { randomUUID } from 'node:crypto';
import { appendFile } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
import { inspect } from 'node:util';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { createHttpServer } from '../../common/http-server.ts';
import { LoadReplies } from '../../common/load-replies.ts';
import { release } from '../../common/release.ts';
import { serveStatus } from '../../common/status-server.ts';
import { routeStreamLoad } from '../../common/stream-load-route.ts';
import { ThreadCalls } from '../../common/thread-calls.ts';
import { becomeTransferThread } from '../../common/transfer-thread.ts';
import { Body, bodyIsGone } from './body.ts';
import type { HttpSettings, PortMethods, Routes } from './http-port.ts';

const { tls, metricsToken } = workerData as HttpSettings;
const http = createHttpServer(tls);
const replies = new LoadReplies();
const bodies = new Map<string, Body>();
let takeCpuMicros = (): number => 0;

function bodyOf(uploadId: string): Body {
  const body = bodies.get(uploadId);
  if (body) return body;
  throw bodyIsGone();
}

const backend = new ThreadCalls<Routes>(parentPort as MessagePort, {
  async listen(host, port) {
    await http.listen({ host, port });
    // Only now, since the BE's start waits for this.
    takeCpuMicros = becomeTransferThread();
    return (http.server.address() as AddressInfo).port;
  },
  peekIfSmall: (uploadId, maxBytes) => bodyOf(uploadId).peekIfSmall(maxBytes),
  async read(uploadId, leastBytes) {
    return { ...(await bodyOf(uploadId).read(leastBytes)), cpuMicros: takeCpuMicros() };
  },
  async append(uploadId, leastBytes, path) {
    const { bytes, isLast } = await bodyOf(uploadId).read(leastBytes);
    await appendFile(path, bytes);
    release([bytes]);
    return { isLast, cpuMicros: takeCpuMicros() };
  },
  close: () => http.close(),
} satisfies PortMethods);

process.on('unhandledRejection', (error) => void backend.call('logRejection', inspect(error)));

// Probes, scrapes and refusals are no work of the group whose piece comes next.
http.server.on('request', () => takeCpuMicros());

serveStatus(
  http,
  { metrics: () => backend.call('metrics'), whyNotReady: () => backend.call('whyNotReady') },
  { token: metricsToken, requireAdmin: (login) => backend.call('requireAdmin', login) },
);

http.route({
  method: ['GET', 'POST'],
  url: '/api/file_cache',
  exposeHeadRoute: false,
  async handler({ headers: { authorization }, query }, reply) {
    const { httpStatus, msg } = await backend.call('controlCache', { authorization, query });
    return reply.code(httpStatus).send({ status: httpStatus === 200 ? 'OK' : 'FAILED', msg });
  },
});

replies.serve(http);
routeStreamLoad(http, async (request) => {
  const { action, database, table, clientHost, headers, signal } = request;
  const [uploadId, body] = [randomUUID(), new Body(request)];
  const abandon = (): void => void backend.call('abandonLoad', uploadId);
  bodies.set(uploadId, body);
  signal.addEventListener('abort', abandon);
  try {
    const reply = await backend.call('streamLoad', { uploadId, action, database, table, clientHost, headers });
    return replies.complete(request, reply, body);
  } finally {
    signal.removeEventListener('abort', abandon);
    bodies.delete(uploadId);
    body.close();
  }
});
