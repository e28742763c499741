import { fileURLToPath } from 'node:url';
import { BulkheadError } from '../common/errors.ts';
import type { ExternalStore, Hdfs } from '../generated/table.ts';
import { FolderStore } from './folder-store.ts';
import type { HdfsLocation } from './hdfs/hdfs-store.ts';
import { clusterHdfs, openHdfs, userHdfs } from './hdfs/open-hdfs.ts';
import type { ObjectStore } from './object-store.ts';
import { S3Store } from './s3-store.ts';
import { TransferPool } from './transfer-pool.ts';

/** A user's store. It has one of the two. */
export type RemoteStore = Pick<ExternalStore, 's3' | 'hdfs'>;

/** Opens stores, which share its transfer threads. One for each process; it starts no thread for a folder. */
export class StoreOpener {
  readonly #transfers: TransferPool;
  readonly #env: NodeJS.ProcessEnv;
  #ownHdfs: HdfsLocation | undefined;

  /** `env` says who the cluster is to HDFS. */
  constructor(maxTransferThreads = 1, env = process.env) {
    this.#transfers = new TransferPool(maxTransferThreads);
    this.#env = env;
  }

  /** Says where the cluster's own store is, so that users' stores keep out of it. `open` does this too. */
  guard(url: string): void {
    this.#ownHdfs = clusterHdfs(url, this.#env);
  }

  /** The cluster's own store. For S3, the endpoint, region and keys come from the standard AWS settings. */
  open(url: string): ObjectStore {
    this.guard(url);
    if (url.startsWith('file:///')) return new FolderStore(fileURLToPath(url));
    this.#transfers.warm();
    if (this.#ownHdfs) return openHdfs(this.#transfers, this.#ownHdfs);
    const [, bucket, prefix = ''] = /^s3:\/\/([^/]+)(?:\/(.*?))?\/*$/.exec(url) ?? [];
    if (bucket === undefined) {
      const forms = 's3://bucket/prefix, webhdfs://host:port/dir or file:///dir';
      throw new BulkheadError('INVALID', `The storage location must be ${forms}, not ${url}`);
    }
    return new S3Store(this.#transfers, { access: 'cluster', bucket, prefix });
  }

  /** It is reached with that user's settings and nothing else. Keys are relative to the bucket, or to HDFS's root. */
  openExternal({ s3, hdfs }: RemoteStore): ObjectStore {
    if (s3) return new S3Store(this.#transfers, { access: s3, bucket: s3.bucket, prefix: '' });
    return openHdfs(this.#transfers, userHdfs(hdfs as Hdfs, this.#ownHdfs));
  }

  close(): Promise<void> {
    return this.#transfers.close();
  }
}
