/** A BE fills in added columns and converts widened ones. Another engine does so only as far as Iceberg's format 2 goes. */
import { toIcebergType } from '../../common/iceberg/types.ts';
import type { Type } from '../../common/types.ts';
import type { DataFile } from '../sql/table-source.ts';
import type { TableColumn, TableDefinition } from './table.ts';

/** Trino takes the bounds of a shorter DECIMAL's files for damaged ones. */
const isLong = ({ precision }: Type): boolean => precision > 18;

/** Iceberg also promotes a float, but to its exact value, where a BE gives the DOUBLE that has its digits. */
function isPromotion(from: Type, to: Type): boolean {
  if (from.kind === 'DECIMAL' && to.kind === 'DECIMAL') return from.scale === to.scale && isLong(from) === isLong(to);
  const [before, after] = [toIcebergType(from, 0), toIcebergType(to, 0)];
  return before === after || (before === 'int' && after === 'long');
}

function isMisread({ rowGroups: [first], edition = 0 }: DataFile, column: TableColumn): boolean {
  const { fieldId, type, missing, formerTypes } = column;
  if (!first?.stats[fieldId]) return first !== undefined && missing !== undefined;
  const former = formerTypes?.find(({ until }) => until > edition);
  return former !== undefined && !isPromotion(former.type, type);
}

/** A column for which an Iceberg reader would get other values from the file than a query does. */
export function misreadColumn(file: DataFile, { columns }: Pick<TableDefinition, 'columns'>): TableColumn | undefined {
  if (file.holdsTombstones) return undefined;
  return columns.find((column) => (column.missing !== undefined || column.formerTypes) && isMisread(file, column));
}
