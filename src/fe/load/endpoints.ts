import type { FastifyInstance } from 'fastify';
import { toBulkheadError } from '../../common/errors.ts';
import type { RpcServer } from '../../common/rpc/server.ts';
import { formatAddress } from '../../common/rpc/wire.ts';
import { routeStreamLoad, type StreamLoadHttpRequest } from '../../common/stream-load-route.ts';
import { LoadCoordinatorService } from '../../generated/load.ts';
import type { LiveBackend } from '../cluster/view.ts';
import type { Services } from '../services.ts';
import { chooseComputeGroup, namedComputeGroup } from '../session/compute-group.ts';
import { resolveTable } from '../statements/context.ts';
import { runAsStatement } from '../statements/execute.ts';
import { httpStatusOf, withHttpSession } from './http-session.ts';
import { streamLoad } from './stream-load.ts';

/** The BEs that may take the load. They check all of this again, since a client may go to one directly. */
function backendsFor(services: Services, request: StreamLoadHttpRequest): Promise<readonly LiveBackend[]> {
  const { database, table, headers, clientHost } = request;
  return withHttpSession(services, headers.authorization, clientHost, (session) =>
    runAsStatement(services, session, { sql: 'STREAM LOAD' }, async (context) => {
      resolveTable(context, { database, name: table }, 'LOAD');
      const named = headers.compute_group ?? headers.cloud_cluster;
      return services.cluster.requireBackends(named ? namedComputeGroup(context, named) : chooseComputeGroup(context));
    }),
  );
}

export function serveLoads(services: Services, rpc: RpcServer, http: FastifyInstance): void {
  rpc.unary(LoadCoordinatorService.registerFile, (request) => services.writes.registerFile(request));
  rpc.unary(LoadCoordinatorService.streamLoad, (request, signal) => streamLoad(services, request, signal));

  let turn = 0;
  routeStreamLoad(http, async (request) => {
    try {
      const backends = await backendsFor(services, request);
      const { host, report } = backends[turn++ % backends.length] as LiveBackend;
      return { status: 307, location: `${request.scheme}://${formatAddress(host, report.httpPort)}${request.path}` };
    } catch (error) {
      const failure = toBulkheadError(error);
      // Doris's FEs and BEs answer in different shapes, and scripts look for either.
      const json = { status: 'FAILED', msg: failure.message, Status: 'Fail', Message: failure.message };
      return { status: httpStatusOf(failure), json };
    }
  });
}
