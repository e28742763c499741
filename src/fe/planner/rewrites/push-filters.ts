import type { JoinType, Relation, Scalar } from '../../sql/relation.ts';
import { columnRef, mapInputs, outputColumns } from '../../sql/tree.ts';
import { type ColumnIds, filterBy, outputIds, type RelationOf } from '../relations.ts';
import { combine, type Definitions, definitionsOf, partition, readsOnly } from '../scalars.ts';
import { type Effort, FREE_EFFORT, totalWeight } from './effort.ts';
import { infallibleOver } from './infallible.ts';
import { canInline, growthOf, inline } from './inline.ts';
import { conjunctsOf, impliedOn, isMovable, rejectsNulls, withTransitive } from './predicates.ts';
import { partitionIds } from './window-filters.ts';

/** Moves each conjunct as near to a scan as it can go. Those with subqueries or outer columns stay where they are. */
export function pushFilters(relation: Relation, _: ColumnIds, effort: Effort): Relation {
  return push(relation, [], effort);
}

/** `conjuncts` are movable, and filter the relation's output. */
function push(relation: Relation, conjuncts: Scalar[], effort: Effort): Relation {
  const weight = totalWeight(conjuncts);
  const isAffordable =
    relation.kind === 'set' ? effort.mayCopy(weight, relation.inputs.length) : effort.mayVisit(weight);
  if (isAffordable || relation.kind === 'scan') return pushOneLevel(relation, conjuncts, effort);
  // The lightest go on, since a join's keys are among them.
  let spent = 0;
  const byWeight = conjuncts.toSorted((a, b) => totalWeight([a]) - totalWeight([b]));
  const [light, heavy] = partition(byWeight, (conjunct) => {
    spent += totalWeight([conjunct]);
    return spent <= FREE_EFFORT;
  });
  return filterBy(pushOneLevel(relation, light, effort), heavy);
}

function pushOneLevel(relation: Relation, conjuncts: Scalar[], effort: Effort): Relation {
  switch (relation.kind) {
    case 'filter':
      return pushPredicate(relation.input, relation.predicate, conjuncts, effort);
    case 'sort':
      return { ...relation, input: push(relation.input, conjuncts, effort) };
    case 'barrier': {
      const [safe, unsafe] = conjuncts.length > 0 ? partition(conjuncts, infallibleOver(relation.input)) : [[], []];
      return filterBy({ ...relation, input: push(relation.input, safe, effort) }, unsafe);
    }
    case 'project':
      return pushThrough(relation, definitionsOf(relation.items), conjuncts, effort);
    case 'aggregate':
      if (relation.keys.length === 0 || relation.groupingSets) break;
      return pushThrough(relation, definitionsOf(relation.keys), conjuncts, effort);
    case 'unnest':
    case 'window': {
      const keys = relation.kind === 'window' ? partitionIds(relation) : outputIds(relation.input);
      const [below, above] = partition(conjuncts, (conjunct) => isMovable(conjunct, keys));
      return filterBy({ ...relation, input: push(relation.input, below, effort) }, above);
    }
    case 'join':
      return pushIntoJoin(relation, conjuncts, effort);
    case 'set':
      return mapInputs(relation, (input) => {
        const values = outputColumns(input).map(columnRef);
        const renames = new Map(relation.columns.map(({ id }, index) => [id, values[index] as Scalar]));
        return push(input, inlineAll(conjuncts, renames), effort);
      });
  }
  return filterBy(
    mapInputs(relation, (input) => push(input, [], effort)),
    conjuncts,
  );
}

function pushPredicate(input: Relation, predicate: Scalar | undefined, above: Scalar[], effort: Effort): Relation {
  const ids = outputIds(input);
  const [movable, fixed] = partition(conjunctsOf(predicate), (conjunct) => isMovable(conjunct, ids));
  return filterBy(push(input, [...movable, ...above], effort), fixed);
}

function inlineAll(conjuncts: Scalar[], definitions: Definitions): Scalar[] {
  return conjuncts.map((conjunct) => inline(conjunct, definitions));
}

function pushThrough(
  relation: RelationOf<'project' | 'aggregate'>,
  definitions: Definitions,
  all: Scalar[],
  effort: Effort,
): Relation {
  const [able, unable] = partition(all, (part) => readsOnly(part, definitions) && canInline(part, definitions));
  const [below, above] = effort.mayCopy(growthOf(able, definitions)) ? [able, unable] : [[], all];
  const input = pushPredicate(relation.input, combine('AND', inlineAll(below, definitions)), [], effort);
  return filterBy({ ...relation, input }, above);
}

/** An outer join is an inner one when the filter above drops the rows that it pads with NULLs. */
function tightenedType(type: JoinType, left: Set<number>, right: Set<number>, conjuncts: Scalar[]): JoinType {
  if (type !== 'left' && type !== 'right' && type !== 'full') return type;
  const padsRight = type !== 'right' && !conjuncts.some((conjunct) => rejectsNulls(right, conjunct));
  const padsLeft = type !== 'left' && !conjuncts.some((conjunct) => rejectsNulls(left, conjunct));
  if (padsRight) return padsLeft ? 'full' : 'left';
  return padsLeft ? 'right' : 'inner';
}

/** Sorts conjuncts into those for each side that accepts them, and the rest. */
function divide(conjuncts: Scalar[], sides: (Set<number> | undefined)[]): { sides: Scalar[][]; rest: Scalar[] } {
  const belongs = (conjunct: Scalar, ids: Set<number> | undefined): boolean => !!ids && isMovable(conjunct, ids);
  const rest = conjuncts.filter((conjunct) => !sides.some((ids) => belongs(conjunct, ids)));
  const share = (ids: Set<number> | undefined): Scalar[] => {
    const implied = ids ? rest.flatMap((conjunct) => impliedOn(ids, conjunct)) : [];
    return [...conjuncts, ...implied].filter((conjunct) => belongs(conjunct, ids));
  };
  return { sides: sides.map(share), rest };
}

/** For each side, whether it may take conjuncts from the filter above, and from the join's own condition. */
const ACCEPTS: Record<JoinType, { filter: [boolean, boolean]; condition: [boolean, boolean] }> = {
  inner: { filter: [true, true], condition: [true, true] },
  left: { filter: [true, false], condition: [false, true] },
  right: { filter: [false, true], condition: [true, false] },
  full: { filter: [false, false], condition: [false, false] },
  semi: { filter: [true, false], condition: [true, true] },
  anti: { filter: [true, false], condition: [false, true] },
  single: { filter: [true, false], condition: [false, true] },
  mark: { filter: [true, false], condition: [false, true] },
};

function pushIntoJoin(join: RelationOf<'join'>, conjuncts: Scalar[], effort: Effort): Relation {
  const ids = [outputIds(join.left), outputIds(join.right)] as const;
  const type = tightenedType(join.type, ...ids, conjuncts);
  const accepting = (accepts: boolean[]): (Set<number> | undefined)[] =>
    ids.map((side, index) => (accepts[index] ? side : undefined));
  const own = conjunctsOf(join.condition);
  const isInner = type === 'inner';
  const above = divide(isInner ? [] : conjuncts, accepting(ACCEPTS[type].filter));
  const on = divide(isInner ? withTransitive([...own, ...conjuncts], effort) : own, accepting(ACCEPTS[type].condition));
  // What a filter asks of the kept side's keys, their partners must meet too.
  const beneath = join.left.kind === 'filter' ? [join.left.predicate] : [];
  const known = isInner ? [] : [...own, ...above.sides.flat(), ...beneath.flatMap(conjunctsOf)];
  const implied = divide(withTransitive(known, effort).slice(known.length), accepting(ACCEPTS[type].condition));
  const side = (input: Relation, index: number): Relation =>
    push(
      input,
      [on, above, implied].flatMap(({ sides }) => sides[index] ?? []),
      effort,
    );
  const condition = on.rest.length > 0 || !isInner ? combine('AND', on.rest) : undefined;
  return filterBy({ ...join, type, left: side(join.left, 0), right: side(join.right, 1), condition }, above.rest);
}
