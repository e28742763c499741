import { addon, type Handle } from '../../common/addon.ts';
import type { BulkheadError } from '../../common/errors.ts';
import type { Type } from '../../common/types.ts';
import type { Expr } from '../../generated/plan.ts';
import type { DuckdbPool } from './duckdb-pool.ts';
import type { Ledger, Scheduler } from './scheduler.ts';

export type BlockPool = Handle<'block pool'>;
export type ScanServices = Handle<'scan services'>;
/** A cache::TableScans. */
export type TableScans = Handle<'table scans'>;
/** A decoded chunk. Its memory stays charged until it is released. */
export type ChunkHandle = Handle<'chunk'>;
export type KeptTable = Handle<'stored table'>;
export type FolderLock = Handle<'folder lock'>;

/** As cache::Fill in native/cache/stored_table.h. */
export type Fill = 'normal' | 'warmUp' | 'none';

export interface StoredTable {
  fill: Fill;
  columns: { type: Type | undefined; keySuffix: string; isRowId: boolean; derivation?: Expr; source?: number }[];
  keyPrefixes: string[];
  /**
   * Seven numbers a split: its object's position, its row group, its rows, its object's `cacheUntilMs` and `firstGroup`,
   * and how many bytes of `deleteSuffixes` and of `recentDeletes` are its own.
   */
  splits: Float64Array;
  deleteSuffixes: string;
  recentDeletes: Buffer;
}

/** As kDeletesColumn in native/cache/stored_table.h. */
export const DELETES_COLUMN = 0xffffffff;

/** The next four are documented in native/cache/supply.h. */
export interface Want {
  id: number;
  table: number;
  object: number;
  rowGroup: number;
  rows: number;
  chunks: { column: number; key: string }[];
  fromStore: boolean;
  maxFetchBytes: number;
}

export type ShortCut =
  | { offset: number; length: number; physical: number; codec: number; isOptional: boolean }
  | { countFrom: string }
  | undefined;

/** Its buffers must not change once delivered. */
export interface Supply {
  encoded: { slot: number; source: string | Buffer[] | ChunkHandle }[];
  parquet: {
    slots: number[];
    expressions: string[];
    shortCuts: ShortCut[];
    pieces: Buffer[];
    description: string;
    /** For native/binding/checksums.cc. */
    checks: { offset: number; length: number; checksum: number | undefined; message: string }[];
  }[];
  unfetchedBytes: number;
  deletes: { key: string; rows: number; bytes: Buffer[] }[];
}

export interface Outcome {
  slot: number;
  kind: 'loaded' | 'unreadable' | 'damaged';
  fileBytes: number;
  fresh?: ChunkHandle;
}

export type ScanEvent = { reader: number } & (Want | { id: number; outcomes: Outcome[] });

/** As in native/cache/block_pool.h. */
export interface Touch extends Partial<Pick<Outcome, 'fresh' | 'fileBytes'>> {
  key: string;
  group: string;
  reader: number;
  keepUntilMs: number;
}

export interface PoolStats {
  capacityBytes: number;
  usedBytes: number;
  chunks: number;
  evictions: number;
}

interface CacheFunctions {
  createBlockPool(ledger: Ledger, capacityBytes: number): BlockPool;
  blockPoolStats(pool: BlockPool): PoolStats;
  /** The oldest hits that have not been reported, each chunk once. */
  takeTouches(pool: BlockPool, maxCount: number): Touch[];
  clearBlockPool(pool: BlockPool): void;
  /** About `count` more keys, and none at the end. It advances `walk`, which starts as zeros. */
  nextPoolKeys(pool: BlockPool, walk: { nextBucket: number; buckets: number }, count: number): string[];
  /** False if it could not, so that a scan must ask for them, and then fail if they are damaged. */
  poolDeletes(pool: BlockPool, key: string, deleted: Buffer, rows: number, group: string): boolean;
  eraseFromPool(pool: BlockPool, keys: string[]): void;

  /** Writes a cache file on the group's threads. */
  writeChunk(scheduler: Scheduler, group: string, chunk: ChunkHandle, key: string, path: string): Promise<void>;
  releaseChunk(chunk: ChunkHandle): void;
  /** Frees its memory now. No scan may still be using it. */
  freeBuffer(memory: ArrayBufferLike): void;
  /** Undefined when someone else holds the lock. */
  lockFolder(path: string): FolderLock | undefined;
  unlockFolder(lock: FolderLock): void;

  /** `wake` is called when there are events to take. */
  createScanServices(pool: BlockPool, decoders: DuckdbPool, wake: () => void): ScanServices;
  closeScanServices(services: ScanServices): void;
  takeScanEvents(services: ScanServices): ScanEvent[];
  /** Reads it once for many fragments. Those that have opened it outlast its release. */
  keepTable(table: StoredTable): KeptTable;
  releaseTable(table: KeptTable): void;
  openScans(services: ScanServices, tables: (StoredTable | KeptTable)[], group: string, reader: number): TableScans;
  deliver(services: ScanServices, scans: TableScans, wantId: number, supply: Supply): void;
  refuse(scans: TableScans, wantId: number, error: BulkheadError): void;
  /** Both put in `hits` what the pool has served without asking: the chunks, and their bytes. */
  scanHits(scans: TableScans, hits: Float64Array): void;
  closeScans(scans: TableScans, hits: Float64Array): void;
  /** Loads every chunk of the first table on the group's threads, and discards the rows. */
  drainScan(scheduler: Scheduler, group: string, scans: TableScans, columnCount: number): Promise<void>;
}

export const cacheAddon = (): CacheFunctions => addon<CacheFunctions>();
