/** Guesses at the share of rows that pass a test. */
import { packedListOf } from '../../sql/packed-list.ts';
import type { Scalar } from '../../sql/relation.ts';
import { columnsRead } from '../../sql/tree.ts';
import { operandsOf } from '../scalars.ts';
import { type Origins, spanOf, valuesOf } from './origin.ts';

/** For tests that bounds and sketches say nothing about. */
const EQUALITY_SHARE = 0.1;
const PATTERN_SHARE = 0.1;
const OTHER_SHARE = 0.4;

/** The shares of a column's range that are cut off. */
interface Cut {
  below: number;
  above: number;
}

const originOf = (value: Scalar | undefined, origins: Origins) =>
  value?.kind === 'column' ? origins.get(value.id) : undefined;

/** For `column < literal` and the like. */
function cutOff(test: Scalar, origins: Origins): Cut | undefined {
  if (test.kind !== 'operator' || !/^(LESS|GREATER)/.test(test.op)) return undefined;
  const [left, right] = test.args;
  const [column, bound] = left?.kind === 'literal' ? [right, left] : [left, right];
  const origin = originOf(column, origins);
  if (!origin?.bounds || bound?.kind !== 'literal' || typeof bound.value !== 'bigint') return undefined;
  const isUpper = test.op.startsWith('LESS') === (column === left);
  const edge = Number(bound.value) + (isUpper === test.op.endsWith('EQUAL') ? 1 : 0);
  const place = Math.min(Math.max((edge - origin.bounds.min) / spanOf(origin), 0), 1);
  return { below: isUpper ? 0 : place, above: isUpper ? 1 - place : 0 };
}

function equalShare(origin: ReturnType<typeof originOf>): number {
  return origin && (origin.bounds || origin.distinct()) ? 1 / valuesOf(origin) : EQUALITY_SHARE;
}

function shareOfOne(test: Scalar, origins: Origins): number {
  const list = packedListOf(test);
  if (list) return Math.min(1, equalShare(originOf(list.subject, origins)) * list.length);
  if (test.kind !== 'operator') return OTHER_SHARE;
  const [operand] = test.args as [Scalar];
  const origin = originOf(operand, origins);
  const equal = equalShare(origin);
  switch (test.op) {
    case 'EQUAL':
    case 'NULL_SAFE_EQUAL':
    case 'IN':
      return Math.min(1, equal * (test.args.length - 1));
    case 'NOT_EQUAL':
      return 1 - equal / 2;
    case 'LIKE':
      return PATTERN_SHARE;
    case 'IS_NULL':
      return origin?.nullFraction ?? EQUALITY_SHARE;
    case 'NOT':
      return 1 - shareOf([operand], origins);
    case 'OR':
      return 1 - test.args.reduce((failing, branch) => failing * (1 - shareOf([branch], origins)), 1);
    default:
      return OTHER_SHARE;
  }
}

export interface Shares {
  /** Of the rows that pass all the tests. */
  all: number;
  /** By column, of those that pass the tests of it alone. */
  byColumn: ReadonlyMap<number, number>;
}

/** Tests of one column often repeat each other, so only the strictest counts. The others are taken to be independent. */
export function sharesOf(tests: readonly Scalar[], origins: Origins): Shares {
  const cuts = new Map<number, Cut>();
  const byColumn = new Map<number, number>();
  const note = (id: number, share: number) => byColumn.set(id, Math.min(share, byColumn.get(id) ?? 1));
  let all = 1;
  for (const test of tests.flatMap((part) => operandsOf('AND', part))) {
    const [id, another] = columnsRead(test);
    if (id === undefined || another !== undefined) {
      all *= test.kind === 'literal' ? Number(test.value === 1n) : shareOfOne(test, origins);
      continue;
    }
    const cut = cutOff(test, origins);
    const { below, above } = cuts.get(id) ?? { below: 0, above: 0 };
    if (cut) cuts.set(id, { below: Math.max(below, cut.below), above: Math.max(above, cut.above) });
    else note(id, shareOfOne(test, origins));
  }
  for (const [id, { below, above }] of cuts) note(id, Math.max(1 - below - above, 1 / spanOf(origins.get(id))));
  for (const share of byColumn.values()) all *= share;
  return { all, byColumn };
}

export function shareOf(tests: readonly Scalar[], origins: Origins): number {
  return sharesOf(tests, origins).all;
}
