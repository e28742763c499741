import { BulkheadError } from '../../common/errors.ts';
import { toLiteral, type Value } from '../../common/types.ts';
import type { Literal } from '../../generated/plan.ts';
import type { DataObject, TableColumn } from '../../generated/table.ts';
import type { DataFile, SourceColumn, TableSource } from '../sql/table-source.ts';
import { castLiteral } from '../sql/typing/cast-literal.ts';
import { stringLiteral } from '../sql/typing/literals.ts';
import { type Split, splitsOf } from './splits.ts';

function exactBound(value: Value): Literal | undefined {
  return typeof value === 'bigint' ? toLiteral(value) : undefined;
}

export function tableColumn(source: TableSource, position: number): TableColumn {
  const column = source.columns[position] as SourceColumn;
  const { fieldId, name, type, unreadable } = column;
  if (unreadable) {
    throw new BulkheadError('NOT_SUPPORTED', `Column '${name}' of ${source.name} cannot be read: ${unreadable}`);
  }
  const stats = splitsOf(source).stats(column);
  const bounds = stats && { min: exactBound(stats.min), max: exactBound(stats.max), mayHaveNulls: stats.nullCount > 0 };
  const missing = column.missing === undefined ? undefined : castLiteral(stringLiteral(column.missing), type);
  return { fieldId, name, type, bounds, missing: missing === undefined ? undefined : toLiteral(missing) };
}

/** `splits` are in file order. */
export function dataObjects(splits: readonly Split[]): DataObject[] {
  const objects: DataObject[] = [];
  let current: { file: DataFile; object: DataObject } | undefined;
  for (const { file, rowGroup, rowCount } of splits) {
    if (current?.file !== file) {
      const { key, sizeBytes, version, cacheUntilMs = 0 } = file;
      current = { file, object: { key, sizeBytes, version, cacheUntilMs, rowGroups: [], rowCounts: [] } };
      objects.push(current.object);
    }
    current.object.rowGroups.push(rowGroup);
    current.object.rowCounts.push(rowCount);
  }
  return objects;
}
