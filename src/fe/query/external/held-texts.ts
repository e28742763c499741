import { randomUUID } from 'node:crypto';
import { BulkheadError } from '../../../common/errors.ts';
import type { ReplyStream } from '../../../common/rpc/server.ts';
import type { TextPiece } from '../../../generated/load.ts';
import type { ExternalStore } from '../../../generated/table.ts';
import { splitRange } from '../../../storage/object-store.ts';
import type { Admission } from '../../state/admission/admission.ts';
import type { Execution } from '../../state/session/execution.ts';

/** A text in parts, which may be excerpts of its statement. */
export type TextParts = readonly (string | Buffer)[];

/** The most that travels in a fragment, where a BE could neither pace it nor charge it to a query. */
const PIECE_LENGTH = 128 * 1024;

export const lengthOf = (parts: TextParts): number => parts.reduce((sum, part) => sum + part.length, 0);

const joined = (parts: TextParts): Buffer =>
  Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(part) : part)));

function* piecesOf(parts: TextParts): Generator<Buffer> {
  for (let start = 0, end = 0; start < parts.length; start = end) {
    for (let length = 0; end < parts.length && length < PIECE_LENGTH; end++) length += parts[end]?.length ?? 0;
    yield joined(parts.slice(start, end));
  }
}

type Pieces = () => Iterable<Buffer> | AsyncIterable<Buffer>;

/** The long texts of running statements, which BEs fetch as they come to read them. */
export class HeldTexts {
  readonly #held = new Map<string, { pieces: Pieces; execution: Execution }>();
  readonly #frontendAddress: string;
  readonly #admission: Pick<Admission, 'giveWay'>;

  constructor(frontendAddress: string, admission: Pick<Admission, 'giveWay'>) {
    this.#frontendAddress = frontendAddress;
    this.#admission = admission;
  }

  /** Says where a BE finds the text, until the statement ends. */
  offer(parts: TextParts, execution: Execution): Pick<ExternalStore, 'contents' | 'held'> {
    if (lengthOf(parts) <= PIECE_LENGTH) return { contents: joined(parts) };
    return this.offerStream(() => piecesOf(parts), execution);
  }

  /** The same for a text that is made as it is read. */
  offerStream(pieces: Pieces, execution: Execution): Pick<ExternalStore, 'held'> {
    execution.signal.throwIfAborted();
    const id = randomUUID();
    this.#held.set(id, { pieces, execution });
    execution.signal.addEventListener('abort', () => this.#held.delete(id));
    return { held: { frontendAddress: this.#frontendAddress, id } };
  }

  async send(id: string, replies: ReplyStream<TextPiece>): Promise<void> {
    const held = this.#held.get(id);
    if (!held) throw new BulkheadError('CANCELLED', 'The statement has ended');
    const { pieces, execution } = held;
    for await (const bytes of pieces()) {
      // One row may be megabytes long.
      for (const { offset, length } of splitRange({ offset: 0, length: bytes.length }, 2 * PIECE_LENGTH)) {
        await this.#admission.giveWay(execution);
        replies.signal.throwIfAborted();
        await replies.send({ data: bytes.subarray(offset, offset + length) });
      }
    }
  }
}
