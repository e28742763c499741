/** A long INSERT ... VALUES is parsed a piece at a time, so that the FE can serve others in between. */
import type { Expression } from './ast.ts';

// Half a millisecond of parsing at most.
const PIECE_LENGTH = 4 * 1024;
// A longer row is parsed with the rest of its statement.
const MAX_ROW_LENGTH = 64 * 1024;

const BLANK = String.raw`[ \t\r\n]*`;
const quoted = (quote: string): string =>
  String.raw`${quote}[^${quote}\\]*(?:(?:\\.|${quote}${quote})[^${quote}\\]*)*${quote}`;
const NUMBER = String.raw`-?\d+(?:\.\d+)?(?:e[+-]?\d+)?`;
const STRING = `(?:${quoted("'")}|${quoted('"')})`;
const listOf = (item: string): string => String.raw`\(${BLANK}(?:${item}${BLANK}(?:,${BLANK}${item}${BLANK})*)?\)`;
// A word and what may follow it: NULL, DATE '2024-01-31', NOW(), UNHEX('41').
const NAMED = String.raw`[a-z_]\w*(?:${BLANK}(?:${STRING}|${listOf(`(?:${NUMBER}|${STRING})`)}))?`;
const ROW = listOf(`(?:${NUMBER}|${STRING}|0x[0-9a-f]+|${NAMED})`);
const ROWS = new RegExp(`^${ROW}(?:${BLANK},${BLANK}${ROW})*`, 'is');
const FIRST_ROW = new RegExp(`^${ROW}`, 'is');
// A number, NULL or a string with no escapes, and what leads to the next. The third group marks the end of a row.
const PLAIN_CELL = /\s*(?:'([^'\\]*)'|(-?\d+(?:\.\d+)?)|NULL)\s*(?:,|(\))(?:\s*,\s*\(|$))/iy;

/** The length of the piece at `offset` that holds only rows of constants and simple calls, or 0. */
export function constantRowsLength(input: string, offset: number): number {
  if (input.length <= PIECE_LENGTH) return 0;
  const piece =
    ROWS.exec(input.slice(offset, offset + PIECE_LENGTH)) ??
    FIRST_ROW.exec(input.slice(offset, offset + MAX_ROW_LENGTH));
  return piece?.[0].length ?? 0;
}

/** The rows of a piece whose values are all plain, ten times faster than the grammar gives them. */
export function plainRows(piece: string): Expression[][] | undefined {
  const rows: Expression[][] = [];
  let row: Expression[] = [];
  for (PLAIN_CELL.lastIndex = 1; PLAIN_CELL.lastIndex < piece.length; ) {
    const cell = PLAIN_CELL.exec(piece);
    if (!cell) return undefined;
    const [, value, text, endsRow] = cell;
    row.push(value !== undefined ? { kind: 'string', value } : text ? { kind: 'number', text } : { kind: 'null' });
    if (!endsRow) continue;
    rows.push(row);
    row = [];
  }
  return rows;
}
