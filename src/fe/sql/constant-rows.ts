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
const PLAIN_CELLS = [plainCell(), plainCell(String.raw`-?\d+`), plainCell(NUMBER)];

/** The length of the piece at `offset` that holds only rows of constants and simple calls, or 0. */
export function constantRowsLength(input: string, offset: number, ansiQuotes: boolean): number {
  if (input.length <= PIECE_LENGTH) return 0;
  const { rows, firstRow } = ansiQuotes ? ANSI_ROWS : DEFAULT_ROWS;
  const piece =
    rows.exec(input.slice(offset, offset + PIECE_LENGTH)) ??
    firstRow.exec(input.slice(offset, offset + MAX_ROW_LENGTH));
  return piece?.[0].length ?? 0;
}

/** Rows that columns of fitting types can take as written: NULL, strings, and numbers that need no cast. */
export interface Plain {
  rowCount: number;
  /** For each column, the first of `PLAIN_CELLS` that all its values match. */
  kinds: number[];
}

/** A piece that a parser thread has looked through, so that the event loop need not read it. */
export interface PlainPiece extends Plain {
  bytes: Buffer;
}

/** Undefined if the piece has any other value, or rows of different widths. */
export function describePlain(piece: string): Plain | undefined {
  const kinds: number[] = [];
  let rowCount = 0;
  // One expression for a whole row would take too long to compile for a wide table.
  for (let at = 0; at >= 0; at = piece.indexOf('(', at), rowCount++) {
    let column = 0;
    for (at++; piece[at - 1] !== ')'; column++) {
      if (rowCount > 0 && column === kinds.length) return undefined;
      for (let kind = kinds[column] ?? 0; ; kind++) {
        const cell = PLAIN_CELLS[kind];
        if (!cell) return undefined;
        cell.lastIndex = at;
        if (!cell.test(piece)) continue;
        kinds[column] = kind;
        at = cell.lastIndex;
        break;
      }
    }
    if (column < kinds.length) return undefined;
  }
  return { rowCount, kinds };
}

const widestKind = (type: Type): number => (isInteger(type) ? 1 : isNumeric(type) ? 2 : 0);

export function fitsColumns({ kinds }: Plain, columns: readonly { type: Type }[]): boolean {
  return kinds.length === columns.length && columns.every(({ type }, at) => (kinds[at] as number) <= widestKind(type));
}
