import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Deadlines } from '../../src/fe/state/session/deadlines.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test.each([50, 200, 201, 5000])('a limit of %i ms expires on time, unless it is called off first', (limitMs) => {
  const deadlines = new Deadlines();
  const [kept, early, late] = [vi.fn(), vi.fn(), vi.fn()];
  const [, endEarly, endLate] = [kept, early, late].map((expire) => deadlines.set(performance.now(), limitMs, expire));
  endEarly();
  vi.advanceTimersByTime(limitMs - 1);
  endLate();
  expect(kept).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect([kept, early, late].map(({ mock }) => mock.calls.length)).toEqual([1, 0, 0]);
  expect(vi.getTimerCount()).toBeLessThanOrEqual(1);
});
