/** Guesses at the rows of a relation and the values of its columns. The guesses steer only speed. */
import type { Column, Computed, Relation } from '../../sql/relation.ts';
import { columnsRead, inputsOf, outputColumns } from '../../sql/tree.ts';
import { exactValue } from '../../sql/typing/literals.ts';
import { memoize } from '../memoize.ts';
import type { RelationOf } from '../relations.ts';
import { isOperator, operandsOf } from '../scalars.ts';
import { splitsOf } from '../splits.ts';
import {
  mapOrigins,
  type Origin,
  type Origins,
  originOfValue,
  padded,
  storedOrigin,
  unitedOrigin,
  valuesLeft,
  valuesOf,
} from './origin.ts';
import { sharesOf } from './selectivity.ts';

/** HAVING usually picks out a few groups. */
const HAVING_SHARE = 0.05;
/** Few enough that a step holds its round and streams the tables past it, which are read again for each round. */
const ROUND_ROWS = 10;
const RECURSION_ROWS = 10_000;
const ARRAY_ELEMENTS = 4;

const sharesOfFilter = memoize(({ predicate, input }: RelationOf<'filter'>) => sharesOf([predicate], originsOf(input)));

function originsBy<Item>(
  items: readonly Item[],
  find: (item: Item, at: number) => [Column, Origin | undefined],
): Origins {
  const origins = new Map<number, Origin>();
  for (const [{ id }, origin] of items.map(find)) if (origin) origins.set(id, origin);
  return origins;
}

function computedOrigins(items: Computed[], input: Relation): Origins {
  const given = originsOf(input);
  return originsBy(items, ({ column, value }) => [column, originOfValue(value, given)]);
}

function filteredOrigins(filter: RelationOf<'filter'>): Origins {
  const { byColumn } = sharesOfFilter(filter);
  const rows = rowsOf(filter);
  return mapOrigins(originsOf(filter.input), (origin, id) => {
    const share = byColumn.get(id);
    const keptValues = share === undefined ? origin.keptValues : valuesOf(origin) * share;
    return { ...origin, keptValues, keptRows: Math.min(origin.keptRows, rows) };
  });
}

/** Equal columns are left with the values of the one that has fewer, and the other's table with as many of its rows. */
function joinedOrigins({ type, left, right, condition }: RelationOf<'join'>): Origins {
  const origins = new Map(type === 'right' || type === 'full' ? padded(originsOf(left)) : originsOf(left));
  for (const [id, origin] of type === 'left' || type === 'full' ? padded(originsOf(right)) : originsOf(right))
    origins.set(id, origin);
  const shares = new Map<object, number>();
  for (const test of type === 'inner' || type === 'semi' ? operandsOf('AND', condition) : []) {
    const pair = isOperator(test, 'EQUAL')
      ? test.args.flatMap((arg) => (arg.kind === 'column' && origins.has(arg.id) ? arg.id : []))
      : [];
    if (pair.length < 2) continue;
    const keptValues = Math.min(...pair.map((id) => valuesLeft(origins.get(id) as Origin)));
    for (const id of pair) {
      const origin = origins.get(id) as Origin;
      shares.set(origin.table, Math.min(shares.get(origin.table) ?? 1, keptValues / valuesLeft(origin)));
      origins.set(id, { ...origin, keptValues });
    }
  }
  for (const [id, origin] of origins) {
    const share = shares.get(origin.table) ?? 1;
    if (share < 1) origins.set(id, { ...origin, keptRows: origin.keptRows * share });
  }
  return origins;
}

/** Of the columns that have one. */
export const originsOf: (relation: Relation) => Origins = memoize((relation: Relation): Origins => {
  const inOrder = (part: Relation) => outputColumns(part).map(({ id }) => originsOf(part).get(id));
  switch (relation.kind) {
    case 'scan':
      return originsBy(relation.columns, (column) => [column, storedOrigin(relation, column.id)]);
    case 'shared': {
      const given = relation.table.recursion ? [] : inOrder(relation.table.query);
      return originsBy(relation.columns, (column, at) => [column, given[relation.positions[at] as number]]);
    }
    case 'set': {
      const inputs = relation.inputs.map(inOrder);
      return originsBy(relation.columns, (column, at) => {
        const parts = inputs.flatMap((origins) => origins[at] ?? []);
        return [column, parts.length === inputs.length ? unitedOrigin(parts) : undefined];
      });
    }
    case 'project':
      return computedOrigins(relation.items, relation.input);
    case 'aggregate':
      return computedOrigins(relation.keys, relation.input);
    case 'filter':
      return filteredOrigins(relation);
    case 'join':
      return joinedOrigins(relation);
    default:
      return 'input' in relation ? originsOf(relation.input) : new Map();
  }
});

/** The columns of one table have no more values between them than it has rows. */
function groupsOf({ input, keys }: RelationOf<'aggregate'>): number {
  if (keys.length === 0) return 1;
  const read = new Set<number>();
  for (const { value } of keys) columnsRead(value, read);
  const byTable = new Map<object, number>();
  for (const id of read) {
    const origin = originsOf(input).get(id);
    if (!origin) return rowsOf(input);
    byTable.set(
      origin.table,
      Math.min((byTable.get(origin.table) ?? 1) * valuesOf(origin), Math.max(1, origin.keptRows)),
    );
  }
  return Math.min(
    [...byTable.values()].reduce((product, values) => product * values, 1),
    rowsOf(input),
  );
}

function isHaving({ input, predicate }: RelationOf<'filter'>): boolean {
  const read = input.kind === 'aggregate' && columnsRead(predicate);
  return read && !input.keys.some(({ column }) => read.has(column.id));
}

function elementsOf({ isSeries, args }: RelationOf<'unnest'>): number {
  const [start, end, step] = isSeries ? args.map(exactValue) : [];
  return start === undefined || end === undefined || !step ? ARRAY_ELEMENTS : Number((end - start) / step) + 1;
}

function estimate(relation: Relation): number {
  const inputs = inputsOf(relation).map(rowsOf);
  const total = inputs.reduce((sum, rows) => sum + rows, 0);
  switch (relation.kind) {
    case 'scan':
      return splitsOf(relation.source).rowCount;
    case 'shared':
      return relation.table.recursion ? RECURSION_ROWS : rowsOf(relation.table.query);
    case 'rounds':
      return relation.which === 'all' ? RECURSION_ROWS : ROUND_ROWS;
    case 'filter':
      return total * Math.min(sharesOfFilter(relation).all, isHaving(relation) ? HAVING_SHARE : 1);
    case 'aggregate':
      return groupsOf(relation);
    case 'values':
      return relation.rows.length;
    case 'unnest':
      return total * elementsOf(relation);
    case 'limit':
      return Math.min(total, relation.count);
    case 'join':
      return relation.method?.rows ?? Math.max(...inputs);
    default:
      return total;
  }
}

export const rowsOf = memoize((relation: Relation): number => Math.max(estimate(relation), 1));
