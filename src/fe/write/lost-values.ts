/** SQL gives NULL for a value that it cannot convert. In a load that would lose the value without a word. */
import type { Scalar } from '../sql/relation.ts';
import { argsOf } from '../sql/tree.ts';
import { and, isNull, kernelCall, not, operator } from '../sql/typing/build.ts';
import { castTo } from '../sql/typing/cast.ts';
import { caseWhen, coalesce } from '../sql/typing/conditional.ts';
import { BOOLEAN, isText, STRING } from '../sql/typing/kinds.ts';
import { integerLiteral, NULL, stringLiteral } from '../sql/typing/literals.ts';

/** Like casts, these give NULL for a first argument that is bad, and otherwise only for an argument that is NULL. */
const CONVERSIONS = new Set(
  `str_to_date from_unixtime from_days makedate date_add date_sub convert_tz convert_tz_by_row unhex from_base64 url_decode
  inet_aton inet_ntoa number_key bitmap_of bitmap_from_string bytes_of_base64 bitmap_from_bytes hll_from_bytes`.split(
    /\s+/,
  ),
);
/** These give NULL for a path that is missing too. */
const JSON_READERS = new Set(['json_extract', 'json_extract_all', 'json_extract_string', 'json_keys']);

const MAX_SHOWN_CHARACTERS = 80;

/** The first of them that is not NULL. */
export function firstOf(values: (Scalar | undefined)[]): Scalar | undefined {
  const given = values.filter((value) => value !== undefined);
  return given.length > 1 ? coalesce(...given) : given[0];
}

/** As in a column that is not text, a blank field and the word NULL mean NULL. */
function isFilled(value: Scalar): Scalar {
  if (value.type.kind !== 'STRING') return not(isNull(value));
  return kernelCall('filled', BOOLEAN, value);
}

function lostByCall(call: Scalar & { kind: 'function' }): Scalar | undefined {
  const [subject, ...others] = call.args;
  const parses = call.name === 'cast_nested' && subject?.type.kind === 'STRING';
  const converts = call.name === 'cast' ? !isText(call.type) : parses || CONVERSIONS.has(call.name);
  const readsJson = JSON_READERS.has(call.name);
  if (!subject || !(converts || readsJson)) return undefined;
  const failed = readsJson ? not(kernelCall('json_valid', BOOLEAN, subject)) : isNull(call);
  const given = others
    .filter((other) => other.kind !== 'literal' || other.value === null)
    .map((other) => not(isNull(other)));
  const shown =
    subject.type.kind === 'BINARY' ? kernelCall('sketch_to_base64', STRING, subject) : castTo(subject, STRING);
  return caseWhen([[and(failed, isFilled(subject), ...given), shown]]);
}

function holdsCase(scalar: Scalar): boolean {
  return (scalar.kind === 'operator' && scalar.op === 'CASE') || argsOf(scalar).some(holdsCase);
}

/** Only the branch that a row takes counts, with the tests on the way to it. */
function lostInCase(args: Scalar[]): Scalar | undefined {
  const lost = args.map(lostValue);
  if (lost.every((one) => one === undefined)) return undefined;
  let branches: [Scalar, Scalar][] = [];
  let otherwise = lost.at(-1);
  for (let at = args.length - 3; at >= 0; at -= 2) {
    const [test, inTest] = [args[at] as Scalar, lost[at]];
    branches.unshift([test, lost[at + 1] ?? NULL]);
    if (!inTest) continue;
    // A branch of its own keeps a long CASE flat, but names `inTest` twice: nested, that would double at each level.
    if (holdsCase(test)) [branches, otherwise] = [[], coalesce(inTest, caseWhen(branches, otherwise))];
    else branches.unshift([not(isNull(inTest)), inTest]);
  }
  return branches.length > 0 ? caseWhen(branches, otherwise) : otherwise;
}

/**
 * As text, a value that `expression` failed to convert for a row, or else NULL. Undefined if it converts nothing.
 * A failure does not count where the expression provides for it: in TRY_CAST, IS NULL or a COALESCE that finds a value.
 */
function lostValue(expression: Scalar): Scalar | undefined {
  const op = expression.kind === 'operator' ? expression.op : undefined;
  const args = argsOf(expression);
  if (op === 'IS_NULL') return undefined;
  if (op === 'CASE') return lostInCase(args);
  const lost = firstOf([...args.map(lostValue), expression.kind === 'function' ? lostByCall(expression) : undefined]);
  const mayNotNeedIt = op === 'COALESCE' || op === 'AND' || op === 'OR';
  return lost && mayNotNeedIt ? caseWhen([[isNull(expression), lost]]) : lost;
}

/** Says why a row is bad if `expression`, which `subject` names, loses one of its values. Otherwise NULL. */
export function lostValueDefect(subject: string, expression: Scalar): Scalar | undefined {
  const lost = lostValue(expression);
  if (!lost) return undefined;
  const shown = operator('SUBSTRING', STRING, lost, integerLiteral(1), integerLiteral(MAX_SHOWN_CHARACTERS));
  return kernelCall('concat', STRING, stringLiteral(`${subject} cannot convert '`), shown, stringLiteral("'"));
}
