/** Who may read /metrics, which names every tenant and gives its load. */
import type { FastifyReply, FastifyRequest } from 'fastify';
import { isLoopback } from './address.ts';
import { type ErrorCode, toBulkheadError } from './errors.ts';
import { tokenChecker } from './rpc/token.ts';

export interface MetricsAccess {
  token?: string;
  /** Whether the settings speak of a proxy, whose clients may all seem to be on this host. */
  mayHaveProxy?: boolean;
  /** Rejects unless the header holds an admin's login. */
  requireAdmin(login: { authorization: string; clientHost: string }): Promise<unknown>;
}

const PROXY_HEADER = /^(?:forwarded|via|x-forwarded-.*|x-real-ip)$/;
const STATUSES: Partial<Record<ErrorCode, number>> = {
  ACCESS_DENIED: 401,
  PRIVILEGE_DENIED: 403,
  LOGIN_THROTTLED: 429,
};
const HOW = "/metrics needs an admin's login, or the header 'Authorization: Bearer <BULKHEAD_METRICS_TOKEN>'";

/** A proxy on this host calls from loopback too. Most add a header or pass on the name asked for; nginx speaks HTTP/1.0. */
function isFromThisHost({ ip, hostname, headers, raw }: FastifyRequest): boolean {
  const isProxied = raw.httpVersion === '1.0' || Object.keys(headers).some((name) => PROXY_HEADER.test(name));
  return !isProxied && isLoopback(ip) && isLoopback(hostname.replace(/^\[(.*)\]$/, '$1'));
}

export function guardMetrics({ token, mayHaveProxy, requireAdmin }: MetricsAccess) {
  const isToken = token === undefined ? undefined : tokenChecker(token);
  return async (request: FastifyRequest, reply: FastifyReply): Promise<FastifyReply | undefined> => {
    const { authorization = '' } = request.headers;
    if (isToken ? isToken(authorization) : !mayHaveProxy && isFromThisHost(request)) return undefined;
    const refuse = (status: number, why: string): FastifyReply => {
      if (status === 401) reply.header('www-authenticate', 'Basic realm="Bulkhead"');
      return reply.code(status).send(`${why}\n`);
    };
    if (!/^(?:Basic|Negotiate) /i.test(authorization)) return refuse(401, HOW);
    try {
      await requireAdmin({ authorization, clientHost: request.ip });
      return undefined;
    } catch (error) {
      const { code, message } = toBulkheadError(error);
      const status = STATUSES[code];
      // Any other message is about the cluster, and nobody has logged in yet.
      return status ? refuse(status, message) : refuse(503, 'The login cannot be checked now; the token needs no FE');
    }
  };
}
