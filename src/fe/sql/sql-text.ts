import { isUtf8 } from 'node:buffer';
import { BulkheadError } from '../../common/errors.ts';

/** How a dump starts its rows. */
const DUMPED_ROWS = /^\s*INSERT INTO `[^`]*` (?:\([^()']*\) )?VALUES\s*\(/;
const ESCAPES: Record<string, string> = {
  0: '\0',
  b: '\b',
  n: '\n',
  r: '\r',
  t: '\t',
  Z: '\x1a',
  '%': '\\%',
  _: '\\_',
};

const bytesOf = (text: string): Buffer => Buffer.from(text, 'latin1');

function closingQuote(text: string, opening: number): number {
  for (let at = opening + 1; at < text.length; at++) {
    if (text[at] === "'" && text[at + 1] !== "'") return at;
    if (text[at] === "'" || text[at] === '\\') at++;
  }
  return -1;
}

/** A dump puts a binary value's bytes between quotes as they are. Those that are not UTF-8 become x'...'. */
function withHexCells(sql: Buffer): Buffer {
  const text = sql.toString('latin1');
  const parts: string[] = [];
  let copied = 0;
  for (let at = DUMPED_ROWS.exec(text)?.[0].length ?? text.length; at < text.length; at++) {
    // No dump has these outside its strings, and a quote that follows one may not open a string.
    if (/["`#/;]/.test(text[at] as string)) break;
    if (text[at] !== "'") continue;
    const end = closingQuote(text, at);
    if (end < 0) break;
    const start = text.endsWith('_binary ', at) ? at - '_binary '.length : at;
    const isCell = /[(,]/.test(text[start - 1] ?? '') && /[,)]/.test(text[end + 1] ?? '');
    if (isCell && !isUtf8(sql.subarray(at, end))) {
      const value = text.slice(at + 1, end).replace(/\\(.)|''/gs, (_, letter = "'") => ESCAPES[letter] ?? letter);
      parts.push(text.slice(copied, start), `x'${bytesOf(value).toString('hex')}'`);
      copied = end + 1;
    }
    at = end;
  }
  return bytesOf(parts.join('') + text.slice(copied));
}

/** SQL as a client sent it. */
export function textOf(sql: string | Uint8Array): string {
  if (typeof sql === 'string') return sql;
  const sent = Buffer.from(sql.buffer, sql.byteOffset, sql.length);
  if (isUtf8(sent)) return sent.toString();
  const mended = withHexCells(sent);
  if (!isUtf8(mended)) throw new BulkheadError('SYNTAX', "The SQL is not valid UTF-8; write bytes as x'...'");
  return mended.toString();
}
