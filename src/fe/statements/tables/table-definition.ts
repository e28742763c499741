/** Checks what CREATE TABLE says, and turns it into what the catalog stores. */
import { isIP } from 'node:net';
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { MAX_SELECT_COLUMNS } from '../../../common/limits.ts';
import {
  descendantsOf,
  fieldNames,
  isNested,
  isPacked,
  membersText,
  memberTypes,
  nestedType,
  simpleType,
  type Type,
  typeName,
} from '../../../common/types.ts';
import { findColumn, holdsJson, type TableColumn, type TableDefinition } from '../../catalog/table.ts';
import type { ColumnType } from '../../sql/ast.ts';
import { checkName } from '../../sql/names.ts';
import { refuse } from '../../sql/refuse.ts';
import { addressType } from '../../sql/typing/addresses.ts';
import { timeOfDay } from '../../sql/typing/calendar.ts';
import { namesJson, resolveType } from '../../sql/typing/column-type.ts';
import { MAX_FRACTION_DIGITS } from '../../sql/typing/kinds.ts';
import { valueFromText } from '../../sql/typing/text-value.ts';
import { checkComputedColumns } from '../../write/generated-columns.ts';
import { checkPartitioning, checkRetention, type WrittenPartitioning } from '../partitions/definition.ts';
import { withKeyRules } from './key-definition.ts';
import { checkTableProperties } from './table-properties.ts';

export interface ColumnDefinition
  extends Pick<TableColumn, 'aggregation' | 'autoIncrement' | 'generated' | 'stampsUpdates'> {
  name: string;
  type: ColumnType;
  nullable: boolean;
  isKey?: boolean;
  default?: TableColumn['default'] | { kind: 'null' };
  comment: string;
}

export interface TableClauses extends Pick<TableDefinition, 'key' | 'distribution' | 'comment'> {
  partitioning?: WrittenPartitioning;
  keyColumns?: string[];
  properties: [string, string][];
}

const MAX_TEXT_BYTES: Readonly<Record<string, number>> = { CHAR: 255, VARCHAR: 1_048_576 };

/** How SHOW prints a type that has no declared length. */
export function declaredTypeOf(type: Type): string {
  const names: Partial<Record<Type['kind'], string>> = { STRING: 'text', BINARY: 'varbinary' };
  if (isNested(type)) return type.kind.toLowerCase() + membersText(type, declaredTypeOf);
  return names[type.kind] ?? typeName(type).toLowerCase();
}

function storedType(column: string, written: ColumnType): Pick<TableColumn, 'type' | 'declaredType' | 'maxBytes'> {
  const type = resolveType(written);
  if (written.unsigned || [type, ...descendantsOf(type)].some(({ kind }) => kind === 'TIME')) {
    const name = written.unsigned ? `${written.name} UNSIGNED` : 'TIME';
    throw new BulkheadError('NOT_SUPPORTED', `Column '${column}': storing the type ${name} is not supported`);
  }
  if (namesJson(written)) return { type, declaredType: written.name === 'VARIANT' ? 'variant' : 'json' };
  if (addressType(written.name)) return { type, declaredType: written.name.toLowerCase() };
  const most = MAX_TEXT_BYTES[written.name];
  const [maxBytes] = written.args;
  if (most === undefined || maxBytes === undefined) return { type, declaredType: declaredTypeOf(type) };
  if (maxBytes < 1 || maxBytes > most) throw invalid(`Column '${column}': a ${written.name} holds 1 to ${most} bytes`);
  return { type, declaredType: `${written.name.toLowerCase()}(${maxBytes})`, maxBytes };
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** As a load would, which is stricter than a CAST. */
function takesText({ type, declaredType, maxBytes = Number.POSITIVE_INFINITY }: TableColumn, text: string): boolean {
  if (valueFromText(text, type) === null || Buffer.byteLength(text) > maxBytes) return false;
  if (addressType(declaredType)) return declaredType === `ipv${isIP(text)}` && !text.includes('%');
  if (type.kind === 'BOOLEAN') return /^(?:0|1|true|false)$/i.test(text);

  if (type.kind === 'DATE')
    return timeOfDay(valueFromText(text, { ...type, kind: 'DATETIME', scale: MAX_FRACTION_DIGITS }) as bigint) === 0n;
  return !holdsJson({ declaredType }) || isJson(text);
}

function defaultFits(given: NonNullable<ColumnDefinition['default']>, column: TableColumn): boolean {
  if (given.kind === 'null') return column.nullable;
  if (given.kind !== 'text') return column.type.kind === (given.kind === 'current_date' ? 'DATE' : 'DATETIME');
  return takesText(column, given.text);
}

export function defineColumn(written: ColumnDefinition, fieldId: number): TableColumn {
  const { name, nullable, comment, default: given } = written;
  checkName('column', name);
  const column: TableColumn = { name, fieldId, nullable, comment, ...storedType(name, written.type) };
  if (written.aggregation) column.aggregation = written.aggregation;
  if (written.generated) column.generated = written.generated;
  if (written.stampsUpdates) column.stampsUpdates = true;
  if (written.autoIncrement !== undefined) {
    if (!takesText(column, written.autoIncrement)) throw invalid(`AUTO_INCREMENT starts beyond the type of '${name}'`);
    Object.assign(column, { autoIncrement: written.autoIncrement, nullable: false });
  }
  if (given && !defaultFits(given, column)) {
    throw new BulkheadError('BAD_VALUE', `Invalid default value for '${name}', a ${column.declaredType}`);
  }
  return given && given.kind !== 'null' ? { ...column, default: given } : column;
}

function checkDistinct(names: readonly string[]): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(name.toLowerCase())) throw new BulkheadError('DUPLICATE_COLUMN', `Duplicate column name '${name}'`);
    seen.add(name.toLowerCase());
  }
}

function columnsNamed(columns: TableColumn[], names: readonly string[], clause: string): TableColumn[] {
  checkDistinct(names);
  return names.map((name) => {
    const column = findColumn(columns, name);
    if (!column) throw new BulkheadError('UNKNOWN_COLUMN', `Unknown column '${name}' in ${clause}`);
    if (isPacked(column.type))
      throw invalid(`Column '${name}' cannot be in ${clause}, as it is ${column.declaredType}`);
    return column;
  });
}

export function defineTable(
  columns: TableColumn[],
  clauses: TableClauses,
  lastFieldId = columns.length,
): TableDefinition {
  if (columns.length === 0) throw invalid('A table must have at least one column');
  if (columns.length > MAX_SELECT_COLUMNS) {
    throw new BulkheadError('LIMIT_EXCEEDED', `A table has at most ${MAX_SELECT_COLUMNS} columns`);
  }
  checkDistinct(columns.map(({ name }) => name));
  const spelled = (names: readonly string[], clause: string): string[] =>
    columnsNamed(columns, names, clause).map(({ name }) => name);
  const { keyColumns = [], partitioning, distribution, properties, comment } = clauses;
  const key = clauses.key && { ...clauses.key, columns: spelled(clauses.key.columns, `${clauses.key.model} KEY`) };
  const order = spelled(keyColumns, key ? 'ORDER BY' : 'DUPLICATE KEY');
  const partitionColumns = columnsNamed(columns, partitioning?.columns.map(({ name }) => name) ?? [], 'PARTITION BY');
  const definition = withKeyRules({
    columns,
    lastFieldId,
    key,
    keyColumns: key && order.length === 0 ? key.columns : order,
    partitioning: partitioning && checkPartitioning(partitioning, partitionColumns),
    distribution: distribution && { ...distribution, columns: spelled(distribution.columns, 'DISTRIBUTED BY') },
    properties: checkTableProperties(properties),
    comment,
  });
  const address = partitionColumns.find(({ declaredType }) => addressType(declaredType));
  if (address) refuse(`Partitioning by ${address.declaredType}`);
  checkComputedColumns(definition);
  checkRetention(definition);
  return definition;
}

function withoutNullTypes(type: Type): Type {
  if (type.kind === 'NULL') return simpleType('STRING');
  return isNested(type) ? nestedType(type.kind, memberTypes(type).map(withoutNullTypes), fieldNames(type)) : type;
}

/** A column that holds a query's result. */
export function resultColumn(given: Type, name: string, index: number): TableColumn {
  const type = withoutNullTypes(given);
  return { name, fieldId: index + 1, type, nullable: true, declaredType: declaredTypeOf(type), comment: '' };
}
