import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findMetrics, packMetrics } from '../../src/common/iceberg/metrics.ts';
import { boundsOfPartition, bucketing } from '../../src/fe/query/lake/transforms.ts';

// The examples of Iceberg's specification, appendix B.
test.each([
  ['int', 34n, 2017239379],
  ['decimal(4,2)', 1420n, -500754589],
  ['date', 17486n, -653330422],
  ['timestamp', 1510871468000000n, -2047944441],
  ['string', 'iceberg', 1210000089],
  ['uuid', 'f79c3e09-677c-4bbd-a479-3f349cb785e7', 1488055340],
  ['binary', Buffer.of(0, 1, 2, 3), -188683207],
])('hashes a %s as Iceberg does', (type, value, hash) => {
  expect(bucketing('bucket[2147483647]', type)?.(value)).toBe(BigInt(hash & 0x7fffffff));
});

test("a partition's bounds hold every value that falls into it", () => {
  const floor = (value: bigint, unit: bigint) => (value - (((value % unit) + unit) % unit)) / unit;
  const check = (micros: bigint) => {
    const date = new Date(Number(floor(micros, 1000n)));
    const years = date.getUTCFullYear() - 1970;
    const day = floor(micros, 86_400_000_000n);
    const cases: [string, bigint, string, bigint][] = [
      ['year', BigInt(years), 'timestamp', micros],
      ['month', BigInt(12 * years + date.getUTCMonth()), 'date', day],
      ['day', day, 'date', day],
      ['hour', floor(micros, 3_600_000_000n), 'timestamp', micros],
      ['truncate[10]', 10n * floor(micros, 10n), 'long', micros],
    ];
    for (const [transform, partition, type, value] of cases) {
      const [min, max] = boundsOfPartition(partition, transform, type) as [bigint, bigint];
      expect(min <= value && value <= max, transform).toBe(true);
    }
  };
  fc.assert(fc.property(fc.bigInt(-(10n ** 16n), 10n ** 17n), check), { seed: 1 });
  expect(boundsOfPartition(12n, 'month', 'date')).toEqual([365n, 395n]);
  expect(boundsOfPartition('ab', 'truncate[2]', 'string')).toEqual(['ab', 'ac']);
  expect(boundsOfPartition('a', 'truncate[2]', 'string')).toEqual(['a', 'a']);
  expect(boundsOfPartition('a😀', 'truncate[2]', 'string')).toBeUndefined();
});

test('packed metrics keep an empty bound, and drop a long one', () => {
  const first = { fieldId: 1, nullCount: 0, mayHoldNan: false, lower: Buffer.alloc(0), upper: Buffer.alloc(300) };
  const second = { fieldId: 2147483546, mayHoldNan: true, upper: Buffer.from('z') };
  const bytes = packMetrics([first, second]);
  expect([1, 2147483546, 3].map((id) => findMetrics(bytes, id))).toEqual([
    { ...first, upper: undefined },
    second,
    undefined,
  ]);
});
