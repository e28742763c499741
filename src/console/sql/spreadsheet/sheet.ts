import type { Cells, Table } from '../../../common/console-api.ts';
import type { TypeKind } from '../../../common/types.ts';

export interface Sheet {
  columns: Table['columns'];
  rows: readonly Cells[];
}

export const isNumeric = (kind: TypeKind | undefined): boolean => /INT$|^(?:DECIMAL|FLOAT|DOUBLE)$/.test(kind ?? '');

/** A spreadsheet holds 15 digits, and dates from March 1900 to the second. What it would alter is text. */
export function cellKind(kind: TypeKind | undefined, value: string): 'number' | 'date' | 'datetime' | 'text' {
  if (kind === 'FLOAT' || kind === 'DOUBLE') return Number.isFinite(Number(value)) ? 'number' : 'text';
  if (isNumeric(kind) || kind === 'BOOLEAN') {
    const digits = value.replace(/(\.\d*?)0+$/, '$1').replace(/^[-0.]+|\./g, '');
    return digits.length <= 15 ? 'number' : 'text';
  }
  if ((kind !== 'DATE' && kind !== 'DATETIME') || value < '1900-03' || /\.\d*[1-9]/.test(value)) return 'text';
  return kind === 'DATE' ? 'date' : 'datetime';
}

export function escapeMarkup(text: string): string {
  return text.replace(/[&<>"\r]/g, (character) => `&#${character.charCodeAt(0)};`);
}
