import { LRUCache } from 'lru-cache';
import type { RpcClient } from '../../common/rpc/client.ts';
import type { OfferedDeletes } from '../../generated/fragment.ts';
import { LoadCoordinatorService } from '../../generated/load.ts';
import type { DataObject, TableInput } from '../../generated/table.ts';
import { type BlockPool, cacheAddon, type Supply, type Want } from '../engine/cache-addon.ts';
import { deletesKey } from './chunk-key.ts';

/** One call brings the deletes of the splits that follow too, up to 2 MB of them. */
const SPLITS_PER_CALL = 128;
const SPLITS_LOOKED_AT = 1024;
/** Of one row group, for one holder: the latest, and one for the queries that began before it. */
const KEPT_VERSIONS = 2;
const MAX_ROW_GROUPS = 50_000;

interface SplitDeletes {
  /** The same in every version. */
  place: string;
  /** Each FE has versions of its own, and so have its scans that give the recent rows apart. */
  holder: string;
  id: string;
  key: string;
  rows: number;
}

type Table = { scope: string; input: TableInput };

/** One fragment's calls, by the key of each set that they bring. */
export type DeleteCalls = Map<string, Promise<Supply['deletes']>>;

function deletesAt({ scope, input }: Table, object: DataObject, at: number): SplitDeletes | undefined {
  const [rowGroup, rows, id] = [object.rowGroups[at] ?? 0, object.rowCounts[at] ?? 0, object.deletes[at]];
  if (!id) return undefined;
  const holder = `${input.frontendAddress} ${object.recentDeletes.length > 0}`;
  return { place: `${object.key} ${rowGroup}`, holder, id, rows, key: deletesKey(scope, object, rowGroup, rows, id) };
}

function* splitsFrom(table: Table, want: Want): Iterable<SplitDeletes | undefined> {
  const { objects } = table.input;
  for (let index = want.object; index < objects.length; index++) {
    const object = objects[index] as DataObject;
    const { rowGroups } = object;
    for (let at = index === want.object ? rowGroups.indexOf(want.rowGroup) : 0; at < rowGroups.length; at++) {
      yield deletesAt(table, object, at);
    }
  }
}

/** Fetches the deleted rows that scans lack from their queries' FEs. The block pool keeps them, and the disk does not. */
export class DeleteSupplier {
  readonly #rpc: RpcClient;
  readonly #pool: BlockPool;
  /** The keys that were last given to the pool, oldest first. */
  readonly #supplied = new LRUCache<string, Pick<SplitDeletes, 'holder' | 'key'>[]>({ max: MAX_ROW_GROUPS });

  constructor(rpc: RpcClient, pool: BlockPool) {
    this.#rpc = rpc;
    this.#pool = pool;
  }

  /** Gives the wanted split's, and perhaps others. `signal` ends with the fragment. */
  async fetch(table: Table, want: Want, calls: DeleteCalls, signal: AbortSignal): Promise<Supply['deletes']> {
    const wanted = want.chunks.at(-1)?.key ?? '';
    const running = calls.get(wanted);
    if (running) return (await running).filter(({ key }) => key === wanted);
    const splits = this.#lacking(splitsFrom(table, want), calls);
    const request = { ids: splits.map(({ id }) => id) };
    const call = this.#rpc
      .call(table.input.frontendAddress, LoadCoordinatorService.readDeletes, request, { signal })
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
  accept(table: Table, offers: readonly OfferedDeletes[], group: string): void {
    for (const { id, rows: bytes } of offers) {
      const object = table.input.objects.find(({ deletes }) => deletes.includes(id));
      const split = object && deletesAt(table, object, object.deletes.indexOf(id));
      if (split && cacheAddon().poolDeletes(this.#pool, split.key, bytes, split.rows, group))
        this.#replaceOlder([split]);
    }
  }

  /** The first split is known to be lacking. If the pool has lost that one, it has probably lost the others. */
  #lacking(splits: Iterable<SplitDeletes | undefined>, calls: DeleteCalls): SplitDeletes[] {
    const wasSupplied = ({ place, key }: SplitDeletes): boolean =>
      this.#supplied.peek(place)?.some((other) => other.key === key) ?? false;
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
    const outdated = splits.flatMap(({ place, holder, key }) => {
      const earlier = (this.#supplied.get(place) ?? []).filter((other) => other.holder !== holder || other.key !== key);
      const old = earlier.filter((other) => other.holder === holder).slice(0, 1 - KEPT_VERSIONS);
      const kept = [...earlier.filter((other) => !old.includes(other)), { holder, key }];
      this.#supplied.set(place, kept);
      return old.map((other) => other.key).filter((gone) => !kept.some((other) => other.key === gone));
    });
    if (outdated.length > 0) cacheAddon().eraseFromPool(this.#pool, outdated);
  }
}
