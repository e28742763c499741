import { LRUCache } from 'lru-cache';
import type { RpcClient } from '../../common/rpc/client.ts';
import type { OfferedDeletes } from '../../generated/fragment.ts';
import { LoadCoordinatorService } from '../../generated/load.ts';
import type { TableInput } from '../../generated/table.ts';
import { type BlockPool, cacheAddon, type Supply, type Want } from '../engine/cache-addon.ts';
import { deletesKey } from './chunk-key.ts';

/** One call brings the deletes of the splits that follow too, up to 2 MB of them. */
const SPLITS_PER_CALL = 128;
const SPLITS_LOOKED_AT = 1024;
/** Of one row group: the latest, and one for the queries that began before it. */
const KEPT_VERSIONS = 2;
const MAX_ROW_GROUPS = 50_000;

interface SplitDeletes {
  /** The same in every version. */
  place: string;
  id: string;
  key: string;
  rows: number;
}

/** One fragment's calls, by the key of each set that they bring. */
export type DeleteCalls = Map<string, Promise<Supply['deletes']>>;

function* splitsFrom(scope: string, { objects }: TableInput, want: Want): Iterable<SplitDeletes | undefined> {
  for (let index = want.object; index < objects.length; index++) {
    const object = objects[index] as TableInput['objects'][number];
    const { rowGroups, rowCounts, deletes } = object;
    for (let at = index === want.object ? rowGroups.indexOf(want.rowGroup) : 0; at < rowGroups.length; at++) {
      const [rowGroup, rows, id] = [rowGroups[at] as number, rowCounts[at] ?? 0, deletes[at]];
      const place = `${object.key} ${rowGroup}`;
      yield id ? { place, id, rows, key: deletesKey(scope, object, rowGroup, rows, id) } : undefined;
    }
  }
}

/** Fetches the deleted rows that scans lack from their queries' FEs. The block pool keeps them, and the disk does not. */
export class DeleteSupplier {
  readonly #rpc: RpcClient;
  readonly #pool: BlockPool;
  /** The keys that were last given to the pool, oldest first. */
  readonly #supplied = new LRUCache<string, string[]>({ max: MAX_ROW_GROUPS });

  constructor(rpc: RpcClient, pool: BlockPool) {
    this.#rpc = rpc;
    this.#pool = pool;
  }

  /** Gives the wanted split's, and perhaps others. `signal` ends with the fragment. */
  async fetch(
    { scope, input }: { scope: string; input: TableInput },
    want: Want,
    calls: DeleteCalls,
    signal: AbortSignal,
  ): Promise<Supply['deletes']> {
    const wanted = want.chunks.at(-1)?.key ?? '';
    const running = calls.get(wanted);
    if (running) return (await running).filter(({ key }) => key === wanted);
    const splits = this.#lacking(splitsFrom(scope, input, want), calls);
    const request = { ids: splits.map(({ id }) => id) };
    const call = this.#rpc
      .call(input.frontendAddress, LoadCoordinatorService.readDeletes, request, { signal })
      .then(({ rows }) => splits.map((split, at) => ({ ...split, bytes: [rows[at] ?? Buffer.alloc(0)] })));
    for (const { key } of splits) calls.set(key, call);
    try {
      const supply = await call;
      this.#replaceOlder(splits);
      return supply;
    } finally {
      for (const { key } of splits) calls.delete(key);
    }
  }

  /** Puts those that a fragment has brought for one of its tables into the pool. */
  accept(
    { scope, input }: { scope: string; input: TableInput },
    offers: readonly OfferedDeletes[],
    group: string,
  ): void {
    for (const { id, rows: bytes } of offers) {
      const object = input.objects.find(({ deletes }) => deletes.includes(id));
      if (!object) continue;
      const at = object.deletes.indexOf(id);
      const [rowGroup, rows] = [object.rowGroups[at] ?? 0, object.rowCounts[at] ?? 0];
      const key = deletesKey(scope, object, rowGroup, rows, id);
      if (cacheAddon().poolDeletes(this.#pool, key, bytes, rows, group)) {
        this.#replaceOlder([{ place: `${object.key} ${rowGroup}`, id, key, rows }]);
      }
    }
  }

  /** The first split is known to be lacking. If the pool has lost that one, it has probably lost the others. */
  #lacking(splits: Iterable<SplitDeletes | undefined>, calls: DeleteCalls): SplitDeletes[] {
    const wasSupplied = ({ place, key }: SplitDeletes): boolean => this.#supplied.peek(place)?.includes(key) ?? false;
    const lacking: SplitDeletes[] = [];
    let [looked, isEvicted] = [0, false];
    for (const split of splits) {
      if (split && looked === 0) isEvicted = wasSupplied(split);
      if (split && !calls.has(split.key) && (isEvicted || !wasSupplied(split))) lacking.push(split);
      if (++looked === SPLITS_LOOKED_AT || lacking.length === SPLITS_PER_CALL) break;
    }
    return lacking;
  }

  /** Or a table that is always changing would fill the pool with versions that nobody reads. */
  #replaceOlder(splits: readonly SplitDeletes[]): void {
    const outdated = splits.flatMap(({ place, key }) => {
      const keys = [...(this.#supplied.get(place) ?? []).filter((other) => other !== key), key];
      this.#supplied.set(place, keys.slice(-KEPT_VERSIONS));
      return keys.slice(0, -KEPT_VERSIONS);
    });
    if (outdated.length > 0) cacheAddon().eraseFromPool(this.#pool, outdated);
  }
}
