import { rm } from 'node:fs/promises';
import { BulkheadError, toBulkheadError } from '../../common/errors.ts';
import { newInlineKey } from '../../common/file-keys.ts';
import type { RpcClient } from '../../common/rpc/client.ts';
import type { Fragment } from '../../generated/fragment.ts';
import type { KafkaTopic, OffsetRange } from '../../generated/kafka.ts';
import { LoadCoordinatorService, type TableSink, WriteProgress } from '../../generated/load.ts';
import type { DataObject, Parcel, TableInput } from '../../generated/table.ts';
import { draftsOf } from '../../storage/drafts.ts';
import { splitRange, type TransferOptions } from '../../storage/object-store.ts';
import type { BackendStores } from '../cache/backend-stores.ts';
import type { BlockCache } from '../cache/block-cache.ts';
import { keyPrefix, keySuffix } from '../cache/chunk-key.ts';
import { countRows } from '../engine/native-fragment.ts';
import { DraftUploads } from './export/draft-uploads.ts';
import { exportStore } from './export/steps.ts';
import type { Topics } from './kafka/topics.ts';
import {
  type ExportedFile,
  type IdsRequest,
  type LoadHandle,
  type LoadRequest,
  type LocalFile,
  loadFunctions,
  type ReadRequest,
} from './native-load.ts';
import type { Uploads } from './uploads.ts';

export interface LoadEnvironment {
  stores: BackendStores;
  cache: BlockCache;
  uploads: Uploads;
  topics: Topics;
  rpc: RpcClient;
  giveWay: (group: string) => Promise<void>;
  collectText: (parcel: Parcel, group: string, signal: AbortSignal) => AsyncIterable<Buffer[]>;
}

export interface LoadListener {
  send(written: WriteProgress): Promise<void>;
  /** Must cancel the fragment. */
  fail(error: BulkheadError): void;
}

/** With this many files on their way to the store, the writer waits. That bounds its use of the local disk. */
const MAX_UPLOADS = 4;
/** Files that are small enough to stay in memory mostly wait for round trips, so more go at once. */
const MAX_SMALL_UPLOADS = 16;
/** One piece is read ahead while the engine parses another. */
const TEXT_PIECE_BYTES = 4 * 1024 * 1024;

const ENDED = new BulkheadError('CANCELLED', 'The fragment has ended');

/** The bytes of each file, if they came with the fragment. */
function contentsOf({ external, objects }: TableInput): Buffer[] {
  const contents = external?.contents;
  if (!contents) return [];
  let end = 0;
  return objects.map(({ sizeBytes }, index) => {
    const start = end;
    end = index === objects.length - 1 ? contents.length : start + sizeBytes;
    return contents.subarray(start, end);
  });
}

/** Feeds a fragment its text files, and uploads the files that it writes. */
export class FragmentLoad {
  readonly handle: LoadHandle;
  readonly #fragment: Fragment;
  readonly #environment: LoadEnvironment;
  readonly #listener: LoadListener;
  readonly #folder: string;
  readonly #stop = new AbortController();
  readonly #transfer: TransferOptions;
  readonly #readers = new Map<number, { pieces: AsyncIterator<Buffer[]>; next: Promise<IteratorResult<Buffer[]>> }>();
  /** The bytes that the engine is reading, by the id of their reader or request. No two of those are alike. */
  readonly #lent = new Map<number, Buffer[]>();
  readonly #uploads = new Set<Promise<void>>();
  readonly #drafts: DraftUploads | undefined;
  #unreportedBytes = 0;

  /** `folder` holds large files until they are uploaded. */
  constructor(fragment: Fragment, folder: string, environment: LoadEnvironment, listener: LoadListener) {
    this.#fragment = fragment;
    this.#folder = folder;
    this.#environment = environment;
    this.#listener = listener;
    this.#transfer = environment.stores.transferOptions(fragment.workloadGroup, this.#stop.signal);
    const tables = fragment.tables.flatMap((table, index) => {
      const { external, columns, objects, name } = table;
      const names = objects.map(({ key }) => key || name);
      if (!external?.text) return [];
      return [{ index, format: external.text, columns, names, maxRows: countRows(table), contents: contentsOf(table) }];
    });
    const { sink, fileSink, workloadGroup: group } = fragment;
    this.#drafts = fileSink && new DraftUploads(fileSink, draftsOf(exportStore(fileSink.target, environment.stores)));
    const keySuffixes = sink?.disableFileCache ? undefined : sink?.columns.map(keySuffix);
    this.handle = loadFunctions().openLoad({
      tables,
      sink,
      fileSink,
      folder,
      caching: keySuffixes && { pool: environment.cache.pool, group, keySuffixes },
      listener: (request) => void this.#serve(request).catch(this.#fail),
    });
  }

  /** Call once the engine has left the fragment. */
  async close(hasSucceeded: boolean): Promise<void> {
    this.#stop.abort(ENDED);
    const hasFolder = loadFunctions().closeLoad(this.handle);
    await Promise.allSettled(this.#uploads);
    if (!hasSucceeded)
      void this.#drafts?.discard(this.#environment.stores.transferOptions(this.#fragment.workloadGroup));
    if (hasFolder) await rm(this.#folder, { recursive: true, force: true });
  }

  readonly #fail = (error: unknown): void => this.#listener.fail(toBulkheadError(error));

  async #serve(request: LoadRequest): Promise<void> {
    await this.#environment.giveWay(this.#fragment.workloadGroup);
    let bytes: Buffer[] = [];
    if ('reader' in request) {
      bytes = await this.#read(request);
    } else if ('source' in request) {
      const most = typeof request.source === 'string' ? MAX_UPLOADS : MAX_SMALL_UPLOADS;
      while (this.#uploads.size >= most) await Promise.race(this.#uploads);
      // One that fails stays in the set, and so fails whatever waits for it.
      const uploading = 'folderValues' in request ? this.#uploadDraft(request) : this.#upload(request);
      const upload = uploading.then(() => void this.#uploads.delete(upload));
      this.#uploads.add(upload);
      upload.catch(this.#fail);
    } else if ('above' in request) {
      bytes = [await this.#reserveIds(request)];
    } else if ('deleted' in request) {
      await this.#report({ deleted: request.deleted });
    } else {
      await Promise.all(this.#uploads);
      void this.#report(request.counts);
    }
    if (this.#stop.signal.aborted) return;
    const borrower = 'reader' in request ? request.reader : request.request;
    const used = this.#lent.get(borrower) ?? [];
    if (bytes.length > 0) this.#lent.set(borrower, bytes);
    else this.#lent.delete(borrower);
    loadFunctions().answerLoad(this.handle, request.request, bytes, used);
  }

  async #reserveIds({ count, above }: IdsRequest): Promise<Buffer> {
    const { coordinatorAddress, writeId } = this.#fragment.sink as TableSink;
    const [request, options] = [{ writeId, count, above }, { signal: this.#stop.signal }];
    const ids = await this.#environment.rpc.call(
      coordinatorAddress,
      LoadCoordinatorService.reserveIds,
      request,
      options,
    );
    return Buffer.from(BigInt64Array.of(BigInt(ids.first), BigInt(ids.end)).buffer);
  }

  async #read({ reader: id, table, file }: ReadRequest): Promise<Buffer[]> {
    const known = this.#readers.get(id);
    const pieces = known?.pieces ?? this.#pieces(this.#fragment.tables[table] as TableInput, file);
    const { done, value } = await (known?.next ?? pieces.next());
    this.#readers.delete(id);
    if (done) return [];
    const next = pieces.next();
    // It is awaited by the next request, if there is one.
    next.catch(() => {});
    this.#readers.set(id, { pieces, next });
    for (const piece of value) this.#unreportedBytes += piece.length;
    return value;
  }

  async *#pieces({ external, objects }: TableInput, file: number): AsyncGenerator<Buffer[]> {
    const { stores, uploads, collectText } = this.#environment;
    const { workloadGroup } = this.#fragment;
    if (external?.held) {
      yield* collectText(external.held, workloadGroup, this.#stop.signal);
    } else if (external?.kafka) {
      const { topic, ranges } = external.kafka;
      yield* this.#environment.topics.pieces(
        topic as KafkaTopic,
        ranges[file] as OffsetRange,
        workloadGroup,
        this.#transfer,
      );
    } else if (external?.uploadId) {
      yield* uploads.named(external.uploadId).pieces(workloadGroup);
    } else {
      const { key, sizeBytes, version } = objects[file] as DataObject;
      const store = stores.resolve(external);
      for (const range of splitRange({ offset: 0, length: sizeBytes }, TEXT_PIECE_BYTES)) {
        yield [await store.read(key, range, { ...this.#transfer, version })];
      }
    }
  }

  async #upload(file: LocalFile): Promise<void> {
    const { id, source, footerChecksum, sizeBytes, rowGroups, partitionKey } = file;
    const { inline } = this.#fragment.sink as TableSink;
    const contents =
      inline && typeof source !== 'string' && sizeBytes <= inline.maxBytes ? Buffer.from(source) : undefined;
    const key = inline && contents ? newInlineKey(inline.tableId, footerChecksum) : await this.#store(file);
    this.#stop.signal.throwIfAborted();
    const { scope } = this.#environment.stores.resolveScoped(undefined);
    loadFunctions().cacheFile(this.handle, id, keyPrefix(scope, { key, version: '', sizeBytes }));
    void this.#report({ file: { key, sizeBytes, rowGroups, partitionKey, contents } });
    if (typeof source === 'string') await rm(source);
  }

  async #uploadDraft(file: ExportedFile): Promise<void> {
    void this.#report({ draft: await this.#drafts?.upload(file, this.#transfer) });
  }

  /** Gives its key. */
  async #store({ source, rowMap, footerChecksum }: LocalFile): Promise<string> {
    const { stores, rpc } = this.#environment;
    const { coordinatorAddress, writeId } = this.#fragment.sink as TableSink;
    const request = { writeId, footerChecksum, withRowMap: rowMap !== undefined };
    const options = { signal: this.#stop.signal };
    const { key } = await rpc.call(coordinatorAddress, LoadCoordinatorService.registerFile, request, options);
    const store = stores.resolve(undefined);
    await store.putFile(key, source, this.#transfer);
    if (rowMap) await store.putFile(`${key}.rows`, rowMap, this.#transfer);
    return key;
  }

  #report(progress: Partial<WriteProgress>): Promise<void> {
    const readBytes = this.#unreportedBytes;
    this.#unreportedBytes = 0;
    return this.#listener.send({ ...WriteProgress.create(), ...progress, readBytes });
  }
}
