import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { DEFAULT_LIMITS } from '../../src/common/workload/model.ts';
import { RightOfWay } from '../../src/common/workload/right-of-way.ts';

const group = (limits) => ({ ...DEFAULT_LIMITS, ...limits });
const EXCLUSIVE = group({ exclusiveCpuCores: 1 });

let road: RightOfWay;

beforeEach(() => {
  vi.useFakeTimers();
  road = new RightOfWay();
});
afterEach(() => void vi.useRealTimers());

/** Bulk work asks to go on. The result tells whether it has, some time later. */
function bulk(limits = DEFAULT_LIMITS) {
  let hasGoneOn = false;
  void road.giveWay(limits).then(() => {
    hasGoneOn = true;
  });
  return (afterMs: number) => vi.advanceTimersByTimeAsync(afterMs).then(() => hasGoneOn);
}

test.each([
  [EXCLUSIVE, {}, true],
  [group({ cpuWeight: 100 }), {}, true],
  [group({ cpuWeight: 99 }), {}, false],
  [EXCLUSIVE, { exclusiveCpuCores: 1 }, false],
  [EXCLUSIVE, { minCpuPercent: 5 }, false],
])('bulk work waits only for a group that outclasses its own (%#)', async (query, own, waits) => {
  road.begin(query);
  expect(await bulk(group(own))(1)).toBe(!waits);
});

test('it goes on when that query ends, though another has begun', async () => {
  const end = road.begin(EXCLUSIVE);
  const goesOn = bulk();
  road.begin(EXCLUSIVE);
  expect(await goesOn(2)).toBe(false);
  end();
  expect(await goesOn(1)).toBe(true);
});

test('a long query holds it up once, and briefly', async () => {
  road.begin(EXCLUSIVE);
  const goesOn = bulk();
  expect([await goesOn(9), await goesOn(1)]).toEqual([false, true]);
  expect(await bulk()(0)).toBe(true);
});
