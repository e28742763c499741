import type { Relation } from '../../sql/relation.ts';
import { mapInputs, outputColumns } from '../../sql/tree.ts';
import { isNative, isNativeOver } from '../native-support.ts';
import { filterBy, nodesOf, projectColumns, unionAll } from '../relations.ts';
import { pruneColumns } from '../rewrites/prune-columns.ts';
import { partition } from '../scalars.ts';
import { originsOf } from './estimate.ts';
import { joinGraphOf } from './join-graph.ts';
import { JoinOrder } from './join-order.ts';

/** The search takes time in proportion to 3 to this power. DuckDB orders and runs larger joins. */
const MAX_MEMBERS = 9;

function planTree(relation: Relation): Relation {
  const graph = joinGraphOf(relation);
  if (!graph) return mapInputs(relation, planTree);
  const planned = new Map(graph.members.map((member) => [member.relation, planTree(member.relation)]));
  const members = graph.members.map((member) => ({ ...member, relation: planned.get(member.relation) as Relation }));
  const everyColumn = unionAll(
    members.flatMap((member) => outputColumns(member.relation)),
    [],
  );
  const [conditions, later] = partition(graph.conditions, (condition) => isNativeOver(everyColumn, [condition]));
  const isPossible =
    members.length <= MAX_MEMBERS &&
    members.every((member) => isNative(member.relation) && isNativeOver(everyColumn, member.conditions)) &&
    // An equality that the kernels cannot compute may be all that keeps the join small.
    later.every((condition) => !(condition.kind === 'operator' && condition.op === 'EQUAL'));
  const ordered = isPossible && new JoinOrder({ ...graph, members, conditions }, originsOf(relation)).best();
  if (ordered && isNative(ordered)) return projectColumns(filterBy(ordered, later), outputColumns(relation));
  const withMembers = (node: Relation): Relation => planned.get(node) ?? mapInputs(node, withMembers);
  return withMembers(relation);
}

/** Gives the kernels each tree of joins that they can run whole, in the best order. */
export function planJoins(root: Relation): Relation {
  return nodesOf(root).some((node) => node.kind === 'join') ? pruneColumns(planTree(root)) : root;
}
