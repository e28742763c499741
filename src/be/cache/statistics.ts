import type { Registry } from 'prom-client';
import { exportNumber, exportReading } from '../../common/metrics.ts';
import type { StatisticsReply_Statistic as Statistic } from '../../generated/cache.ts';
import type { BlockCache } from './block-cache.ts';
import type { CacheFolder } from './disk/cache-folder.ts';
import { TIERS } from './disk/eviction-policy.ts';

function folderStatistics({ policy, configuredBytes, evictions, writable }: CacheFolder): Record<string, number> {
  return {
    configured_size: configuredBytes,
    max_size: policy.capacityBytes,
    curr_size: policy.usedBytes,
    curr_elements: policy.size,
    index_memory_size: policy.memoryBytes,
    ...Object.fromEntries(TIERS.map((tier) => [`${tier}_queue_curr_size`, policy.tierBytes[tier]])),
    total_removed_counts: evictions,
    disk_resource_limit_mode: Number(policy.capacityBytes < configuredBytes),
    writable: Number(writable),
  };
}

/** The rows of information_schema.file_cache_statistics. Names are Doris's wherever it has the same figure. */
export function cacheStatistics(cache: BlockCache): Statistic[] {
  const { counters, disk } = cache.environment;
  const memory = cache.memory();
  const overall = {
    hits_ratio: counters.hitRatio(),
    hits_ratio_5m: counters.hitRatio(5),
    hits_ratio_1h: counters.hitRatio(60),
    total_read_counts: counters.total('cacheHits') + counters.total('cacheMisses'),
    total_hit_counts: counters.total('cacheHits'),
    bytes_read_from_cache: counters.total('cacheBytes'),
    bytes_read_from_peer: counters.total('peerBytes'),
    bytes_read_from_store: counters.total('storeBytes'),
    store_requests: counters.total('storeRequests'),
    total_corrupt_counts: counters.total('cacheCorruptions'),
    memory_max_size: memory.capacityBytes,
    memory_curr_size: memory.usedBytes,
    memory_curr_elements: memory.chunks,
    memory_removed_counts: memory.evictions,
  };
  const rows = (cachePath: string, values: Record<string, number>): Statistic[] =>
    Object.entries(values).map(([name, value]) => ({ cachePath, name, value }));
  return [...rows('', overall), ...disk.folders.flatMap((folder) => rows(folder.path, folderStatistics(folder)))];
}

export function registerCacheMetrics(cache: BlockCache, registry: Registry): void {
  const { counters, disk } = cache.environment;
  const sum = (read: (folder: CacheFolder) => number): number =>
    disk.folders.reduce((total, folder) => total + read(folder), 0);
  const add = (name: string, help: string, read: () => number): void =>
    exportNumber(registry, `bulkhead_cache_${name}`, help, read);
  const addTiers = (name: string, help: string, read: () => Record<'memory' | 'disk', number>): void =>
    exportReading(registry, `bulkhead_cache_${name}`, `${help}, by tier: memory or disk`, ['tier'], () =>
      Object.entries(read()).map(([tier, amount]) => [{ tier }, amount]),
    );
  addTiers('capacity_bytes', 'What the cache may hold now', () => ({
    memory: cache.memory().capacityBytes,
    disk: cache.usage().capacityBytes,
  }));
  addTiers('used_bytes', 'What the cache holds', () => ({
    memory: cache.memory().usedBytes,
    disk: cache.usage().usedBytes,
  }));
  addTiers('chunks', 'Column chunks that the cache holds', () => ({
    memory: cache.memory().chunks,
    disk: sum((folder) => folder.policy.size),
  }));
  addTiers('evictions_total', 'Column chunks dropped to make room', () => ({
    memory: cache.memory().evictions,
    disk: sum((folder) => folder.evictions),
  }));
  add('corruptions_total', 'Cache files found damaged or gone', () => counters.total('cacheCorruptions'));
  add('hit_ratio', 'The part of chunks served by this cache in the last 5 minutes', () => counters.hitRatio(5));
  add('unwritable_folders', 'Cache folders whose disk refuses writes', () => sum((folder) => Number(!folder.writable)));
  add('recovering_folders', 'Cache folders whose index is being read', () =>
    sum((folder) => Number(folder.recovering)),
  );
}
