import type { Socket } from 'node:net';
import { copyDescriptor, hangUp } from '../../../common/descriptors.ts';
import { release } from '../../../common/release.ts';
import { ClientSocket } from './client-socket.ts';
import { type TlsContext, type TlsLoan, TlsSession } from './tls-session.ts';

const NOTHING = Buffer.alloc(0);
/** Longer bytes are freed once they are sent. */
const SHORT_BYTES = 32 * 1024;

export interface WireListener {
  receive(bytes: Buffer): void;
  gone(): void;
}

/** What another thread makes a wire of. */
export interface WireLoan {
  descriptor: number;
  tls: TlsLoan | undefined;
}

/** A client's bytes, with or without TLS. */
export class Wire {
  readonly #socket: Socket;
  readonly #listener: WireListener;
  #tls: TlsSession | undefined;

  constructor(from: Socket | WireLoan, listener: WireListener) {
    const isLoan = 'descriptor' in from;
    this.#socket = isLoan ? new ClientSocket(from.descriptor) : from;
    this.#tls = isLoan && from.tls ? new TlsSession({ loan: from.tls }) : undefined;
    this.#listener = listener;
    const { gone } = listener;
    this.#socket.on('end', gone).on('close', gone).on('error', gone).on('data', this.#receive);
  }

  get isEncrypted(): boolean {
    return this.#tls !== undefined;
  }

  /** Whether the kernel has yet to take some of what was written. */
  get isBehind(): boolean {
    return this.#socket.writableLength > 0;
  }

  /** `hello` is what has arrived of the handshake. */
  startTls(context: TlsContext, hello: Buffer): void {
    this.#tls = new TlsSession({ context });
    if (hello.length > 0) this.#receive(hello);
  }

  write(plain: Buffer, isLast = false): void {
    const socket = this.#socket;
    let bytes: Buffer | undefined;
    try {
      bytes = this.#tls ? this.#tls.encrypt(plain, isLast) : plain;
    } catch {
      // Its handshake never finished.
      this.#listener.gone();
    }
    if (!bytes) return;
    if (bytes.length >= SHORT_BYTES) {
      socket.write(bytes, (error) => error || release(bytes === plain ? [plain] : [plain, bytes]));
      return;
    }
    const sent = socket instanceof ClientSocket ? socket.writeAtOnce(bytes) : 0;
    if (sent < bytes.length) socket.write(bytes.subarray(sent));
  }

  whenCaughtUp(listener: () => void): void {
    this.#socket.write(NOTHING, () => listener());
  }

  pause(): void {
    this.#socket.pause();
  }

  resume(): void {
    if (this.#socket.isPaused()) this.#socket.resume();
  }

  /** It must not be behind, and must not be used until the borrower has destroyed its own. */
  lend(): WireLoan {
    const descriptor = copyDescriptor(this.#socket);
    this.pause();
    return { descriptor, tls: this.#tls?.lend() };
  }

  end(last: Buffer): void {
    this.write(last, true);
    // Closing with input unread would reset the connection and lose the last packet.
    this.#socket.removeAllListeners('data').resume().end();
  }

  destroy(isLent: boolean): void {
    if (isLent) hangUp(this.#socket);
    this.#socket.destroy();
    this.#tls?.close();
  }

  readonly #receive = (received: Buffer): void => {
    const plain = this.#tls ? this.#decrypt(this.#tls, received) : received;
    if (plain) this.#listener.receive(plain);
  };

  #decrypt(tls: TlsSession, received: Buffer): Buffer | undefined {
    try {
      const plain = tls.decrypt(received);
      this.write(NOTHING);
      return plain;
    } catch {
      this.write(NOTHING);
      this.#listener.gone();
    }
  }
}
