import { BulkheadError } from '../../common/errors.ts';
import { MAX_SQL_LENGTH } from '../../common/limits.ts';
import { SyntaxError as GrammarError, parse } from '../../generated/parser.ts';
import type { ColumnType, Expression, Query, QueryStatement } from './ast.ts';
import { readSmallInsert } from './insert-heads.ts';
import { type GrammarFailure, syntaxError } from './syntax-error.ts';
import { openVersionComments } from './version-comments.ts';

export interface ParsedStatement<Statement = QueryStatement> {
  statement: Statement;
  /** As written but for its version comments, so it may hold secrets. */
  text: string;
  parameterCount: number;
  /** Those of its whole script, as MAX_SQL_TERMS counts them. */
  terms: number;
  /** The assignments of its SET_VAR hints, with names in lower case. */
  hints: [name: string, value: string][];
  /** It names something of our own without saying `internal`, so it cannot run while another catalog is current. */
  needsOwnCatalog?: boolean;
  /** A script is read only as far as a statement that sets `sql_mode`, since that may change what the rest means. */
  parseRest?(sqlMode: string): ParsedStatement<Statement>[];
}

/** `Statement` is the union of what the `*.statement.peggy` files give. Text with only comments has no statements. */
export function parseScript<Statement = QueryStatement>(text: string, sqlMode = ''): ParsedStatement<Statement>[] {
  const insert = readSmallInsert(text, (sample) => parseScriptFrom(sample, 0, ''));
  return insert ? [insert as ParsedStatement<Statement>] : parseScriptFrom(opened(text), 0, sqlMode);
}

function parseScriptFrom<Statement>(text: string, offset: number, sqlMode: string): ParsedStatement<Statement>[] {
  type Part = { script: ParsedStatement<Statement>[]; restOffset?: number };
  const { script, restOffset } = parseFrom<Part>('Script', text, { sqlMode, peg$currPos: offset });
  const last = script.at(-1);
  if (last && restOffset) last.parseRest = (nextMode) => parseScriptFrom(text, restOffset, nextMode);
  return script;
}

/** A query as views store it: in the default `sql_mode`, and with any comment that it has only a comment. */
export function parseQuery(text: string): Query {
  checkLength(text);
  return parseFrom('WholeQuery', text, { isStored: true });
}

/** One or more expressions with commas between them. */
export function parseExpressions(text: string): Expression[] {
  return parseFrom('WholeExpressions', opened(text));
}

export function parseColumnType(text: string): ColumnType {
  return parseFrom('WholeColumnType', opened(text));
}

/** The `columns` header of a Stream Load: names of fields, and `column = expression` items. */
export function parseLoadColumns(text: string): { name: string; value?: Expression }[] {
  return parseFrom('WholeLoadColumns', opened(text));
}

/** The clauses that a Routine Load keeps as text, with commas between them. */
export function parseRoutineLoadClauses<Clauses>(text: string, sqlMode: string): Clauses {
  return parseFrom('WholeRoutineLoadClauses', text, { sqlMode });
}

/** A piece of INSERT ... VALUES that `parseScript` left as text. */
export function parseValuesRows(text: string): (Expression | { kind: 'default' })[][] {
  return parseFrom('WholeValuesRows', text);
}

function checkLength(text: string): void {
  if (text.length <= MAX_SQL_LENGTH) return;
  throw new BulkheadError('LIMIT_EXCEEDED', `The SQL text is longer than ${MAX_SQL_LENGTH} characters`);
}

/** A client's text, with its version comments opened. */
function opened(text: string): string {
  checkLength(text);
  const { sql, isUnclosed } = openVersionComments(text);
  if (isUnclosed) throw new BulkheadError('SYNTAX', 'You have an error in your SQL syntax: a /*! comment has no end');
  return sql;
}

function parseFrom<Result>(startRule: string, text: string, options?: object): Result {
  try {
    return parse(text, { startRule, ...options }) as Result;
  } catch (error) {
    if (!(error instanceof GrammarError)) throw error;
    throw syntaxError(text, error as unknown as GrammarFailure);
  }
}
