import { decimalType, MAX_DECIMAL_PRECISION, sameType, simpleType, type Type, typeName } from '../../common/types.ts';
import type { InspectReply_Column as Column } from '../../generated/load.ts';

/** In each, a kind holds every value of those before it. */
const LADDERS: Type['kind'][][] = [
  ['TINYINT', 'SMALLINT', 'INT', 'BIGINT', 'LARGEINT'],
  ['FLOAT', 'DOUBLE'],
  ['DATE', 'DATETIME'],
];

function holdingBoth(left: Type, right: Type): Type | undefined {
  if (sameType(left, right) || right.kind === 'NULL') return left;
  if (left.kind === 'NULL') return right;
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
  return merged;
}
