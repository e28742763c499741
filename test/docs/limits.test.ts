import { expect, test } from 'vitest';
import * as limits from '../../src/common/limits.ts';
import { textOf } from './pages.ts';

const UNITS = { Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, s: 1000, minutes: 60_000, hours: 3_600_000 };
// These shape the files and messages that a load writes, and refuse nothing.
const NOT_LIMITS = ['kMaxRunBytes', 'kMaxRowGroupBytes', 'kMaxBadRowMessages'];

function nativeLimits(header: string) {
  const found = textOf(header).matchAll(/(kMax\w+) = (?:\w+\{)?([\d']+)\}?(?: << (\d+))?;/g);
  return [...found].map(([, name, digits, shift = 0]) => [
    name,
    Number(digits.replaceAll("'", '')) * 2 ** Number(shift),
  ]);
}

test('docs/limits.md gives every limit in the source, with its value', () => {
  const rows = textOf('docs/limits.md').matchAll(/<!-- (\w+) --> \| ([\d,]*\d) ?(Ki|Mi|Gi|s\b|minutes|hours)?/g);
  const documented = [...rows].map(([, name, digits, unit]) => [
    name,
    Number(digits.replaceAll(',', '')) * (UNITS[unit] ?? 1),
  ]);
  const defined = [
    ...Object.entries(limits).filter(([, value]) => typeof value === 'number'),
    ...['native/common/limits.h', 'native/load/load_limits.h'].flatMap(nativeLimits),
  ];
  expect(Object.fromEntries(documented)).toEqual(
    Object.fromEntries(defined.filter(([name]) => !NOT_LIMITS.includes(name))),
  );
});
