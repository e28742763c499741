import { BulkheadError } from '../../../common/errors.ts';
import { isPacked, type Type, typeName } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { kernelCall } from './build.ts';
import { isJson, jsonValue } from './json-value.ts';
import { STRING } from './kinds.ts';
import { numberKey } from './number-key.ts';
import { once } from './once.ts';

export function checkComparable(type: Type): void {
  if (isPacked(type)) throw new BulkheadError('INVALID', `Values of ${typeName(type)} cannot be compared or ordered`);
}

/** What a value is ordered by. JSON has null first, then numbers, then strings, then all else by its text. */
export function sortKey(value: Scalar): Scalar {
  checkComparable(value.type);
  if (!isJson(value.type)) return value;
  return once('json_key', [value], ([json]) => kernelCall('json_key', STRING, json, jsonValue(json), numberKey(json)));
}
