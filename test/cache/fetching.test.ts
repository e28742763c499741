import fc from 'fast-check';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { RateLimiter, StoreLane } from '../../src/be/cache/bandwidth.ts';
import { chunkKey, parseChunkKey } from '../../src/be/cache/chunk-key.ts';
import { abandon, Flights, finish } from '../../src/be/cache/flights.ts';
import { coalesceRanges, readRanges } from '../../src/be/cache/read-ranges.ts';
import { TableColumn } from '../../src/generated/table.ts';

it('gives back from a key everything that went into it', () => {
  const text = fc.string({ unit: fc.constantFrom('"', ',', '\\', '\n', '\0', 'a', 'é', ']') });
  const roundTrips = fc.property(text, text, text, fc.nat(), (key, version, name, rowGroup) => {
    const column = TableColumn.create({
      name,
      type: { kind: 'DECIMAL', precision: 9, scale: 2 },
      missing: { exact: '5' },
    });
    const identity = { scope: 'scope', object: { key, version, sizeBytes: 9 }, rowGroup, rows: 3, column };
    expect(parseChunkKey(chunkKey(identity))).toEqual(identity);
  });
  fc.assert(roundTrips, { seed: 1 });
});

describe('ranges', () => {
  it('joins neighbours, and bridges only gaps that are small beside them', () => {
    const ranges = [0, 1000, 2050, 9000].map((offset) => ({ offset, length: 1000 }));
    expect(coalesceRanges(ranges)).toEqual([
      { offset: 0, length: 3050 },
      { offset: 9000, length: 1000 },
    ]);
  });

  it('gives each range its own bytes, reading at most a tenth more', async () => {
    const file = Buffer.from(Array.from({ length: 1200 }, (_, index) => index % 251));
    const range = fc.record({ offset: fc.nat(1000), length: fc.integer({ min: 1, max: 200 }) });
    const holds = fc.asyncProperty(fc.array(range), async (ranges) => {
      let readBytes = 0;
      const pieces = await readRanges(ranges, async ({ offset, length }) => {
        readBytes += length;
        return file.subarray(offset, offset + length);
      });
      const expected = ranges.map(({ offset, length }) => file.subarray(offset, offset + length));
      expect(pieces.map((parts) => Buffer.concat(parts))).toEqual(expected);
      expect(readBytes).toBeLessThanOrEqual(1.1 * Buffer.concat(expected).length);
    });
    await fc.assert(holds, { seed: 2 });
  });
});

describe('flights', () => {
  function setUp() {
    const flights = new Flights<string>();
    const fetches: { keys: string[]; signal: AbortSignal; land(): void; crash(): void }[] = [];
    const want = (keys: string[], lane = '') => {
      const controller = new AbortController();
      const items = keys.map((key) => ({ key }));
      const results = flights.get(items, { signal: controller.signal, lane }, (fresh, signal) => {
        const keys = fresh.map(({ key }) => key);
        return new Promise((resolve, reject) => {
          const land = () => resolve(keys.map((key) => key.toUpperCase()));
          fetches.push({ keys, signal, land, crash: () => reject(new Error('down')) });
        });
      });
      return { results, leave: () => controller.abort() };
    };
    return { fetches, want };
  }

  it('fetches each key once, and goes on when the one who started it leaves', async () => {
    const { fetches, want } = setUp();
    const first = want(['a', 'b']);
    const second = want(['b', 'c']);
    first.leave();
    expect(fetches.map(({ keys, signal }) => [keys, signal.aborted])).toEqual([
      [['a', 'b'], false],
      [['c'], false],
    ]);
    for (const fetch of fetches) fetch.land();
    expect(await second.results).toEqual(['B', 'C']);
    second.leave();
    expect(fetches.every(({ signal }) => signal.aborted)).toBe(true);
  });

  it.each([
    [finish, ['result']],
    [abandon, []],
  ])('disposes of a result only when every holder has finished with it (%#)', async (leave, expected) => {
    const disposed: string[] = [];
    const flights = new Flights<string>((result) => void disposed.push(result));
    const [first, second] = [new AbortController(), new AbortController()];
    for (const { signal } of [first, second])
      await flights.get([{ key: 'a' }], { signal, lane: '' }, async () => ['result']);
    leave(first);
    await new Promise(setImmediate);
    expect(disposed).toEqual([]);
    finish(second);
    await new Promise(setImmediate);
    expect(disposed).toEqual(expected);
  });

  it('does not remember a failure', async () => {
    const { fetches, want } = setUp();
    const failing = want(['a']);
    fetches[0]?.crash();
    await expect(failing.results).rejects.toThrow('down');
    want(['a']);
    expect(fetches).toHaveLength(2);
  });

  it("never makes anyone wait for a throttled group's fetch", () => {
    const { fetches, want } = setUp();
    want(['a'], 'slow');
    want(['a'], 'slow');
    want(['a', 'b']);
    want(['b'], 'slow');
    expect(fetches.map(({ keys }) => keys)).toEqual([['a'], ['a', 'b']]);
  });
});

describe('bandwidth', () => {
  afterEach(() => vi.useRealTimers());

  function limiter(rate: number) {
    vi.useFakeTimers();
    const limit = new RateLimiter();
    limit.setRate(rate);
    const moved = { bytes: 0 };
    const take = (bytes: number, signal?: AbortSignal) => limit.take(bytes, signal).then(() => (moved.bytes += bytes));
    return { limit, moved, take };
  }

  it('holds the rate, and does not bank idle time', async () => {
    const { moved, take } = limiter(1000);
    await vi.advanceTimersByTimeAsync(60_000);
    for (let piece = 0; piece < 100; piece++) take(500);
    await vi.advanceTimersByTimeAsync(10_000);
    expect(moved.bytes).toBe(10_000);
  });

  it('lets a changed limit reach those who wait', async () => {
    const { limit, moved, take } = limiter(1);
    take(1e9);
    limit.setRate(undefined);
    await vi.advanceTimersByTimeAsync(0);
    expect(moved.bytes).toBe(1e9);
  });

  it('does not make others pay for a waiter that was cancelled', async () => {
    const { moved, take } = limiter(1000);
    const controller = new AbortController();
    const cancelled = take(1e9, controller.signal);
    take(1000);
    controller.abort(new Error('enough'));
    await expect(cancelled).rejects.toThrow('enough');
    await vi.advanceTimersByTimeAsync(1000);
    expect(moved.bytes).toBe(1000);
  });

  it("bounds a group's requests under way", async () => {
    const pace = new StoreLane(2).pacer(undefined);
    const counts = { now: 0, most: 0 };
    const move = async () => {
      counts.most = Math.max(counts.most, ++counts.now);
      await new Promise(setImmediate);
      counts.now--;
    };
    await Promise.all(Array.from({ length: 9 }, () => pace('read', 1, move)));
    expect(counts.most).toBe(2);
  });
});
