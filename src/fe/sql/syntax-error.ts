/** Words a failure of the grammar for the user. */
import { BulkheadError } from '../../common/errors.ts';
import { endOfToken } from './version-comments.ts';

type Expectation =
  { type: 'literal'; text: string } | { type: 'other'; description: string } | { type: 'end' | 'class' | 'any' };

export interface GrammarFailure {
  message: string;
  /** Null when a rule called `error()` with a message of its own. */
  expected: Expectation[] | null;
  location: { start: { offset: number; line: number; column: number } };
}

const NEAR_LENGTH = 80;
const MOST_CHOICES = 6;
/** Part of the name of any property whose value must not be shown. */
export const SECRET_NAME = /password|secret|token|access[_-]?key|keytab_content|key\.pem|credential/i;
const MENTIONS_SECRET = new RegExp(`${SECRET_NAME.source}|identified`, 'i');

const END = 'the end of the statement';
const OPERATOR = 'an operator';
const OPERATOR_WORD = /^(?:IS|IN|NOT|BETWEEN|LIKE|REGEXP|RLIKE|MATCH_?|COLLATE|X?OR|'&&'|'\|\|'|'->')$/;

function describe(expectation: Expectation): string[] {
  if (expectation.type === 'end') return [END];
  if (expectation.type === 'other') {
    return [`${/^[aeiou]/.test(expectation.description) ? 'an' : 'a'} ${expectation.description}`];
  }
  if (expectation.type !== 'literal' || [';', ':'].includes(expectation.text)) return [];
  const text = expectation.text.toUpperCase();
  return [/^\w/.test(text) ? text : `'${text}'`];
}

/** Whether the word looks like a slip for the keyword: it starts alike, and few of their letters differ. */
function resembles(word: string, keyword: string): boolean {
  if (word.length < 2 || word === keyword || word[0] !== keyword[0]) return false;
  const missing = [...word].reduce((left, letter) => left.replace(letter, ''), keyword).length;
  const extra = word.length - (keyword.length - missing);
  return missing + extra <= (keyword.length > 4 ? 2 : 1);
}

/** What closes or continues a list is missing more often than a clause that could come next. */
function rank(choice: string): number {
  if (choice === END || choice === OPERATOR) return 2;
  return choice === "','" || choice === "')'" ? 0 : 1;
}

function expectedAt(text: string, offset: number, expected: readonly Expectation[]): string {
  if (/^['"`]/.test(text.charAt(offset)) && endOfToken(text, offset) > text.length) return 'a closing quote';
  // The comment's slash was taken for a division.
  if (text.startsWith('/*', offset - 1)) return text[offset + 1] === '+' ? 'SET_VAR(name = value) and */' : '*/';
  let choices = [...new Set(expected.flatMap(describe))];
  // Only an expression can start with a function.
  if (choices.includes('a function')) return 'an expression';
  const word = /^\w*/.exec(text.slice(offset, offset + NEAR_LENGTH))?.[0].toUpperCase() ?? '';
  const alike = choices.filter((choice) => resembles(word, choice));
  if (alike.length > 0) choices = alike;
  else if (choices.includes(OPERATOR)) choices = choices.filter((choice) => !OPERATOR_WORD.test(choice));
  choices.sort((a, b) => rank(a) - rank(b));
  if (choices.length > MOST_CHOICES) return `${choices.slice(0, MOST_CHOICES).join(', ')} or the like`;
  return [choices.slice(0, -1).join(', '), choices.at(-1)].filter(Boolean).join(' or ');
}

/** Any string may be a secret, and so may any word of a statement that speaks of one. */
export function syntaxError(text: string, { message, expected, location }: GrammarFailure): BulkheadError {
  const { offset, line, column } = location.start;
  const wanted = expected && expectedAt(text, offset, expected);
  const problem = `You have an error in your SQL syntax${expected === null ? `: ${message}` : ''}`;
  const advice = wanted ? `: expected ${wanted}` : '';
  // Right after a quote, the text is likely the rest of a string that held one.
  if (MENTIONS_SECRET.test(text) || /['"]/.test(text[offset - 1] ?? '')) {
    return new BulkheadError('SYNTAX', `${problem} at line ${line}, column ${column}${advice}`);
  }
  const near = text.slice(offset, offset + NEAR_LENGTH).replace(/[^\s(,=]*['"].*/s, '...');
  return new BulkheadError('SYNTAX', `${problem} near '${near}' at line ${line}${advice}`);
}
