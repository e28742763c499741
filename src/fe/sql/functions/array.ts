import { BulkheadError } from '../../../common/errors.ts';
import {
  arrayType,
  decimalType,
  elementType,
  isNested,
  MAX_DECIMAL_PRECISION,
  sameType,
  type Type,
  typeName,
} from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { arithmetic, quotient } from '../typing/arithmetic.ts';
import { asArray, keysOf, withElements } from '../typing/arrays.ts';
import { connect, kernelCall } from '../typing/build.ts';
import { castTo, tryCast } from '../typing/cast.ts';
import { asDate, asDateTime, commonType, toCommonType } from '../typing/coercion.ts';
import { compare } from '../typing/comparison.ts';
import { caseWhen } from '../typing/conditional.ts';
import { jsonValue } from '../typing/json-value.ts';
import {
  BIGINT,
  BOOLEAN,
  DOUBLE,
  hasDate,
  isExact,
  isNumeric,
  LARGEINT,
  STRING,
  wholeDigits,
} from '../typing/kinds.ts';
import { mapElements } from '../typing/lambda.ts';
import { FALSE, formatValue, integerLiteral, literal, NULL, TRUE } from '../typing/literals.ts';
import { makeArray, makeStruct } from '../typing/nested.ts';
import { once } from '../typing/once.ts';
import { sortKey } from '../typing/sort-key.ts';
import { constantNumber, constantText, kernel, type ScalarDefinition, scalar } from './definition.ts';
import { addInterval, unitLiteral } from './intervals.ts';

const bigint = (value: number): Scalar => literal(BIGINT, BigInt(value));
const [ZERO, ONE] = [bigint(0), bigint(1)];
const ALL = literal(BIGINT, 2n ** 31n);
const STRINGS = arrayType(STRING);

/** A kernel that gives an array of its first argument's type. */
const reshaped = (name: string, array: Scalar, ...args: Scalar[]): Scalar =>
  kernelCall(name, array.type, array, ...args);

export const sizeOf = (value: Scalar): Scalar =>
  kernelCall('array_size', BIGINT, value.type.kind === 'MAP' ? keysOf(value) : asArray(value));

/** Whether it is a constant number, or the text of one, that a numeric type holds unchanged. */
function holdsExactly(type: Type, value: Scalar): boolean {
  if (!isNumeric(type) || !(isNumeric(value.type) || value.type.kind === 'STRING')) return false;
  const digitsOf = (constant: Scalar): string | undefined =>
    constant.kind === 'literal' && constant.value !== null
      ? formatValue(constant.value, constant.type).replace(/(\.\d*[1-9])0+$|\.0+$/, '$1')
      : undefined;
  return digitsOf(value) !== undefined && digitsOf(value) === digitsOf(tryCast(value, type));
}

/** The array, and the value as an array of one, with one type. A constant gives way, so that no row is converted. */
function withOne(array: Scalar, given: Scalar): [Scalar, Scalar] {
  const [own, value] = [elementType(array.type), jsonValue(given)];
  const type = holdsExactly(own, value) ? own : commonType([{ kind: 'column', type: own, id: 0 }, value]);
  return [withElements(array, type), makeArray([castTo(value, type)])];
}

export const positionIn = (array: Scalar, value: Scalar): Scalar =>
  kernelCall('array_position', BIGINT, ...withOne(array, value));
export const contains = (array: Scalar, value: Scalar): Scalar => compare('>', positionIn(array, value), ZERO);
export const countEqual = (array: Scalar, value: Scalar): Scalar =>
  kernelCall('array_count_equal', BIGINT, ...withOne(array, value));
export const reversed = (array: Scalar): Scalar => reshaped('array_reverse', array);

const alike = (arrays: Scalar[]): [Scalar, ...Scalar[]] => toCommonType(arrays)[1] as [Scalar];
export const concatenated = (...arrays: Scalar[]): Scalar => reshaped('array_concat', ...alike(arrays));
const distinct = (array: Scalar): Scalar => reshaped('array_distinct', array);
const slice = (array: Scalar, offset: Scalar, length: Scalar = ALL): Scalar =>
  reshaped('array_slice', array, offset, length);

/** An array that orders as this one's elements do. */
const keysFor = (array: Scalar): Scalar => (isNested(elementType(array.type)) ? mapElements([array], sortKey) : array);

export const sortedBy = (array: Scalar, ...keys: Scalar[]): Scalar =>
  reshaped('array_sortby', array, ...keys.map(keysFor));

function sorted(array: Scalar, isDescending: boolean): Scalar {
  if (!isNested(elementType(array.type))) return reshaped('array_sort', array, isDescending ? TRUE : FALSE);
  const ascending = once('array_sort', [array], ([own]) => sortedBy(own, own));
  return isDescending ? reversed(ascending) : ascending;
}

function ofScalars(array: Scalar): Scalar {
  if (!isNested(elementType(array.type))) return array;
  throw new BulkheadError('INVALID', `Expected an ARRAY of plain values, but got ${typeName(array.type)}`);
}

function ofNumbers(array: Scalar): Scalar {
  const type = elementType(ofScalars(array).type);
  return isNumeric(type) ? array : withElements(array, type.kind === 'NULL' ? BIGINT : DOUBLE);
}

function extreme(name: string, array: Scalar): Scalar {
  const typed = elementType(ofScalars(array).type).kind === 'NULL' ? ofNumbers(array) : array;
  return kernelCall(name, elementType(typed.type), typed);
}

function totalType(array: Scalar): Type {
  const type = elementType(array.type);
  if (type.kind === 'DECIMAL') return decimalType(MAX_DECIMAL_PRECISION, type.scale);
  if (!isExact(type)) return DOUBLE;
  return sameType(type, BIGINT) || sameType(type, LARGEINT) ? LARGEINT : BIGINT;
}

const total = (array: Scalar): Scalar => kernelCall('array_sum', totalType(array), array);

function mean(array: Scalar): Scalar {
  const type = elementType(array.type);
  return once('array_avg', [array], ([own]) => {
    const count = arithmetic('SUBTRACT', sizeOf(own), countEqual(own, NULL));
    return type.kind === 'DECIMAL'
      ? quotient(total(own), count, wholeDigits(type))
      : arithmetic('DIVIDE', total(own), count);
  });
}

function running(name: string): (given: Scalar) => Scalar {
  return (given) => {
    const array = ofNumbers(given);
    return kernelCall(name, arrayType(totalType(array)), array, literal(totalType(array), null));
  };
}

const sequence = (start: Scalar, stop: Scalar, step: Scalar): Scalar =>
  kernelCall('array_generate', arrayType(BIGINT), start, stop, step);

function numberRange(...bounds: Scalar[]): Scalar {
  const args = bounds.map((value) => castTo(value, BIGINT)) as [Scalar, Scalar, Scalar];
  return once('array_range', args, ([start, end, step]) => {
    const isLegal = connect('AND', [compare('>=', start, ZERO), compare('>=', end, ZERO), compare('>', step, ZERO)]);
    return caseWhen([[isLegal, sequence(start, arithmetic('SUBTRACT', end, ONE), step)]]);
  });
}

function range(first: Scalar, second?: Scalar, step: Scalar = ONE, unit?: Scalar): Scalar {
  if (!second) return numberRange(ZERO, first, ONE);
  const isMoment = (value: Scalar): boolean =>
    hasDate(value.type) || (value.kind === 'literal' && /^\d+-\d+-/.test(String(value.value)));
  if (!isMoment(first) && !isMoment(second)) return numberRange(first, second, step);
  const unitName = unit ? constantText(unit, 'The unit') : 'day';
  return once('array_range', [asDate(first), asDate(second), step], ([start, end, stride]) => {
    const units = kernelCall('timestampdiff', BIGINT, asDateTime(start), asDateTime(end), unitLiteral(unitName));
    const counts = numberRange(ZERO, kernelCall('greatest', BIGINT, units, ZERO), stride);
    return mapElements([counts], (count) => addInterval(start, count as Scalar, unitName, '+'));
  });
}

function generate(first: Scalar, second?: Scalar, step?: Scalar): Scalar {
  if (second && step) return sequence(first, second, step);
  return once('array_generate', second ? [first, second] : [ONE, first], ([start, stop]) =>
    sequence(start, stop, caseWhen([[compare('>', start, stop), bigint(-1)]], ONE)),
  );
}

function repeated(value: Scalar, count: Scalar): Scalar {
  return reshaped('array_repeat', makeArray([value]), count);
}

function flattened(array: Scalar): Scalar {
  const type = elementType(array.type);
  return type.kind === 'ARRAY' ? flattened(kernelCall('array_flatten', type, array)) : array;
}

export const splitBy = (text: Scalar, delimiter: Scalar): Scalar =>
  kernelCall('split_by_string', STRINGS, text, delimiter);

/** In Regex::Groups. */
const MAX_GROUP = 9;

export const ARRAY_FUNCTIONS: ScalarDefinition[] = [
  scalar(
    'ARRAY_SIZE|SIZE|CARDINALITY|ARRAY_LENGTH(any)',
    'The number of elements of an ARRAY, or of keys of a MAP.',
    sizeOf,
  ),
  scalar('ARRAY_CONTAINS(array, any)', 'Whether an element equals the value. NULL finds a NULL.', contains),
  scalar('ARRAY_POSITION(array, any)', 'The place of the first such element, from 1, or 0.', positionIn),
  scalar('COUNTEQUAL(array, any)', 'The number of such elements.', countEqual),
  scalar(
    'ARRAY_CONTAINS_ALL|ARRAY_CONTAINS_SEQ(array, array)',
    "Whether the second array lies within the first, in order and unbroken, as in Doris. For StarRocks's test in any order, write `SIZE(ARRAY_EXCEPT(b, a)) = 0`.",
    (...arrays) => kernelCall('array_contains_run', BOOLEAN, ...alike(arrays)),
  ),
  scalar(
    'ARRAYS_OVERLAP(array, array)',
    'Whether they share an element that is not NULL. If not, and either holds a NULL, it is NULL.',
    (...arrays) => kernelCall('arrays_overlap', BOOLEAN, ...alike(arrays)),
  ),
  scalar(
    'ARRAY_SLICE(array, integer[, integer])',
    'The elements from a place, which is -1 for the last, up to a length.',
    slice,
  ),
  scalar('ARRAY_CONCAT(array, ...)', 'The arrays end to end.', concatenated),
  scalar('ARRAY_PUSHBACK|ARRAY_APPEND(array, any)', 'With a value, or a NULL, at the end.', (array, value) =>
    concatenated(...withOne(array, value)),
  ),
  scalar('ARRAY_PUSHFRONT(array, any)', 'With a value, or a NULL, at the start.', (array, value) =>
    concatenated(...withOne(array, value).reverse()),
  ),
  scalar('ARRAY_POPBACK(array)', 'Without the last element.', (array) =>
    once('array_popback', [array], ([own]) => slice(own, ONE, arithmetic('SUBTRACT', sizeOf(own), ONE))),
  ),
  scalar('ARRAY_POPFRONT(array)', 'Without the first element.', (array) => slice(array, bigint(2))),
  scalar('ARRAY_REMOVE(array, any)', 'Without the elements that equal the value. NULL removes NULLs.', (array, value) =>
    reshaped('array_remove', ...withOne(array, value)),
  ),
  scalar('ARRAY_COMPACT(array)', 'Without the elements that equal the one before.', (array) =>
    reshaped('array_compact', array),
  ),
  scalar('ARRAY_DISTINCT(array)', 'The first of each value, NULL included.', distinct),
  scalar('ARRAY_UNION(array, array, ...)', 'The distinct elements of any of them.', (...arrays) =>
    distinct(concatenated(...arrays)),
  ),
  {
    ...scalar('ARRAY_INTERSECT(array, array, ...)', 'The distinct elements of all of them.', (...arrays) =>
      distinct(alike(arrays).reduce((shared, other) => reshaped('array_shared', shared, other))),
    ),
    // Each wraps the last.
    maxArgs: 64,
  },
  scalar('ARRAY_EXCEPT(array, array)', 'The distinct elements of the first that the second lacks.', (...arrays) =>
    distinct(reshaped('array_unshared', ...alike(arrays))),
  ),
  scalar('ARRAY_SORT(array)', 'In ascending order, with NULLs first.', (array) => sorted(array, false)),
  scalar('ARRAY_REVERSE_SORT(array)', 'In descending order, with NULLs last.', (array) => sorted(array, true)),
  scalar('ARRAY_FLATTEN(array)', 'The innermost elements of arrays of arrays.', flattened),
  scalar('ARRAY_ZIP(array, ...)', 'A STRUCT for each place in arrays of one length.', (...arrays) =>
    mapElements(arrays, (...elements) =>
      makeStruct(
        elements.map((_, at) => `${at + 1}`),
        elements,
      ),
    ),
  ),
  scalar('ARRAY_MIN(array)', 'The least element that is not NULL.', (array) => extreme('array_min', array)),
  scalar('ARRAY_MAX(array)', 'The greatest element that is not NULL.', (array) => extreme('array_max', array)),
  scalar('ARRAY_SUM(array)', 'The total of the elements that are not NULL; NULL if there are none.', (array) =>
    total(ofNumbers(array)),
  ),
  scalar('ARRAY_AVG(array)', 'Their mean: a DOUBLE, except for DECIMALs.', (array) => mean(ofNumbers(array))),
  scalar('ARRAY_PRODUCT(array)', 'Their product, as a DOUBLE.', (array) =>
    kernelCall('array_product', DOUBLE, withElements(ofScalars(array), DOUBLE)),
  ),
  scalar(
    'ARRAY_CUM_SUM(array)',
    'The running totals, which are NULL until the first number.',
    running('array_cum_sum'),
  ),
  scalar('ARRAY_DIFFERENCE(array)', '0, and then each element less the one before.', running('array_difference')),
  scalar(
    'ARRAY_RANGE|SEQUENCE(any[, any[, interval]])',
    'From a start, or 0, up to but not including an end, by a step. NULL for a negative bound or a step below 1. Dates step by an `INTERVAL`, or a day, for the whole steps between them.',
    range,
  ),
  scalar(
    'ARRAY_GENERATE(integer[, integer[, integer]])',
    'From a start, or 1, up or down to an end that is included, by a step.',
    generate,
  ),
  scalar('ARRAY_ENUMERATE(array)', 'The places of its elements, from 1.', (array) => sequence(ONE, sizeOf(array), ONE)),
  scalar('ARRAY_REPEAT(any, integer)', 'A value, or NULL, so many times.', repeated),
  scalar('ARRAY_WITH_CONSTANT(integer, any)', 'The same, with the number first.', (count, value) =>
    repeated(value, count),
  ),
  scalar(
    'ARRAY_JOIN(array, string[, string])',
    'The elements as text, with a separator. NULLs are left out, or replaced by the third argument.',
    (array, ...rest) => kernelCall('array_join', STRING, withElements(ofScalars(array), STRING), ...rest),
  ),
  kernel(
    'SPLIT_BY_STRING|SPLIT(string, string)',
    "The pieces between the delimiters, or with `''` the characters.",
    STRINGS,
  ),
  scalar(
    'REGEXP_EXTRACT_ALL(string, string[, integer])',
    "A group of each match, by default the first; 0 is all of it. It is an ARRAY, as in StarRocks, where Doris gives an array's text.",
    (text, pattern, group = ONE) =>
      kernelCall(
        'regexp_extract_all',
        STRINGS,
        text,
        pattern,
        integerLiteral(constantNumber(group, 'The group', 0, MAX_GROUP)),
      ),
  ),
];
