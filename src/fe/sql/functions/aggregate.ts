import { decimalType, isPacked, isSketch, MAX_DECIMAL_PRECISION } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { isAddress } from '../typing/addresses.ts';
import { arithmetic, asReal, quotient, shownAt } from '../typing/arithmetic.ts';
import { isNull, not } from '../typing/build.ts';
import { castTo } from '../typing/cast.ts';
import { caseWhen, coalesce } from '../typing/conditional.ts';
import { MOST_KEPT_SCALE, wholeDigitsOf } from '../typing/decimal-types.ts';
import { isJson, JSON_TEXT } from '../typing/json-value.ts';
import { BIGINT, cappedDecimal, DOUBLE, isExact, isInteger, LARGEINT, STRING } from '../typing/kinds.ts';
import { integerLiteral, isNullLiteral, literal, stringLiteral } from '../typing/literals.ts';
import { unionOf } from '../typing/sketches.ts';
import { sortKey } from '../typing/sort-key.ts';
import { isRounded, unrounded } from '../typing/unrounded.ts';
import {
  type Accumulate,
  type AggregateDefinition,
  aggregate,
  type CallSite,
  constantNumber,
  constantText,
} from './definition.ts';
import { asJson } from './json.ts';
import { concatenate } from './string.ts';
import { joinRows } from './string-aggregate.ts';

/** A function that is the aggregate of this name, and has its first argument's type. */
function native(signature: string, summary: string, name: string): AggregateDefinition {
  return aggregate(signature, summary, ({ accumulate }, ...args) =>
    accumulate({ name, args, type: (args[0] as Scalar).type }),
  );
}

function count(accumulate: Accumulate, value?: Scalar, distinct?: boolean): Scalar {
  return accumulate({ name: 'count', type: BIGINT, args: value ? [value] : [], distinct });
}

function sum(accumulate: Accumulate, value: Scalar): Scalar {
  if (isRounded(value)) {
    const scale = Math.min(unrounded(value).type.scale, Math.max(value.type.scale, MOST_KEPT_SCALE));
    const term = castTo(unrounded(value), cappedDecimal(wholeDigitsOf(value) + 1, scale));
    return shownAt(value.type.scale, sum(accumulate, term));
  }
  const exactType = isInteger(value.type) ? LARGEINT : decimalType(MAX_DECIMAL_PRECISION, value.type.scale);
  return accumulate({ name: 'sum', type: isExact(value.type) ? exactType : DOUBLE, args: [value] });
}

function average({ accumulate }: CallSite, value: Scalar): Scalar {
  const [total, values] = [sum(accumulate, value), count(accumulate, value)];
  if (value.type.kind !== 'DECIMAL') return arithmetic('DIVIDE', total, values);
  return quotient(total, values, wholeDigitsOf(value));
}

function spread(signature: string, summary: string, name: string): AggregateDefinition {
  return aggregate(signature, summary, ({ accumulate }, value) =>
    accumulate({ name, args: [asReal(value)], type: DOUBLE }),
  );
}

/** As in Doris, that of a BITMAP or an HLL counts what is in them. */
function countDistinct(accumulate: Accumulate, value: Scalar): Scalar {
  if (!isSketch(value.type)) return count(accumulate, value, true);
  return accumulate({ name: unionOf(value.type), type: BIGINT, args: [value], distinct: false });
}

function distinctSum(accumulate: Accumulate, value: Scalar): Scalar {
  return sum((accumulation) => accumulate({ ...accumulation, distinct: true }), value);
}

function countRows({ accumulate, call }: CallSite, ...values: Scalar[]): Scalar {
  const [first] = values;
  if (!first || (values.length === 1 && first.kind === 'literal' && !isNullLiteral(first) && !call.distinct)) {
    return count(accumulate, undefined, false);
  }
  if (call.distinct && values.length === 1) return countDistinct(accumulate, first);
  return accumulate({ name: 'count', type: BIGINT, args: values });
}

function extremeBy(name: 'min' | 'max'): AggregateDefinition['bind'] {
  return ({ accumulate }, value, key) =>
    accumulate({ name: `${name}_by`, type: value.type, args: [value, sortKey(key)], distinct: false });
}

function extreme(name: 'min' | 'max'): AggregateDefinition['bind'] {
  return (site, value) => {
    if (isJson(value.type) || isAddress(value.type) || isPacked(value.type)) return extremeBy(name)(site, value, value);
    return site.accumulate({ name, type: value.type, args: [value], distinct: false });
  };
}

function percentile(name: string): AggregateDefinition['bind'] {
  return ({ accumulate }, value, fraction = literal(DOUBLE, 0.5)) => {
    const args = [value, literal(DOUBLE, constantNumber(fraction, 'A percentile', 0, 1))];
    return accumulate({ name, type: DOUBLE, args });
  };
}

function enclosed(open: string, items: Scalar, close: string): Scalar {
  return { ...concatenate(stringLiteral(open), items, stringLiteral(close)), type: JSON_TEXT };
}

const MAX_GROUPING_ARGUMENTS = 63;

export const AGGREGATE_FUNCTIONS: AggregateDefinition[] = [
  aggregate('COUNT([any, ...])', 'Rows in which no argument is NULL; `COUNT(*)` counts all.', countRows),
  aggregate(
    'COUNT_IF(boolean)',
    'Rows for which the condition holds.',
    ({ accumulate }, test) => count(accumulate, caseWhen([[test, integerLiteral(1)]])),
    [],
  ),
  aggregate('MULTI_DISTINCT_COUNT(any)', 'The number of distinct values.', ({ accumulate }, value) =>
    countDistinct(accumulate, value),
  ),
  aggregate(
    'APPROX_COUNT_DISTINCT|NDV(any)',
    'The number of distinct values: exact up to 1,024, and then an estimate with a standard error of 0.8%.',
    ({ accumulate }, value) =>
      isSketch(value.type)
        ? countDistinct(accumulate, value)
        : accumulate({ name: 'approx_count_distinct', type: BIGINT, args: [value], distinct: false }),
  ),
  aggregate(
    'SUM(number)',
    'The total: LARGEINT for integers, DECIMAL(38, s) for DECIMALs, NULL over no values.',
    ({ accumulate }, value) => sum(accumulate, value),
  ),
  aggregate('SUM0(number)', 'SUM, but 0 over no values.', ({ accumulate }, value) =>
    coalesce(sum(accumulate, value), integerLiteral(0)),
  ),
  aggregate('MULTI_DISTINCT_SUM(number)', 'The total of the distinct values.', ({ accumulate }, value) =>
    distinctSum(accumulate, value),
  ),
  aggregate('AVG(number)', 'SUM divided by COUNT: a DOUBLE, except for DECIMALs.', average),
  aggregate(
    'AVG_WEIGHTED(double, double)',
    'The mean of the first argument, weighted by the second.',
    ({ accumulate }, value, weight) => {
      const usedWeight = caseWhen([[not(isNull(value)), weight]]);
      return arithmetic('DIVIDE', sum(accumulate, arithmetic('MULTIPLY', value, weight)), sum(accumulate, usedWeight));
    },
    [],
  ),
  aggregate('MIN(any)', 'The least value.', extreme('min')),
  aggregate('MAX(any)', 'The greatest value.', extreme('max')),
  aggregate('ANY_VALUE(any)', 'One of the values.', ({ accumulate }, value) =>
    accumulate({ name: 'min', type: value.type, args: [value], distinct: false }),
  ),
  aggregate('MIN_BY(any, any)', 'The first argument in the row where the second is least.', extremeBy('min')),
  aggregate('MAX_BY(any, any)', 'The first argument in the row where the second is greatest.', extremeBy('max')),
  aggregate(
    'GROUP_CONCAT(any, ...)',
    'Joins values with commas, or with the `SEPARATOR`. Takes `ORDER BY`. As in Doris, a constant second of two arguments is the separator.',
    (site, ...values) => {
      const { call } = site;
      const given =
        values.length === 2 && call.separator === undefined && values[1]?.kind === 'literal' ? values.pop() : undefined;
      const separator = given ? constantText(castTo(given, STRING), 'The separator') : (call.separator ?? ',');
      const text = concatenate(...values.map((value) => castTo(value, STRING)));
      return joinRows(site, values, text, separator, site.context.groupConcatMaxBytes);
    },
    ['distinct', 'ordered'],
  ),
  spread('STDDEV|STDDEV_POP|STD(number)', 'The population standard deviation.', 'stddev_pop'),
  spread('STDDEV_SAMP(number)', 'The sample standard deviation.', 'stddev_samp'),
  spread('VARIANCE|VAR_POP|VARIANCE_POP(number)', 'The population variance.', 'var_pop'),
  spread('VAR_SAMP|VARIANCE_SAMP(number)', 'The sample variance.', 'var_samp'),
  native('COVAR_POP|COVAR(double, double)', 'The population covariance.', 'covar_pop'),
  native('COVAR_SAMP(double, double)', 'The sample covariance.', 'covar_samp'),
  native('CORR(double, double)', "Pearson's correlation coefficient; NULL unless both vary.", 'corr'),
  aggregate('MEDIAN(double)', 'The middle value, or the mean of the middle two.', percentile('percentile')),
  aggregate(
    'PERCENTILE|PERCENTILE_CONT(double, double)',
    'The interpolated value at a constant fraction from 0 to 1.',
    percentile('percentile'),
  ),
  aggregate(
    'PERCENTILE_APPROX(double, double[, double])',
    'PERCENTILE: exact up to 8,192 values, and then an estimate that is typically within 0.1% of the rank. The third argument, a compression, is a hint and has no effect.',
    percentile('percentile_approx'),
  ),
  native('GROUP_BIT_AND(integer)', 'The bits set in every value; NULL over no values.', 'bit_and'),
  native('GROUP_BIT_OR(integer)', 'The bits set in any value; NULL over no values.', 'bit_or'),
  native('GROUP_BIT_XOR(integer)', 'The bits set in an odd number of values; NULL over no values.', 'bit_xor'),
  ...(['and', 'or', 'xor'] as const).map((op) =>
    aggregate(
      `BIT_${op.toUpperCase()}(integer)`,
      `GROUP_BIT_${op.toUpperCase()}, but ${op === 'and' ? -1 : 0} over no values.`,
      ({ accumulate }, value) =>
        coalesce(
          accumulate({ name: `bit_${op}`, type: BIGINT, args: [value] }),
          literal(BIGINT, op === 'and' ? -1n : 0n),
        ),
    ),
  ),
  aggregate('BOOL_AND(boolean)', 'Whether every value is true.', extreme('min')),
  aggregate('BOOL_OR(boolean)', 'Whether any value is true.', extreme('max')),
  aggregate(
    'JSON_ARRAYAGG(any)',
    'The values as a JSON array. Takes `ORDER BY`.',
    (site, value) => enclosed('[', joinRows(site, [value], asJson(value), ','), ']'),
    ['distinct', 'ordered'],
  ),
  aggregate(
    'JSON_OBJECTAGG(string, any)',
    'The pairs as a JSON object.',
    (site, key, value) => {
      const pair = concatenate(asJson({ ...key, type: STRING }), stringLiteral(':'), asJson(value));
      return enclosed('{', joinRows(site, [], caseWhen([[not(isNull(key)), pair]]), ','), '}');
    },
    [],
  ),
  {
    ...aggregate(
      'GROUPING|GROUPING_ID(any, ...)',
      'A bit for each key, set where the grouping set leaves it out. The last key is the lowest bit.',
      ({ accumulate }, ...args) => accumulate({ name: 'grouping', type: BIGINT, args }),
      [],
    ),
    maxArgs: MAX_GROUPING_ARGUMENTS,
  },
];
