/** The constants of a long IN stay text until the type of its subject is known, and can then be read on any thread. */
import type { Type } from '../../common/types.ts';

/** A shorter list takes less time than asking a thread does. */
export const LEAST_PACKED_ITEMS = 256;

const quoted = (quote: string): string =>
  String.raw`${quote}[^${quote}\\]*(?:(?:\\.|${quote}${quote})[^${quote}\\]*){0,1000}${quote}`;
const item = (...strings: string[]): RegExp =>
  new RegExp(String.raw`[ \t\r\n]*(?:-?\d+(?:\.\d+)?|NULL|${strings.join('|')})[ \t\r\n]*[,)]`, 'isy');
const DEFAULT_ITEM = item(quoted("'"), quoted('"'));
const ANSI_ITEM = item(quoted("'"));

export interface LongList {
  /** With its parentheses. */
  text: string;
  count: number;
}

/** All that the meaning of a list depends on. */
export interface ListRequest {
  text: string;
  type: Type;
  isJson: boolean;
  timeZone: string;
}

/** The list at `offset`, if it is long and holds only plain constants. */
export function longListAt(input: string, offset: number, ansiQuotes: boolean): LongList | undefined {
  if (input[offset] !== '(' || input.length - offset < 2 * LEAST_PACKED_ITEMS) return undefined;
  const pattern = ansiQuotes ? ANSI_ITEM : DEFAULT_ITEM;
  pattern.lastIndex = offset + 1;
  for (let count = 1; pattern.test(input); count++) {
    if (input[pattern.lastIndex - 1] !== ')') continue;
    return count < LEAST_PACKED_ITEMS ? undefined : { text: input.slice(offset, pattern.lastIndex), count };
  }
  return undefined;
}
