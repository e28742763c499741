import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { type Server, ServerCredentials, ServerInterceptingCall, type ServerInterceptor } from '@grpc/grpc-js';
import { BulkheadError } from '../errors.ts';
import { MAX_STRANGERS } from '../limits.ts';
import type { Logger } from '../log.ts';
import { Strangers } from '../strangers.ts';
import type { Tls } from '../tls.ts';
import { tokenChecker } from './token.ts';
import { toStatus } from './wire.ts';

const WRONG_TOKEN = new BulkheadError('ACCESS_DENIED', 'The cluster token is wrong; check BULKHEAD_CLUSTER_TOKEN');

/** Whatever its target, it leads only to this process's carriers. */
const TUNNEL_REQUEST = /^CONNECT .*\r\n\r\n$/s;

export interface DoorOptions {
  tls?: Tls;
  /** Callers wait for it, so handlers may be added until then. */
  ready?: Promise<void>;
  /** Must take a copy of the socket. */
  takeTunnel?: (socket: Socket) => void;
}

/** A gRPC port. Without the cluster token, no request is read and no connection is kept. */
export class Door {
  readonly #listener = createServer();
  readonly #strangers = new Strangers();
  readonly #isAuthorized: ReturnType<typeof tokenChecker>;
  readonly #log: Logger;

  constructor(clusterToken: string, log: Logger) {
    this.#isAuthorized = tokenChecker(clusterToken);
    this.#log = log;
  }

  readonly checkToken: ServerInterceptor = (_method, call) =>
    new ServerInterceptingCall(call, {
      start: (start) =>
        start({
          onReceiveMetadata: (metadata, proceed) => {
            if (!this.#isAuthorized(metadata.get('authorization')[0]?.toString())) {
              return call.sendStatus(toStatus(WRONG_TOKEN));
            }
            this.#strangers.admit(call.getPeer());
            proceed(metadata);
          },
        }),
    });

  /** Gives what hands a connection to `server`, which must have `checkToken` among its interceptors. */
  #injectorFor(server: Server, tls: Tls | undefined): (socket: Socket) => void {
    const injector = server.createConnectionInjector(
      tls
        ? ServerCredentials.createSsl(null, [{ cert_chain: tls.cert, private_key: tls.key }])
        : ServerCredentials.createInsecure(),
    );
    return (socket) => injector.injectConnection(socket);
  }

  /** Gives the port. */
  async open(server: Server, host: string, port: number, { tls, ready, takeTunnel }: DoorOptions): Promise<number> {
    const inject = this.#injectorFor(server, tls);
    const route = (socket: Socket, first: Buffer | null): void => {
      const isTunnel = first !== null && TUNNEL_REQUEST.test(first.toString('latin1'));
      if (first && !isTunnel && !socket.destroyed) {
        socket.unshift(first);
        inject(socket);
        return;
      }
      try {
        if (isTunnel && !socket.destroyed) takeTunnel?.(socket);
      } catch (err) {
        this.#log.error({ err }, 'could not accept a tunnel');
      }
      socket.destroy();
    };
    this.#listener.on('connection', (socket) => {
      this.#watch(socket);
      socket.once('readable', () => void Promise.resolve(ready).then(() => route(socket, socket.read())));
    });
    await once(this.#listener.listen({ host, port, backlog: MAX_STRANGERS, exclusive: true }), 'listening');
    this.#listener.on('error', (err) => this.#log.error({ err }, 'could not accept a gRPC connection'));
    return (this.#listener.address() as AddressInfo).port;
  }

  /** In place of `open`: gives what takes the tunnels that another door has been asked for. */
  tunnelEnd(server: Server, tls: Tls | undefined): (socket: Socket) => void {
    const inject = this.#injectorFor(server, tls);
    return (socket) => {
      this.#watch(socket.setNoDelay());
      socket.write('HTTP/1.1 200 OK\r\n\r\n', () => socket.destroyed || inject(socket));
    };
  }

  #watch(socket: Socket): void {
    this.#strangers.accept(socket);
    socket.on('error', () => socket.destroy());
  }

  close(): void {
    this.#listener.close();
  }
}
