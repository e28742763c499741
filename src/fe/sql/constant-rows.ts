/** A long INSERT ... VALUES is parsed a piece at a time, so that the FE can serve others in between. */

// About 10 ms of parsing.
const PIECE_LENGTH = 64 * 1024;

const BLANK = String.raw`[ \t\r\n]*`;
const quoted = (quote: string): string =>
  String.raw`${quote}[^${quote}\\]*(?:(?:\\.|${quote}${quote})[^${quote}\\]*)*${quote}`;
const NUMBER = String.raw`-?\d+(?:\.\d+)?(?:e[+-]?\d+)?`;
const CELL = `(?:${NUMBER}|${quoted("'")}|${quoted('"')}|null|true|false|default)${BLANK}`;
const ROW = String.raw`\(${BLANK}(?:${CELL}(?:,${BLANK}${CELL})*)?\)`;
const ROWS = new RegExp(`^${ROW}(?:${BLANK},${BLANK}${ROW})*`, 'is');

/** The length of the piece at `offset` that holds only rows of plain constants, or 0. */
export function constantRowsLength(input: string, offset: number): number {
  if (input.length <= PIECE_LENGTH) return 0;
  return ROWS.exec(input.slice(offset, offset + PIECE_LENGTH))?.[0].length ?? 0;
}
