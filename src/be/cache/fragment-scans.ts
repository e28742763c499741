import { type BulkheadError, toBulkheadError } from '../../common/errors.ts';
import { ORIGIN_FIELD_ID } from '../../common/row-origin.ts';
import type { OfferedDeletes } from '../../generated/fragment.ts';
import type { DataObject, TableColumn, TableInput } from '../../generated/table.ts';
import type { RequestUsage } from '../../storage/object-store.ts';
import {
  type ChunkHandle,
  cacheAddon,
  DELETES_COLUMN,
  type Fill,
  type Outcome,
  type ScanServices,
  type Supply,
  type TableScans,
  type Want,
} from '../engine/cache-addon.ts';
import type { Scheduler } from '../engine/scheduler.ts';
import type { BackendStores, ScopedStore } from './backend-stores.ts';
import { keySuffix } from './chunk-key.ts';
import type { PeerReader } from './copying/peer-reader.ts';
import type { DeleteCalls, DeleteSupplier } from './delete-supplier.ts';
import { withSources } from './derived-columns.ts';
import type { DiskCache, Location } from './disk/disk-cache.ts';
import { NO_GROUP } from './disk/eviction-policy.ts';
import { abandon, finish, type Holder, sharedController } from './flights.ts';
import { emptyScanStats, type ScanCounters, type ScanStats } from './scan-counters.ts';
import type { ObjectSource, StoreReader, WantedChunk } from './store-reader.ts';
import type { StoredTables } from './stored-tables.ts';

/** What all of a BE's scans share. */
export interface ScanEnvironment {
  services: ScanServices;
  scheduler: Scheduler;
  stores: BackendStores;
  disk: DiskCache;
  storeReader: StoreReader;
  peers: PeerReader;
  deletes: DeleteSupplier;
  counters: ScanCounters;
  tables: StoredTables;
}

export interface ScanRequest {
  tables: readonly TableInput[];
  workloadGroup: string;
  offeredDeletes?: readonly OfferedDeletes[];
  /** Set when this is a warm-up and no query. It gives how many readers a chunk has had elsewhere. */
  warmUpUses?: (key: string) => number;
}

interface Table extends ScopedStore {
  input: TableInput;
  fill: Fill;
}

interface OpenWant {
  want: Want;
  controller: AbortController;
  /** By slot, for the chunks that this BE already had. */
  cached: Map<number, Location | 'unwritten'>;
}

const HITS = new Float64Array(2);

/** Serves the misses of one fragment's scans: from the disk, else from a peer that offers them, else from the store. */
export class FragmentScans {
  readonly handle: TableScans;
  readonly #environment: ScanEnvironment;
  readonly #request: ScanRequest;
  readonly #reader: number;
  /** Undefined for text files, which the loader reads. */
  readonly #tables: (Table | undefined)[];
  readonly #open = new Map<number, OpenWant>();
  readonly #writes = new Set<Promise<void>>();
  readonly #stats = emptyScanStats();
  readonly #onClose: (hasOpenWants: boolean) => void;
  /** Made when a scan first lacks some. */
  #deleting: { calls: DeleteCalls; controller: AbortController } | undefined;
  #failure: BulkheadError | undefined;

  constructor(
    environment: ScanEnvironment,
    request: ScanRequest,
    reader: number,
    onClose: (hasOpenWants: boolean) => void,
  ) {
    this.#environment = environment;
    this.#request = request;
    this.#reader = reader;
    this.#onClose = onClose;
    this.#tables = request.tables.map((input) => (input.external?.text ? undefined : this.#resolve(input)));
    const { offeredDeletes = [], workloadGroup } = request;
    for (const table of this.#tables) if (table) environment.deletes.accept(table, offeredDeletes, workloadGroup);
    const tables = this.#tables.map(environment.tables.of);
    this.handle = cacheAddon().openScans(environment.services, tables, request.workloadGroup, reader);
  }

  /** Call only before `close`. */
  statsSoFar(): ScanStats {
    cacheAddon().scanHits(this.handle, HITS);
    const [hits = 0, bytes = 0] = HITS;
    return { ...this.#stats, cacheHits: this.#stats.cacheHits + hits, cacheBytes: this.#stats.cacheBytes + bytes };
  }

  /** Call once, when the fragment has ended. */
  close(): ScanStats {
    this.#onClose(this.#open.size > 0);
    if (this.#open.size > 0) {
      for (const { controller } of this.#open.values()) abandon(controller);
      this.#open.clear();
    }
    if (this.#deleting?.calls.size) abandon(this.#deleting.controller);
    cacheAddon().closeScans(this.handle, HITS);
    this.#countLookups('cacheHits', HITS[0] as number, HITS[1] as number);
    return { ...this.#stats };
  }

  /** Resolves once what has been fetched so far is on disk, or has been refused by it. */
  async written(): Promise<void> {
    await Promise.all(this.#writes);
  }

  /** Fails the scans at their next miss. */
  fail(reason: unknown): void {
    this.#failure = toBulkheadError(reason);
    for (const id of this.#open.keys()) cacheAddon().refuse(this.handle, id, this.#failure);
  }

  async serve(want: Want): Promise<void> {
    const open: OpenWant = { want, controller: sharedController(), cached: new Map() };
    this.#open.set(want.id, open);
    try {
      if (this.#failure) throw this.#failure;
      const [chunks, deletes] = await Promise.all([this.#gather(open), this.#gatherDeletes(want)]);
      const supply = { ...chunks, deletes };
      // A chunk that is still being written has no file yet. Its handle may be released at any await.
      for (const item of supply.encoded) {
        const unwritten =
          open.cached.has(item.slot) && this.#environment.disk.unwritten(want.chunks[item.slot]?.key ?? '');
        if (unwritten) item.source = unwritten;
      }
      if (this.#open.has(want.id)) cacheAddon().deliver(this.#environment.services, this.handle, want.id, supply);
    } catch (error) {
      if (this.#open.has(want.id)) cacheAddon().refuse(this.handle, want.id, toBulkheadError(error));
    }
  }

  finish(wantId: number, outcomes: readonly Outcome[]): void {
    const { want, controller, cached } = this.#open.get(wantId) as OpenWant;
    this.#open.delete(wantId);
    const { input, fill, isLocal } = this.#tables[want.table] as Table;
    const keepUntilMs = input.objects[want.object]?.cacheUntilMs ?? 0;
    const visit = { group: this.#request.workloadGroup, reader: this.#reader, keepUntilMs };
    for (const { slot, kind, fileBytes, fresh } of isLocal ? [] : outcomes) {
      const key = want.chunks[slot]?.key ?? '';
      const location = cached.get(slot);
      if (kind !== 'loaded') {
        this.#distrust(key, location, kind);
      } else if (location) {
        this.#countLookups('cacheHits', 1, fileBytes);
        if (fill === 'normal') this.#environment.disk.use(key, visit);
      } else {
        this.#countLookups('cacheMisses', 1, 0);
        if (fresh) this.#admit(key, fresh, fileBytes, keepUntilMs);
      }
    }
    finish(controller);
  }

  #resolve(input: TableInput): Table {
    const { store, scope, isOwn, isLocal } = this.#environment.stores.resolveScoped(input.external);
    // An origin holds only within its fragment.
    const isLoad = input.columns.some(({ fieldId }) => fieldId === ORIGIN_FIELD_ID);
    const fill = isLocal || isLoad || input.disableFileCache ? 'none' : this.#request.warmUpUses ? 'warmUp' : 'normal';
    return { store, scope, isOwn, isLocal, input, fill };
  }

  async #gatherDeletes(want: Want): Promise<Supply['deletes']> {
    if (want.chunks.at(-1)?.column !== DELETES_COLUMN) return [];
    this.#deleting ??= { calls: new Map(), controller: sharedController() };
    const { calls, controller } = this.#deleting;
    return this.#environment.deletes.fetch(this.#tables[want.table] as Table, want, calls, controller.signal);
  }

  async #gather({ want, controller, cached }: OpenWant): Promise<Omit<Supply, 'deletes'>> {
    const { disk, peers, stores, storeReader } = this.#environment;
    const { input, store, scope, isOwn, isLocal } = this.#tables[want.table] as Table;
    const group = this.#request.workloadGroup;
    const holder: Holder = { signal: controller.signal, lane: stores.limitsReads(group) ? group : '' };
    const encoded: Supply['encoded'] = [];
    const { all, sources } = withSources(input.columns, keySuffix);
    const wanted = want.chunks.flatMap(({ key, column }, slot) =>
      column === DELETES_COLUMN ? [] : { slot, key, column: all[column] as TableColumn, place: column },
    );
    const notCached = async (chunks: typeof wanted): Promise<typeof wanted> => {
      if (want.fromStore || isLocal || chunks.length === 0) return chunks;
      for (const { slot, key } of chunks) {
        const location = await disk.locate(key);
        if (location || disk.unwritten(key)) {
          cached.set(slot, location ?? 'unwritten');
          encoded.push({ slot, source: location?.path ?? '' });
        }
      }
      const absent = chunks.filter(({ slot }) => !cached.has(slot));
      const copies = await peers.fetch(absent, holder, group, (bytes) => this.#count('peerBytes', bytes));
      return absent.filter(({ slot }, index) => {
        const source = copies[index];
        if (source) encoded.push({ slot, source: [source] });
        return source === undefined;
      });
    };
    const own = await notCached(wanted.filter(({ place }) => place < input.columns.length));
    // The engine computes a derived column that no cache has, and only then needs its source.
    const needed = new Set(own.map(({ place }) => sources[place]));
    const lacking: WantedChunk[] = [
      ...own.filter(({ column }) => !column.derivation),
      ...(await notCached(wanted.filter(({ place }) => needed.has(place)))),
    ];
    if (lacking.length === 0) return { encoded, parquet: [], unfetchedBytes: 0 };
    const meter = ({ readBytes }: RequestUsage): void => {
      this.#count('storeRequests', 1);
      this.#count('storeBytes', readBytes);
    };
    const object = input.objects[want.object] as DataObject;
    const options: ObjectSource['options'] = (signal) =>
      isLocal ? { signal } : stores.transferOptions(group, signal, meter);
    return {
      encoded,
      ...(await storeReader.fetch(
        { store, scope, isOwn, object, options, zone: input.external },
        want,
        lacking,
        holder,
      )),
    };
  }

  /** A file that was evicted after it was promised is no fault, and one that has been rewritten is left alone. */
  #distrust(key: string, location: Location | 'unwritten' | undefined, kind: Outcome['kind']): void {
    if (location === 'unwritten') return;
    const current = location?.folder.policy.get(key);
    const isListed = current !== undefined && current === (location?.entry ?? current);
    if (isListed) location?.folder.drop(current);
    if (isListed || (kind === 'damaged' && location?.entry === undefined)) this.#count('cacheCorruptions', 1);
  }

  #admit(key: string, handle: ChunkHandle, fileBytes: number, keepUntilMs: number): void {
    const { workloadGroup, warmUpUses } = this.#request;
    const { disk, scheduler } = this.#environment;
    const write = (path: string): Promise<void> => cacheAddon().writeChunk(scheduler, workloadGroup, handle, key, path);
    const owner = warmUpUses ? { group: NO_GROUP, uses: warmUpUses(key), mustWrite: true } : { group: workloadGroup };
    const admission = { ...owner, reader: this.#reader, keepUntilMs };
    const written = disk.admit(key, { handle, fileBytes, write }, admission, (n) => this.#count('cacheEvictions', n));
    this.#writes.add(written);
    void written.then(() => this.#writes.delete(written));
  }

  /** Warm-up is left out, so that the hit ratio is the one that queries see. */
  #countLookups(field: 'cacheHits' | 'cacheMisses', chunks: number, cacheBytes: number): void {
    if (this.#request.warmUpUses) return;
    this.#count(field, chunks);
    this.#count('cacheBytes', cacheBytes);
  }

  #count(field: keyof ScanStats, amount: number): void {
    this.#stats[field] += amount;
    this.#environment.counters.of(this.#request.workloadGroup)[field] += amount;
  }
}
