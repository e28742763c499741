/** Aggregates that give an ARRAY or a MAP. Their kernels join those that the rows give. */
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { arrayType } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { sameScalar } from '../tree.ts';
import { isNull, not } from '../typing/build.ts';
import { castTo } from '../typing/cast.ts';
import { compare } from '../typing/comparison.ts';
import { caseWhen } from '../typing/conditional.ts';
import { BIGINT, DOUBLE } from '../typing/kinds.ts';
import { integerLiteral, literal, numberLiteral } from '../typing/literals.ts';
import { emptyValue, makeArray, makeMap } from '../typing/nested.ts';
import { once } from '../typing/once.ts';
import { sortKey } from '../typing/sort-key.ts';
import { type AggregateDefinition, aggregate, type CallSite, constantNumber } from './definition.ts';

const MOST_ELEMENTS = 2 ** 31 - 1;
/** Each is a call of its own, over a copy of the argument. */
const MAX_FRACTIONS = 128;

/** `piece` is an array that is made from `value`, or NULL. */
function collect(
  { accumulate, call, orderBy }: CallSite,
  value: Scalar,
  piece: Scalar,
  distinct: boolean,
  most?: Scalar,
): Scalar {
  const name = call.name.toUpperCase();
  if (call.separator !== undefined) throw invalid(`${name} does not take SEPARATOR`);
  if (distinct && !orderBy.every((key) => sameScalar(key.value, sortKey(value))))
    throw new BulkheadError('NOT_SUPPORTED', `Of distinct values, ${name} can be ordered only by its argument`);
  const limit = most ? constantNumber(most, `The size in ${name}`, -MOST_ELEMENTS, MOST_ELEMENTS) : -1;
  const args = [piece, literal(BIGINT, BigInt(limit < 0 ? MOST_ELEMENTS : limit))];
  return accumulate({ name: 'array_agg', type: piece.type, args, distinct });
}

const unlessNull = (value: Scalar): Scalar =>
  once('array', [value], ([own]) => caseWhen([[not(isNull(own)), makeArray([own])]]));

function percentiles({ accumulate, call }: CallSite, value: Scalar): Scalar {
  const [, written] = call.args;
  const items = written?.kind === 'call' && written.name === 'array' ? written.args : [];
  if (items.length === 0) throw invalid('PERCENTILE_ARRAY takes its fractions written out, as in [0.5, 0.99]');
  if (items.length > MAX_FRACTIONS) throw invalid(`PERCENTILE_ARRAY takes at most ${MAX_FRACTIONS} fractions`);
  const results = items.map((item) => {
    const given = item.kind === 'number' ? castTo(numberLiteral(item.text), DOUBLE) : literal(DOUBLE, null);
    const fraction = literal(DOUBLE, constantNumber(given, 'A percentile', 0, 1));
    return accumulate({ name: 'percentile', type: DOUBLE, args: [value, fraction] });
  });
  const count = accumulate({ name: 'count', type: BIGINT, args: [value] });
  return caseWhen([[compare('>', count, integerLiteral(0)), makeArray(results)]], emptyValue(arrayType(DOUBLE)));
}

export const COLLECTING_FUNCTIONS: AggregateDefinition[] = [
  aggregate(
    'ARRAY_AGG(any)',
    'The values, NULLs too; `[]` over no rows. Takes `ORDER BY`.',
    (site, value) => collect(site, value, makeArray([value]), site.call.distinct ?? false),
    ['distinct', 'ordered'],
  ),
  aggregate(
    'ARRAY_AGG_DISTINCT(any)',
    'ARRAY_AGG with DISTINCT.',
    (site, value) => collect(site, value, makeArray([value]), true),
    ['ordered'],
  ),
  aggregate(
    'COLLECT_LIST|GROUP_ARRAY(any[, integer])',
    'The values that are not NULL, up to a constant number of them. Takes `ORDER BY`.',
    (site, value, most?: Scalar) => collect(site, value, unlessNull(value), site.call.distinct ?? false, most),
    ['distinct', 'ordered'],
  ),
  aggregate(
    'COLLECT_SET|GROUP_UNIQ_ARRAY(any[, integer])',
    'The same, of the distinct values.',
    (site, value, most?: Scalar) => collect(site, value, unlessNull(value), true, most),
    ['distinct', 'ordered'],
  ),
  aggregate(
    'MAP_AGG(any, any)',
    'A MAP from each key that is not NULL to one of its values.',
    ({ accumulate }, key, value) => {
      const pair = once('map', [key, value], ([k, v]) => caseWhen([[not(isNull(k)), makeMap([k], [v])]]), [key]);
      return accumulate({ name: 'map_agg', type: pair.type, args: [pair] });
    },
    [],
  ),
  aggregate(
    'PERCENTILE_ARRAY(double, array)',
    `PERCENTILE at each of up to ${MAX_FRACTIONS} fractions, which are written out; \`[]\` over no values.`,
    percentiles,
    ['distinct'],
  ),
];
