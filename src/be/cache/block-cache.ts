import type { Registry } from 'prom-client';
import { IdMap } from '../../common/id-map.ts';
import type { Logger } from '../../common/log.ts';
import type { RpcClient } from '../../common/rpc/client.ts';
import type { Type } from '../../common/types.ts';
import type { ExternalStore } from '../../generated/table.ts';
import type { ObjectInfo, TransferOptions } from '../../storage/object-store.ts';
import { type BlockPool, cacheAddon, type PoolStats } from '../engine/cache-addon.ts';
import { createDuckdbPool } from '../engine/duckdb-pool.ts';
import type { Ledger, Scheduler } from '../engine/scheduler.ts';
import type { BackendStores } from './backend-stores.ts';
import { Copier } from './copying/copier.ts';
import type { CopySettings } from './copying/messages.ts';
import { PeerReader } from './copying/peer-reader.ts';
import { DeleteSupplier } from './delete-supplier.ts';
import type { FolderSettings } from './disk/cache-folder.ts';
import { DiskCache } from './disk/disk-cache.ts';
import { FragmentScans, type ScanEnvironment, type ScanRequest } from './fragment-scans.ts';
import type { FooterHooks } from './parquet/footer.ts';
import { ScanCounters } from './scan-counters.ts';
import { StoreReader } from './store-reader.ts';
import { StoredTables } from './stored-tables.ts';

export interface BlockCacheOptions {
  ledger: Ledger;
  scheduler: Scheduler;
  stores: BackendStores;
  folders: readonly FolderSettings[];
  /** The most that decoded chunks may take. They give way to queries. */
  memoryBytes: number;
  /** The BE's whole limit. */
  memoryLimitBytes: number;
  rpc: RpcClient;
  copying: CopySettings;
  chargeCpu: (group: string, micros: number) => void;
  metrics: Registry;
  log: Logger;
}

export interface ParquetLayout {
  columns: { name: string; type: Type; unreadable: string }[];
  /** By row group. */
  rowCounts: number[];
}

/** Hits in memory reach the disk's policy in batches, which keeps them off a warm query's path. */
const TOUCH_EVERY_MS = 500;
const TOUCHES_PER_BATCH = 2000;
/** The part of the BE's memory that chunks waiting for a slow disk may hold. */
const BACKLOG_SHARE = 1 / 8;
/** The part that the disks' indexes may take. The ledger counts them with the rest of the process's resident size. */
const INDEX_SHARE = 1 / 8;

/** The way from the object store to a scan: decoded chunks in memory, the same on disk, and the fetching of misses. */
export class BlockCache {
  readonly environment: ScanEnvironment;
  readonly copier: Copier;
  readonly pool: BlockPool;
  readonly #open = new IdMap<FragmentScans>();
  readonly #timer: NodeJS.Timeout;
  #nextReader = 0;
  #closed = false;

  private constructor(options: BlockCacheOptions, disk: DiskCache) {
    this.pool = cacheAddon().createBlockPool(options.ledger, options.memoryBytes);
    const decoders = createDuckdbPool({
      memoryLimitBytes: options.memoryLimitBytes,
      allowedDirectory: '/proc/self/fd/',
    });
    const folders = disk.folders.map(({ blocks }) => blocks);
    this.copier = new Copier({ ...options.copying, folders }, options.chargeCpu);
    this.environment = {
      services: cacheAddon().createScanServices(this.pool, decoders, () => this.#dispatch()),
      scheduler: options.scheduler,
      stores: options.stores,
      disk,
      storeReader: new StoreReader(),
      peers: new PeerReader(options.rpc, this.copier, options.log),
      deletes: new DeleteSupplier(options.rpc, this.pool),
      tables: new StoredTables(),
      counters: new ScanCounters(options.metrics),
    };
    this.#timer = setInterval(() => {
      this.applyTouches();
      this.environment.counters.sample();
    }, TOUCH_EVERY_MS).unref();
  }

  /** Resolves before the folders' contents have been read. Throws if another BE uses one of them. */
  static async open(options: BlockCacheOptions): Promise<BlockCache> {
    const { folders, log, memoryLimitBytes } = options;
    const bounds = { maxBacklogBytes: BACKLOG_SHARE * memoryLimitBytes, maxIndexBytes: INDEX_SHARE * memoryLimitBytes };
    const disk = await DiskCache.open({ folders, log, ...bounds });
    return new BlockCache(options, disk);
  }

  /** For one fragment. The caller must close the result. */
  openScans(request: ScanRequest): FragmentScans {
    const reader = this.#nextReader++;
    const scans = new FragmentScans(this.environment, request, reader, (hasOpenWants) => {
      if (hasOpenWants) this.#dispatch();
      this.#open.delete(reader);
    });
    this.#open.add(reader, scans);
    return scans;
  }

  /** Reads a file's footer from the store, so it also proves that the caller's credentials can read the file. */
  async inspect(
    external: ExternalStore,
    object: ObjectInfo,
    options: TransferOptions,
    hooks?: FooterHooks,
  ): Promise<ParquetLayout> {
    const { stores, storeReader } = this.environment;
    const { store, scope, isLocal } = stores.resolveScoped(external);
    const transfer = isLocal ? { signal: options.signal } : options;
    const { columns, rowCounts } = await storeReader.fetchFooter({ store, scope, object }, transfer, hooks);
    return { columns: columns.map(({ name, type, unreadable }) => ({ name, type, unreadable })), rowCounts };
  }

  /** Of the disks. */
  usage(): { capacityBytes: number; usedBytes: number } {
    const policies = this.environment.disk.folders.map((folder) => folder.policy);
    return {
      capacityBytes: policies.reduce((sum, policy) => sum + policy.capacityBytes, 0),
      usedBytes: policies.reduce((sum, policy) => sum + policy.usedBytes, 0),
    };
  }

  memory(): PoolStats {
    return cacheAddon().blockPoolStats(this.pool);
  }

  /** Tells the disk's policy of recent hits in memory. A chunk that a write left there goes to disk once it is read. */
  applyTouches(): void {
    const { disk, scheduler } = this.environment;
    for (const { key, fresh, fileBytes = 0, ...visit } of cacheAddon().takeTouches(this.pool, TOUCHES_PER_BATCH)) {
      disk.use(key, visit);
      if (!fresh) continue;
      const write = (path: string): Promise<void> => cacheAddon().writeChunk(scheduler, visit.group, fresh, key, path);
      void disk.admit(key, { handle: fresh, fileBytes, write }, visit, () => {});
    }
  }

  *keysInMemory(perStep: number): Iterable<string[]> {
    const walk = { nextBucket: 0, buckets: 0 };
    const next = (): string[] => cacheAddon().nextPoolKeys(this.pool, walk, perStep);
    for (let keys = next(); keys.length > 0; keys = next()) yield keys;
  }

  /** Resolves once the chunks' files are gone. */
  async drop(keys: string[]): Promise<void> {
    if (keys.length === 0) return;
    cacheAddon().eraseFromPool(this.pool, keys);
    await Promise.all(this.environment.disk.folders.map((folder) => folder.remove(keys)));
  }

  /** Running queries keep the chunks that they hold. Resolves once the files are gone. */
  async clear(): Promise<void> {
    cacheAddon().clearBlockPool(this.pool);
    this.environment.storeReader.clear();
    await Promise.all(this.environment.disk.folders.map((folder) => folder.clear()));
  }

  /** Call before the scheduler stops, so that the last chunks reach the disk. */
  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.applyTouches();
    await this.copier.close();
    await this.environment.disk.close();
    cacheAddon().clearBlockPool(this.pool);
    this.#closed = true;
    cacheAddon().closeScanServices(this.environment.services);
  }

  #dispatch(): void {
    const events = this.#closed ? [] : cacheAddon().takeScanEvents(this.environment.services);
    // What is hot must be known before anything is evicted.
    if (events.some((event) => 'outcomes' in event && event.outcomes.some(({ fresh }) => fresh))) this.applyTouches();
    for (const event of events) {
      const scans = this.#open.get(event.reader);
      if (!('outcomes' in event)) void scans?.serve(event);
      else if (scans) scans.finish(event.id, event.outcomes);
      else for (const { fresh } of event.outcomes) if (fresh) cacheAddon().releaseChunk(fresh);
    }
  }
}
