import { createReadStream } from 'node:fs';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { ReplyStream, RpcServer } from '../../common/rpc/server.ts';
import { CacheService, type ChunkList, type ChunkPiece, type StoredChunk } from '../../generated/cache.ts';
import { splitRange } from '../../storage/object-store.ts';
import type { BlockCache } from './block-cache.ts';
import { isInScope, parseChunkKey } from './chunk-key.ts';
import type { Entry } from './disk/eviction-policy.ts';
import { cacheStatistics } from './statistics.ts';
import { warmUp } from './warm-up.ts';

/** Both keep the handling of one message near a millisecond, so that queries are not held up. */
const CHUNKS_PER_LIST = 250;
const PIECE_BYTES = 512 * 1024;

function describe({ key, uses, bytes, keepUntilMs, tier }: Entry): StoredChunk {
  const { object, rowGroup, rows, column } = parseChunkKey(key);
  const place = { objectKey: object.key, objectBytes: object.sizeBytes, rowGroup, rows, column };
  // What has dropped back to probation is no longer hot, whatever its past.
  return { ...place, uses: tier === 'probation' ? 1 : uses, bytes, cacheUntilMs: keepUntilMs, peers: [] };
}

async function listChunks(cache: BlockCache, replies: ReplyStream<ChunkList>): Promise<void> {
  const { disk, stores } = cache.environment;
  const { scope } = stores.resolveScoped(undefined);
  await disk.recovered;
  cache.applyTouches();
  for (const folder of disk.folders) {
    const entries = folder.policy.entries();
    for (const { offset, length } of splitRange({ offset: 0, length: entries.length }, CHUNKS_PER_LIST)) {
      if (replies.signal.aborted) return;
      const own = entries.slice(offset, offset + length).filter(({ key }) => isInScope(key, scope));
      await replies.send({ chunks: own.map(describe) });
      await yieldToEventLoop();
    }
  }
}

async function readChunks(cache: BlockCache, keys: string[], replies: ReplyStream<ChunkPiece>): Promise<void> {
  const { disk, stores } = cache.environment;
  const { scope } = stores.resolveScoped(undefined);
  for (const [index, key] of keys.entries()) {
    await disk.settled(key);
    const location = isInScope(key, scope) ? await disk.locate(key) : undefined;
    if (location === undefined) continue;
    try {
      for await (const data of createReadStream(location.path, {
        highWaterMark: PIECE_BYTES,
        signal: replies.signal,
      })) {
        await replies.send({ index, data });
      }
    } catch {
      // The caller verifies what it got, and turns to the store for the rest.
      if (replies.signal.aborted) return;
    }
  }
}

export function serveCache(server: RpcServer, cache: BlockCache): void {
  server.stream(CacheService.listChunks, (_, replies) => listChunks(cache, replies));
  server.stream(CacheService.readChunks, ({ keys }, replies) => readChunks(cache, keys, replies));
  server.stream(CacheService.warmUp, async ({ chunks }, replies) => {
    for await (const progress of warmUp(cache, chunks, replies.signal)) await replies.send(progress);
  });
  server.unary(CacheService.statistics, () => ({ statistics: cacheStatistics(cache) }));
}
