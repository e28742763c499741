import { BulkheadError } from '../../../common/errors.ts';
import { isPacked, sameType, simpleType, type Type, typeName } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { addressNumber, isAddress } from './addresses.ts';
import { kernelCall, operator } from './build.ts';
import { castLiteral } from './cast-literal.ts';
import { isJson, jsonValue, truthAsDigit } from './json-value.ts';
import {
  BIGINT,
  BOOLEAN,
  cappedDecimal,
  DATETIME,
  DOUBLE,
  hasDate,
  isExact,
  isNumeric,
  isText,
  STRING,
} from './kinds.ts';
import { literal } from './literals.ts';
import { cannotConvert, castNested } from './nested-cast.ts';
import { isRounded, unrounded } from './unrounded.ts';

/** Text that does not spell a value of the type gives NULL; a number outside the type's range is an error. */
export const castTo = (value: Scalar, type: Type): Scalar => convert(value, type, 'cast');

/** As `castTo`, but a number outside the type's range gives NULL too. */
export function tryCast(value: Scalar, type: Type): Scalar {
  return convert(isNumeric(type) ? unrounded(value) : value, type, isText(type) ? 'cast' : 'try_cast');
}

type Kernel = 'cast' | 'try_cast';

function convert(value: Scalar, type: Type, kernel: Kernel): Scalar {
  const from = value.type;
  const via = (nearer: Scalar): Scalar => convert(nearer, type, kernel);
  if (sameType(from, type)) return value;
  if (isRounded(value) && isNumeric(type) && type.scale !== from.scale) return via(unrounded(value));
  if (isAddress(from) && isNumeric(type)) return via(addressNumber(value));
  if (isJson(from) && !isText(type)) return via(isNumeric(type) ? truthAsDigit(jsonValue(value)) : jsonValue(value));
  if (from.kind !== 'NULL' && (isPacked(from) || isPacked(type))) {
    return castNested(from.kind === 'BINARY' ? castTo(value, STRING) : value, type, kernel);
  }
  if (value.kind === 'literal') {
    const folded = castLiteral(value, type);
    if (folded !== undefined) return literal(type, folded);
  }
  if (from.kind === 'NULL') return operator('CAST', type, value);
  if (type.kind === 'BINARY') return operator('CAST', type, castTo(value, STRING));
  if (type.kind === 'STRING') return kernelCall('cast', STRING, value);
  if (from.kind === 'BINARY') return via(castTo(value, STRING));
  if (from.kind === 'STRING') return kernelCall(kernel, type, value);
  if (!isNumeric(type)) {
    if (!isNumeric(from)) return betweenTemporal(value, type);
    return kernelCall(kernel, type, type.kind === 'TIME' ? convert(value, BIGINT, kernel) : value);
  }
  if (!isNumeric(from)) {
    // Rounded as a number, 59.9 seconds would become 60.
    const loses = isExact(type) && type.kind !== 'BOOLEAN' && type.scale < from.scale;
    return via(temporalAsNumber(loses ? castTo(value, { ...from, scale: type.scale }) : value));
  }
  if (type.kind === 'BOOLEAN') return operator('NOT_EQUAL', BOOLEAN, value, literal(from, isExact(from) ? 0n : 0));
  if (from.kind === 'FLOAT' && type.scale > 0) return via(castTo(value, DOUBLE));
  if (type.kind === 'FLOAT') return kernelCall(kernel === 'cast' ? 'to_float' : kernel, type, castTo(value, DOUBLE));
  return kernel === 'cast' || type.kind === 'DOUBLE' ? operator('CAST', type, value) : kernelCall(kernel, type, value);
}

/** The digits of a date or time as one number, such as 20240131. */
export function temporalAsNumber(value: Scalar): Scalar {
  if (isPacked(value.type)) throw new BulkheadError('INVALID', `Cannot use ${typeName(value.type)} as a number`);
  const { kind, scale } = value.type;
  return kernelCall(
    'cast',
    scale > 0 ? cappedDecimal(14, scale) : simpleType(kind === 'DATE' ? 'INT' : 'BIGINT'),
    value,
  );
}

function betweenTemporal(value: Scalar, type: Type): Scalar {
  const from = value.type;
  if (type.kind === 'NULL' || (from.kind === 'TIME' && type.kind !== 'TIME')) {
    throw cannotConvert(from, type);
  }
  if (hasDate(type) === hasDate(from) && (type.kind === 'DATE' || type.scale >= from.scale))
    return operator('CAST', type, value);
  return kernelCall('cast', type, from.kind === 'DATE' ? castTo(value, DATETIME) : value);
}
