/** For work in many steps on the event loop, which goes on in the turns of whoever began it. */
import { BACKGROUND, loop } from './workload/fair-loop.ts';
import type { Party } from './workload/fair-queue.ts';

/** Work that has lost its turn, by waiting for something, is let off with steps this short. */
const SHORT_STEP_MS = 0.5;

export const currentParty = (): Party => loop.holder ?? BACKGROUND;

/** Lets other clients be served if the turn is over. */
export async function ownTurn(): Promise<void> {
  await loop.turn(currentParty());
}

/** Runs one step of a statement, and lets other clients be served before the next if the turn is over. */
export async function inTurn<T>(step: () => T): Promise<T> {
  const startMs = loop.holder ? 0 : performance.now();
  const result = step();
  const turn = loop.holder || performance.now() - startMs > SHORT_STEP_MS ? loop.turn(currentParty()) : undefined;
  if (turn) await turn;
  return result;
}

/** Gives the items, a turn's worth at a time. `between` runs at the start of each turn that was waited for. */
export async function* inTurns<T>(items: Iterable<T> | AsyncIterable<T>, between?: () => unknown): AsyncGenerator<T> {
  const party = currentParty();
  for await (const item of items) {
    const turn = loop.turn(party);
    if (turn) await turn.then(between);
    yield item;
  }
}

/** Waits for work elsewhere, and then for a turn of the party that had one before. */
export async function keepingTurns<T>(work: (party: Party) => Promise<T>): Promise<T> {
  const party = currentParty();
  const result = await work(party);
  await loop.turn(party);
  return result;
}
