/** What Doris's and StarRocks's connectors ask an FE, besides the loads themselves. */

import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { BulkheadError, invalid, messageOf, toBulkheadError } from '../../../common/errors.ts';
import { CONSOLE_RESULT } from '../../../common/limits.ts';
import type { Soon } from '../../../common/soon.ts';
import type { Table, TableColumn } from '../../catalog/table.ts';
import { visibleColumns } from '../../catalog/table-key.ts';
import { chooseComputeGroup } from '../../state/session/compute-group.ts';
import { Client } from '../../statements/client.ts';
import { resolveTable, type StatementContext } from '../../statements/context.ts';
import { TRANSACTION_STATUS } from '../../statements/load/show-transaction.ts';
import { findLoad } from '../../statements/load/two-phase.ts';
import type { StatementResult } from '../../statements/result.ts';
import type { Services } from '../../statements/services.ts';
import { type ConsoleSettings, NOT_FOR_PAGES, pageDetector } from './browser-guard.ts';
import { readTable } from './result-table.ts';

type Request = FastifyRequest<{ Params: { database: string; table: string }; Querystring: { label?: string } }>;

const STATEMENT = z.object({ stmt: z.string() });
const KEYS_TYPES = { UNIQUE: 'UNIQUE_KEYS', PRIMARY: 'UNIQUE_KEYS', AGGREGATE: 'AGG_KEYS' };
const DORIS_TYPES: Record<string, string> = { DATE: 'DATEV2', DATETIME: 'DATETIMEV2', TEXT: 'STRING' };

function describeColumn({ name, type, declaredType, comment, aggregation, nullable }: TableColumn): object {
  const written = declaredType.replace(/[(<].*/s, '').toUpperCase();
  const bits = type.precision <= 9 ? 32 : type.precision <= 18 ? 64 : 128;
  return {
    name,
    type: type.kind === 'DECIMAL' ? `DECIMAL${bits}` : (DORIS_TYPES[written] ?? written),
    comment,
    aggregation_type: aggregation ?? '',
    is_nullable: nullable ? 'Yes' : 'No',
    ...(type.kind === 'DECIMAL' && { precision: `${type.precision}`, scale: `${type.scale}` }),
  };
}

function describeTable(table: Table): object {
  const keysType = table.key ? KEYS_TYPES[table.key.model] : 'DUP_KEYS';
  return { status: 200, keysType, properties: visibleColumns(table).map(describeColumn) };
}

async function describeResult(result: StatementResult): Promise<object> {
  if (result.kind === 'ok') return { type: 'exec_status', status: {} };
  const { columns, rows, isCut } = await readTable(result, {
    ...CONSOLE_RESULT,
    valueCharacters: CONSOLE_RESULT.characters,
  });
  if (isCut) throw new BulkheadError('LIMIT_EXCEEDED', 'The result is too large for HTTP; use a MySQL client');
  return { type: 'result_set', meta: columns.map(({ name, kind }) => ({ name, type: kind })), data: rows };
}

async function runStatement(client: Client, { body, params }: Request): Promise<object> {
  const { stmt } = STATEMENT.safeParse(JSON.parse(`${body}`)).data ?? {};
  if (stmt === undefined) throw invalid('The body must be {"stmt": "..."}');
  const { session } = client;
  Object.assign(session, { database: params.database, variables: session.variables.with('autocommit', '1') });
  const [parsed, more] = await client.readScript(stmt, session.variables.get('sql_mode'), (script) => script);
  if (!parsed || more || parsed.parseRest) throw invalid("'stmt' must be one statement");
  return client.execute(parsed, [], describeResult);
}

/** `queryPort` is that of this FE. */
export function serveConnectors(
  services: Services,
  http: FastifyInstance,
  settings: ConsoleSettings,
  queryPort: () => number,
): void {
  const mayBePage = pageDetector(settings);
  http.register(async (scope) => {
    // Connectors name no type, or a wrong one.
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', { parseAs: 'string' }, (_request, body, done) => done(null, body));

    const route = (
      method: 'GET' | 'POST',
      url: string,
      answer: (client: Client, request: Request) => Promise<object>,
    ): void =>
      void scope.route({
        method,
        url,
        async handler(request: Request, reply) {
          const { headers, ip } = request;
          if (mayBePage(request)) return reply.code(403).send(`${NOT_FOR_PAGES}\n`);
          try {
            const account = await services.logins.authenticateHttp(headers.authorization, ip);
            const fields = await services.sessions.within(account, ip, (session) =>
              answer(new Client(services, session), request),
            );
            return { code: 0, msg: 'success', count: 0, ...fields };
          } catch (error) {
            if (toBulkheadError(error).code === 'ACCESS_DENIED')
              reply.code(401).header('www-authenticate', 'Basic realm="Bulkhead"');
            return {
              code: 1,
              msg: 'Error',
              data: error instanceof SyntaxError ? 'The body is not JSON' : messageOf(error),
              count: 0,
            };
          }
        },
      });
    const get = (
      url: string,
      sql: string,
      answer: (context: StatementContext, request: Request) => Soon<object>,
    ): void =>
      route('GET', url, (client, request) =>
        client.runAsStatement({ sql }, async (context) => answer(context, request)),
      );

    get('/api/:database/:table/_schema', 'DESCRIBE', (context, { params: { database, table } }) => {
      context.access.requireVisible(database, table);
      return { data: describeTable(services.databases.tableOrView(database, table)) };
    });
    get('/api/backends', 'SHOW BACKENDS', (context) => {
      const backends = services.cluster.liveBackends(chooseComputeGroup(services.cluster, context));
      return {
        data: {
          backends: backends.map(({ host, report }) => ({ ip: host, http_port: report.httpPort, is_alive: true })),
        },
      };
    });
    get('/rest/v2/manager/node/frontends', 'SHOW FRONTENDS', (_, { hostname, port, socket }) => ({
      data: {
        columnNames: ['Host', 'HttpPort', 'QueryPort'],
        rows: [[hostname, `${port || socket.localPort}`, `${queryPort()}`]],
      },
    }));
    get('/api/:database/get_load_state', 'SHOW TRANSACTION', async (context, { params, query }) => {
      const job = await services.catalog.read((tx) =>
        findLoad(tx, params.database, { label: `${query.label}` }, context),
      );
      const state = job ? TRANSACTION_STATUS[job.state] : 'UNKNOWN';
      // Doris's field, and then StarRocks's.
      return {
        data: state,
        status: 'OK',
        state: state === 'PRECOMMITTED' ? 'PREPARED' : state,
        reason: job?.error ?? '',
      };
    });
    // Every change of a column that Bulkhead takes is made at once.
    get('/api/enable_light_schema_change/:database/:table', 'DESCRIBE', (context, { params: { database, table } }) => {
      resolveTable(context, { database, name: table }, 'ALTER');
      return { data: null };
    });
    for (const catalog of ['default_cluster', 'internal']) {
      route('POST', `/api/query/${catalog}/:database`, async (client, request) => ({
        data: await runStatement(client, request),
      }));
    }
  });
}
