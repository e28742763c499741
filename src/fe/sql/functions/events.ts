/** Aggregates of what happened in a group, and in which order: funnels, sequences and retention. */
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { MAX_EVENT_CONDITIONS } from '../../../common/limits.ts';
import { isPacked } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { bitwise } from '../typing/arithmetic.ts';
import { isNull, not } from '../typing/build.ts';
import { MICROS_PER_SECOND } from '../typing/calendar.ts';
import { castTo } from '../typing/cast.ts';
import { asDateTime } from '../typing/coercion.ts';
import { compare } from '../typing/comparison.ts';
import { asBoolean, caseWhen, coalesce } from '../typing/conditional.ts';
import { BIGINT, BINARY, isInteger } from '../typing/kinds.ts';
import { FALSE, integerLiteral, literal, textValue } from '../typing/literals.ts';
import { makeArray } from '../typing/nested.ts';
import { type AggregateDefinition, aggregate, type CallSite, constantNumber, constantText } from './definition.ts';

/** As FunnelRule in native/exec/aggregate/event_chains.cc. The first three are also the bits of StarRocks's mode. */
const FUNNEL_RULES = { endsAtRepeat: 1, endsAtSkip: 2, timeIncreases: 4, endsAtAnyOther: 8, rowTakesSeveralSteps: 16 };

const DORIS_MODES = new Map([
  ['default', 0],
  ['deduplication', FUNNEL_RULES.endsAtRepeat],
  ['fixed', FUNNEL_RULES.endsAtAnyOther],
  ['increase', FUNNEL_RULES.timeIncreases],
]);

const ANY_TIME = 2n ** 64n - 1n;
const atMost = (value: bigint, most: bigint): bigint => (value < most ? value : most);

function checkCount(count: number, what: string): void {
  if (count > MAX_EVENT_CONDITIONS)
    throw new BulkheadError('LIMIT_EXCEEDED', `A call takes at most ${MAX_EVENT_CONDITIONS} ${what}`);
}

/** StarRocks has them in one array, where NULL is false. In Doris's list, a NULL leaves out its row. */
function conditionsOf(given: Scalar[]): Scalar[] {
  const [only] = given;
  const isList = given.length === 1 && only?.type.kind === 'ARRAY';
  if (isList && (only.kind !== 'function' || only.name !== 'make_list'))
    throw invalid('Write out the array of conditions, as in [a = 1, a = 2]');
  const conditions =
    isList && only.kind === 'function'
      ? only.args.map((test) => coalesce(asBoolean(test), FALSE))
      : given.map(asBoolean);
  checkCount(conditions.length, 'conditions');
  return conditions;
}

/** An integer counts in its own unit, and anything else in seconds. */
function clockOf(time: Scalar): [time: Scalar, ticksPerUnit: bigint] {
  return isInteger(time.type) ? [castTo(time, BIGINT), 1n] : [asDateTime(time), MICROS_PER_SECOND];
}

function funnel({ accumulate }: CallSite, window: Scalar, second: Scalar, third: Scalar, ...given: Scalar[]): Scalar {
  const isStarRocks = isPacked((given[0] as Scalar).type) && textValue(second) === undefined;
  const rules = isStarRocks
    ? constantNumber(castTo(third, BIGINT), 'The mode', 0, 7) | FUNNEL_RULES.rowTakesSeveralSteps
    : DORIS_MODES.get(constantText(second, 'The mode').toLowerCase());
  if (rules === undefined) throw invalid(`The mode of a funnel is one of ${[...DORIS_MODES.keys()].join(', ')}`);
  const [time, ticks] = !isStarRocks ? clockOf(third) : second.type.kind === 'DATE' ? [second, 1n] : clockOf(second);
  const length = atMost(BigInt(wholeConstant(window, 'The window')) * ticks, 2n ** 63n - 1n);
  const args = [time, ...conditionsOf(given), literal(BIGINT, length), literal(BIGINT, BigInt(rules))];
  return accumulate({ name: 'window_funnel', type: BIGINT, args });
}

/** It may be written as a sum or a product, such as `3600 * 24`. */
function wholeConstant(value: Scalar, what: string): number {
  const isStep = value.kind === 'operator' && ['CAST', 'ADD', 'MULTIPLY'].includes(value.op);
  if (!isStep || !value.args.every((arg) => isInteger(arg.type)))
    return constantNumber(value, what, 0, Number.MAX_SAFE_INTEGER);
  const operands = value.args.map((arg) => wholeConstant(arg, what));
  const result = operands.reduce((left, right) => (value.op === 'ADD' ? left + right : left * right));
  return Math.min(result, Number.MAX_SAFE_INTEGER);
}

const PATTERN_PART = /\(\?(\d{1,2})\)|\.\*|\.|\(\?t(<=|<|>=|>|==)(\d{1,18})\)/gy;
const MAX_PATTERN_LENGTH = 1024;
const STEP_BYTES = 24;

/** As Sequences::Step in native/exec/aggregate/event_chains.cc. */
function packedSteps(pattern: string, conditionCount: number, ticks: bigint): Buffer {
  const wrong = (why: string): BulkheadError => invalid(`The pattern '${pattern.slice(0, 80)}' ${why}`);
  const parts = pattern.length > MAX_PATTERN_LENGTH ? [] : [...pattern.matchAll(PATTERN_PART)];
  if (parts.map(([text]) => text).join('') !== pattern)
    throw wrong('must be made of (?1), (?2) and so on, ., .* and times such as (?t<=60)');
  const steps: Buffer[] = [];
  let [isNext, isTimed, least, most] = [true, false, 0n, ANY_TIME];
  for (const [text, number, relation, amount] of parts) {
    if (relation) {
      if (steps.length === 0) throw wrong('needs an event before its time');
      const bound = atMost(BigInt(amount as string) * ticks, ANY_TIME - 1n);
      const from = relation === '>' ? bound + 1n : bound;
      if (relation[0] !== '<' && from > least) least = from;
      if (relation[0] !== '>') most = atMost(most, relation === '<' ? bound - 1n : bound);
      if (most < 0n) [least, most] = [1n, 0n];
      [isNext, isTimed] = [false, true];
    } else if (text === '.*') isNext = false;
    else {
      if (number && (Number(number) < 1 || Number(number) > conditionCount))
        throw wrong(`names condition ${number}, and the call has ${conditionCount}`);
      const step = Buffer.alloc(STEP_BYTES);
      step.writeUInt32LE(number ? 2 ** (Number(number) - 1) : 2 ** 32 - 1, 0);
      step.writeUInt32LE(Number(isNext), 4);
      step.writeBigUInt64LE(least, 8);
      step.writeBigUInt64LE(most, 16);
      checkCount(steps.push(step), 'events in its pattern');
      [isNext, isTimed, least, most] = [true, false, 0n, ANY_TIME];
    }
  }
  if (steps.length === 0 || isTimed) throw wrong('must end with an event');
  return Buffer.concat(steps);
}

function sequences({ accumulate }: CallSite, pattern: Scalar, moment: Scalar, ...given: Scalar[]): Scalar {
  const [time, ticks] = clockOf(moment);
  const conditions = conditionsOf(given);
  const steps = literal(BINARY, packedSteps(constantText(pattern, 'The pattern'), conditions.length, ticks));
  return accumulate({ name: 'sequence_count', type: BIGINT, args: [time, ...conditions, steps] });
}

function retention({ accumulate }: CallSite, ...given: Scalar[]): Scalar {
  const args = conditionsOf(given);
  const met = accumulate({ name: 'conditions_met', type: BIGINT, args });
  const hasAll = (bits: Scalar): Scalar => compare('=', bitwise('&', met, bits), bits);
  const flags = args.map((_, index) => hasAll(literal(BIGINT, (1n << BigInt(index)) | 1n)));
  return caseWhen([[not(isNull(met)), makeArray(flags)]]);
}

export const EVENT_FUNCTIONS: AggregateDefinition[] = [
  aggregate(
    'WINDOW_FUNNEL(integer, any, any, any, ...)',
    "Takes a window in seconds, a [mode](bitmaps.md#funnels), a time and conditions. Gives how many of them were met in order within the window. StarRocks's order of arguments works too.",
    funnel,
    [],
  ),
  aggregate(
    'SEQUENCE_COUNT(string, moment, any, ...)',
    'Takes a [pattern](bitmaps.md#sequences), a time and conditions. Gives the number of matches that do not overlap.',
    (site, pattern, time, ...given) => coalesce(sequences(site, pattern, time, ...given), literal(BIGINT, 0n)),
    [],
  ),
  aggregate(
    'SEQUENCE_MATCH(string, moment, any, ...)',
    'Whether there is such a match.',
    (site, pattern, time, ...given) => compare('>', sequences(site, pattern, time, ...given), integerLiteral(0)),
    [],
  ),
  aggregate(
    'RETENTION(any, ...)',
    'An array that says for each condition whether some row met it, and some row met the first.',
    retention,
    [],
  ),
];
