import {
  type ChannelCredentials,
  credentials,
  Metadata,
  type MethodDefinition,
  type ServiceError,
} from '@grpc/grpc-js';
import { LRUCache } from 'lru-cache';
import { BackendService, type FragmentAnswers } from '../../generated/backend.ts';
import type { Fragment } from '../../generated/fragment.ts';
import { release } from '../release.ts';
import type { Tls } from '../tls.ts';
import { Connection } from './connection.ts';
import { type FragmentCall, FragmentStream } from './fragment-stream.ts';
import { OpenCall } from './open-call.ts';
import { fromStatus } from './wire.ts';

export interface CallOptions {
  /** Cancels the call, which then throws the signal's reason. */
  signal?: AbortSignal;
  timeoutMs?: number;
}

/** Peers and workload groups come and go. Calls that are running outlive this. */
const UNUSED_CONNECTION_MS = 60_000;
/** What gRPC puts before each message. */
const FRAME_BYTES = 5;

/**
 * Calls other processes of the cluster, over one connection for each, and another for each workload group's fragments. Calls throw the BulkheadError
 * that the handler threw, or PeerUnavailableError. A `method` is generated, like `BackendService.heartbeat`.
 */
export class RpcClient {
  readonly #connections = new LRUCache<string, Connection>({
    ttl: UNUSED_CONNECTION_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: (connection) => connection.close(),
  });
  /** By address, then by workload group. */
  readonly #fragmentStreams = new Map<string, Map<string, FragmentStream>>();
  readonly #sweeper = setInterval(() => this.#closeStreams(({ wasUsed }) => !wasUsed), UNUSED_CONNECTION_MS).unref();
  readonly #metadata = new Metadata();
  readonly #credentials: ChannelCredentials;
  readonly #usesTunnels: boolean;

  constructor(clusterToken: string, tls?: Tls, reaches: 'loops' | 'carriers' = 'loops') {
    this.#usesTunnels = reaches === 'carriers';
    this.#credentials = tls ? credentials.createSsl(tls.ca) : credentials.createInsecure();
    this.#metadata.set('authorization', `Bearer ${clusterToken}`);
  }

  async call<Request, Reply>(
    address: string,
    method: MethodDefinition<Request, Reply>,
    request: Request,
    options: CallOptions = {},
  ): Promise<Reply> {
    const { signal } = options;
    signal?.throwIfAborted();
    return new Promise((resolve, reject) => {
      const cancel = (): void => call.cancel();
      const connection = this.#connection(address);
      const call = connection.client.makeUnaryRequest(
        method.path,
        method.requestSerialize,
        method.responseDeserialize,
        request,
        this.#metadata,
        deadline(options),
        (error, reply) => {
          connection.release();
          signal?.removeEventListener('abort', cancel);
          if (error === null) resolve(reply as Reply);
          else reject(signal?.aborted ? signal.reason : fromStatus(error, address));
        },
      );
      connection.hold();
      signal?.addEventListener('abort', cancel);
    });
  }

  /** Starts when first read. Reading slowly slows the sender, and leaving the loop early cancels the call. */
  async *stream<Request, Reply>(
    address: string,
    method: MethodDefinition<Request, Reply>,
    request: Request,
    options: CallOptions = {},
  ): AsyncGenerator<Reply, void, undefined> {
    const { signal } = options;
    const { path, requestSerialize, responseDeserialize } = method;
    signal?.throwIfAborted();
    const connection = this.#connection(address);
    const call = new OpenCall(
      connection.client.makeServerStreamRequest(
        path,
        requestSerialize,
        responseDeserialize,
        request,
        this.#metadata,
        deadline(options),
      ),
    );
    connection.hold();
    signal?.addEventListener('abort', call.cancel);
    try {
      for (let reply = await call.next(); reply !== undefined; reply = await call.next()) yield reply;
    } catch (error) {
      throw signal?.aborted ? signal.reason : fromStatus(error as ServiceError, address);
    } finally {
      signal?.removeEventListener('abort', call.cancel);
      call.cancel();
      connection.release();
    }
  }

  /** Starts a fragment on a BE. Any of the signals cancels it. */
  runFragment(address: string, fragment: Fragment, signals: readonly AbortSignal[] = []): FragmentCall {
    return this.fragmentStream(address, fragment.workloadGroup).start(fragment, signals);
  }

  /** Opens it, unless it is open. */
  fragmentStream(address: string, workloadGroup: string): FragmentStream {
    const known = this.#fragmentStreams.get(address)?.get(workloadGroup);
    if (known?.isOpen) return known;
    const { path } = BackendService.runFragments;
    const connection = this.#connection(address, workloadGroup);
    const asItIs = (bytes: Buffer): Buffer => bytes;
    const call = connection.client.makeBidiStreamRequest(path, asItIs, decodeAnswers, this.#metadata);
    connection.hold();
    call.once('status', () => connection.release());
    const stream = new FragmentStream(call, address);
    this.#fragmentStreams.set(address, (this.#fragmentStreams.get(address) ?? new Map()).set(workloadGroup, stream));
    return stream;
  }

  close(): void {
    clearInterval(this.#sweeper);
    this.#closeStreams(() => true);
    this.#connections.clear();
  }

  #closeStreams(isUnwanted: (stream: FragmentStream) => boolean): void {
    for (const [address, streams] of this.#fragmentStreams) {
      for (const [group, stream] of streams) {
        if (isUnwanted(stream) && streams.delete(group)) stream.close();
        stream.wasUsed = false;
      }
      if (streams.size === 0) this.#fragmentStreams.delete(address);
    }
  }

  #connection(address: string, lane?: string): Connection {
    const key = JSON.stringify([address, lane]);
    const known = this.#connections.get(key);
    if (known && !known.hasFailed) return known;
    const connection = new Connection(address, this.#credentials, this.#usesTunnels);
    this.#connections.set(key, connection);
    return connection;
  }
}

/** The decoder copies what it keeps, so a message that shares its memory with nothing but its frame can go at once. */
function decodeAnswers(message: Buffer): FragmentAnswers {
  const answers = BackendService.runFragments.responseDeserialize(message);
  if (message.buffer.byteLength === FRAME_BYTES + message.length) release([new Uint8Array(message.buffer)]);
  return answers;
}

function deadline({ timeoutMs }: CallOptions): { deadline?: number } {
  return timeoutMs === undefined ? {} : { deadline: Date.now() + timeoutMs };
}
