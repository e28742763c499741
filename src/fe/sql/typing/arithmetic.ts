import { BulkheadError } from '../../../common/errors.ts';
import { MAX_DECIMAL_PRECISION, type Type } from '../../../common/types.ts';
import type { Operator, Scalar } from '../relation.ts';
import { duckdbCall, operator } from './build.ts';
import { castTo } from './cast.ts';
import { alignScales, asNumber, wholeDigitsOf } from './coercion.ts';
import { BIGINT, cappedDecimal, DOUBLE, fits, isExact, isFloating, isInteger, LARGEINT } from './kinds.ts';
import { exactValue, literal } from './literals.ts';

export type Arithmetic = Extract<Operator, 'ADD' | 'SUBTRACT' | 'MULTIPLY' | 'DIVIDE' | 'INTEGER_DIVIDE' | 'MODULO'>;

/** MySQL's div_precision_increment. */
const DIVISION_EXTRA_SCALE = 4;

const FOLDS: Partial<Record<Arithmetic, (left: bigint, right: bigint) => bigint>> = {
  ADD: (left, right) => left + right,
  SUBTRACT: (left, right) => left - right,
  MULTIPLY: (left, right) => left * right,
};

export function arithmetic(op: Arithmetic, leftValue: Scalar, rightValue: Scalar): Scalar {
  const [left, right] = [asNumber(leftValue), asNumber(rightValue)];
  if (isFloating(left.type) || isFloating(right.type)) {
    if (op !== 'INTEGER_DIVIDE') return operator(op, DOUBLE, castTo(left, DOUBLE), castTo(right, DOUBLE));
    return duckdbCall('div', BIGINT, 'trunc($1)', arithmetic('DIVIDE', left, right));
  }
  const type = exactResultType(op, left, right);
  const args = op === 'MULTIPLY' || op === 'DIVIDE' ? [left, right] : alignScales([left, right]);
  const [a, b] = args.map(exactValue);
  const folded = a !== undefined && b !== undefined ? FOLDS[op]?.(a, b) : undefined;
  return folded !== undefined && fits(folded, type) ? literal(type, folded) : operator(op, type, ...args);
}

function integerResultType(...types: Type[]): Type {
  return types.some((type) => type.kind === 'LARGEINT') ? LARGEINT : BIGINT;
}

function exactResultType(op: Arithmetic, left: Scalar, right: Scalar): Type {
  const integers = isInteger(left.type) && isInteger(right.type);
  if (op === 'INTEGER_DIVIDE' || (integers && op !== 'DIVIDE')) return integerResultType(left.type, right.type);
  const [leftWhole, rightWhole] = [wholeDigitsOf(left), wholeDigitsOf(right)];
  const [leftScale, rightScale] = [left.type.scale, right.type.scale];
  if (op === 'DIVIDE') {
    return cappedDecimal(leftWhole + rightScale, Math.min(leftScale + DIVISION_EXTRA_SCALE, MAX_DECIMAL_PRECISION));
  }
  if (op !== 'MULTIPLY') {
    return cappedDecimal(Math.max(leftWhole, rightWhole) + (op === 'MODULO' ? 0 : 1), Math.max(leftScale, rightScale));
  }
  if (leftScale + rightScale <= MAX_DECIMAL_PRECISION)
    return cappedDecimal(leftWhole + rightWhole, leftScale + rightScale);
  throw new BulkheadError(
    'OUT_OF_RANGE',
    `A product would have more than ${MAX_DECIMAL_PRECISION} digits after the point; round an operand or cast it to DOUBLE`,
  );
}

export function signChange(op: 'NEGATE' | 'ABS', operand: Scalar): Scalar {
  const value = asNumber(operand);
  if (!isExact(value.type)) return operator(op, DOUBLE, castTo(value, DOUBLE));
  const type = isInteger(value.type) ? integerResultType(value.type) : value.type;
  const constant = exactValue(value);
  if (op === 'NEGATE' && constant !== undefined && fits(-constant, type)) return literal(type, -constant);
  return operator(op, type, value);
}

const AS_UNSIGNED = '($1::HUGEINT & 18446744073709551615)';
const asSigned = (bits: string): string => `(xor(${bits}, 9223372036854775808) - 9223372036854775808)`;

const BITWISE = {
  '&': '$1 & $2',
  '|': '$1 | $2',
  '^': 'xor($1, $2)',
  '~': '~$1',
  // The mask drops the bits that would leave the 64, which DuckDB takes for an overflow.
  '<<': `CASE WHEN $2 NOT BETWEEN 0 AND 63 THEN $1 & 0 ELSE ${asSigned(`(${AS_UNSIGNED} & (18446744073709551615 >> $2)) << $2`)} END`,
  '>>': `CASE WHEN $2 NOT BETWEEN 0 AND 63 THEN $1 & 0 ELSE ${asSigned(`${AS_UNSIGNED} >> $2`)} END`,
};

/** On signed integers, as in Doris. Shifts are logical and work on 64 bits. */
export function bitwise(op: keyof typeof BITWISE, ...operands: Scalar[]): Scalar {
  const values = operands.map(asNumber);
  const type = op === '<<' || op === '>>' ? BIGINT : integerResultType(...values.map((value) => value.type));
  return duckdbCall(op, type, BITWISE[op], ...values.map((value) => castTo(value, type)));
}
