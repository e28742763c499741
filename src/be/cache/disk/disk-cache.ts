import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '../../../common/log.ts';
import { type ChunkHandle, cacheAddon } from '../../engine/cache-addon.ts';
import { CacheFolder, type FolderSettings } from './cache-folder.ts';
import { MAX_KEY_BYTES } from './chunk-file.ts';
import type { Entry, Visit } from './eviction-policy.ts';

const MAINTAIN_EVERY_MS = 2000;

export interface DiskCacheOptions {
  folders: readonly FolderSettings[];
  /** Chunks waiting to be written hold memory. Past this, new ones bypass the disk. */
  maxBacklogBytes: number;
  /** Of memory, for all the folders together. */
  maxIndexBytes: number;
  log: Logger;
}

/** A chunk's file, and the index entry that promised it, if any. */
export interface Location {
  folder: CacheFolder;
  path: string;
  entry: Entry | undefined;
}

export interface Admission extends Visit {
  /** How many readers have used the chunk, if it comes from another cache. */
  uses?: number;
  /** Set by callers that bound their own backlog. */
  mustWrite?: boolean;
}

/** The chunks on this BE's disks. */
export class DiskCache {
  readonly folders: readonly CacheFolder[];
  readonly #maxBacklogBytes: number;
  readonly #unwritten = new Map<string, ChunkHandle>();
  #backlogBytes = 0;
  readonly #closing = new AbortController();
  readonly #maintenance: Promise<void>;

  private constructor(folders: CacheFolder[], maxBacklogBytes: number) {
    this.folders = folders;
    this.#maxBacklogBytes = maxBacklogBytes;
    this.#maintenance = this.#maintain();
  }

  static async open({ folders, maxBacklogBytes, maxIndexBytes, log }: DiskCacheOptions): Promise<DiskCache> {
    const opened: CacheFolder[] = [];
    try {
      for (const settings of folders)
        opened.push(await CacheFolder.open(settings, maxIndexBytes / folders.length, log));
    } catch (error) {
      await Promise.all(opened.map((folder) => folder.close()));
      throw error;
    }
    return new DiskCache(opened, maxBacklogBytes);
  }

  get recovered(): Promise<unknown> {
    return Promise.all(this.folders.map((folder) => folder.recovered));
  }

  entry(key: string): { folder: CacheFolder; entry: Entry } | undefined {
    for (const folder of this.folders) {
      const entry = folder.policy.get(key);
      if (entry) return { folder, entry };
    }
    return undefined;
  }

  /** A chunk that is on its way to the disk. The handle is good until the next `await`. */
  unwritten(key: string): ChunkHandle | undefined {
    return this.#unwritten.get(key);
  }

  /** Resolves once the chunk, if it is being written, has its file. */
  async settled(key: string): Promise<void> {
    const known = this.entry(key);
    await known?.folder.writeOf(known.entry);
  }

  async locate(key: string): Promise<Location | undefined> {
    const known = this.entry(key);
    if (known) return { ...known, path: known.folder.pathOf(key) };
    for (const folder of this.folders) {
      if (folder.recovering && (await folder.hasFile(key)))
        return { folder, path: folder.pathOf(key), entry: undefined };
    }
    return undefined;
  }

  use(key: string, visit: Visit): void {
    const known = this.entry(key);
    known?.folder.use(known.entry, visit);
  }

  /** Takes over the chunk. Calls `evicted` with the number of entries that made room. Never rejects. */
  async admit(
    key: string,
    chunk: { handle: ChunkHandle; fileBytes: number; write: (path: string) => Promise<void> },
    admission: Admission,
    evicted: (count: number) => void,
  ): Promise<void> {
    const folder = this.#folderFor(key);
    const isBacklogged = this.#backlogBytes > this.#maxBacklogBytes && !admission.mustWrite;
    const isKnown = this.#unwritten.has(key) || this.entry(key) !== undefined;
    if (folder && !isBacklogged && !isKnown && Buffer.byteLength(key) <= MAX_KEY_BYTES) {
      this.#unwritten.set(key, chunk.handle);
      this.#backlogBytes += chunk.fileBytes;
      // Until then, nobody knows how full the folder is.
      if (folder.recovering) await folder.recovered;
      const stored = folder.store(key, chunk.fileBytes, admission, chunk.write);
      evicted(stored.evicted);
      await stored.written;
      this.#backlogBytes -= chunk.fileBytes;
      this.#unwritten.delete(key);
    }
    cacheAddon().releaseChunk(chunk.handle);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#maintenance;
    await Promise.all(this.folders.map((folder) => folder.close()));
  }

  /** Rendezvous hashing weighted by size, so each folder sees an even sample of every table. */
  #folderFor(key: string): CacheFolder | undefined {
    const usable = this.folders.filter((folder) => folder.writable && folder.policy.capacityBytes > 0);
    if (usable.length <= 1) return usable[0];
    const scores = usable.map((folder) => {
      const uniform = (hash('sha256', folder.path + key, 'buffer').readUInt32LE() + 0.5) / 2 ** 32;
      return folder.policy.capacityBytes / -Math.log(uniform);
    });
    return usable[scores.indexOf(Math.max(...scores))];
  }

  async #maintain(): Promise<void> {
    const timer = { signal: this.#closing.signal, ref: false };
    while (await sleep(MAINTAIN_EVERY_MS, true, timer).catch(() => false)) {
      await Promise.all(this.folders.map((folder) => folder.maintain()));
    }
  }
}
