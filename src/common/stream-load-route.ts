/** The HTTP side of Stream Load, which FEs and BEs both serve. */
import type { Readable } from 'node:stream';
import type { FastifyInstance } from 'fastify';
import type { StreamLoadRequest_Action as Action } from '../generated/load.ts';
import { BulkheadError, messageOf } from './errors.ts';
import { Stop } from './stop.ts';

export interface StreamLoadHttpRequest {
  action: Action;
  database: string;
  table: string;
  scheme: string;
  /** As it was requested. */
  path: string;
  /** By lower-case name. */
  headers: Record<string, string>;
  clientHost: string;
  /** Aborted if the client goes away. */
  signal: AbortSignal;
  /** A client that sent `Expect: 100-continue` holds the body back until this is called. */
  acceptBody(): Readable;
}

export type StreamLoadHttpReply = { location: string } | { json: object };

/** Doris's FEs and BEs answer in different shapes, and scripts look for either. */
function refusal(error: unknown): StreamLoadHttpReply {
  const message = messageOf(error);
  return { json: { status: 'FAILED', msg: message, Status: 'Fail', Message: message } };
}

const GONE = new BulkheadError('CANCELLED', 'The client disconnected');
const NOT_ASCII = /[\x80-\xff]/;

const ROUTES: Record<string, Action> = {
  '/api/:database/:table/_stream_load': 'LOAD',
  '/api/:database/_stream_load_2pc': 'END',
  '/api/:database/:table/_stream_load_2pc': 'END',
  '/api/transaction/begin': 'BEGIN',
  '/api/transaction/load': 'ADD',
  '/api/transaction/prepare': 'PREPARE',
  '/api/transaction/commit': 'COMMIT',
  '/api/transaction/rollback': 'ROLLBACK',
};

/** In a redirect, stands in for the login of a client that used Kerberos. */
export const PASS_PARAMETER = 'pass';

/** Such a login cannot be sent a second time. */
export const isSingleUse = (authorization = ''): boolean => /^(?:Negotiate|Pass) /i.test(authorization);

export const hasRows = (action: Action): boolean => action === 'LOAD' || action === 'ADD';

export function routeStreamLoad(
  http: FastifyInstance,
  handle: (request: StreamLoadHttpRequest) => Promise<StreamLoadHttpReply>,
): void {
  // Without a listener, Node tells every client to go ahead at once.
  http.server.on('checkContinue', (request, response) => {
    if (!/\/(_stream_load|transaction\/load)(\?|$)/.test(request.url ?? '')) response.writeContinue();
    http.server.emit('request', request, response);
  });
  for (const [url, action] of Object.entries(ROUTES)) addRoute(http, url, action, handle);
}

function addRoute(
  http: FastifyInstance,
  route: string,
  action: Action,
  handle: (request: StreamLoadHttpRequest) => Promise<StreamLoadHttpReply>,
): void {
  // The route is answered before Fastify would parse a body, whatever its type.
  http.route<{ Params: { database?: string; table?: string } }>({
    method: ['PUT', 'POST'],
    url: route,
    config: { readsOwnBody: true },
    handler: () => {},
    async onRequest({ raw, params, url, ip, protocol }, reply) {
      // Only browsers send it. A site that points its name at this address could log in as a root with no password.
      if (raw.headers.origin) return reply.code(403).send('Stream Load is not open to web pages\n');
      const gone = new Stop();
      reply.raw.once('close', () => gone.abort(GONE));
      const acceptBody = (): Readable => {
        if (raw.headers.expect) reply.raw.writeContinue();
        return raw;
      };
      // Node reads header bytes as Latin-1.
      const decoded = Object.entries(raw.headers).map(([name, value]) => [
        name,
        NOT_ASCII.test(`${value}`) ? Buffer.from(`${value}`, 'latin1').toString() : `${value}`,
      ]);
      const headers: Record<string, string> = Object.fromEntries(decoded);
      const pass = url.includes('?') && new URLSearchParams(url.slice(url.indexOf('?'))).get(PASS_PARAMETER);
      if (pass) headers.authorization = `Pass ${pass}`;
      const request = {
        action,
        database: params.database ?? headers.db ?? '',
        table: params.table ?? headers.table ?? '',
        scheme: protocol,
        path: url,
        headers,
        clientHost: ip,
        acceptBody,
      };
      const answer = await handle({ ...request, signal: gone.signal }).catch(refusal);
      // A client that is still sending reads no reply until it has finished.
      raw.resume();
      if ('location' in answer) return reply.redirect(answer.location, 307);
      // Doris's Kafka connector drops the rows of any reply but a 200. Some clients name no user until they get a 401.
      if (!headers.authorization) reply.code(401).header('www-authenticate', 'Basic realm="Bulkhead"');
      return reply.type('application/json').send(`${JSON.stringify(answer.json, null, 4)}\n`);
    },
  });
}
