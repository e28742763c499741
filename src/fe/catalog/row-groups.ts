/** The stored form of a file's row groups: JSON, with a letter before each bound to say what it is. */
import type { Value } from '../../common/types.ts';
import type { RowGroup } from '../sql/table-source.ts';

const isBound = (key: string): boolean => key === 'min' || key === 'max';

export function encodeBound(value: Value): string | null {
  if (value === null) return null;
  if (typeof value === 'bigint') return `i${value}`;
  if (typeof value === 'number') return `f${value}`;
  return typeof value === 'string' ? `s${value}` : `b${value.toString('base64')}`;
}

export function decodeBound(stored: string | null): Value {
  if (stored === null) return null;
  const text = stored.slice(1);
  if (stored[0] === 'i') return BigInt(text);
  if (stored[0] === 'f') return Number(text);
  return stored[0] === 's' ? text : Buffer.from(text, 'base64');
}

export function encodeRowGroups(rowGroups: readonly RowGroup[]): string {
  // `this[key]` is the value before a Buffer's own toJSON has changed it.
  return JSON.stringify(rowGroups, function (this: Record<string, Value>, key, value) {
    if (key === 'deleted') return undefined;
    return isBound(key) ? encodeBound(this[key] ?? null) : value;
  });
}

export function decodeRowGroups(stored: string): RowGroup[] {
  // A reviver would take several times as long.
  const rowGroups: RowGroup[] = JSON.parse(stored);
  for (const { stats } of rowGroups) {
    for (const column of Object.values(stats)) {
      column.min = decodeBound(column.min as string | null);
      column.max = decodeBound(column.max as string | null);
    }
  }
  return rowGroups;
}
