/** A long INSERT ... VALUES is parsed a piece at a time, so that the FE can serve others in between. */
import type { Type } from '../../common/types.ts';
import { isInteger, isNumeric } from './typing/kinds.ts';

// Half a millisecond of parsing at most.
const PIECE_LENGTH = 4 * 1024;
// A longer row is parsed with the rest of its statement.
const MAX_ROW_LENGTH = 1024 * 1024;

const BLANK = String.raw`[ \t\r\n]*`;
const quoted = (quote: string): string =>
  String.raw`${quote}[^${quote}\\]*(?:(?:\\.|${quote}${quote})[^${quote}\\]*)*${quote}`;
const NUMBER = String.raw`-?\d+(?:\.\d+)?(?:e[+-]?\d+)?`;
const listOf = (item: string): string => String.raw`\(${BLANK}(?:${item}${BLANK}(?:,${BLANK}${item}${BLANK})*)?\)`;

function rowPatterns(quotes: string[]): { rows: RegExp; firstRow: RegExp } {
  const string = `(?:${quotes.map(quoted).join('|')})`;
  // A word and what may follow it: NULL, DATE '2024-01-31', NOW(), UNHEX('41').
  const named = String.raw`[a-z_]\w*(?:${BLANK}(?:${string}|${listOf(`(?:${NUMBER}|${string})`)}))?`;
  const row = listOf(`(?:${NUMBER}|${string}|0x[0-9a-f]+|${named})`);
  return { rows: new RegExp(`^${row}(?:${BLANK},${BLANK}${row})*`, 'is'), firstRow: new RegExp(`^${row}`, 'is') };
}

const DEFAULT_ROWS = rowPatterns(["'", '"']);
const ANSI_ROWS = rowPatterns(["'"]);
const plainCell = (...numbers: string[]): RegExp =>
  new RegExp(`${BLANK}(?:${[quoted("'"), quoted('"'), 'NULL', ...numbers].join('|')})${BLANK}[,)]`, 'isy');
const PLAIN_TEXT = plainCell();
const PLAIN_INTEGER = plainCell(String.raw`-?\d+`);
const PLAIN_NUMBER = plainCell(NUMBER);

/** The length of the piece at `offset` that holds only rows of constants and simple calls, or 0. */
export function constantRowsLength(input: string, offset: number, ansiQuotes: boolean): number {
  if (input.length <= PIECE_LENGTH) return 0;
  const { rows, firstRow } = ansiQuotes ? ANSI_ROWS : DEFAULT_ROWS;
  const piece =
    rows.exec(input.slice(offset, offset + PIECE_LENGTH)) ??
    firstRow.exec(input.slice(offset, offset + MAX_ROW_LENGTH));
  return piece?.[0].length ?? 0;
}

/**
 * A piece is plain if columns of these types can take its values as written: NULL, strings, and numbers
 * that need no cast. The function gives the number of its rows if it is, and otherwise 0.
 */
export function plainRowCounter(types: readonly Type[]): (piece: string) => number {
  // One expression for a whole row would take too long to compile for a wide table.
  const cells = types.map((type) => (isInteger(type) ? PLAIN_INTEGER : isNumeric(type) ? PLAIN_NUMBER : PLAIN_TEXT));
  return (piece) => {
    let count = 0;
    for (let at = 0; at >= 0; at = piece.indexOf('(', at), count++) {
      at++;
      for (const cell of cells) {
        cell.lastIndex = at;
        if (piece[at - 1] === ')' || !cell.test(piece)) return 0;
        at = cell.lastIndex;
      }
      if (piece[at - 1] !== ')') return 0;
    }
    return count;
  };
}
