import type { Type } from '../../../common/types.ts';
import { type DataObject, type ExternalStore, TextFormat } from '../../../generated/table.ts';
import type { Relation } from '../../sql/relation.ts';
import type { DataFile, TableSource } from '../../sql/table-source.ts';
import { BIGINT, STRING } from '../../sql/typing/kinds.ts';
import type { Execution } from '../../state/session/execution.ts';
import { type HeldTexts, lengthOf, type TextParts } from './held-texts.ts';

/** The most that gzip can shrink text by. */
const MAX_EXPANSION = 1032;
/** zstd and bzip2 can shrink repeated rows to almost nothing. */
const DENSE_ROWS = 2 ** 32;

const EXTRA_COLUMNS = {
  plain: [],
  'with origin': [{ name: '#origin', type: BIGINT }],
  'with origin and defect': [
    { name: '#origin', type: BIGINT },
    { name: '#defect', type: STRING },
  ],
};

/** The kernels trust a row count as an upper bound, which the reader enforces. A row takes at least a byte of text. */
export function textFiles(
  objects: Pick<DataObject, 'key' | 'sizeBytes' | 'version'>[],
  { compression }: TextFormat,
): DataFile[] {
  return objects.map(({ key, sizeBytes, version }) => {
    const isDense = compression === 'DENSE' || /\.(zstd?|bz2)$/i.test(key);
    return {
      key,
      sizeBytes,
      version,
      rowGroups: [{ rowCount: sizeBytes * MAX_EXPANSION + (isDense ? DENSE_ROWS : 0), stats: {} }],
    };
  });
}

/** A column for each field of `external.text`, as a STRING unless `types` says otherwise, then the extra ones. */
export function textSource(
  name: string,
  external: ExternalStore,
  files: DataFile[],
  extras: keyof typeof EXTRA_COLUMNS,
  types: readonly Type[] = [],
): TableSource {
  const fields = (external.text?.fields ?? []).map((field, index) => ({
    name: field.name,
    type: types[index] ?? STRING,
  }));
  const columns = [...fields, ...EXTRA_COLUMNS[extras]].map((column, index) => ({
    ...column,
    fieldId: index + 1,
    nullable: true,
  }));
  return { name, columns, files, external };
}

export const valuesRow = (cells: readonly (string | null)[]): string =>
  `(${cells.map((cell) => (cell === null ? 'NULL' : `'${cell.replace(/['\\]/g, '$&$&')}'`)).join()})`;

/** Rows that the FE has, written as `valuesRow` writes them. A last column gives their numbers. */
export function valuesSource(
  name: string,
  columns: readonly { name: string; type: Type }[],
  { parts, rowCount }: { parts: TextParts; rowCount: number },
  heldTexts: HeldTexts,
  execution: Execution,
): TableSource {
  const text = TextFormat.create({ fields: columns.map((column) => ({ name: column.name })), values: {} });
  const file = { key: '', sizeBytes: lengthOf(parts), version: '', rowGroups: [{ rowCount, stats: {} }] };
  return textSource(
    name,
    { ...heldTexts.offer(parts, execution), text },
    [file],
    'with origin',
    columns.map(({ type }) => type),
  );
}

/** Each column's id is its position. */
export function scanAll(source: TableSource): Extract<Relation, { kind: 'scan' }> {
  const columns = source.columns.map(({ name, type }, id) => ({ id, name, type }));
  return { kind: 'scan', source, columns, positions: columns.map(({ id }) => id) };
}
