/** Turns Avro manifests into the small pages that an FE keeps. */
import { forEachConcurrently } from '../../common/concurrency.ts';
import { BulkheadError, messageOf } from '../../common/errors.ts';
import type { HoldBlock } from '../../common/iceberg/avro.ts';
import {
  type ByColumn,
  CONTENT,
  type ContentFile,
  type ManifestEntry,
  type ManifestFile,
  readManifest,
  readManifestList,
  STATUS,
} from '../../common/iceberg/manifests.ts';
import { DELETED_PATH_ID } from '../../common/iceberg/metadata.ts';
import { type ColumnMetrics, packMetrics } from '../../common/iceberg/metrics.ts';
import type { WrittenPartition } from '../../common/iceberg/table-version.ts';
import { MAX_LAKE_LISTING_BYTES, MAX_MANIFEST_BYTES } from '../../common/limits.ts';
import { type LakeFile, LakeFiles, type Manifest, Manifests, type Pages } from '../../generated/lake.ts';
import type { ObjectStore, TransferOptions } from '../../storage/object-store.ts';
import type { Errand } from '../workload/errand.ts';

const CONCURRENT_MANIFESTS = 16;

function metricsOf(file: ContentFile): Buffer {
  const columns = new Map<number, ColumnMetrics>();
  function note<T>(values: ByColumn<T> | null | undefined, set: (column: ColumnMetrics, value: T) => unknown): void {
    for (const { key: fieldId, value } of values ?? []) {
      if (!columns.has(fieldId)) columns.set(fieldId, { fieldId, mayHoldNan: true });
      set(columns.get(fieldId) as ColumnMetrics, value);
    }
  }
  note(file.null_value_counts, (column, count) => (column.nullCount = Number(count)));
  note(file.nan_value_counts, (column, count) => (column.mayHoldNan = Number(count) !== 0));
  note(file.lower_bounds, (column, bound) => (column.lower = bound));
  note(file.upper_bounds, (column, bound) => (column.upper = bound));
  return packMetrics([...columns.values()]);
}

function partitionOf({ partition }: ContentFile): WrittenPartition {
  const written = (value: unknown): WrittenPartition[string] => {
    if (Buffer.isBuffer(value)) return { hex: value.toString('hex') };
    return value === null ? null : `${Object.is(value, -0) ? '-0' : value}`;
  };
  return Object.fromEntries(Object.entries(partition).map(([name, value]) => [name, written(value)]));
}

function referencedPath({ referenced_data_file: named, lower_bounds, upper_bounds }: ContentFile): string {
  const [lower, upper] = [lower_bounds, upper_bounds].map((bounds) =>
    bounds?.find(({ key }) => key === DELETED_PATH_ID),
  );
  return named ?? (lower && upper?.value.equals(lower.value) ? lower.value.toString() : '');
}

function count(value: bigint): number {
  if (Number.isSafeInteger(Number(value)) && value >= 0) return Number(value);
  throw new Error(`it has the count ${value}`);
}

function fileOf({ sequence_number, data_file: file }: ManifestEntry, manifest: Manifest): LakeFile {
  const content = file.content ?? CONTENT.data;
  if (!Object.values<number>(CONTENT).includes(content))
    throw new Error(`it lists a file of the unknown kind ${content}`);
  return {
    path: file.file_path.toString(),
    content,
    format: file.file_format.toUpperCase(),
    sequence: count(sequence_number ?? BigInt(manifest.sequence)),
    rowCount: count(file.record_count),
    sizeBytes: count(file.file_size_in_bytes),
    specId: manifest.specId,
    partition: JSON.stringify(partitionOf(file)),
    metrics: metricsOf(file),
    equalityIds: file.equality_ids?.map(Number) ?? [],
    referencedPath: content === CONTENT.positionDeletes ? referencedPath(file) : '',
  };
}

const manifestOf = (file: ManifestFile): Manifest => ({
  path: file.manifest_path.toString(),
  sizeBytes: count(file.manifest_length),
  specId: file.partition_spec_id,
  sequence: count(file.sequence_number ?? 0n),
});

/** For one call of the FE's. */
export class ManifestReader {
  readonly #store: ObjectStore;
  readonly #options: TransferOptions;
  readonly #errand: Errand;
  #pagedBytes = 0;

  constructor(store: ObjectStore, options: TransferOptions, errand: Errand) {
    this.#store = store;
    this.#options = options;
    this.#errand = errand;
  }

  async list(key: string): Promise<Pages> {
    const object = await this.#store.stat(key, this.#options);
    if (!object) throw new BulkheadError('STORAGE', `The manifest list ${this.#urlOf(key)} does not exist`);
    return this.#paged(key, object.sizeBytes, readManifestList, (files) =>
      Manifests.encode({ manifests: files.map(manifestOf) }).finish(),
    );
  }

  async manifests(manifests: readonly Manifest[]): Promise<Pages[]> {
    const contents: Pages[] = [];
    await forEachConcurrently(manifests, CONCURRENT_MANIFESTS, async (manifest, index) => {
      contents[index] = await this.#paged(manifest.path, manifest.sizeBytes, readManifest, (entries) => {
        const live = entries.filter(({ status }) => status !== STATUS.deleted);
        return LakeFiles.encode({ files: live.map((entry) => fileOf(entry, manifest)) }).finish();
      });
    });
    return contents;
  }

  #urlOf(key: string): string {
    return `${this.#store.url.replace(/\/$/, '')}/${key}`;
  }

  async #paged<T>(
    key: string,
    length: number,
    read: (bytes: Buffer, name: string, hold: HoldBlock) => AsyncIterable<T[]>,
    encode: (items: T[]) => Uint8Array,
  ): Promise<Pages> {
    const url = this.#urlOf(key);
    const tooLarge = (what: string, bytes: number): BulkheadError =>
      new BulkheadError('LIMIT_EXCEEDED', `${url} ${what} more than ${bytes / 2 ** 20} MiB`);
    if (length > MAX_MANIFEST_BYTES) throw tooLarge('has', MAX_MANIFEST_BYTES);
    this.#errand.reserve(length);
    const bytes = await this.#store.read(key, { offset: 0, length }, this.#options);
    const pages: Buffer[] = [];
    let blockBytes = 0;
    const hold = (next: number): void => {
      this.#errand.reserve(Math.max(0, next - blockBytes));
      blockBytes = Math.max(blockBytes, next);
    };
    const addPage = (items: T[]): void => {
      const page = Buffer.from(encode(items));
      this.#pagedBytes += page.length;
      if (this.#pagedBytes > MAX_LAKE_LISTING_BYTES) throw tooLarge('lists', MAX_LAKE_LISTING_BYTES);
      // Once here, and once in the reply.
      this.#errand.reserve(2 * page.length);
      pages.push(page);
    };
    await this.#errand.giveWay();
    try {
      for await (const some of read(bytes, url, hold)) {
        addPage(some);
        await this.#errand.giveWay();
        this.#options.signal?.throwIfAborted();
      }
    } catch (error) {
      if (error instanceof BulkheadError || this.#options.signal?.aborted) throw error;
      throw new BulkheadError('BAD_DATA', `Cannot read ${url} as Iceberg's metadata: ${messageOf(error)}`);
    }
    this.#errand.release(length + blockBytes);
    return { pages };
  }
}
