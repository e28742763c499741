/** Making ARRAY, MAP and STRUCT values, and taking them apart. */

import { BulkheadError } from '../../../common/errors.ts';
import {
  arrayType,
  elementType,
  fieldNames,
  holdsBytes,
  keyType,
  mapType,
  memberTypes,
  structType,
  type Type,
  typeName,
  valueType,
} from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { kernelCall } from './build.ts';
import { castTo, tryCast } from './cast.ts';
import { commonType, toCommonType } from './coercion.ts';
import { jsonElement } from './json-element.ts';
import { isJson } from './json-value.ts';
import { BIGINT, BINARY, INT, isInteger, isText, STRING } from './kinds.ts';
import { exactValue, integerLiteral, literal, NULL, textValue, typeLiteral } from './literals.ts';

/** An ARRAY or MAP with nothing in it has no bytes. */
export const emptyValue = (type: Type): Scalar => literal(type, Buffer.alloc(0));

/** As Doris prints it. */
export const nestedText = (value: Scalar): Scalar => kernelCall('nested_text', STRING, value, typeLiteral(value.type));
export const nestedJson = (value: Scalar): Scalar => kernelCall('nested_json', STRING, value, typeLiteral(value.type));

/** An element of the type NULL takes the room of an INT. */
const withLane = (value: Scalar): Scalar => (value.type.kind === 'NULL' ? castTo(value, INT) : value);

/** The bytes that a list holds for it. */
export function elementBytes(value: Scalar): Scalar {
  return isText(value.type) || holdsBytes(value.type) ? value : kernelCall('element_bytes', BINARY, withLane(value));
}

export function makeArray(values: Scalar[]): Scalar {
  const [element, alike] = toCommonType(values);
  const type = arrayType(element);
  return values.length === 0 ? emptyValue(type) : kernelCall('make_list', type, ...alike.map(withLane));
}

/** Of equal keys, the last stays. */
export function makeMap(keys: Scalar[], values: Scalar[]): Scalar {
  const halves = [makeArray(keys), makeArray(values)] as const;
  const type = mapType(elementType(halves[0].type), elementType(halves[1].type));
  return keys.length === 0 ? emptyValue(type) : kernelCall('make_map', type, ...halves);
}

export function makeStruct(names: string[], values: Scalar[]): Scalar {
  const type = structType(
    names,
    values.map((value) => value.type),
  );
  return kernelCall('make_list', type, ...values.map(elementBytes));
}

function member(kernel: string, type: Type, whole: Scalar, place: Scalar): Scalar {
  return type.kind === 'NULL' ? NULL : kernelCall(kernel, type, whole, place);
}

/** By its name in any case, or by its place from 1. */
export function fieldOf(struct: Scalar, field: string | number): Scalar {
  const { type } = struct;
  if (type.kind === 'NULL') return NULL;
  const isNamed = (name: string): boolean => name.toLowerCase() === String(field).toLowerCase();
  const index = typeof field === 'number' ? field - 1 : fieldNames(type).findIndex(isNamed);
  const found = type.kind === 'STRUCT' ? memberTypes(type)[index] : undefined;
  if (!found) throw new BulkheadError('UNKNOWN_COLUMN', `Unknown field '${field}' in ${typeName(type)}`);
  return member('struct_field', found, struct, integerLiteral(index));
}

function lookUp(map: Scalar, key: Scalar): Scalar {
  const [keys, values] = [keyType(map.type), valueType(map.type)];
  if (keys.kind === 'NULL') return literal(values, null);
  // Converting the key is cheaper than converting the map, but must not round it to another key.
  const keepsKeys = isText(key.type) || (isInteger(key.type) && isInteger(keys));
  const type = keepsKeys ? keys : commonType([{ kind: 'column', id: 0, type: keys }, key]);
  return member('map_element', values, castTo(map, mapType(type, values)), elementBytes(tryCast(key, type)));
}

/** `value[index]`. What an ARRAY or MAP lacks is NULL. */
export function subscript(value: Scalar, index: Scalar): Scalar {
  const { type } = value;
  if (isJson(type)) return jsonElement(value, index);
  if (type.kind === 'ARRAY') return member('array_element', elementType(type), value, tryCast(index, BIGINT));
  if (type.kind === 'MAP') return lookUp(value, index);
  if (type.kind === 'NULL') return NULL;
  if (type.kind !== 'STRUCT') throw new BulkheadError('INVALID', `A value of ${typeName(type)} has no elements`);
  const field = textValue(index) ?? (isInteger(index.type) ? exactValue(index) : undefined);
  if (field === undefined) throw new BulkheadError('INVALID', "A STRUCT's field is chosen by a constant name or place");
  return fieldOf(value, typeof field === 'bigint' ? Number(field) : field);
}
