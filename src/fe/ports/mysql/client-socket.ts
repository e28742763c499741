import { writeSync } from 'node:fs';
import { Socket, type SocketConstructorOpts } from 'node:net';
import { descriptorOf, type WithHandle } from '../../../common/descriptors.ts';

/** All sockets read into it, and copy out what came. */
const INPUT = Buffer.allocUnsafeSlow(64 * 1024);

/** A client's socket, without the steps that Node's streams take for each packet. Those were a tenth of a key lookup. */
export class ClientSocket extends Socket {
  readonly #descriptor: number;

  /**
   * Takes the place of one that has just been accepted and has not been read, since a server cannot give its own an
   * `onread`, or takes a descriptor.
   */
  constructor(from: Socket | number) {
    const callback = (length: number): boolean => {
      this.emit('data', Buffer.from(INPUT.subarray(0, length)));
      return true;
    };
    const source = typeof from === 'number' ? { fd: from } : { handle: (from as unknown as WithHandle)._handle };
    const options = { ...source, onread: { buffer: INPUT, callback } };
    super(options as SocketConstructorOpts);
    this.#descriptor = descriptorOf(this);
    if (typeof from === 'number') return;
    (from as unknown as WithHandle)._handle = null;
    from.destroy();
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
