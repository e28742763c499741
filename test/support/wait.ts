import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `probe` gives something truthy, and gives that. The deadline only catches hangs. */
export async function waitFor<T>(
  what: string,
  probe: () => T | Promise<T>,
  timeoutMs = 60_000,
): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  for (let pauseMs = 10; Date.now() < deadline; pauseMs = Math.min(pauseMs * 2, 200)) {
    const found = await probe();
    if (found) return found;
    await sleep(pauseMs);
  }
  throw new Error(`Timed out waiting for ${what}`);
}
