import { promisify } from 'node:util';
import {
  type MethodDefinition,
  Server,
  ServerCredentials,
  type ServerUnaryCall,
  type ServerWritableStream,
  type sendUnaryData,
} from '@grpc/grpc-js';
import { BulkheadError, toBulkheadError } from '../errors.ts';
import type { Logger } from '../log.ts';
import type { Tls } from '../tls.ts';
import { tokenChecker } from './token.ts';
import { CHANNEL_OPTIONS, formatAddress, toStatus } from './wire.ts';

/** The sending side of a streamed reply. */
export interface ReplyStream<Reply> {
  /** Aborted when the caller cancels or goes away. */
  readonly signal: AbortSignal;
  /** Resolves once the reply has left the process's buffers, or the call has ended. It never rejects. */
  send(reply: Reply): Promise<void>;
}

/** A gRPC server that demands the cluster token. What a handler throws reaches RpcClient as the same BulkheadError. */
export class RpcServer {
  readonly #server = new Server(CHANNEL_OPTIONS);
  readonly #isAuthorized: ReturnType<typeof tokenChecker>;
  readonly #log: Logger;

  constructor(clusterToken: string, log: Logger) {
    this.#isAuthorized = tokenChecker(clusterToken);
    this.#log = log;
  }

  /** `method` is generated, like `BackendService.heartbeat`. */
  unary<Request, Reply>(
    method: MethodDefinition<Request, Reply>,
    handle: (request: Request, signal: AbortSignal) => Reply | Promise<Reply>,
  ): void {
    this.#add(method, (call: ServerUnaryCall<Buffer, Reply>, respond: sendUnaryData<Reply>) => {
      this.#serve(method, call, handle).then(
        (reply) => respond(null, reply),
        (error) => respond(toStatus(error)),
      );
    });
  }

  /** The call ends when `handle` settles. */
  stream<Request, Reply>(
    method: MethodDefinition<Request, Reply>,
    handle: (request: Request, replies: ReplyStream<Reply>) => Promise<void>,
  ): void {
    this.#add(method, (call: ServerWritableStream<Buffer, Reply>) => {
      this.#serve(method, call, (request, signal) => handle(request, replyStream(call, signal))).then(
        () => call.end(),
        (error) => call.emit('error', toStatus(error)),
      );
    });
  }

  /** Gives the port, which the system picks if `port` is 0. */
  async listen(host: string, port: number, tls?: Tls): Promise<number> {
    const address = formatAddress(host, port);
    const bind = promisify(this.#server.bindAsync.bind(this.#server));
    const credentials = tls
      ? ServerCredentials.createSsl(null, [{ cert_chain: tls.cert, private_key: tls.key }])
      : ServerCredentials.createInsecure();
    return bind(address, credentials).catch((error: Error) => {
      throw new BulkheadError('UNAVAILABLE', `Cannot listen on ${address}: ${error.message}`);
    });
  }

  /** Takes no new calls, gives running ones `graceMs` to end, then cuts them off. */
  async close(graceMs = 1000): Promise<void> {
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, graceMs);
      this.#server.tryShutdown(() => resolve(clearTimeout(timer)));
    });
    this.#server.forceShutdown();
  }

  /** Requests arrive as bytes, so that none is decoded for a caller without the token. */
  #add<Request, Reply>(method: MethodDefinition<Request, Reply>, handler: (call: never, respond: never) => void): void {
    const type = method.responseStream ? 'serverStream' : 'unary';
    this.#server.register(method.path, handler as never, method.responseSerialize, (bytes) => bytes, type);
  }

  async #serve<Request, Reply, Outcome>(
    method: MethodDefinition<Request, Reply>,
    call: ServerUnaryCall<Buffer, Reply> | ServerWritableStream<Buffer, Reply>,
    handle: (request: Request, signal: AbortSignal) => Outcome | Promise<Outcome>,
  ): Promise<Outcome> {
    if (!this.#isAuthorized(call.metadata.get('authorization')[0]?.toString())) {
      throw new BulkheadError('ACCESS_DENIED', 'The cluster token is wrong; check BULKHEAD_CLUSTER_TOKEN');
    }
    const cancellation = new AbortController();
    const cancel = (): void => cancellation.abort(new BulkheadError('CANCELLED', 'The caller cancelled the call'));
    call.once('cancelled', cancel);
    try {
      return await handle(decode(method, call.request), cancellation.signal);
    } catch (error) {
      if (toBulkheadError(error).code === 'INTERNAL')
        this.#log.error({ err: error, method: method.path }, 'call failed');
      throw error;
    } finally {
      call.off('cancelled', cancel);
    }
  }
}

function decode<Request, Reply>(method: MethodDefinition<Request, Reply>, bytes: Buffer): Request {
  try {
    return method.requestDeserialize(bytes);
  } catch (cause) {
    throw new BulkheadError('INVALID', 'The request is malformed or nested too deeply', { cause });
  }
}

function replyStream<Reply>(call: ServerWritableStream<Buffer, Reply>, signal: AbortSignal): ReplyStream<Reply> {
  // A write that is under way when the caller goes is never called back.
  const unsent = new Set<() => void>();
  call.once('cancelled', () => {
    for (const settle of unsent) settle();
  });
  const send = (reply: Reply): Promise<void> =>
    new Promise((resolve) => {
      if (call.cancelled) return resolve();
      const settle = (): void => {
        unsent.delete(settle);
        resolve();
      };
      unsent.add(settle);
      call.write(reply, settle);
    });
  return { signal, send };
}
