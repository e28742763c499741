/** The partitions of a materialized view, which follow from those of its base tables. */
import { groupBy } from '../../../common/lists.ts';
import { toMicros } from '../../sql/typing/calendar.ts';
import { DATETIME } from '../../sql/typing/kinds.ts';
import { formatValue } from '../../sql/typing/literals.ts';
import type { TableColumn } from '../table.ts';
import { cutOf, fromMicros, pieceOf } from './cuts.ts';
import { periodsOf } from './extents.ts';
import { before, compareEdges, type Edge, inOrder, isSameRange, joined, type KeyRange, pointAt } from './ranges.ts';
import { periodRange, type Scheme } from './scheme.ts';

/** Whether each partition says something of the values of the column at that place among the scheme's. */
export function boundsColumn({ method, truncates }: Scheme, place: number): boolean {
  return place === 0 || (place > 0 && (method === 'LIST' || truncates));
}

/** The values that one column can have in a range of keys. */
export function valuesWithin(scheme: Scheme, range: KeyRange, place: number): KeyRange {
  const { from, to } = range;
  if (from.values.length === scheme.columns.length && isSameRange(range, pointAt(from.values))) {
    return (scheme.truncates && periodsOf(scheme, range)[place]) || pointAt([from.values[place] ?? null]);
  }
  const first = (edge: Edge, after: boolean): Edge =>
    edge.values.length > 1 ? { values: edge.values.slice(0, 1), after } : edge;
  return { from: first(from, false), to: first(to, true) };
}

/** Holds the values of `source` in the range, once they are rounded down to each unit in turn and stored in `target`. */
export function roundedRange(
  range: KeyRange,
  source: TableColumn,
  units: readonly string[],
  target: TableColumn,
): KeyRange {
  if (units.length === 0) return range;
  const periodAt = (value: bigint): KeyRange => {
    const first = toMicros({ type: source.type, value });
    const [start, end] = units.reduce<[bigint, bigint]>(
      ([micros], unit) => pieceOf(micros, cutOf(unit, 1, DATETIME), DATETIME),
      [first, first],
    );
    return periodRange([fromMicros(start, target.type), fromMicros(end - 1n, target.type) + 1n], target);
  };
  const [low, high] = [range.from.values[0], range.to.values[0]];
  return {
    from: typeof low === 'bigint' ? periodAt(range.from.after ? low + 1n : low).from : range.from,
    to: typeof high === 'bigint' ? periodAt(range.to.after ? high : high - 1n).to : range.to,
  };
}

/** Puts together the items whose ranges meet, directly or through others. The groups are in the order of their keys. */
export function overlapping<Item extends { ranges: KeyRange[] }>(
  items: readonly Item[],
): { ranges: KeyRange[]; items: Item[] }[] {
  const parents = items.map((_, index) => index);
  const rootOf = (index: number): number => {
    let at = index;
    for (; parents[at] !== at; at = parents[at] as number) parents[at] = parents[parents[at] as number] as number;
    return at;
  };
  const all = inOrder(items.flatMap(({ ranges }, index) => ranges.map((range) => ({ ...range, index }))));
  let reach = { to: before(), index: 0 };
  for (const range of all) {
    if (compareEdges(range.from, reach.to) < 0) parents[rootOf(range.index)] = rootOf(reach.index);
    if (compareEdges(range.to, reach.to) > 0) reach = range;
  }
  return [...groupBy(all, ({ index }) => rootOf(index)).values()].map((ranges) => ({
    ranges: joined(ranges),
    items: [...new Set(ranges.map(({ index }) => items[index] as Item))],
  }));
}

/** Such as `p_20240101_20240201`. */
export function rangeName({ from, to }: KeyRange, { type }: TableColumn): string {
  const text = ({ values: [value] }: Edge, open: string): string =>
    value === undefined
      ? open
      : value === null
        ? 'NULL'
        : formatValue(value, type).replace(/ 00:00:00(\.0*)?$|\W/g, '');
  return `p_${text(from, 'MIN')}_${text(to, 'MAX')}`;
}
