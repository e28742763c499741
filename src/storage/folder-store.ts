import { hash, randomUUID } from 'node:crypto';
import { type FileHandle, mkdir, open, readdir, rename, rm, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { LRUCache } from 'lru-cache';
import { BulkheadError, messageOf } from '../common/errors.ts';
import { syncPath } from '../common/sync-path.ts';
import { readFileRange, readSource, sizeOf, unlessMissing } from './local-file.ts';
import {
  type ByteRange,
  type FileSource,
  type ObjectInfo,
  type ObjectStore,
  paced,
  type ReadOptions,
  splitRange,
  type TransferOptions,
} from './object-store.ts';

/** Files are written here and then renamed, so no reader or listing meets half an object. */
const STAGING_FOLDER = '.staging';
/** A writer touches its file with every piece, so one this old was left by a crash. */
const ABANDONED_AFTER_MS = 24 * 3600 * 1000;
/** The host's other users must not read the tenants' tables. The umask decides for the group, which FEs and BEs may share. */
const FOLDER_MODE = 0o770;
const FILE_MODE = 0o660;
const REMEMBERED_FOLDERS = 10_000;

/** Starts the name of each file that is staged for the key. */
const stagedPrefix = (key: string): string => `${hash('sha256', key)}.`;

/** An object store in a local or shared folder. */
export class FolderStore implements ObjectStore {
  readonly url: string;
  readonly #root: string;
  /** Folders whose own entries, and their parents', are known to be on the disk. */
  readonly #durable = new LRUCache<string, true>({ max: REMEMBERED_FOLDERS });

  constructor(root: string) {
    this.#root = resolve(root);
    this.url = pathToFileURL(this.#root).href;
  }

  read(key: string, range: ByteRange, options: ReadOptions = {}): Promise<Buffer> {
    return this.#attempt('read', key, options, async () => {
      const data = await paced(options, 'read', range.length, () => readFileRange(this.#pathOf(key), range));
      options.meter?.({ kind: 'first', readBytes: data.length, writtenBytes: 0, cpuMicros: 0 });
      if (options.version && (await this.stat(key))?.version !== options.version) {
        throw new Error('it was overwritten while being read');
      }
      return data;
    });
  }

  stat(key: string, options: TransferOptions = {}): Promise<ObjectInfo | undefined> {
    return this.#attempt('read', key, options, async () => {
      const found = await unlessMissing(stat(this.#pathOf(key), { bigint: true }));
      if (!found?.isFile()) return undefined;
      return { key, sizeBytes: Number(found.size), version: `${found.ino}-${found.mtimeNs}` };
    });
  }

  putFile(key: string, source: FileSource, options: TransferOptions = {}): Promise<void> {
    return this.#attempt('write', key, options, async () => {
      const path = this.#pathOf(key);
      const folder = dirname(path);
      const staged = join(this.#root, STAGING_FOLDER, stagedPrefix(key) + randomUUID());
      try {
        await copyDurably(source, await this.#making(staged, () => open(staged, 'wx', FILE_MODE)), options);
        await this.#making(path, () => rename(staged, path));
      } catch (error) {
        await rm(staged, { force: true });
        throw error;
      }
      await syncPath(folder);
      if (this.#durable.get(folder)) return;
      // Any folder on the way may be new, made by this call or by one that has not synced it yet.
      for (let inner = folder; inner !== this.#root; inner = dirname(inner)) await syncPath(dirname(inner));
      this.#durable.set(folder, true);
    });
  }

  async *list(prefix: string, options: TransferOptions = {}): AsyncIterable<ObjectInfo> {
    yield* this.#walk(prefix.slice(0, prefix.lastIndexOf('/') + 1), prefix, options);
  }

  delete(key: string, options: TransferOptions = {}): Promise<void> {
    return this.#attempt('delete', key, options, async () => {
      await removeAbandoned(join(this.#root, STAGING_FOLDER), key);
      await rm(this.#pathOf(key), { force: true });
    });
  }

  async *#walk(folder: string, prefix: string, options: TransferOptions): AsyncIterable<ObjectInfo> {
    const entries = await this.#attempt('list', folder, options, () =>
      unlessMissing(readdir(folder ? this.#pathOf(folder.slice(0, -1)) : this.#root, { withFileTypes: true })),
    );
    const keys = (entries ?? []).map((entry) => `${folder}${entry.name}${entry.isDirectory() ? '/' : ''}`);
    for (const key of keys.sort()) {
      if (!key.startsWith(prefix) || key === `${STAGING_FOLDER}/`) continue;
      if (key.endsWith('/')) {
        yield* this.#walk(key, prefix, options);
      } else {
        const info = await this.stat(key, options);
        if (info) yield info;
      }
    }
  }

  /** Runs `make`, which creates the file at `path`, and again with its folder if that is missing. */
  async #making<T>(path: string, make: () => Promise<T>): Promise<T> {
    try {
      return await make();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
      this.#durable.delete(dirname(path));
      await mkdir(dirname(path), { recursive: true, mode: FOLDER_MODE });
      return make();
    }
  }

  #pathOf(key: string): string {
    const parts = key.split('/');
    if (parts[0] === STAGING_FOLDER || parts.some((part) => part === '' || part === '.' || part === '..')) {
      throw new Error('that is not a valid key');
    }
    return join(this.#root, key);
  }

  async #attempt<T>(action: string, key: string, { signal }: TransferOptions, run: () => Promise<T>): Promise<T> {
    signal?.throwIfAborted();
    try {
      return await run();
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof BulkheadError) throw error;
      throw new BulkheadError('STORAGE', `Cannot ${action} ${this.url}/${key}: ${messageOf(error)}`, { cause: error });
    }
  }
}

/** Closes the file. */
async function copyDurably(source: FileSource, file: FileHandle, options: TransferOptions): Promise<void> {
  try {
    for (const piece of splitRange({ offset: 0, length: await sizeOf(source) })) {
      options.signal?.throwIfAborted();
      await paced(options, 'write', piece.length, async () => file.appendFile(await readSource(source, piece)));
      options.meter?.({ kind: 'first', readBytes: 0, writtenBytes: piece.length, cpuMicros: 0 });
    }
    await file.sync();
  } finally {
    await file.close();
  }
}

/** Those of a key that is being deleted, and any others that have long been still. */
async function removeAbandoned(folder: string, key: string): Promise<void> {
  const sweep = async (name: string): Promise<void> => {
    const path = join(folder, name);
    if (name.startsWith(stagedPrefix(key)) || Date.now() - (await stat(path)).mtimeMs > ABANDONED_AFTER_MS)
      await rm(path);
  };
  // Other processes write and sweep here too, and a failed sweep is no reason to fail a delete.
  await Promise.allSettled((await readdir(folder).catch(() => [])).map(sweep));
}
