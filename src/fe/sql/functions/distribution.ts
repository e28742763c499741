/** Aggregates that describe how values are spread. */
import { invalid } from '../../../common/errors.ts';
import { arrayType, isPacked, mapType, simpleType, structType, type Type, typeName } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { kernelCall } from '../typing/build.ts';
import { castTo } from '../typing/cast.ts';
import { jsonValue } from '../typing/json-value.ts';
import { BIGINT, DOUBLE, INT, STRING } from '../typing/kinds.ts';
import { integerLiteral, stringLiteral } from '../typing/literals.ts';
import { nestedJson } from '../typing/nested.ts';
import { once } from '../typing/once.ts';
import { type AggregateDefinition, aggregate, type CallSite, constantNumber } from './definition.ts';
import { concatenate } from './string.ts';

const MAX_ENTRIES = 100_000;
const DEFAULT_BUCKETS: Scalar = integerLiteral(128);

function frequencies(name: string, site: CallSite, value: Scalar, most: Scalar, typeOf: (of: Type) => Type): Scalar {
  if (isPacked(value.type)) throw invalid(`${site.call.name.toUpperCase()} does not take ${typeName(value.type)}`);
  const isTiny = value.type.kind === 'BOOLEAN' || value.type.kind === 'NULL';
  const counted = isTiny ? castTo(value, simpleType('TINYINT')) : jsonValue(value);
  const count = integerLiteral(constantNumber(most, 'The number of entries', 1, MAX_ENTRIES));
  return site.accumulate({ name, type: typeOf(counted.type), args: [counted, count] });
}

const bucketsOf = (bound: Type): Type =>
  arrayType(structType(['lower', 'upper', 'ndv', 'count', 'pre_sum'], [bound, bound, BIGINT, BIGINT, BIGINT]));

function histogram(site: CallSite, value: Scalar, most = DEFAULT_BUCKETS): Scalar {
  const buckets = nestedJson(castTo(frequencies('histogram', site, value, most, bucketsOf), bucketsOf(STRING)));
  return once('histogram', [buckets], ([list]) => {
    const count = castTo(kernelCall('json_length', INT, list), STRING);
    return concatenate(stringLiteral('{"num_buckets":'), count, stringLiteral(',"buckets":'), list, stringLiteral('}'));
  });
}

function ofReals(name: string): AggregateDefinition['bind'] {
  // A regression is written with y first.
  return ({ accumulate }, ...args) => accumulate({ name, type: DOUBLE, args: args.reverse() });
}

export const DISTRIBUTION_FUNCTIONS: AggregateDefinition[] = [
  aggregate(
    'TOPN(any, integer[, integer])',
    'The n commonest values and their counts, as a JSON object. The counts are exact, so the third argument has no effect.',
    (site, value, most) => nestedJson(frequencies('topn', site, value, most, (key) => mapType(key, BIGINT))),
    [],
  ),
  aggregate(
    'TOPN_ARRAY(any, integer[, integer])',
    'Those values as an array.',
    (site, value, most) => frequencies('topn_array', site, value, most, arrayType),
    [],
  ),
  aggregate(
    'HISTOGRAM|HIST(any[, integer])',
    'Up to n buckets (128) of about equal count, as JSON. Each has `lower`, `upper`, `ndv`, `count` and `pre_sum`.',
    histogram,
    [],
  ),
  aggregate('SKEWNESS|SKEW|SKEW_POP(double)', 'The population skewness; NULL unless values vary.', ofReals('skewness')),
  aggregate('KURTOSIS|KURT|KURT_POP(double)', 'The population excess kurtosis, likewise.', ofReals('kurtosis')),
  aggregate(
    'REGR_SLOPE(double, double)',
    'The slope of the least-squares line for y and x; NULL unless x varies.',
    ofReals('regr_slope'),
  ),
  aggregate('REGR_INTERCEPT(double, double)', 'The y of that line where x is 0.', ofReals('regr_intercept')),
];
