/**
 * How a function is declared. Its signature, such as `LPAD|PAD_LEFT(string, integer[, string])`, gives its names, checks
 * and converts its arguments, and goes into the reference with its summary. `...` repeats the last parameter.
 */
import { BulkheadError } from '../../../common/errors.ts';
import { MAX_SELECT_COLUMNS } from '../../../common/limits.ts';
import type { Type } from '../../../common/types.ts';
import type { Call } from '../ast.ts';
import type { ExpressionContext } from '../bind-context.ts';
import type { Scalar, SortKey } from '../relation.ts';
import { asArray, asMap } from '../typing/arrays.ts';
import { kernelCall } from '../typing/build.ts';
import { castTo } from '../typing/cast.ts';
import { asDate, asDateTime, asNumber, asTime } from '../typing/coercion.ts';
import { asBoolean } from '../typing/conditional.ts';
import { BIGINT, BINARY, BITMAP, DOUBLE, HLL, STRING } from '../typing/kinds.ts';
import { textValue } from '../typing/literals.ts';
import { inSessionZone } from '../typing/zoned-text.ts';

const CONVERSIONS = {
  any: (value: Scalar) => value,
  boolean: asBoolean,
  integer: (value: Scalar) => castTo(value, BIGINT),
  number: asNumber,
  double: (value: Scalar) => castTo(asNumber(value), DOUBLE),
  string: (value: Scalar) => castTo(value, STRING),
  bytes: (value: Scalar) => castTo(value, BINARY),
  moment: (value: Scalar) => value,
  date: asDate,
  datetime: asDateTime,
  time: asTime,
  bitmap: (value: Scalar) => castTo(value, BITMAP),
  hll: (value: Scalar) => castTo(value, HLL),
  array: asArray,
  map: asMap,
  lambda: (value: Scalar) => value,
};

type Parameter = keyof typeof CONVERSIONS | 'interval';

export interface Signature {
  /** In lower case. */
  names: string[];
  /** The part in parentheses, as written. */
  parameterText: string;
  parameters: Parameter[];
  minArgs: number;
  maxArgs: number;
  summary: string;
}

/** How a function takes a lambda. */
export interface LambdaForm {
  /** From the other arguments, the arrays whose elements are the lambda's parameters. */
  arraysOf(args: Scalar[]): Scalar[];
  /** Whether `(a, b)` as its result is a STRUCT. */
  takesRow?: boolean;
  convert?(result: Scalar): Scalar;
  /** `results` is an array. */
  finish(results: Scalar, ...arrays: Scalar[]): Scalar;
}

export interface ScalarDefinition extends Signature {
  kind: 'scalar';
  /** Takes the place of `bind` if an argument is a lambda. */
  lambda?: LambdaForm;
  /** The arguments that `bind` takes apart if they are constant. A statement may have only so much of such text. */
  patternsAmong?(args: Scalar[]): Scalar[];
  bind(context: ExpressionContext, ...args: Scalar[]): Scalar;
}

/** One call of an aggregate or window function, by its name in the kernels. */
export interface Accumulation {
  name: string;
  type: Type;
  args: Scalar[];
  ignoresNulls?: boolean;
  /** Overrides whether the call was written with DISTINCT. */
  distinct?: boolean;
}

/** Gives the column that will hold the result, for a group or for a window. */
export type Accumulate = (accumulation: Accumulation) => Scalar;

export type CallOption = 'distinct' | 'ordered' | 'ignore nulls';

export interface CallSite {
  accumulate: Accumulate;
  call: Call;
  orderBy: SortKey[];
  context: ExpressionContext;
}

export interface AggregateDefinition extends Signature {
  kind: 'aggregate' | 'window';
  options: CallOption[];
  bind(site: CallSite, ...args: Scalar[]): Scalar;
}

export type Definition = ScalarDefinition | AggregateDefinition;

export function parseSignature(signature: string, summary: string): Signature {
  const [names, parameterText] = signature.slice(0, -1).split('(') as [string, string];
  const words = (text: string): Parameter[] => (text.match(/[a-z]+/g) ?? []) as Parameter[];
  const parameters = words(parameterText);
  return {
    names: names.toLowerCase().split('|'),
    parameterText,
    parameters,
    minArgs: words(parameterText.replace(/\[.*/, '')).length,
    maxArgs: parameterText.includes('...') ? MAX_SELECT_COLUMNS : parameters.length,
    summary,
  };
}

export function parameterAt({ parameters }: Signature, position: number): Parameter {
  return parameters[Math.min(position, parameters.length - 1)] as Parameter;
}

const TEMPORAL: readonly Parameter[] = ['moment', 'date', 'datetime', 'time'];

export function convertArgument(
  parameter: keyof typeof CONVERSIONS,
  value: Scalar,
  context: ExpressionContext,
): Scalar {
  return CONVERSIONS[parameter](TEMPORAL.includes(parameter) ? inSessionZone(value, context) : value);
}

/** A function that needs the session's clock, zone or identity. */
export function inSession(signature: string, summary: string, bind: ScalarDefinition['bind']): ScalarDefinition {
  return { ...parseSignature(signature, summary), kind: 'scalar', bind };
}

export function scalar(signature: string, summary: string, bind: (...args: Scalar[]) => Scalar): ScalarDefinition {
  return inSession(signature, summary, (_, ...args) => bind(...args));
}

/** A function whose second argument becomes a LIKE pattern. */
export function matching(signature: string, summary: string, bind: (...args: Scalar[]) => Scalar): ScalarDefinition {
  return { ...scalar(signature, summary, bind), patternsAmong: (args) => args.slice(1, 2) };
}

/** A function that is one kernel, which by default has its first name. */
export function kernel(signature: string, summary: string, type: Type, name?: string): ScalarDefinition {
  const definition = scalar(signature, summary, (...args) =>
    kernelCall(name ?? (definition.names[0] as string), type, ...args),
  );
  return definition;
}

export function aggregate(
  signature: string,
  summary: string,
  bind: AggregateDefinition['bind'],
  options: CallOption[] = ['distinct'],
): AggregateDefinition {
  return { ...parseSignature(signature, summary), kind: 'aggregate', options, bind };
}

export function constantText(value: Scalar, what: string): string {
  const text = textValue(value);
  if (text === undefined) throw new BulkheadError('NOT_SUPPORTED', `${what} must be a constant string`);
  return text;
}

export function constantNumber(value: Scalar, what: string, min: number, max: number): number {
  const number = value.kind === 'literal' && value.value !== null ? Number(value.value) : Number.NaN;
  if (number >= min && number <= max) return number;
  throw new BulkheadError('INVALID', `${what} must be a constant from ${min} to ${max}`);
}
