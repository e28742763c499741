import { setImmediate as nextTurn } from 'node:timers/promises';

/** A shorter step is not worth the wait. */
const LONG_STEP_MS = 1;
const TURN_MS = 0.25;

let lastInLine: Promise<void> = Promise.resolve();

/** Waits before a long step. They are let through one at a time, so that others wait for one of them and not for all. */
export function ownTurn(): Promise<void> {
  // The first turn may come before the event loop has looked at its sockets again.
  lastInLine = lastInLine.then(() => nextTurn()).then(() => nextTurn());
  return lastInLine;
}

/** Runs one step of a statement, and lets other clients be served before the next if it was long. */
export async function inTurn<T>(step: () => T): Promise<T> {
  const start = performance.now();
  const result = step();
  if (performance.now() - start > LONG_STEP_MS) await ownTurn();
  return result;
}

/** Gives the items, and lets other clients be served whenever they have taken a while. `between` runs after each such wait. */
export async function* inTurns<T>(items: Iterable<T> | AsyncIterable<T>, between?: () => unknown): AsyncGenerator<T> {
  let turnEndMs = performance.now() + TURN_MS;
  for await (const item of items) {
    if (performance.now() >= turnEndMs) {
      await nextTurn();
      await between?.();
      turnEndMs = performance.now() + TURN_MS;
    }
    yield item;
  }
}
