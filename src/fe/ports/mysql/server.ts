import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { MAX_STRANGERS } from '../../../common/limits.ts';
import { peerOf, Strangers } from '../../../common/strangers.ts';
import type { Services } from '../../statements/services.ts';
import { PacketChannel } from './channel.ts';
import { ClientSocket } from './client-socket.ts';
import { Connection } from './connection.ts';
import type { TlsPolicy } from './handshake.ts';
import { PacketBudget } from './packet-budget.ts';

// Finds clients that vanished without closing, whose statements would otherwise run on.
const KEEP_ALIVE_DELAY_MS = 60_000;

export class MysqlServer {
  readonly #server: Server;
  readonly #connections = new Map<Connection, Promise<void>>();
  readonly #packets = new PacketBudget();
  readonly #strangers = new Strangers();

  constructor(services: Services, tls: TlsPolicy | undefined) {
    const options = {
      noDelay: true,
      keepAlive: true,
      keepAliveInitialDelay: KEEP_ALIVE_DELAY_MS,
      pauseOnConnect: true,
    };
    this.#server = createServer(options, (socket) => this.#accept(services, new ClientSocket(socket), tls));
    this.#server.once('listening', () =>
      this.#server.on('error', (error) => services.log.error({ err: error }, 'could not accept a MySQL client')),
    );
  }

  /** Gives the port, which is chosen by the system when `port` is 0. */
  async listen(host: string, port: number): Promise<number> {
    await once(this.#server.listen({ host, port, backlog: MAX_STRANGERS }), 'listening');
    return (this.#server.address() as AddressInfo).port;
  }

  /** Lets running commands finish, for at most `graceMs`. */
  async stop(graceMs: number): Promise<void> {
    this.#server.close();
    for (const connection of this.#connections.keys()) connection.drain();
    const deadline = setTimeout(() => {
      for (const connection of this.#connections.keys()) connection.disconnect('The server shut down');
    }, graceMs);
    await Promise.all(this.#connections.values());
    clearTimeout(deadline);
  }

  #accept(services: Services, socket: Socket, tls: TlsPolicy | undefined): void {
    const peer = peerOf(socket);
    this.#strangers.accept(socket);
    const connection = new Connection(services, new PacketChannel(socket, this.#packets), socket.remoteAddress ?? '');
    const served = connection.serve(tls, () => this.#strangers.admit(peer));
    this.#connections.set(
      connection,
      served.finally(() => this.#connections.delete(connection)),
    );
  }
}
