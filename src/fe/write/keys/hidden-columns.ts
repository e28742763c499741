/** Columns that only the files of a load have, beside those of its table. */
import type { Type } from '../../../common/types.ts';
import type { TableColumn } from '../../catalog/table.ts';
import type { DataFile } from '../../sql/table-source.ts';
import { BIGINT, BOOLEAN } from '../../sql/typing/kinds.ts';

/** Above those of any table, and below those that Iceberg reserves. */
const FIRST_FIELD_ID = 2_000_000_000;

function hidden(name: string, offset: number, type: Type): TableColumn {
  const fieldId = FIRST_FIELD_ID + offset;
  return { name, fieldId, type, nullable: false, missing: '0', declaredType: '', comment: '', hidden: true };
}

/** Greater for a row that came later in its load, and never negative. */
export const ORDER = hidden('#order', 0, BIGINT);
/** The row deletes its key. */
export const MARKER = hidden('#marker', 1, BOOLEAN);
/** The row was merged with one that the table had. */
export const HAD_ROW = hidden('#had row', 2, BOOLEAN);

/** In a flexible update: the row gives a value for this column. */
export const presenceOf = ({ fieldId }: TableColumn): TableColumn => hidden(`#has ${fieldId}`, 2 + fieldId, BOOLEAN);

export function hasMarkers(files: readonly DataFile[]): boolean {
  return files.some(({ rowGroups }) => rowGroups.some(({ stats }) => stats[MARKER.fieldId]?.max === 1n));
}

/** As the table lists it. */
export function withoutHiddenStats(file: DataFile): DataFile {
  const rowGroups = file.rowGroups.map((group) => ({
    ...group,
    stats: Object.fromEntries(Object.entries(group.stats).filter(([fieldId]) => Number(fieldId) < FIRST_FIELD_ID)),
  }));
  return { ...file, rowGroups };
}
