import { parseAddress } from '../../../common/address.ts';
import type { Logger } from '../../../common/log.ts';
import type { RpcClient } from '../../../common/rpc/client.ts';
import { CacheService } from '../../../generated/cache.ts';
import { cacheAddon } from '../../engine/cache-addon.ts';
import { Flights, type Holder } from '../flights.ts';
import type { Copier } from './copier.ts';

/** A peer that is slower than this is no better than the store. */
const TIMEOUT_MS = 10_000;
/** After a failure a peer is left alone for this long, so that only one request waits for a dead one. */
const SHUN_MS = 30_000;

/** A cache file's contents. */
type Copy = Buffer | undefined;

/** Copies cache files from the BEs that are said to hold them. A peer that fails is a miss. */
export class PeerReader {
  readonly #rpc: RpcClient;
  readonly #copier: Copier;
  readonly #log: Logger;
  readonly #offers = new Set<ReadonlyMap<string, readonly string[]>>();
  readonly #shunnedUntil = new Map<string, number>();
  readonly #flights = new Flights<Copy>((copy) => copy && cacheAddon().freeBuffer(copy.buffer));

  constructor(rpc: RpcClient, copier: Copier, log: Logger) {
    this.#copier = copier;
    this.#rpc = rpc;
    this.#log = log;
  }

  /** Until the result is called, a miss on one of these keys, by a query too, tries those peers first. */
  offer(peersByKey: ReadonlyMap<string, readonly string[]>): () => void {
    this.#offers.add(peersByKey);
    return () => void this.#offers.delete(peersByKey);
  }

  /** `group` is charged for the copies that it is the first to want. */
  async fetch(
    wanted: readonly { key: string }[],
    holder: Holder,
    group: string,
    received: (bytes: number) => void,
  ): Promise<Copy[]> {
    if (this.#offers.size === 0) return [];
    return this.#flights.get(wanted, { ...holder, lane: '' }, async (items, signal) => {
      const copies = new Map<string, Buffer>();
      const keys = items.map(({ key }) => key);
      for (const peer of new Set(keys.flatMap((key) => this.#peersOf(key)))) {
        const asked = keys.filter((key) => !copies.has(key) && this.#peersOf(key).includes(peer));
        for (const [key, copy] of await this.#read(peer, asked, group, signal)) {
          copies.set(key, copy);
          received(copy.length);
        }
      }
      return keys.map((key) => copies.get(key));
    });
  }

  #peersOf(key: string): readonly string[] {
    return [...this.#offers].flatMap((offer) => offer.get(key) ?? []);
  }

  async #read(peer: string, keys: string[], group: string, signal: AbortSignal): Promise<Map<string, Buffer>> {
    if (keys.length === 0 || (this.#shunnedUntil.get(peer) ?? 0) > performance.now()) return new Map();
    this.#shunnedUntil.delete(peer);
    try {
      const { port, paths } = await this.#rpc.call(
        peer,
        CacheService.locateChunks,
        { keys },
        { signal, timeoutMs: TIMEOUT_MS },
      );
      const held = keys.filter((_, index) => paths[index]);
      const download = { host: parseAddress(peer)?.host ?? '', port, paths: paths.filter(Boolean) };
      const files = await this.#copier.download(download, group, signal);
      return new Map(files.flatMap((file, index) => (file ? [[held[index] as string, file]] : [])));
    } catch (error) {
      signal.throwIfAborted();
      this.#log.warn(
        { err: error, peer },
        'cannot copy from a peer, whose --copy-port may be blocked; using the store',
      );
      this.#shunnedUntil.set(peer, performance.now() + SHUN_MS);
      return new Map();
    }
  }
}
