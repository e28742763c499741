/**
 * The constants of a long IN, in order, as one BINARY literal, which every later step handles at the cost of a copy.
 * It is little-endian: their number and their width in 32 bits each, and then the values. Strings have width 0, and
 * are where each ends, in 32 bits, and then their bytes. native/exec/functions/lists.cc searches it.
 */

import type { Type, Value } from '../../common/types.ts';
import { LEAST_PACKED_ITEMS } from './long-list.ts';
import type { Scalar } from './relation.ts';
import { kernelCall, or } from './typing/build.ts';
import { BINARY, BOOLEAN, isFloating, isText } from './typing/kinds.ts';
import { type Literal, literal } from './typing/literals.ts';

type Item = NonNullable<Value>;

const HEADER_BYTES = 8;
const END_BYTES = 4;

function withHeader(count: number, width: number, bytes: number): Buffer {
  const packed = Buffer.alloc(HEADER_BYTES + bytes);
  packed.writeUInt32LE(count, 0);
  packed.writeUInt32LE(width, 4);
  return packed;
}

function packStrings(items: Item[]): Buffer {
  const sorted = items.map((item) => Buffer.from(item as string)).sort(Buffer.compare);
  const ends = withHeader(sorted.length, 0, sorted.length * END_BYTES);
  let end = 0;
  for (const [index, { length }] of sorted.entries()) {
    end += length;
    ends.writeUInt32LE(end, HEADER_BYTES + index * END_BYTES);
  }
  return Buffer.concat([ends, ...sorted]);
}

function packReals(items: number[]): Buffer {
  const packed = withHeader(items.length, 8, items.length * 8);
  for (const [index, item] of Float64Array.from(items).sort().entries())
    packed.writeDoubleLE(item, HEADER_BYTES + index * 8);
  return packed;
}

function packIntegers(items: bigint[]): Buffer {
  const width = [4, 8].find((bytes) => items.every((item) => BigInt.asIntN(8 * bytes, item) === item)) ?? 16;
  const packed = withHeader(items.length, width, items.length * width);
  for (const [index, item] of items.sort((left, right) => (left < right ? -1 : Number(left > right))).entries()) {
    const at = HEADER_BYTES + index * width;
    if (width === 4) packed.writeInt32LE(Number(item), at);
    else packed.writeBigInt64LE(BigInt.asIntN(64, item), at);
    if (width === 16) packed.writeBigInt64LE(item >> 64n, at + 8);
  }
  return packed;
}

/** `list` is alike to `subject`. Undefined if it is better left as the operands of IN. */
export function inPackedList(subject: Scalar, list: Literal[]): Scalar | undefined {
  if (list.length < LEAST_PACKED_ITEMS || subject.type.kind === 'NULL') return undefined;
  const items = list.flatMap(({ value }) => (value === null ? [] : [value]));
  if (items.some(Number.isNaN)) return undefined;
  const pack = (): Buffer => {
    if (isText(subject.type)) return packStrings(items);
    return isFloating(subject.type) ? packReals(items as number[]) : packIntegers(items as bigint[]);
  };
  const listed = kernelCall('in_list', BOOLEAN, subject, literal(BINARY, pack()));
  return items.length < list.length ? or(listed, literal(BOOLEAN, null)) : listed;
}

export interface PackedList {
  subject: Scalar;
  length: number;
  at(index: number): Item;
}

function itemAt(packed: Buffer, type: Type, index: number): Item {
  const width = packed.readUInt32LE(4);
  const at = HEADER_BYTES + index * (width || END_BYTES);
  if (width === 0) {
    const text = packed.subarray(HEADER_BYTES + packed.readUInt32LE(0) * END_BYTES);
    return text.subarray(index === 0 ? 0 : packed.readUInt32LE(at - END_BYTES), packed.readUInt32LE(at));
  }
  if (isFloating(type)) return packed.readDoubleLE(at);
  if (width === 4) return BigInt(packed.readInt32LE(at));
  return width === 8 ? packed.readBigInt64LE(at) : (packed.readBigInt64LE(at + 8) << 64n) | packed.readBigUInt64LE(at);
}

/** Undefined unless the expression is such a test. Strings are given as their bytes. */
export function packedListOf(scalar: Scalar): PackedList | undefined {
  if (scalar.kind !== 'function' || scalar.name !== 'in_list') return undefined;
  const [subject, { value }] = scalar.args as [Scalar, Scalar & { value: Buffer }];
  return { subject, length: value.readUInt32LE(0), at: (index) => itemAt(value, subject.type, index) };
}
