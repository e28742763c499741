import { BulkheadError } from '../../common/errors.ts';
import { MAX_SQL_LENGTH } from '../../common/limits.ts';
import { SyntaxError as GrammarError, parse } from '../../generated/parser.ts';
import type { ColumnType, Expression, Query, QueryStatement } from './ast.ts';

export interface ParsedStatement<Statement = QueryStatement> {
  statement: Statement;
  /** As written, so it may hold secrets. */
  text: string;
  parameterCount: number;
  /** Those of its whole script, as MAX_SQL_TERMS counts them. */
  terms: number;
  /** The assignments of its SET_VAR hints, with names in lower case. */
  hints: [name: string, value: string][];
}

/** `Statement` is the union of what the `*.statement.peggy` files give. Text with only comments has no statements. */
export function parseScript<Statement = QueryStatement>(text: string): ParsedStatement<Statement>[] {
  return parseFrom('Script', text);
}

export function parseQuery(text: string): Query {
  return parseFrom('WholeQuery', text);
}

/** One or more expressions with commas between them. */
export function parseExpressions(text: string): Expression[] {
  return parseFrom('WholeExpressions', text);
}

export function parseColumnType(text: string): ColumnType {
  return parseFrom('WholeColumnType', text);
}

/** The `columns` header of a Stream Load: names of fields, and `column = expression` items. */
export function parseLoadColumns(text: string): { name: string; value?: Expression }[] {
  return parseFrom('WholeLoadColumns', text);
}

/** A piece of INSERT ... VALUES that `parseScript` left as text. */
export function parseValuesRows(text: string): (Expression | { kind: 'default' })[][] {
  return parseFrom('WholeValuesRows', text);
}

function parseFrom<Result>(startRule: string, text: string): Result {
  if (text.length > MAX_SQL_LENGTH) {
    throw new BulkheadError('LIMIT_EXCEEDED', `The SQL text is longer than ${MAX_SQL_LENGTH} characters`);
  }
  try {
    return parse(text, { startRule }) as Result;
  } catch (error) {
    if (!(error instanceof GrammarError)) throw error;
    throw syntaxError(text, error as unknown as GrammarFailure);
  }
}

interface GrammarFailure {
  message: string;
  /** Null when a rule called `error()` with a message of its own. */
  expected: unknown[] | null;
  location: { start: { offset: number; line: number; column: number } };
}

const NEAR_LENGTH = 80;
/** Part of the name of any property whose value must not be shown. */
export const SECRET_NAME = /password|secret|token|access_?key|credential/i;
const MENTIONS_SECRET = new RegExp(`${SECRET_NAME.source}|identified`, 'i');

/** Any string may be a secret, and so may any word of a statement that speaks of one. */
function syntaxError(text: string, { message, expected, location }: GrammarFailure): BulkheadError {
  const { offset, line, column } = location.start;
  const problem = `You have an error in your SQL syntax${expected === null ? `: ${message}` : ''}`;
  // Right after a quote, the text is likely the rest of a string that held one.
  if (MENTIONS_SECRET.test(text) || /['"]/.test(text[offset - 1] ?? '')) {
    return new BulkheadError('SYNTAX', `${problem} at line ${line}, column ${column}`);
  }
  const near = text.slice(offset, offset + NEAR_LENGTH).replace(/[^\s(,=]*['"].*/s, '...');
  return new BulkheadError('SYNTAX', `${problem} near '${near}' at line ${line}`);
}
