/** The options by which Doris and StarRocks tell a load how to merge. */
import { invalid } from '../../../common/errors.ts';
import type { Table } from '../../catalog/table.ts';
import { replacesRows, sequenceOf } from '../../catalog/table-key.ts';
import type { Options } from '../../query/external/options.ts';
import type { Expression } from '../../sql/ast.ts';
import { parseExpressions } from '../../sql/parse.ts';
import { oneOf } from '../../state/session/variable-kinds.ts';
import { findWritable } from './markers.ts';

export interface MergeOptions {
  /** Which rows delete their key, if they carry no marker. */
  deletes?: 'all' | Expression;
  /** Fields that follow the others in each row. */
  hiddenFields?: string[];
  /** The field that holds the sequence. */
  sequenceField?: string;
  /** Names a column. */
  condition?: string;
  /** In a flexible update, each JSON row has its own columns. */
  partial?: 'fixed' | 'flexible';
  refusesNewKeys?: boolean;
}

/** What the clauses of a statement say, where a Stream Load has headers. */
export interface MergeClauses {
  mergeType?: string | null;
  deleteOn?: Expression | null;
  sequenceField?: string | null;
}

const MODES = { UPSERT: undefined, UPDATE_FIXED_COLUMNS: 'fixed', UPDATE_FLEXIBLE_COLUMNS: 'flexible' } as const;

export function withClauses(options: MergeOptions, { mergeType, deleteOn, sequenceField }: MergeClauses): MergeOptions {
  if (Boolean(deleteOn) !== (mergeType === 'MERGE'))
    throw invalid('The merge type MERGE and a delete condition go together');
  const deletes = deleteOn ?? (mergeType === 'DELETE' ? 'all' : undefined);
  return { ...options, deletes, sequenceField: sequenceField || undefined };
}

/** Those that are properties in a statement. */
export function readUpdateOptions(options: Options): MergeOptions {
  const mode = options.value(
    'unique_key_update_mode',
    oneOf('UPSERT', 'UPDATE_FIXED_COLUMNS', 'UPDATE_FLEXIBLE_COLUMNS'),
  );
  const isPartial = [options.flag('partial_columns'), options.flag('partial_update')].includes(true);
  // Each of StarRocks's ways gives the same rows.
  options.value('partial_update_mode', oneOf('row', 'column', 'auto'));
  return {
    condition: options.text('merge_condition') || undefined,
    partial: MODES[mode] ?? (isPartial ? 'fixed' : undefined),
    refusesNewKeys: options.value('partial_update_new_key_behavior', oneOf('APPEND', 'ERROR')) === 'ERROR',
  };
}

export function readMergeHeaders(options: Options): MergeOptions {
  const [hidden, condition] = [options.text('hidden_columns'), options.text('delete')];
  const [deleteOn, other] = condition ? parseExpressions(condition) : [];
  if (other) throw invalid("'delete' takes one condition; join several with OR");
  const hiddenFields = hidden ? hidden.split(',').map((name) => name.trim()) : undefined;
  const mergeType = options.value('merge_type', oneOf('APPEND', 'MERGE', 'DELETE'));
  const sequenceField = options.text('function_column.sequence_col');
  return withClauses({ ...readUpdateOptions(options), hiddenFields }, { mergeType, deleteOn, sequenceField });
}

export function checkMergeOptions(table: Table, options: MergeOptions): void {
  const { deletes, hiddenFields, sequenceField, condition, partial } = options;
  const asked = [
    deletes && 'Deleting by a load',
    hiddenFields && 'hidden_columns',
    sequenceField && 'A sequence',
    condition && 'merge_condition',
    partial && 'A partial update',
  ].find(Boolean);
  if (asked && !replacesRows(table)) {
    throw invalid(`${asked} needs a UNIQUE KEY or PRIMARY KEY table, and '${table.name}' is neither`);
  }
  const unknown = hiddenFields?.find((name) => !findWritable(table, name)?.hidden);
  if (unknown !== undefined) throw invalid(`Table '${table.name}' has no hidden column '${unknown}'`);
  const sequence = sequenceOf(table);
  if (sequence && condition) throw invalid(`Table '${table.name}' has a sequence, so it takes no merge_condition`);
  if (!sequenceField || sequence?.hidden || sequence?.name.toLowerCase() === sequenceField.toLowerCase()) return;
  const has = sequence ? `is ordered by '${sequence.name}'` : 'has no sequence';
  throw invalid(`Table '${table.name}' ${has}, so '${sequenceField}' cannot be its sequence`);
}
