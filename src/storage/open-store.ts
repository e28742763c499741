import { fileURLToPath } from 'node:url';
import { BulkheadError } from '../common/errors.ts';
import type { ExternalStore } from '../generated/table.ts';
import { FolderStore } from './folder-store.ts';
import type { ObjectStore } from './object-store.ts';
import { S3Store } from './s3-store.ts';
import { TransferPool } from './transfer-pool.ts';

/** A user's store. It has one of the two. */
export type RemoteStore = Pick<ExternalStore, 's3' | 'hdfs'>;

/** Opens stores, which share its transfer threads. One for each process; it starts no thread until S3 is used. */
export class StoreOpener {
  readonly #transfers: TransferPool;

  constructor(maxTransferThreads = 1) {
    this.#transfers = new TransferPool(maxTransferThreads);
  }

  /** The cluster's own store. For S3, the endpoint, region and keys come from the standard AWS settings. */
  open(url: string): ObjectStore {
    if (url.startsWith('file:///')) return new FolderStore(fileURLToPath(url));
    const [, bucket, prefix = ''] = /^s3:\/\/([^/]+)(?:\/(.*?))?\/*$/.exec(url) ?? [];
    if (bucket === undefined) {
      throw new BulkheadError('INVALID', `The storage location must be s3://bucket/prefix or file:///dir, not ${url}`);
    }
    this.#transfers.warm();
    return new S3Store(this.#transfers, { access: 'cluster', bucket, prefix });
  }

  /** It is reached with that user's settings and nothing else. Keys are relative to the bucket, or to HDFS's root. */
  openExternal({ s3 }: RemoteStore): ObjectStore {
    if (!s3) throw new BulkheadError('NOT_SUPPORTED', 'HDFS is not supported');
    return new S3Store(this.#transfers, { access: s3, bucket: s3.bucket, prefix: '' });
  }

  close(): Promise<void> {
    return this.#transfers.close();
  }
}
