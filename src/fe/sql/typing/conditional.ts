import type { Scalar } from '../relation.ts';
import { castTo } from './cast.ts';
import { commonType, toCommonType } from './coercion.ts';
import { BOOLEAN } from './kinds.ts';
import { NULL } from './literals.ts';

export function asBoolean(value: Scalar): Scalar {
  return castTo(value, BOOLEAN);
}

export function caseWhen(branches: [condition: Scalar, result: Scalar][], otherwise: Scalar = NULL): Scalar {
  const type = commonType([...branches.map(([, result]) => result), otherwise]);
  const args = branches.flatMap(([condition, result]) => [asBoolean(condition), castTo(result, type)]);
  args.push(castTo(otherwise, type));
  return { kind: 'operator', type, op: 'CASE', args };
}

export function coalesce(...values: Scalar[]): Scalar {
  const [type, args] = toCommonType(values);
  return { kind: 'operator', type, op: 'COALESCE', args };
}
