/** `v['a'][0]`, on JSON or a VARIANT. */
import { BulkheadError } from '../../../common/errors.ts';
import type { Scalar } from '../relation.ts';
import { kernelCall } from './build.ts';
import { BARE_JSON, isBareJson } from './json-value.ts';
import { isInteger } from './kinds.ts';
import { exactValue, isNullLiteral, literal, stringLiteral, textValue } from './literals.ts';

/** Within what the kernels follow in one call. */
const MAX_MERGED_STEPS = 100;
const MAX_INDEX = 2 ** 31 - 1;

function stepOf(key: Scalar): string | number {
  const index = isInteger(key.type) ? exactValue(key) : undefined;
  const step = index === undefined ? textValue(key) : Math.max(-MAX_INDEX, Math.min(Number(index), MAX_INDEX));
  if (step !== undefined) return step;
  throw new BulkheadError('NOT_SUPPORTED', 'A subscript of JSON or VARIANT must be a constant key or index');
}

/** Indexes count from 0, or back from -1. Several subscripts make one path, so that the document is read once. */
export function jsonElement(value: Scalar, key: Scalar): Scalar {
  if (isNullLiteral(key)) return literal(BARE_JSON, null);
  const isPath = isBareJson(value.type) && value.kind === 'function' && value.name === 'json_extract_string';
  const earlier: unknown[] | undefined = isPath ? JSON.parse(textValue(value.args[1] as Scalar) as string) : undefined;
  const merges = isPath && earlier && earlier.length < MAX_MERGED_STEPS;
  const [document, steps] = merges ? [value.args[0] as Scalar, earlier] : [value, []];
  return kernelCall('json_extract_string', BARE_JSON, document, stringLiteral(JSON.stringify([...steps, stepOf(key)])));
}
