/** The cheap way to decorrelate: lift the conditions that read outer columns to the top, where a join can test them. */
import { freeColumns, isCorrelated, ownOuterColumns } from '../../sql/outer-columns.ts';
import type { Computed, Relation, Scalar } from '../../sql/relation.ts';
import { columnRef, outputColumns, passThrough } from '../../sql/tree.ts';
import { operator } from '../../sql/typing/build.ts';
import { BOOLEAN } from '../../sql/typing/kinds.ts';
import { type ColumnIds, filterBy, outputIds, type RelationOf } from '../relations.ts';
import { conjunctsOf } from '../rewrites/predicates.ts';
import { isOperator, isPure, partition } from '../scalars.ts';
import { aggregatePerKey, asSort, hasGrandTotal, limitPerKey, windowPerKey } from './per-key.ts';

/** The rows that an outer row sees are those of `input` that meet `conditions`. */
export interface Hoisted {
  /** Not correlated. It has the subquery's columns, and perhaps more. */
  input: Relation;
  conditions: Scalar[];
}

/** Each outer row sees all the rows that have one value of `keys`, or none. */
interface Keyed {
  input: Relation;
  keys: Scalar[];
  conditions(keys: Scalar[]): Scalar[];
}

function filtered(below: Hoisted | undefined, predicate: Scalar | undefined): Hoisted | undefined {
  if (!below) return undefined;
  const own = outputIds(below.input);
  const isLocal = (conjunct: Scalar): boolean => [...freeColumns([conjunct]).keys()].every((id) => own.has(id));
  const [local, outer] = partition(conjunctsOf(predicate), isLocal);
  if (!outer.every(isPure)) return undefined;
  return { input: filterBy(below.input, local), conditions: [...below.conditions, ...outer] };
}

/** The input of a node that reads no outer column itself, if it is correlated only by equalities. */
function keyedInput(node: RelationOf<'aggregate' | 'window' | 'sort'>, ids: ColumnIds): Keyed | undefined {
  const below = ownOuterColumns(node).size === 0 ? hoist(node.input, ids) : undefined;
  if (!below) return undefined;
  const own = outputIds(below.input);
  const readsOnlyOuter = (value: Scalar): boolean => [...freeColumns([value]).keys()].every((id) => !own.has(id));
  const readsOnlyOwn = (value: Scalar): boolean => [...freeColumns([value]).keys()].every((id) => own.has(id));
  const [others, equalities] = partition(below.conditions, readsOnlyOuter);
  const [keys, outer]: [Scalar[], Scalar[]] = [[], []];
  for (const equality of equalities) {
    const sides = isOperator(equality, 'EQUAL') ? equality.args : [];
    const [key, value] = [sides.find(readsOnlyOwn), sides.find(readsOnlyOuter)];
    if (!key || !value) return undefined;
    keys.push(key);
    outer.push(value);
  }
  return {
    input: below.input,
    keys,
    conditions: (given) => [...given.map((key, at) => operator('EQUAL', BOOLEAN, outer[at] as Scalar, key)), ...others],
  };
}

/** What to group an aggregate by as well, over an input that is not correlated, and how to find an outer row's groups. */
export function hoistAboveGroups(
  aggregate: RelationOf<'aggregate'>,
  ids: ColumnIds,
): (Hoisted & { keys: Computed[] }) | undefined {
  const below = keyedInput(aggregate, ids);
  if (!below) return undefined;
  const keys = below.keys.map((key) => ids.compute('key', key));
  return { input: below.input, keys, conditions: below.conditions(keys.map(({ column }) => columnRef(column))) };
}

function hoistAboveProject(project: RelationOf<'project'>, ids: ColumnIds): Hoisted | undefined {
  const below = ownOuterColumns(project).size === 0 ? hoist(project.input, ids) : undefined;
  if (!below) return undefined;
  const [read, given] = [freeColumns(below.conditions), outputIds(project)];
  const passed = outputColumns(below.input).filter(({ id }) => read.has(id) && !given.has(id));
  return { ...below, input: { ...project, input: below.input, items: [...project.items, ...passed.map(passThrough)] } };
}

function hoistAboveJoin(join: RelationOf<'join'>, ids: ColumnIds): Hoisted | undefined {
  const [left, right] = [hoist(join.left, ids), hoist(join.right, ids)];
  if (!left || !right || join.type === 'full') return undefined;
  const input = { ...join, left: left.input, right: right.input };
  const conditions = [...left.conditions, ...right.conditions];
  if (join.type === 'inner') return filtered({ input: { ...input, condition: undefined }, conditions }, join.condition);
  const isOnKeptSide =
    !isCorrelated(join.type === 'right' ? join.left : join.right) && ownOuterColumns(join).size === 0;
  return isOnKeptSide ? { input, conditions } : undefined;
}

export function hoist(query: Relation, ids: ColumnIds): Hoisted | undefined {
  if (!isCorrelated(query)) return { input: query, conditions: [] };
  switch (query.kind) {
    case 'filter':
      return filtered(hoist(query.input, ids), query.predicate);
    case 'sort':
      return hoist(query.input, ids);
    case 'unnest': {
      const below = ownOuterColumns(query).size === 0 ? hoist(query.input, ids) : undefined;
      return below && { ...below, input: { ...query, input: below.input } };
    }
    case 'project':
      return hoistAboveProject(query, ids);
    case 'join':
      return hoistAboveJoin(query, ids);
    case 'aggregate': {
      const below = hasGrandTotal(query) ? undefined : hoistAboveGroups(query, ids);
      return below && { ...below, input: aggregatePerKey({ ...query, input: below.input }, below.keys) };
    }
    case 'window': {
      const below = keyedInput(query, ids);
      if (!below) return undefined;
      const input = windowPerKey({ ...query, input: below.input }, below.keys);
      return { input, conditions: below.conditions(below.keys) };
    }
    case 'limit': {
      const sort = asSort(query.input, ids);
      const below = keyedInput(sort, ids);
      if (!below) return undefined;
      const input = limitPerKey(query, { ...sort, input: below.input }, below.keys, ids);
      return { input, conditions: below.conditions(below.keys) };
    }
    default:
      return undefined;
  }
}
