/** Finds what an error is about in its statement's text, from the words that any MySQL client gets. */
import type { Failure } from '../../common/console-api.ts';
import type { Span } from '../../fe/sql/split-script.ts';

const SYNTAX_PLACE = /(?:near '(.*?)(?:\.\.\.)?' )?at line (\d+)(?:, column (\d+))?/s;
const NAMED = /^FUNCTION (\S+)|'(?:[^']*\.)?([^'.]+)'/;

function wordAt(text: string, from: number): Span {
  const word = /^(?:[\w$]+|.)/su.exec(text.slice(from))?.[0];
  // Something is missing at the end.
  return word ? { from, to: from + word.length } : { from: text.search(/(?:[\w$]{1,64}|.)$/su), to: text.length };
}

function syntaxPlace(message: string, text: string): Span | undefined {
  const [, near, line, column] = SYNTAX_PLACE.exec(message) ?? [];
  const lines = text.split('\n');
  const own = lines[Number(line) - 1];
  if (own === undefined) return undefined;
  const start = lines.slice(0, Number(line) - 1).reduce((sum, { length }) => sum + length + 1, 0);
  if (column) return wordAt(text, start + Number(column) - 1);
  if (message.includes("near '' at")) return wordAt(text, text.length);
  const isWholeRest = near && text.endsWith(near) && !message.includes("...' at line");
  const from = isWholeRest ? text.length - near.length : near ? text.indexOf(near, start) : -1;
  if (from >= 0) return wordAt(text, from);
  return own === '' ? undefined : { from: start, to: start + own.length };
}

function namePlace(message: string, text: string): Span | undefined {
  const [, called, quoted] = NAMED.exec(message) ?? [];
  const name = (called ?? quoted)?.replace(/[^\w\s]/g, '\\$&');
  const found = name && new RegExp(`(?<![\\w$])${name}(?![\\w$])`, 'i').exec(text);
  return found ? { from: found.index, to: found.index + found[0].length } : undefined;
}

export function failurePlace({ code, message }: Failure, text: string): Span | undefined {
  if (code === 'SYNTAX') return syntaxPlace(message, text);
  return /^(?:UNKNOWN|AMBIGUOUS)_/.test(code) ? namePlace(message, text) : undefined;
}

/** The FE counts lines from the statement's start, and the editor from its own. */
export function withEditorLines({ code, message }: Failure, firstLine: number): string {
  if (code !== 'SYNTAX') return message;
  return message.replace(/^(.*) at line (\d+)(?:, column \d+)?/s, (_, start, line) => {
    return `${start} at line ${firstLine + Number(line) - 1}`;
  });
}
