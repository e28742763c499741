import { SECRET_NAME } from '../../sql/syntax-error.ts';
import { openVersionComments } from '../../sql/version-comments.ts';

// Keeps the cost of a listing or a log line small, whatever was sent.
const MAX_SHOWN_LENGTH = 16_384;
const MASK = "'***'";
const CIPHER = /(?:aes|sm4)_(?:en|de)crypt/i;
const MAY_HOLD_SECRET = new RegExp(`${SECRET_NAME.source}|${CIPHER.source}|identified|://|signature=`, 'i');

// A comment, a quoted text or name (perhaps cut short), a word, or any other character that is not blank.
const TOKEN = /\/\*.*?(?:\*\/|$)|(?:#|--\s)[^\n]*|`[^`]*`?|(['"])(?:\\.|\1\1|(?!\1).)*\1?|[\w$.]+|\S/gs;

/** A quoted text up to its first secret, if it holds a statement, as one that is to be prepared does. */
const SECRET_WITHIN = new RegExp(
  String.raw`^(['"].*?(?:identified\s+(?:by|with|via)\b|(?:${SECRET_NAME.source})[\w.-]{0,32}[\\'"\s]{0,8}=(?=\s*\\?['"].))).+`,
  'is',
);

/** A text too long to look through may. */
export const mayHoldSecret = (sql: string): boolean => sql.length > MAX_SHOWN_LENGTH || MAY_HOLD_SECRET.test(sql);

/** SQL as it may be shown to others or logged. It need not parse: a mistyped password is still a password. */
export function redactSql(sql: string, maxLength = MAX_SHOWN_LENGTH): string {
  const shown = openVersionComments(sql.slice(0, maxLength)).sql;
  if (!MAY_HOLD_SECRET.test(shown)) return shown;
  let previous = '';
  let beforePrevious = '';
  let inPassword = false;
  // Of parentheses within a cipher's call, where any constant may be the key.
  let depth = 0;
  return shown.replace(TOKEN, (token) => {
    if (/^(?:\/\*|#|--\s)/.test(token)) return token;
    if (token === ';') inPassword = false;
    const isPropertyValue = /^[=:]$/.test(previous)
      ? SECRET_NAME.test(beforePrevious)
      : /^['"]/.test(token) && /^['"]/.test(previous) && SECRET_NAME.test(previous);
    if (token === '(' && (depth > 0 || CIPHER.test(previous))) depth++;
    if (token === ')' && depth > 0) depth--;
    const mayBeKey = depth > 0 && /^['"\d]/.test(token);
    const hidden = mayBeKey || isPropertyValue || (inPassword && !/^(?:by|for|password|[=()@])$/i.test(token));
    inPassword ||=
      /^identified$/i.test(token) || (/^set$/i.test(previous) && /^(?:ldap_admin_)?password$/i.test(token));
    [beforePrevious, previous] = [previous, token];
    if (hidden) return MASK;
    // The credentials and signature that a URL can carry.
    const unsigned = token
      .replace(/(:\/\/)[^/@\s]*@/, '$1***@')
      .replace(/((?:Signature|Security-Token)=)[^&'"]*/gi, '$1***');
    return unsigned.replace(SECRET_WITHIN, `$1***${token[0]}`);
  });
}
