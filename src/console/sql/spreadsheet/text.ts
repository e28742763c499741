/** A result as CSV, and in the two forms that go on the clipboard. */
import type { Cells } from '../../../common/console-api.ts';
import { cellKind, escapeMarkup, isNumeric, type Sheet } from './sheet.ts';

const quote = (text: string): string => `"${text.replaceAll('"', '""')}"`;

/** Plain text has no types, and a spreadsheet would run these as formulas, quoted or not. */
const defuse = (text: string): string => (/^\s*[=+\-@]|^[\t\r]/.test(text) ? `'${text}` : text);

function linesOf({ columns, rows }: Sheet, separator: string, writeText: (text: string) => string): string {
  const lineOf = (row: Cells): string[] =>
    row.map((value, at) => (value === null ? '' : isNumeric(columns[at]?.kind) ? value : writeText(defuse(value))));
  const heading = columns.map(({ name }) => writeText(defuse(name)));
  return [heading, ...rows.map(lineOf)].map((cells) => `${cells.join(separator)}\r\n`).join('');
}

/** Without the byte order mark, Excel does not read it as UTF-8. */
export const csvOf = (sheet: Sheet): string => `\ufeff${linesOf(sheet, ',', quote)}`;

export const tsvOf = (sheet: Sheet): string =>
  linesOf(sheet, '\t', (text) => (/["\t\r\n]/.test(text) ? quote(text) : text));

/** Excel, LibreOffice and Google Sheets each have their own way to be told that a cell is text. */
function textCell(text: string): string {
  const typed = escapeMarkup(JSON.stringify({ 1: 2, 2: text }));
  const content = escapeMarkup(text)
    .replaceAll('\n', '<br style="mso-data-placement:same-cell">')
    .replace(/^ +| +$| {2,}/g, (blanks) => `<span style="mso-spacerun:yes;white-space:pre">${blanks}</span>`);
  return `<td style="mso-number-format:'\\@'" sdnum="1033;0;@" data-sheets-value="${typed}">${content}</td>`;
}

export function htmlOf({ columns, rows }: Sheet): string {
  const cellOf = (value: string | null, at: number): string =>
    value !== null && cellKind(columns[at]?.kind, value) === 'text'
      ? textCell(value)
      : `<td>${escapeMarkup(value ?? '')}</td>`;
  const lines = [columns.map(({ name }) => textCell(name)), ...rows.map((row) => row.map(cellOf))];
  const table = `<table>${lines.map((cells) => `<tr>${cells.join('')}</tr>`).join('')}</table>`;
  return `<meta charset="utf-8"><google-sheets-html-origin>${table}</google-sheets-html-origin>`;
}
