/** DuckDB does not count the strings that expressions make, so a BE's SQL passes them through its `metered` function. */
import type { Scalar } from '../relation.ts';
import { isText } from '../typing/kinds.ts';
import type { Term } from './term.ts';

/** A shorter literal stays a constant, so that a pattern is compiled once. A batch of its copies takes 8 MB. */
const MAX_UNMETERED_LITERAL_LENGTH = 4096;

/** A list holds 16 bytes for each piece, and a piece may be one byte. */
export const LIST_COPIES = 16;
export const SPLITTING = /(string_split|regexp_extract_all)\((\$\d+)/g;

/** Quoted text may be a user's. */
const QUOTED_OR_SPLITTING = new RegExp(`'[^']*'|${SPLITTING.source}`, 'g');

export function makesText(scalar: Scalar): boolean {
  return (
    isText(scalar.type) && (scalar.kind === 'function' || (scalar.kind === 'operator' && scalar.op === 'SUBSTRING'))
  );
}

/** Whether a value must be charged before it is copied: its rows may all point at one long string. */
export function mayBeShared(scalar: Scalar): boolean {
  if (!isText(scalar.type) || makesText(scalar)) return false;
  return (
    scalar.kind !== 'literal' || ((scalar.value as string | Buffer | null)?.length ?? 0) > MAX_UNMETERED_LITERAL_LENGTH
  );
}

export function metered(value: Term): Term {
  return { ...value, text: `metered(${value.text}, 1)` };
}

export function withMeteredLists(template: string): string {
  return template.replace(QUOTED_OR_SPLITTING, (match, call, text) =>
    call ? `${call}(metered(${text}, ${LIST_COPIES})` : match,
  );
}
