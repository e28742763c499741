/** JSON is held as its text, but is compared and cast by its value: the JSON `"KR"` is the string KR. */
import type { Type } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { kernelCall, operator } from './build.ts';
import { BOOLEAN, STRING } from './kinds.ts';
import { once } from './once.ts';

/** Only the binder tells JSON from other strings. As a symbol, this reaches neither a plan nor the catalog. */
const IS_JSON = Symbol('JSON');

export const JSON_TEXT: Type = Object.assign({ [IS_JSON]: true }, STRING);

export const isJson = (type: Type): boolean => IS_JSON in type;

const IS_BARE = Symbol('bare JSON');

/** What a subscript finds. As in Doris, a string has no quotes and null is NULL, so it is its own `jsonValue`. */
export const BARE_JSON: Type = { ...JSON_TEXT, ...{ [IS_BARE]: true } };

export const isBareJson = (type: Type): boolean => IS_BARE in type;

/** Gives bare JSON its quotes back. Once apart from its document, a string that spells JSON is taken for that. */
export function jsonText(value: Scalar): Scalar {
  if (!isBareJson(value.type)) return value;
  if (value.kind === 'function' && value.name === 'json_extract_string') {
    return { ...value, name: 'json_extract', type: JSON_TEXT };
  }
  return once('json_text', [value], ([text]) =>
    operator('CASE', JSON_TEXT, kernelCall('json_valid', BOOLEAN, text), text, kernelCall('json_quote', STRING, text)),
  );
}

/** Of JSON, a string's contents, NULL for null, and otherwise the text. Any other value is unchanged. */
export function jsonValue(value: Scalar): Scalar {
  if (isBareJson(value.type)) return { ...value, type: STRING };
  return isJson(value.type) ? kernelCall('json_value', STRING, value) : value;
}

/** For text that is about to be read as a number. */
export function truthAsDigit(text: Scalar): Scalar {
  return kernelCall('truth_as_digit', STRING, text);
}
