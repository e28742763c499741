import { BulkheadError } from '../../common/errors.ts';
import { MAX_NAME_LENGTH } from '../../common/limits.ts';

/** Names may hold almost anything. `@` would be taken for `db@group`, and `*` and `%` for every name in a grant. */
export function checkName(what: string, name: string): void {
  const refuse = (problem: string): never => {
    throw new BulkheadError('INVALID', `Incorrect ${what} name '${name.slice(0, 100)}': ${problem}`);
  };
  if (name === '' || [...name].length > MAX_NAME_LENGTH) refuse(`it must have 1 to ${MAX_NAME_LENGTH} characters`);
  if (/\p{Cc}|^\s|\s$/u.test(name)) refuse('it has a control character, or starts or ends with a space');
  if (what !== 'column' && (name === '*' || name === '%')) refuse('that is a wildcard');
  if (['catalog', 'database', 'compute group'].includes(what) && name.includes('@')) refuse('it has an @');
}

export function quoteName(name: string): string {
  return `\`${name.replaceAll('`', '``')}\``;
}

export function quoteText(text: string, quote: '"' | "'" = "'"): string {
  return quote + text.replaceAll('\\', '\\\\').replaceAll(quote, quote + quote) + quote;
}

/** Keys in lower case. A repeated key is an error, since one of its values would be ignored. */
export function propertyMap(pairs: readonly (readonly [string, string])[]): Map<string, string> {
  const properties = new Map<string, string>();
  for (const [key, value] of pairs) {
    if (properties.has(key.toLowerCase())) throw new BulkheadError('INVALID', `The property '${key}' is given twice`);
    properties.set(key.toLowerCase(), value);
  }
  return properties;
}
