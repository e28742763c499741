/** What the functions on arrays and maps share. */
import { invalid } from '../../../common/errors.ts';
import { arrayType, elementType, keyType, mapType, type Type, typeName, valueType } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { kernelCall } from './build.ts';
import { castTo } from './cast.ts';
import { NULL_TYPE } from './kinds.ts';

function asKind(value: Scalar, ofNull: Type, wanted: string): Scalar {
  if (value.type.kind === 'NULL') return castTo(value, ofNull);
  if (value.type.kind === ofNull.kind) return value;
  throw invalid(`Expected ${wanted}, but got ${typeName(value.type)}`);
}

export const asArray = (value: Scalar): Scalar => asKind(value, arrayType(NULL_TYPE), 'an ARRAY');
export const asMap = (value: Scalar): Scalar => asKind(value, mapType(NULL_TYPE, NULL_TYPE), 'a MAP');

export const withElements = (array: Scalar, type: Type): Scalar => castTo(array, arrayType(type));

export const keysOf = (map: Scalar): Scalar => kernelCall('map_keys', arrayType(keyType(map.type)), map);
export const valuesOf = (map: Scalar): Scalar => kernelCall('map_values', arrayType(valueType(map.type)), map);

const mapTypeOf = (keys: Scalar, values: Scalar): Type => mapType(elementType(keys.type), elementType(values.type));

/** For keys that have come from a map, and as many values. */
export const mapOfDistinct = (keys: Scalar, values: Scalar): Scalar =>
  kernelCall('map_of_distinct_keys', mapTypeOf(keys, values), keys, values);

/** The last value of a key wins. */
export function mapOfArrays(keys: Scalar, values: Scalar): Scalar {
  return kernelCall('map_from_arrays', mapTypeOf(keys, values), keys, values);
}
