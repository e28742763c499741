import { isNested } from '../../../common/types.ts';
import type { ExpressionContext } from '../bind-context.ts';
import type { Scalar } from '../relation.ts';
import { isAddress } from '../typing/addresses.ts';
import { isNull, kernelCall, not } from '../typing/build.ts';
import { toCommonType } from '../typing/coercion.ts';
import { comparable, compare, compareInZone } from '../typing/comparison.ts';
import { caseWhen, coalesce, oneOf } from '../typing/conditional.ts';
import { isJson } from '../typing/json-value.ts';
import { integerLiteral, NULL } from '../typing/literals.ts';
import { once } from '../typing/once.ts';
import { sortKey } from '../typing/sort-key.ts';
import { inSessionZoneBesideDates } from '../typing/zoned-text.ts';
import { inSession, type ScalarDefinition, scalar } from './definition.ts';

function extreme(name: 'greatest' | 'least', values: Scalar[], context: ExpressionContext): Scalar {
  const haveKeys =
    values.every(({ type }) => isJson(type)) ||
    values.some(({ type }) => isAddress(type)) ||
    values.some(({ type }) => isNested(type));
  const [type, alike] = toCommonType(haveKeys ? values : comparable(inSessionZoneBesideDates(values, context)));
  return haveKeys ? kernelCall(`${name}_by`, type, ...alike, ...alike.map(sortKey)) : kernelCall(name, type, ...alike);
}

export const CONDITIONAL_FUNCTIONS: ScalarDefinition[] = [
  scalar(
    'IF(boolean, any, any)',
    'The second argument if the first is true, and otherwise the third.',
    (test, yes, no) => caseWhen([[test, yes]], no),
  ),
  scalar('IFNULL|NVL(any, any)', 'The first argument, or the second if that is NULL.', coalesce),
  scalar(
    'NVL2(any, any, any)',
    'The second argument if the first is not NULL, and otherwise the third.',
    (value, yes, no) => caseWhen([[not(isNull(value)), yes]], no),
  ),
  scalar('COALESCE(any, ...)', 'The first argument that is not NULL.', coalesce),
  inSession('NULLIF(any, any)', 'NULL if the two are equal, and otherwise the first.', (context, value, other) =>
    once('nullif', [value, other], ([a, b]) => caseWhen([[compareInZone('=', a, b, context), NULL]], a), [value]),
  ),
  scalar('ISNULL(any)', 'Whether the argument is NULL.', isNull),
  inSession('GREATEST(any, ...)', 'The greatest argument; NULL if any is.', (context, ...values) =>
    oneOf(values, (given) => extreme('greatest', given, context)),
  ),
  inSession('LEAST(any, ...)', 'The least argument; NULL if any is.', (context, ...values) =>
    oneOf(values, (given) => extreme('least', given, context)),
  ),
  scalar('ELT(integer, string, ...)', 'The nth of the strings.', (place, ...choices) =>
    once(
      'elt',
      [place, ...choices],
      ([n, ...items]) => caseWhen(items.map((item, i) => [compare('=', n, integerLiteral(i + 1)), item])),
      [place],
    ),
  ),
  inSession(
    'FIELD(any, any, ...)',
    'The place of the first argument among the others, or 0.',
    (context, value, ...choices) =>
      once(
        'field',
        [value, ...choices],
        ([x, ...items]) =>
          caseWhen(
            items.map((item, i) => [compareInZone('=', x, item, context), integerLiteral(i + 1)]),
            integerLiteral(0),
          ),
        [value],
      ),
  ),
];
