/** The file of one LOAD DATA LOCAL. The client sends it as packets, ends it with an empty one, and only then listens. */
import type { RunTask, SendParcel, TripOptions } from '../../../common/carriers/carriers.ts';
import type { Trip } from '../../../common/carriers/contract.ts';
import { BulkheadError } from '../../../common/errors.ts';
import { MAX_PACKET_BYTES, STREAM_LOAD_IDLE_MS } from '../../../common/limits.ts';
import { received, type SentError, sendable } from '../../../common/thread-calls.ts';
import { sendPieces } from '../../query/external/held-texts.ts';
import { type ChannelLoan, type ChannelReturn, PacketChannel } from './channel.ts';

const REQUEST = 0xfb;
const PIECE_BYTES = 128 * 1024;

/** A carrier's task. Whatever becomes of the load, it reads the file to its end, so that the client hears the reply. */
export async function sendFile(
  { name, loan }: { name: string; loan: ChannelLoan },
  trip: Trip<never>,
): Promise<ChannelReturn & { sequenceId: number; failure: SentError | undefined }> {
  const channel = PacketChannel.borrow(loan);
  channel.closed.addEventListener('abort', () => trip.abort(channel.closed.reason));
  channel.write(Buffer.concat([Buffer.of(REQUEST), Buffer.from(name)]));
  channel.send();
  let isComing = true;
  const read = async (): Promise<Buffer | undefined> => {
    const packets: Buffer[] = [];
    const silence = setTimeout(() => channel.destroy('The client stopped sending its file'), STREAM_LOAD_IDLE_MS);
    try {
      for (let bytes = 0; bytes < PIECE_BYTES && isComing; silence.refresh()) {
        const packet = await channel.read(MAX_PACKET_BYTES);
        isComing = packet.length > 0;
        packets.push(packet);
        bytes += packet.length;
      }
      return packets.length > 0 ? Buffer.concat(packets) : undefined;
    } catch (error) {
      isComing = false;
      // The rest of the file would be taken for commands.
      channel.destroy('The file could not be read');
      throw error;
    } finally {
      clearTimeout(silence);
    }
  };
  const failure = await sendPieces(read, trip).then(() => undefined, sendable);
  while (isComing) await read().catch(() => {});
  return { ...(await channel.giveBack(STREAM_LOAD_IDLE_MS)), sequenceId: channel.sequenceId, failure };
}

export class ClientFile {
  readonly #channel: PacketChannel;
  #sending: Promise<void> | undefined;

  constructor(channel: PacketChannel) {
    this.#channel = channel;
  }

  /** It is read from the socket only as fast as the BE takes it. */
  readonly named =
    (name: string): SendParcel =>
    async (run, options) => {
      if (this.#sending) {
        const why = 'a backend was lost, and a client sends its file only once';
        throw new BulkheadError('UNAVAILABLE', `Nothing was loaded: ${why}`);
      }
      this.#sending = this.#lend(name, run, options);
      await this.#sending;
    };

  /** Resolves once the client listens. */
  async finish(): Promise<void> {
    await this.#sending?.catch(() => {});
  }

  async #lend(name: string, run: RunTask, options: TripOptions): Promise<void> {
    await this.#channel.flush(STREAM_LOAD_IDLE_MS);
    const { sequenceId, failure } = await this.#channel.lend((loan) => run(sendFile, { name, loan }, options));
    this.#channel.sequenceId = sequenceId;
    if (failure) throw received(failure);
  }
}
