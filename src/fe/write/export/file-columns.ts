/** Turns a query's result into what a FileSink takes. */
import { BulkheadError, invalid } from '../../../common/errors.ts';
import {
  fieldNames,
  isNested,
  isPacked,
  isSketch,
  memberTypes,
  nestedType,
  storedAs,
  type Type,
  typeName,
} from '../../../common/types.ts';
import type { FileSink } from '../../../generated/export.ts';
import type { BoundQuery, Output, Relation, Scalar } from '../../sql/relation.ts';
import { columnRef, outputColumns } from '../../sql/tree.ts';
import { castTo } from '../../sql/typing/cast.ts';
import { isJson, jsonText } from '../../sql/typing/json-value.ts';
import { STRING } from '../../sql/typing/kinds.ts';
import { nestedJson, nestedText } from '../../sql/typing/nested.ts';
import type { Destination } from './destination.ts';

type Format = FileSink['format'];

export interface FileRows {
  query: BoundQuery;
  sink: Pick<FileSink, 'columns' | 'header' | 'folderNames'>;
}

/** Parquet's times are of the day, and ours are durations. */
function withTimesAsText(type: Type): Type {
  if (isNested(type)) return nestedType(type.kind, memberTypes(type).map(withTimesAsText), fieldNames(type));
  return type.kind === 'TIME' ? STRING : type;
}

function writtenAs(format: Format, value: Scalar, name: string): Scalar {
  const { type } = value;
  if (format === 'PARQUET') return castTo(value, withTimesAsText(type));
  if (isSketch(type)) {
    const remedy = `use Parquet, or select its ${type.kind}_TO_BASE64()`;
    throw new BulkheadError('NOT_SUPPORTED', `Column '${name}' is a ${type.kind}, which has no text; ${remedy}`);
  }
  if (format === 'JSON') return isNested(type) ? nestedJson(value) : jsonText(value);
  return isNested(type) ? nestedText(value) : value;
}

function requireDistinctNames(outputs: readonly Output[]): void {
  const seen = new Set<string>();
  for (const { name } of outputs) {
    if (name === '') throw invalid('A column of the export has no name; give it one with AS');
    if (seen.size === seen.add(name.toLowerCase()).size) {
      throw new BulkheadError('DUPLICATE_COLUMN', `Duplicate column name '${name}'; give one another name with AS`);
    }
  }
}

function folderPositions(outputs: readonly Output[], partitionBy: readonly string[]): number[] {
  const positions = partitionBy.map((wanted) => {
    const position = outputs.findIndex(({ name }) => name.toLowerCase() === wanted.toLowerCase());
    const type = outputs[position]?.type;
    if (!type) throw new BulkheadError('UNKNOWN_COLUMN', `Unknown column '${wanted}' in 'partition_by'`);
    if (isPacked(type) || type.kind === 'BINARY') throw invalid(`A ${typeName(type)} cannot name a folder`);
    return position;
  });
  if (new Set(positions).size < positions.length) throw invalid("'partition_by' names a column twice");
  return positions;
}

function isOrdered(relation: Relation): boolean {
  return relation.kind === 'limit' || relation.kind === 'project'
    ? isOrdered(relation.input)
    : relation.kind === 'sort';
}

export function fileRows({ root, outputs, nextColumnId }: BoundQuery, destination: Destination): FileRows {
  const { layout, headerLines, partitionBy } = destination;
  const { format } = layout;
  if (format !== 'CSV' || headerLines > 0 || partitionBy.length > 0) requireDistinctNames(outputs);
  if (partitionBy.length > 0 && isOrdered(root)) {
    throw new BulkheadError('NOT_SUPPORTED', "An export with 'partition_by' does not support ORDER BY");
  }
  const given = outputColumns(root).map(columnRef);
  const names = outputs.map(({ name }) => name);
  const positions = folderPositions(outputs, partitionBy);
  const values = given.map((value, index) => writtenAs(format, value, names[index] as string));
  const folders = positions.map((position) => castTo(given[position] as Scalar, STRING));
  const items = [...values, ...folders].map((value, index) => ({
    column: { id: nextColumnId + index, name: names[index] ?? '', type: value.type },
    value,
  }));
  const projected: Relation = { kind: 'project', input: root, items };
  const keys = items
    .slice(values.length)
    .map(({ column }) => ({ value: columnRef(column), descending: false, nullsFirst: true }));
  const columns = values.map(({ type }, index) => ({
    fieldId: index + 1,
    name: names[index] as string,
    type: storedAs(type),
    holdsJson: isJson(type) || isNested((given[index] as Scalar).type),
  }));
  return {
    query: {
      root: keys.length > 0 ? { kind: 'sort', input: projected, keys } : projected,
      outputs: items.map(({ column }) => column),
      nextColumnId: nextColumnId + items.length,
    },
    sink: {
      columns,
      header: [names, outputs.map(({ type }) => typeName(type))].slice(0, headerLines).flat(),
      folderNames: positions.map((position) => names[position] as string),
    },
  };
}
