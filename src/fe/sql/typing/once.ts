import type { Scalar } from '../relation.ts';
import { argsOf, replaceScalar, sampleOf } from '../tree.ts';

const MAX_REPEATED_WEIGHT = 32;
const CHARACTERS_PER_WEIGHT = 128;

const wholeWeight = (scalar: Scalar): number =>
  argsOf(scalar).reduce((sum, arg) => sum + wholeWeight(arg), weightOf(scalar));

/** Whether it is a lambda, or has one in its body. Its arguments are left aside. */
function holdsLambda(scalar: Scalar): boolean {
  const within = (part: Scalar): boolean => holdsLambda(part) || argsOf(part).some(within);
  return (
    scalar.kind === 'function' && scalar.body !== undefined && (scalar.arrays !== undefined || within(scalar.body))
  );
}

/** What one node, without its arguments, costs to copy. */
export function weightOf(scalar: Scalar): number {
  if (scalar.kind === 'function' && scalar.body && holdsLambda(scalar)) return 1 + wholeWeight(scalar.body);
  const value = scalar.kind === 'literal' ? sampleOf(scalar) : null;
  return typeof value === 'string' || Buffer.isBuffer(value) ? 1 + Math.floor(value.length / CHARACTERS_PER_WEIGHT) : 1;
}

/** Whether an expression is small and gives the same value each time, so that it can be written more than once. */
export function isRepeatable(scalar: Scalar): boolean {
  let weight = 0;
  const check = (part: Scalar): boolean => {
    weight += weightOf(part);
    if (weight > MAX_REPEATED_WEIGHT || part.kind === 'subquery' || holdsLambda(part)) return false;
    return !(part.kind === 'function' && part.volatile) && argsOf(part).every(check);
  };
  return check(scalar);
}

/**
 * For a `build` that uses some of `args` more than once, and nothing else but literals. The result is what it builds
 * when those are `repeated` safely, and otherwise a call that computes each of them once.
 */
export function once<const Args extends Scalar[]>(
  name: string,
  args: Args,
  build: (args: Args) => Scalar,
  repeated: Scalar[] = args,
): Scalar {
  if (repeated.every(isRepeatable)) return build(args);
  const passed: Scalar[] = [];
  const standIns = args.map((arg): Scalar => {
    if (arg.kind === 'literal' && isRepeatable(arg)) return arg;
    return { kind: 'column', type: arg.type, id: passed.push(arg) };
  });
  const body = build(standIns as Args);
  return { kind: 'function', type: body.type, name, args: passed, body };
}

/** Undoes `once` for a call whose arguments have become repeatable, so that the planner can see into it. */
export function writtenOut(call: Scalar): Scalar {
  if (call.kind !== 'function' || !call.body || call.arrays || !call.args.every(isRepeatable)) return call;
  return replaceScalar(call.body, (part) => (part.kind === 'column' ? call.args[part.id - 1] : undefined));
}
