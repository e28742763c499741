/** Bulkhead's types as Iceberg's, and back. */
import {
  arrayType,
  decimalType,
  fieldNames,
  mapType,
  memberTypes,
  simpleType,
  structType,
  type Type,
  type TypeKind,
} from '../types.ts';
import type { IcebergType } from './metadata.ts';

/** Each is what our files hold: a LARGEINT is its digits there, and a TIME its microseconds. */
const ICEBERG_NAMES: Partial<Record<TypeKind, string>> = {
  BOOLEAN: 'boolean',
  NULL: 'int',
  TINYINT: 'int',
  SMALLINT: 'int',
  INT: 'int',
  BIGINT: 'long',
  TIME: 'long',
  FLOAT: 'float',
  DOUBLE: 'double',
  DATE: 'date',
  DATETIME: 'timestamp',
  LARGEINT: 'string',
  STRING: 'string',
};

const OWN_TYPES = new Map([
  ['boolean', simpleType('BOOLEAN')],
  ['int', simpleType('INT')],
  ['long', simpleType('BIGINT')],
  ['float', simpleType('FLOAT')],
  ['double', simpleType('DOUBLE')],
  ['date', simpleType('DATE')],
  ['time', simpleType('TIME', 6)],
  ['timestamp', simpleType('DATETIME', 6)],
  ['timestamptz', simpleType('DATETIME', 6)],
  ['string', simpleType('STRING')],
  ['uuid', simpleType('STRING')],
  ['binary', simpleType('BINARY')],
]);

/** As FirstMemberId in native/parquet/metadata.cc. The others follow it, each member before its own. */
export const firstMemberId = (fieldId: number): number => 1_000_001 + fieldId * 1000;

/** Of the column with this field id. */
export function toIcebergType(column: Type, fieldId: number): IcebergType {
  let nextId = firstMemberId(fieldId);
  function convert(type: Type): IcebergType {
    if (type.kind === 'DECIMAL') return `decimal(${type.precision}, ${type.scale})`;
    const members = memberTypes(type).map((member) => ({ id: nextId++, type: convert(member) }));
    const [first, second] = members;
    if (!first) return ICEBERG_NAMES[type.kind] ?? 'binary';
    if (type.kind === 'STRUCT') {
      const names = fieldNames(type);
      return {
        type: 'struct',
        fields: members.map((member, index) => ({ ...member, name: names[index] as string, required: false })),
      };
    }
    if (!second) return { type: 'list', 'element-id': first.id, element: first.type, 'element-required': false };
    const value = { 'value-id': second.id, value: second.type, 'value-required': false };
    return { type: 'map', 'key-id': first.id, key: first.type, ...value };
  }
  return convert(column);
}

/** Undefined if Bulkhead has no such type, or none for one of its members. */
export function fromIcebergType(type: IcebergType): Type | undefined {
  if (typeof type === 'string') {
    const [, precision, scale] = /^decimal\(\s*(\d+)\s*,\s*(\d+)\s*\)$/.exec(type) ?? [];
    if (precision) return decimalType(Number(precision), Number(scale));
    return OWN_TYPES.get(type.startsWith('fixed[') ? 'binary' : type);
  }
  if (type.type === 'list') {
    const element = fromIcebergType(type.element);
    return element && arrayType(element);
  }
  if (type.type === 'map') {
    const [key, value] = [fromIcebergType(type.key), fromIcebergType(type.value)];
    return key && value && mapType(key, value);
  }
  const members = type.fields.flatMap((field) => fromIcebergType(field.type) ?? []);
  const names = type.fields.map(({ name }) => name);
  return members.length === names.length ? structType(names, members) : undefined;
}
