/** Functions that take a lambda. Each is something done with the array of its results. */
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { elementType, fieldNames } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { arithmetic } from '../typing/arithmetic.ts';
import { asArray, asMap, mapOfArrays, mapOfDistinct, withElements } from '../typing/arrays.ts';
import { kernelCall, not } from '../typing/build.ts';
import { compare } from '../typing/comparison.ts';
import { asBoolean, caseWhen, coalesce } from '../typing/conditional.ts';
import { BOOLEAN } from '../typing/kinds.ts';
import { mapElements } from '../typing/lambda.ts';
import { integerLiteral, TRUE } from '../typing/literals.ts';
import { fieldOf, subscript } from '../typing/nested.ts';
import { once } from '../typing/once.ts';
import { sortKey } from '../typing/sort-key.ts';
import { countEqual, positionIn, reversed, sizeOf, sortedBy } from './array.ts';
import { type LambdaForm, type ScalarDefinition, scalar } from './definition.ts';
import { halvesOf } from './map.ts';

type Finish = (results: Scalar, first: Scalar, second: Scalar) => Scalar;

/** `plain` binds a call that has no lambda. */
function higherOrder(
  signature: string,
  summary: string,
  lambda: LambdaForm,
  plain?: (...args: Scalar[]) => Scalar,
): ScalarDefinition {
  const refuse = (): never => {
    throw invalid(`${signature.split(/[|(]/)[0]} needs a lambda, such as x -> x > 0`);
  };
  return { ...scalar(signature, summary, plain ?? refuse), lambda };
}

const overArrays = (finish: Finish, convert?: LambdaForm['convert']): LambdaForm => ({
  arraysOf: (args) => args.map(asArray),
  convert,
  finish,
});

const overMap = (finish: Finish, convert?: LambdaForm['convert']): LambdaForm => ({
  arraysOf: ([map]) => halvesOf(asMap(map as Scalar)),
  convert,
  finish,
});

const asTruths = (array: Scalar): Scalar => withElements(asArray(array), BOOLEAN);

/** A function of the truth values, which it also takes as one array. */
function ofTruths(names: string, summary: string, finish: (truths: Scalar) => Scalar): ScalarDefinition {
  const plain = (array: Scalar, another?: Scalar): Scalar => {
    if (another) throw new BulkheadError('ARGUMENT_COUNT', `Without a lambda, ${names.split('|')[0]} takes one array`);
    return finish(asTruths(array));
  };
  return { ...higherOrder(`${names}(lambda, array, ...)`, summary, overArrays(finish, asBoolean), plain), minArgs: 1 };
}

const filtered = (truths: Scalar, array: Scalar): Scalar => kernelCall('array_filter', array.type, array, truths);
const anyHolds = (truths: Scalar): Scalar => kernelCall('array_has_true', BOOLEAN, truths);
const orZero = (count: Scalar): Scalar => coalesce(count, integerLiteral(0));

function lastIndex(truths: Scalar): Scalar {
  return once('array_last_index', [truths], ([own]) => {
    const fromEnd = positionIn(reversed(own), TRUE);
    const place = arithmetic('SUBTRACT', arithmetic('ADD', sizeOf(own), integerLiteral(1)), fromEnd);
    return caseWhen([[compare('>', fromEnd, integerLiteral(0)), place]], integerLiteral(0));
  });
}

function mapOfPairs(pairs: Scalar): Scalar {
  const names = fieldNames(elementType(pairs.type));
  if (names.length !== 2) throw invalid('The lambda of MAP_APPLY gives a key and a value, as in (k, v) -> (k, v + 1)');
  return once('map_apply', [pairs], ([own]) => {
    const [keys, values] = names.map((name) => mapElements([own], (pair) => fieldOf(pair as Scalar, name)));
    return mapOfArrays(keys as Scalar, values as Scalar);
  });
}

export const LAMBDA_FUNCTIONS: ScalarDefinition[] = [
  higherOrder(
    'ARRAY_MAP|TRANSFORM(lambda, array, ...)',
    'The result for each element, as in `ARRAY_MAP(x -> x * 2, a)` or `ARRAY_MAP((x, y) -> x + y, a, b)`.',
    overArrays((results) => results),
  ),
  higherOrder(
    'ARRAY_FILTER(lambda, array, ...)',
    "The first array's elements for which it holds. Also `ARRAY_FILTER(array, truths)`.",
    overArrays(filtered, asBoolean),
    (array, truths, another?: Scalar) => {
      if (another) throw new BulkheadError('ARGUMENT_COUNT', 'Without a lambda, ARRAY_FILTER takes two arrays');
      return filtered(asTruths(truths), asArray(array));
    },
  ),
  higherOrder(
    'ARRAY_SORTBY(lambda, array, ...)',
    'The first array in ascending order of the results, with NULLs first and ties as they were. Also `ARRAY_SORTBY(array, keys, ...)`.',
    overArrays((keys, array) => sortedBy(array, keys), sortKey),
    (array, ...keys) => sortedBy(asArray(array), ...keys),
  ),
  higherOrder(
    'ARRAY_FIRST(lambda, array, ...)',
    'The first element for which it holds, or NULL.',
    overArrays((truths, array) => subscript(filtered(truths, array), integerLiteral(1)), asBoolean),
  ),
  higherOrder(
    'ARRAY_LAST(lambda, array, ...)',
    'The last element for which it holds, or NULL.',
    overArrays((truths, array) => subscript(filtered(truths, array), integerLiteral(-1)), asBoolean),
  ),
  ofTruths(
    'ARRAY_EXISTS',
    'An array of whether it holds for each element. This and the next six also take just an array of truth values.',
    (truths) => truths,
  ),
  ofTruths('ARRAY_COUNT', 'For how many it holds; 0 for a NULL array.', (truths) => orZero(countEqual(truths, TRUE))),
  ofTruths('ARRAY_FIRST_INDEX', 'The first place where it holds, or 0.', (truths) => orZero(positionIn(truths, TRUE))),
  ofTruths('ARRAY_LAST_INDEX', 'The last place where it holds, or 0.', lastIndex),
  ofTruths('ARRAY_MATCH_ANY|ANY_MATCH', 'The OR of the results; false for an empty array.', anyHolds),
  ofTruths('ARRAY_MATCH_ALL|ALL_MATCH', 'The AND of the results; true for an empty array.', (truths) =>
    not(kernelCall('array_has_false', BOOLEAN, truths)),
  ),
  ofTruths('NONE_MATCH', 'NOT ANY_MATCH.', (truths) => not(anyHolds(truths))),
  higherOrder(
    'MAP_FILTER(lambda, map)',
    'The pairs for which `(key, value) -> ...` holds.',
    overMap(
      (...arrays) =>
        once('map_filter', arrays, ([truths, keys, values]) =>
          mapOfDistinct(filtered(truths, keys), filtered(truths, values)),
        ),
      asBoolean,
    ),
  ),
  higherOrder(
    'TRANSFORM_KEYS(lambda, map)',
    'With the results as its keys. The last value of a key wins.',
    overMap((keys, _, values) => mapOfArrays(keys, values)),
  ),
  higherOrder(
    'TRANSFORM_VALUES(lambda, map)',
    'With the results as its values.',
    overMap((values, keys) => mapOfDistinct(keys, values)),
  ),
  higherOrder('MAP_APPLY(lambda, map)', 'With both replaced, as in `(k, v) -> (UPPER(k), v + 1)`.', {
    ...overMap(mapOfPairs),
    takesRow: true,
  }),
];
