/** Small questions about expressions, and ways to build them, that several rewrites share. */
import type { Value } from '../../common/types.ts';
import type { Computed, Operator, Scalar } from '../sql/relation.ts';
import { argsOf, mapArgs } from '../sql/tree.ts';
import { connect, operator } from '../sql/typing/build.ts';
import { BOOLEAN } from '../sql/typing/kinds.ts';
import { FALSE, literal, TRUE } from '../sql/typing/literals.ts';

/** The operands of `op`, however deeply it is nested; any other expression is its own only operand. */
export function operandsOf(op: 'AND' | 'OR', scalar: Scalar | undefined): Scalar[] {
  if (!scalar) return [];
  return isOperator(scalar, op) ? scalar.args.flatMap((arg) => operandsOf(op, arg)) : [scalar];
}

export function combine(op: 'AND' | 'OR', args: Scalar[]): Scalar {
  if (args.length > 0) return connect(op, args);
  return op === 'AND' ? TRUE : FALSE;
}

/** One for each of `left`, with the value at its place in `right`. */
export function nullSafeEqualities(left: Scalar[], right: Scalar[]): Scalar[] {
  return left.map((value, at) => operator('NULL_SAFE_EQUAL', BOOLEAN, value, right[at] as Scalar));
}

export function isOperator<Op extends Operator>(
  scalar: Scalar,
  op: Op,
): scalar is Extract<Scalar, { kind: 'operator' }> & { op: Op } {
  return scalar.kind === 'operator' && scalar.op === op;
}

/** Does not look inside subqueries. */
export function everyPart(scalar: Scalar, test: (part: Scalar) => boolean): boolean {
  return test(scalar) && argsOf(scalar).every((arg) => everyPart(arg, test));
}

export function isVolatile(part: Scalar): boolean {
  return part.kind === 'function' && part.volatile === true;
}

export function hasSubquery(scalar: Scalar): boolean {
  return !everyPart(scalar, (part) => part.kind !== 'subquery');
}

/** Whether it may be moved or copied: its value depends only on the columns it names. */
export function isPure(scalar: Scalar): boolean {
  return everyPart(scalar, (part) => part.kind !== 'subquery' && !isVolatile(part));
}

export function readsOnly(scalar: Scalar, ids: { has(id: number): boolean }): boolean {
  return everyPart(scalar, (part) => part.kind !== 'column' || ids.has(part.id));
}

/** Gives its open literals these values, or else their samples. */
export function withValues(scalar: Scalar, values?: readonly Value[]): Scalar {
  if (scalar.kind !== 'literal') return mapArgs(scalar, (arg) => withValues(arg, values));
  return scalar.open ? literal(scalar.type, values?.[scalar.open.index] ?? scalar.open.sample) : scalar;
}

export type Definitions = ReadonlyMap<number, Scalar>;

export function definitionsOf(items: readonly Computed[]): Definitions {
  return new Map(items.map((item) => [item.column.id, item.value]));
}

export function partition<T>(items: readonly T[], test: (item: T) => boolean): [passed: T[], failed: T[]] {
  const parts: [T[], T[]] = [[], []];
  for (const item of items) parts[test(item) ? 0 : 1].push(item);
  return parts;
}
