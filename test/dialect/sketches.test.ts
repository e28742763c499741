/** Bitmaps and chains of events, against plain models of them. */
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openLocalEngine } from './local-engine.ts';

let engine: Awaited<ReturnType<typeof openLocalEngine>>;
beforeAll(async () => {
  engine = await openLocalEngine();
});
afterAll(() => engine.close());

const check = <T>(inputs: fc.Arbitrary<T>, numRuns: number, holds: (input: T) => Promise<void>) =>
  fc.assert(fc.asyncProperty(inputs, holds), { seed: Number(process.env.FIRST_SEED ?? 1), numRuns });
const firstRow = async (sql: string) => (await engine.rows(sql))[0];

/** Stretches whose sizes lie around those at which a chunk changes its form. */
const members = fc
  .array(
    fc.tuple(
      fc.constantFrom(0n, 65_000n, 2n ** 32n - 100n, 2n ** 40n, 2n ** 64n - 40_000n),
      fc.constantFrom(1, 2, 5, 17, 130, 257, 4096, 4097),
      fc.constantFrom(1n, 2n, 7n),
    ),
    { maxLength: 3 },
  )
  .map((stretches) =>
    stretches.flatMap(([first, length, step]) => Array.from({ length }, (_, i) => first + BigInt(length - i) * step)),
  );

const listed = (values: bigint[]): string => [...new Set(values)].sort((a, b) => (a < b ? -1 : 1)).join(',');

test('operations on bitmaps agree with sets, and equal sets have equal bytes', () =>
  check(fc.tuple(members, members), 25, async ([left, right]) => {
    const [inLeft, inRight] = [new Set(left), new Set(right)];
    const expected = {
      AND: left.filter((value) => inRight.has(value)),
      OR: [...left, ...right],
      XOR: [...left, ...right].filter((value) => inLeft.has(value) !== inRight.has(value)),
      AND_NOT: left.filter((value) => !inRight.has(value)),
    };
    const [probe = 0n] = right;
    const items = Object.keys(expected).map(
      (
        name,
      ) => `BITMAP_TO_STRING(BITMAP_FROM_BASE64(BITMAP_TO_BASE64(BITMAP_${name}(l, r)))), BITMAP_${name}_COUNT(l, r),
        BITMAP_TO_BINARY(BITMAP_${name}(l, r)) = BITMAP_TO_BINARY(BITMAP_FROM_STRING(BITMAP_TO_STRING(BITMAP_${name}(l, r))))`,
    );
    expect(
      await firstRow(`SELECT ${items}, BITMAP_CONTAINS(l, ${probe})
        FROM (SELECT BITMAP_FROM_STRING('${left}') AS l, BITMAP_FROM_STRING('${right}') AS r) given`),
    ).toEqual([
      ...Object.values(expected).flatMap((values) => [listed(values), `${new Set(values).size}`, '1']),
      `${Number(inLeft.has(probe))}`,
    ]);
  }));

test('damaged bytes give NULL or a sound value', async () => {
  const sound = await firstRow(`SELECT HEX(BITMAP_TO_BINARY(BITMAP_FROM_STRING('1,2,70000,5000000000'))),
    HEX(HLL_SERIALIZE(HLL_HASH('a')))`);
  const variants = [...sound, '023B300000010000050001003E000500', '020200000001000302000A'].flatMap((hex) =>
    Array.from({ length: hex.length / 2 }, (_, i) =>
      ['', '00', '7F', 'FF'].map((byte) => `SELECT '${hex.slice(0, 2 * i)}${byte}${hex.slice(2 * i + 2)}' AS hex`),
    ).flat(),
  );
  const [accepted, unsound] = await firstRow(`SELECT COUNT(b), COUNT_IF(HLL_CARDINALITY(h) > 2
      OR BITMAP_COUNT(b) <> BITMAP_COUNT(BITMAP_FROM_STRING(BITMAP_TO_STRING(b))))
    FROM (SELECT BITMAP_FROM_BINARY(UNHEX(hex)) AS b, HLL_DESERIALIZE(UNHEX(hex)) AS h FROM (${variants.join(' UNION ALL ')}) v) w`);
  expect(Number(accepted)).toBeLessThan(variants.length * 0.6);
  expect(unsound).toBe('0');
});

type Event = [time: number, kind: number];

/** Kind 0 meets no condition. */
const events = fc
  .array(fc.tuple(fc.nat(14), fc.nat(3)), { minLength: 1, maxLength: 12, size: 'max' })
  .map((given): Event[] => given.sort((a, b) => a[0] - b[0] || a[1] - b[1]));
const tableOf = (given: Event[]): string =>
  `(${[...given]
    .reverse()
    .map(([time, kind]) => `SELECT ${time} AS t, ${kind} AS k`)
    .join(' UNION ALL ')}) e`;
const CONDITIONS = 'k = 1, k = 2, k = 3';

function longestChain(given: Event[], window: number, mode: string): number {
  const from = (start: number): number => {
    let [steps, last] = [1, given[start][0]];
    for (const [time, kind] of given.slice(start + 1)) {
      const isInTime = time - given[start][0] <= window && (mode !== 'increase' || time > last);
      if (kind === steps + 1 && isInTime) [steps, last] = [steps + 1, time];
      else if (mode === 'fixed' || (mode === 'deduplication' && kind >= 1 && kind <= steps)) break;
    }
    return steps;
  };
  return Math.max(...given.map(([, kind], start) => (kind === 1 ? from(start) : 0)));
}

test('a funnel is the longest chain from any start', () =>
  check(fc.tuple(events, fc.nat(10)), 120, async ([given, window]) => {
    const modes = ['default', 'deduplication', 'fixed', 'increase'];
    const calls = modes.map((mode) => `WINDOW_FUNNEL(${window}, '${mode}', t, ${CONDITIONS})`);
    expect(await firstRow(`SELECT ${calls} FROM ${tableOf(given)}`)).toEqual(
      modes.map((mode) => `${longestChain(given, window, mode)}`),
    );
  }));

const GAPS: Record<string, (seconds: number, places: number) => boolean> = {
  '': (_, places) => places === 1,
  '.*': () => true,
  '(?t<3)': (seconds) => seconds < 3,
  '(?t>2)': (seconds) => seconds > 2,
  '(?t==2)': (seconds) => seconds === 2,
  '(?t>=1)(?t<=4)': (seconds) => seconds >= 1 && seconds <= 4,
};

function countSequences(given: Event[], steps: [gap: string, kind: number][]): number {
  const met = given.filter(([, kind]) => kind > 0);
  let [count, first] = [0, 0];
  const endsAt = (step: number, at: number): boolean => {
    const [gap, kind] = steps[step];
    const leadsHere = ([time]: Event, before: number): boolean =>
      before >= first && before < at && GAPS[gap](met[at][0] - time, at - before) && endsAt(step - 1, before);
    return (kind === 0 || met[at][1] === kind) && (step === 0 || met.some(leadsHere));
  };
  for (const at of met.keys()) if (endsAt(steps.length - 1, at)) [count, first] = [count + 1, at + 1];
  return count;
}

test('sequences are counted as a search finds them', () => {
  const steps = fc.array(fc.tuple(fc.constantFrom(...Object.keys(GAPS)), fc.nat(3)), { minLength: 1, maxLength: 3 });
  return check(fc.tuple(events, steps), 150, async ([given, pattern]) => {
    const text = pattern.map(([gap, kind], i) => `${i > 0 ? gap : ''}${kind === 0 ? '.' : `(?${kind})`}`).join('');
    expect(await firstRow(`SELECT SEQUENCE_COUNT('${text}', t, ${CONDITIONS}) FROM ${tableOf(given)}`)).toEqual([
      `${countSequences(given, pattern)}`,
    ]);
  });
});

test.each(['America/New_York', 'Australia/Lord_Howe', 'Europe/Dublin', 'asia/seoul', 'GMT+5:45'])(
  'the zone %s converts alike as a constant and by row',
  async (zone) => {
    const times = [
      '1900-01-01',
      '1988-05-08 02:30',
      '2024-03-10 02:30',
      '2024-11-03 01:30',
      '2024-04-07 01:45',
      '2500-07-01',
    ];
    const converted = (name: string) =>
      firstRow(
        `SELECT ${times.map((time) => `CONVERT_TZ('${time}', ${name}, 'UTC'), CONVERT_TZ('${time}', 'UTC', ${name})`)}`,
      );
    expect(await converted(`TRIM('${zone}')`)).toEqual(await converted(`'${zone}'`));
  },
);
