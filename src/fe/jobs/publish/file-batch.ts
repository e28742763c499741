import { hash, randomUUID } from 'node:crypto';
import { forEachConcurrently } from '../../../common/concurrency.ts';
import type { ObjectStore } from '../../../storage/object-store.ts';
import type { Catalog, CatalogTransaction } from '../../catalog/catalog.ts';
import { perStatement } from '../../catalog/per-statement.ts';
import { findMadeFiles, keepMadeFiles, type MadeFile, registerMadeFiles } from '../../catalog/published.ts';
import type { Table } from '../../catalog/table.ts';

const CONCURRENT_UPLOADS = 16;

export interface Recipe {
  /** The end of its name. */
  suffix: string;
  /** All that its contents follow from. */
  identity: string;
  /** The files that were asked for earlier have their sizes by then. */
  make(): Promise<Buffer>;
}

export interface BatchContext {
  catalog: Pick<Catalog, 'read' | 'write'>;
  store: Pick<ObjectStore, 'putFile'>;
  /** Where readers find the store's keys. */
  root: string;
  table: Table;
  /** Of the statement, whose lease keeps clean-up from what it finds. */
  startedAtMs: number;
  untilMs: number;
  signal: AbortSignal;
  /** Waits for a turn on the event loop, if need be. */
  pause(): Promise<void>;
}

/**
 * The files that one load of a table needs in the store. Those that any FE has made before are used again. A new one
 * never takes an old one's key, which clean-up may be deleting.
 */
export class FileBatch {
  readonly context: BatchContext;
  readonly #drafts: { file: MadeFile; make: Recipe['make'] }[] = [];
  /** The new files, and those that would not last long enough. */
  readonly #unkept: MadeFile[] = [];

  constructor(context: BatchContext) {
    this.context = context;
  }

  pathOf({ key }: { key: string }): string {
    return `${this.context.root}/${key}`;
  }

  /** A new file has its size only once `save` has made it. */
  async need(recipes: readonly Recipe[]): Promise<MadeFile[]> {
    if (recipes.length === 0) return [];
    const { catalog, root, table, startedAtMs, untilMs, pause } = this.context;
    const ids = recipes.map(({ suffix, identity }) =>
      hash('sha256', `${root} ${table.id} ${suffix} ${identity}`, 'base64url'),
    );
    const found = await catalog.read((tx) => findMadeFiles(tx, ids, startedAtMs));
    await pause();
    return recipes.map(({ suffix, make }, index) => {
      const contentId = ids[index] as string;
      let file = found.get(contentId);
      if (!file) {
        file = { key: `tables/${table.id}/iceberg/${randomUUID()}.${suffix}`, contentId, sizeBytes: 0, untilMs: 0 };
        this.#drafts.push({ file, make });
      }
      if (file.untilMs < untilMs) this.#unkept.push(file);
      return file;
    });
  }

  async needOne(recipe: Recipe): Promise<MadeFile> {
    return (await this.need([recipe]))[0] as MadeFile;
  }

  /** `alongside` joins the last write, and is left out if there is nothing to write. */
  async save(alongside?: (tx: CatalogTransaction) => Promise<void>): Promise<void> {
    const { catalog, store, table, untilMs, signal, pause } = this.context;
    for (const keys of perStatement(this.#drafts.map(({ file }) => file.key))) {
      await pause();
      await catalog.write([], (tx) => registerMadeFiles(tx, table, keys));
    }
    // Files are made in order, while those before them are on their way.
    let latest: Promise<unknown> = Promise.resolve();
    await forEachConcurrently(this.#drafts, CONCURRENT_UPLOADS, async ({ file, make }) => {
      const made = latest.then(async () => {
        await pause();
        const bytes = await make();
        file.sizeBytes = bytes.length;
        return bytes;
      });
      latest = made;
      await store.putFile(file.key, await made, { signal });
    });
    for (const files of perStatement(this.#unkept)) {
      await pause();
      await catalog.write([], async (tx) => {
        await keepMadeFiles(tx, files, untilMs);
        if (files.at(-1) === this.#unkept.at(-1)) await alongside?.(tx);
      });
    }
  }
}
