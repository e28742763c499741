/** Files name their columns by field id, so a change of columns rewrites nothing. */

import { BulkheadError, invalid } from '../../../common/errors.ts';
import { isPacked, sameType } from '../../../common/types.ts';
import { findColumn, holdsJson, type Table, type TableColumn, type TableDefinition } from '../../catalog/table.ts';
import { SEQUENCE_COLUMN_PROPERTY, SEQUENCE_TYPE_PROPERTY, sequenceOf } from '../../catalog/table-key.ts';
import { bytesAsText, holdsEvery, widenedValue } from '../../catalog/widening.ts';
import type { ExpressionContext } from '../../sql/bind-context.ts';
import { checkName, propertyMap } from '../../sql/names.ts';
import { refuse } from '../../sql/refuse.ts';
import { addressType } from '../../sql/typing/addresses.ts';
import { isInteger } from '../../sql/typing/kinds.ts';
import { formatValue } from '../../sql/typing/literals.ts';
import { valueFromText } from '../../sql/typing/text-value.ts';
import { findDefault, requireColumn } from '../../write/assignment.ts';
import { checkGenerationsKept } from '../../write/generated-columns.ts';
import type { WrittenPartitioning } from '../partitions/definition.ts';
import { type ColumnDefinition, defineColumn, defineTable } from './table-definition.ts';

export type TableChange =
  | { kind: 'add'; column: ColumnDefinition; place: { after: string | null } | null }
  | { kind: 'modify'; column: ColumnDefinition }
  | { kind: 'comment'; comment: string }
  | { kind: 'comment column'; name: string; comment: string }
  | { kind: 'partition'; partitioning?: WrittenPartitioning }
  | { kind: 'order'; columns: string[] }
  | { kind: 'hint'; columns: string[] }
  | { kind: 'drop'; name: string }
  | { kind: 'rename'; name: string; newName: string }
  | { kind: 'rename table'; newName: string }
  | { kind: 'set'; properties: [string, string][] };

function addColumn(
  table: Table,
  { column: written, place }: TableChange & { kind: 'add' },
  context: ExpressionContext,
): Table {
  if (written.isKey) throw new BulkheadError('NOT_SUPPORTED', 'Adding a KEY column is not supported');
  if (written.autoIncrement !== undefined) refuse('Adding an AUTO_INCREMENT column');
  if (written.generated) refuse('Adding a generated column (use CREATE TABLE and INSERT ... SELECT)');
  const lastFieldId = table.lastFieldId + 1;
  const column: TableColumn = defineColumn(written, lastFieldId);
  const value = findDefault(column, context);
  if (value?.kind !== 'literal')
    throw invalid(`Column '${column.name}' is NOT NULL, so it needs a DEFAULT for the rows already there`);
  if (value.value !== null) column.missing = formatValue(value.value, value.type);
  const before = place?.after ? table.columns.indexOf(requireColumn(table, place.after)) + 1 : 0;
  return { ...table, lastFieldId, columns: table.columns.toSpliced(place ? before : table.columns.length, 0, column) };
}

function withColumn(table: Table, old: TableColumn, changed: TableColumn): Table {
  return { ...table, columns: table.columns.with(table.columns.indexOf(old), changed) };
}

function holdsAll(old: TableColumn, column: TableColumn): boolean {
  const { maxBytes = Number.POSITIVE_INFINITY, type } = column;
  if (holdsJson(column) && !holdsJson(old)) return false;
  if (addressType(column.declaredType)) return column.declaredType === old.declaredType;
  if (isPacked(type) || isPacked(old.type)) return sameType(type, old.type);
  if (sameType(type, old.type)) return maxBytes >= (old.maxBytes ?? Number.POSITIVE_INFINITY);
  const bytes = bytesAsText(old);
  return type.kind === 'STRING' ? bytes !== undefined && bytes <= maxBytes : holdsEvery(old.type, type);
}

/** What a column needs so that files of its old type can still be read. */
function widened(table: Table, old: TableColumn, { type }: TableColumn): Pick<TableColumn, 'missing' | 'formerTypes'> {
  const { name, missing, formerTypes } = old;
  if (sameType(type, old.type)) return { missing, formerTypes };
  if (table.partitioning?.columns.some((term) => term.name === name) && !(isInteger(type) && isInteger(old.type))) {
    throw invalid(
      `Column '${name}' can only become a longer text or a wider integer, because the table is partitioned by it`,
    );
  }
  if (type.kind === 'STRING' && (table.key?.columns.includes(name) || old.aggregation?.match(/^M/))) {
    throw invalid(`Column '${name}' cannot become text, because the table's rows are merged by it`);
  }
  const value = missing === undefined ? null : widenedValue(valueFromText(missing, old.type), old.type, type);
  return {
    missing: value === null ? undefined : formatValue(value, type),
    formerTypes: [...(formerTypes ?? []), { type: old.type, until: table.edition as number }],
  };
}

/** Allows what every stored value is sure to meet: a wider type, NULLs, another default or comment. */
function modifyColumn(table: Table, written: ColumnDefinition): Table {
  const old = requireColumn(table, written.name);
  const { aggregation = old.aggregation, autoIncrement } = written;
  const restated = { ...written, aggregation, autoIncrement: old.autoIncrement };
  const column = { ...defineColumn(restated, old.fieldId), name: old.name };
  const remedy = 'is not supported; use CREATE TABLE ... AS';
  const refuseChange = (change: string): never => {
    throw new BulkheadError('NOT_SUPPORTED', `Changing column '${old.name}' ${change} ${remedy}`);
  };
  if (!holdsAll(old, column)) refuseChange(`from ${old.declaredType} to ${column.declaredType}`);
  if (column.generated !== old.generated || (old.generated && !sameType(old.type, column.type))) {
    refuseChange('in how it is generated');
  }
  if (old.nullable && !column.nullable) refuseChange('to NOT NULL');
  if (written.isKey && !(table.key?.columns ?? table.keyColumns).includes(old.name)) refuseChange('to a KEY');
  if (aggregation !== old.aggregation) refuseChange(`to ${aggregation}`);
  if (autoIncrement !== undefined && old.autoIncrement === undefined) refuseChange('to AUTO_INCREMENT');
  return withColumn(table, old, { ...column, ...widened(table, old, column) });
}

/** Follows a column's new name, or its removal, in the clauses that mention it. */
function withColumnNamed(table: Table, { name }: TableColumn, newName: string | undefined): Table {
  const names = (list: string[]): string[] => list.flatMap((one) => (one === name ? (newName ?? []) : one));
  const items = <T extends { name: string }>(list: T[]): T[] =>
    list.flatMap((item) => names([item.name]).map((kept) => ({ ...item, name: kept })));
  const { columns, key, keyColumns, partitioning, distribution, properties } = table;
  const isSequence = newName !== undefined && sequenceOf(table)?.name === name;
  return {
    ...table,
    key: key && { ...key, columns: names(key.columns) },
    properties: isSequence ? { ...properties, [SEQUENCE_COLUMN_PROPERTY]: newName } : properties,
    columns: items(columns),
    keyColumns: names(keyColumns),
    partitioning: partitioning && { ...partitioning, columns: items(partitioning.columns) },
    distribution: distribution && { ...distribution, columns: names(distribution.columns) },
  };
}

function dropColumn(table: Table, column: TableColumn): Table {
  if (table.columns.length === 1) throw invalid(`Column '${column.name}' is the table's last; use DROP TABLE`);
  if (table.partitioning?.columns.some(({ name }) => name === column.name)) {
    throw invalid(`Column '${column.name}' cannot be dropped, because the table is partitioned by it`);
  }
  if (table.key?.columns.includes(column.name) || column === sequenceOf(table)) {
    throw invalid(`Column '${column.name}' cannot be dropped, because the table's rows are merged by it`);
  }
  return withColumnNamed(table, column, undefined);
}

function withProperties(table: Table, pairs: [string, string][]): Table {
  const properties = { ...table.properties, ...Object.fromEntries(propertyMap(pairs)) };
  const differs = (name: string): boolean => properties[name] !== table.properties[name];
  if (sequenceOf(table) && [SEQUENCE_COLUMN_PROPERTY, SEQUENCE_TYPE_PROPERTY].some(differs)) {
    refuse("Changing a table's sequence");
  }
  return { ...table, properties };
}

function apply(table: Table, change: TableChange, context: ExpressionContext): Table {
  switch (change.kind) {
    case 'add':
      return addColumn(table, change, context);
    case 'modify':
      return modifyColumn(table, change.column);
    case 'comment':
      return { ...table, comment: change.comment };
    case 'comment column': {
      const column = requireColumn(table, change.name);
      return withColumn(table, column, { ...column, comment: change.comment });
    }
    case 'partition':
      return { ...table, partitioning: change.partitioning };
    case 'order':
      return { ...table, keyColumns: change.columns.map((name) => requireColumn(table, name).name) };
    case 'hint':
      for (const name of change.columns) requireColumn(table, name);
      return table;
    case 'drop':
      return dropColumn(table, requireColumn(table, change.name));
    case 'rename':
      checkName('column', change.newName);
      return withColumnNamed(table, requireColumn(table, change.name), change.newName);
    case 'rename table':
      return { ...table, name: change.newName };
    case 'set':
      return withProperties(table, change.properties);
  }
}

/** Whether rows that are sorted for one definition are for the other. Text is not in the order of what it was made from. */
function keepsOrder(before: TableDefinition, after: TableDefinition): boolean {
  const orderOf = ({ keyColumns, columns }: TableDefinition): string[] =>
    keyColumns
      .map((name) => findColumn(columns, name))
      .map((column) => `${column?.fieldId} ${column?.type.kind === 'STRING'}`);
  const old = orderOf(before);
  return orderOf(after).every((term, place) => term === old[place]);
}

/** The result passes the checks of CREATE TABLE. */
export function altered(
  table: Table,
  changes: readonly TableChange[],
  context: ExpressionContext,
): { name: string; definition: TableDefinition } {
  const edition = (table.edition ?? 0) + 1;
  const result = changes.reduce<Table>((current, change) => apply(current, change, context), { ...table, edition });
  const hidden = table.columns.find((column) => column.hidden && !findColumn(result.columns, column.name)?.hidden);
  if (hidden) throw invalid(`The hidden column '${hidden.name}' cannot be changed`);
  checkGenerationsKept(table, result);
  const clauses = { ...result, properties: Object.entries(result.properties) };
  const definition = defineTable(result.columns, clauses, result.lastFieldId);
  const sortedSince = keepsOrder(table, definition) ? table.sortedSince : edition;
  return { name: result.name, definition: { ...definition, edition, sortedSince } };
}
