/** One aggregate as two: the first gives partial results for finer groups, and the second merges them. */
import type { AggregateCall, Column, Computed, Relation, Scalar } from '../sql/relation.ts';
import { ScalarMap } from '../sql/scalar-map.ts';
import { columnRef, passThrough } from '../sql/tree.ts';
import { BINARY } from '../sql/typing/kinds.ts';
import { literal } from '../sql/typing/literals.ts';
import type { ColumnIds, RelationOf } from './relations.ts';

export type Aggregate = RelationOf<'aggregate'>;

export const MERGED_BY = new Map([
  ['count', 'sum'],
  ['sum', 'sum'],
  ['min', 'min'],
  ['max', 'max'],
]);

/** So many of a function's last arguments are constants. */
const PARAMETERS: Record<string, number> = {
  percentile: 1,
  percentile_approx: 1,
  group_concat: 2,
  window_funnel: 2,
  sequence_count: 1,
  topn: 1,
  topn_array: 1,
  histogram: 1,
  array_agg: 1,
};
/** Their states are as large as their input, so a first level would gain nothing. */
const KEEP_EVERY_VALUE = new Set(['percentile', 'group_concat', 'array_agg', 'map_agg']);
/** Grouping by more values than this would leave about as many groups as rows. */
const MAX_DISTINCT_VALUES = 8;

/** One of the four functions whose partial results are plain values, rather than states. */
export function isBasic(call: AggregateCall): boolean {
  return MERGED_BY.has(call.name) && !call.takesState && !call.givesStateOf;
}

/** Maps what a call reads from each row. */
export function mapValues(call: AggregateCall, map: (value: Scalar) => Scalar): AggregateCall {
  if (call.name === 'grouping') return call;
  const count = call.takesState ? 1 : call.args.length - (PARAMETERS[call.name] ?? 0);
  return {
    ...call,
    args: call.args.map((arg, i) => (i < count ? map(arg) : arg)),
    orderBy: call.orderBy.map((key) => ({ ...key, value: map(key.value) })),
  };
}

export function valuesOf(call: AggregateCall): Scalar[] {
  const values: Scalar[] = [];
  mapValues(call, (value) => {
    values.push(value);
    return value;
  });
  return values;
}

export function hasTwoLevelForm({ calls }: Aggregate): boolean {
  const seen = new ScalarMap<number>();
  let count = 0;
  for (const value of calls.filter((call) => call.distinct).flatMap(valuesOf)) seen.obtain([value], () => ++count);
  return count <= MAX_DISTINCT_VALUES && calls.every((call) => call.distinct || !KEEP_EVERY_VALUE.has(call.name));
}

export function basicCall(column: Column, name: string, argument: Column): AggregateCall {
  return { column, name, args: [columnRef(argument)], distinct: false, orderBy: [] };
}

/** The call that gives its state, and the one that merges such states. */
function throughState(call: AggregateCall, ids: ColumnIds): [AggregateCall, AggregateCall] {
  const column = ids.column(`state of ${call.column.name}`, BINARY);
  const types = call.takesState ? call.args.slice(1) : mapValues(call, ({ type }) => literal(type, null)).args;
  return [
    { ...call, column, givesStateOf: call.givesStateOf ?? call.column.type },
    { ...call, args: [columnRef(column), ...types], takesState: true },
  ];
}

export interface TwoLevels {
  partial: Aggregate;
  /** Gives the original's columns. `rows` have the columns of `partial`, from any number of runs over parts of its input. */
  merge(rows: Relation): Relation;
}

export interface TwoLevelOptions {
  /** `merge` gets the rows of just one run, and the DISTINCT calls share one argument: its values are distinct already. */
  valuesAreDistinct?: boolean;
  /** Writes a key in terms of what the first level should group by, which it names through `groupBy`. */
  refineKey?(key: Scalar, groupBy: (value: Scalar) => Scalar): Scalar;
}

/** DISTINCT calls keep their values: the first level groups by them too. */
export function twoLevels(aggregate: Aggregate, ids: ColumnIds, options: TwoLevelOptions = {}): TwoLevels {
  const partialKeys: Computed[] = [];
  const byValue = new ScalarMap<Scalar>();
  const groupBy = (name: string, value: Scalar): Scalar =>
    byValue.obtain([value], () => {
      const key = ids.compute(name, value);
      partialKeys.push(key);
      return columnRef(key.column);
    });
  const keys = aggregate.keys.map(({ column, value }) => {
    const asKey = (part: Scalar): Scalar => groupBy(part === value ? column.name : 'key', part);
    return { column, value: options.refineKey ? options.refineKey(value, asKey) : asKey(value) };
  });

  const partialCalls: AggregateCall[] = [];
  const items = keys.map((key) => passThrough(key.column));
  const mayMergeNothing = keys.length === 0 || aggregate.groupingSets !== undefined;
  const calls = aggregate.calls.map((call): AggregateCall => {
    const { name, type } = call.column;
    if (call.distinct || !isBasic(call)) {
      items.push(passThrough(call.column));
      if (call.name === 'grouping') return call;
      if (call.distinct)
        return { ...mapValues(call, (value) => groupBy('value', value)), distinct: !options.valuesAreDistinct };
      const [giving, taking] = throughState(call, ids);
      partialCalls.push(giving);
      return taking;
    }
    const partial = ids.column(`partial ${name}`, type);
    partialCalls.push({ ...call, column: partial, distinct: false });
    // The SUM of no counts is NULL.
    const needsZero = call.name === 'count' && mayMergeNothing;
    const merged = needsZero ? ids.column(`merged ${name}`, type) : call.column;
    const orZero: Scalar = { kind: 'operator', type, op: 'COALESCE', args: [columnRef(merged), literal(type, 0n)] };
    items.push(needsZero ? { column: call.column, value: orZero } : passThrough(merged));
    return basicCall(merged, MERGED_BY.get(call.name) as string, partial);
  });

  return {
    partial: { kind: 'aggregate', input: aggregate.input, keys: partialKeys, calls: partialCalls },
    merge(rows) {
      const merged: Relation = { ...aggregate, input: rows, keys, calls };
      return items.every((item) => item.value.kind === 'column') ? merged : { kind: 'project', input: merged, items };
    },
  };
}
