import { BulkheadError } from '../../common/errors.ts';
import { ROW_ID_FIELD_ID } from '../../common/row-ids.ts';
import { storedAs, type Type, toLiteral, type Value } from '../../common/types.ts';
import type { Literal } from '../../generated/plan.ts';
import type { DataObject, TableColumn } from '../../generated/table.ts';
import type { Scalar } from '../sql/relation.ts';
import type { RowIds } from '../sql/row-ids.ts';
import type { DataFile, SourceColumn, TableSource } from '../sql/table-source.ts';
import { valueFromText } from '../sql/typing/text-value.ts';
import { named } from './named-deletes.ts';
import { expressionsOver } from './nodes/expression.ts';
import { type Split, splitsOf } from './splits.ts';

const ROW_ID_BOUNDS = { min: undefined, max: undefined, mayHaveNulls: false };

function exactBound(value: Value): Literal | undefined {
  return typeof value === 'bigint' ? toLiteral(value) : undefined;
}

function derivedColumn({ fieldId, name, type, missing, iceberg }: SourceColumn, scalar: Scalar): TableColumn {
  const derivation = expressionsOver([{ id: 0, name, type }])(scalar);
  const value = missing === undefined ? undefined : valueFromText(missing, derivation.terms[0]?.type as Type);
  return {
    fieldId,
    name,
    type,
    bounds: undefined,
    missing: value === undefined ? undefined : toLiteral(value),
    derivation,
    iceberg,
  };
}

export function tableColumn(source: TableSource, position: number, isBounded = true): TableColumn {
  const column = source.columns[position] as SourceColumn;
  const { fieldId, name, unreadable, iceberg } = column;
  const type = storedAs(column.type);
  if (unreadable) {
    throw new BulkheadError('NOT_SUPPORTED', `Column '${name}' of ${source.name} cannot be read: ${unreadable}`);
  }
  if (fieldId === ROW_ID_FIELD_ID) return { fieldId, name, type, bounds: ROW_ID_BOUNDS, missing: undefined };
  const stats = isBounded ? splitsOf(source).stats(column) : undefined;
  const bounds = stats && { min: exactBound(stats.min), max: exactBound(stats.max), mayHaveNulls: stats.nullCount > 0 };
  if (column.derivation) return derivedColumn(column, column.derivation);
  const missing = column.missing === undefined ? undefined : valueFromText(column.missing, column.type);
  return { fieldId, name, type, bounds, missing: missing === undefined ? undefined : toLiteral(missing), iceberg };
}

function dataObject(
  { key, sizeBytes, version, cacheUntilMs = 0, constants }: DataFile,
  splits: readonly Split[],
): DataObject {
  const rowGroups = splits.map((split) => split.rowGroup);
  const rowCounts = splits.map((split) => split.rowCount);
  const hasDeletes = splits.some((split) => split.deleted);
  const deletes = hasDeletes ? splits.map(({ deleted }) => (deleted ? named(deleted).id : '')) : [];
  return { key, sizeBytes, version, cacheUntilMs, rowGroups, rowCounts, deletes, firstGroup: 0, constants };
}

const wholeFiles = new WeakMap<DataFile, DataObject>();

/** A file's `splits` are side by side. The objects may be shared, and kept by BEs, so they must not be changed. */
export function dataObjects(splits: readonly Split[], rowIds?: RowIds): DataObject[] {
  const objects: DataObject[] = [];
  for (let start = 0, end = 1; start < splits.length; start = end++) {
    const first = splits[start] as Split;
    while (splits[end]?.file === first.file) end++;
    if (rowIds) {
      objects.push({ ...dataObject(first.file, splits.slice(start, end)), firstGroup: rowIds.numberOf(first.file) });
    } else if (end - start > 1) {
      const isWhole = end - start === first.file.rowGroups.length && first.rowGroup === 0;
      const object = (isWhole && wholeFiles.get(first.file)) || dataObject(first.file, splits.slice(start, end));
      if (isWhole) wholeFiles.set(first.file, object);
      objects.push(object);
    } else {
      first.alone ??= dataObject(first.file, [first]);
      objects.push(first.alone);
    }
  }
  return objects;
}
