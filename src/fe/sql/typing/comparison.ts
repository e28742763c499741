import { BulkheadError } from '../../../common/errors.ts';
import { isNested, MAX_DECIMAL_PRECISION, type Type } from '../../../common/types.ts';
import type { Comparison } from '../ast.ts';
import type { ExpressionContext } from '../bind-context.ts';
import { inPackedList } from '../packed-list.ts';
import type { Operator, Scalar } from '../relation.ts';
import { checkNesting } from '../syntax.ts';
import { addressesAsKeys, asAddress, isAddress } from './addresses.ts';
import { and, connect, isNull, not, operator } from './build.ts';
import { MICROS_PER_DAY } from './calendar.ts';
import { castTo } from './cast.ts';
import { alignScales, asDate, asDateTime, asNumber, asTime, toCommonType } from './coercion.ts';
import { besideFloat } from './floats.ts';
import { isBareJson, isJson, jsonValue, truthAsDigit } from './json-value.ts';
import {
  BINARY,
  BOOLEAN,
  cappedDecimal,
  DATE,
  DOUBLE,
  DOUBLE_DIGITS,
  digitCount,
  fits,
  floorDivide,
  hasDate,
  INT,
  isExact,
  isFloating,
  isNumeric,
  isText,
  powerOfTen,
  STRING,
  wholeDigits,
} from './kinds.ts';
import type { Literal } from './literals.ts';
import {
  exactLiteral,
  exactValue,
  FALSE,
  formatValue,
  isNullLiteral,
  literal,
  numberLiteral,
  TRUE,
  textValue,
} from './literals.ts';
import { numberKey, numberParts } from './number-key.ts';
import { once } from './once.ts';
import { checkComparable, sortKey } from './sort-key.ts';
import { parseReal } from './text-value.ts';
import { isRounded, unrounded } from './unrounded.ts';
import { clamped, outgrows, outOfRange } from './wide-decimals.ts';
import { inSessionZoneBesideDates, type Zoned } from './zoned-text.ts';

type Ordering = Exclude<Comparison, '<=>'>;

const OPERATORS: Record<Ordering, Operator> = {
  '=': 'EQUAL',
  '<>': 'NOT_EQUAL',
  '<': 'LESS',
  '<=': 'LESS_EQUAL',
  '>': 'GREATER',
  '>=': 'GREATER_EQUAL',
};

const MIRRORED: Record<Ordering, Ordering> = { '=': '=', '<>': '<>', '<': '>', '<=': '>=', '>': '<', '>=': '<=' };

const hasNested = (values: Scalar[]): boolean => values.some(({ type }) => isNested(type));

/** A literal ends up on the right, in the other operand's own type wherever that keeps the meaning. */
export function compare(op: Comparison, left: Scalar, right: Scalar): Scalar {
  if (op === '<=>') return nullSafeEqual(left, right);
  if (left.kind === 'literal' && right.kind !== 'literal') return compare(MIRRORED[op], right, left);
  if ((op === '=' || op === '<>') && hasNested([left, right])) {
    return operator(OPERATORS[op], BOOLEAN, ...toCommonType([left, right])[1]);
  }
  // As text, an address can be sought.
  if (op === '=' && isAddress(left.type) && right.kind === 'literal' && right.type.kind === 'STRING') {
    return operator('EQUAL', BOOLEAN, left, asAddress(right, left.type));
  }
  const [a, b] = toComparable(withAllDigits([left, exactIfWhole(right, left)])) as [Scalar, Scalar];
  if ((op === '=' || op === '<>') && fallsBetween(a, b)) return op === '=' ? between(a, b, b) : not(between(a, b, b));
  const bound = inTypeOf(a, b, op);
  if (bound) return operator(OPERATORS[op], BOOLEAN, a, bound);
  if (outgrows(a, b)) return compareOutgrown(op, a, b);
  if (outgrows(b, a)) return compareOutgrown(MIRRORED[op], b, a);
  return operator(OPERATORS[op], BOOLEAN, ...makeAlike([a, b]));
}

/** For operands as a user wrote them, where text beside a date may state a time zone. */
export function compareInZone(op: Comparison, left: Scalar, right: Scalar, context: Zoned): Scalar {
  return compare(op, ...inSessionZoneBesideDates([left, right], context));
}

/** As `fine` may be the value that `coarse` is clamped to, a tie is looked at again. `=` can still be a join's key. */
function compareOutgrown(op: Ordering, coarse: Scalar, fine: Scalar): Scalar {
  const test = (how: Ordering, a: Scalar, b: Scalar): Scalar => operator(OPERATORS[how], BOOLEAN, clamped(a, b), b);
  if (fine.type.precision < MAX_DECIMAL_PRECISION) return test(op, coarse, fine);
  return once('compare', [coarse, fine], ([a, b]) => {
    const tied = and(connect('OR', outOfRange(a, b)), test('=', a, b));
    if (op === '=') return and(test(op, a, b), not(tied));
    return operator('CASE', BOOLEAN, tied, operator(OPERATORS[op], BOOLEAN, a, literal(a.type, 0n)), test(op, a, b));
  });
}

function nullSafeEqual(left: Scalar, right: Scalar): Scalar {
  if (isNullLiteral(left)) return isNull(right);
  if (isNullLiteral(right)) return isNull(left);
  if (left.kind === 'literal' || right.kind === 'literal') {
    return operator('COALESCE', BOOLEAN, compare('=', left, right), FALSE);
  }
  const operands = withAllDigits([left, right]);
  const equal = compare('=', left, right);
  const keepsNulls = isText(left.type) === isText(right.type);
  if (keepsNulls && equal.kind === 'operator' && equal.op === 'EQUAL') return { ...equal, op: 'NULL_SAFE_EQUAL' };
  const build = (args: Scalar[]): Scalar =>
    operator('COALESCE', BOOLEAN, compare('=', ...(args as [Scalar, Scalar])), and(...args.map(isNull)));
  // Text that spells no number or date is converted to NULL, but is not NULL.
  return once('<=>', keepsNulls ? toComparable(operands) : operands, build);
}

/** Converts values so that the greatest or least can be chosen: they come back alike. */
export function comparable(values: Scalar[]): Scalar[] {
  const family = toFamily(values.map(jsonValue));
  const areNumbers = family.some(({ type }) => isNumeric(type));
  return areNumbers ? family.map(asNumber) : makeAlike(family);
}

/** Makes alike two values that are only compared, and so need not survive whole. */
export function comparablePair(left: Scalar, right: Scalar): Scalar[] {
  const [a, b] = toComparable([left, right]) as [Scalar, Scalar];
  const held = (value: Scalar, other: Scalar): Scalar =>
    outgrows(value, other) && other.type.precision < MAX_DECIMAL_PRECISION ? clamped(value, other) : value;
  // A restated constant suits only a FLOAT that is left as it is.
  return isFloating(a.type) || isFloating(b.type) ? toCommonType([a, b])[1] : makeAlike([held(a, b), held(b, a)]);
}

/** A column that has just a quotient's scale may hold one, as in `HAVING AVG(x) = (SELECT MAX(mean) ...)`, and must equal it. */
function withAllDigits(values: Scalar[]): Scalar[] {
  if (!values.some(isRounded)) return values;
  const others = values.filter((value) => !isRounded(value) && value.kind !== 'literal');
  return values.map((value) => (others.some(({ type }) => type.scale === value.type.scale) ? value : unrounded(value)));
}

/** Brings values into one family: text, dates, times or numbers. Text that no number can stand for stays among numbers. */
function toFamily(values: Scalar[]): Scalar[] {
  const types = values.map((value) => value.type).filter((type) => type.kind !== 'NULL');
  for (const type of types) checkComparable(type);
  const [first = INT] = types;
  const besideBoolean = types.some((type) => type.kind === 'BOOLEAN');
  let convert = (value: Scalar): Scalar => asComparedNumber(value, besideBoolean);
  if (types.every(isText)) {
    const type = types.some((candidate) => candidate.kind === 'BINARY') ? BINARY : first;
    convert = (value) => castTo(value, type);
  } else if (types.some(hasDate)) convert = (value) => checked(value, asDate(value), 'DATETIME');
  else if (types.some((type) => type.kind === 'TIME')) convert = (value) => checked(value, asTime(value), 'TIME');
  const converted = values.map((value) => (value.type.kind === 'NULL' ? value : convert(value)));
  const known = converted.find((value) => value.type.kind !== 'NULL')?.type ?? INT;
  return converted.map((value) => (value.type.kind === 'NULL' ? castTo(value, known) : value));
}

const fitsDouble = (type: Type): boolean =>
  isFloating(type) || (isExact(type) && wholeDigits(type) + type.scale <= DOUBLE_DIGITS);

/** The same for values that are only compared, and so may become keys. */
function toComparable(values: Scalar[]): Scalar[] {
  if (values.some(({ type }) => isAddress(type))) return toComparable(addressesAsKeys(values));
  const bare = values.filter(({ type }) => isBareJson(type));
  if (values.every(({ type }) => isJson(type)) && bare.length % values.length === 0) return values.map(sortKey);
  // A VARIANT's numbers are no finer than a DOUBLE, which is far quicker to compare than a key.
  if (bare.length > 0 && values.every((value) => bare.includes(value) || fitsDouble(value.type))) {
    return values.map((value) => (bare.includes(value) ? castTo(value, DOUBLE) : value));
  }
  if (hasNested(values)) return toCommonType(values)[1].map(sortKey);
  const besideNumber = values.some(({ type }) => isNumeric(type));
  const plain = (value: Scalar): Scalar =>
    besideNumber && isJson(value.type) ? truthAsDigit(jsonValue(value)) : jsonValue(value);
  const family = toFamily(values.map(plain));
  if (!besideNumber || !family.some(({ type }) => isText(type))) return family;
  return family.some(({ type }) => isFloating(type)) ? family.map(asNumber) : family.map(numberKey);
}

const NOT_FINITE = /^\s*(?:[+-]?inf(?:inity)?|nan)\s*$/i;

/** A quoted number is read exactly, so that `id = '9007199254740993'` finds just that id. */
function asComparedNumber(value: Scalar, besideBoolean: boolean): Scalar {
  if (value.kind !== 'literal' && isText(value.type)) {
    const text = castTo(value, STRING);
    return besideBoolean ? truthAsDigit(text) : text;
  }
  const text = textValue(value);
  if (text === undefined) return asNumber(value);
  if (besideBoolean && /^(?:true|false)$/i.test(text)) return /true/i.test(text) ? TRUE : FALSE;
  if (NOT_FINITE.test(text)) return literal(DOUBLE, parseReal(text.trim()));
  const parts = numberParts(text);
  if (!parts) throw new BulkheadError('BAD_VALUE', `Incorrect number value: '${text.slice(0, 40)}'`);
  const { negative, digits, point } = parts;
  if (Math.max(digits.length, Math.abs(point)) > MAX_DECIMAL_PRECISION + 1) return value;
  const unscaled = BigInt(digits.padEnd(point, '0')) * (negative ? -1n : 1n);
  return exactLiteral(unscaled, Math.max(0, digits.length - point)) ?? value;
}

/**
 * JavaScript's drivers send every number as a DOUBLE, and `id = ?` must still prune. The meaning is the same, as integers
 * keep their order when they become DOUBLEs, and decimals of up to 15 digits stay distinct too.
 */
function exactIfWhole(bound: Scalar, { type }: Scalar): Scalar {
  const isWhole = bound.kind === 'literal' && Number.isSafeInteger(bound.value);
  const isAlike = isExact(type) && (type.scale === 0 || type.precision <= DOUBLE_DIGITS);
  return isWhole && isAlike ? numberLiteral(String(bound.value)) : bound;
}

function checked(original: Scalar, converted: Scalar, typeName: string): Scalar {
  if (original.kind !== 'literal' || original.value === null || !isNullLiteral(converted)) return converted;
  const shown = formatValue(original.value, original.type).slice(0, 40);
  throw new BulkheadError('BAD_VALUE', `Incorrect ${typeName} value: '${shown}'`);
}

function makeAlike(values: Scalar[]): Scalar[] {
  const has = (kind: string): boolean => values.some((value) => value.type.kind === kind);
  if (has('DATETIME')) return values.map(asDateTime);
  if (has('FLOAT')) {
    const restated = values.map((value) => (value.type.kind === 'FLOAT' ? value : besideFloat(value)));
    if (restated.every((value) => value !== undefined)) return restated;
  }
  if (has('DOUBLE') || has('FLOAT')) return values.map((value) => castTo(value, DOUBLE));
  return values.every((value) => isExact(value.type)) ? alignScales(values) : values;
}

/** How many of a literal's units make one of the subject's, if it is finer: 1.5 against an integer, noon against a DATE. */
function finerBy(subject: Scalar, bound: Scalar): bigint | undefined {
  if (exactValue(bound) === undefined) return undefined;
  if (subject.type.kind === 'DATE' && bound.type.kind === 'DATETIME') return MICROS_PER_DAY;
  const extraScale = bound.type.scale - subject.type.scale;
  return isExact(subject.type) && isExact(bound.type) && extraScale > 0 ? powerOfTen(extraScale) : undefined;
}

/** Whether a literal lies between two values of the subject's type, and so equals none. */
function fallsBetween(subject: Scalar, bound: Scalar): boolean {
  return (exactValue(bound) ?? 0n) % (finerBy(subject, bound) ?? 1n) !== 0n;
}

/** Restates a finer literal in the subject's units, rounded so that `op` keeps its meaning. */
function inTypeOf(subject: Scalar, bound: Scalar, op: Ordering): Scalar | undefined {
  const unit = finerBy(subject, bound);
  if (unit === undefined) return undefined;
  const { kind, scale } = subject.type;
  const roundsUp = fallsBetween(subject, bound) && (op === '<' || op === '>=');
  const rounded = floorDivide(exactValue(bound) as bigint, unit) + (roundsUp ? 1n : 0n);
  if (kind === 'DATE') return literal(DATE, rounded);
  return literal(fits(rounded, subject.type) ? subject.type : cappedDecimal(digitCount(rounded), scale), rounded);
}

export function between(value: Scalar, low: Scalar, high: Scalar): Scalar {
  const args = withAllDigits([value, low, high]) as [Scalar, Scalar, Scalar];
  return once('between', args, ([x, from, to]) => and(compare('>=', x, from), compare('<=', x, to)), [args[0]]);
}

/** Undefined unless one IN can hold the constants. */
function inConstants(value: Scalar, constants: Scalar[]): Scalar | undefined {
  const [subject, ...items] = toComparable([value, ...constants]) as [Scalar, ...Scalar[]];
  const possible = items.filter((item) => !fallsBetween(subject, item));
  if (possible.length === 0) return compare('=', subject, items[0] as Scalar);
  const args = makeAlike([subject, ...possible.map((item) => inTypeOf(subject, item, '=') ?? item)]);
  if (args.some((arg, i) => i > 0 && arg.kind !== 'literal')) return undefined;
  const packed = inPackedList(args[0] as Scalar, args.slice(1) as Literal[]);
  return packed ?? { kind: 'operator', type: BOOLEAN, op: 'IN', args };
}

/** Whether constants are all compared with `value` in the same way: as text, as exact numbers or as DOUBLEs. */
function areComparedAlike(value: Scalar, constants: Scalar[]): boolean {
  const types = constants.filter((item) => !isNullLiteral(item)).map(({ type }) => type);
  const isMixed = (test: (type: Type) => boolean): boolean => types.some(test) && !types.every(test);
  if (isText(value.type)) return !isMixed(isText) && !isMixed(isFloating);
  return !isExact(value.type) || wholeDigits(value.type) + value.type.scale <= DOUBLE_DIGITS || !isMixed(isFloating);
}

export function inList(given: Scalar, written: Scalar[]): Scalar {
  if (written.length === 1) return compare('=', given, written[0] as Scalar);
  const [value, ...others] = withAllDigits([given, ...written]) as [Scalar, ...Scalar[]];
  const list = others.map((item) => exactIfWhole(item, value));
  const isOneTest = list.every((item) => item.kind === 'literal') && areComparedAlike(value, list);
  const test = isOneTest ? inConstants(value, list) : undefined;
  if (test) return test;
  const equalities = ([subject, ...items]: [Scalar, ...Scalar[]]): Scalar[] =>
    items.map((item) => compare('=', subject, item));
  return once('in', [value, ...list], (args) => connect('OR', equalities(args)), [value]);
}

/** Row comparison: equal in every place, or ordered by the first place that differs. */
export function compareRows(op: Comparison, left: Scalar[], right: Scalar[], context: ExpressionContext): Scalar {
  const pairs = (test: Comparison): Scalar[] =>
    left.map((value, i) => compareInZone(test, value, right[i] as Scalar, context));
  if (op === '=' || op === '<=>') return connect('AND', pairs(op));
  if (op === '<>') return connect('OR', pairs(op));
  checkNesting(2 * left.length);
  return once('row', [...left, ...right], (args) => {
    const test = (place: number, how: Comparison): Scalar =>
      compareInZone(how, args[place] as Scalar, args[left.length + place] as Scalar, context);
    let result = test(left.length - 1, op);
    for (let place = left.length - 2; place >= 0; place--) {
      result = connect('OR', [test(place, op[0] as Comparison), and(test(place, '='), result)]);
    }
    return result;
  });
}
