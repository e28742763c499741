import { hash, randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import { unescape as decode } from 'node:querystring';
import { BulkheadError } from '../../common/errors.ts';
import { Hedger } from '../hedging.ts';
import { sizeOf } from '../local-file.ts';
import {
  type ByteRange,
  type DeleteOptions,
  type FileSource,
  type ListOptions,
  type ObjectInfo,
  type ObjectStore,
  paced,
  type ReadOptions,
  type RequestUsage,
  splitRange,
  type TransferOptions,
} from '../object-store.ts';
import { failureOf, type RetryPolicy, retrying, settle } from '../retries.ts';
import type { Transfer, TransferPool } from '../transfer-pool.ts';
import { NOT_FOUND } from './failures.ts';
import type { ArgsOf, HdfsAccess, HdfsRequest, Operation, ResultOf } from './protocol.ts';

export interface HdfsLocation {
  url: string;
  access: HdfsAccess;
  /** The folder that keys are relative to, such as /a/b. Empty for the root. */
  folder: string;
  /** Of new files, in octal, if not HDFS's default. */
  permission?: string;
  /** A folder, such as /a/b, that may be neither read, listed nor written. */
  closedFolder?: string;
}

/** A file is written beside its place under such a name, which Hive and Spark pass over too, and then renamed. */
const STAGED = /^\.bulkhead-[\da-f]{16}-[\da-f]{16}$/;
const stagedPrefix = (name: string): string => `.bulkhead-${hash('sha256', name).slice(0, 16)}-`;

const VERBS: Record<Operation, string> = {
  read: 'read',
  stat: 'read',
  list: 'list',
  create: 'write',
  rename: 'write',
  delete: 'delete',
};

/** Snapshots and /.reserved are other ways to the same files, and some releases of Hadoop decode a path twice. */
function leadsInto(path: string, folder: string): boolean {
  return [path, decode(path), decode(path.replaceAll('+', ' '))].some((spelling) => {
    const plain = posix.normalize(`${spelling}/`).replace(/\/\.snapshot\/[^/]+/g, '');
    return plain.startsWith(`${folder}/`) || plain.startsWith('/.reserved/');
  });
}

/** An object store in HDFS, reached through WebHDFS. */
export class HdfsStore implements ObjectStore {
  readonly url: string;
  readonly #transfers: TransferPool;
  readonly #location: HdfsLocation;
  readonly #retries: RetryPolicy;
  readonly #hedger = new Hedger();

  constructor(transfers: TransferPool, location: HdfsLocation, retries: RetryPolicy) {
    this.url = location.url;
    this.#transfers = transfers;
    this.#location = location;
    this.#retries = retries;
  }

  async read(key: string, range: ByteRange, options: ReadOptions = {}): Promise<Buffer> {
    if (range.length === 0) return Buffer.alloc(0);
    const { offset, length } = range;
    const attempt = (kind: RequestUsage['kind'], signal: AbortSignal): Promise<Uint8Array> =>
      this.#attempt('read', key, { range: { offset, length }, afresh: kind !== 'first' }, { ...options, signal }, kind);
    const data = await paced(options, 'read', range.length, async () => {
      const bytes = await this.#retrying('read', key, options, (kind) =>
        this.#hedger.run(range.length, (signal, isHedge) => attempt(isHedge ? 'hedge' : kind, signal), options.signal),
      );
      // WebHDFS has no conditional read.
      if (!options.version || (await this.stat(key, options))?.version === options.version) return bytes;
      throw new BulkheadError('STORAGE', `Cannot read ${this.url}/${key}: it was overwritten while being read`);
    });
    return Buffer.from(data.buffer, data.byteOffset, data.length);
  }

  async stat(key: string, options: TransferOptions = {}): Promise<ObjectInfo | undefined> {
    const entry = await this.#request('stat', key, {}, options);
    return entry && !entry.isFolder ? { key, sizeBytes: entry.sizeBytes, version: entry.version } : undefined;
  }

  async putFile(key: string, source: FileSource, options: TransferOptions = {}): Promise<void> {
    this.#pathOf(key);
    const length = await sizeOf(source);
    const args = { source, pieces: splitRange({ offset: 0, length }), permission: this.#location.permission };
    const name = posix.basename(key);
    const staged: string[] = [];
    try {
      await this.#retrying('create', key, options, (kind) => {
        // HDFS may still hold an earlier attempt's file open.
        staged.unshift(`${key.slice(0, -name.length)}${stagedPrefix(name)}${randomBytes(8).toString('hex')}`);
        return this.#upload(staged[0] as string, args, options, kind);
      });
      await this.#move(staged[0] as string, key, { overwrite: true, length }, options);
      staged.shift();
    } finally {
      // One attempt, because the first failure is the one to report, and soon.
      await Promise.allSettled(
        staged.map((left) => this.#attempt('delete', left, {}, { meter: options.meter }, 'first')),
      );
    }
  }

  /** It fails if there is something at `to`. */
  rename(from: string, to: string, options: TransferOptions = {}): Promise<void> {
    return this.#move(from, to, { overwrite: false }, options);
  }

  async *list(prefix: string, options: ListOptions = {}): AsyncIterable<ObjectInfo> {
    const folder = prefix.slice(0, prefix.lastIndexOf('/') + 1);
    const found: ObjectInfo[] = [];
    // HDFS orders names by their signed bytes, and a folder as if no slash followed it.
    for (let after: string | undefined = ''; after !== undefined; ) {
      const page: ResultOf<'list'> = await this.#request(
        'list',
        folder,
        { prefix: prefix.slice(folder.length), after },
        options,
      );
      for (const { name, isFolder, sizeBytes, version } of page.entries) {
        if (!STAGED.test(name)) found.push({ key: `${folder}${name}${isFolder ? '/' : ''}`, sizeBytes, version });
      }
      after = page.last;
    }
    for (const object of found.sort((left, right) => (left.key < right.key ? -1 : 1))) {
      if (!object.key.endsWith('/')) yield object;
      else if (!this.#isClosed(object.key) && options.enters?.(object.key) !== false)
        yield* this.list(object.key, options);
    }
  }

  async delete(key: string, options: DeleteOptions = {}): Promise<void> {
    if (options.unfinished) {
      const name = posix.basename(key);
      const folder = key.slice(0, -name.length);
      const prefix = stagedPrefix(name);
      const { entries } = await this.#request('list', folder, { prefix, after: prefix }, options);
      for (const left of entries) await this.#request('delete', folder + left.name, {}, options);
    }
    await this.#request('delete', key, {}, options);
  }

  async #upload(
    key: string,
    args: ArgsOf<'create'>,
    options: TransferOptions,
    kind: RequestUsage['kind'],
  ): Promise<void> {
    const transfer = this.#start('create', key, args, options.signal);
    let writtenBytes = 0;
    try {
      for (const { length } of args.pieces) {
        if (!(await paced(options, 'write', length, transfer.step))) break;
        writtenBytes += length;
      }
    } catch (error) {
      transfer.abort();
      await transfer.reply;
      throw error;
    }
    await settle(transfer, options, kind, writtenBytes);
  }

  async #move(
    from: string,
    to: string,
    { overwrite, length }: { overwrite: boolean; length?: number },
    options: TransferOptions,
  ): Promise<void> {
    const source = await this.stat(from, options);
    if (!source || source.sizeBytes !== (length ?? source.sizeBytes)) {
      throw new BulkheadError('STORAGE', `Cannot write ${this.url}/${to}: what was uploaded is gone or cut short`);
    }
    const args = { to: this.#pathOf(to), overwrite };
    await this.#retrying('rename', to, options, (kind) => this.#attempt('rename', from, args, options, kind)).catch(
      async (error: unknown) => {
        // When the reply to a successful attempt was lost, the next attempt finds the file gone.
        const moved = failureOf(error)?.name === NOT_FOUND ? await this.stat(to, options) : undefined;
        if (moved?.version !== source.version) throw error;
      },
    );
  }

  #isClosed(key: string): boolean {
    const { folder, closedFolder } = this.#location;
    return closedFolder !== undefined && leadsInto(`${folder}/${key}`, closedFolder);
  }

  /** A folder's key is empty or ends in a slash. */
  #pathOf(key: string, isFolder = false): string {
    const parts = key.split('/').slice(0, isFolder ? -1 : undefined);
    // No URL can hold half of a surrogate pair.
    if (parts.some((part) => /^\.{0,2}$|\p{Surrogate}/u.test(part))) {
      throw new BulkheadError('STORAGE', `Cannot use ${this.url}/${key}: that is not a valid key`);
    }
    if (this.#isClosed(key)) {
      throw new BulkheadError(
        'PRIVILEGE_DENIED',
        `Access denied to ${this.url}/${key}, which may lead to the cluster's own files`,
      );
    }
    return [this.#location.folder, ...parts].join('/') || '/';
  }

  #request<Op extends Operation>(
    operation: Op,
    key: string,
    args: ArgsOf<Op>,
    options: TransferOptions,
  ): Promise<ResultOf<Op>> {
    return this.#retrying(operation, key, options, (kind) => this.#attempt(operation, key, args, options, kind));
  }

  #retrying<T>(
    operation: Operation,
    key: string,
    { signal }: TransferOptions,
    attempt: (kind: RequestUsage['kind']) => Promise<T>,
  ): Promise<T> {
    return retrying(this.#retries, `${VERBS[operation]} ${this.url}/${key}`, signal, attempt);
  }

  async #attempt<Op extends Operation>(
    operation: Op,
    key: string,
    args: ArgsOf<Op>,
    options: TransferOptions,
    kind: RequestUsage['kind'],
  ): Promise<ResultOf<Op>> {
    return settle(this.#start(operation, key, args, options.signal), options, kind, 0);
  }

  #start<Op extends Operation>(
    operation: Op,
    key: string,
    args: ArgsOf<Op>,
    signal?: AbortSignal,
  ): Transfer<ResultOf<Op>> {
    const path = this.#pathOf(key, operation === 'list');
    const { silenceMs } = this.#retries;
    const request: HdfsRequest<Op> = { hdfs: this.#location.access, path, operation, args, silenceMs };
    return this.#transfers.start(request, signal);
  }
}
