import { MAX_ENCODED_STRING_BYTES, MAX_GENERATED_STRING_BYTES } from '../../../common/limits.ts';

/** `result`, unless its `bytes` would pass both the limit and `allowance`. Ordinary strings can be longer than the limit. */
export function bounded(name: string, bytes: string, result: string, allowance = '0'): string {
  const message = `${name} would make a string of more than ${MAX_GENERATED_STRING_BYTES} bytes`;
  return `CASE WHEN ${bytes} > greatest(${MAX_GENERATED_STRING_BYTES}, ${allowance}) THEN error('LIMIT_EXCEEDED: ${message}') ELSE ${result} END`;
}

/** `result`, unless the input's `bytes` pass the limit for encodings that lengthen it. */
export function encoded(name: string, bytes: string, result: string): string {
  const message = `${name} takes at most ${MAX_ENCODED_STRING_BYTES} bytes`;
  return `CASE WHEN ${bytes} > ${MAX_ENCODED_STRING_BYTES} THEN error('LIMIT_EXCEEDED: ${message}') ELSE ${result} END`;
}
