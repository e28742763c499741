import type { Counter, Registry } from 'prom-client';
import { BulkheadError } from '../../common/errors.ts';
import { counter } from '../../common/metrics.ts';
import type { RpcClient } from '../../common/rpc/client.ts';
import { BACKGROUND_GROUP, type WorkloadLimits } from '../../common/workload/model.ts';
import type { ExternalStore, Hdfs } from '../../generated/table.ts';
import type { ObjectStore, RequestUsage, TransferOptions } from '../../storage/object-store.ts';
import { type RemoteStore, StoreOpener } from '../../storage/open-store.ts';
import { StoreLane } from './bandwidth.ts';
import { scopeOf } from './chunk-key.ts';
import { InlineFiles } from './inline-store.ts';

export interface BackendStoresOptions {
  cores: number;
  metrics: Registry;
  rpc: RpcClient;
  /** Counts what the transfer threads used against a workload group. */
  chargeCpu: (group: string, micros: number) => void;
}

/** A store, with the part of a chunk's key that stands for it. */
export interface ScopedStore {
  store: ObjectStore;
  scope: string;
  /** The cluster's own store. */
  isOwn?: boolean;
  /** An upload: it is read once, from this BE's own disk, and nothing of it is cached. */
  isLocal?: boolean;
}

/** A transfer thread moves about 1 GB a second, which is what this many cores can decode. */
const CORES_PER_TRANSFER_THREAD = 8;
/** Requests under way for each workload group: enough to hide a distant store's latency from every core. */
const MIN_REQUESTS = 32;
const REQUESTS_PER_CORE = 4;

/** Credentials are part of a scope, so what one user fetched is never served to another's. */
function identityOf({ s3, hdfs }: RemoteStore): string[] {
  if (s3) return [s3.endpoint, s3.region, s3.bucket, `${s3.pathStyle}`, s3.accessKey, s3.secretKey, s3.sessionToken];
  const { nameNodes, user, principal, keytab, delegationToken, confinement } = hdfs as Hdfs;
  return [`${nameNodes}`, user, principal, keytab.toString('base64'), delegationToken, `${Boolean(confinement)}`];
}

/** The stores that a BE reaches, and each workload group's limits on using them. */
export class BackendStores {
  readonly #opener: StoreOpener;
  readonly #options: BackendStoresOptions;
  readonly #inline: InlineFiles;
  readonly #uploads = new Map<string, ObjectStore>();
  readonly #lanes = new Map<string, StoreLane>();
  readonly #requests: Counter<'workload_group' | 'kind'>;
  readonly #bytes: Counter<'workload_group' | 'direction'>;
  #cluster: (ScopedStore & { clusterId: string; storageUrl: string }) | undefined;

  constructor(options: BackendStoresOptions) {
    this.#options = options;
    this.#inline = new InlineFiles(options.rpc);
    this.#opener = new StoreOpener(Math.ceil(options.cores / CORES_PER_TRANSFER_THREAD));
    const requestsHelp = 'Requests to object stores, by kind: first, retry or hedge';
    this.#requests = counter(options.metrics, 'bulkhead_store_requests_total', requestsHelp, [
      'workload_group',
      'kind',
    ]);
    const bytesHelp = 'Bytes moved to and from object stores, by direction: read or write';
    this.#bytes = counter(options.metrics, 'bulkhead_store_bytes_total', bytesHelp, ['workload_group', 'direction']);
  }

  /** Call with every view of the cluster. */
  join({
    clusterId,
    storageUrl,
    frontendAddress,
  }: Record<'clusterId' | 'storageUrl' | 'frontendAddress', string>): void {
    this.#inline.hearFrom(frontendAddress);
    if (this.#cluster?.clusterId === clusterId && this.#cluster.storageUrl === storageUrl) return;
    const store = this.#inline.beside(this.#opener.open(storageUrl));
    this.#cluster = { clusterId, storageUrl, store, scope: scopeOf(clusterId, store.url), isOwn: true };
  }

  /** Undefined stands for the cluster's own store. */
  resolve(external: ExternalStore | undefined): ObjectStore {
    return this.resolveScoped(external).store;
  }

  resolveScoped(external: ExternalStore | undefined): ScopedStore {
    if (external === undefined) {
      if (this.#cluster) return this.#cluster;
      throw new BulkheadError('UNAVAILABLE', 'This backend has not heard from a frontend yet');
    }
    if (external.s3 || external.hdfs) {
      // Cached instants have been moved to the zone.
      const zone = external.zoneName ?? external.zoneOffsetSeconds;
      const identity = external.cacheScope ? [external.cacheScope] : identityOf(external);
      const scope = scopeOf(...identity, ...(zone === undefined ? [] : [`${zone}`]));
      return { store: this.#opener.openExternal(external), scope };
    }
    const store = this.#uploads.get(external.uploadId ?? '');
    if (store === undefined) throw new BulkheadError('CANCELLED', 'The body of the load is no longer on this backend');
    return { store, scope: scopeOf('upload', external.uploadId ?? ''), isLocal: true };
  }

  /** Makes `ExternalStore.upload_id` name a local store, until the result is called. */
  addUpload(uploadId: string, store: ObjectStore): () => void {
    this.#uploads.set(uploadId, store);
    return () => void this.#uploads.delete(uploadId);
  }

  /** Replaces the limits of all groups, for running transfers too. */
  setBandwidth(groups: readonly { name: string; limits: WorkloadLimits }[]): void {
    const limits = new Map(groups.map((group) => [group.name, group.limits]));
    for (const group of new Set([...this.#lanes.keys(), ...limits.keys()])) {
      this.#lane(group).read.setRate(limits.get(group)?.remoteReadBytesPerSecond || undefined);
      this.#lane(group).write.setRate(limits.get(group)?.remoteWriteBytesPerSecond || undefined);
      // A dropped group's transfers keep their lane until they end.
      if (!limits.has(group) && group !== BACKGROUND_GROUP) this.#lanes.delete(group);
    }
  }

  limitsReads(group: string): boolean {
    return this.#lane(group).read.limited;
  }

  /** Pass these to every call on a remote store, so that the group's limits hold and it is charged. */
  transferOptions(group: string, signal?: AbortSignal, meter?: TransferOptions['meter']): TransferOptions {
    const lane = this.#lane(group);
    const count = (usage: RequestUsage): void => {
      const { kind, readBytes, writtenBytes, cpuMicros } = usage;
      this.#requests.inc({ workload_group: group, kind });
      if (readBytes > 0) this.#bytes.inc({ workload_group: group, direction: 'read' }, readBytes);
      if (writtenBytes > 0) this.#bytes.inc({ workload_group: group, direction: 'write' }, writtenBytes);
      if (cpuMicros > 0) this.#options.chargeCpu(group, cpuMicros);
      if (kind !== 'first') lane.read.charge(readBytes);
      meter?.(usage);
    };
    return { signal, pace: lane.pacer(signal), meter: count };
  }

  close(): Promise<void> {
    return this.#opener.close();
  }

  #lane(group: string): StoreLane {
    let lane = this.#lanes.get(group);
    if (lane === undefined) {
      lane = new StoreLane(Math.max(MIN_REQUESTS, REQUESTS_PER_CORE * this.#options.cores));
      this.#lanes.set(group, lane);
    }
    return lane;
  }
}
