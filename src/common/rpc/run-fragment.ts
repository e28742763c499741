import { BackendService } from '../../generated/backend.ts';
import type { Fragment, FragmentReply } from '../../generated/fragment.ts';
import type { RpcClient, StreamOptions } from './client.ts';

const hasStats = (reply: FragmentReply): boolean => reply.stats !== undefined;

/** Runs a fragment on a BE and gives its replies. */
export function runFragment(
  rpc: RpcClient,
  address: string,
  fragment: Fragment,
  options: Pick<StreamOptions<FragmentReply>, 'signal' | 'otherSignals'>,
): AsyncGenerator<FragmentReply> {
  // These have files to clear away after their last reply, which the call's next fragment would wait for.
  const isLoad = fragment.sink !== undefined || fragment.tables.some(({ external }) => external?.text);
  return rpc.stream(address, BackendService.runFragment, fragment, {
    ...options,
    lane: fragment.workloadGroup,
    isLast: isLoad ? undefined : hasStats,
  });
}
