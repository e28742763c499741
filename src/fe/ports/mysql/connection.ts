import { BulkheadError, toBulkheadError } from '../../../common/errors.ts';
import { HANDSHAKE_TIMEOUT_MS, MAX_PACKET_BYTES } from '../../../common/limits.ts';
import { PayloadReader } from '../../../common/mysql/payload.ts';
import { Command } from '../../../common/mysql/protocol.ts';
import type { Session } from '../../state/session/session.ts';
import { statementsOf } from '../../state/session/sessions.ts';
import type { Services } from '../../statements/services.ts';
import type { PacketChannel } from './channel.ts';
import { Commands } from './commands.ts';
import {
  confirmLogin,
  type Doorkeeper,
  type LoginRequest,
  readChangeUser,
  readLogin,
  type TlsPolicy,
} from './handshake.ts';
import { errorPacket, okPacket } from './replies.ts';
import { statusOf } from './send-result.ts';

const SILENT = 'The client was silent for too long';

/** One client, from its handshake until it leaves. */
export class Connection {
  readonly #services: Services;
  readonly #channel: PacketChannel;
  readonly #clientHost: string;
  readonly #id: number;
  #session: Session | undefined;
  #busy = false;
  #draining = false;
  /** Undefined while a command runs. */
  #silentSinceMs: number | undefined;
  #silence: { timer: NodeJS.Timeout; limitMs: number } | undefined;

  constructor(services: Services, channel: PacketChannel, clientHost: string) {
    this.#services = services;
    this.#channel = channel;
    this.#clientHost = clientHost;
    this.#id = services.sessions.newId();
    channel.closed.addEventListener('abort', () => this.#cancelStatements(channel.closed.reason));
  }

  /** Never rejects. */
  async serve(tls: TlsPolicy | undefined, onLogin: () => void): Promise<void> {
    const channel = this.#channel;
    try {
      let login: LoginRequest | undefined = await readLogin(channel, this.#id, this.#door(), tls);
      while (login) login = await this.#serveLogin(login, onLogin);
    } catch (error) {
      channel.write(errorPacket(toBulkheadError(error)));
    }
    clearTimeout(this.#silence?.timer);
    this.#endSession();
    channel.end();
  }

  /** Closes the connection as soon as it has no command running, no cursor open and no write to commit. */
  drain(): void {
    this.#draining = true;
    if (!this.#busy) this.disconnect('The server is shutting down');
  }

  disconnect(why: string): void {
    this.#channel.destroy(why);
  }

  #door(): Doorkeeper {
    const { logins } = this.#services;
    return {
      kerberosPrincipal: logins.kerberosPrincipal,
      wantedOf: (user, hasPassword) => logins.wantedOf(user, this.#clientHost, hasPassword),
    };
  }

  /** Runs commands until the client leaves or asks to log in as someone else. */
  async #serveLogin(login: LoginRequest, onLogin: () => void): Promise<LoginRequest | undefined> {
    const channel = this.#channel;
    const { logins, sessions } = this.#services;
    this.#endSession();
    const account = await logins.authenticate(login.user, this.#clientHost, login.credential);
    const disconnect = (): void => this.disconnect('The connection was killed');
    const session = sessions.open(account, { id: this.#id, clientHost: this.#clientHost, disconnect });
    this.#session = session;
    const commands = new Commands(this.#services, channel, session, login);
    if (login.database !== '') await commands.use(login.database);
    onLogin();
    confirmLogin(channel, login.credential);
    channel.write(okPacket(statusOf(session)));
    for (;;) {
      const flushing = channel.flush(session.variables.get('net_write_timeout') * 1000);
      if (flushing) await flushing;
      this.#busy = commands.hasOpenCursor || session.transaction?.hasWritten === true;
      if (this.#draining && !this.#busy) return undefined;
      const next = await this.#serveCommand(commands, session, login);
      if (next === 'quit') return undefined;
      if (next) return { ...login, ...next };
    }
  }

  /** Apart from the loop, whose variables would keep an idle client's last packet in memory. */
  async #serveCommand(
    commands: Commands,
    session: Session,
    login: LoginRequest,
  ): Promise<'quit' | Partial<LoginRequest> | undefined> {
    const channel = this.#channel;
    this.#allowSilence(session.variables.get('wait_timeout') * 1000);
    const packet = await channel.read(MAX_PACKET_BYTES);
    this.#silentSinceMs = undefined;
    const reader = new PayloadReader(packet);
    const command = reader.uint(1);
    if (command === Command.QUIT) return 'quit';
    if (command === Command.CHANGE_USER)
      return this.#within(HANDSHAKE_TIMEOUT_MS, readChangeUser(channel, reader, this.#door(), login));
    this.#busy = true;
    try {
      const turn = this.#services.admission.turnOf(session);
      if (turn) await turn.then(() => channel.closed.throwIfAborted());
      await commands.run(command, reader);
    } catch (error) {
      channel.write(errorPacket(toBulkheadError(error)));
    }
    return undefined;
  }

  /** One timer serves all of its commands. */
  #allowSilence(limitMs: number): void {
    this.#silentSinceMs = performance.now();
    if (this.#silence?.limitMs === limitMs) return;
    clearTimeout(this.#silence?.timer);
    const check = (): void => {
      const leftMs = limitMs - (this.#silentSinceMs === undefined ? 0 : performance.now() - this.#silentSinceMs);
      if (leftMs <= 0) this.disconnect(SILENT);
      else this.#silence = { timer: setTimeout(check, Math.ceil(leftMs)), limitMs };
    };
    this.#silence = { timer: setTimeout(check, limitMs), limitMs };
  }

  async #within<T>(timeoutMs: number, reading: Promise<T>): Promise<T> {
    const timer = setTimeout(() => this.disconnect(SILENT), timeoutMs);
    try {
      return await reading;
    } finally {
      clearTimeout(timer);
    }
  }

  #cancelStatements(reason: Error): void {
    for (const statement of this.#session ? statementsOf(this.#session) : []) statement.cancel(reason);
  }

  #endSession(): void {
    this.#cancelStatements(new BulkheadError('CANCELLED', 'The session has ended'));
    if (this.#session) this.#services.sessions.close(this.#session);
    this.#session = undefined;
  }
}
