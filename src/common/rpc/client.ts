import {
  type ChannelCredentials,
  type ChannelOptions,
  Client,
  connectivityState,
  credentials,
  Metadata,
  type MethodDefinition,
  type ServiceError,
} from '@grpc/grpc-js';
import type { Tls } from '../tls.ts';
import { OpenCall } from './open-call.ts';
import { CHANNEL_OPTIONS, fromStatus } from './wire.ts';

export interface CallOptions {
  /** Cancels the call, which then throws the signal's reason. */
  signal?: AbortSignal;
  timeoutMs?: number;
}

export interface StreamOptions<Reply> extends CallOptions {
  /** Each does what `signal` does. Joining them into one would cost a small query a tenth of its time. */
  otherSignals?: readonly AbortSignal[];
  /**
   * For a method that takes a stream of requests: whether a reply is the last for this one. The call then stays open
   * for the next, since starting and ending it cost both processes more than a small query does.
   */
  isLast?: (reply: Reply) => boolean;
}

/** To each peer. A busier caller starts more, and ends them after use. */
const MAX_IDLE_CALLS = 64;

const CLIENT_OPTIONS: ChannelOptions = {
  ...CHANNEL_OPTIONS,
  'grpc.enable_retries': 0,
  // Cluster traffic never goes through the proxy that the environment names for the object store.
  'grpc.enable_http_proxy': 0,
  'grpc.service_config_disable_resolution': 1,
  // Otherwise a new channel would inherit the old one's failed connection.
  'grpc.use_local_subchannel_pool': 1,
};

/**
 * Calls other processes of the cluster, over one connection for each. Calls throw the BulkheadError that the handler
 * threw, or PeerUnavailableError. A `method` is generated, like `BackendService.heartbeat`.
 */
export class RpcClient {
  readonly #clients = new Map<string, Client>();
  /** By address and method. */
  readonly #idleCalls = new Map<string, OpenCall<never, unknown>[]>();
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
      const call = this.#client(address).makeUnaryRequest(
        method.path,
        method.requestSerialize,
        method.responseDeserialize,
        request,
        this.#metadata,
        deadline(options),
        (error, reply) => {
          signal?.removeEventListener('abort', cancel);
          if (error === null) resolve(reply as Reply);
          else reject(signal?.aborted ? signal.reason : fromStatus(error, address));
        },
      );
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
    const { signal, otherSignals = [], isLast } = options;
    const signals = signal ? [signal, ...otherSignals] : otherSignals;
    const aborted = (): AbortSignal | undefined => signals.find((each) => each.aborted);
    const { path, requestSerialize, responseDeserialize } = method;
    aborted()?.throwIfAborted();
    const route = address + path;
    const call =
      (isLast && this.#takeIdleCall<Request, Reply>(route)) ??
      new OpenCall(
        this.#client(address).makeBidiStreamRequest(
          path,
          requestSerialize,
          responseDeserialize,
          this.#metadata,
          deadline(options),
        ),
      );
    call.send(request, !isLast);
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
      if (isAnswered && !aborted()) this.#keepIdleCall(route, call);
      else call.cancel();
    }
  }

  close(): void {
    for (const call of [...this.#idleCalls.values()].flat()) call.cancel();
    this.#idleCalls.clear();
    for (const client of this.#clients.values()) client.close();
    this.#clients.clear();
  }

  #takeIdleCall<Request, Reply>(route: string): OpenCall<Request, Reply> | undefined {
    const idle = this.#idleCalls.get(route);
    while (idle?.at(-1)?.ended) idle.pop();
    return idle?.pop() as OpenCall<Request, Reply> | undefined;
  }

  #keepIdleCall(route: string, call: OpenCall<never, unknown>): void {
    const idle = this.#idleCalls.get(route) ?? [];
    this.#idleCalls.set(route, idle);
    const isClosed = this.#clients.size === 0;
    if (isClosed || idle.length === MAX_IDLE_CALLS) call.cancel();
    else idle.push(call);
  }

  #client(address: string): Client {
    const known = this.#clients.get(address);
    // A failed channel refuses calls until its back-off ends, even when the peer is already back.
    if (known && known.getChannel().getConnectivityState(false) !== connectivityState.TRANSIENT_FAILURE) return known;
    known?.close();
    // The scheme is spelled out, so that no address can name another, such as a Unix socket.
    const client = new Client(`dns:${address}`, this.#credentials, CLIENT_OPTIONS);
    this.#clients.set(address, client);
    return client;
  }
}

function deadline({ timeoutMs }: CallOptions): { deadline?: number } {
  return timeoutMs === undefined ? {} : { deadline: Date.now() + timeoutMs };
}
