import type { Socket } from 'node:net';
import { type SecureContext, TLSSocket } from 'node:tls';
import { BulkheadError } from '../../../common/errors.ts';
import { FULL_PAYLOAD_BYTES, HEADER_BYTES } from '../../../common/mysql/protocol.ts';
import { release } from '../../../common/release.ts';
import type { Soon } from '../../../common/soon.ts';
import { Stop } from '../../../common/stop.ts';
import { ClientSocket } from './client-socket.ts';
import type { PacketBudget } from './packet-budget.ts';

// Output waits until there is this much, so that a small result is one write.
const FLUSH_BYTES = 32 * 1024;
// Input is read while a statement runs, to notice a closed socket, but no further than this.
const READ_AHEAD_BYTES = 64 * 1024;
// Time for a last error packet to leave before the socket is destroyed.
const LINGER_MS = 1000;

/** Packet framing and flow control on one client's socket. */
export class PacketChannel {
  /** That of the next packet to be written. */
  sequenceId = 0;
  #socket: Socket;
  readonly #closed = new Stop();
  readonly #budget: PacketBudget;
  #heldBytes = 0;
  #input: Buffer[] = [];
  #inputBytes = 0;
  #wantedBytes = 0;
  /** A number is a packet's header. */
  #output: (Buffer | number)[] = [];
  #outputBytes = 0;
  #reader: (() => void) | undefined;

  constructor(socket: Socket, budget: PacketBudget) {
    this.#budget = budget;
    this.#socket = socket;
    this.#listen();
  }

  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  get isEncrypted(): boolean {
    return this.#socket instanceof TLSSocket;
  }

  get shouldFlush(): boolean {
    return this.#outputBytes >= FLUSH_BYTES;
  }

  /** The next whole payload. A long one counts against the budget until the next read. Throws once the client has gone. */
  read(maxBytes: number): Promise<Buffer> {
    this.#releasePacket();
    return new Promise((resolve) => {
      const take = (): void => resolve(this.#takeLonePacket(maxBytes) ?? this.#takePackets(maxBytes));
      // A client that sends commands without waiting for replies must still take turns with the others.
      if (this.#inputBytes > 0 || this.closed.aborted) setImmediate(take);
      else this.#whenArrived(HEADER_BYTES, take);
    });
  }

  async #takePackets(maxBytes: number): Promise<Buffer> {
    const parts: Buffer[] = [];
    let total = 0;
    for (let length = FULL_PAYLOAD_BYTES; length === FULL_PAYLOAD_BYTES; ) {
      const header = await this.#take(HEADER_BYTES);
      length = header.readUIntLE(0, 3);
      this.sequenceId = (header.readUInt8(3) + 1) & 0xff;
      total += length;
      if (total > maxBytes) throw new BulkheadError('PACKET_TOO_LARGE', `Got a packet bigger than ${maxBytes} bytes`);
      parts.push(await (total > READ_AHEAD_BYTES ? this.#takeLong(length) : this.#take(length)));
    }
    return parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts);
  }

  write(payload: Buffer): void {
    for (let offset = 0; offset <= payload.length; offset += FULL_PAYLOAD_BYTES) {
      const part =
        payload.length < FULL_PAYLOAD_BYTES ? payload : payload.subarray(offset, offset + FULL_PAYLOAD_BYTES);
      this.#output.push(part.length | (this.sequenceId << 24));
      this.#outputBytes += HEADER_BYTES;
      this.writeFramed(part, this.sequenceId + 1);
    }
  }

  /** Queues bytes that already have their packet headers. They may be freed once they are sent. */
  writeFramed(packets: Buffer, nextSequenceId: number): void {
    this.#output.push(packets);
    this.#outputBytes += packets.length;
    this.sequenceId = nextSequenceId & 0xff;
  }

  send(): void {
    if (this.#outputBytes === 0) return;
    const output = this.#takeOutput();
    const socket = this.#socket;
    if (output.length >= FLUSH_BYTES) return void socket.write(output, (error) => error || release([output]));
    const sent = socket instanceof ClientSocket ? socket.writeAtOnce(output) : 0;
    if (sent < output.length) socket.write(output.subarray(sent));
  }

  /** Sends what is queued and waits until the client keeps up. One that does not within `timeoutMs` is disconnected. */
  flush(timeoutMs: number, signal = this.closed): Soon<void> {
    const socket = this.#socket;
    this.send();
    signal.throwIfAborted();
    // The kernel usually takes a write whole, even one that made `write` return false.
    if (!socket.writableNeedDrain || socket.writableLength === 0) return;
    return new Promise<void>((resolve) => {
      const stalled = setTimeout(() => this.destroy('The client stopped reading (net_write_timeout)'), timeoutMs);
      const finish = (): void => {
        clearTimeout(stalled);
        socket.off('drain', finish);
        signal.removeEventListener('abort', finish);
        resolve();
      };
      socket.on('drain', finish);
      signal.addEventListener('abort', finish);
    }).then(() => signal.throwIfAborted());
  }

  startTls(secureContext: SecureContext): void {
    const plain = this.#socket.removeAllListeners('data').pause();
    // The client's hello may have arrived along with its request for TLS.
    plain.unshift(Buffer.concat(this.#input.splice(0)));
    this.#inputBytes = 0;
    this.#socket = new TLSSocket(plain, { isServer: true, secureContext });
    this.#listen();
  }

  /** Sends what is queued, then closes. */
  end(): void {
    this.#releasePacket();
    if (this.closed.aborted) return;
    // Closing with input unread would reset the connection and lose the last packet.
    this.#socket.removeAllListeners('data').resume().end(this.#takeOutput());
    setTimeout(() => this.destroy('The connection ended'), LINGER_MS).unref();
  }

  destroy(why: string): void {
    this.#closed.abort(new BulkheadError('CANCELLED', why));
    this.#socket.destroy();
    this.#wakeReader();
  }

  #listen(): void {
    const gone = (): void => this.destroy('The client disconnected');
    this.#socket.on('end', gone).on('close', gone).on('error', gone);
    this.#socket.on('data', (chunk: Buffer) => {
      this.#input.push(chunk);
      this.#inputBytes += chunk.length;
      if (this.#inputBytes < this.#wantedBytes) return;
      if (this.#inputBytes > READ_AHEAD_BYTES) this.#socket.pause();
      this.#wakeReader();
    });
  }

  /** The budget is taken as the bytes arrive, so that a header alone claims none of it. */
  async #takeLong(length: number): Promise<Buffer> {
    const pieces: Buffer[] = [];
    for (let left = length; left > 0; left -= READ_AHEAD_BYTES) {
      const piece = await this.#take(Math.min(left, READ_AHEAD_BYTES));
      if (!this.#budget.take(piece.length)) {
        throw new BulkheadError('MEMORY_LIMIT', 'The FE is receiving too many long statements at once; try again');
      }
      this.#heldBytes += piece.length;
      pieces.push(piece);
    }
    const whole = Buffer.concat(pieces);
    release(pieces);
    return whole;
  }

  #releasePacket(): void {
    this.#budget.release(this.#heldBytes);
    this.#heldBytes = 0;
  }

  /** Calls `reader` once there are so many bytes, or none will come. Neither may be so yet. */
  #whenArrived(length: number, reader: () => void): void {
    this.#wantedBytes = length;
    this.#reader = reader;
    this.#resume();
  }

  #resume(): void {
    if (this.#socket.isPaused()) this.#socket.resume();
  }

  #wakeReader(): void {
    const reader = this.#reader;
    this.#reader = undefined;
    reader?.();
  }

  /** Nearly every command comes whole and alone. */
  #takeLonePacket(maxBytes: number): Buffer | undefined {
    const [chunk] = this.#input;
    if (this.closed.aborted || chunk?.length !== this.#inputBytes || chunk.length < HEADER_BYTES) return undefined;
    const length = chunk.readUIntLE(0, 3);
    if (chunk.length !== HEADER_BYTES + length || length > Math.min(maxBytes, READ_AHEAD_BYTES - HEADER_BYTES)) return;
    this.sequenceId = (chunk.readUInt8(3) + 1) & 0xff;
    this.#input.pop();
    this.#inputBytes = this.#wantedBytes = 0;
    return chunk.subarray(HEADER_BYTES);
  }

  async #take(length: number): Promise<Buffer> {
    while (this.#inputBytes < length && !this.closed.aborted) {
      await new Promise<void>((resolve) => this.#whenArrived(length, resolve));
    }
    this.closed.throwIfAborted();
    const joined = this.#input.length === 1 ? (this.#input[0] as Buffer) : Buffer.concat(this.#input);
    this.#input = joined.length > length ? [joined.subarray(length)] : [];
    this.#inputBytes -= length;
    this.#wantedBytes = 0;
    if (this.#inputBytes <= READ_AHEAD_BYTES) this.#resume();
    return joined.subarray(0, length);
  }

  #takeOutput(): Buffer {
    const [first] = this.#output;
    const isWhole = this.#output.length === 1 && typeof first === 'object';
    const output = isWhole ? first : Buffer.allocUnsafe(this.#outputBytes);
    let at = 0;
    for (const piece of isWhole ? [] : this.#output) {
      if (typeof piece === 'number') output.writeInt32LE(piece, at);
      else output.set(piece, at);
      at += typeof piece === 'number' ? HEADER_BYTES : piece.length;
    }
    this.#output = [];
    this.#outputBytes = 0;
    return output;
  }
}
