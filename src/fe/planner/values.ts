import type { Value } from '../../common/types.ts';

export type PresentValue = NonNullable<Value>;

/** Orders two alike values as the engines do. Not for NaN. */
export function compareValues(left: PresentValue, right: PresentValue): number {
  if (typeof left === 'bigint' || typeof left === 'number')
    return left < (right as bigint) ? -1 : Number(left !== right);
  if (typeof left === 'string' && typeof right === 'string') return compareText(left, right);
  return Buffer.compare(Buffer.from(left), Buffer.from(right as string | Buffer));
}

/** By code point, which is the order of UTF-8 bytes. JavaScript's own order differs beyond U+FFFF. */
function compareText(left: string, right: string): number {
  let index = 0;
  while (index < left.length && left.charCodeAt(index) === right.charCodeAt(index)) index++;
  return (left.codePointAt(index) ?? -1) - (right.codePointAt(index) ?? -1);
}
