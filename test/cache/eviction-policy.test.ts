import fc from 'fast-check';
import { expect, it } from 'vitest';
import { EvictionPolicy, TIERS } from '../../src/be/cache/disk/eviction-policy.ts';

const HOUR_MS = 3_600_000;

/** A cache of 100 entries of one byte. */
function simulate() {
  const clock = { now: HOUR_MS };
  const policy = new EvictionPolicy(100, () => clock.now);
  let reader = 0;
  /** One query over a table. Gives its hit ratio. */
  const scan = (table: string, size: number, group = 'normal', keepUntilMs = 0) => {
    const visit = { group, reader: reader++, keepUntilMs };
    let hits = 0;
    for (let index = 0; index < size; index++) {
      const entry = policy.get(`${table}${index}`);
      if (entry) {
        hits++;
        policy.use(entry, visit);
        continue;
      }
      while (policy.usedBytes + 1 > policy.capacityBytes) policy.evict();
      policy.add(`${table}${index}`, 1, visit);
    }
    return hits / size;
  };
  const repeat = (times: number, ...args: Parameters<typeof scan>) =>
    Array.from({ length: times }, () => scan(...args));
  return { policy, clock, scan, repeat };
}

it.each(['normal', 'another group'])('keeps the hot set through scans of five times the cache by %s', (group) => {
  const { scan, repeat } = simulate();
  repeat(2, 'hot', 70);
  repeat(3, 'big', 500, group);
  expect(scan('hot', 70)).toBe(1);
});

it("keeps what a group has read only once through another group's scan", () => {
  const { scan } = simulate();
  scan('mine', 40, 'a');
  scan('big', 500, 'b');
  expect(scan('mine', 40, 'a')).toBe(1);
});

it('leaves a group its fair share, however much another re-reads', () => {
  const { scan, repeat } = simulate();
  repeat(2, 'mine', 40, 'a');
  for (let table = 0; table < 10; table++) repeat(3, `theirs${table}-`, 50, 'b');
  expect(scan('mine', 40, 'a')).toBe(1);
});

it('does not take one query reading a chunk twice for heat', () => {
  const { policy } = simulate();
  const visit = { group: 'normal', reader: 7, keepUntilMs: 0 };
  policy.use(policy.add('key', 1, visit), visit);
  expect(policy.get('key')?.tier).toBe('probation');
});

it('lets a new working set replace a stale one', () => {
  const { repeat } = simulate();
  repeat(2, 'old', 80);
  expect(repeat(4, 'new', 50).at(-1)).toBe(1);
});

it('gives away the share of a group that has long been idle', () => {
  const { policy, clock, repeat } = simulate();
  repeat(2, 'idle', 40, 'a');
  clock.now += 26 * HOUR_MS;
  policy.age();
  expect(policy.tierBytes.protected).toBe(0);
});

it('keeps a table within its TTL before what is merely hot, and no longer after it', () => {
  const { policy, clock, scan, repeat } = simulate();
  scan('ttl', 40, 'normal', 2 * HOUR_MS);
  for (let table = 0; table < 5; table++) repeat(3, `hot${table}-`, 50);
  expect(policy.tierBytes.ttl).toBe(40);
  clock.now = 2 * HOUR_MS;
  policy.age();
  scan('big', 500);
  expect(scan('ttl', 40)).toBe(0);
});

it('keeps its accounts under any history', () => {
  const query = fc.tuple(
    fc.constantFrom('x', 'y', 'z'),
    fc.nat(150),
    fc.constantFrom('a', 'b'),
    fc.nat(4),
    fc.nat(120),
  );
  const holds = fc.property(fc.array(query, { maxLength: 30 }), (queries) => {
    const { policy, clock, scan } = simulate();
    for (const [table, size, group, ttlHours, capacity] of queries) {
      policy.capacityBytes = capacity + 1;
      scan(table, size, group, ttlHours && clock.now + ttlHours * HOUR_MS);
      clock.now += HOUR_MS;
      policy.age();
      const entries = policy.entries();
      expect(entries.length).toBe(policy.size);
      for (const tier of TIERS)
        expect(entries.filter((entry) => entry.tier === tier).length).toBe(policy.tierBytes[tier]);
      expect(policy.tierBytes.protected + policy.tierBytes.ttl).toBeLessThanOrEqual(0.8 * policy.capacityBytes);
    }
  });
  fc.assert(holds, { seed: 6, numRuns: 50 });
});
