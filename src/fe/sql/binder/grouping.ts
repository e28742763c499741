import { BulkheadError } from '../../../common/errors.ts';
import { MAX_GROUPING_SETS, MAX_SELECT_COLUMNS } from '../../../common/limits.ts';
import type { Expression, GroupingElement } from '../ast.ts';
import type { AggregateCall, Column, Computed, Scalar } from '../relation.ts';
import { ScalarMap } from '../scalar-map.ts';
import { columnRef } from '../tree.ts';
import { castTo } from '../typing/cast.ts';
import { integerLiteral } from '../typing/literals.ts';
import { isRounded, unrounded } from '../typing/unrounded.ts';

export interface Grouping {
  keys: Scalar[];
  positions: ScalarMap<number>;
  /** Positions in `keys`. Undefined for a plain GROUP BY. */
  sets: number[][] | undefined;
}

function checkSetCount(count: number): void {
  if (count > MAX_GROUPING_SETS) {
    throw new BulkheadError('LIMIT_EXCEEDED', `GROUP BY can have at most ${MAX_GROUPING_SETS} grouping sets`);
  }
}

export function bindGrouping(elements: GroupingElement[], bindKey: (node: Expression) => Scalar): Grouping {
  const keys: Scalar[] = [];
  const positions = new ScalarMap<number>();
  let written = 0;
  const position = (node: Expression): number => {
    if (++written > MAX_SELECT_COLUMNS) {
      throw new BulkheadError('LIMIT_EXCEEDED', `GROUP BY can have at most ${MAX_SELECT_COLUMNS} keys`);
    }
    const key = bindKey(node);
    return positions.obtain([key], () => keys.push(key) - 1);
  };
  const always: number[] = [];
  let sets: number[][] = [[]];
  for (const element of elements) {
    if (element.kind === 'key') {
      always.push(position(element.value));
      continue;
    }
    const choices = setsOf(element, position);
    checkSetCount(sets.length * choices.length);
    sets = sets.flatMap((set) => choices.map((choice) => [...set, ...choice]));
  }
  return { keys, positions, sets: sets.length > 1 ? sets.map((set) => [...new Set([...always, ...set])]) : undefined };
}

function setsOf(
  element: Exclude<GroupingElement, { kind: 'key' }>,
  position: (node: Expression) => number,
): number[][] {
  if (element.kind === 'sets') return element.sets.map((set) => set.map(position));
  const keys = element.values.map(position);
  const length = element.kind === 'cube' ? 2 ** keys.length : keys.length + 1;
  checkSetCount(length);
  return Array.from({ length }, (_, n) =>
    element.kind === 'cube' ? keys.filter((_, i) => ((n >> i) & 1) === 0) : keys.slice(0, keys.length - n),
  );
}

/** In the bound tree, the arguments of GROUPING are the positions of keys. */
export function withKeyPositions(call: AggregateCall, { positions }: Grouping): AggregateCall {
  if (call.name !== 'grouping') return call;
  const args = call.args.map((arg) => {
    const position = positions.get([arg]);
    if (position === undefined) throw new BulkheadError('INVALID', 'The arguments of GROUPING must be in GROUP BY');
    return integerLiteral(position);
  });
  return { ...call, args };
}

/** Restates expressions in terms of `keys`. One that still needs a column of `inputs` is refused. */
export function overKeys(
  keys: Computed[],
  inputs: Column[],
  refuse: (column: Column) => BulkheadError,
): (scalar: Scalar) => Scalar | undefined {
  const hidden = new Map(inputs.map((column) => [column.id, column]));
  const byValue = ScalarMap.of(keys, (key) => key.value);
  // An operation on a quotient holds its unrounded form, but a group has only the key's digits.
  const byUnrounded = ScalarMap.of(
    keys.filter((key) => isRounded(key.value)),
    (key) => unrounded(key.value),
  );
  return (scalar) => {
    // IN and LIKE need their literals to stay literals.
    if (scalar.kind === 'literal') return scalar;
    const key = byValue.get([scalar]);
    if (key) return columnRef(key.column);
    const rounded = byUnrounded.get([scalar]);
    if (rounded) return castTo(columnRef(rounded.column), scalar.type);
    const column = scalar.kind === 'column' ? hidden.get(scalar.id) : undefined;
    if (column) throw refuse(column);
    return undefined;
  };
}
