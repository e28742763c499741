import { BulkheadError } from '../../../common/errors.ts';
import { namesGenerator } from '../syntax.ts';
import { AGGREGATE_FUNCTIONS } from './aggregate.ts';
import { ARRAY_FUNCTIONS } from './array.ts';
import { BITMAP_FUNCTIONS } from './bitmap.ts';
import { COLLECTING_FUNCTIONS } from './collecting.ts';
import { CONDITIONAL_FUNCTIONS } from './conditional.ts';
import { DATE_ARITHMETIC_FUNCTIONS } from './date-arithmetic.ts';
import { DATE_FORMAT_FUNCTIONS } from './date-format.ts';
import { DATE_PART_FUNCTIONS } from './date-parts.ts';
import { DATE_ROUNDING_FUNCTIONS } from './date-rounding.ts';
import type { Definition } from './definition.ts';
import { DISTANCE_FUNCTIONS } from './distance.ts';
import { DISTRIBUTION_FUNCTIONS } from './distribution.ts';
import { ENCODING_FUNCTIONS } from './encoding.ts';
import { EVENT_FUNCTIONS } from './events.ts';
import { HLL_FUNCTIONS } from './hll.ts';
import { JSON_FUNCTIONS } from './json.ts';
import { LAMBDA_FUNCTIONS } from './lambda.ts';
import { MAP_FUNCTIONS } from './map.ts';
import { MATH_FUNCTIONS } from './math.ts';
import { NESTED_FUNCTIONS } from './nested.ts';
import { PATTERN_FUNCTIONS } from './pattern.ts';
import { SECRECY_FUNCTIONS } from './secrecy.ts';
import { CLOCK_FUNCTIONS, SESSION_FUNCTIONS } from './session.ts';
import { STRING_FUNCTIONS } from './string.ts';
import { WINDOW_FUNCTIONS } from './window.ts';

/** Every function that SQL can call, under the headings of the reference. */
export const FUNCTION_GROUPS: Record<string, Definition[]> = {
  Strings: STRING_FUNCTIONS,
  Patterns: PATTERN_FUNCTIONS,
  'Encodings and hashes': ENCODING_FUNCTIONS,
  'Masks and ciphers': SECRECY_FUNCTIONS,
  Numbers: MATH_FUNCTIONS,
  'Distances and places': DISTANCE_FUNCTIONS,
  Conditions: CONDITIONAL_FUNCTIONS,
  'The clock and time zones': CLOCK_FUNCTIONS,
  'Parts of dates': DATE_PART_FUNCTIONS,
  'Date arithmetic': DATE_ARITHMETIC_FUNCTIONS,
  'Rounding dates': DATE_ROUNDING_FUNCTIONS,
  'Dates as text': DATE_FORMAT_FUNCTIONS,
  JSON: JSON_FUNCTIONS,
  'Nested values': NESTED_FUNCTIONS,
  Arrays: ARRAY_FUNCTIONS,
  Maps: MAP_FUNCTIONS,
  Lambdas: LAMBDA_FUNCTIONS,
  Aggregates: AGGREGATE_FUNCTIONS,
  'Aggregates that collect': COLLECTING_FUNCTIONS,
  'Aggregates of distributions': DISTRIBUTION_FUNCTIONS,
  'Aggregates of events': EVENT_FUNCTIONS,
  Bitmaps: BITMAP_FUNCTIONS,
  HLLs: HLL_FUNCTIONS,
  Windows: WINDOW_FUNCTIONS,
  'The session': SESSION_FUNCTIONS,
};

const BY_NAME = new Map<string, Definition[]>();
for (const definition of Object.values(FUNCTION_GROUPS).flat()) {
  for (const name of definition.names) BY_NAME.set(name, [...(BY_NAME.get(name) ?? []), definition]);
}

export function functionNames(): string[] {
  return [...BY_NAME.keys()].sort();
}

function unknownFunction(name: string): BulkheadError {
  if (name === 'sleep') return new BulkheadError('NOT_SUPPORTED', 'SLEEP is supported only as SELECT SLEEP(seconds)');
  if (namesGenerator(name))
    return new BulkheadError(
      'INVALID',
      `${name.toUpperCase()} gives rows, so it belongs in FROM or after LATERAL VIEW`,
    );
  return new BulkheadError('UNKNOWN_FUNCTION', `FUNCTION ${name} does not exist`);
}

export function findFunction(name: string, argCount: number): Definition {
  const overloads = BY_NAME.get(name);
  if (!overloads) throw unknownFunction(name);
  const found = overloads.find(({ minArgs, maxArgs }) => argCount >= minArgs && argCount <= maxArgs);
  if (found) return found;
  const forms = overloads.map(({ parameterText }) => `${name.toUpperCase()}(${parameterText})`).join(' or ');
  throw new BulkheadError('ARGUMENT_COUNT', `Incorrect parameter count in the call to '${name}': expected ${forms}`);
}
