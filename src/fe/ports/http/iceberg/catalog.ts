/** A read-only Iceberg REST catalog. Each request is a statement of its user's, which is listed, limited and audited. */

import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { BulkheadError, type ErrorCode, invalid, toBulkheadError } from '../../../../common/errors.ts';
import type { Soon } from '../../../../common/soon.ts';
import type { Table } from '../../../catalog/table.ts';
import { quoteName } from '../../../sql/names.ts';
import { Client } from '../../../statements/client.ts';
import type { StatementContext } from '../../../statements/context.ts';
import type { Services } from '../../../statements/services.ts';
import { type ConsoleSettings, NOT_FOR_PAGES, pageDetector } from '../browser-guard.ts';
import { credentialsOf, issueToken, withoutToken } from './tokens.ts';

const PREFIX = '/iceberg/v1';

/** The types are the names of the Java client's exceptions. */
const FAILURES: Partial<Record<ErrorCode, [status: number, type: string]>> = {
  INVALID: [400, 'BadRequestException'],
  LIMIT_EXCEEDED: [400, 'BadRequestException'],
  ACCESS_DENIED: [401, 'NotAuthorizedException'],
  DATABASE_DENIED: [403, 'ForbiddenException'],
  PRIVILEGE_DENIED: [403, 'ForbiddenException'],
  READ_ONLY: [403, 'ForbiddenException'],
  TABLE_DENIED: [403, 'ForbiddenException'],
  UNKNOWN_DATABASE: [404, 'NoSuchNamespaceException'],
  UNKNOWN_TABLE: [404, 'NoSuchTableException'],
  UNKNOWN_COMMAND: [404, 'NotFoundException'],
  INTERNAL: [500, 'ServiceFailureException'],
};

interface Call {
  context: StatementContext;
  database: string;
  name: string;
  query: { parent?: unknown };
}

interface Route {
  /** As the processlist and the audit log show it, before the names. */
  verb: string;
  answer(call: Call): Soon<object>;
  /** HEAD only asks whether this throws. */
  probe?(call: Call): unknown;
}

function findDatabase({ access, services }: StatementContext, database: string): string {
  access.requireVisible(database);
  services.databases.require(database);
  return database;
}

function findTable({ context: { access, activity, services }, database, name }: Call): Table {
  // First, so that an error does not reveal which tables exist.
  access.require('SELECT', database, name);
  const table = services.databases.has(database) ? services.databases.tableOrView(database, name) : undefined;
  if (!table) throw new BulkheadError('UNKNOWN_TABLE', `Table '${database}.${name}' doesn't exist`);
  if (table.view) throw new BulkheadError('UNKNOWN_TABLE', `'${database}.${name}' is a view, which has no files`);
  access.requireWhole(table, 'The Iceberg catalog');
  activity.databases.add(database);
  return table;
}

const NAMESPACES: Record<string, Route> = {
  namespaces: {
    verb: 'LIST NAMESPACES',
    answer({ context, query: { parent } }) {
      if (parent) findDatabase(context, `${parent}`);
      const names = parent ? [] : context.services.databases.names();
      return { namespaces: names.filter((name) => context.access.canSee(name)).map((name) => [name]) };
    },
  },
  'namespaces/{namespace}': {
    verb: 'LOAD NAMESPACE',
    answer: ({ context, database }) => ({ namespace: [findDatabase(context, database)], properties: {} }),
    probe: ({ context, database }) => findDatabase(context, database),
  },
  'namespaces/{namespace}/tables': {
    verb: 'LIST TABLES',
    answer: ({ context, database }) => ({
      identifiers: context.services.databases
        .tablesAndViewsOf(findDatabase(context, database))
        .filter((table) => !table.view && context.access.has('SELECT', database, table.name))
        .filter((table) => !context.access.isRestricted(table))
        .map(({ name }) => ({ namespace: [database], name })),
    }),
  },
  'namespaces/{namespace}/tables/{table}': {
    verb: 'LOAD TABLE',
    // `config` is where a catalog would give out keys to the storage.
    answer: async (call) => ({
      ...(await call.context.services.publisher.load(() => findTable(call), call.context)),
      config: {},
    }),
    probe: findTable,
  },
};

const CONFIG = {
  defaults: {},
  overrides: { 'rest-metrics-reporting-enabled': 'false' },
  endpoints: Object.entries(NAMESPACES).flatMap(([path, { probe }]) =>
    (probe ? ['GET', 'HEAD'] : ['GET']).map((method) => `${method} /v1/{prefix}/${path}`),
  ),
};

const ROUTES = new Map<string, Route>(
  Object.entries({ ...NAMESPACES, config: { verb: 'CONFIG', answer: () => CONFIG } }),
);

/** Java's client writes a name as forms do, with + for a space. */
function decodeName(segment = ''): string {
  return new URLSearchParams(`name=${segment.replaceAll('&', '%26')}`).get('name') as string;
}

function routeOf({ method, url }: FastifyRequest): { route: Route; database: string; name: string } {
  if (method !== 'GET' && method !== 'HEAD') {
    throw new BulkheadError('READ_ONLY', "Bulkhead's Iceberg catalog is read-only; change its tables with SQL");
  }
  const segments = (url.split('?')[0] as string).slice(PREFIX.length + 1).split('/');
  const pattern = segments.map((segment, at) => (at === 1 ? '{namespace}' : at === 3 ? '{table}' : segment));
  const route = ROUTES.get(pattern.join('/'));
  if (!route) throw new BulkheadError('UNKNOWN_COMMAND', "Bulkhead's Iceberg catalog has no such endpoint");
  return { route, database: decodeName(segments[1]), name: decodeName(segments[3]) };
}

function failureOf(thrown: unknown, reply: FastifyReply): { message: string; type: string; code: number } {
  const { statusCode = 500, message: text } = thrown as FastifyError;
  const { code: kind, message } = statusCode < 500 ? invalid(text) : toBulkheadError(thrown);
  const [code, type] = FAILURES[kind] ?? [503, 'ServiceUnavailableException'];
  reply.code(code);
  return { message, type, code };
}

export function serveIceberg(services: Services, http: FastifyInstance, settings: ConsoleSettings): void {
  const { logins, secrets, sessions } = services;
  const mayBePage = pageDetector(settings);
  http.register(async (scope) => {
    scope.addHook('onRequest', async (request) => {
      if (mayBePage(request)) throw new BulkheadError('PRIVILEGE_DENIED', NOT_FOR_PAGES);
    });
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', { parseAs: 'string' }, (_request, body, done) => done(null, body));
    scope.setErrorHandler((error, _request, reply) => ({ error: failureOf(error, reply) }));

    scope.post(`${PREFIX}/oauth/tokens`, async ({ body, headers, ip }, reply) => {
      reply.header('cache-control', 'no-store');
      try {
        const basic = await credentialsOf(secrets, new URLSearchParams(`${body}`), headers.authorization);
        await logins.authenticateHttp(basic, ip);
        return await issueToken(secrets, basic);
      } catch (error) {
        const { code, message } = failureOf(error, reply);
        const kind = code === 401 ? 'invalid_client' : code === 400 ? 'unsupported_grant_type' : 'invalid_request';
        return { error: kind, error_description: message };
      }
    });

    scope.all(`${PREFIX}/*`, async (request, reply) => {
      const { headers, ip, method } = request;
      const account = await logins.authenticateHttp(await withoutToken(secrets, headers.authorization), ip);
      const { route, database, name } = routeOf(request);
      const probe = method === 'HEAD' ? route.probe : undefined;
      const sql = `ICEBERG ${route.verb} ${[database, name].filter(Boolean).map(quoteName).join('.')}`.trim();
      const answer = await sessions.within(account, ip, (session) =>
        new Client(services, session).runAsStatement({ sql }, async (context) =>
          (probe ?? route.answer)({ context, database, name, query: request.query as Call['query'] }),
        ),
      );
      return probe ? reply.code(204).send() : answer;
    });
  });
}
