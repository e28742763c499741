import { endOfToken, openVersionComments } from './version-comments.ts';

/** A statement's place in its script, without the comments before it or the semicolon after it. */
export interface Span {
  from: number;
  to: number;
}

const isBlank = (character: string): boolean => ' \t\r\n\f'.includes(character);

/** Hints and version comments are part of a statement, and a comment with no end is the parser's to refuse. */
function isPlainComment(sql: string, from: number, to: number): boolean {
  if (sql[from] === '#' || (sql[from] === '-' && to > from + 1)) return true;
  return to <= sql.length && /^\/\*(?![+!]|M!)/.test(sql.slice(from, from + 4));
}

/** One that is only a comment for a later version is none. */
function holdsSql(text: string): boolean {
  const { sql, isUnclosed } = openVersionComments(text);
  return isUnclosed || sql.trim() !== '';
}

/** Finds the statements of a script without parsing them, so that even one that is mistyped has its place. */
export function splitScript(sql: string): Span[] {
  const spans: Span[] = [];
  let span: Span | undefined;
  for (let at = 0; at < sql.length; ) {
    const end = endOfToken(sql, at);
    if (sql[at] === ';') span = undefined;
    else if (!isBlank(sql.charAt(at)) && (span || !isPlainComment(sql, at, end))) {
      if (!span) {
        span = { from: at, to: at };
        spans.push(span);
      }
      span.to = Math.min(end, sql.length);
    }
    at = end;
  }
  return spans.filter(({ from, to }) => sql[from] !== '/' || holdsSql(sql.slice(from, to)));
}
