// Parquet's schema as our columns. The numbers are the field ids and enum values of parquet.thrift.

import { messageOf } from '../../../common/errors.ts';
import { MAX_TYPE_DEPTH, MAX_TYPE_MEMBERS } from '../../../common/limits.ts';
import { type Field, i32, numberIn, type Struct, struct, structIn, textIn, WIRE } from '../../../common/thrift.ts';
import {
  decimalType,
  MAX_DECIMAL_PRECISION,
  nestedType,
  simpleType,
  structType,
  type Type,
  type TypeKind,
} from '../../../common/types.ts';
import { narrowDecimal } from './wide-decimal.ts';

export const ELEMENT = {
  type: 1,
  typeLength: 2,
  repetition: 3,
  name: 4,
  childCount: 5,
  convertedType: 6,
  scale: 7,
  precision: 8,
  fieldId: 9,
  logicalType: 10,
} as const;
const [REQUIRED, REPEATED] = [0, 2];
const LOGICAL = {
  string: 1,
  map: 2,
  list: 3,
  enum: 4,
  decimal: 5,
  date: 6,
  time: 7,
  timestamp: 8,
  integer: 10,
  json: 12,
} as const;
const LOGICAL_UUID = 14;
const LOGICAL_FLOAT16 = 15;
const CONVERTED = { utf8: 0, map: 1, mapEntry: 2, list: 3, decimal: 5, date: 6, interval: 21 } as const;
const PHYSICAL_KINDS: TypeKind[] = ['BOOLEAN', 'INT', 'BIGINT', 'DATETIME', 'FLOAT', 'DOUBLE', 'BINARY', 'BINARY'];

type Unit = 1 | 2 | 3;
const [MILLIS, MICROS, NANOS] = [1, 2, 3] as const;

/** How one flat column is read. */
export interface Reading {
  type: Type;
  /** The annotations of the schema element that DuckDB is shown. */
  annotations: Record<number, Field>;
  /** SQL that brings the column, written `$1`, to our unit. */
  rescale?: string;
  /** The file holds an instant, as its time in UTC. */
  isInstant?: boolean;
  /** Why the column cannot be read, if so. */
  unreadable?: string;
}

/** A column, or a member of one. */
export interface FileColumn extends Reading {
  name: string;
  fieldId: number | undefined;
  /** Empty when it can be read. */
  unreadable: string;
  /** Its position among the column chunks of a row group, or that of its first leaf. */
  leaf: number;
  element: Struct;
  isOptional: boolean;
  /** An ARRAY's element, a MAP's key and value, or a STRUCT's fields. */
  members?: FileColumn[];
}

const converted = (value: number): Record<number, Field> => ({ [ELEMENT.convertedType]: i32(value) });
const logical = (id: number, fields: Record<number, Field> = {}): Record<number, Field> => ({
  [ELEMENT.logicalType]: struct({ [id]: struct(fields) }),
});

export const STRING: Reading = { type: simpleType('STRING'), annotations: converted(CONVERTED.utf8) };
export const UUID: Reading = { type: simpleType('STRING'), annotations: logical(LOGICAL_UUID) };
const DATE: Reading = { type: simpleType('DATE'), annotations: converted(CONVERTED.date) };

function integer(bits: number, signed: boolean): Reading {
  const size = [8, 16, 32, 64].indexOf(bits);
  const kind = (['TINYINT', 'SMALLINT', 'INT', 'BIGINT', 'LARGEINT'] as const)[signed ? size : size + 1];
  if (size < 0 || kind === undefined) throw new Error(`a column has integers of ${bits} bits`);
  return { type: simpleType(kind), annotations: converted((signed ? 15 : 11) + size) };
}

function decimal(precision = 0, scale = 0): Reading {
  if (precision < 1 || scale < 0 || scale > precision) throw new Error(`a column is DECIMAL(${precision},${scale})`);
  if (precision > MAX_DECIMAL_PRECISION) {
    const narrowed = narrowDecimal(precision, scale);
    const unreadable = `DECIMAL(${precision},${scale}) has too many digits after its point`;
    return narrowed ? { ...narrowed, annotations: {} } : { ...STRING, unreadable };
  }
  return {
    type: decimalType(precision, scale),
    annotations: { ...converted(CONVERTED.decimal), [ELEMENT.scale]: i32(scale), [ELEMENT.precision]: i32(precision) },
  };
}

function time(unit: Unit): Reading {
  const rescale = { 1: '$1::BIGINT * 1000', 2: '$1', 3: '$1 // 1000' }[unit];
  return { type: simpleType('TIME', unit === MILLIS ? 3 : 6), annotations: {}, rescale };
}

/** DuckDB is never told of an instant, which it would move to the host's time zone. */
function timestamp(unit: Unit, isInstant: boolean): Reading {
  const type = simpleType('DATETIME', unit === MILLIS ? 3 : 6);
  // DuckDB would round nanoseconds, perhaps into the next day.
  const rescale = 'make_timestamp($1 // 1000 - ($1 % 1000 < 0)::BIGINT)';
  if (unit === NANOS) return { type, annotations: {}, rescale, isInstant };
  const annotations = logical(LOGICAL.timestamp, { 1: { wire: WIRE.false }, 2: struct({ [unit]: struct({}) }) });
  return { type, annotations, isInstant };
}

function unitOf(details: Struct | undefined): Unit {
  const [unit] = structIn(details, 2)?.keys() ?? [];
  if (unit !== 1 && unit !== 2 && unit !== 3) throw new Error('a column has an unknown unit of time');
  return unit;
}

function byLogicalType(union: Struct | undefined): Reading | undefined {
  const [id = 0] = union?.keys() ?? [];
  const details = structIn(union, id);
  if (id === LOGICAL.string || id === LOGICAL.enum || id === LOGICAL.json) return STRING;
  if (id === LOGICAL.decimal) return decimal(numberIn(details, 2), numberIn(details, 1));
  if (id === LOGICAL.date) return DATE;
  if (id === LOGICAL.time) return time(unitOf(details));
  if (id === LOGICAL.timestamp) return timestamp(unitOf(details), details?.get(1)?.wire === WIRE.true);
  if (id === LOGICAL.integer) return integer(numberIn(details, 1) ?? 0, details?.get(2)?.wire === WIRE.true);
  if (id === LOGICAL_UUID) return UUID;
  if (id === LOGICAL_FLOAT16) return { type: simpleType('FLOAT'), annotations: logical(id) };
  return undefined;
}

/** Older writers give only this. */
function byConvertedType(element: Struct): Reading | undefined {
  const id = numberIn(element, ELEMENT.convertedType) ?? -1;
  if (id === CONVERTED.utf8 || id === 4 || id === 19) return STRING;
  if (id === CONVERTED.decimal) return decimal(numberIn(element, ELEMENT.precision), numberIn(element, ELEMENT.scale));
  if (id === CONVERTED.date) return DATE;
  if (id === 7 || id === 8) return time(id === 7 ? MILLIS : MICROS);
  if (id === 9 || id === 10) return timestamp(id === 9 ? MILLIS : MICROS, true);
  if (id >= 11 && id <= 18) return integer(8 << ((id - 11) % 4), id >= 15);
  return undefined;
}

function readingOf(element: Struct): Reading {
  const kind = PHYSICAL_KINDS[numberIn(element, ELEMENT.type) ?? -1];
  if (kind === undefined) throw new Error('a column has an unknown physical type');
  const isInt96 = kind === 'DATETIME';
  const physical = { type: simpleType(kind, isInt96 ? 6 : 0), annotations: {}, isInstant: isInt96 };
  return byLogicalType(structIn(element, ELEMENT.logicalType)) ?? byConvertedType(element) ?? physical;
}

function childCount(element: Struct): number {
  const count = numberIn(element, ELEMENT.childCount) ?? 0;
  if (count < 0) throw new Error('the schema is malformed');
  return count;
}

/** An element of the schema with those beneath it. */
interface Node {
  element: Struct;
  leaf: number;
  children: Node[];
}

const nameOf = ({ element }: Node): string => textIn(element, ELEMENT.name) ?? '';
const isRepeated = ({ element }: Node): boolean => numberIn(element, ELEMENT.repetition) === REPEATED;

function annotationOf({ element }: Node): 'list' | 'map' | undefined {
  const [union, id] = [structIn(element, ELEMENT.logicalType), numberIn(element, ELEMENT.convertedType)];
  if (union?.has(LOGICAL.list) || id === CONVERTED.list) return 'list';
  return union?.has(LOGICAL.map) || id === CONVERTED.map || id === CONVERTED.mapEntry ? 'map' : undefined;
}

function columnOf(node: Node, reading: Reading, members?: FileColumn[]): FileColumn {
  const { element, leaf } = node;
  const isOptional = numberIn(element, ELEMENT.repetition) !== REQUIRED && !isRepeated(node);
  const fieldId = numberIn(element, ELEMENT.fieldId);
  return { unreadable: '', ...reading, name: nameOf(node), fieldId, leaf, element, isOptional, members };
}

const unreadable = (node: Node, why: string): FileColumn => columnOf(node, { ...STRING, unreadable: why });

function nestedColumn(node: Node, kind: TypeKind, members: FileColumn[]): FileColumn {
  const why = members.find((member) => member.unreadable)?.unreadable;
  if (why) return unreadable(node, why);
  const [names, types] = [members.map(({ name }) => name), members.map(({ type }) => type)];
  try {
    const type = kind === 'STRUCT' ? structType(names, types) : nestedType(kind, types);
    return columnOf(node, { type, annotations: {} }, members);
  } catch (error) {
    return unreadable(node, messageOf(error));
  }
}

/** Older writers leave out a list's middle level, so that what repeats is the element itself. */
function isOwnElement(list: Node, repeated: Node): boolean {
  const [child, another] = repeated.children;
  return (
    !child ||
    another !== undefined ||
    isRepeated(child) ||
    ['array', `${nameOf(list)}_tuple`].includes(nameOf(repeated))
  );
}

/** One value of a node, whether or not it repeats. */
function singleOf(node: Node, depth: number): FileColumn {
  const { element, children } = node;
  if (children.length === 0 && element.has(ELEMENT.type)) {
    const isInterval = numberIn(element, ELEMENT.convertedType) === CONVERTED.interval;
    return isInterval ? unreadable(node, 'INTERVAL is not supported') : columnOf(node, readingOf(element));
  }
  if (depth >= MAX_TYPE_DEPTH) return unreadable(node, `it nests more than ${MAX_TYPE_DEPTH} levels deep`);
  if (children.length > MAX_TYPE_MEMBERS) return unreadable(node, `it has more than ${MAX_TYPE_MEMBERS} fields`);
  const fieldsOf = (parent: Node): FileColumn[] => parent.children.map((child) => fieldOf(child, depth + 1));
  const [repeated] = children;
  const annotation = repeated && children.length === 1 && isRepeated(repeated) ? annotationOf(node) : undefined;
  if (!repeated || !annotation) return nestedColumn(node, 'STRUCT', fieldsOf(node));
  if (annotation === 'map' && repeated.children.length === 2) return nestedColumn(node, 'MAP', fieldsOf(repeated));
  return nestedColumn(
    node,
    'ARRAY',
    isOwnElement(node, repeated) ? [singleOf(repeated, depth + 1)] : fieldsOf(repeated),
  );
}

function fieldOf(node: Node, depth: number): FileColumn {
  return isRepeated(node) ? nestedColumn(node, 'ARRAY', [singleOf(node, depth + 1)]) : singleOf(node, depth);
}

/** The top-level columns of a schema, which Parquet stores as a tree in depth-first order. */
export function columnsOf(elements: readonly Struct[]): { columns: FileColumn[]; leafCount: number } {
  let next = 0;
  let leafCount = 0;
  const take = (): Node => {
    const element = elements[next++];
    if (element === undefined) throw new Error('the schema is incomplete');
    return { element, leaf: leafCount, children: [] };
  };
  const root = take();
  const open = [root];
  for (let parent = open.at(-1); parent; parent = open.at(-1)) {
    if (parent.children.length === childCount(parent.element)) {
      open.pop();
      continue;
    }
    const node = take();
    parent.children.push(node);
    if (childCount(node.element) > 0) open.push(node);
    else if (node.element.has(ELEMENT.type)) leafCount++;
  }
  return { columns: root.children.map((node) => fieldOf(node, 0)), leafCount };
}
