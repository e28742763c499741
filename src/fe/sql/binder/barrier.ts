import type { Relation, Scalar } from '../relation.ts';
import { argsOf, mapInputs, scalarsOf } from '../tree.ts';

const holdsSubquery = (scalar: Scalar): boolean => scalar.kind === 'subquery' || argsOf(scalar).some(holdsSubquery);

/** A subquery counts, since it is run as a join. So does a table of WITH, whose query may take its place. */
function hidesRows(relation: Relation): boolean {
  if (relation.kind === 'filter' || relation.kind === 'join' || relation.kind === 'shared') return true;
  if (relation.kind === 'unnest') return true;
  return relation.kind === 'set' ? relation.op !== 'union' : scalarsOf(relation).some(holdsSubquery);
}

/**
 * Keeps a reader's expressions from the rows that a relation leaves out, by a barrier on each of the topmost operators
 * that drop any. What is above those merges with the reader's query as usual. Nothing is ever moved below a limit.
 */
export function withBarriers(relation: Relation): Relation {
  if (hidesRows(relation)) return { kind: 'barrier', input: relation };
  return relation.kind === 'limit' || relation.kind === 'barrier' ? relation : mapInputs(relation, withBarriers);
}
