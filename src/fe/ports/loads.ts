import type { Readable } from 'node:stream';
import type { FastifyInstance } from 'fastify';
import type { ComputeGroup, LiveBackend } from '../../common/cluster-view.ts';
import { BulkheadError } from '../../common/errors.ts';
import { MAX_SMALL_WRITE_BYTES, STREAM_LOAD_IDLE_MS } from '../../common/limits.ts';
import { LoadReplies } from '../../common/load-replies.ts';
import type { RpcServer } from '../../common/rpc/server.ts';
import { formatAddress } from '../../common/rpc/wire.ts';
import {
  hasRows,
  isSingleUse,
  PASS_PARAMETER,
  routeStreamLoad,
  type StreamLoadHttpReply,
  type StreamLoadHttpRequest,
} from '../../common/stream-load-route.ts';
import { LoadCoordinatorService, type StreamLoadReply } from '../../generated/load.ts';
import { deletesNamed } from '../planner/named-deletes.ts';
import type { Account } from '../state/access/directory.ts';
import { chooseComputeGroup, namedComputeGroup } from '../state/session/compute-group.ts';
import { Client } from '../statements/client.ts';
import { resolveTable } from '../statements/context.ts';
import { answerLoadCall } from '../statements/load/load-calls.ts';
import { loadTarget, streamLoad } from '../statements/load/stream-load.ts';
import type { Services } from '../statements/services.ts';

/** A client cannot be sent elsewhere later, so the BE is asked first whether it has died or begun to drain. */
async function confirmedBackend({ cluster }: Services, group: ComputeGroup, turn: number): Promise<LiveBackend> {
  for (;;) {
    const backends = cluster.requireBackends(group);
    const backend = backends[turn % backends.length] as LiveBackend;
    await cluster.recheck(backend);
    if (cluster.liveBackends(group).includes(backend)) return backend;
  }
}

/** The BE checks all of this again, since a client may go to one directly. */
function backendFor(
  services: Services,
  request: StreamLoadHttpRequest,
  account: Account,
  turn: number,
): Promise<LiveBackend> {
  const { database, table, headers, clientHost } = request;
  return services.sessions.within(account, clientHost, (session) =>
    new Client(services, session).runAsStatement({ sql: 'STREAM LOAD' }, async (context) => {
      resolveTable(context, { database, name: table }, 'LOAD');
      const named = headers.compute_group ?? headers.cloud_cluster ?? headers.warehouse;
      return confirmedBackend(
        services,
        named
          ? namedComputeGroup(context.services.cluster, context.access, named)
          : chooseComputeGroup(context.services.cluster, context),
        turn,
      );
    }),
  );
}

function readWhole(body: Readable, signal: AbortSignal): Promise<Buffer> {
  let timer: NodeJS.Timeout;
  return new Promise<Buffer>((resolve, reject) => {
    const chunks: Buffer[] = [];
    signal.throwIfAborted();
    signal.addEventListener('abort', () => reject(signal.reason));
    timer = setTimeout(() => reject(new BulkheadError('TIMEOUT', 'The client stopped sending')), STREAM_LOAD_IDLE_MS);
    body.on('error', (error) =>
      reject(new BulkheadError('CANCELLED', `The request body was cut short: ${error.message}`)),
    );
    body.on('data', (chunk) => chunks.push(chunk)).on('end', () => resolve(Buffer.concat(chunks)));
  }).finally(() => clearTimeout(timer));
}

/** A redirect would cost a small load more than the rest of its work. Some clients ask for one with an empty body. */
async function takeIfSmall(
  services: Services,
  replies: LoadReplies,
  request: StreamLoadHttpRequest,
  logIn: () => Promise<Account>,
): Promise<StreamLoadHttpReply | undefined> {
  const length = Number(request.headers['content-length']);
  const waits = request.action === 'ADD' || request.headers.two_phase_commit?.toLowerCase() === 'true';
  if (waits || !(length > 0 && length <= MAX_SMALL_WRITE_BYTES)) return undefined;
  const reception = { startMs: Date.now(), bytes: 0, readMs: 0 };
  const readBody = async (signal: AbortSignal): Promise<Buffer> => {
    const startMs = performance.now();
    const body = await readWhole(request.acceptBody(), signal);
    Object.assign(reception, { bytes: length, readMs: performance.now() - startMs });
    return body;
  };
  const reply = await streamLoad(services, { ...request, logIn, readBody }, request.signal);
  return reply && replies.complete(request, reply, reception);
}

export function serveLoads(services: Services, rpc: RpcServer, http: FastifyInstance): void {
  rpc.unary(LoadCoordinatorService.registerFile, (request) => services.writes.registerFile(request));
  rpc.unary(LoadCoordinatorService.reserveIds, (request) => services.writes.reserveIds(request));
  rpc.unary(LoadCoordinatorService.streamLoad, async (request, signal) =>
    hasRows(request.action)
      ? ((await streamLoad(services, request, signal)) as StreamLoadReply)
      : { json: JSON.stringify(await answerLoadCall(services, request)), badRowMessages: [] },
  );
  rpc.unary(LoadCoordinatorService.readInlineFile, async ({ key }) => ({
    data: await services.groupCommit.inlineFile(key),
  }));

  const replies = new LoadReplies();
  replies.serve(http);
  rpc.unary(LoadCoordinatorService.readDeletes, ({ ids }) => ({ rows: ids.map(deletesNamed) }));

  let turn = 0;
  routeStreamLoad(http, async (request) => {
    if (!hasRows(request.action)) return { json: await answerLoadCall(services, request) };
    const { headers, clientHost } = request;
    let login: Promise<Account> | undefined;
    // Once only, since a second look at a Kerberos token would be a replay.
    const logIn = () => (login ??= services.logins.authenticateHttp(headers.authorization, clientHost));
    const reply = await takeIfSmall(services, replies, request, logIn);
    if (reply) return reply;
    const account = await logIn();
    const { host, report } = await backendFor(services, request, account, turn++);
    const location = `${request.scheme}://${formatAddress(host, report.httpPort)}${request.path}`;
    if (!isSingleUse(headers.authorization)) return { location };
    const pass = services.logins.passes.issue(account, loadTarget(request));
    return { location: `${location}${location.includes('?') ? '&' : '?'}${PASS_PARAMETER}=${pass}` };
  });
}
