/** What can be learnt from a predicate. Each is read as a filter reads it: NULL and FALSE are the same. */

import { sameType } from '../../../common/types.ts';
import { packedListOf } from '../../sql/packed-list.ts';
import type { Scalar } from '../../sql/relation.ts';
import { argsOf, columnsRead, sameScalar } from '../../sql/tree.ts';
import { combine, isOperator, isPure, operandsOf, readsOnly } from '../scalars.ts';
import { type Effort, FREE_EFFORT, totalWeight } from './effort.ts';
import { inline } from './inline.ts';
import { COMPARISONS, propagatesNull } from './simplify.ts';

/** Comparing conjuncts is quadratic, so longer lists, which only generated SQL has, are left as they are. */
const MAX_COMPARED_CONJUNCTS = 64;

/** A long condition is implied again at each join between its tables, so only one on a few columns is worth it. */
const MAX_IMPLIED_COLUMNS = 8;

function includes(list: Scalar[], wanted: Scalar): boolean {
  return list.some((scalar) => sameScalar(scalar, wanted));
}

function branchesOf(scalar: Scalar): Scalar[][] {
  return operandsOf('OR', scalar).map((branch) => operandsOf('AND', branch));
}

/** `(a AND b) OR (a AND c)` gives `a` and `b OR c`, which lets a join see its condition. */
function factor(scalar: Scalar): Scalar[] {
  if (!isOperator(scalar, 'OR')) return scalar.kind === 'literal' && scalar.value === 1n ? [] : [scalar];
  const branches = branchesOf(scalar);
  const candidates = branches[0]?.slice(0, MAX_COMPARED_CONJUNCTS) ?? [];
  const common = candidates.filter((part) => branches.every((branch) => includes(branch, part)));
  if (common.length === 0) return [scalar];
  const rest = branches.map((branch) => branch.filter((part) => !includes(common, part)));
  if (rest.some((branch) => branch.length === 0)) return common;
  const alternatives = rest.map((branch) => combine('AND', branch));
  return [...common, combine('OR', alternatives)];
}

export function conjunctsOf(predicate: Scalar | undefined): Scalar[] {
  return operandsOf('AND', predicate).flatMap(factor);
}

/** What an OR over several tables demands of just these columns: `(a1 AND b1) OR (a2 AND b2)` demands `a1 OR a2`. */
export function impliedOn(ids: Set<number>, conjunct: Scalar): Scalar[] {
  if (!isOperator(conjunct, 'OR')) return [];
  const branches = branchesOf(conjunct).map((branch) => branch.filter((part) => readsOnly(part, ids)));
  if (branches.some((branch) => branch.length === 0)) return [];
  const alternatives = branches.map((branch) => combine('AND', branch));
  const implied = combine('OR', alternatives);
  return totalWeight([implied]) <= FREE_EFFORT || columnsRead(implied).size <= MAX_IMPLIED_COLUMNS ? [implied] : [];
}

function equalColumns(conjunct: Scalar): [id: number, other: Scalar][] {
  const [left, right] = isOperator(conjunct, 'EQUAL') ? conjunct.args : [];
  if (left?.kind !== 'column' || right?.kind !== 'column' || !sameType(left.type, right.type)) return [];
  return [
    [left.id, right],
    [right.id, left],
  ];
}

function comparesWithLiterals(conjunct: Scalar, id: number): boolean {
  const compares = conjunct.kind === 'operator' && (conjunct.op === 'IN' || conjunct.op in COMPARISONS);
  if (!compares && !packedListOf(conjunct)) return false;
  const others = argsOf(conjunct).filter((arg) => arg.kind !== 'literal');
  return others.length === 1 && others[0]?.kind === 'column' && others[0].id === id;
}

/** `a = b AND a < 5` also demands `b < 5`, which can prune b's table. */
export function withTransitive(conjuncts: Scalar[], effort: Effort): Scalar[] {
  if (conjuncts.length > MAX_COMPARED_CONJUNCTS) return conjuncts;
  const all = [...conjuncts];
  for (const [id, other] of conjuncts.flatMap(equalColumns)) {
    for (const conjunct of conjuncts.filter((candidate) => comparesWithLiterals(candidate, id))) {
      if (!effort.mayCopy(totalWeight([conjunct]))) continue;
      const derived = inline(conjunct, new Map([[id, other]]));
      if (!includes(all, derived)) all.push(derived);
    }
  }
  return all;
}

function isNullWithout(ids: Set<number>, scalar: Scalar): boolean {
  if (scalar.kind === 'column') return ids.has(scalar.id);
  const list = packedListOf(scalar);
  if (list) return isNullWithout(ids, list.subject);
  if (scalar.kind !== 'operator') return false;
  const deciding = scalar.op === 'IN' ? scalar.args.slice(0, 1) : propagatesNull(scalar.op) ? scalar.args : [];
  return deciding.some((arg) => isNullWithout(ids, arg));
}

/** Whether it drops every row in which all of these columns are NULL. */
export function rejectsNulls(ids: Set<number>, conjunct: Scalar): boolean {
  const [negated] = isOperator(conjunct, 'NOT') ? conjunct.args : [];
  if (negated && isOperator(negated, 'IS_NULL')) return negated.args.some((arg) => isNullWithout(ids, arg));
  return isNullWithout(ids, conjunct);
}

/** Whether it may be evaluated anywhere that these columns are, and nowhere needs an outer query's. */
export function isMovable(conjunct: Scalar, ids: Set<number>): boolean {
  return isPure(conjunct) && readsOnly(conjunct, ids);
}
