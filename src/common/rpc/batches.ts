import type { Writable } from 'node:stream';
import { BinaryWriter } from '@bufbuild/protobuf/wire';
import { release } from '../release.ts';

/** A message takes no more items once it has this much, so that those which go first do not wait long. */
const FULL_BYTES = 64 * 1024;
/** So many go at once, or every client's query would travel in one convoy, and each end would idle while the other works. */
const FULL_ITEMS = 12;

class PoolWriter extends BinaryWriter {
  /** The library's gives each message memory of its own, which costs more than encoding a short one. */
  override finish(): Buffer<ArrayBuffer> {
    const state = this as unknown as { buffer: Uint8Array; pos: number };
    const bytes = Buffer.allocUnsafe(state.pos);
    bytes.set(state.buffer.subarray(0, state.pos));
    state.pos = 0;
    return bytes;
  }
}

let writer = new PoolWriter();

/** Encodes with one writer, whose buffer is kept unless it has grown large. */
export function encoded<Message>(
  type: { encode(message: Message, writer: BinaryWriter): BinaryWriter },
  message: Message,
): Buffer {
  let bytes: Buffer | undefined;
  try {
    type.encode(message, writer);
    bytes = writer.finish();
    return bytes;
  } finally {
    if (!bytes || bytes.length > FULL_BYTES) writer = new PoolWriter();
  }
}

/** The pieces of an encoded message with one repeated field. Protobuf reads several, end to end, as one. */
export type Item = readonly Uint8Array[];

/**
 * Writes items to a call, which takes bytes. What one turn of the event loop adds shares a message, as does what comes
 * while the last message is being written. Nothing waits for company.
 */
export class Batches {
  readonly #call: Writable;
  readonly #isAlone: () => boolean;
  readonly #urgent: Item[] = [];
  readonly #ordinary: Item[] = [];
  #isBusy = false;

  /** `isAlone` says that no other item is likely to come in this turn. */
  constructor(call: Writable, isAlone: () => boolean) {
    this.#call = call;
    this.#isAlone = isAlone;
  }

  /** An urgent item passes the others that wait. Long pieces are freed once they have been copied. */
  add(item: Item, isUrgent = false): void {
    (isUrgent ? this.#urgent : this.#ordinary).push(item);
    if (this.#urgent.length + this.#ordinary.length === FULL_ITEMS && this.#call.writableLength <= 1) {
      const bytes = this.#take();
      if (bytes) this.#call.write(bytes);
    }
    if (this.#isBusy) return;
    this.#isBusy = true;
    if (this.#isAlone()) this.#writeNext();
    else setImmediate(this.#writeNext);
  }

  /** Hands all that waits to the call, which may then be ended. */
  flush(): void {
    for (let bytes = this.#take(); bytes; bytes = this.#take()) this.#call.write(bytes);
  }

  readonly #writeNext = (): void => {
    const bytes = this.#take();
    this.#isBusy = bytes !== undefined;
    if (!bytes) return;
    this.#call.write(bytes, (error) => {
      if (!error) release([bytes]);
      this.#writeNext();
    });
  };

  #take(): Buffer | undefined {
    if (!this.#call.writable) return undefined;
    const pieces: Uint8Array[] = [];
    let length = 0;
    while (length < FULL_BYTES) {
      const item = this.#urgent.shift() ?? this.#ordinary.shift();
      if (!item) break;
      for (const piece of item) {
        pieces.push(piece);
        length += piece.length;
      }
    }
    if (pieces.length === 0) return undefined;
    const message = Buffer.concat(pieces, length);
    release(pieces);
    return message;
  }
}

/** No item may be longer, since the message that takes it may be nearly full. */
export const roomIn = (messageBytes: number): number => messageBytes - FULL_BYTES;
