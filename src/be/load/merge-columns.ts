import { nearNames } from '../../common/near-names.ts';
import {
  decimalType,
  fieldNames,
  isNested,
  MAX_DECIMAL_PRECISION,
  memberTypes,
  nestedType,
  sameType,
  simpleType,
  type Type,
  typeName,
} from '../../common/types.ts';
import type { InspectReply_Column as Column } from '../../generated/load.ts';

/** In each, a kind holds every value of those before it. */
const LADDERS: Type['kind'][][] = [
  ['TINYINT', 'SMALLINT', 'INT', 'BIGINT', 'LARGEINT'],
  ['FLOAT', 'DOUBLE'],
  ['DATE', 'DATETIME'],
];

/** A STRUCT has the fields of either, by name. */
function holdingMembers(left: Type, right: Type): Type | undefined {
  const names = [...fieldNames(left)];
  const types: (Type | undefined)[] = [...memberTypes(left)];
  for (const [place, type] of memberTypes(right).entries()) {
    const name = fieldNames(right)[place];
    const index = name ? names.findIndex((known) => known.toLowerCase() === name.toLowerCase()) : place;
    if (index >= 0) types[index] = holdingBoth(types[index] as Type, type);
    else types[names.push(name as string) - 1] = type;
  }
  return types.every((type) => type !== undefined) ? nestedType(left.kind, types, names) : undefined;
}

function holdingBoth(left: Type, right: Type): Type | undefined {
  if (sameType(left, right) || right.kind === 'NULL') return left;
  if (left.kind === 'NULL') return right;
  if (isNested(left) && left.kind === right.kind) return holdingMembers(left, right);
  const scale = Math.max(left.scale, right.scale);
  if (left.kind === 'DECIMAL' && right.kind === 'DECIMAL') {
    const precision = Math.max(left.precision - left.scale, right.precision - right.scale) + scale;
    return precision <= MAX_DECIMAL_PRECISION ? decimalType(precision, scale) : undefined;
  }
  const ladder = LADDERS.find((kinds) => kinds.includes(left.kind) && kinds.includes(right.kind));
  return ladder && simpleType(ladder.indexOf(left.kind) > ladder.indexOf(right.kind) ? left.kind : right.kind, scale);
}

function merge(known: Column, other: Column): Column {
  if (known.unreadable || other.unreadable) return { ...known, unreadable: known.unreadable || other.unreadable };
  const [left, right] = [known.type as Type, other.type as Type];
  const type = holdingBoth(left, right);
  return type
    ? { ...known, type }
    : { ...known, unreadable: `it is ${typeName(left)} in one file and ${typeName(right)} in another` };
}

/** A column that is misspelt in some files would be NULL in their rows, and its twin in all the others. */
function refuseTwins(columns: Column[], layouts: Column[][]): Column[] {
  const lists = new Set(layouts.map((layout) => layout.map(({ name }) => name.toLowerCase()).join('\0')));
  const files = [...lists].map((list) => new Set(list.split('\0')));
  const partial = columns
    .map(({ name }) => name.toLowerCase())
    .filter((name) => !files.every((file) => file.has(name)));
  const findNear = nearNames(partial);
  return columns.map((column) => {
    const name = column.name.toLowerCase();
    const isTwin = (other: string): boolean => !files.some((file) => file.has(name) && file.has(other));
    const twin = findNear(name).find(isTwin);
    return twin ? { ...column, unreadable: `other files spell it '${twin}'; read them separately` } : column;
  });
}

/** The columns of several files by name, each with a type that loses nothing from any of them. */
export function mergeColumns([first = [], ...others]: Column[][]): Column[] {
  const merged = [...first];
  const exact = new Map(first.map(({ name }, index) => [name, index]));
  const folded = new Map(first.map(({ name }, index) => [name.toLowerCase(), index]));
  for (const column of others.flat()) {
    const index = exact.get(column.name) ?? folded.get(column.name.toLowerCase());
    if (index === undefined) folded.set(column.name.toLowerCase(), merged.push(column) - 1);
    else merged[index] = merge(merged[index] as Column, column);
  }
  return refuseTwins(merged, [first, ...others]);
}
