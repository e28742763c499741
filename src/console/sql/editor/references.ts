/** Reads the tables that a statement names, while it is still being typed. */
import { RESERVED_WORDS } from '../../../fe/sql/syntax.ts';

export interface Reference {
  /** A table, or a database and a table. */
  names: string[];
  alias?: string;
}

export const NAME = /`(?:[^`]|``)+`|[\w$\u0080-\uffff]+/;

const TOKEN = new RegExp(
  String.raw`/\*.*?\*/|(?:#|--\s)[^\n]*|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|${NAME.source}|\S`,
  'gs',
);
const WHOLE_NAME = new RegExp(`^(?:${NAME.source})$`);

/** A table's name comes next. */
export const BEFORE_TABLE = /^(?:from|join|into|update|table|describe|truncate)$/i;
const AFTER_TABLES = /^(?:select|where|group|order|having|limit|set|values|union|window|qualify)$/i;

export const unquote = (name: string): string =>
  name.startsWith('`') ? name.slice(1, -1).replaceAll('``', '`') : name;

const isName = (token = ''): boolean => WHOLE_NAME.test(token) && !RESERVED_WORDS.has(token.toLowerCase());

export function referencesIn(statement: string): Reference[] {
  const tokens = (statement.match(TOKEN) ?? []).filter((token) => !/^(?:\/\*|#|--)/.test(token));
  const references: Reference[] = [];
  // For each open parenthesis, whether a comma there is followed by a table.
  const inFrom = [false];
  for (const [index, token] of tokens.entries()) {
    if (token === '(') inFrom.push(false);
    else if (token === ')' && inFrom.length > 1) inFrom.pop();
    else if (/^from$/i.test(token) || AFTER_TABLES.test(token)) inFrom[inFrom.length - 1] = /^from$/i.test(token);
    if (!(BEFORE_TABLE.test(token) || (token === ',' && inFrom.at(-1))) || !isName(tokens[index + 1])) continue;
    let at = index + 1;
    const names = [tokens[at] as string];
    for (; tokens[at + 1] === '.' && WHOLE_NAME.test(tokens[at + 2] ?? ''); at += 2)
      names.push(tokens[at + 2] as string);
    const alias = tokens[at + (tokens[at + 1]?.toLowerCase() === 'as' ? 2 : 1)];
    references.push({ names: names.map(unquote), alias: isName(alias) ? unquote(alias as string) : undefined });
  }
  return references;
}
