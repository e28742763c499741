import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { BulkheadError, messageOf } from '../../common/errors.ts';
import { Stop } from '../../common/stop.ts';
import { FolderStore } from '../../storage/folder-store.ts';
import type { ObjectInfo } from '../../storage/object-store.ts';
import type { BackendStores } from '../cache/backend-stores.ts';
import { explainFullDisk } from '../cache/data-folder.ts';
import { bodyIsGone } from '../http/body.ts';
import type { HttpPort } from '../http/http-port.ts';

/** Enough that a piece's steps on the event loop cost little beside parsing it. */
const PIECE_BYTES = 2 * 1024 * 1024;
const SPOOL_KEY = 'request-body';

const alreadyRead = (): BulkheadError => new BulkheadError('INTERNAL', 'The body of the load has already been read');

export interface UploadEnvironment {
  port: HttpPort;
  stores: BackendStores;
  /** Holds a folder for each body that is spooled. */
  folder: string;
  giveWay: (group: string) => Promise<void>;
  chargeCpu: (group: string, micros: number) => void;
}

/** The body of a Stream Load. It stays with the client until the load reads it, and can be read once. */
export class Upload {
  readonly id: string;
  /** Aborted if the client goes away. */
  readonly abandoned = new Stop();
  readonly #environment: UploadEnvironment;
  readonly #folder: string;
  #hasBegun = false;
  #unspool: (() => void) | undefined;

  constructor(id: string, environment: UploadEnvironment) {
    this.id = id;
    this.#environment = environment;
    this.#folder = join(environment.folder, id);
  }

  /** The whole body, if it is small and comes soon. Either way, `pieces` still gives all of it. */
  async readIfSmall(maxBytes: number): Promise<Buffer | undefined> {
    if (this.#hasBegun) throw alreadyRead();
    const whole = await this.#environment.port.call('peekIfSmall', this.id, maxBytes);
    return whole && Buffer.from(whole.bytes.buffer);
  }

  /** Reading slowly slows the client. A body that is cut short throws. */
  async *pieces(group: string): AsyncGenerator<Buffer[]> {
    const { port, giveWay, chargeCpu } = this.#environment;
    this.#begin();
    for (;;) {
      const { bytes, isLast, cpuMicros } = await port.call('read', this.id, PIECE_BYTES);
      chargeCpu(group, cpuMicros);
      await giveWay(group);
      if (bytes.length > 0) yield [Buffer.from(bytes.buffer)];
      if (isLast) return;
    }
  }

  /** Saves the body on the local disk, for a format that is read from its end. */
  async spool(group: string): Promise<ObjectInfo> {
    const { port, stores, giveWay, chargeCpu } = this.#environment;
    this.#begin();
    const store = new FolderStore(this.#folder);
    this.#unspool = stores.addUpload(this.id, store);
    try {
      await mkdir(this.#folder);
      for (;;) {
        await giveWay(group);
        const { isLast, cpuMicros } = await port.call('append', this.id, PIECE_BYTES, join(this.#folder, SPOOL_KEY));
        chargeCpu(group, cpuMicros);
        if (isLast) break;
      }
    } catch (cause) {
      const error = explainFullDisk(cause, 'the request body');
      if (error instanceof BulkheadError) throw error;
      throw new BulkheadError('STORAGE', `The backend cannot hold the request body: ${messageOf(error)}`);
    }
    return (await store.stat(SPOOL_KEY)) as ObjectInfo;
  }

  async close(): Promise<void> {
    if (!this.#unspool) return;
    this.#unspool();
    // A piece that was on its way may make the file meanwhile.
    await rm(this.#folder, { recursive: true, force: true, maxRetries: 1 });
  }

  #begin(): void {
    if (this.#hasBegun) throw alreadyRead();
    this.#hasBegun = true;
  }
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

  abandon(id: string): void {
    this.#open.get(id)?.abandoned.abort(new BulkheadError('CANCELLED', 'The client disconnected'));
  }

  named(id: string): Upload {
    const upload = this.#open.get(id);
    if (upload) return upload;
    throw bodyIsGone();
  }
}
