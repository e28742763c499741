import { BulkheadError } from '../../../common/errors.ts';
import { MAX_DECIMAL_PRECISION } from '../../../common/types.ts';
import type { Comparison } from '../ast.ts';
import type { ExpressionContext } from '../bind-context.ts';
import type { Operator, Scalar } from '../relation.ts';
import { checkNesting } from '../syntax.ts';
import { and, connect, isNull, not, operator } from './build.ts';
import { MICROS_PER_DAY } from './calendar.ts';
import { castTo } from './cast.ts';
import { alignScales, asDate, asDateTime, asNumber, asTime } from './coercion.ts';
import {
  BINARY,
  BOOLEAN,
  cappedDecimal,
  DATE,
  DOUBLE,
  digitCount,
  fits,
  floorDivide,
  hasDate,
  INT,
  isExact,
  isFloating,
  isText,
  powerOfTen,
} from './kinds.ts';
import {
  exactValue,
  FALSE,
  formatValue,
  isNullLiteral,
  literal,
  numberLiteral,
  parseExact,
  textValue,
} from './literals.ts';
import { once } from './once.ts';
import { clamped, outgrows, outOfRange } from './wide-decimals.ts';
import { inSessionZoneBesideDates } from './zoned-text.ts';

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

/** A literal ends up on the right, in the other operand's own type wherever that keeps the meaning. */
export function compare(op: Comparison, left: Scalar, right: Scalar): Scalar {
  if (op === '<=>') return nullSafeEqual(left, right);
  if (left.kind === 'literal' && right.kind !== 'literal') return compare(MIRRORED[op], right, left);
  const [a, b] = toComparable([left, exactIfWhole(right, left)]) as [Scalar, Scalar];
  if ((op === '=' || op === '<>') && fallsBetween(a, b)) return op === '=' ? between(a, b, b) : not(between(a, b, b));
  const bound = inTypeOf(a, b, op);
  if (bound) return operator(OPERATORS[op], BOOLEAN, a, bound);
  if (outgrows(a, b)) return compareOutgrown(op, a, b);
  if (outgrows(b, a)) return compareOutgrown(MIRRORED[op], b, a);
  return operator(OPERATORS[op], BOOLEAN, ...makeAlike([a, b]));
}

/** For operands as a user wrote them, where text beside a date may state a time zone. */
export function compareInZone(op: Comparison, left: Scalar, right: Scalar, context: ExpressionContext): Scalar {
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
  return once('<=>', toComparable([left, right]), (args) =>
    operator('COALESCE', BOOLEAN, compare('=', ...(args as [Scalar, Scalar])), and(...args.map(isNull))),
  );
}

/** Converts values so that they can be compared with each other: they come back alike. */
export function comparable(values: Scalar[]): Scalar[] {
  return makeAlike(toComparable(values));
}

/** The same for two values that are only compared, and so need not survive whole. */
export function comparablePair(left: Scalar, right: Scalar): Scalar[] {
  const [a, b] = toComparable([left, right]) as [Scalar, Scalar];
  const held = (value: Scalar, other: Scalar): Scalar =>
    outgrows(value, other) && other.type.precision < MAX_DECIMAL_PRECISION ? clamped(value, other) : value;
  return makeAlike([held(a, b), held(b, a)]);
}

/** Brings values into one family: text, dates, times or numbers. */
function toComparable(values: Scalar[]): Scalar[] {
  const types = values.map((value) => value.type).filter((type) => type.kind !== 'NULL');
  const [first = INT] = types;
  let convert = asComparedNumber;
  if (types.every(isText)) {
    const type = types.some((candidate) => candidate.kind === 'BINARY') ? BINARY : first;
    convert = (value) => castTo(value, type);
  } else if (types.some(hasDate)) convert = (value) => checked(value, asDate(value), 'DATETIME');
  else if (types.some((type) => type.kind === 'TIME')) convert = (value) => checked(value, asTime(value), 'TIME');
  const converted = values.map((value) => (value.type.kind === 'NULL' ? value : convert(value)));
  const known = converted.find((value) => value.type.kind !== 'NULL')?.type ?? INT;
  return converted.map((value) => (value.type.kind === 'NULL' ? castTo(value, known) : value));
}

/** A quoted number is read exactly, so that `id = '9007199254740993'` finds just that id. */
function asComparedNumber(value: Scalar): Scalar {
  const text = textValue(value)?.trim();
  return text !== undefined && parseExact(text) ? numberLiteral(text) : asNumber(value);
}

/**
 * JavaScript's drivers send every number as a DOUBLE, and `id = ?` must still prune. The meaning is the same, as integers
 * keep their order when they become DOUBLEs, and decimals of up to 15 digits stay distinct too.
 */
function exactIfWhole(bound: Scalar, { type }: Scalar): Scalar {
  const isWhole = bound.kind === 'literal' && Number.isSafeInteger(bound.value);
  const isAlike = isExact(type) && (type.scale === 0 || type.precision <= 15);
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
  if (has('DOUBLE') || has('FLOAT'))
    return values.map((value) => (isFloating(value.type) ? value : castTo(value, DOUBLE)));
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
  return once('between', [value, low, high], ([x, from, to]) => and(compare('>=', x, from), compare('<=', x, to)), [
    value,
  ]);
}

export function inList(value: Scalar, list: Scalar[]): Scalar {
  if (list.length === 1) return compare('=', value, list[0] as Scalar);
  const constants = list.filter((item) => item.kind === 'literal');
  // Text is compared as text with text, and as a number with numbers.
  const mixed = isText(value.type) && constants.some((item) => !isText(item.type) && item.value !== null);
  if (constants.length === list.length && !(mixed && constants.some((item) => isText(item.type)))) {
    const [subject, ...items] = toComparable([value, ...list.map((item) => exactIfWhole(item, value))]) as [
      Scalar,
      ...Scalar[],
    ];
    const possible = items.filter((item) => !fallsBetween(subject, item));
    if (possible.length === 0) return compare('=', subject, items[0] as Scalar);
    const args = makeAlike([subject, ...possible.map((item) => inTypeOf(subject, item, '=') ?? item)]);
    if (args.every((arg, i) => i === 0 || arg.kind === 'literal'))
      return { kind: 'operator', type: BOOLEAN, op: 'IN', args };
  }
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
