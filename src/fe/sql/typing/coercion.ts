/** MySQL's implicit conversions. */

import { BulkheadError } from '../../../common/errors.ts';
import {
  fieldNames,
  isPacked,
  memberTypes,
  nestedType,
  sameType,
  simpleType,
  type Type,
  typeName,
} from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { addressVersion } from './addresses.ts';
import { parseDateTime, parseTime } from './calendar.ts';
import { castTo, temporalAsNumber } from './cast.ts';
import { MOST_KEPT_SCALE, wholeDigitsOf, workingScale } from './decimal-types.ts';
import { isShownByFloat } from './floats.ts';
import { isBareJson, isJson, jsonValue } from './json-value.ts';
import {
  BIGINT,
  BINARY,
  cappedDecimal,
  DATETIME,
  DOUBLE,
  exactRange,
  FLOAT,
  hasDate,
  isExact,
  isInteger,
  isNumeric,
  isText,
  MAX_FRACTION_DIGITS,
  NULL_TYPE,
  STRING,
} from './kinds.ts';
import { literal, numberLiteral, textValue } from './literals.ts';
import { unrounded } from './unrounded.ts';

const MAX_HEXADECIMAL_NUMBER_BYTES = 8;

export function asNumber(value: Scalar): Scalar {
  if (isNumeric(value.type)) return value;
  if (value.type.kind === 'NULL') return castTo(value, BIGINT);
  if (value.kind === 'literal' && Buffer.isBuffer(value.value) && value.value.length <= MAX_HEXADECIMAL_NUMBER_BYTES) {
    return numberLiteral(BigInt(`0x0${value.value.toString('hex')}`).toString());
  }
  return isText(value.type) ? castTo(value, DOUBLE) : temporalAsNumber(value);
}

/** A DATE or a DATETIME, whichever keeps the whole value. */
export function asDate(value: Scalar): Scalar {
  if (hasDate(value.type)) return value;
  const text = textValue(castTo(value, STRING));
  const parsed = text === undefined ? undefined : parseDateTime(text);
  if (parsed) return literal(parsed.type, parsed.value);
  return castTo(value, isText(value.type) ? simpleType('DATETIME', MAX_FRACTION_DIGITS) : DATETIME);
}

export function asDateTime(value: Scalar): Scalar {
  const date = asDate(value);
  return castTo(date, simpleType('DATETIME', date.type.scale));
}

export function asTime(value: Scalar): Scalar {
  const text = textValue(value);
  const written = text === undefined ? undefined : (parseTime(text) ?? parseDateTime(text));
  const scale = isText(value.type) ? (written?.type.scale ?? MAX_FRACTION_DIGITS) : value.type.scale;
  return castTo(value, simpleType('TIME', isNumeric(value.type) ? 0 : scale));
}

export function greatest<T>(items: T[], measure: (item: T) => number): number {
  return items.reduce((most, item) => Math.max(most, measure(item)), 0);
}

/** Gives exact numbers the same scale, which makes them alike. */
export function alignScales(values: Scalar[]): Scalar[] {
  const scale = greatest(values, (value) => value.type.scale);
  return values.map((value) =>
    value.type.scale === scale ? value : castTo(value, cappedDecimal(wholeDigitsOf(value), scale)),
  );
}

function noCommonType(types: Type[]): BulkheadError {
  return new BulkheadError(
    'INVALID',
    `No type holds both ${[...new Set(types.map(typeName))].slice(0, 4).join(' and ')}`,
  );
}

/** Member by member. A STRUCT's fields go by place, and have the first type's names. */
function commonNestedType(types: Type[]): Type {
  const first = types[0] as Type;
  const isAlike = (type: Type): boolean =>
    type.kind === first.kind && memberTypes(type).length === memberTypes(first).length;
  if (!types.every(isAlike)) throw noCommonType(types);
  const members = memberTypes(first).map((_, index) =>
    commonType(types.map((type) => ({ kind: 'column', id: 0, type: memberTypes(type)[index] as Type }))),
  );
  return nestedType(first.kind, members, fieldNames(first));
}

/** What the binder knows of a string, besides its type. */
const markOf = (type: Type): unknown => addressVersion(type) ?? (isBareJson(type) ? 'bare' : isJson(type));

/** The type of a result that may be any of these values, as in CASE and UNION. */
export function commonType(candidates: Scalar[]): Type {
  const values = candidates.filter((value) => value.type.kind !== 'NULL');
  const types = values.map((value) => value.type);
  const [first] = types;
  if (!first) return NULL_TYPE;
  if (types.every((type) => sameType(type, first) && markOf(type) === markOf(first))) return first;
  if (types.some(isPacked)) return commonNestedType(types);
  if (types.every(isInteger)) return types.reduce((a, b) => (exactRange(a)[1] >= exactRange(b)[1] ? a : b));
  const scale = greatest(types, (type) => type.scale);
  if (types.every(isExact)) return cappedDecimal(greatest(values, wholeDigitsOf), scale);
  if (types.every(isNumeric)) {
    const isFloat = ({ type }: Scalar): boolean => type.kind === 'FLOAT';
    return values.some(isFloat) && values.every((value) => isFloat(value) || isShownByFloat(value)) ? FLOAT : DOUBLE;
  }
  if (types.every(hasDate)) return simpleType('DATETIME', scale);
  if (types.every((type) => type.kind === 'TIME')) return simpleType('TIME', scale);
  if (types.some(hasDate) && values.every((value) => hasDate(value.type) || parseDateTime(textValue(value) ?? ''))) {
    return commonType(values.map(asDate));
  }
  return types.some((type) => type.kind === 'BINARY') ? BINARY : STRING;
}

/** As `alignScales` for unrounded values, whose fractions give way to the others' whole digits. `extra` is room for a carry. */
export function alignUnrounded(values: Scalar[], extra = 0): Scalar[] {
  const precise = values.map(unrounded);
  const finest = greatest(precise, ({ type }) => type.scale);
  const least = Math.max(
    MOST_KEPT_SCALE,
    greatest(values, ({ type }) => type.scale),
  );
  const scale = Math.min(finest, workingScale(greatest(precise, wholeDigitsOf) + extra, least));
  return precise.map((value) =>
    value.type.scale === scale ? value : castTo(value, cappedDecimal(wholeDigitsOf(value) + 1, scale)),
  );
}

export function toCommonType(values: Scalar[]): [type: Type, values: Scalar[]] {
  const type = commonType(values);
  return [type, values.map((value) => castTo(isJson(type) ? value : jsonValue(value), type))];
}
