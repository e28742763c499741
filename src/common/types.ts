import type { Literal, Type, Type_Kind } from '../generated/plan.ts';

export type { Type };
export type TypeKind = Type_Kind;

/** A bigint for the kinds that `Literal.exact` describes, a number for FLOAT and DOUBLE, a Buffer for BINARY. */
export type Value = bigint | number | string | Buffer | null;

export const MAX_DECIMAL_PRECISION = 38;

export function simpleType(kind: TypeKind, scale = 0): Type {
  return { kind, precision: 0, scale };
}

export function decimalType(precision: number, scale: number): Type {
  return { kind: 'DECIMAL', precision, scale };
}

export function sameType(left: Type, right: Type): boolean {
  return left.kind === right.kind && left.precision === right.precision && left.scale === right.scale;
}

export function typeName(type: Type): string {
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
  if (literal.text !== undefined) return type.kind === 'BINARY' ? literal.text : literal.text.toString();
  return literal.real ?? null;
}
