import { randomUUID } from 'node:crypto';
import type { FastifyInstance } from 'fastify';
import { LRUCache } from 'lru-cache';
import type { StreamLoadReply } from '../generated/load.ts';
import { authorizationChecker } from './rpc/token.ts';
import { isSingleUse, type StreamLoadHttpReply, type StreamLoadHttpRequest } from './stream-load-route.ts';

/** The bad rows of this many loads are kept for their ErrorURL. */
const KEPT_ERROR_LOGS = 1000;

/** How a body was received. */
export interface Reception {
  startMs: number;
  bytes: number;
  /** Spent waiting for the client. */
  readMs: number;
}

/** Completes the replies of the Stream Loads whose body this process took, and serves their error logs. */
export class LoadReplies {
  readonly #errorLogs = new LRUCache<string, { text: string; admits: (authorization?: string) => boolean }>({
    max: KEPT_ERROR_LOGS,
  });

  serve(http: FastifyInstance): void {
    http.get<{ Querystring: { file?: string } }>('/api/_load_error_log', (request, reply) => {
      const log = this.#errorLogs.get(request.query.file ?? '');
      if (log?.admits(request.headers.authorization))
        return reply.header('x-content-type-options', 'nosniff').send(log.text);
      const refusal = "This needs the load's own user and password, and a log that this server still has\n";
      return reply.code(401).header('www-authenticate', 'Basic realm="Bulkhead"').send(refusal);
    });
  }

  complete(
    { scheme, headers }: StreamLoadHttpRequest,
    { json, badRowMessages }: StreamLoadReply,
    { startMs, bytes, readMs }: Reception,
  ): StreamLoadHttpReply {
    const measures = { LoadBytes: bytes, LoadTimeMs: Date.now() - startMs, ReadDataTimeMs: Math.round(readMs) };
    const reply = Object.assign(JSON.parse(json), measures);
    if (badRowMessages.length === 0) return { json: reply };
    const id = randomUUID();
    // Where the login cannot be given again, the log's random id is its only key.
    const admits = isSingleUse(headers.authorization) ? () => true : authorizationChecker(headers.authorization ?? '');
    this.#errorLogs.set(id, { text: `${badRowMessages.join('\n')}\n`, admits });
    const ErrorURL = `${scheme}://${headers.host}/api/_load_error_log?file=${id}`;
    return { json: { ...reply, FirstErrorMsg: badRowMessages[0], ErrorURL } };
  }
}
