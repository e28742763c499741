import type { Socket } from 'node:net';
import { BulkheadError, messageOf } from '../../../common/errors.ts';
import { FULL_PAYLOAD_BYTES, HEADER_BYTES } from '../../../common/mysql/protocol.ts';
import { joinedAlone, release } from '../../../common/release.ts';
import type { Soon } from '../../../common/soon.ts';
import { Stop, unlessAborted } from '../../../common/stop.ts';
import { PacketBudget } from './packet-budget.ts';
import type { TlsContext } from './tls-session.ts';
import { Wire, type WireLoan } from './wire.ts';

// Output waits until there is this much, so that a small result is one write.
const FLUSH_BYTES = 32 * 1024;
// Input is read while a statement runs, to notice a closed socket, but no further than this.
const READ_AHEAD_BYTES = 64 * 1024;
// Time for a last error packet to leave before the socket is destroyed.
const LINGER_MS = 1000;

/** What a carrier makes a channel of. */
export interface ChannelLoan extends WireLoan {
  sequenceId: number;
  unread: Uint8Array;
}

export interface ChannelReturn {
  unread: Uint8Array;
  whyClosed: string | undefined;
}

let budgetOfBorrowed: PacketBudget | undefined;

/** Packet framing and flow control on one client's socket. */
export class PacketChannel {
  /** That of the next packet to be written. */
  sequenceId = 0;
  readonly #wire: Wire;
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
  /** While a carrier has it. What is written meanwhile waits. */
  #away: Promise<unknown> | undefined;

  constructor(socket: Socket | WireLoan, budget: PacketBudget) {
    this.#budget = budget;
    this.#wire = new Wire(socket, { receive: this.#receive, gone: () => this.destroy('The client disconnected') });
  }

  /** On a carrier, which must `giveBack` the result. */
  static borrow(loan: ChannelLoan): PacketChannel {
    budgetOfBorrowed ??= new PacketBudget();
    const channel = new PacketChannel(loan, budgetOfBorrowed);
    channel.sequenceId = loan.sequenceId;
    if (loan.unread.length > 0) channel.#receive(Buffer.from(loan.unread));
    return channel;
  }

  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  get isEncrypted(): boolean {
    return this.#wire.isEncrypted;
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
    if (this.#outputBytes > 0 && !this.#away) this.#wire.write(this.#takeOutput());
  }

  /** Sends what is queued and waits until the kernel has it. A client that takes over `timeoutMs` is disconnected. */
  flush(timeoutMs: number, signal = this.closed): Soon<void> {
    if (this.#away) return unlessAborted(this.#away, signal).then(() => this.flush(timeoutMs, signal));
    this.send();
    signal.throwIfAborted();
    if (!this.#wire.isBehind) return;
    const stalled = setTimeout(() => this.destroy('The client stopped reading (net_write_timeout)'), timeoutMs);
    return unlessAborted(new Promise<void>((resolve) => this.#wire.whenCaughtUp(resolve)), signal)
      .finally(() => clearTimeout(stalled))
      .then(() => signal.throwIfAborted());
  }

  startTls(context: TlsContext): void {
    // The client's hello may have arrived along with its request for TLS.
    this.#wire.startTls(context, this.#takeInput());
  }

  /** Lets a carrier's task read and write in its place. It must have been flushed. */
  async lend<Result extends ChannelReturn>(use: (loan: ChannelLoan) => Promise<Result>): Promise<Result> {
    this.closed.throwIfAborted();
    const returning = use({ ...this.#wire.lend(), sequenceId: this.sequenceId, unread: this.#takeInput() });
    const takeBack = ({ unread, whyClosed }: Partial<ChannelReturn>): void => {
      if (whyClosed === undefined) this.#wire.resume();
      else this.destroy(whyClosed);
      this.#away = undefined;
      if (unread?.length) this.#receive(Buffer.from(unread));
    };
    this.#away = returning.then(takeBack, (error) => takeBack({ whyClosed: messageOf(error) }));
    return returning;
  }

  /** Waits until the kernel has all that was written. */
  async giveBack(timeoutMs: number): Promise<ChannelReturn> {
    const flushed = async (): Promise<void> => this.flush(timeoutMs);
    const whyClosed = await flushed().then(() => undefined, messageOf);
    this.#releasePacket();
    this.destroy('The connection is back on the event loop');
    return { unread: this.#takeInput(), whyClosed };
  }

  /** Sends what is queued, then closes. */
  end(): void {
    this.#releasePacket();
    if (this.closed.aborted) return;
    if (!this.#away) this.#wire.end(this.#takeOutput());
    setTimeout(() => this.destroy('The connection ended'), LINGER_MS).unref();
  }

  destroy(why: string): void {
    this.#closed.abort(new BulkheadError('CANCELLED', why));
    this.#wire.destroy(this.#away !== undefined);
    this.#wakeReader();
  }

  readonly #receive = (chunk: Buffer): void => {
    this.#input.push(chunk);
    this.#inputBytes += chunk.length;
    if (this.#inputBytes < this.#wantedBytes) return;
    if (this.#inputBytes > READ_AHEAD_BYTES) this.#wire.pause();
    this.#wakeReader();
  };

  #takeInput(): Buffer {
    this.#inputBytes = 0;
    return joinedAlone(this.#input.splice(0));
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
    this.#wire.resume();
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
    if (this.#inputBytes <= READ_AHEAD_BYTES) this.#wire.resume();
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
