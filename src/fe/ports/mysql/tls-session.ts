import tls from 'node:tls';
import { addon, type Handle } from '../../../common/addon.ts';
import type { Tls } from '../../../common/tls.ts';

export type TlsContext = Handle<'TLS context'>;
export type TlsLoan = Handle<'TLS loan'>;
type SessionHandle = Handle<'TLS session'>;

interface TlsFunctions {
  createTlsContext(settings: Tls & { needsTls13: boolean; ciphers: string; suites: string }): TlsContext;
  openTls(context: TlsContext): SessionHandle;
  /** These two give the length of what `takeTlsBytes` then has. */
  decrypt(session: SessionHandle, received: Buffer): number;
  encrypt(session: SessionHandle, plain: Buffer, isLast: boolean): number;
  takeTlsBytes(into: Buffer): Buffer;
  lendTls(session: SessionHandle): TlsLoan;
  borrowTls(loan: TlsLoan): SessionHandle;
  closeTls(session: SessionHandle): void;
}

const native = (): TlsFunctions => addon();

const made = (length: number): Buffer | undefined =>
  length > 0 ? native().takeTlsBytes(Buffer.allocUnsafe(length)) : undefined;

/** It takes Node's choice of ciphers and versions, as the other ports do. */
export function createTlsContext({ cert, key }: Tls): TlsContext {
  const names = tls.DEFAULT_CIPHERS.split(':');
  const listOf = (areSuites: boolean): string =>
    names.filter((name) => name.startsWith('TLS_') === areSuites).join(':');
  const needsTls13 = tls.DEFAULT_MIN_VERSION === 'TLSv1.3' || listOf(false) === '';
  return native().createTlsContext({ cert, key, needsTls13, ciphers: listOf(false), suites: listOf(true) });
}

/** The server's end of a connection's TLS. Unlike Node's, it can go to a carrier. One thread at a time may use it. */
export class TlsSession {
  readonly #handle: SessionHandle;

  constructor(from: { context: TlsContext } | { loan: TlsLoan }) {
    this.#handle = 'loan' in from ? native().borrowTls(from.loan) : native().openTls(from.context);
  }

  /** Afterwards `encrypt` may have something to send, even of no bytes: a step of the handshake, or an alert. */
  decrypt(received: Buffer): Buffer | undefined {
    return made(native().decrypt(this.#handle, received));
  }

  encrypt(plain: Buffer, isLast = false): Buffer | undefined {
    return made(native().encrypt(this.#handle, plain, isLast));
  }

  lend(): TlsLoan {
    return native().lendTls(this.#handle);
  }

  close(): void {
    native().closeTls(this.#handle);
  }
}
