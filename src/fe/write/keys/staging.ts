/** A load into a key table first writes its rows as they come, checked like any others. Its commit merges them. */
import { BulkheadError, invalid } from '../../../common/errors.ts';
import type { UpsertRules } from '../../catalog/change.ts';
import { findColumn, type Table, type TableColumn } from '../../catalog/table.ts';
import { keyColumnsOf, replacesRows, sequenceOf, visibleColumns } from '../../catalog/table-key.ts';
import { expressionContext } from '../../query/expression-context.ts';
import type { Scalar } from '../../sql/relation.ts';
import { BIGINT } from '../../sql/typing/kinds.ts';
import { literal } from '../../sql/typing/literals.ts';
import type { Execution } from '../../state/session/execution.ts';
import type { Variables } from '../../state/session/variables.ts';
import { assignable, defaultOf, findDefault } from '../assignment.ts';
import { firstOf } from '../lost-values.ts';
import { MARKER, ORDER, presenceOf } from './hidden-columns.ts';
import { blankedWhen, readMarker } from './markers.ts';

/** What a load asks of a key table, other than that each row take the place of the one with its key. */
export interface Merging {
  /** The columns that have no value keep the one that they had. */
  isPartial?: boolean;
  /** For a partial update whose rows differ: whether a row has a value for the column. */
  present?: ReadonlyMap<TableColumn, Scalar>;
  refusesNewKeys?: boolean;
  /** A row applies only if it is no less in this than the one with its key. */
  condition?: TableColumn;
  /** Grows with the order of the rows, where their origin does not. */
  order?: Scalar;
}

interface Rows {
  values: ReadonlyMap<TableColumn, Scalar>;
  defaults?: ReadonlyMap<TableColumn, Scalar>;
  origin?: Scalar;
  defect?: Scalar;
  merging?: Merging;
}

const NEXT_ORDINAL: Scalar = { kind: 'function', name: 'next_ordinal', type: BIGINT, args: [], volatile: true };

/** An INSERT is partial if the session says so, as in Doris, or if it lists some columns of a PRIMARY KEY table, as in StarRocks. */
export function mergingOf(table: Table, { values, merging }: Rows, variables: Variables): Merging {
  if (merging) return merging;
  const omitted = visibleColumns(table).filter((column) => !values.has(column) && !column.generated);
  const keys = keyColumnsOf(table).filter((column) => omitted.includes(column));
  const isAsked = variables.get('enable_unique_key_partial_update') && !keys.some(({ autoIncrement }) => autoIncrement);
  const isImplied = table.key?.model === 'PRIMARY' && omitted.length > 0 && keys.length === 0;
  const refusesNewKeys = variables.get('partial_update_new_key_behavior') === 'ERROR';
  return { isPartial: replacesRows(table) && (isAsked || isImplied), refusesNewKeys };
}

function requireDecidingValues(table: Table, { values }: Rows, { isPartial, condition }: Merging): void {
  const key = isPartial && keyColumnsOf(table).find((column) => !values.has(column));
  if (key) throw invalid(`A partial update needs every column of the key, and '${key.name}' has no value`);
  if (condition && !values.has(condition)) throw invalid(`merge_condition needs a value for '${condition.name}'`);
  const sequence = sequenceOf(table);
  if (!sequence || isPartial || values.has(sequence) || sequence.default) return;
  const how = sequence.hidden ? ', or name a field in function_column.sequence_col' : '';
  const problem = `Table '${table.name}' has a sequence, so you need to specify the sequence column`;
  throw new BulkheadError('BAD_VALUE', `${problem}: give '${sequence.name}' a value${how}`);
}

/** A partial update may lack some of the columns that the table is sorted by. */
function layoutOf(table: Table, columns: TableColumn[]): Table {
  const isSortable = table.keyColumns.every((name) => findColumn(columns, name));
  return { ...table, columns, keyColumns: isSortable ? table.keyColumns : (table.key?.columns ?? []) };
}

/** The table that the files are written as, their rows' values, how to merge them, and which columns that reads. */
export function staging(
  table: Table,
  rows: Rows,
  execution: Execution,
): { layout: Table; rules: UpsertRules; cached: TableColumn[] } & Pick<Rows, 'values' | 'defect'> {
  const context = expressionContext(execution);
  const merging = mergingOf(table, rows, execution.variables);
  requireDecidingValues(table, rows, merging);
  const { isPartial, present, refusesNewKeys, condition, order = rows.origin ?? NEXT_ORDINAL } = merging;
  const given = isPartial ? table.columns.filter((column) => rows.values.has(column)) : table.columns;
  const markerValue = rows.values.get(MARKER);
  const marker = markerValue && readMarker(markerValue);
  const blanked = marker && blankedWhen(marker.deletes, table);
  const values = new Map<TableColumn, Scalar>();
  for (const column of given) {
    // A load of nothing but markers need not fill the other columns.
    const fallback = (): Scalar =>
      marker ? (findDefault(column, context) ?? literal(column.type, null)) : defaultOf(column, context);
    const value = assignable(rows.values.get(column) ?? rows.defaults?.get(column) ?? fallback(), column.type);
    const isPresent = present?.get(column);
    values.set(isPresent ? { ...column, nullable: true } : column, blanked?.(value, column) ?? value);
    if (isPresent) values.set(presenceOf(column), isPresent);
  }
  values.set(ORDER, order);
  if (marker) values.set(MARKER, marker.deletes);

  const readsRows = isPartial && (given.length < table.columns.length || present || refusesNewKeys);
  const partial = { given: given.map(({ fieldId }) => fieldId), isFlexible: present !== undefined, refusesNewKeys };
  const deciding = [...keyColumnsOf(table), sequenceOf(table), condition, ORDER, MARKER];
  return {
    layout: layoutOf(table, [...values.keys()]),
    cached: readsRows || !replacesRows(table) ? [...values.keys()] : deciding.filter((column) => column !== undefined),
    values,
    defect: firstOf([rows.defect, marker?.defect]),
    rules: { partial: readsRows ? partial : undefined, condition: condition?.fieldId },
  };
}
