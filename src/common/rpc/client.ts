import {
  type ChannelCredentials,
  credentials,
  Metadata,
  type MethodDefinition,
  type ServiceError,
} from '@grpc/grpc-js';
import { LRUCache } from 'lru-cache';
import type { Tls } from '../tls.ts';
import { Connection } from './connection.ts';
import { OpenCall } from './open-call.ts';
import { fromStatus } from './wire.ts';

export interface CallOptions {
  /** Cancels the call, which then throws the signal's reason. */
  signal?: AbortSignal;
  timeoutMs?: number;
}

export interface StreamOptions<Reply> extends CallOptions {
  /** Each does what `signal` does. Joining them into one would cost a small query a tenth of its time. */
  otherSignals?: readonly AbortSignal[];
  /** Calls of one lane share a connection, so that a large result in another does not keep their replies waiting. */
  lane?: string;
  /**
   * For a method that takes a stream of requests: whether a reply is the last for this one. The call then stays open
   * for the next, since starting and ending it cost both processes more than a small query does.
   */
  isLast?: (reply: Reply) => boolean;
}

/** Peers and workload groups come and go. Calls that are running outlive this. */
const UNUSED_CONNECTION_MS = 60_000;

/**
 * Calls other processes of the cluster, over one connection for each and for each lane. Calls throw the BulkheadError
 * that the handler threw, or PeerUnavailableError. A `method` is generated, like `BackendService.heartbeat`.
 */
export class RpcClient {
  readonly #connections = new LRUCache<string, Connection>({
    ttl: UNUSED_CONNECTION_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: (connection) => connection.close(),
  });
  readonly #metadata = new Metadata();
  readonly #credentials: ChannelCredentials;

  constructor(clusterToken: string, tls?: Tls) {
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
    options: StreamOptions<Reply> = {},
  ): AsyncGenerator<Reply, void, undefined> {
    const { signal, otherSignals = [], isLast, lane } = options;
    const signals = signal ? [signal, ...otherSignals] : otherSignals;
    const aborted = (): AbortSignal | undefined => signals.find((each) => each.aborted);
    const { path, requestSerialize, responseDeserialize } = method;
    aborted()?.throwIfAborted();
    const connection = this.#connection(address, lane);
    const call =
      (isLast && connection.takeIdleCall<Request, Reply>(path)) ??
      new OpenCall(
        connection.client.makeBidiStreamRequest(
          path,
          requestSerialize,
          responseDeserialize,
          this.#metadata,
          deadline(options),
        ),
      );
    call.send(request, !isLast);
    connection.hold();
    for (const each of signals) each.addEventListener('abort', call.cancel);
    let isAnswered = false;
    try {
      while (!isAnswered) {
        const reply = await call.next();
        if (reply === undefined) return;
        isAnswered = isLast?.(reply) ?? false;
        yield reply;
      }
    } catch (error) {
      throw aborted()?.reason ?? fromStatus(error as ServiceError, address);
    } finally {
      for (const each of signals) each.removeEventListener('abort', call.cancel);
      if (isAnswered && !aborted()) connection.keepIdleCall(path, call);
      else call.cancel();
      connection.release();
    }
  }

  close(): void {
    this.#connections.clear();
  }

  #connection(address: string, lane?: string): Connection {
    const key = JSON.stringify([address, lane]);
    const known = this.#connections.get(key);
    if (known && !known.hasFailed) return known;
    const connection = new Connection(address, this.#credentials);
    this.#connections.set(key, connection);
    return connection;
  }
}

function deadline({ timeoutMs }: CallOptions): { deadline?: number } {
  return timeoutMs === undefined ? {} : { deadline: Date.now() + timeoutMs };
}
