import { arrayType, elementType } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { arithmetic } from '../typing/arithmetic.ts';
import { and, kernelCall, operator } from '../typing/build.ts';
import { castTo } from '../typing/cast.ts';
import { compare } from '../typing/comparison.ts';
import { caseWhen, coalesce } from '../typing/conditional.ts';
import { BIGINT, BINARY, BITMAP, BOOLEAN, isInteger, LARGEINT, STRING } from '../typing/kinds.ts';
import { integerLiteral, literal } from '../typing/literals.ts';
import { once } from '../typing/once.ts';
import { emptySketch } from '../typing/sketches.ts';
import { type Accumulate, aggregate, type Definition, kernel, scalar } from './definition.ts';
import { bytesOfBase64 } from './encoding.ts';

const EMPTY = emptySketch(BITMAP);
const ZERO = integerLiteral(0);
const PAST_ALL = literal(LARGEINT, 2n ** 64n);

const isCall = (value: Scalar | undefined, name: string): value is Scalar & { kind: 'function' } =>
  value?.kind === 'function' && value.name === name;

function contains(bitmap: Scalar, value: Scalar): Scalar {
  const has = (set: Scalar, number: Scalar): Scalar =>
    kernelCall('bitmap_contains', BOOLEAN, set, castTo(number, LARGEINT));
  if (isInteger(value.type)) return has(bitmap, value);
  // A fraction must not be rounded to a member.
  return once('bitmap_contains', [bitmap, value], ([set, number]) =>
    and(has(set, number), compare('=', number, castTo(number, LARGEINT))),
  );
}

const asMember = (value: Scalar): Scalar => (isInteger(value.type) ? value : castTo(value, STRING));
const toBitmap = (value: Scalar): Scalar =>
  kernelCall('to_bitmap', BITMAP, kernelCall('bitmap_of', BITMAP, asMember(value)));

const sizeOf = (bitmap: Scalar): Scalar => kernelCall('bitmap_count', BIGINT, bitmap);

export const bitmapToArray = (bitmap: Scalar): Scalar =>
  kernelCall('bitmap_to_array', arrayType(BIGINT), castTo(bitmap, BITMAP));

/** A union takes integers too, which saves making a bitmap of each. */
function unionInput(bitmap: Scalar): Scalar {
  const [single] = isCall(bitmap, 'to_bitmap') ? bitmap.args : [];
  const [member] = isCall(single, 'bitmap_of') ? single.args : [];
  return member && isInteger(member.type) && member.type.kind !== 'LARGEINT' ? castTo(member, BIGINT) : bitmap;
}

function union(accumulate: Accumulate, input: Scalar, type = BITMAP): Scalar {
  return accumulate({ name: 'bitmap_union', type, args: [input], distinct: false });
}

function combined(operation: string, bitmaps: Scalar[]): Scalar {
  return bitmaps.length === 1 ? (bitmaps[0] as Scalar) : kernelCall(`bitmap_${operation}`, BITMAP, ...bitmaps);
}

/** The last step makes no bitmap. */
function combinedCount(operation: string, bitmaps: Scalar[]): Scalar {
  const given = operation === 'or' ? bitmaps.map((bitmap) => coalesce(bitmap, EMPTY)) : bitmaps;
  const last = given.at(-1) as Scalar;
  if (given.length === 1) return sizeOf(last);
  return kernelCall(`bitmap_${operation}_count`, BIGINT, combined(operation, given.slice(0, -1)), last);
}

function operation(name: string, signature: string, summary: string): Definition[] {
  const [names, parameters] = signature.split('(') as [string, string];
  const [first] = names.split('|');
  return [
    scalar(signature, summary, (...bitmaps) => combined(name, bitmaps)),
    scalar(`${names.replace(/\w+/g, '$&_COUNT')}(${parameters}`, `The size of ${first}.`, (...bitmaps) =>
      combinedCount(name, bitmaps),
    ),
  ];
}

function unionsByValue(accumulate: Accumulate, [bitmap, subject, ...values]: Scalar[]): Scalar[] {
  return values.map((value) =>
    union(accumulate, caseWhen([[compare('=', subject as Scalar, value), unionInput(bitmap as Scalar)]])),
  );
}

/** Of the members from `least` up to `end`, skips some and keeps so many of the rest. */
function subset(bitmap: Scalar, ...bounds: [least: Scalar, end: Scalar, skipped: Scalar, kept: Scalar]): Scalar {
  return kernelCall('bitmap_subset', BITMAP, bitmap, ...bounds.map((bound) => castTo(bound, LARGEINT)));
}

function slice(bitmap: Scalar, offset: Scalar, count: Scalar): Scalar {
  const skipped = caseWhen([[compare('<', offset, ZERO), arithmetic('ADD', sizeOf(bitmap), offset)]], offset);
  return subset(bitmap, ZERO, PAST_ALL, skipped, count);
}

export const BITMAP_FUNCTIONS: Definition[] = [
  scalar(
    'TO_BITMAP(any)',
    'The set of one integer from 0 to 2^64 - 1. Any other value, or NULL, gives the empty set.',
    toBitmap,
  ),
  scalar('BITMAP_HASH(bytes)', 'The set of a 32-bit hash. Among millions of values, some collide.', (bytes) =>
    toBitmap(kernelCall('bitmap_hash', BIGINT, bytes)),
  ),
  scalar('BITMAP_HASH64(bytes)', 'The set of a 64-bit hash.', (bytes) =>
    toBitmap(kernelCall('bitmap_hash64', LARGEINT, bytes)),
  ),
  scalar('BITMAP_EMPTY()', 'The empty set.', () => EMPTY),
  kernel('BITMAP_FROM_STRING(string)', 'The set of a list such as `1,2,3`, or NULL.', BITMAP),
  scalar(
    'BITMAP_FROM_ARRAY|ARRAY_TO_BITMAP(any)',
    'The set of an array; NULL if it holds NULL or a negative.',
    (list) => {
      const holdsIntegers = list.type.kind === 'ARRAY' && isInteger(elementType(list.type));
      return kernelCall('bitmap_from_array', BITMAP, holdsIntegers ? list : castTo(list, arrayType(LARGEINT)));
    },
  ),
  scalar('BITMAP_FROM_BASE64|BASE64_TO_BITMAP(string)', 'The set that BITMAP_TO_BASE64 wrote, or NULL.', (text) =>
    kernelCall('bitmap_from_bytes', BITMAP, bytesOfBase64(text)),
  ),
  kernel('BITMAP_FROM_BINARY(bytes)', 'The set that BITMAP_TO_BINARY wrote, or NULL.', BITMAP, 'bitmap_from_bytes'),
  kernel('BITMAP_TO_STRING(bitmap)', 'The members in order, with commas between.', STRING),
  scalar('BITMAP_TO_ARRAY(bitmap)', 'The members in order, as an ARRAY<BIGINT>.', bitmapToArray),
  kernel('BITMAP_TO_BASE64(bitmap)', 'Its [bytes](bitmaps.md#stored-forms) in Base64.', STRING, 'sketch_to_base64'),
  scalar('BITMAP_TO_BINARY(bitmap)', 'Its bytes.', (bitmap) => operator('CAST', BINARY, bitmap)),
  scalar('BITMAP_COUNT(bitmap)', 'The number of members; 0 for NULL.', sizeOf),
  kernel('BITMAP_MIN(bitmap)', 'The least member, or NULL.', LARGEINT),
  kernel('BITMAP_MAX(bitmap)', 'The greatest member, or NULL.', LARGEINT),
  scalar('BITMAP_CONTAINS(bitmap, number)', 'Whether the integer is a member.', contains),
  scalar('BITMAP_HAS_ANY(bitmap, bitmap)', 'Whether they share a member.', (left, right) =>
    compare('>', combinedCount('and', [left, right]), ZERO),
  ),
  scalar('BITMAP_HAS_ALL(bitmap, bitmap)', 'Whether the first has all of the second.', (left, right) =>
    compare('=', combinedCount('and_not', [right, left]), ZERO),
  ),
  ...operation('and', 'BITMAP_AND(bitmap, bitmap, ...)', 'What all of them have.'),
  ...operation('or', 'BITMAP_OR(bitmap, bitmap, ...)', 'What any of them has. It skips NULLs.'),
  ...operation('xor', 'BITMAP_XOR(bitmap, bitmap, ...)', 'What an odd number of them have.'),
  ...operation('and_not', 'BITMAP_AND_NOT|BITMAP_ANDNOT|BITMAP_NOT(bitmap, bitmap)', 'What only the first has.'),
  scalar('BITMAP_REMOVE(bitmap, any)', 'Without that member.', (bitmap, value) =>
    combined('and_not', [bitmap, toBitmap(value)]),
  ),
  scalar(
    'BITMAP_SUBSET_IN_RANGE(bitmap, number, number)',
    'The members from the first bound up to, but not including, the second.',
    (bitmap, least, end) => subset(bitmap, least, end, ZERO, PAST_ALL),
  ),
  scalar('BITMAP_SUBSET_LIMIT(bitmap, number, integer)', 'Up to n members, from a value on.', (bitmap, least, count) =>
    subset(bitmap, least, PAST_ALL, ZERO, count),
  ),
  scalar(
    'SUB_BITMAP(bitmap, integer, integer)',
    'Up to n members from a place, where 0 is the first and -1 the last.',
    (bitmap, offset, count) => once('sub_bitmap', [bitmap, offset, count], (args) => slice(...args)),
  ),
  aggregate(
    'BITMAP_UNION(bitmap)',
    'An aggregate: what any row has. Over no values it is the empty set.',
    ({ accumulate }, bitmap) => union(accumulate, unionInput(bitmap)),
  ),
  aggregate(
    'BITMAP_UNION_COUNT|ORTHOGONAL_BITMAP_UNION_COUNT(bitmap)',
    'An aggregate: the size of BITMAP_UNION. `COUNT(DISTINCT bitmap)` is the same.',
    ({ accumulate }, bitmap) => union(accumulate, unionInput(bitmap), BIGINT),
  ),
  aggregate('BITMAP_AGG(any)', 'An aggregate: BITMAP_UNION of TO_BITMAP.', ({ accumulate }, value) =>
    union(accumulate, unionInput(toBitmap(value))),
  ),
  aggregate('BITMAP_UNION_INT(integer)', 'An aggregate: the number of distinct integers.', ({ accumulate }, value) =>
    accumulate({ name: 'count', type: BIGINT, args: [value], distinct: true }),
  ),
  aggregate('BITMAP_INTERSECT(bitmap)', 'An aggregate: what every row has.', ({ accumulate }, bitmap) =>
    accumulate({ name: 'bitmap_intersect', type: BITMAP, args: [bitmap], distinct: false }),
  ),
  aggregate(
    'ORTHOGONAL_BITMAP_INTERSECT(bitmap, any, any, ...)',
    'An aggregate: for each later argument, the union of the rows whose second argument equals it; then what all those have.',
    ({ accumulate }, ...args) => combined('and', unionsByValue(accumulate, args)),
  ),
  aggregate(
    'INTERSECT_COUNT|ORTHOGONAL_BITMAP_INTERSECT_COUNT(bitmap, any, any, ...)',
    'An aggregate: the size of that.',
    ({ accumulate }, ...args) => combinedCount('and', unionsByValue(accumulate, args)),
  ),
];
