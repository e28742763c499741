import { BulkheadError } from '../../common/errors.ts';
import { serveFragments } from '../../common/rpc/fragment-service.ts';
import type { RpcServer } from '../../common/rpc/server.ts';
import { type BackendReport, BackendService } from '../../generated/backend.ts';
import type { FragmentRunner } from '../fragments/fragment-runner.ts';
import type { Membership } from './membership.ts';

export interface BackendParts {
  fragments: FragmentRunner;
  membership: Membership;
  report(): BackendReport;
}

/** The Backend service of backend.proto. */
export function serveBackend(server: RpcServer, { fragments, membership, report }: BackendParts): void {
  serveFragments(server, (fragment, replies) => fragments.run(fragment, replies));

  server.unary(BackendService.cancelFragments, async ({ queryId, reason }) => ({
    cancelledFragments: await fragments.cancel(
      queryId,
      new BulkheadError('CANCELLED', reason || 'The query was cancelled'),
    ),
  }));

  server.unary(BackendService.heartbeat, (view) => {
    membership.accept(view);
    return report();
  });
}
