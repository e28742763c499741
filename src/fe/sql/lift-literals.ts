/** Finds the literals that a query compares with, without parsing it. Whoever parses the template must check the guess. */
import { endOfToken } from './version-comments.ts';

export interface Lifted {
  /** The text with a `?` for each of `literals`. */
  template: string;
  /** As written: a number, or a string with its quotes and no escapes. */
  literals: string[];
}

const QUERY_START = /^(?:\s|\/\*(?:[^*]|\*(?!\/))*\*\/)*(?:select|with|\()/i;
/** One that no operator follows. */
const LITERAL =
  /(?:-?\d{1,20}(?:\.\d{1,18})?(?![\w$.\u0080-\uffff])|'[^'\\]{0,256}')(?=\s*(?:$|[,);a-z#]|\/\*|--\s))/iy;

const [SPACE, OPEN, CLOSE, COMMA, MINUS, LESS, EQUALS, GREATER, QUESTION] = [...' (),-<=>?'].map((mark) =>
  mark.charCodeAt(0),
) as [number, ...number[]];

const IN_WORD = Uint8Array.from({ length: 128 }, (_, code) => Number(/[\w$]/.test(String.fromCharCode(code))));
const isInWord = (code: number): boolean => code >= 128 || IN_WORD[code] === 1;

function spells(sql: string, start: number, end: number, keyword: string): boolean {
  if (end - start !== keyword.length) return false;
  for (let at = start; at < end; at++) if ((sql.charCodeAt(at) | 32) !== keyword.charCodeAt(at - start)) return false;
  return true;
}

/** It leaves alone other statements, one with a `?` of its own, and select lists, whose text names their columns. */
export function liftLiterals(sql: string): Lifted {
  if (!QUERY_START.test(sql)) return { template: sql, literals: [] };
  const literals: string[] = [];
  let template = '';
  let copied = 0;
  let depth = 0;
  // The depths of the outermost select list and of the IN list that are open, or -1.
  let itemsDepth = -1;
  let listDepth = -1;
  let awaitsAnd = false;
  let previous: 'comparison' | 'in' | 'other' = 'other';
  for (let at = 0, end = 0; at < sql.length; at = end) {
    const code = sql.charCodeAt(at);
    end = at + 1;
    if (code <= SPACE) continue;
    const before = previous;
    previous = 'other';
    LITERAL.lastIndex = at;
    if (before === 'comparison' && itemsDepth < 0 && LITERAL.test(sql)) {
      end = LITERAL.lastIndex;
      literals.push(sql.slice(at, end));
      template += `${sql.slice(copied, at)}?`;
      copied = end;
    } else if (isInWord(code)) {
      while (end < sql.length && isInWord(sql.charCodeAt(end))) end++;
      if (itemsDepth < 0 && spells(sql, at, end, 'select')) [itemsDepth, listDepth] = [depth, -1];
      else if (itemsDepth === depth && spells(sql, at, end, 'from')) itemsDepth = -1;
      // What follows may count columns.
      else if (listDepth === depth && spells(sql, at, end, 'by')) listDepth = -1;
      else if (spells(sql, at, end, 'in')) previous = 'in';
      else if (spells(sql, at, end, awaitsAnd ? 'and' : 'between')) [awaitsAnd, previous] = [!awaitsAnd, 'comparison'];
    } else if (code === OPEN) {
      depth++;
      if (before === 'in') [listDepth, previous] = [depth, 'comparison'];
    } else if (code === CLOSE) {
      if (listDepth === depth) listDepth = -1;
      if (itemsDepth === depth--) itemsDepth = -1;
    } else if (code === EQUALS || code === LESS || code === GREATER || (code === COMMA && listDepth === depth)) {
      previous = 'comparison';
    } else if (code === MINUS && sql.charCodeAt(end) === GREATER) {
      while (sql.charCodeAt(end) === GREATER) end++;
    } else if (code === QUESTION) {
      return { template: sql, literals: [] };
    } else {
      end = endOfToken(sql, at);
    }
  }
  return { template: template + sql.slice(copied), literals };
}
