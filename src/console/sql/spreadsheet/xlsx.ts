/** A workbook of one sheet. Each cell has its type, so nothing is guessed from its text or run as a formula. */
import { strToU8, zipSync } from 'fflate';
import type { TypeKind } from '../../../common/types.ts';
import { cellKind, escapeMarkup, type Sheet } from './sheet.ts';

export const MAX_CELL_CHARACTERS = 32_767;

const SCHEMAS = 'http://schemas.openxmlformats.org';
const MAIN = `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`;
const RELATION = `${SCHEMAS}/officeDocument/2006/relationships`;
const DAY_ZERO_MS = Date.UTC(1899, 11, 30);
const DAY_MS = 86_400_000;
/** Places in `cellXfs`. */
const STYLES = { text: 1, date: 2, datetime: 3, heading: 4 };

function relationships(targets: Record<string, string>): string {
  const items = Object.entries(targets).map(
    ([type, target]) => `<Relationship Id="${type}" Type="${RELATION}/${type}" Target="${target}"/>`,
  );
  return `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${items.join('')}</Relationships>`;
}

const partType = (part: string, type: string): string =>
  `<Override PartName="/xl/${part}.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${type}+xml"/>`;

const format = (id: number, font = 0): string =>
  `<xf numFmtId="${id}" fontId="${font}" fillId="0" borderId="0" applyNumberFormat="1" applyFont="1"/>`;

const FIXED_PARTS = {
  '[Content_Types].xml': `<Types xmlns="${SCHEMAS}/package/2006/content-types">
    <Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
    ${partType('workbook', 'sheet.main')}${partType('sheet', 'worksheet')}${partType('styles', 'styles')}</Types>`,
  '_rels/.rels': relationships({ officeDocument: 'xl/workbook.xml' }),
  'xl/_rels/workbook.xml.rels': relationships({ worksheet: 'sheet.xml', styles: 'styles.xml' }),
  'xl/workbook.xml': `<workbook ${MAIN} xmlns:r="${RELATION}">
    <sheets><sheet name="Result" sheetId="1" r:id="worksheet"/></sheets></workbook>`,
  'xl/styles.xml': `<styleSheet ${MAIN}>
    <numFmts><numFmt numFmtId="164" formatCode="yyyy-mm-dd"/><numFmt numFmtId="165" formatCode="yyyy-mm-dd hh:mm:ss"/></numFmts>
    <fonts><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>
    <fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
    <borders><border/></borders>
    <cellStyleXfs>${format(0)}</cellStyleXfs>
    <cellXfs>${format(0)}${format(49)}${format(164)}${format(165)}${format(49, 1)}</cellXfs>
    <cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`,
};

function textCell(text: string, style: number): string {
  const held = text.length > MAX_CELL_CHARACTERS ? `${text.slice(0, MAX_CELL_CHARACTERS - 1)}…` : text;
  // What XML cannot hold is written as _xHHHH_, and so is the start of text that looks like that.
  const written = held.replace(
    /[^\t\n\r -\ufffd]|_(?=x[\dA-Fa-f]{4}_)/g,
    (character) => `_x${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`,
  );
  return `<c t="inlineStr" s="${style}"><is><t xml:space="preserve">${escapeMarkup(written)}</t></is></c>`;
}

function cellOf(type: TypeKind | undefined, value: string | null): string {
  if (value === null) return '<c/>';
  const kind = cellKind(type, value);
  if (kind === 'text') return textCell(value, STYLES.text);
  if (kind === 'number') return `<c><v>${Number(value)}</v></c>`;
  const atMs = Date.parse(kind === 'date' ? value : `${value.slice(0, 19).replace(' ', 'T')}Z`);
  return `<c s="${STYLES[kind]}"><v>${(atMs - DAY_ZERO_MS) / DAY_MS}</v></c>`;
}

function worksheetOf({ columns, rows }: Sheet): string {
  const lines = [
    columns.map(({ name }) => textCell(name, STYLES.heading)),
    ...rows.map((row) => row.map((value, at) => cellOf(columns[at]?.kind, value))),
  ];
  const data = lines.map((cells, at) => `<row r="${at + 1}">${cells.join('')}</row>`).join('');
  // A date that does not fit its column shows as ###.
  const widths = `<cols><col min="1" max="${columns.length}" width="20" customWidth="1"/></cols>`;
  return `<worksheet ${MAIN}>${widths}<sheetData>${data}</sheetData></worksheet>`;
}

export function xlsxOf(sheet: Sheet): Uint8Array<ArrayBuffer> {
  const parts = Object.entries({ ...FIXED_PARTS, 'xl/sheet.xml': worksheetOf(sheet) });
  const files = parts.map(([name, xml]) => [name, strToU8(`<?xml version="1.0" encoding="UTF-8"?>${xml}`)]);
  return zipSync(Object.fromEntries(files), { level: 1 }) as Uint8Array<ArrayBuffer>;
}
