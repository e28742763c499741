/**
 * How an excerpt shows a nested column to DuckDB: in the standard form whatever its writer used, with only the fields
 * that are wanted. A MAP is a list of the fields `k` and `v`, as native/duckdb/nested_vectors.h expects.
 */

import { type Field, i32, struct, text } from '../../../common/thrift.ts';
import { duckdbTypeName, fieldNames, memberTypes, type Type } from '../../../common/types.ts';
import { ELEMENT, type FileColumn } from './schema.ts';

const [REQUIRED, OPTIONAL, REPEATED] = [0, 1, 2];
const CONVERTED_LIST = 3;

/** A part of a column that is read, with its name in the excerpt. */
export interface Part {
  name: string;
  column: FileColumn;
  type: Type;
  members: Part[];
}

function labelOf({ kind }: Type, index: number): string {
  return kind === 'MAP' ? ('kv'[index] as string) : `f${index}`;
}

/** Its members that `type` has too, each with its place there. A STRUCT's fields are found by name. */
function sharedMembers({ members = [] }: FileColumn, type: Type): [FileColumn, Type, number][] {
  const names = fieldNames(type).map((field) => field.toLowerCase());
  return members.flatMap((member, place): [FileColumn, Type, number][] => {
    const index = type.kind === 'STRUCT' ? names.indexOf(member.name.toLowerCase()) : place;
    return index < 0 ? [] : [[member, memberTypes(type)[index] as Type, index]];
  });
}

export function hasShapeOf(column: FileColumn, type: Type): boolean {
  if (!column.members && !type.members) return true;
  return (
    column.type.kind === type.kind && sharedMembers(column, type).every(([member, its]) => hasShapeOf(member, its))
  );
}

/** Even if no field of a STRUCT is wanted, one is read to tell where it is NULL. */
export function partOf(name: string, column: FileColumn, type: Type): Part {
  const members = sharedMembers(column, type).map(([member, its, index]) => partOf(labelOf(type, index), member, its));
  const first = column.members?.[0];
  if (first && members.length === 0) members.push(partOf('any', first, first.type));
  return { name, column, type, members };
}

export function leavesOf(part: Part): FileColumn[] {
  return part.members.length === 0 ? [part.column] : part.members.flatMap(leavesOf);
}

function group(name: string, repetition: number, children: number, isList = false): Field {
  return struct({
    [ELEMENT.repetition]: i32(repetition),
    [ELEMENT.name]: text(name),
    [ELEMENT.childCount]: i32(children),
    [ELEMENT.convertedType]: isList ? i32(CONVERTED_LIST) : undefined,
  });
}

/** The groups that this adds are required, so the levels in the pages keep their meaning. */
export function schemaOf(part: Part, leafElement: (leaf: Part) => Field): Field[] {
  const { name, column, type, members } = part;
  if (members.length === 0) return [leafElement(part)];
  const repetition = column.isOptional ? OPTIONAL : REQUIRED;
  const inside = members.flatMap((member) => schemaOf(member, leafElement));
  if (type.kind === 'STRUCT') return [group(name, repetition, members.length), ...inside];
  const entry = type.kind === 'MAP' ? [group('element', REQUIRED, 2)] : [];
  return [group(name, repetition, 1, true), group('list', REPEATED, 1), ...entry, ...inside];
}

function duckdbType(type: Type): string {
  const members = memberTypes(type).map(duckdbType);
  if (members.length === 0) return duckdbTypeName(type);
  if (type.kind === 'ARRAY') return `${members[0]}[]`;
  const fields = `STRUCT(${members.map((member, index) => `${labelOf(type, index)} ${member}`)})`;
  return type.kind === 'MAP' ? `${fields}[]` : fields;
}

/** SQL for a leaf's value. Undefined where a cast gives it. */
type ConvertLeaf = (value: string, leaf: Part) => string | undefined;

function converted(value: string, part: Part, convertLeaf: ConvertLeaf, depth: number): string | undefined {
  const { type, members } = part;
  if (members.length === 0) return convertLeaf(value, part);
  const whole = type.kind === 'STRUCT' ? value : `item${depth}`;
  let isChanged = false;
  const values = memberTypes(type).map((wanted, index) => {
    const label = labelOf(type, index);
    const member = members.find(({ name }) => name === label);
    const given = type.kind === 'ARRAY' ? whole : `struct_extract(${whole}, '${label}')`;
    const changed = member ? converted(given, member, convertLeaf, depth + 1) : `NULL::${duckdbType(wanted)}`;
    isChanged ||= changed !== undefined;
    return changed ?? given;
  });
  if (!isChanged) return undefined;
  const fields = `struct_pack(${values.map((field, index) => `${labelOf(type, index)} := ${field}`)})`;
  if (type.kind === 'STRUCT') return `CASE WHEN ${value} IS NOT NULL THEN ${fields} END`;
  return `list_transform(${value}, lambda ${whole}: ${type.kind === 'MAP' ? fields : values[0]})`;
}

/** DuckDB casts a STRUCT's fields by name, which puts them in the wanted order. */
export function nestedExpression(part: Part, convertLeaf: ConvertLeaf): string {
  return `CAST(${converted(part.name, part, convertLeaf, 0) ?? part.name} AS ${duckdbType(part.type)})`;
}
