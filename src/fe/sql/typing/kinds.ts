import { decimalType, MAX_DECIMAL_PRECISION, simpleType, type Type, type TypeKind } from '../../../common/types.ts';

export const NULL_TYPE = simpleType('NULL');
export const BOOLEAN = simpleType('BOOLEAN');
export const INT = simpleType('INT');
export const BIGINT = simpleType('BIGINT');
export const LARGEINT = simpleType('LARGEINT');
export const FLOAT = simpleType('FLOAT');
export const DOUBLE = simpleType('DOUBLE');
export const DATE = simpleType('DATE');
export const DATETIME = simpleType('DATETIME');
export const TIME = simpleType('TIME');
export const STRING = simpleType('STRING');
export const BINARY = simpleType('BINARY');
export const BITMAP = simpleType('BITMAP');
export const HLL = simpleType('HLL');

export const MAX_FRACTION_DIGITS = 6;

/** Decimals of up to so many digits stay distinct as DOUBLEs. */
export const DOUBLE_DIGITS = 15;

const INTEGER_RANGES: Partial<Record<TypeKind, readonly [bigint, bigint]>> = {
  BOOLEAN: [0n, 1n],
  TINYINT: [-(2n ** 7n), 2n ** 7n - 1n],
  SMALLINT: [-(2n ** 15n), 2n ** 15n - 1n],
  INT: [-(2n ** 31n), 2n ** 31n - 1n],
  BIGINT: [-(2n ** 63n), 2n ** 63n - 1n],
  LARGEINT: [-(2n ** 127n), 2n ** 127n - 1n],
};

/** BOOLEAN counts as an integer. */
export const isInteger = (type: Type): boolean => INTEGER_RANGES[type.kind] !== undefined;
export const isExact = (type: Type): boolean => type.kind === 'DECIMAL' || isInteger(type);
export const isFloating = (type: Type): boolean => type.kind === 'DOUBLE' || type.kind === 'FLOAT';
export const isNumeric = (type: Type): boolean => isExact(type) || isFloating(type);
export const isText = (type: Type): boolean => type.kind === 'STRING' || type.kind === 'BINARY';
export const hasDate = (type: Type): boolean => type.kind === 'DATE' || type.kind === 'DATETIME';

const POWERS_OF_TEN = Array.from({ length: 2 * MAX_DECIMAL_PRECISION }, (_, exponent) => 10n ** BigInt(exponent));

export const powerOfTen = (exponent: number): bigint => POWERS_OF_TEN[exponent] ?? 10n ** BigInt(exponent);
export const absolute = (value: bigint): bigint => (value < 0n ? -value : value);
export const larger = (left: bigint, right: bigint): bigint => (left > right ? left : right);
export const digitCount = (value: bigint): number => absolute(value).toString().length;

/** The least and greatest unscaled values of an exact type. */
export function exactRange(type: Type): readonly [bigint, bigint] {
  return INTEGER_RANGES[type.kind] ?? [1n - powerOfTen(type.precision), powerOfTen(type.precision) - 1n];
}

export function fits(value: bigint, type: Type): boolean {
  const [min, max] = exactRange(type);
  return value >= min && value <= max;
}

/** Digits before the point in an exact type. */
export function wholeDigits(type: Type): number {
  return type.kind === 'DECIMAL' ? type.precision - type.scale : digitCount(exactRange(type)[1]);
}

export function cappedDecimal(whole: number, scale: number): Type {
  return decimalType(Math.max(1, Math.min(whole + scale, MAX_DECIMAL_PRECISION)), scale);
}

/** Changes an unscaled value's scale, rounding half away from zero. */
export function rescale(value: bigint, from: number, to: number): bigint {
  if (to >= from) return value * powerOfTen(to - from);
  const doubled = (2n * value) / powerOfTen(from - to);
  return doubled - doubled / 2n;
}

export function floorDivide(value: bigint, divisor: bigint): bigint {
  return value / divisor - (value % divisor < 0n ? 1n : 0n);
}
