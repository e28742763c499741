/** What is done in a user's store before and after an export's fragments. proto/export.proto describes each step. */
import { forEachConcurrently } from '../../../common/concurrency.ts';
import { BulkheadError, invalid, messageOf } from '../../../common/errors.ts';
import type { ExportStep, ExportTarget } from '../../../generated/export.ts';
import { type Draft, type DraftStore, draftsOf } from '../../../storage/drafts.ts';
import type { ObjectStore, TransferOptions } from '../../../storage/object-store.ts';
import type { BackendStores } from '../../cache/backend-stores.ts';

const CONCURRENT_REQUESTS = 16;

/** It never fails, since no reader sees a draft that is left. */
export function discardAll(store: DraftStore, drafts: readonly Draft[], options: TransferOptions): Promise<void> {
  return forEachConcurrently(drafts, CONCURRENT_REQUESTS, (draft) => store.discardDraft(draft, options)).catch(
    () => {},
  );
}

/** One HDFS has several addresses, so only paths are compared. */
const comparable = (url: string): string => url.replace(/^(s?web)?hdfs:\/\/[^/]*/, 'hdfs:');

export class ExportSteps {
  readonly #stores: BackendStores;
  readonly #target: ExportTarget;
  readonly #drafts: readonly Draft[];
  readonly #store: ObjectStore;
  readonly #options: TransferOptions;
  readonly #giveWay: () => Promise<void>;

  constructor(
    { target, workloadGroup, drafts }: ExportStep,
    stores: BackendStores,
    giveWay: (group: string) => Promise<void>,
  ) {
    this.#store = exportStore(target, stores);
    this.#stores = stores;
    this.#target = target as ExportTarget;
    this.#drafts = drafts;
    this.#options = stores.transferOptions(workloadGroup);
    this.#giveWay = () => giveWay(workloadGroup);
  }

  async check(): Promise<void> {
    const { prefix, marker, replaces } = this.#target;
    if (replaces) {
      const replaced = comparable(this.#urlOf(prefix));
      const own = comparable(`${this.#stores.resolve(undefined).url.replace(/\/$/, '')}/`);
      if (replaced.startsWith(own) || (prefix.endsWith('/') && own.startsWith(replaced))) {
        throw invalid(
          `'delete_existing_files' is refused for ${this.#urlOf(prefix)}, which may hold the cluster's tables`,
        );
      }
    } else if (marker && (await this.#store.stat(marker, this.#options))) {
      throw invalid(`${this.#urlOf(marker)} exists; export to another place, or set 'delete_existing_files'`);
    }
  }

  async publish(): Promise<void> {
    const { marker, replaces } = this.#target;
    const drafts = draftsOf(this.#store);
    const writeMarker = async (): Promise<void> => {
      if (marker && !(await this.#store.stat(marker, this.#options))) {
        await this.#store.putFile(marker, Buffer.alloc(0), this.#options);
      }
    };
    // A step that was cut short and is now repeated may have deleted the old files, or written the marker.
    let mayTakeBack = !replaces && !marker;
    try {
      const [first] = this.#drafts;
      mayTakeBack ||= !first || !(await this.#store.stat(first.key, this.#options));
      if (replaces && marker) await this.#store.delete(marker, this.#options);
      await this.#forEach(this.#drafts, (draft) => drafts.publishDraft(draft, this.#options));
      if (!replaces) return await writeMarker();
    } catch (error) {
      throw await this.#giveUp(error, mayTakeBack);
    }
    // From here on the new files may be the only copy.
    try {
      await this.#deleteReplaced();
      await writeMarker();
    } catch (error) {
      throw new BulkheadError('STORAGE', `${messageOf(error)}. The new files are all there, but old ones may be too`);
    }
  }

  async abandon(): Promise<void> {
    const { prefix, id } = this.#target;
    const drafts = draftsOf(this.#store);
    await discardAll(drafts, this.#drafts, this.#options);
    const folder = prefix.slice(0, prefix.lastIndexOf('/') + 1);
    await discardAll(drafts, await drafts.findDrafts(folder, id, this.#options).catch(() => []), this.#options);
  }

  async #giveUp(cause: unknown, mayTakeBack: boolean): Promise<unknown> {
    const { prefix, id } = this.#target;
    const files = `files at ${this.#urlOf(prefix)} with ${id} in their names`;
    const failure = (remedy: string): BulkheadError => new BulkheadError('STORAGE', `${messageOf(cause)}. ${remedy}`);
    // First, so that a request which is still on its way cannot publish one after it was deleted.
    await discardAll(draftsOf(this.#store), this.#drafts, this.#options);
    if (!mayTakeBack) return failure(`Any ${files} may lack some rows`);
    try {
      await this.#forEach(this.#drafts, ({ key }) => this.#store.delete(key, this.#options));
      return cause;
    } catch {
      return failure(`Delete any ${files}, as they are not all the rows`);
    }
  }

  /** A prefix that ends within a name stands for files, and not for folders that start alike. */
  async #deleteReplaced(): Promise<void> {
    const { prefix, id } = this.#target;
    const isFolder = prefix.endsWith('/');
    const keys: string[] = [];
    const deleteKeys = () => this.#forEach(keys.splice(0), (key) => this.#store.delete(key, this.#options));
    for await (const { key } of this.#store.list(prefix, { ...this.#options, enters: () => isFolder })) {
      await this.#giveWay();
      const isOld = !key.includes(id, prefix.length) && (isFolder || !key.includes('/', prefix.length));
      if (isOld && keys.push(key) === 16 * CONCURRENT_REQUESTS) await deleteKeys();
    }
    await deleteKeys();
  }

  #forEach<T>(items: readonly T[], visit: (item: T) => Promise<void>): Promise<void> {
    return forEachConcurrently(items, CONCURRENT_REQUESTS, (item) => this.#giveWay().then(() => visit(item)));
  }

  #urlOf(key: string): string {
    return `${this.#store.url.replace(/\/$/, '')}/${key}`;
  }
}

/** Never the cluster's own store, nor a folder of this machine. */
export function exportStore(target: ExportTarget | undefined, stores: BackendStores): ObjectStore {
  const external = target?.store;
  if (!(external?.s3 || external?.hdfs) || !target?.id || !target.prefix) throw invalid('The export names no place');
  return stores.resolve(external);
}
