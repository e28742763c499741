import { forEachConcurrently } from '../../../common/concurrency.ts';
import { slices } from '../../../common/lists.ts';
import type { RpcClient } from '../../../common/rpc/client.ts';
import { BACKGROUND_GROUP } from '../../../common/workload/model.ts';
import { CacheService, type WarmUpProgress } from '../../../generated/cache.ts';
import { callSignal } from '../../state/cluster/call-signal.ts';
import type { Errand } from './assignment.ts';
import { rehearse } from './rehearsal.ts';

/** Bounds the lists that the FE's event loop handles at once. */
export const CONCURRENT_BACKENDS = 32;
/** A message of this many takes a few milliseconds to handle, and is far more than a BE fetches at a time. */
const CHUNKS_PER_CALL = 2000;

/** False when the BE's cache filled up first, which can happen when sizes were estimates. */
async function runErrand(
  rpc: RpcClient,
  { backend, chunks }: Errand,
  workloadGroup: string,
  signal: AbortSignal,
  report: (progress: WarmUpProgress) => void,
): Promise<boolean> {
  // The warm-up meets whatever is wrong with the BE, and is of use without this.
  await rehearse(rpc, backend, workloadGroup, signal).catch(() => {});
  let heldBytes = 0;
  for (const page of slices(chunks, CHUNKS_PER_CALL)) {
    for await (const progress of rpc.stream(
      backend.address,
      CacheService.warmUp,
      { chunks: page, workloadGroup },
      { signal },
    )) {
      report(progress);
      heldBytes += progress.heldBytes;
      if (heldBytes > backend.report.cacheCapacityBytes) return false;
    }
  }
  return true;
}

/** Has the BEs bring in their chunks. Gives the errands that did not fit. */
export async function runErrands(
  rpc: RpcClient,
  errands: readonly Errand[],
  signal: AbortSignal,
  report: (progress: WarmUpProgress) => void = () => {},
  workloadGroup = BACKGROUND_GROUP,
): Promise<Errand[]> {
  const overflowed: Errand[] = [];
  await forEachConcurrently(errands, CONCURRENT_BACKENDS, async (errand) => {
    const call = callSignal(errand.backend, signal);
    if (!(await runErrand(rpc, errand, workloadGroup, call.signal, report).finally(call.release)))
      overflowed.push(errand);
  });
  return overflowed;
}
