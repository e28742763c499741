import { BulkheadError } from '../../../common/errors.ts';
import {
  decimalType,
  isSketch,
  MAX_DECIMAL_PRECISION,
  type Type,
  typeName,
  type Value,
} from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { formatDate, formatDateTime, formatTime } from './calendar.ts';
import { absolute, BIGINT, BOOLEAN, DOUBLE, digitCount, fits, INT, LARGEINT, NULL_TYPE, STRING } from './kinds.ts';

export type Literal = Extract<Scalar, { kind: 'literal' }>;

export function literal(type: Type, value: Value): Literal {
  return { kind: 'literal', type, value };
}

export const NULL = literal(NULL_TYPE, null);
export const TRUE = literal(BOOLEAN, 1n);
export const FALSE = literal(BOOLEAN, 0n);

export const integerLiteral = (value: number): Literal =>
  literal(fits(BigInt(value), INT) ? INT : BIGINT, BigInt(value));
export const stringLiteral = (value: string): Literal => literal(STRING, value);

/** For a kernel that must know a nested type. */
export const typeLiteral = (type: Type): Literal => stringLiteral(typeName(type));

export function isNullLiteral(scalar: Scalar): boolean {
  return scalar.kind === 'literal' && !scalar.open && scalar.value === null;
}

/** The value of a literal of an exact, date or time type. */
export function exactValue(scalar: Scalar): bigint | undefined {
  return scalar.kind === 'literal' && typeof scalar.value === 'bigint' ? scalar.value : undefined;
}

export function textValue(scalar: Scalar): string | undefined {
  return scalar.kind === 'literal' && typeof scalar.value === 'string' ? scalar.value : undefined;
}

const PLAIN_NUMBER = /^([+-]?)(?=\.?\d)(\d{0,80})(?:\.(\d{0,80}))?$/;

/** Digits without an exponent, as an unscaled value and its scale. */
export function parseExact(text: string): [value: bigint, scale: number] | undefined {
  const [, sign, whole, fraction = ''] = PLAIN_NUMBER.exec(text) ?? [];
  return whole === undefined ? undefined : [BigInt(`${sign}${whole}${fraction}`), fraction.length];
}

/** Undefined where no integer or DECIMAL holds the number. */
export function exactLiteral(value: bigint, scale: number): Literal | undefined {
  const integerType = scale === 0 && [INT, BIGINT, LARGEINT].find((type) => fits(value, type));
  if (integerType) return literal(integerType, value);
  const precision = Math.max(digitCount(value), scale);
  if (precision <= MAX_DECIMAL_PRECISION) return literal(decimalType(precision, scale), value);
  return scale > 0 && value % 10n === 0n ? exactLiteral(value / 10n, scale - 1) : undefined;
}

/** A DOUBLE only if it is written with an exponent. */
export function numberLiteral(text: string): Literal {
  const exact = parseExact(text);
  const number = exact && exactLiteral(...exact);
  if (number) return number;
  const shown = text.length > 50 ? `${text.slice(0, 50)}...` : text;
  if (!/e/i.test(text)) {
    throw new BulkheadError(
      'OUT_OF_RANGE',
      `${shown} has more than ${MAX_DECIMAL_PRECISION} digits; quote it, or end it with e0 to make it a DOUBLE`,
    );
  }
  const value = Number(text);
  if (!Number.isFinite(value)) throw new BulkheadError('OUT_OF_RANGE', `${shown} is out of range`);
  return literal(DOUBLE, value);
}

export function formatExact(value: bigint, scale: number): string {
  if (scale === 0) return value.toString();
  const digits = String(absolute(value)).padStart(scale + 1, '0');
  return `${value < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** MySQL writes an exponent only beyond this. */
const PLAIN_EXPONENT = 15;

/** The number with the fewest digits that is stored as this FLOAT. */
export function shownFloat(value: number): number {
  for (let digits = 1; digits <= 9; digits++) {
    const candidate = Number(value.toPrecision(digits));
    if (Object.is(Math.fround(candidate), value)) return candidate;
  }
  return value;
}

function formatFloating(value: number, type: Type): string {
  if (!Number.isFinite(value)) return String(value);
  const shortest = type.kind === 'FLOAT' ? shownFloat(value) : value;
  const [mantissa, power] = Math.abs(shortest).toExponential().split('e') as [string, string];
  const [digits, exponent] = [mantissa.replace('.', ''), Number(power)];
  const sign = value < 0 || Object.is(value, -0) ? '-' : '';
  if (exponent < -PLAIN_EXPONENT || (exponent >= PLAIN_EXPONENT && digits.length <= exponent + 1)) {
    return `${sign}${mantissa}e${exponent}`;
  }
  return sign + (exponent < 0 ? `0.${'0'.repeat(-exponent - 1)}${digits}` : String(Math.abs(shortest)));
}

/** The text that casting the value to a string gives. */
export function formatValue(value: Exclude<Value, null>, type: Type): string {
  if (typeof value === 'number') return formatFloating(value, type);
  // A BITMAP or an HLL has no text, except that an empty one is a default.
  if (typeof value !== 'bigint') return isSketch(type) ? '' : value.toString();
  if (type.kind === 'DATE') return formatDate(value);
  if (type.kind === 'DATETIME') return formatDateTime(value, type.scale);
  return type.kind === 'TIME' ? formatTime(value, type.scale) : formatExact(value, type.scale);
}
