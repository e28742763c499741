import { BulkheadError } from '../../common/errors.ts';
import { ROW_ID_FIELD_ID } from '../../common/row-ids.ts';
import { storedAs, type Type, toLiteral, type Value } from '../../common/types.ts';
import type { Literal } from '../../generated/plan.ts';
import type { DataObject, TableColumn } from '../../generated/table.ts';
import type { Scalar } from '../sql/relation.ts';
import { RowSet } from '../sql/row-set.ts';
import type { DataFile, SourceColumn, TableSource } from '../sql/table-source.ts';
import { valueFromText } from '../sql/typing/text-value.ts';
import { MAX_BRIEF_SPLITS, named } from './named-deletes.ts';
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

/** How an object gives its deleted rows: all by an id, the recent ones by their positions, or not at all. */
type Form = 'full' | 'brief' | 'bare';

function deletesOf(splits: readonly Split[], form: Form): Pick<DataObject, 'deletes' | 'recentDeletes'> {
  if (form === 'bare' || !splits.some((split) => split.deleted)) return { deletes: [], recentDeletes: [] };
  const sets = splits.map(({ deleted = RowSet.EMPTY }) => deleted);
  const idOf = (set: RowSet): string => (set.count > 0 ? named(set).id : '');
  if (form === 'full') return { deletes: sets.map(idOf), recentDeletes: [] };
  const bytesOf = ({ buffer, byteOffset, byteLength }: Uint32Array): Buffer =>
    Buffer.from(buffer, byteOffset, byteLength);
  return {
    deletes: sets.map(({ parts }) => idOf(parts.base)),
    recentDeletes: sets.map(({ parts }) => bytesOf(parts.recent.positions())),
  };
}

function dataObject(splits: readonly Split[], form: Form, firstGroup = 0): DataObject {
  const { key, sizeBytes, version, cacheUntilMs = 0, constants } = (splits[0] as Split).file;
  const rowGroups = splits.map((split) => split.rowGroup);
  const rowCounts = splits.map((split) => split.rowCount);
  const { deletes, recentDeletes } = deletesOf(splits, form);
  return { key, sizeBytes, version, cacheUntilMs, rowGroups, rowCounts, deletes, firstGroup, constants, recentDeletes };
}

const wholeFiles = { full: new WeakMap<DataFile, DataObject>(), brief: new WeakMap<DataFile, DataObject>() };

/** A file's `splits` are side by side. The objects may be shared, and kept by BEs, so they must not be changed. */
export function dataObjects(
  splits: readonly Split[],
  { rowIds, keepsDeleted }: Pick<TableSource, 'rowIds' | 'keepsDeleted'> = {},
): DataObject[] {
  const form = splits.length <= MAX_BRIEF_SPLITS ? 'brief' : 'full';
  const objects: DataObject[] = [];
  for (let start = 0, end = 1; start < splits.length; start = end++) {
    const first = splits[start] as Split;
    while (splits[end]?.file === first.file) end++;
    if (rowIds) {
      objects.push(dataObject(splits.slice(start, end), keepsDeleted ? 'bare' : form, rowIds.numberOf(first.file)));
    } else if (end - start > 1) {
      const isWhole = end - start === first.file.rowGroups.length && first.rowGroup === 0;
      const object = (isWhole && wholeFiles[form].get(first.file)) || dataObject(splits.slice(start, end), form);
      if (isWhole) wholeFiles[form].set(first.file, object);
      objects.push(object);
    } else {
      first[form] ??= dataObject([first], form);
      objects.push(first[form]);
    }
  }
  return objects;
}
