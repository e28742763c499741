/** Iceberg's binary form of one value, in which manifests give bounds. Dates are days, and times microseconds. */
import type { Value } from '../types.ts';

const LITTLE_ENDIAN_BYTES = new Map([
  ['boolean', 1],
  ['int', 4],
  ['date', 4],
  ['long', 8],
  ['time', 8],
  ['timestamp', 8],
  ['timestamptz', 8],
]);

function bigEndian(value: bigint, bytes: number): Buffer {
  const digits = BigInt.asUintN(8 * bytes, value).toString(16);
  return Buffer.from(digits.padStart(2 * bytes, '0'), 'hex');
}

const signed = (bytes: Buffer): bigint => BigInt.asIntN(8 * bytes.length, BigInt(`0x0${bytes.toString('hex')}`));

/** `type` is Iceberg's name for a primitive type. */
export function boundBytes(value: NonNullable<Value>, type: string): Buffer {
  if (typeof value === 'number') return Buffer.from((type === 'float' ? Float32Array : Float64Array).of(value).buffer);
  if (typeof value !== 'bigint') return Buffer.from(value);
  const width = LITTLE_ENDIAN_BYTES.get(type);
  if (width) return bigEndian(value, width).reverse();
  return bigEndian(value, ((value < 0n ? ~value : value).toString(2).length >> 3) + 1);
}

/** The bytes may be those of the int or float that the column was promoted from. Null if they are no such value. */
export function boundValue(bytes: Buffer, type: string): Value {
  if (type === 'string') return bytes.toString();
  if (type === 'float' || type === 'double') {
    return bytes.length === 4 ? bytes.readFloatLE() : bytes.length === 8 ? bytes.readDoubleLE() : null;
  }
  if (type.startsWith('decimal')) return bytes.length > 0 && bytes.length <= 16 ? signed(bytes) : null;
  const width = LITTLE_ENDIAN_BYTES.get(type);
  if (!width) return bytes;
  const fits = bytes.length === width || (type === 'long' && bytes.length === 4);
  if (!fits) return null;
  return bytes.length === 8 ? bytes.readBigInt64LE() : BigInt(bytes.readIntLE(0, bytes.length));
}
