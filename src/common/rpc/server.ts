import type { Socket } from 'node:net';
import {
  type MethodDefinition,
  Server,
  type ServerDuplexStream,
  type ServerUnaryCall,
  type ServerWritableStream,
  type sendUnaryData,
} from '@grpc/grpc-js';
import { BulkheadError, toBulkheadError } from '../errors.ts';
import type { Logger } from '../log.ts';
import type { Soon } from '../soon.ts';
import type { Tls } from '../tls.ts';
import { Door, type DoorOptions } from './door.ts';
import { CHANNEL_OPTIONS, toStatus } from './wire.ts';

/** The sending side of a streamed reply. */
export interface ReplyStream<Reply> {
  /** Aborted when the caller cancels or goes away. */
  readonly signal: AbortSignal;
  /** Resolves once the reply has left the process's buffers, or the call has ended. It never rejects. */
  send(reply: Reply): Promise<void>;
}

/** What serves a call that stays open. */
interface Duplex {
  endWhenIdle(error: BulkheadError): void;
}

const CLOSING = new BulkheadError('UNAVAILABLE', 'The server is shutting down');

/** A gRPC server that demands the cluster token. What a handler throws reaches RpcClient as the same BulkheadError. */
export class RpcServer {
  readonly #server: Server;
  readonly #door: Door;
  readonly #log: Logger;
  readonly #openDuplexes = new Set<Duplex>();

  constructor(clusterToken: string, log: Logger) {
    this.#door = new Door(clusterToken, log);
    this.#server = new Server({ ...CHANNEL_OPTIONS, interceptors: [this.#door.checkToken] });
    this.#log = log;
  }

  /** `method` is generated, like `BackendService.heartbeat`. */
  unary<Request, Reply>(
    method: MethodDefinition<Request, Reply>,
    handle: (request: Request, signal: AbortSignal) => Soon<Reply>,
  ): void {
    this.#add(method, (call: ServerUnaryCall<Buffer, Reply>, respond: sendUnaryData<Reply>) => {
      this.#serve(method, call, (signal) => handle(decode(method.requestDeserialize, call.request), signal)).then(
        (reply) => respond(null, reply),
        (error) => respond(toStatus(error)),
      );
    });
  }

  /** For a method with a stream of replies. */
  stream<Request, Reply>(
    method: MethodDefinition<Request, Reply>,
    handle: (request: Request, replies: ReplyStream<Reply>) => Promise<void>,
  ): void {
    this.#add(method, (call: ServerWritableStream<Buffer, Reply>) => {
      const answer = (signal: AbortSignal): Promise<void> =>
        handle(decode(method.requestDeserialize, call.request), replyStream(call, signal));
      this.#serve(method, call, answer).then(
        () => call.end(),
        (error) => call.emit('error', toStatus(error)),
      );
    });
  }

  /** For a method with a stream each way, both as bytes. */
  duplex(path: string, serve: (call: ServerDuplexStream<Buffer, Buffer>, log: Logger) => Duplex): void {
    const accept = (call: ServerDuplexStream<Buffer, Buffer>): void => {
      const duplex = serve(call, this.#log);
      this.#openDuplexes.add(duplex);
      call.once('close', () => this.#openDuplexes.delete(duplex));
    };
    this.#server.register(path, accept as never, asItIs, asItIs, 'bidi');
  }

  /** Gives the port, which the system picks if `port` is 0. */
  listen(host: string, port: number, options: DoorOptions = {}): Promise<number> {
    return this.#door.open(this.#server, host, port, options);
  }

  /** For a carrier, which has no port of its own. */
  tunnelEnd(tls: Tls | undefined): (socket: Socket) => void {
    return this.#door.tunnelEnd(this.#server, tls);
  }

  /** Takes no new calls, gives running ones `graceMs` to end, then cuts them off. */
  async close(graceMs = 1000): Promise<void> {
    this.#door.close();
    for (const duplex of this.#openDuplexes) duplex.endWhenIdle(CLOSING);
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, graceMs);
      this.#server.tryShutdown(() => resolve(clearTimeout(timer)));
    });
    this.#server.forceShutdown();
  }

  /** Requests arrive as bytes, so that one that cannot be decoded gets an error of ours. */
  #add<Request, Reply>(method: MethodDefinition<Request, Reply>, handler: (call: never, respond: never) => void): void {
    const type = method.responseStream ? 'serverStream' : 'unary';
    this.#server.register(method.path, handler as never, method.responseSerialize, asItIs, type);
  }

  async #serve<Request, Reply, Outcome>(
    method: MethodDefinition<Request, Reply>,
    call: ServerUnaryCall<Buffer, Reply> | ServerWritableStream<Buffer, Reply>,
    handle: (signal: AbortSignal) => Soon<Outcome>,
  ): Promise<Outcome> {
    const cancellation = new AbortController();
    const cancel = (): void => cancellation.abort(new BulkheadError('CANCELLED', 'The caller cancelled the call'));
    call.once('cancelled', cancel);
    try {
      return await handle(cancellation.signal);
    } catch (error) {
      if (toBulkheadError(error).code === 'INTERNAL')
        this.#log.error({ err: error, method: method.path }, 'call failed');
      throw error;
    } finally {
      call.off('cancelled', cancel);
    }
  }
}

const asItIs = (bytes: Buffer): Buffer => bytes;

export function decode<Request>(read: (bytes: Buffer) => Request, bytes: Buffer): Request {
  try {
    return read(bytes);
  } catch (cause) {
    throw new BulkheadError('INVALID', 'The request is malformed or nested too deeply', { cause });
  }
}

function replyStream<Reply>(call: ServerWritableStream<Buffer, Reply>, signal: AbortSignal): ReplyStream<Reply> {
  // A write that is under way when the caller goes is never called back. Writes end in order, and a Set would not do:
  // V8 keeps its earlier tables, and so every reply, until it collects the whole heap.
  const unsent: (() => void)[] = [];
  const settleOldest = (): void => unsent.shift()?.();
  call.once('cancelled', () => {
    while (unsent.length > 0) settleOldest();
  });
  const send = (reply: Reply): Promise<void> =>
    new Promise((resolve) => {
      if (call.cancelled || call.writableEnded) return resolve();
      unsent.push(resolve);
      call.write(reply, settleOldest);
    });
  return { signal, send };
}
