import { MAX_STRING_GROWTH_BYTES } from '../../../common/limits.ts';
import type { Scalar } from '../relation.ts';
import { isText } from '../typing/kinds.ts';

/**
 * `value`, or an error if a call would add too many bytes, `added`, to its longest argument. A call that multiplies must
 * take this as an argument: DuckDB computes a call on constants while it plans, whatever CASE stands around it.
 */
export function bounded(name: string, added: string, value: string): string {
  const message = `LIMIT_EXCEEDED: ${name} would lengthen a string by more than ${MAX_STRING_GROWTH_BYTES} bytes`;
  return `CASE WHEN ${added} > ${MAX_STRING_GROWTH_BYTES} THEN error('${message}') ELSE ${value} END`;
}

/** For a result that is at most a few times longer than its input of `bytes`, and so can be made first. */
export function encoded(name: string, bytes: string, result: string): string {
  return `invoke(lambda e: ${bounded(name, `strlen(e) - ${bytes}`, 'e')}, ${result})`;
}

/** Joins by halves, which keeps the expression shallow however many parts there are. */
export function infixSql(parts: string[], sign: string): string {
  const half = parts.length >> 1;
  return half === 0
    ? (parts[0] as string)
    : `(${infixSql(parts.slice(0, half), sign)} ${sign} ${infixSql(parts.slice(half), sign)})`;
}

/** For a result that holds all of `args`. Nested, such calls could double a string each time. */
export function joined(name: string, args: Scalar[], result: string): string {
  const lengths = args.flatMap((arg, i) =>
    arg.kind === 'literal' || isShort(arg) ? [] : [`coalesce(strlen($${i + 1}), 0)`],
  );
  if (lengths.length < 2) return result;
  return bounded(name, `${infixSql(lengths, '+')} - greatest(${lengths.join(', ')})`, result);
}

/** Text made from a number or a date. */
function isShort(value: Scalar): boolean {
  return (
    value.kind === 'function' &&
    ['cast', 'date_format'].includes(value.name) &&
    !value.args.some((arg) => isText(arg.type))
  );
}
