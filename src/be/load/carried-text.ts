/** A text that an FE holds, on its way to the engine. */
import { PassThrough } from 'node:stream';
import type { RunTask } from '../../common/carriers/carriers.ts';
import type { Payer, Trip } from '../../common/carriers/contract.ts';
import { joinedAlone, release } from '../../common/release.ts';
import type { Parcel } from '../../generated/table.ts';

/** Enough that a piece's steps on the event loop cost little beside parsing it. */
const PIECE_BYTES = 1024 * 1024;

type Piece = { bytes: Uint8Array };

/** A carrier's task. It gives the last piece, and asks the event loop to take each of the others. */
export async function fetchText(parcel: Parcel, trip: Trip<Piece>): Promise<Piece> {
  const parts: Buffer[] = [];
  let length = 0;
  const cut = (): Piece => {
    const bytes = joinedAlone(parts);
    release(parts.splice(0));
    length = 0;
    return { bytes };
  };
  await trip.collect(parcel, ({ data }) => {
    parts.push(data);
    length += data.length;
    return length < PIECE_BYTES ? undefined : trip.ask(cut());
  });
  return cut();
}

export function piecesOfText(parcel: Parcel, run: RunTask, payer: Payer, signal: AbortSignal): AsyncIterable<Buffer[]> {
  const pieces = new PassThrough({ objectMode: true, highWaterMark: 0 });
  const answer = ({ bytes }: Piece): Promise<void> =>
    new Promise((taken) => (bytes.length === 0 ? taken() : pieces.write([Buffer.from(bytes.buffer)], () => taken())));
  run(fetchText, parcel, { payer, signal, answer })
    .then(answer)
    .then(
      () => pieces.end(),
      (error) => pieces.destroy(error),
    );
  return pieces;
}
