import type { Logger } from '../../common/log.ts';
import type { RpcClient } from '../../common/rpc/client.ts';
import { CacheService } from '../../generated/cache.ts';
import { Flights, type Holder } from './flights.ts';

/** A peer that is slower than this is no better than the store. */
const TIMEOUT_MS = 10_000;
/** After a failure a peer is left alone for this long, so that only one request waits for a dead one. */
const SHUN_MS = 30_000;

/** A cache file's contents, in pieces. */
type Copy = Buffer[] | undefined;

/** Copies cache files from the BEs that are said to hold them. A peer that fails is a miss. */
export class PeerReader {
  readonly #rpc: RpcClient;
  readonly #log: Logger;
  readonly #offers = new Set<ReadonlyMap<string, readonly string[]>>();
  readonly #shunnedUntil = new Map<string, number>();
  readonly #flights = new Flights<Copy>();

  constructor(rpc: RpcClient, log: Logger) {
    this.#rpc = rpc;
    this.#log = log;
  }

  /** Until the result is called, a miss on one of these keys, by a query too, tries those peers first. */
  offer(peersByKey: ReadonlyMap<string, readonly string[]>): () => void {
    this.#offers.add(peersByKey);
    return () => void this.#offers.delete(peersByKey);
  }

  async fetch(wanted: readonly { key: string }[], holder: Holder, received: (bytes: number) => void): Promise<Copy[]> {
    if (this.#offers.size === 0) return [];
    return this.#flights.get(wanted, { ...holder, lane: '' }, async (items, signal) => {
      const copies = new Map<string, Buffer[]>();
      const keys = items.map(({ key }) => key);
      for (const peer of new Set(keys.flatMap((key) => this.#peersOf(key)))) {
        const asked = keys.filter((key) => !copies.has(key) && this.#peersOf(key).includes(peer));
        for (const [key, pieces] of await this.#read(peer, asked, signal, received)) copies.set(key, pieces);
      }
      return keys.map((key) => copies.get(key));
    });
  }

  #peersOf(key: string): readonly string[] {
    return [...this.#offers].flatMap((offer) => offer.get(key) ?? []);
  }

  async #read(
    peer: string,
    keys: string[],
    signal: AbortSignal,
    received: (bytes: number) => void,
  ): Promise<Map<string, Buffer[]>> {
    const copies = new Map<string, Buffer[]>();
    if (keys.length === 0 || (this.#shunnedUntil.get(peer) ?? 0) > performance.now()) return copies;
    this.#shunnedUntil.delete(peer);
    try {
      const pieces = this.#rpc.stream(peer, CacheService.readChunks, { keys }, { signal, timeoutMs: TIMEOUT_MS });
      for await (const { index, data } of pieces) {
        const key = keys[index] ?? '';
        if (!copies.get(key)?.push(data)) copies.set(key, [data]);
        received(data.length);
      }
      return copies;
    } catch (error) {
      signal.throwIfAborted();
      this.#log.warn({ err: error, peer }, 'cannot copy from a peer; using the store');
      this.#shunnedUntil.set(peer, performance.now() + SHUN_MS);
      return new Map();
    }
  }
}
