import { LRUCache } from 'lru-cache';
import { BulkheadError, messageOf } from '../../common/errors.ts';
import { isInlineKey } from '../../common/file-keys.ts';
import type { RpcClient } from '../../common/rpc/client.ts';
import { LoadCoordinatorService } from '../../generated/load.ts';
import type { ObjectStore } from '../../storage/object-store.ts';

/** An FE that has sent no heartbeat for this much longer than another has stopped. */
const FORGET_FRONTEND_MS = 10_000;
const READ_TIMEOUT_MS = 10_000;
/** A scan reads a file's footer and then its columns, and one call is to serve them all. */
const RECENT_FILES = { max: 1024, ttl: 10_000, ttlAutopurge: true };

/** Reads the files that the catalog holds, through an FE. */
export class InlineFiles {
  readonly #rpc: RpcClient;
  /** When each was last heard from, the latest last. */
  readonly #frontends = new Map<string, number>();
  readonly #recent = new LRUCache<string, Promise<Buffer>>(RECENT_FILES);

  constructor(rpc: RpcClient) {
    this.#rpc = rpc;
  }

  hearFrom(frontend: string): void {
    const nowMs = performance.now();
    this.#frontends.delete(frontend);
    this.#frontends.set(frontend, nowMs);
    for (const [address, atMs] of this.#frontends)
      if (nowMs - atMs > FORGET_FRONTEND_MS) this.#frontends.delete(address);
  }

  /** The cluster's store, as if it held them too. */
  beside(store: ObjectStore): ObjectStore {
    const read: ObjectStore['read'] = async (key, range, options) => {
      if (!isInlineKey(key)) return store.read(key, range, options);
      const contents = await this.#contentsOf(key);
      options?.signal?.throwIfAborted();
      const part = Buffer.allocUnsafeSlow(range.length);
      if (range.offset + range.length <= contents.length && contents.copy(part, 0, range.offset) === part.length)
        return part;
      throw new BulkheadError('STORAGE', `Cannot read ${key} from the catalog: it is too short`);
    };
    return {
      url: store.url,
      read,
      stat: (key, options) => store.stat(key, options),
      putFile: (key, source, options) => store.putFile(key, source, options),
      list: (prefix, options) => store.list(prefix, options),
      delete: (key, options) => store.delete(key, options),
    };
  }

  #contentsOf(key: string): Promise<Buffer> {
    const known = this.#recent.get(key);
    if (known) return known;
    const fetching = this.#fetch(key);
    this.#recent.set(key, fetching);
    fetching.catch(() => this.#recent.delete(key));
    return fetching;
  }

  /** Until a file is committed, only the FE that writes it has it. */
  async #fetch(key: string): Promise<Buffer> {
    let cause: unknown;
    for (const address of [...this.#frontends.keys()].reverse()) {
      try {
        const options = { timeoutMs: READ_TIMEOUT_MS };
        return (await this.#rpc.call(address, LoadCoordinatorService.readInlineFile, { key }, options)).data;
      } catch (error) {
        cause = error;
      }
    }
    throw new BulkheadError('STORAGE', `Cannot read ${key} from the catalog: ${messageOf(cause)}`, { cause });
  }
}
