import type { Socket } from 'node:net';
import { HANDSHAKE_TIMEOUT_MS, MAX_STRANGERS } from './limits.ts';

/** Names a connection as gRPC does. A TLS socket has the name of the socket that it wraps. */
export function peerOf(socket: Socket): string {
  return `${socket.remoteAddress}:${socket.remotePort}`;
}

/** The connections to one port that have yet to log in or send a request. Each has a deadline, and their number a bound. */
export class Strangers {
  /** Oldest first. */
  readonly #waiting = new Map<string, { socket: Socket; deadline: NodeJS.Timeout }>();

  /** Takes a new connection. */
  accept(socket: Socket): void {
    const peer = peerOf(socket);
    socket.once('close', () => this.admit(peer));
    this.expect(socket, HANDSHAKE_TIMEOUT_MS);
  }

  /** Closes the connection unless it is admitted in time. */
  expect(socket: Socket, timeoutMs: number): void {
    if (socket.destroyed) return;
    const peer = peerOf(socket);
    this.admit(peer);
    // Dropping the oldest, not the newest, means that a flood of silent sockets cannot keep real clients out.
    if (this.#waiting.size >= MAX_STRANGERS) this.#drop(this.#waiting.keys().next().value as string);
    this.#waiting.set(peer, { socket, deadline: setTimeout(() => this.#drop(peer), timeoutMs).unref() });
  }

  admit(peer: string): void {
    clearTimeout(this.#waiting.get(peer)?.deadline);
    this.#waiting.delete(peer);
  }

  #drop(peer: string): void {
    this.#waiting.get(peer)?.socket.destroy();
    this.admit(peer);
  }
}
