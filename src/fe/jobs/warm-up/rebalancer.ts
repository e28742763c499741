import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ComputeGroup, LiveBackend } from '../../../common/cluster-view.ts';
import type { TableColumn } from '../../../generated/table.ts';
import type { DataFile, TableSource } from '../../sql/table-source.ts';
import type { Rebalancer } from '../../state/cluster/cluster.ts';
import type { Shared } from '../../state/shared.ts';
import { assign, placement, type Wish } from './assignment.ts';
import { runErrands } from './transfer.ts';
import { type CacheSurvey, columnId, mayBePart } from './wishes.ts';

/** Past this, keeping the small files costs readers more than a cold start on the merged ones. */
const MERGED_TIMEOUT_MS = 60_000;

type Uses = Pick<Shared, 'cluster' | 'rpc' | 'log'> & { survey: CacheSurvey; stopped: AbortSignal };

/** Keeps caches warm through a change of members, which sends splits elsewhere, and through a merge of files. */
export class CacheRebalancer implements Rebalancer {
  readonly #uses: Uses;
  readonly #timeoutMs: number;

  constructor(uses: Uses, timeoutMs: number) {
    this.#uses = uses;
    this.#timeoutMs = timeoutMs;
    setMaxListeners(0, uses.stopped);
  }

  beforeJoin(backend: LiveBackend, group: ComputeGroup): Promise<void> {
    const members = this.#uses.cluster.liveBackends(group).filter((member) => member !== backend);
    return this.#move(members, members, this.#future(group), [backend]);
  }

  beforeLeave(backend: LiveBackend, group: ComputeGroup): Promise<void> {
    const future = this.#future(group);
    return this.#move([backend], this.#uses.cluster.liveBackends(group), future, future);
  }

  /** In each compute group, caches those columns of `added` that it has of `replaced`. A failure is only logged. */
  async warmReplacements(replaced: readonly DataFile[], added: TableSource, signal: AbortSignal): Promise<void> {
    const warm = (group: ComputeGroup): Promise<void> =>
      this.#warmGroup(group, replaced, added, AbortSignal.any([signal, AbortSignal.timeout(MERGED_TIMEOUT_MS)])).catch(
        (err: unknown) => this.#uses.log.warn({ err, computeGroup: group.name }, 'could not warm merged files'),
      );
    await Promise.all(this.#uses.cluster.groups.map(warm));
  }

  async #warmGroup(
    group: ComputeGroup,
    replaced: readonly DataFile[],
    added: TableSource,
    signal: AbortSignal,
  ): Promise<void> {
    const members = this.#uses.cluster.liveBackends(group);
    const keys = replaced.map(({ key }) => key);
    const fieldIds = new Set<number>();
    const parts = new Map<string, TableColumn>();
    for (const holder of members) {
      for await (const { column } of this.#uses.survey.listChunks(holder, keys, signal)) {
        if (column && mayBePart(column)) parts.set(columnId(column), column);
        else fieldIds.add(column?.fieldId ?? 0);
      }
    }
    if (fieldIds.size + parts.size === 0) return;
    const selection = { source: added, files: added.files, fieldIds, parts: [...parts.values()] };
    const wishes = this.#uses.survey.chunksOfFiles([selection], []);
    await runErrands(this.#uses.rpc, assign(wishes, members, members), signal);
  }

  /** The group once every change under way has happened. */
  #future(group: ComputeGroup): LiveBackend[] {
    return this.#uses.cluster.members(group).filter(({ available, record }) => available && record.state === 'active');
  }

  /** Settles when the copying does, or at the timeout. It then goes on, and queries copy from peers what they miss. */
  async #move(
    holders: readonly LiveBackend[],
    members: readonly LiveBackend[],
    future: readonly LiveBackend[],
    receivers: readonly LiveBackend[],
  ): Promise<void> {
    if (holders.length === 0 || future.length === 0) return;
    const { rpc, log, survey, stopped } = this.#uses;
    const ownerOf = placement(future);
    const receiving = new Set(receivers);
    const keep = ({ chunk, everywhere }: Wish): boolean =>
      everywhere || receiving.has(ownerOf(chunk.objectKey, chunk.rowGroup));
    const copying = survey
      .heldChunks({ holders, members, keep }, stopped)
      .then(({ wishes }) => runErrands(rpc, assign(wishes, future, receivers), stopped))
      .catch((err: unknown) => stopped.aborted || log.warn({ err }, 'could not rebalance caches'));
    await Promise.race([copying, sleep(this.#timeoutMs, undefined, { ref: false })]);
  }
}
