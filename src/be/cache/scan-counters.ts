import type { Registry } from 'prom-client';
import { exportReading, type Series } from '../../common/metrics.ts';
import type { FragmentStats } from '../../generated/fragment.ts';

/** One fragment's use of the cache, as FragmentStats documents it. */
export type ScanStats = Pick<
  FragmentStats,
  | 'cacheHits'
  | 'cacheMisses'
  | 'cacheBytes'
  | 'peerBytes'
  | 'storeBytes'
  | 'storeRequests'
  | 'cacheEvictions'
  | 'cacheCorruptions'
>;

export function emptyScanStats(): ScanStats {
  return {
    cacheHits: 0,
    cacheMisses: 0,
    cacheBytes: 0,
    peerBytes: 0,
    storeBytes: 0,
    storeRequests: 0,
    cacheEvictions: 0,
    cacheCorruptions: 0,
  };
}

const MINUTE_MS = 60_000;
const REMEMBERED_MINUTES = 60;

/** What scans have done since the BE started. Counting is an addition; the metrics are made when they are read. */
export class ScanCounters {
  readonly #byGroup = new Map<string, ScanStats>();
  readonly #ofDroppedGroups = emptyScanStats();
  /** Hits and misses at the start of each recent minute, the newest last. */
  readonly #history = [{ atMs: Date.now(), hits: 0, misses: 0 }];

  constructor(metrics: Registry) {
    const export_ = (name: string, help: string, label: string, fields: Record<string, keyof ScanStats>): void => {
      exportReading(metrics, name, help, ['workload_group', label], () =>
        [...this.#byGroup].flatMap(([workload_group, stats]) =>
          Object.entries(fields).map(([value, field]): Series => [{ workload_group, [label]: value }, stats[field]]),
        ),
      );
    };
    export_('bulkhead_cache_lookups_total', 'Column chunks that scans needed, by result: hit or miss', 'result', {
      hit: 'cacheHits',
      miss: 'cacheMisses',
    });
    export_(
      'bulkhead_scan_bytes_total',
      'Bytes that scans and warm-up read, by source: cache, peer or store',
      'source',
      {
        cache: 'cacheBytes',
        peer: 'peerBytes',
        store: 'storeBytes',
      },
    );
  }

  of(group: string): ScanStats {
    let stats = this.#byGroup.get(group);
    if (stats === undefined) {
      stats = emptyScanStats();
      this.#byGroup.set(group, stats);
    }
    return stats;
  }

  total(field: keyof ScanStats): number {
    return [...this.#byGroup.values()].reduce((sum, stats) => sum + stats[field], this.#ofDroppedGroups[field]);
  }

  /** What the other groups did stays in the totals. */
  keepGroups(names: ReadonlySet<string>): void {
    for (const [group, stats] of this.#byGroup) {
      if (names.has(group)) continue;
      for (const field of Object.keys(stats) as (keyof ScanStats)[]) this.#ofDroppedGroups[field] += stats[field];
      this.#byGroup.delete(group);
    }
  }

  /** Call at least once a minute. */
  sample(): void {
    const atMs = Date.now();
    if (atMs - (this.#history.at(-1)?.atMs ?? 0) < MINUTE_MS) return;
    this.#history.push({ atMs, hits: this.total('cacheHits'), misses: this.total('cacheMisses') });
    if (this.#history.length > REMEMBERED_MINUTES + 1) this.#history.shift();
  }

  /** Over the last so many minutes, to the minute, or since the start. 0 when nothing was read. */
  hitRatio(minutes?: number): number {
    const since = minutes === undefined ? undefined : this.#history.at(-1 - minutes);
    const hits = this.total('cacheHits') - (since?.hits ?? 0);
    const misses = this.total('cacheMisses') - (since?.misses ?? 0);
    return hits === 0 ? 0 : hits / (hits + misses);
  }
}
