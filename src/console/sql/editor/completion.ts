import type { Completion, CompletionContext, CompletionResult } from '@codemirror/autocomplete';
import { syntaxTree } from '@codemirror/language';
import { quoteName } from '../../../fe/sql/names.ts';
import { splitScript } from '../../../fe/sql/split-script.ts';
import { RESERVED_WORDS } from '../../../fe/sql/syntax.ts';
import { type Path, type Schema, spellName } from '../../schema.ts';
import { BEFORE_TABLE, NAME, type Reference, referencesIn, unquote } from './references.ts';

export interface Names {
  schema: Schema;
  database?: string;
}

/** Each costs a request, the first time. */
const MOST_TABLES = 12;
/** The word before, the name before a dot, and what has been typed of the next name. */
const LEAD = `(?:(\\w+)\\s+)?(?:(${NAME.source})\\.)?`;
const TYPING = new RegExp(`${LEAD}([\\w$\\u0080-\\uffff]*)$`);
const QUOTED_TYPING = new RegExp(`${LEAD}(\`[^\`]*)$`);

async function namesAt(schema: Schema, path: Path, isQuoted: boolean): Promise<Completion[]> {
  return (await schema.list(path)).entries.map(({ name, detail, comment }) => ({
    label: isQuoted ? quoteName(name) : name,
    apply: isQuoted ? undefined : spellName(name),
    detail: detail || ['database', 'table'][path.length],
    info: comment || undefined,
    boost: 10 * (path.length + 1),
  }));
}

async function wordsOf(schema: Schema, keywords: readonly string[]): Promise<Completion[]> {
  const functions = (await schema.functions()).map(({ name, parameters, summary }) => ({
    label: name.toUpperCase(),
    detail: `(${parameters})`,
    info: summary,
  }));
  const called = new Set(functions.map(({ label }) => label));
  const isCommon = (word: string): boolean => RESERVED_WORDS.has(word.toLowerCase());
  const words = keywords.filter((word) => isCommon(word) || !called.has(word));
  return [...functions, ...words.map((label) => ({ label, boost: isCommon(label) ? 5 : 0 }))];
}

/** Only those that exist, so that a name is not asked about at each letter of it. */
async function pathsOf(references: Reference[], { schema, database }: Names): Promise<Path[]> {
  const has = async (path: Path, name?: string): Promise<boolean> =>
    (await schema.list(path)).entries.some((entry) => entry.name === name);
  const paths: Path[] = [];
  for (const { names } of references.slice(0, MOST_TABLES)) {
    const [table = '', parent = database ?? ''] = names.toReversed();
    if ((await has([], parent)) && (await has([parent], table))) paths.push([parent, table]);
  }
  return paths;
}

/** What can follow `qualifier.`: the columns of a table of the statement, or the tables of a database. */
async function pathsUnder(qualifier: string, references: Reference[], names: Names): Promise<Path[]> {
  const named = references.filter((one) => (one.alias ?? one.names.at(-1)) === qualifier);
  const tables = await pathsOf(named, names);
  if (tables.length > 0) return tables;
  const isDatabase = (await names.schema.list([])).entries.some(({ name }) => name === qualifier);
  return isDatabase ? [[qualifier]] : pathsOf([{ names: [qualifier] }], names);
}

export async function complete(
  { state, pos, explicit }: CompletionContext,
  names: Names,
  keywords: readonly string[],
): Promise<CompletionResult | null> {
  const node = syntaxTree(state).resolveInner(pos, -1);
  if (/String|Comment|Number/.test(node.name)) return null;
  const before = state.sliceDoc(Math.max(0, pos - 300), pos);
  const isQuoted = state.sliceDoc(state.doc.lineAt(pos).from, pos).split('`').length % 2 === 0;
  const [, word = '', qualifier, typed = ''] = (isQuoted ? QUOTED_TYPING : TYPING).exec(before) ?? [];
  if (!typed && !qualifier && !explicit) return null;

  const sql = state.doc.toString();
  const span = splitScript(sql).findLast(({ from }) => from <= pos);
  const references = referencesIn(span ? sql.slice(span.from, span.to) : '');
  const { schema, database } = names;
  const wantsTable = BEFORE_TABLE.test(word);
  const wantsDatabase = /^use$/i.test(word);
  const paths = qualifier
    ? await pathsUnder(unquote(qualifier), references, names)
    : [
        [],
        ...(database && !wantsDatabase ? [[database]] : []),
        ...(wantsTable || wantsDatabase ? [] : await pathsOf(references, names)),
      ];
  const lists = paths.map((path) => namesAt(schema, path, isQuoted));
  const wantsWords = !qualifier && !isQuoted && !wantsTable && !wantsDatabase;
  const options = (await Promise.all(wantsWords ? [...lists, wordsOf(schema, keywords)] : lists)).flat();
  return { from: pos - typed.length, options, validFor: isQuoted ? /^`[^`]*$/ : /^[\w$]*$/ };
}
