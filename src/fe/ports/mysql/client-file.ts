import { BulkheadError } from '../../../common/errors.ts';
import { MAX_PACKET_BYTES, STREAM_LOAD_IDLE_MS } from '../../../common/limits.ts';
import type { PacketChannel } from './channel.ts';

const REQUEST = 0xfb;
const PIECE_BYTES = 128 * 1024;

/** The file of one LOAD DATA LOCAL. The client sends it as packets, ends it with an empty one, and only then listens. */
export class ClientFile {
  readonly #channel: PacketChannel;
  #state: 'unasked' | 'coming' | 'ended' = 'unasked';
  #reading: Promise<unknown> = Promise.resolve();

  constructor(channel: PacketChannel) {
    this.#channel = channel;
  }

  /** It reads from the socket only as fast as the pieces are taken. */
  async *pieces(name: string): AsyncGenerator<Buffer> {
    if (this.#state !== 'unasked') {
      throw new BulkheadError(
        'UNAVAILABLE',
        'Nothing was loaded: a backend was lost, and a client sends its file only once',
      );
    }
    this.#state = 'coming';
    this.#channel.write(Buffer.concat([Buffer.of(REQUEST), Buffer.from(name)]));
    this.#channel.send();
    while (this.#state === 'coming') {
      const piece = await this.#next();
      if (piece.length > 0) yield piece;
    }
  }

  /** Discards what is left, so that the client hears the reply. */
  async finish(): Promise<void> {
    while (this.#state === 'coming') await this.#next();
    this.#state = 'ended';
  }

  #next(): Promise<Buffer> {
    const piece = this.#reading.then(() => this.#read());
    this.#reading = piece;
    return piece;
  }

  async #read(): Promise<Buffer> {
    const packets: Buffer[] = [];
    const silence = setTimeout(() => this.#channel.destroy('The client stopped sending its file'), STREAM_LOAD_IDLE_MS);
    try {
      for (let bytes = 0; bytes < PIECE_BYTES && this.#state === 'coming'; silence.refresh()) {
        const packet = await this.#channel.read(MAX_PACKET_BYTES);
        if (packet.length === 0) this.#state = 'ended';
        packets.push(packet);
        bytes += packet.length;
      }
      return Buffer.concat(packets);
    } catch (error) {
      // The rest of the file would be taken for commands.
      this.#channel.destroy('The file could not be read');
      throw error;
    } finally {
      clearTimeout(silence);
    }
  }
}
