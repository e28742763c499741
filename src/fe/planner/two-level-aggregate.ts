/** One aggregate as two: the first gives partial results for finer groups, and the second merges them. */
import type { AggregateCall, Column, Computed, Relation, Scalar } from '../sql/relation.ts';
import { ScalarMap } from '../sql/scalar-map.ts';
import { columnRef, passThrough } from '../sql/tree.ts';
import { literal } from '../sql/typing/literals.ts';
import type { ColumnIds, RelationOf } from './relations.ts';

export type Aggregate = RelationOf<'aggregate'>;

export const MERGED_BY = new Map([
  ['count', 'sum'],
  ['sum', 'sum'],
  ['min', 'min'],
  ['max', 'max'],
]);

/** One of the four functions whose partial results the kernels can merge. */
export function isBasic(call: AggregateCall): boolean {
  return call.template === undefined && MERGED_BY.has(call.name);
}

export function needsDistinctValues(call: AggregateCall): boolean {
  return call.distinct && !(isBasic(call) && (call.name === 'min' || call.name === 'max'));
}

export function hasTwoLevelForm({ calls }: Aggregate): boolean {
  return calls.every((call) => isBasic(call) || (call.distinct && call.orderBy.length === 0));
}

export function basicCall(column: Column, name: string, argument: Column): AggregateCall {
  return { column, name, args: [columnRef(argument)], distinct: false, orderBy: [] };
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
    if (needsDistinctValues(call)) {
      items.push(passThrough(call.column));
      const args = call.args.map((arg) => (arg.kind === 'literal' && !isBasic(call) ? arg : groupBy('value', arg)));
      return { ...call, args, distinct: !options.valuesAreDistinct };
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
