import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { hottestFirst, slices } from '../../common/lists.ts';
import type { ReplyStream, RpcServer } from '../../common/rpc/server.ts';
import { CacheService, type ChunkList, type ChunkLocations, type StoredChunk } from '../../generated/cache.ts';
import type { BlockCache } from './block-cache.ts';
import { keyFilter, parseChunkKey } from './chunk-key.ts';
import type { Entry } from './disk/eviction-policy.ts';
import { cacheStatistics } from './statistics.ts';
import { cachedObjects, dropObjects } from './sweep.ts';
import { warmUp } from './warm-up.ts';

/** Keeps the handling of one message near a millisecond, so that queries are not held up. */
const CHUNKS_PER_LIST = 250;

/** What has dropped back to probation is no longer hot, whatever its past. */
const usesOf = ({ tier, uses }: Entry): number => (tier === 'probation' ? 1 : uses);

function describe(entry: Entry): StoredChunk {
  const { object, rowGroup, rows, column } = parseChunkKey(entry.key);
  const place = { objectKey: object.key, objectBytes: object.sizeBytes, rowGroup, rows, column };
  return { ...place, uses: usesOf(entry), bytes: entry.bytes, cacheUntilMs: entry.keepUntilMs, peers: [] };
}

async function listChunks(cache: BlockCache, objectKeys: string[], replies: ReplyStream<ChunkList>): Promise<void> {
  const { disk, stores } = cache.environment;
  const { scope } = stores.resolveScoped(undefined);
  await disk.recovered;
  cache.applyTouches();
  const isWanted = keyFilter(scope, objectKeys);
  const newestFirst = disk.folders.flatMap((folder) => folder.policy.entries().reverse());
  for (const entries of slices(hottestFirst(newestFirst, usesOf), CHUNKS_PER_LIST)) {
    if (replies.signal.aborted) return;
    const chunks = entries.filter(({ key }) => isWanted(key)).map(describe);
    if (chunks.length > 0) await replies.send({ chunks });
    await yieldToEventLoop();
  }
}

async function locateChunks({ environment, copier }: BlockCache, keys: string[]): Promise<ChunkLocations> {
  const { disk, stores } = environment;
  const isOwn = keyFilter(stores.resolveScoped(undefined).scope, []);
  const paths: string[] = [];
  for (const key of keys) {
    await disk.settled(key);
    const location = isOwn(key) ? await disk.locate(key) : undefined;
    paths.push(location ? copier.urlPathOf(location) : '');
  }
  return { port: await copier.port(), paths };
}

export function serveCache(server: RpcServer, cache: BlockCache): void {
  server.stream(CacheService.listChunks, ({ objectKeys }, replies) => listChunks(cache, objectKeys, replies));
  server.unary(CacheService.locateChunks, ({ keys }) => locateChunks(cache, keys));
  server.stream(CacheService.warmUp, async (request, replies) => {
    for await (const progress of warmUp(cache, request, replies.signal)) await replies.send(progress);
  });
  server.stream(CacheService.listObjects, async (_, replies) => {
    for await (const objectKeys of cachedObjects(cache)) {
      if (replies.signal.aborted) return;
      await replies.send({ objectKeys });
    }
  });
  server.unary(CacheService.dropObjects, ({ objectKeys }) => dropObjects(cache, objectKeys).then(() => ({})));
  server.unary(CacheService.statistics, () => ({ statistics: cacheStatistics(cache) }));
}
