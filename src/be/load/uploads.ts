import { randomUUID } from 'node:crypto';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { BulkheadError, messageOf } from '../../common/errors.ts';
import { MAX_STREAM_LOAD_BYTES, STREAM_LOAD_IDLE_MS } from '../../common/limits.ts';
import type { StreamLoadHttpRequest } from '../../common/stream-load-route.ts';
import { FolderStore } from '../../storage/folder-store.ts';
import type { ObjectInfo } from '../../storage/object-store.ts';
import type { BackendStores } from '../cache/backend-stores.ts';
import { explainFullDisk } from '../cache/data-folder.ts';

/** Enough that handing a piece to the engine costs little beside parsing it. */
const PIECE_BYTES = 1024 * 1024;
/** A client that has its whole body ready has sent it by then. */
const SMALL_BODY_MS = 100;
const SPOOL_KEY = 'request-body';

function tooLarge(): BulkheadError {
  return new BulkheadError(
    'LIMIT_EXCEEDED',
    `A Stream Load takes at most ${MAX_STREAM_LOAD_BYTES} bytes; use Broker Load`,
  );
}

const gone = (): BulkheadError => new BulkheadError('CANCELLED', 'The body of the load is no longer on this backend');

/** The body of a Stream Load. It stays with the client until the load reads it, and can be read once. */
export class Upload {
  readonly id = randomUUID();
  readonly startMs = Date.now();
  bytes = 0;
  /** Spent waiting for the client. */
  readMs = 0;
  readonly #request: StreamLoadHttpRequest;
  readonly #stores: BackendStores;
  readonly #folder: string;
  /** Both are set once reading has begun. */
  #body: Readable | undefined;
  #chunks: AsyncIterator<Buffer> | undefined;
  /** Set if it was read to see whether it is the whole body. */
  #firstPiece: Promise<Buffer[]> | undefined;
  #hasEnded = false;
  #isClosed = false;
  #unspool: (() => void) | undefined;

  constructor(request: StreamLoadHttpRequest, stores: BackendStores, parentFolder: string) {
    this.#request = request;
    this.#stores = stores;
    this.#folder = join(parentFolder, this.id);
  }

  /** The whole body, if it is small and comes soon. Otherwise `pieces` gives what has been read, and the rest. */
  async readIfSmall(maxBytes: number): Promise<Buffer | undefined> {
    this.#accept();
    this.#firstPiece = this.#nextPiece(async () => {}, maxBytes + 1);
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<undefined>((resolve) => {
      timer = setTimeout(resolve, SMALL_BODY_MS, undefined);
    });
    const piece = await Promise.race([this.#firstPiece, late]).finally(() => clearTimeout(timer));
    return piece && this.#hasEnded ? Buffer.concat(piece) : undefined;
  }

  /** Reading slowly slows the client. A body that is cut short throws. */
  async *pieces(giveWay: () => Promise<void>): AsyncGenerator<Buffer[]> {
    const first = this.#firstPiece;
    this.#firstPiece = undefined;
    if (!first || this.#isClosed) this.#accept();
    let piece = await (first ?? this.#nextPiece(giveWay));
    for (; piece.length > 0; piece = await this.#nextPiece(giveWay)) yield piece;
  }

  /** Saves the body on the local disk, for a format that is read from its end. */
  async spool(giveWay: () => Promise<void>): Promise<ObjectInfo> {
    const store = new FolderStore(this.#folder);
    this.#unspool = this.#stores.addUpload(this.id, store);
    try {
      await mkdir(this.#folder);
      await writeFile(join(this.#folder, SPOOL_KEY), flatten(this.pieces(giveWay)));
    } catch (cause) {
      const error = explainFullDisk(cause, 'the request body');
      if (error instanceof BulkheadError) throw error;
      throw new BulkheadError('STORAGE', `The backend cannot hold the request body: ${messageOf(error)}`);
    }
    return (await store.stat(SPOOL_KEY)) as ObjectInfo;
  }

  /** Whoever still reads it then fails. */
  async close(): Promise<void> {
    this.#isClosed = true;
    // A client that is still sending may read no reply until it has finished, and a begun body cannot be resumed.
    if (this.#chunks) discard(this.#chunks).catch(() => {});
    if (!this.#unspool) return;
    this.#unspool();
    await rm(this.#folder, { recursive: true, force: true });
  }

  #accept(): void {
    if (this.#isClosed) throw gone();
    if (this.#chunks) throw new BulkheadError('INTERNAL', 'The body of the load has already been read');
    if (Number(this.#request.headers['content-length']) > MAX_STREAM_LOAD_BYTES) throw tooLarge();
    this.#body = this.#request.acceptBody();
    this.#chunks = this.#body.iterator({ destroyOnReturn: false });
  }

  async #nextPiece(giveWay: () => Promise<void>, bytes = PIECE_BYTES): Promise<Buffer[]> {
    const stalled = (): void => void this.#body?.destroy(new BulkheadError('TIMEOUT', 'The client stopped sending'));
    const startMs = performance.now();
    const timer = setTimeout(stalled, STREAM_LOAD_IDLE_MS).unref();
    const piece = await this.#gather(bytes, timer, giveWay).finally(() => clearTimeout(timer));
    this.readMs += performance.now() - startMs;
    return piece;
  }

  async #gather(bytes: number, idleTimer: NodeJS.Timeout, giveWay: () => Promise<void>): Promise<Buffer[]> {
    const chunks = this.#chunks as AsyncIterator<Buffer>;
    const piece: Buffer[] = [];
    for (const enough = this.bytes + bytes; this.bytes < enough; idleTimer.refresh()) {
      await giveWay();
      const { done, value } = await chunks.next().catch((error: unknown) => {
        throw new BulkheadError('CANCELLED', `The request body was cut short: ${messageOf(error)}`);
      });
      // Otherwise the end of a discarded body would pass for the end of a whole one.
      if (this.#isClosed) throw gone();
      this.#hasEnded = done === true;
      if (done) break;
      this.bytes += value.length;
      if (this.bytes > MAX_STREAM_LOAD_BYTES) throw tooLarge();
      piece.push(value);
    }
    return piece;
  }
}

async function discard(chunks: AsyncIterator<Buffer>): Promise<void> {
  while (!(await chunks.next()).done);
}

async function* flatten(pieces: AsyncIterable<Buffer[]>): AsyncGenerator<Buffer> {
  for await (const piece of pieces) yield Buffer.concat(piece);
}

/** The Stream Loads that this BE is receiving. */
export class Uploads {
  readonly #open = new Map<string, Upload>();

  get count(): number {
    return this.#open.size;
  }

  async during<T>(upload: Upload, work: () => Promise<T>): Promise<T> {
    this.#open.set(upload.id, upload);
    try {
      return await work();
    } finally {
      this.#open.delete(upload.id);
      await upload.close();
    }
  }

  named(id: string): Upload {
    const upload = this.#open.get(id);
    if (upload) return upload;
    throw gone();
  }
}
