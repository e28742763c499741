/** What Stream Load and Broker Load share. */
import { BulkheadError, invalid } from '../../common/errors.ts';
import type { TextFormat } from '../../generated/table.ts';
import { findColumn, type Table } from '../catalog/table.ts';
import { type FileFormat, placeInRow } from '../query/external/file-format.ts';
import type { Options } from '../query/external/options.ts';
import type { ExpressionContext } from '../sql/bind-context.ts';
import type { TableSource } from '../sql/table-source.ts';
import { isNumeric } from '../sql/typing/kinds.ts';
import { formatValue } from '../sql/typing/literals.ts';
import { valueFromText } from '../sql/typing/text-value.ts';
import { flag, type Variable } from '../state/session/variable-kinds.ts';
import { findDefault } from './assignment.ts';
import { type ColumnMapping, textFieldNames } from './file-rows.ts';
import { absentText, extraFields } from './keys/merge-fields.ts';

export interface LoadSettings {
  maxFilterRatio: number;
  /** Session variables for the load. */
  hints: [name: string, value: string][];
}

const RATIO: Variable<number> = {
  initial: 0,
  expected: 'a number from 0 to 1',
  parse: (text) => (text !== '' && Number(text) >= 0 && Number(text) <= 1 ? Number(text) : undefined),
};

const VARIABLES_BY_OPTION = {
  timeout: 'insert_timeout',
  timezone: 'time_zone',
  exec_mem_limit: 'exec_mem_limit',
  disable_file_cache: 'disable_file_cache',
};

export function readLoadSettings(options: Options): LoadSettings {
  if (!options.value('strict_mode', flag(true))) {
    const remedy = 'a value that does not convert always makes a bad row, which max_filter_ratio can let pass';
    throw new BulkheadError('NOT_SUPPORTED', `'strict_mode' cannot be false: ${remedy}`);
  }
  const hints = Object.entries(VARIABLES_BY_OPTION).flatMap(([option, variable]): LoadSettings['hints'] => {
    const value = options.text(option);
    return value === undefined ? [] : [[variable, value]];
  });
  return { maxFilterRatio: options.value('max_filter_ratio', RATIO), hints };
}

/** What a field stands for where a file lacks it. Undefined for NULL. */
function defaultText(table: Table, field: string, context: ExpressionContext): string | undefined {
  const column = findColumn(table.columns, field);
  const value = column && findDefault(column, context);
  return value?.kind === 'literal' && value.value !== null ? formatValue(value.value, value.type) : undefined;
}

/** For Parquet files, of which only some may have a column. */
export function withDefaults(source: TableSource, table: Table, context: ExpressionContext): TableSource {
  const columns = source.columns.map((column) => {
    const text = column.unreadable ? undefined : defaultText(table, column.name, context);
    // It is read as the files' type, which must not round it.
    const value = text === undefined ? null : valueFromText(text, column.type);
    const read = value === null ? undefined : formatValue(value, column.type);
    return read === text || (isNumeric(column.type) && Number(read) === Number(text))
      ? { ...column, missing: text }
      : column;
  });
  return { ...source, columns };
}

/** Completes a text format with the fields that the load reads. */
export function textFormatFor(
  table: Table,
  { text, jsonPaths }: FileFormat & { text: TextFormat },
  mapping: ColumnMapping,
  pathFields: readonly string[],
  context: ExpressionContext,
): TextFormat {
  const named = textFieldNames(table, mapping, pathFields);
  const merge = mapping.merge ?? {};
  const byName = text.json !== undefined && !jsonPaths && mapping.fields.length === 0;
  if (merge.partial === 'flexible' && !(byName && mapping.derived.length === 0 && !mapping.where && !merge.deletes)) {
    throw invalid('A flexible partial update takes JSON, without columns, jsonpaths, where or a merge type');
  }
  if (merge.partial === 'fixed' && mapping.fields.length === 0) {
    throw invalid("A partial update needs the list of its columns, or JSON and 'UPDATE_FLEXIBLE_COLUMNS'");
  }
  const names = [...named, ...extraFields(table, merge, named, byName)];
  if (jsonPaths && jsonPaths.length !== names.length) {
    const counts = `${jsonPaths.length} paths for ${names.length} fields`;
    throw invalid(`'jsonpaths' has ${counts}; name one field for each path in columns`);
  }
  const fields = names.map((name, index) => ({
    name,
    ...placeInRow(jsonPaths?.[index]),
    missing: text.json && (absentText(table, merge, name) ?? defaultText(table, name, context)),
  }));
  return { ...text, fields, csv: text.csv && { ...text.csv, matchHeader: mapping.fields.length === 0 } };
}

export function badRowPolicy({ maxFilterRatio }: LoadSettings): 'SKIP' | 'COUNT' {
  return maxFilterRatio > 0 ? 'SKIP' : 'COUNT';
}
