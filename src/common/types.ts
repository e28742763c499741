import type { Literal, Type, Type_Kind } from '../generated/plan.ts';
import { BulkheadError } from './errors.ts';
import { MAX_TYPE_DEPTH, MAX_TYPE_MEMBERS } from './limits.ts';

export type { Type };
export type TypeKind = Type_Kind;

/** A bigint for the kinds that `Literal.exact` describes, a number for FLOAT and DOUBLE, a Buffer for bytes. */
export type Value = bigint | number | string | Buffer | null;

export const MAX_DECIMAL_PRECISION = 38;

export function simpleType(kind: TypeKind, scale = 0): Type {
  return { kind, precision: 0, scale };
}

export function decimalType(precision: number, scale: number): Type {
  return { kind: 'DECIMAL', precision, scale };
}

export const isNested = (type: Type): boolean => type.members !== undefined;
export const isSketch = ({ kind }: Type): boolean => kind === 'BITMAP' || kind === 'HLL';
/** Whether its values are bytes that only functions of their own can read. */
export const isPacked = (type: Type): boolean => isNested(type) || isSketch(type);
export const holdsBytes = (type: Type): boolean => type.kind === 'BINARY' || isPacked(type);

/** What files and the cache take it for. */
export const storedAs = (type: Type): Type => (isSketch(type) ? simpleType('BINARY') : type);

export const memberTypes = (type: Type): Type[] => type.members?.types ?? [];
export const fieldNames = (struct: Type): string[] => struct.members?.names ?? [];
export const elementType = (array: Type): Type => memberTypes(array)[0] as Type;
export const keyType = elementType;
export const valueType = (map: Type): Type => memberTypes(map)[1] as Type;

const depthOf = (type: Type): number => Math.max(0, ...memberTypes(type).map((member) => depthOf(member) + 1));

/** Its members, theirs, and so on, each before its own. */
export function descendantsOf(type: Type): Type[] {
  return memberTypes(type).flatMap((member) => [member, ...descendantsOf(member)]);
}

export function nestedType(kind: TypeKind, members: Type[], names: string[] = []): Type {
  const sketch = members.find(isSketch);
  if (sketch) throw new BulkheadError('NOT_SUPPORTED', `${sketch.kind} inside ${kind} is not supported`);
  // This leaves behind the binder's mark of JSON.
  const types = members.map((member) =>
    isNested(member) ? member : { kind: member.kind, precision: member.precision, scale: member.scale },
  );
  const type = { ...simpleType(kind), members: { types, names } };
  if (descendantsOf(type).length > MAX_TYPE_MEMBERS) {
    throw new BulkheadError('LIMIT_EXCEEDED', `A type has at most ${MAX_TYPE_MEMBERS} elements and fields in all`);
  }
  if (depthOf(type) > MAX_TYPE_DEPTH) {
    throw new BulkheadError('LIMIT_EXCEEDED', `ARRAY, MAP and STRUCT nest at most ${MAX_TYPE_DEPTH} levels deep`);
  }
  return type;
}

export const arrayType = (element: Type): Type => nestedType('ARRAY', [element]);
export const mapType = (key: Type, value: Type): Type => nestedType('MAP', [key, value]);

export function structType(names: string[], types: Type[]): Type {
  const type = nestedType('STRUCT', types, names);
  const lowered = names.map((name) => name.toLowerCase());
  const repeated = names.find((name, index) => lowered.indexOf(name.toLowerCase()) !== index);
  if (repeated !== undefined) throw new BulkheadError('DUPLICATE_COLUMN', `Duplicate field name '${repeated}'`);
  if (names.length === 0 || names.includes('')) throw new BulkheadError('INVALID', 'A STRUCT needs fields with names');
  return type;
}

export function sameType(left: Type, right: Type): boolean {
  if (left.kind !== right.kind || left.precision !== right.precision || left.scale !== right.scale) return false;
  return left.members === right.members || typeName(left) === typeName(right);
}

/** Such as `<a:INT,b:INT>`, with `nameOf` for each member's type. */
export function membersText(type: Type, nameOf: (member: Type) => string): string {
  const labels = fieldNames(type).map((name) =>
    /^[a-z_]\w*$/i.test(name) ? name : `\`${name.replaceAll('`', '``')}\``,
  );
  return `<${memberTypes(type).map((member, index) => `${labels[index]?.concat(':') ?? ''}${nameOf(member)}`)}>`;
}

const memberTexts = new WeakMap<object, string>();

export function typeName(type: Type): string {
  if (type.members) {
    if (!memberTexts.has(type.members)) memberTexts.set(type.members, membersText(type, typeName));
    return type.kind + memberTexts.get(type.members);
  }
  if (type.kind === 'DECIMAL') return `DECIMAL(${type.precision},${type.scale})`;
  return type.scale > 0 ? `${type.kind}(${type.scale})` : type.kind;
}

const DUCKDB_NAMES: Partial<Record<TypeKind, string>> = {
  NULL: 'INTEGER',
  INT: 'INTEGER',
  LARGEINT: 'HUGEINT',
  DATETIME: 'TIMESTAMP',
  // MySQL's TIME is a signed duration, so it travels as microseconds.
  TIME: 'BIGINT',
  STRING: 'VARCHAR',
  BINARY: 'BLOB',
};

export function duckdbTypeName(type: Type): string {
  return DUCKDB_NAMES[type.kind] ?? typeName(type);
}

export function toLiteral(value: Value): Literal {
  if (value === null) return {};
  if (typeof value === 'bigint') return { exact: value.toString() };
  return typeof value === 'number' ? { real: value } : { text: Buffer.from(value) };
}

export function fromLiteral(literal: Literal, type: Type): Value {
  if (literal.exact !== undefined) return BigInt(literal.exact);
  if (literal.text !== undefined) return holdsBytes(type) ? literal.text : literal.text.toString();
  return literal.real ?? null;
}
