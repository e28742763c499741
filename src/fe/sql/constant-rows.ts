/** A long INSERT ... VALUES is parsed a piece at a time, so that the FE can serve others in between. */

// About 10 ms of parsing.
const PIECE_LENGTH = 64 * 1024;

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

/** The length of the piece at `offset` that holds only rows of constants and simple calls, or 0. */
export function constantRowsLength(input: string, offset: number): number {
  if (input.length <= PIECE_LENGTH) return 0;
  return ROWS.exec(input.slice(offset, offset + PIECE_LENGTH))?.[0].length ?? 0;
}
