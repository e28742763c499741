import { BulkheadError } from '../../../common/errors.ts';
import { isNested, isSketch, type Type, typeName } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { addressKey, isAddress } from './addresses.ts';
import { kernelCall } from './build.ts';
import { isJson, jsonValue } from './json-value.ts';
import { BINARY, STRING } from './kinds.ts';
import { typeLiteral } from './literals.ts';
import { numberKey } from './number-key.ts';
import { once } from './once.ts';

export function checkComparable(type: Type): void {
  if (isSketch(type)) throw new BulkheadError('INVALID', `Values of ${typeName(type)} cannot be compared or ordered`);
}

/** What a value is ordered by. JSON has null first, then numbers, then strings, then all else by its text. */
export function sortKey(value: Scalar): Scalar {
  checkComparable(value.type);
  if (isNested(value.type)) return kernelCall('nested_key', BINARY, value, typeLiteral(value.type));
  if (isAddress(value.type)) return addressKey(value);
  if (!isJson(value.type)) return value;
  return once('json_key', [value], ([json]) => kernelCall('json_key', STRING, json, jsonValue(json), numberKey(json)));
}
