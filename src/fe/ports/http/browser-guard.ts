/** Keeps other sites from using a visitor's browser against the console. */
import { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { BulkheadError } from '../../../common/errors.ts';
import type { Tls } from '../../../common/tls.ts';

export type ConsoleSettings = { host: string; advertiseHost?: string; consoleHosts?: string[]; tls?: Tls };

const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors', 'trusted-types'].map((directive) => `${directive} 'none'`),
  "require-trusted-types-for 'script'",
];

const HEADERS = {
  'content-security-policy': POLICY.join('; '),
  'x-frame-options': 'DENY',
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

/** Whoever owns any other name can point it at this FE, and their page is then of the console's own origin. */
export function ownNames({
  host,
  advertiseHost = host,
  consoleHosts = [],
  tls,
}: ConsoleSettings): (name: string) => boolean {
  const names = ['localhost', host, advertiseHost, ...consoleHosts].map((name) => name.toLowerCase());
  const certificate = tls && new X509Certificate(tls.cert);
  return (name) =>
    isIP(name.replace(/^\[(.*)\]$/, '$1')) !== 0 || names.includes(name) || certificate?.checkHost(name) !== undefined;
}

export const NOT_FOR_PAGES =
  'This is not open to web pages. With no password, use an address or a name in --console-hosts';

/** For routes that only programs call. A site that points its name at this address could log in as a user who has no password. */
export function pageDetector(settings: ConsoleSettings): (request: FastifyRequest) => boolean {
  const isOwnName = ownNames(settings);
  return ({ headers: { origin, authorization }, hostname }) => {
    if (origin) return true;
    if (!authorization || /^(?:Bearer|Negotiate) /i.test(authorization)) return false;
    const hasPassword = /:./s.test(Buffer.from(authorization.slice('Basic '.length), 'base64').toString());
    return !hasPassword && !isOwnName(hostname.toLowerCase());
  };
}

/** The page may have come by HTTPS through a proxy, though this connection is plain. */
function isFromOwnPage({ headers: { origin }, host, protocol }: FastifyRequest): boolean {
  return origin === `https://${host}` || origin === `${protocol}://${host}`;
}

/** Applies to the routes of `scope`, which may change things only by POST. */
export function guardAgainstOtherSites(scope: FastifyInstance, settings: ConsoleSettings): void {
  const isOwnName = ownNames(settings);
  scope.addHook('onRequest', async (request, reply) => {
    reply.headers(HEADERS);
    if (!isOwnName(request.hostname.toLowerCase())) {
      const remedy = "Use the FE's address, or add the name to its --console-hosts";
      throw new BulkheadError('PRIVILEGE_DENIED', `The console is not served under this host name. ${remedy}`);
    }
    if (request.method === 'POST' && !isFromOwnPage(request)) {
      const hint = 'A proxy must pass the Host header on unchanged';
      throw new BulkheadError('PRIVILEGE_DENIED', `The request does not come from the console's own page. ${hint}`);
    }
  });
}
