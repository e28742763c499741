/** Sets of values of a table's partition columns. A key has a value for each column. */
import { firstNot } from '../../../common/bisect.ts';
import type { Value } from '../../../common/types.ts';
import { compareValues } from '../../planner/values.ts';
import { decodeBound, encodeBound } from '../row-groups.ts';

/** The place just before, or just after, all keys that start with these values. NULL is the least value. */
export interface Edge {
  values: Value[];
  after: boolean;
}

export interface KeyRange {
  from: Edge;
  to: Edge;
}

export const LOWEST: Edge = { values: [], after: false };
export const HIGHEST: Edge = { values: [], after: true };

export const before = (...values: Value[]): Edge => ({ values, after: false });
export const pointAt = (values: Value[]): KeyRange => ({ from: before(...values), to: { values, after: true } });

function compareKeyValues(left: Value, right: Value): number {
  if (left === null || right === null) return Number(right === null) - Number(left === null);
  if (Number.isNaN(left) || Number.isNaN(right)) return Number(Number.isNaN(left)) - Number(Number.isNaN(right));
  return compareValues(left, right);
}

export function compareEdges(left: Edge, right: Edge): number {
  for (const [place, value] of left.values.entries()) {
    const other = right.values[place];
    if (other === undefined) return right.after ? -1 : 1;
    const order = compareKeyValues(value, other);
    if (order !== 0) return order;
  }
  if (left.values.length < right.values.length) return left.after ? 1 : -1;
  return Number(left.after) - Number(right.after);
}

export const isSameRange = (left: KeyRange, right: KeyRange): boolean =>
  compareEdges(left.from, right.from) === 0 && compareEdges(left.to, right.to) === 0;

export const contains = (outer: KeyRange, inner: KeyRange): boolean =>
  compareEdges(outer.from, inner.from) <= 0 && compareEdges(inner.to, outer.to) <= 0;

export const overlap = (left: KeyRange, right: KeyRange): boolean =>
  compareEdges(left.from, right.to) < 0 && compareEdges(right.from, left.to) < 0;

export const inOrder = <Range extends KeyRange>(ranges: readonly Range[]): Range[] =>
  ranges.toSorted((left, right) => compareEdges(left.from, right.from));

/** The place, among ranges that are apart and in order, of the first that ends above an edge. */
export function firstAbove(ranges: readonly KeyRange[], edge: Edge): number {
  return firstNot(0, ranges.length, (at) => compareEdges((ranges[at] as KeyRange).to, edge) <= 0);
}

/** In order, with neighbours joined. */
export function joined(ranges: readonly KeyRange[]): KeyRange[] {
  const result: KeyRange[] = [];
  for (const { from, to } of inOrder(ranges)) {
    const last = result.at(-1);
    if (!last || compareEdges(last.to, from) < 0) result.push({ from, to });
    else if (compareEdges(last.to, to) < 0) last.to = to;
  }
  return result;
}

type StoredEdge = [after: number, ...values: (string | null)[]];

/** Equal ranges give the same text. */
export function encodeRanges(ranges: readonly KeyRange[]): string {
  const encode = ({ values, after }: Edge): StoredEdge => [Number(after), ...values.map(encodeBound)];
  return JSON.stringify(ranges.map(({ from, to }) => [encode(from), encode(to)]));
}

export function decodeRanges(text: string): KeyRange[] {
  const decode = ([after, ...values]: StoredEdge): Edge => ({ values: values.map(decodeBound), after: after === 1 });
  return (JSON.parse(text) as [StoredEdge, StoredEdge][]).map(([from, to]) => ({ from: decode(from), to: decode(to) }));
}
