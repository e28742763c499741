/** Functions that give rows: those of LATERAL VIEW, and UNNEST, GENERATE_SERIES and NUMBERS. */
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { arrayType, type Type } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { arithmetic } from '../typing/arithmetic.ts';
import { keysOf, valuesOf } from '../typing/arrays.ts';
import { isNull, kernelCall, not } from '../typing/build.ts';
import { castTo, tryCast } from '../typing/cast.ts';
import { caseWhen } from '../typing/conditional.ts';
import { JSON_TEXT, jsonValue } from '../typing/json-value.ts';
import { BIGINT, DOUBLE, STRING } from '../typing/kinds.ts';
import { isNullLiteral, literal } from '../typing/literals.ts';
import { splitBy } from './array.ts';
import { bitmapToArray } from './bitmap.ts';
import { parseSignature, type Signature } from './definition.ts';

/** What the operator is to do. */
export interface Generated {
  /** Arrays, or with `isSeries` a start, a stop and a step. */
  args: Scalar[];
  isSeries?: boolean;
  givesPosition?: boolean;
  /** The columns by their usual names, from the position, if any, and the elements. */
  columns(...given: Scalar[]): [name: string, value: Scalar][];
}

export interface Generator extends Signature {
  /** What a call may name its arguments. */
  argumentNames: string[];
  bind(...args: Scalar[]): Generated;
}

function generator(
  signature: string,
  summary: string,
  bind: Generator['bind'],
  argumentNames: string[] = [],
): Generator {
  return { ...parseSignature(signature, summary), bind, argumentNames };
}

const [ZERO, ONE] = [literal(BIGINT, 0n), literal(BIGINT, 1n)];
const STRINGS = arrayType(STRING);

const numbered = (...values: Scalar[]): [string, Scalar][] => values.map((value, at) => [`col${at + 1}`, value]);
const elementsOf = (...args: Scalar[]): Generated => ({ args, columns: numbered });
const asJson = (text: Scalar): Scalar => ({ ...text, type: JSON_TEXT });

function countUp(count: Scalar, columns: Generated['columns']): Generated {
  return { args: [ZERO, arithmetic('SUBTRACT', count, ONE), ONE], isSeries: true, columns };
}

function jsonItems(suffix: string, type: Type): Generator {
  const convert = (item: Scalar): Scalar => {
    if (type === JSON_TEXT) return item;
    return type === STRING ? jsonValue(item) : tryCast(item, type);
  };
  const what = type === JSON_TEXT ? 'JSON' : `${type.kind}, or NULL`;
  return generator(`EXPLODE_JSON_ARRAY_${suffix}(string)`, `Each item of a JSON array, as ${what}.`, (document) => ({
    args: [kernelCall('json_array_items', STRINGS, document)],
    columns: (item) => numbered(convert(asJson(item))),
  }));
}

export const GENERATORS: Generator[] = [
  generator(
    'EXPLODE(array, ...)',
    'Each element. Several arrays go side by side, and the shorter end in NULLs.',
    elementsOf,
  ),
  generator('UNNEST(array, ...)', 'The same, with columns named `unnest`.', (...args) => ({
    args,
    columns: (...elements) => elements.map((element) => ['unnest', element]),
  })),
  generator('POSEXPLODE(array, ...)', 'The place, from 0, and the element.', (...args) => ({
    args,
    givesPosition: true,
    columns: (position, ...elements) => [
      ['pos', position],
      ...(elements.length === 1 ? [['col', elements[0]] as [string, Scalar]] : numbered(...elements)),
    ],
  })),
  generator('EXPLODE_MAP(map)', 'Each key and its value.', (map) => elementsOf(keysOf(map), valuesOf(map))),
  generator('EXPLODE_SPLIT(string, string)', 'Each piece between the delimiters.', (text, delimiter) =>
    elementsOf(splitBy(text, delimiter)),
  ),
  generator('EXPLODE_BITMAP(bitmap)', 'Each number in the bitmap, of up to 2 million.', (bitmap) =>
    elementsOf(bitmapToArray(bitmap)),
  ),
  jsonItems('INT', BIGINT),
  jsonItems('DOUBLE', DOUBLE),
  jsonItems('STRING', STRING),
  jsonItems('JSON', JSON_TEXT),
  generator('EXPLODE_JSON_OBJECT(string)', 'Each key of a JSON object, and its value as JSON.', (document) => ({
    args: ['json_member_keys', 'json_member_values'].map((name) => kernelCall(name, STRINGS, document)),
    columns: (key, value) => numbered(key, asJson(value)),
  })),
  generator('EXPLODE_NUMBERS(integer)', 'The numbers from 0 up to but not including this one.', (count) =>
    countUp(count, numbered),
  ),
  generator(
    'NUMBERS(integer[, integer])',
    'The same in a column named `number`, or the second argument so many times. Also `NUMBERS("number" = "5", "const_value" = "1")`.',
    (count, constant?: Scalar) => {
      if (isNullLiteral(count) || (constant && (constant.kind !== 'literal' || isNullLiteral(constant))))
        throw invalid('NUMBERS takes whole numbers, as in NUMBERS("number" = "10")');
      // An outer join must be able to make the constant NULL.
      return countUp(count, (number) => [['number', constant ? caseWhen([[not(isNull(number)), constant]]) : number]]);
    },
    ['number', 'const_value'],
  ),
  generator(
    'GENERATE_SERIES(integer, integer[, integer])',
    'The numbers from a start to an end that is included, by a step that may be negative.',
    (start, end, step = ONE) => ({
      args: [start, end, step].map((value) => castTo(value, BIGINT)),
      isSeries: true,
      columns: (number) => [['generate_series', number]],
    }),
    ['start', 'end', 'step'],
  ),
];

/** A name that ends in `_outer` keeps a row that has no elements. */
export function findGenerator(written: string, argCount: number): { definition: Generator; isOuter: boolean } {
  const name = written.replace(/(?<=explode.*)_outer$/, '');
  const definition = GENERATORS.find(({ names }) => names.includes(name));
  if (!definition) throw new BulkheadError('UNKNOWN_FUNCTION', `Table function '${written}' does not exist`);
  if (argCount >= definition.minArgs && argCount <= definition.maxArgs)
    return { definition, isOuter: name !== written };
  throw new BulkheadError(
    'ARGUMENT_COUNT',
    `Incorrect parameter count in the call to '${written}': expected ${written.toUpperCase()}(${definition.parameterText})`,
  );
}
