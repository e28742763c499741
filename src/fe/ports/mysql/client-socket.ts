import { writeSync } from 'node:fs';
import { Socket, type SocketConstructorOpts } from 'node:net';

type WithHandle = { _handle: { fd: number } | null };

/** All sockets read into it, and copy out what came. */
const INPUT = Buffer.allocUnsafeSlow(64 * 1024);

/** A client's socket, without the steps that Node's streams take for each packet. Those were a tenth of a key lookup. */
export class ClientSocket extends Socket {
  readonly #descriptor: number;

  /** Takes the place of one that has just been accepted, and has not been read. A server cannot give its own an `onread`. */
  constructor(accepted: Socket) {
    const { _handle: handle } = accepted as unknown as WithHandle;
    const callback = (length: number): boolean => {
      this.emit('data', Buffer.from(INPUT.subarray(0, length)));
      return true;
    };
    super({ handle, onread: { buffer: INPUT, callback } } as SocketConstructorOpts);
    this.#descriptor = handle?.fd ?? -1;
    (accepted as unknown as WithHandle)._handle = null;
    accepted.destroy();
  }

  /** Gives how many of the bytes the kernel has taken. `write` sends the rest, or finds out what is wrong. */
  writeAtOnce(bytes: Buffer): number {
    if (!this.writable || this.writableLength > 0) return 0;
    try {
      return writeSync(this.#descriptor, bytes);
    } catch {
      return 0;
    }
  }
}
