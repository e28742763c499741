/** Decodes the values that a client binds to a prepared statement. */
import { isUtf8 } from 'node:buffer';
import { BulkheadError } from '../../../common/errors.ts';
import { PayloadReader } from '../../../common/mysql/payload.ts';
import { FieldType } from '../../../common/mysql/protocol.ts';
import { decimalType, MAX_DECIMAL_PRECISION, simpleType } from '../../../common/types.ts';
import type { Constant } from '../../sql/bind-context.ts';
import { MICROS_PER_DAY } from '../../sql/typing/calendar.ts';
import { BIGINT, LARGEINT } from '../../sql/typing/kinds.ts';

export interface ParameterType {
  fieldType: number;
  unsigned: boolean;
}

export const NULL_PARAMETER: Constant = { type: simpleType('NULL'), value: null };

const INTEGER_WIDTHS: Record<number, number> = {
  [FieldType.TINY]: 1,
  [FieldType.SHORT]: 2,
  [FieldType.YEAR]: 2,
  [FieldType.LONG]: 4,
  [FieldType.INT24]: 4,
  [FieldType.LONGLONG]: 8,
};
// Long enough for any DECIMAL with padding zeros, and short enough that BigInt is instant.
const DECIMAL_TEXT = /^([+-]?\d{0,80})(?:\.(\d{0,80}))?(?:e([+-]?\d{1,2}))?$/i;

function readInteger(reader: PayloadReader, width: number, unsigned: boolean): Constant {
  const bits = reader.bigUint(width);
  const value = unsigned ? bits : BigInt.asIntN(width * 8, bits);
  return { type: unsigned && value >> 63n ? LARGEINT : BIGINT, value };
}

function parseDecimal(text: string): Constant {
  const [, whole = '', fraction = '', exponent = '0'] = DECIMAL_TEXT.exec(text) ?? [];
  if (!/\d/.test(whole + fraction)) throw new BulkheadError('BAD_VALUE', 'A DECIMAL parameter is not a valid number');
  const shift = fraction.length - Number(exponent);
  const scale = Math.max(shift, 0);
  const value = BigInt(whole + fraction) * 10n ** BigInt(scale - shift);
  const precision = Math.max(String(value).replace('-', '').length, scale);
  if (precision <= MAX_DECIMAL_PRECISION) return { type: decimalType(precision, scale), value };
  throw new BulkheadError('OUT_OF_RANGE', `A DECIMAL parameter has more than ${MAX_DECIMAL_PRECISION} digits`);
}

/** Trailing fields that are zero are left off the wire. */
function paddedFields(reader: PayloadReader): PayloadReader {
  return new PayloadReader(Buffer.concat([reader.lengthEncodedBytes()], 12));
}

function readClockMicros(fields: PayloadReader): bigint {
  const seconds = fields.uint(1) * 3600 + fields.uint(1) * 60 + fields.uint(1);
  return BigInt(seconds * 1_000_000 + fields.uint(4));
}

const shownDigits = (micros: bigint): number => (micros % 1_000_000n === 0n ? 0 : 6);

function readDate(reader: PayloadReader, withTime: boolean): Constant {
  const fields = paddedFields(reader);
  const [year, month, day] = [fields.uint(2), fields.uint(1), fields.uint(1)];
  const clock = readClockMicros(fields);
  const date = new Date(0);
  date.setUTCFullYear(year, month - 1, day);
  if (year > 9999 || date.getUTCMonth() !== month - 1 || clock >= MICROS_PER_DAY) {
    throw new BulkheadError('BAD_VALUE', `A parameter on ${year}-${month}-${day} is not a valid date or time`);
  }
  const days = BigInt(date.getTime() / 86_400_000);
  if (!withTime) return { type: simpleType('DATE'), value: days };
  return { type: simpleType('DATETIME', shownDigits(clock)), value: days * MICROS_PER_DAY + clock };
}

function readTime(reader: PayloadReader): Constant {
  const fields = paddedFields(reader);
  const sign = fields.uint(1) === 0 ? 1n : -1n;
  const micros = BigInt(fields.uint(4)) * MICROS_PER_DAY + readClockMicros(fields);
  if (micros >= 839n * 3_600_000_000n) throw new BulkheadError('OUT_OF_RANGE', 'A TIME parameter is beyond 838:59:59');
  return { type: simpleType('TIME', shownDigits(micros)), value: sign * micros };
}

export function stringParameter(bytes: Buffer): Constant {
  // Drivers send text as a BLOB and bytes as a string often enough that only the content can tell.
  if (isUtf8(bytes)) return { type: simpleType('STRING'), value: bytes.toString() };
  return { type: simpleType('BINARY'), value: bytes };
}

export function readParameter(reader: PayloadReader, { fieldType, unsigned }: ParameterType): Constant {
  const width = INTEGER_WIDTHS[fieldType];
  if (width) return readInteger(reader, width, unsigned);
  switch (fieldType) {
    case FieldType.NULL:
      return NULL_PARAMETER;
    case FieldType.FLOAT:
      return { type: simpleType('FLOAT'), value: reader.bytes(4).readFloatLE() };
    case FieldType.DOUBLE:
      return { type: simpleType('DOUBLE'), value: reader.bytes(8).readDoubleLE() };
    case FieldType.DECIMAL:
    case FieldType.NEWDECIMAL:
      return parseDecimal(reader.lengthEncodedBytes().toString());
    case FieldType.DATE:
    case FieldType.DATETIME:
    case FieldType.TIMESTAMP:
      return readDate(reader, fieldType !== FieldType.DATE);
    case FieldType.TIME:
      return readTime(reader);
    default:
      return stringParameter(reader.lengthEncodedBytes());
  }
}
