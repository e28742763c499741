/** Conversions to ARRAY, MAP and STRUCT, which go element by element. */
import { BulkheadError } from '../../../common/errors.ts';
import { fieldNames, isNested, memberTypes, type Type, typeName } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { kernelCall } from './build.ts';
import { hasDate, isNumeric, isText } from './kinds.ts';
import { literal, typeLiteral } from './literals.ts';

/** `store` refuses whatever would lose a value. */
type Rules = 'cast' | 'try_cast' | 'store';

export function cannotConvert(from: Type, type: Type): BulkheadError {
  return new BulkheadError('INVALID', `Cannot convert ${typeName(from)} to ${typeName(type)}`);
}

const lowered = (struct: Type): string[] => fieldNames(struct).map((name) => name.toLowerCase());

/** Whether one of two STRUCTs has all the fields of the other. */
function goByName(from: string[], to: string[]): boolean {
  return to.filter((name) => from.includes(name)).length === Math.min(from.length, to.length);
}

function converts(from: Type, to: Type, rules: Rules): boolean {
  if (from.kind === 'NULL') return true;
  if (!isNested(from) && !isNested(to)) {
    if (from.kind === to.kind || isText(from) || isText(to)) return true;
    return isNumeric(from) ? to.kind !== 'NULL' : hasDate(from) && (hasDate(to) || to.kind === 'TIME');
  }
  if (from.kind !== to.kind) return false;
  const [given, wanted] = [memberTypes(from), memberTypes(to)];
  const [givenNames, names] = [lowered(from), lowered(to)];
  const byName = rules === 'store' && to.kind === 'STRUCT' && goByName(givenNames, names);
  if (!byName && given.length !== wanted.length) return false;
  return wanted.every((member, index) => {
    const source = given[byName ? givenNames.indexOf(names[index] as string) : index];
    return !source || converts(source, member, rules);
  });
}

/** From a STRING, or from a value of the same shape. */
export function castNested(value: Scalar, type: Type, rules: Rules): Scalar {
  const from = value.type;
  if (!isNested(type) || (from.kind !== 'STRING' && !converts(from, type, rules))) throw cannotConvert(from, type);
  if (value.kind === 'literal' && isNested(from) && !(value.value as Buffer | null)?.length) {
    return literal(type, value.value);
  }
  return kernelCall(`${rules}_nested`, type, value, typeLiteral(from), typeLiteral(type));
}
