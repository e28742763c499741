import { isNested, type Type } from '../../common/types.ts';
import type { ExpressionContext } from '../sql/bind-context.ts';
import type { Scalar } from '../sql/relation.ts';
import { castTo, tryCast } from '../sql/typing/cast.ts';
import { truthAsDigit } from '../sql/typing/json-value.ts';
import { hasDate, isInteger } from '../sql/typing/kinds.ts';
import { inSessionZone } from '../sql/typing/zoned-text.ts';
import { assignable } from './assignment.ts';

/** What the sink stores for `value`; it reads integers in more spellings than CAST does. It does not matter for a bad value. */
export function storedValue(value: Scalar, type: Type, context: ExpressionContext): Scalar {
  if (isNested(value.type)) return castTo(assignable(value, type), type);
  if (value.type.kind !== 'STRING') return tryCast(value, type);
  if (isInteger(type)) return tryCast(truthAsDigit(value), type);
  return tryCast(hasDate(type) ? inSessionZone(value, context) : value, type);
}
