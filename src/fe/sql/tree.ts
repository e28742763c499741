/** Ways to walk and rebuild a bound query. Nothing here changes its argument. */
import { sameType, type Value } from '../../common/types.ts';
import type { Column, Computed, Relation, Scalar, SortKey } from './relation.ts';

export function columnRef(column: Column): Scalar {
  return { kind: 'column', type: column.type, id: column.id };
}

export function passThrough(column: Column): Computed {
  return { column, value: columnRef(column) };
}

export function outputColumns(relation: Relation): Column[] {
  switch (relation.kind) {
    case 'scan':
    case 'values':
    case 'set':
    case 'shared':
    case 'rounds':
    case 'exchange':
      return relation.columns;
    case 'filter':
    case 'barrier':
    case 'sort':
    case 'limit':
      return outputColumns(relation.input);
    case 'project':
      return relation.items.map((item) => item.column);
    case 'aggregate':
      return [...relation.keys, ...relation.calls].map((item) => item.column);
    case 'window':
      return [...(relation.passed ?? outputColumns(relation.input)), ...relation.calls.map((call) => call.column)];
    case 'unnest':
      return (relation.passed ?? outputColumns(relation.input)).concat(relation.elements, relation.position ?? []);
    case 'join':
      if (relation.mark) return [...outputColumns(relation.left), relation.mark];
      if (relation.type === 'semi' || relation.type === 'anti') return outputColumns(relation.left);
      return [...outputColumns(relation.left), ...outputColumns(relation.right)];
  }
}

/** The direct inputs. Subqueries are reached through `scalarsOf`. */
export function inputsOf(relation: Relation): Relation[] {
  if (relation.kind === 'join') return [relation.left, relation.right];
  if (relation.kind === 'set') return relation.inputs;
  return 'input' in relation ? [relation.input] : [];
}

export function mapInputs(relation: Relation, map: (input: Relation) => Relation): Relation {
  if (relation.kind === 'join') return { ...relation, left: map(relation.left), right: map(relation.right) };
  if (relation.kind === 'set') return { ...relation, inputs: relation.inputs.map((input) => map(input)) };
  return 'input' in relation ? { ...relation, input: map(relation.input) } : relation;
}

/** Maps the expressions that this one node holds. */
export function mapScalars(relation: Relation, map: (scalar: Scalar) => Scalar): Relation {
  const all = (scalars: Scalar[]): Scalar[] => scalars.map((scalar) => map(scalar));
  const values = <T extends Computed | SortKey>(items: T[]): T[] =>
    items.map((item) => ({ ...item, value: map(item.value) }));
  switch (relation.kind) {
    case 'values':
      return { ...relation, rows: relation.rows.map(all) };
    case 'filter':
      return { ...relation, predicate: map(relation.predicate) };
    case 'project':
      return { ...relation, items: values(relation.items) };
    case 'join': {
      const join = relation.condition ? { ...relation, condition: map(relation.condition) } : relation;
      return join.in ? { ...join, in: join.in.map(([left, right]) => [map(left), map(right)]) } : join;
    }
    case 'unnest':
      return { ...relation, args: all(relation.args) };
    case 'sort':
      return { ...relation, keys: values(relation.keys) };
    case 'aggregate':
      return {
        ...relation,
        keys: values(relation.keys),
        calls: relation.calls.map((call) => ({ ...call, args: all(call.args), orderBy: values(call.orderBy) })),
      };
    case 'window':
      return {
        ...relation,
        calls: relation.calls.map((call) => ({
          ...call,
          args: all(call.args),
          partitionBy: all(call.partitionBy),
          orderBy: values(call.orderBy),
        })),
      };
    default:
      return relation;
  }
}

/** The expressions that this one node holds. */
export function scalarsOf(relation: Relation): Scalar[] {
  const found: Scalar[] = [];
  mapScalars(relation, (scalar) => {
    found.push(scalar);
    return scalar;
  });
  return found;
}

export function argsOf(scalar: Scalar): Scalar[] {
  return 'args' in scalar ? scalar.args : [];
}

export function mapArgs(scalar: Scalar, map: (arg: Scalar) => Scalar): Scalar {
  return 'args' in scalar ? { ...scalar, args: scalar.args.map((arg) => map(arg)) } : scalar;
}

/** Visits an expression and everything in it, inside subqueries too. */
export function visitScalar(scalar: Scalar, visit: (scalar: Scalar) => void): void {
  visit(scalar);
  for (const arg of argsOf(scalar)) visitScalar(arg, visit);
  if (scalar.kind === 'subquery') visitScalars(scalar.query, visit);
}

/** Visits every expression in and beneath a relation, inside subqueries too. */
export function visitScalars(relation: Relation, visit: (scalar: Scalar) => void): void {
  for (const scalar of scalarsOf(relation)) visitScalar(scalar, visit);
  for (const input of inputsOf(relation)) visitScalars(input, visit);
}

/** Rebuilds from the top, inside subqueries too. What `replace` returns is not searched further. */
export function replaceScalar(scalar: Scalar, replace: (scalar: Scalar) => Scalar | undefined): Scalar {
  const replacement = replace(scalar);
  if (replacement) return replacement;
  const rebuilt = mapArgs(scalar, (arg) => replaceScalar(arg, replace));
  return rebuilt.kind === 'subquery' ? { ...rebuilt, query: replaceScalars(rebuilt.query, replace) } : rebuilt;
}

export function replaceScalars(relation: Relation, replace: (scalar: Scalar) => Scalar | undefined): Relation {
  const rebuilt = mapInputs(relation, (input) => replaceScalars(input, replace));
  return mapScalars(rebuilt, (scalar) => replaceScalar(scalar, replace));
}

/** The ids of the columns that an expression reads, those of its subqueries' own tables included. */
export function columnsRead(scalar: Scalar, ids = new Set<number>()): Set<number> {
  visitScalar(scalar, (part) => {
    if (part.kind === 'column') ids.add(part.id);
  });
  return ids;
}

type Call = Extract<Scalar, { kind: 'function' }>;

function sameCallee(left: Call, right: Call): boolean {
  return left.body && right.body
    ? left.arrays === right.arrays && sameScalar(left.body, right.body)
    : left.name === right.name && left.body === right.body;
}

/** A literal's value in this execution, for a decision that is right whatever it is in others. */
export function sampleOf(literal: Extract<Scalar, { kind: 'literal' }>): Value {
  return literal.open ? literal.open.sample : literal.value;
}

function sameValue(left: Value, right: Value): boolean {
  return Buffer.isBuffer(left) && Buffer.isBuffer(right) ? left.equals(right) : Object.is(left, right);
}

/** Whether two expressions always have the same value. A subquery or volatile call equals only itself. */
export function sameScalar(left: Scalar, right: Scalar): boolean {
  if (left === right) return true;
  if (left.kind === 'column') return right.kind === 'column' && left.id === right.id;
  if (left.kind !== right.kind || !sameType(left.type, right.type)) return false;
  if (left.kind === 'literal' && right.kind === 'literal') {
    // Open literals that differ may as well always differ, so only those that agree are pinned.
    return sameValue(sampleOf(left), sampleOf(right)) && sameValue(left.value, right.value);
  }
  const sameHead =
    (left.kind === 'operator' && right.kind === 'operator' && left.op === right.op) ||
    (left.kind === 'function' && right.kind === 'function' && !left.volatile && sameCallee(left, right));
  return sameHead && sameScalars(argsOf(left), argsOf(right));
}

export function sameScalars(left: Scalar[], right: Scalar[]): boolean {
  return left.length === right.length && left.every((scalar, i) => sameScalar(scalar, right[i] as Scalar));
}
