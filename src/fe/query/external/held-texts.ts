import type { Carriers, SendParcel } from '../../../common/carriers/carriers.ts';
import type { Trip } from '../../../common/carriers/contract.ts';
import { joinedAlone } from '../../../common/release.ts';
import type { ExternalStore } from '../../../generated/table.ts';
import { splitRange } from '../../../storage/object-store.ts';
import type { Admission } from '../../state/admission/admission.ts';
import type { Execution } from '../../state/session/execution.ts';

/** A text in parts, which may be excerpts of its statement. */
export type TextParts = readonly (string | Buffer)[];

/** The most that travels in a fragment, where a BE could neither pace it nor charge it to a query. */
const INLINE_LENGTH = 128 * 1024;
const PIECE_LENGTH = 256 * 1024;
/** So many are on their way at once. */
const WINDOW_PIECES = 3;

export const lengthOf = (parts: TextParts): number => parts.reduce((sum, part) => sum + part.length, 0);

const joined = (parts: TextParts): Buffer =>
  joinedAlone(parts.map((part) => (typeof part === 'string' ? Buffer.from(part) : part)));

function* piecesOf(parts: TextParts): Generator<Buffer, undefined> {
  for (let start = 0, end = 0; start < parts.length; start = end) {
    for (let length = 0; end < parts.length && length < PIECE_LENGTH; end++) length += parts[end]?.length ?? 0;
    yield joined(parts.slice(start, end));
  }
}

/** On a carrier: sends what `read` gives, until that is undefined. */
export async function sendPieces(read: () => Promise<Buffer | undefined>, trip: Pick<Trip, 'send'>): Promise<void> {
  const sending: Promise<void>[] = [];
  for (let bytes = await read(); bytes; bytes = await read()) {
    // One row may be megabytes long.
    for (const { offset, length } of splitRange({ offset: 0, length: bytes.length }, 2 * PIECE_LENGTH)) {
      const sent = trip.send({ data: bytes.subarray(offset, offset + length), rowCount: 0, nextSequenceId: 0 });
      sent.catch(() => {});
      if (sending.push(sent) === WINDOW_PIECES) await sending.shift();
    }
  }
  await Promise.all(sending);
}

/** A carrier's task, which asks the event loop for each piece. */
export function sendText(_: undefined, trip: Trip<void, { bytes: Uint8Array | undefined }>): Promise<void> {
  return sendPieces(() => trip.ask().then(({ bytes }) => bytes && Buffer.from(bytes.buffer)), trip);
}

interface Uses {
  frontendAddress: string;
  carriers: Pick<Carriers, 'offer'>;
  admission: Pick<Admission, 'giveWay' | 'payerOf'>;
}

/** The long texts of running statements, which BEs collect as they come to read them. */
export class HeldTexts {
  readonly #uses: Uses;

  constructor(uses: Uses) {
    this.#uses = uses;
  }

  /** Says where a BE finds the text, until the statement ends. */
  offer(parts: TextParts, execution: Execution): Pick<ExternalStore, 'contents' | 'held'> {
    if (lengthOf(parts) <= INLINE_LENGTH) return { contents: joined(parts) };
    return this.offerStream((run, options) => {
      const pieces = piecesOf(parts);
      const answer = () => this.#uses.admission.giveWay(execution).then(() => ({ bytes: pieces.next().value }));
      return run(sendText, undefined, { ...options, answer });
    }, execution);
  }

  /** The same for a text that is made as it is read. */
  offerStream(send: SendParcel, execution: Execution): Pick<ExternalStore, 'held'> {
    const { frontendAddress, carriers, admission } = this.#uses;
    const ticket = carriers.offer(send, () => admission.payerOf(execution), execution.signal);
    return { held: { address: frontendAddress, ticket } };
  }
}
