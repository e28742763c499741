import { setImmediate as nextRound } from 'node:timers/promises';
import { beforeEach, expect, test } from 'vitest';
import { BACKGROUND, FairLoop } from '../../src/common/workload/fair-loop.ts';
import { Party, type Standing } from '../../src/common/workload/fair-queue.ts';
import { FairSlots } from '../../src/common/workload/fair-slots.ts';
import { DEFAULT_LIMITS } from '../../src/common/workload/model.ts';

const party = (standing: Partial<Standing> = {}) => new Party({ ...DEFAULT_LIMITS, ...standing });
let nowMs: number;
let loop: FairLoop;
let order: string[];

beforeEach(async () => {
  nowMs = 0;
  order = [];
  loop = new FairLoop(() => nowMs);
  await nextRound();
});

async function step(who: Party, name: string, ms = 1): Promise<void> {
  await loop.turn(who);
  order.push(name);
  nowMs += ms;
}

async function share(...parties: Party[]): Promise<void> {
  for (const each of parties) await step(each, '', 0).then(() => nextRound());
  order = [];
}

test('a group that is alone starts at once, and is still charged', async () => {
  const only = party();
  for (let count = 0; count < 3; count++) {
    expect(loop.turn(only)).toBeUndefined();
    nowMs += 2;
    await nextRound();
    await step(BACKGROUND, 'upkeep').then(() => nextRound());
  }
  expect(only.loopMs).toBe(6);
});

test('a statement passes a hundred of another group with the same weight', async () => {
  const [flood, service] = [party(), party()];
  await share(flood, service);
  const flooding = Array.from({ length: 100 }, () => step(flood, 'flood'));
  await flooding[9];
  await nextRound();
  const before = order.length;
  await Promise.all([step(service, 'service'), ...flooding]);
  expect(order.indexOf('service')).toBe(before);
});

test('the loop comes round between any two long steps', async () => {
  const only = party();
  let rounds = 0;
  const count = () => {
    rounds++;
    next = setImmediate(count);
  };
  let next = setImmediate(count);
  const seen = new Set<number>();
  for (let index = 0; index < 5; index++) await step(only, '').then(() => seen.add(rounds));
  clearImmediate(next);
  expect(seen.size).toBe(5);
});

test('busy groups get time by weight, whatever the length of their steps', async () => {
  const parties = [party({ cpuWeight: 10 }), party({ cpuWeight: 20 }), party({ cpuWeight: 30 })];
  await share(...parties);
  const work = async (who: Party, ms: number) => {
    while (nowMs < 1200) await step(who, '', ms);
  };
  await Promise.all(parties.flatMap((who, index) => [work(who, 4 / (index + 1)), work(who, 1)]));
  expect(parties.map(({ loopMs }) => Math.round(loopMs / 50) * 50)).toEqual([200, 400, 600]);
});

test('idle time is not saved up', async () => {
  const [early, late] = [party(), party()];
  await share(early, late);
  for (let index = 0; index < 50; index++) await step(early, 'early');
  await nextRound();
  order = [];
  const work = async (who: Party, name: string) => {
    for (let index = 0; index < 4; index++) await step(who, name);
  };
  await Promise.all([work(late, 'late'), work(early, 'early')]);
  expect(order.slice(0, 4)).toContain('early');
});

test('on a shared loop, a group whose work comes seldom starts at once, and a flood does not', async () => {
  const [flood, service] = [party(), party()];
  await share(flood, service);
  await step(flood, 'flood');
  await nextRound();
  const queued = loop.turn(flood);
  expect(queued).toBeDefined();
  expect(loop.turn(service)).toBeUndefined();
  await queued;
});

test.each([
  [{ exclusiveCpuCores: 1 }, {}, true],
  [{ cpuWeight: 100 }, {}, true],
  [{ cpuWeight: 99 }, {}, false],
  [{ cpuWeight: 100 }, { minCpuPercent: 10 }, false],
  [{ exclusiveCpuCores: 1 }, { exclusiveCpuCores: 1 }, false],
])('while a query of %o runs, whether %o waits is %s', async (favoured, other, waits) => {
  const [service, batch] = [party(favoured), party(other)];
  await share(service, batch);
  const end = loop.begin(service);
  const stepped = step(batch, 'batch');
  for (let round = 0; round < 5; round++) await nextRound();
  order.push('end');
  end();
  await stepped;
  expect(order).toEqual(waits ? ['end', 'batch'] : ['batch', 'end']);
  expect(loop.isOutclassed(batch)).toBe(waits);
  nowMs += 3000;
  expect(loop.isOutclassed(batch)).toBe(false);
});

test('a stream of favoured queries costs the others 15% of their time', async () => {
  const [service, batch] = [party({ exclusiveCpuCores: 1 }), party()];
  await share(service, batch);
  let [waitedMs, isDone] = [0, false];
  const working = (async () => {
    while (!isDone) await step(batch, 'batch');
  })();
  while (nowMs < 2000) {
    const [end, steps] = [loop.begin(service), order.length];
    await nextRound().then(() => nextRound());
    if (order.length === steps) {
      nowMs += 2;
      waitedMs += 2;
    }
    end();
  }
  isDone = true;
  await working;
  expect(waitedMs / nowMs).toBeGreaterThan(0.12);
  expect(waitedMs / nowMs).toBeLessThan(0.17);
});

test("one group's jobs leave a thread for another's", async () => {
  const slots = new FairSlots(3);
  const [flood, service] = [party(), party()];
  const ends: (() => void)[] = [];
  const job = (name: string) => () => {
    order.push(name);
    return new Promise<void>((end) => ends.push(end));
  };
  const jobs = [1, 2, 3, 4].map(() => slots.run(flood, job('flood')));
  jobs.push(slots.run(service, job('service')));
  await nextRound();
  expect(order).toEqual(['flood', 'flood', 'service']);
  for (; ends.length > 0; await nextRound()) ends.shift()?.();
  await Promise.all(jobs);
  expect(order).toHaveLength(5);
});
