import { BulkheadError } from '../errors.ts';
import { FULL_PAYLOAD_BYTES, HEADER_BYTES, NULL_CELL } from './protocol.ts';

/** Reads the fields of one packet. Reading past its end is an error for the client. */
export class PayloadReader {
  readonly #payload: Buffer;
  #offset = 0;

  constructor(payload: Buffer) {
    this.#payload = payload;
  }

  get remaining(): number {
    return this.#payload.length - this.#offset;
  }

  bytes(length: number): Buffer {
    return this.#payload.subarray(this.#skip(length), this.#offset);
  }

  uint(width: number): number {
    return this.#payload.readUIntLE(this.#skip(width), width);
  }

  /** Of 1 to 6 bytes, or 8. */
  bigUint(width: number): bigint {
    return width === 8 ? this.#payload.readBigUInt64LE(this.#skip(8)) : BigInt(this.uint(width));
  }

  lengthEncodedBytes(): Buffer {
    const first = this.uint(1);
    if (first < 0xfc) return this.bytes(first);
    return this.bytes(first < 0xfe ? this.uint(first - 0xfa) : Number(this.bytes(8).readBigUInt64LE()));
  }

  /** One value of a text row. */
  cell(): Buffer | null {
    if (this.#payload[this.#offset] !== NULL_CELL) return this.lengthEncodedBytes();
    this.#offset++;
    return null;
  }

  /** The last field of a packet may lack its terminator. */
  terminatedBytes(): Buffer {
    const end = this.#payload.indexOf(0, this.#offset);
    return end < 0 ? this.rest() : this.bytes(end - this.#offset + 1).subarray(0, -1);
  }

  rest(): Buffer {
    return this.bytes(this.remaining);
  }

  /** Gives where the bytes start. */
  #skip(length: number): number {
    if (length > this.remaining) throw new BulkheadError('BAD_PACKET', 'Malformed communication packet');
    this.#offset += length;
    return this.#offset - length;
  }
}

export class PayloadWriter {
  #buffer = Buffer.allocUnsafe(96);
  #length = 0;

  uint(width: number, value: number): this {
    const offset = this.#extend(width);
    this.#buffer.writeUIntLE(value, offset, width);
    return this;
  }

  bytes(value: string | Buffer): this {
    const offset = this.#extend(Buffer.byteLength(value));
    if (typeof value === 'string') this.#buffer.write(value, offset);
    else value.copy(this.#buffer, offset);
    return this;
  }

  lengthEncoded(value: number): this {
    if (value < 0xfb) return this.uint(1, value);
    if (value < 2 ** 16) return this.uint(1, 0xfc).uint(2, value);
    if (value < 2 ** 24) return this.uint(1, 0xfd).uint(3, value);
    return this.uint(1, 0xfe).uint(6, value).uint(2, 0);
  }

  lengthEncodedBytes(value: string | Buffer): this {
    return this.lengthEncoded(Buffer.byteLength(value)).bytes(value);
  }

  terminated(value: string | Buffer): this {
    return this.bytes(value).uint(1, 0);
  }

  finish(): Buffer {
    return this.#buffer.subarray(0, this.#length);
  }

  #extend(bytes: number): number {
    const offset = this.#length;
    this.#length += bytes;
    if (this.#length > this.#buffer.length) {
      const larger = Buffer.allocUnsafe(Math.max(this.#length, this.#buffer.length * 2));
      this.#buffer.copy(larger, 0, 0, offset);
      this.#buffer = larger;
    }
    return offset;
  }
}

/** The rows in a batch of whole rows' packets. A long row has several. */
export function payloadsOf(packets: Buffer): Buffer[] {
  const [payloads, parts]: [Buffer[], Buffer[]] = [[], []];
  for (let at = 0; at < packets.length; ) {
    const start = at + HEADER_BYTES;
    at = start + packets.readUIntLE(at, 3);
    parts.push(packets.subarray(start, at));
    if (at - start === FULL_PAYLOAD_BYTES) continue;
    payloads.push(parts.length === 1 ? (parts.pop() as Buffer) : Buffer.concat(parts.splice(0)));
  }
  return payloads;
}
