import { BulkheadError } from '../../common/errors.ts';
import { PeerUnavailableError } from '../../common/rpc/wire.ts';
import { BackendService } from '../../generated/backend.ts';
import type { Fragment, FragmentReply } from '../../generated/fragment.ts';
import type { LiveBackend } from '../cluster/view.ts';
import { rootFragment } from '../planner/fragments.ts';
import { type PlacedQuery, pinnedAddress, place } from '../planner/placement/place.ts';
import type { QueryPlan } from '../planner/plan.ts';
import { chooseComputeGroup } from '../session/compute-group.ts';
import type { StatementContext } from '../statements/context.ts';
import { chooseWorkloadGroup } from '../workload/choose.ts';
import { Failover } from './failover.ts';

/** What the root fragment does with its rows: encodes them for a client, or writes them to a table. */
export type Delivery = Partial<Pick<Fragment, 'output' | 'firstSequenceId' | 'sink' | 'workloadGroup'>>;

function backendsOf({ own, others }: PlacedQuery): LiveBackend[] {
  return [own, ...others].map((share) => share.backend);
}

/** One call to the root BE. It also ends when any BE that takes part stops answering heartbeats. */
async function* attempt(
  placed: PlacedQuery,
  fragment: Fragment,
  { services, signal }: StatementContext,
): AsyncGenerator<FragmentReply> {
  signal.throwIfAborted();
  const call = new AbortController();
  const watches = backendsOf(placed).map(({ address, lost }): [AbortSignal, () => void] => [
    lost,
    () => call.abort(new PeerUnavailableError(address, `Backend ${address} stopped answering`)),
  ]);
  watches.push([signal, () => call.abort(signal.reason)]);
  for (const [watched, end] of watches) watched.addEventListener('abort', end);
  try {
    yield* services.rpc.stream(placed.own.backend.address, BackendService.runFragment, fragment, call);
  } finally {
    for (const [watched, end] of watches) watched.removeEventListener('abort', end);
  }
}

/**
 * Runs a plan in the session's compute group, and gives the root fragment's replies at the reader's pace. If a BE is
 * lost before any reply has been given, the plan is placed again on the others. `onPlaced` sees each placement.
 */
export async function* runPlan(
  plan: QueryPlan,
  context: StatementContext,
  delivery: Delivery,
  onPlaced?: (placed: PlacedQuery) => void,
): AsyncGenerator<FragmentReply> {
  const group = chooseComputeGroup(context);
  const header = {
    queryId: context.queryId,
    workloadGroup: delivery.workloadGroup ?? chooseWorkloadGroup(context, group).name,
    disableFileCache: context.variables.get('disable_file_cache'),
  };
  const failover = new Failover(context, group);
  for (;;) {
    const placed = place(plan, failover.backends(pinnedAddress(plan)));
    onPlaced?.(placed);
    // The first batch waits for the next reply, so a result of one batch is either whole or can be retried.
    let held: FragmentReply | undefined;
    let last: FragmentReply | undefined;
    try {
      for await (const reply of attempt(placed, { ...rootFragment(placed, header), ...delivery }, context)) {
        if (reply.rows && !reply.stats && !held && !last) {
          held = reply;
          continue;
        }
        if (held && !last) yield held;
        last = reply;
        yield reply;
      }
      if (last?.stats) return;
      throw new BulkheadError('INTERNAL', `Backend ${placed.own.backend.address} ended its reply early`);
    } catch (error) {
      if (!(error instanceof PeerUnavailableError)) throw error;
      if (last?.stats) return;
      await failover.recover(error, backendsOf(placed), last !== undefined);
    }
  }
}
