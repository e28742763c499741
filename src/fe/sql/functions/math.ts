import { MAX_DECIMAL_PRECISION, type Type } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { arithmetic, bitwise, shownAt, signChange } from '../typing/arithmetic.ts';
import { kernelCall } from '../typing/build.ts';
import { castTo } from '../typing/cast.ts';
import { wholeDigitsOf } from '../typing/decimal-types.ts';
import { BIGINT, BOOLEAN, cappedDecimal, DOUBLE, INT, isExact, isInteger, LARGEINT, STRING } from '../typing/kinds.ts';
import { exactValue, integerLiteral, isNullLiteral, literal } from '../typing/literals.ts';
import { once } from '../typing/once.ts';
import { unrounded } from '../typing/unrounded.ts';
import { constantNumber, kernel, type ScalarDefinition, scalar } from './definition.ts';

type Rounding = 'round' | 'round_bankers' | 'truncate' | 'floor' | 'ceil';

function roundExact(mode: Rounding, value: Scalar, digits: number): Scalar {
  const rounded = (type: Type): Scalar => kernelCall(mode, type, value, literal(BIGINT, BigInt(digits)));
  if (isInteger(value.type))
    return digits >= 0 ? value : rounded(value.type.kind === 'LARGEINT' || digits < -18 ? LARGEINT : BIGINT);
  const type = cappedDecimal(Math.max(wholeDigitsOf(value), -digits) + 1, Math.max(digits, 0));
  return digits >= value.type.scale ? castTo(value, type) : rounded(type);
}

function rounding(mode: Rounding): (value: Scalar, digits?: Scalar) => Scalar {
  return (value, digits = integerLiteral(0)) => {
    const count = exactValue(digits);
    if (!isExact(value.type)) return kernelCall(mode, DOUBLE, castTo(value, DOUBLE), ...(count === 0n ? [] : [digits]));
    if (isNullLiteral(digits)) return literal(value.type, null);
    const precise = unrounded(value);
    if (count !== undefined) {
      const most = Math.max(MAX_SCALE, value.type.scale);
      return roundExact(mode, precise, Math.max(1 - MAX_DECIMAL_PRECISION, Math.min(Number(count), most)));
    }
    // The type cannot depend on the row, so it keeps its scale.
    const type = cappedDecimal(wholeDigitsOf(precise) + 2, precise.type.scale);
    return shownAt(value.type.scale, kernelCall(mode, type, precise, digits));
  };
}

/** MySQL's greatest scale. */
const MAX_SCALE = 30;

function withThousands(value: Scalar, decimals: number): Scalar {
  return kernelCall('thousands', STRING, castTo(castTo(value, cappedDecimal(MAX_DECIMAL_PRECISION, decimals)), STRING));
}

const real = (value: number): Scalar => literal(DOUBLE, value);

export const MATH_FUNCTIONS: ScalarDefinition[] = [
  scalar('ABS(number)', 'The absolute value.', (value) => signChange('ABS', value)),
  scalar('NEGATIVE(number)', 'The value with its sign changed.', (value) => signChange('NEGATE', value)),
  scalar('POSITIVE(number)', 'The value itself.', (value) => value),
  kernel('SIGN(double)', '-1, 0 or 1.', INT),
  scalar('MOD|FMOD(number, number)', "The remainder, with the dividend's sign. Also `%`.", (a, b) =>
    arithmetic('MODULO', a, b),
  ),
  scalar('PMOD(number, number)', "The remainder, with the divisor's sign.", (dividend, divisor) =>
    once(
      'pmod',
      [dividend, divisor],
      ([a, b]) => arithmetic('MODULO', arithmetic('ADD', arithmetic('MODULO', a, b), b), b),
      [divisor],
    ),
  ),
  scalar(
    'ROUND(number[, integer])',
    'Rounded half away from zero to that many decimals, which may be negative.',
    rounding('round'),
  ),
  scalar('ROUND_BANKERS(number[, integer])', 'The same, but a half goes to the even side.', rounding('round_bankers')),
  scalar('TRUNCATE(number[, integer])', 'Rounded towards zero.', rounding('truncate')),
  scalar('FLOOR(number[, integer])', 'Rounded down.', rounding('floor')),
  scalar('CEIL|CEILING(number[, integer])', 'Rounded up.', rounding('ceil')),
  kernel('SQRT(double)', 'The square root; NULL for a negative number.', DOUBLE),
  kernel('CBRT(double)', 'The cube root.', DOUBLE),
  kernel('POW|POWER(double, double)', 'The first number to the power of the second.', DOUBLE),
  scalar('SQUARE(double)', 'The number times itself.', (value) => kernelCall('pow', DOUBLE, value, real(2))),
  kernel('EXP(double)', 'e to that power.', DOUBLE),
  kernel('LN|LOG(double)', 'The natural logarithm; NULL unless the number is positive.', DOUBLE),
  kernel('LOG(double, double)', 'The logarithm of the second number to the base of the first.', DOUBLE),
  kernel('LOG2(double)', 'The logarithm to base 2.', DOUBLE),
  kernel('LOG10(double)', 'The logarithm to base 10.', DOUBLE),
  scalar('PI()', 'π.', () => real(Math.PI)),
  scalar('E()', "Euler's number.", () => real(Math.E)),
  kernel('SIN(double)', 'The sine of an angle in radians.', DOUBLE),
  kernel('COS(double)', 'The cosine.', DOUBLE),
  kernel('TAN(double)', 'The tangent.', DOUBLE),
  scalar('COT(double)', 'The cotangent.', (angle) => arithmetic('DIVIDE', real(1), kernelCall('tan', DOUBLE, angle))),
  kernel('ASIN(double)', 'The arc sine; NULL outside -1 to 1.', DOUBLE),
  kernel('ACOS(double)', 'The arc cosine; NULL outside -1 to 1.', DOUBLE),
  kernel('ATAN(double)', 'The arc tangent.', DOUBLE),
  kernel('ATAN2|ATAN(double, double)', 'The angle of the point with that y and x.', DOUBLE),
  kernel('SINH(double)', 'The hyperbolic sine.', DOUBLE),
  kernel('COSH(double)', 'The hyperbolic cosine.', DOUBLE),
  kernel('TANH(double)', 'The hyperbolic tangent.', DOUBLE),
  scalar('DEGREES(double)', 'Radians as degrees.', (angle) => arithmetic('MULTIPLY', angle, real(180 / Math.PI))),
  scalar('RADIANS(double)', 'Degrees as radians.', (angle) => arithmetic('MULTIPLY', angle, real(Math.PI / 180))),
  scalar('BITAND(number, number)', 'The same as `&`.', (a, b) => bitwise('&', a, b)),
  scalar('BITOR(number, number)', 'The same as `|`.', (a, b) => bitwise('|', a, b)),
  scalar('BITXOR(number, number)', 'The same as `^`.', (a, b) => bitwise('^', a, b)),
  scalar('BITNOT(number)', 'The same as `~`.', (value) => bitwise('~', value)),
  kernel('ISNAN(double)', 'Whether it is NaN.', BOOLEAN),
  kernel('ISINF(double)', 'Whether it is infinite.', BOOLEAN),
  kernel(
    'WIDTH_BUCKET(double, double, double, integer)',
    'Which of n equal buckets between two bounds holds the value: 0 below them, and n + 1 from the upper one on.',
    BIGINT,
  ),
  kernel('BIT_COUNT(integer)', 'The number of bits set, of 64.', INT),
  scalar('RAND|RANDOM()', 'A random number from 0 up to 1.', () => ({
    kind: 'function',
    type: DOUBLE,
    name: 'rand',
    args: [],
    volatile: true,
  })),
  scalar(
    'FORMAT|FORMAT_ROUND(number, integer)',
    'With commas between thousands and a constant number of decimals.',
    (value, decimals) => withThousands(value, constantNumber(decimals, 'The number of decimals', 0, MAX_SCALE)),
  ),
  scalar('MONEY_FORMAT(number)', 'FORMAT with two decimals.', (value) => withThousands(value, 2)),
];
