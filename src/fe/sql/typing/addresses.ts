/** IPV4 and IPV6 are held as their usual text, but are compared and ordered as numbers. */
import type { Type } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { kernelCall } from './build.ts';
import { BIGINT, BINARY, isNumeric, isText, STRING } from './kinds.ts';
import { integerLiteral } from './literals.ts';

/** As with JSON, only the binder sees this mark. */
const VERSION = Symbol('IP version');

const TYPES = new Map<string, Type>([4, 6].map((version) => [`ipv${version}`, { ...STRING, [VERSION]: version }]));

/** Undefined if `name` is another type's. */
export const addressType = (name = ''): Type | undefined => TYPES.get(name.toLowerCase());

export const addressVersion = (type: Type): number | undefined => (type as { [VERSION]?: number })[VERSION];

export const isAddress = (type: Type): boolean => VERSION in type;

/** NULL for text that is no such address. */
export function asAddress(text: Scalar, type: Type): Scalar {
  return kernelCall('address_text', type, text, integerLiteral(addressVersion(type) as number));
}

export const addressKey = (text: Scalar): Scalar => kernelCall('address_key', BINARY, text);

/** NULL for an IPV6. */
export const addressNumber = (address: Scalar): Scalar => kernelCall('inet_aton', BIGINT, address);

/** For values that are compared with each other. */
export function addressesAsKeys(values: Scalar[]): Scalar[] {
  if (!values.some(({ type }) => isAddress(type))) return values;
  const keyOf = values.some(({ type }) => isNumeric(type)) ? addressNumber : addressKey;
  return values.map((value) => (isText(value.type) ? keyOf(value) : value));
}
