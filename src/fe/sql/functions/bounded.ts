import { MAX_STRING_GROWTH_BYTES } from '../../../common/limits.ts';
import type { Scalar } from '../relation.ts';
import { isText } from '../typing/kinds.ts';
import { textValue } from '../typing/literals.ts';

/**
 * `value`, or an error if a call would add too many bytes, `added`, to its longest argument. A call that multiplies must
 * take this as an argument: DuckDB computes a call on constants while it plans, whatever CASE stands around it.
 */
export function bounded(name: string, added: string, value: string): string {
  const message = `LIMIT_EXCEEDED: ${name} would lengthen a string by more than ${MAX_STRING_GROWTH_BYTES} bytes`;
  return `CASE WHEN ${added} > ${MAX_STRING_GROWTH_BYTES} THEN error('${message}') ELSE ${value} END`;
}

export function isBounded(template: string): boolean {
  return template.includes('would lengthen a string');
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
  const lengths = args.flatMap((arg, i) => (isShort(arg, args.length) ? [] : [`coalesce(strlen($${i + 1}), 0)`]));
  if (lengths.length < 2) return result;
  return bounded(name, `${infixSql(lengths, '+')} - greatest(${lengths.join(', ')})`, result);
}

/** Text made from a number or a date, or a literal that keeps to its share among `count` arguments. */
function isShort(value: Scalar, count: number): boolean {
  if (value.kind === 'literal') return (textValue(value)?.length ?? 0) * count <= MAX_STRING_GROWTH_BYTES;
  return (
    value.kind === 'function' &&
    ['cast', 'date_format'].includes(value.name) &&
    !value.args.some((arg) => isText(arg.type))
  );
}
