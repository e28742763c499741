/** Checks what CREATE TABLE says about keys, aggregated columns, sequences and AUTO_INCREMENT. */
import { invalid } from '../../../common/errors.ts';
import { simpleType, type Type } from '../../../common/types.ts';
import { findColumn, holdsJson, type TableColumn, type TableDefinition } from '../../catalog/table.ts';
import {
  HIDDEN_SEQUENCE,
  keyColumnsOf,
  replacesRows,
  SEQUENCE_COLUMN_PROPERTY,
  SEQUENCE_TYPE_PROPERTY,
  sequenceOf,
} from '../../catalog/table-key.ts';
import { refuse } from '../../sql/refuse.ts';
import { hasDate, isExact, isFloating, isInteger, MAX_FRACTION_DIGITS } from '../../sql/typing/kinds.ts';
import { AGGREGATIONS } from '../../write/keys/aggregations.ts';

function checkKey(table: TableDefinition): void {
  const keys = keyColumnsOf(table);
  for (const { name, type, declaredType } of keys) {
    if (isFloating(type) || holdsJson({ declaredType })) {
      throw invalid(`Column '${name}' cannot be in the key, as equal values of ${declaredType} can differ in form`);
    }
  }
  const outside = table.key && table.partitioning?.columns.find(({ name }) => !findColumn(keys, name));
  if (outside) throw invalid(`The partition column '${outside.name}' must be in the ${table.key?.model} KEY`);
}

function checkAggregations(table: TableDefinition): void {
  const keys = keyColumnsOf(table);
  for (const column of table.columns) {
    const { name, aggregation, declaredType } = column;
    const needsOne = table.key?.model === 'AGGREGATE' && !keys.includes(column);
    if (aggregation === undefined) {
      if (!needsOne) continue;
      throw invalid(
        `Column '${name}' is not in the AGGREGATE KEY, so it needs ${Object.keys(AGGREGATIONS).join(', ')}`,
      );
    }
    const known = AGGREGATIONS[aggregation] ?? refuse(aggregation);
    if (!needsOne) throw invalid(`Column '${name}': ${aggregation} is for the columns outside an AGGREGATE KEY`);
    if (!known.takes(column)) throw invalid(`Column '${name}': ${aggregation} does not take ${declaredType}`);
  }
}

function checkAutoIncrement(table: TableDefinition): void {
  const [column, other] = table.columns.filter(({ autoIncrement }) => autoIncrement !== undefined);
  if (!column) return;
  if (other) throw invalid('A table has at most one AUTO_INCREMENT column');
  if (table.key?.model === 'AGGREGATE') throw invalid('An AGGREGATE KEY table cannot have an AUTO_INCREMENT column');
  if (!['INT', 'BIGINT'].includes(column.type.kind) || column.default || column === sequenceOf(table)) {
    throw invalid(
      `The AUTO_INCREMENT column '${column.name}' must be an INT or BIGINT with no DEFAULT, and no sequence`,
    );
  }
}

/** Rows are ordered by values of such a type. */
function isSequenceType(type: Type): boolean {
  return (isExact(type) && type.kind !== 'BOOLEAN') || hasDate(type);
}

function hiddenSequence(written: string, fieldId: number): TableColumn {
  const [, name = '', digits = '0'] =
    /^\s*(tinyint|smallint|int|bigint|largeint|date|datetime)(?:eger|v2)?\s*(?:\((\d+)\))?\s*$/i.exec(written) ?? [];
  const plain = name === '' ? undefined : simpleType(name.toUpperCase() as 'INT');
  if (!plain || (!isInteger(plain) && Number(digits) > MAX_FRACTION_DIGITS)) {
    throw invalid(`'${SEQUENCE_TYPE_PROPERTY}' cannot be '${written}': expected an integer type, DATE or DATETIME`);
  }
  const type = plain.kind === 'DATETIME' ? { ...plain, scale: Number(digits) } : plain;
  const declaredType = name.toLowerCase();
  return { name: HIDDEN_SEQUENCE, fieldId, type, declaredType, nullable: true, comment: '', hidden: true };
}

function withSequence(table: TableDefinition): TableDefinition {
  const { [SEQUENCE_COLUMN_PROPERTY]: name, [SEQUENCE_TYPE_PROPERTY]: type } = table.properties;
  if (name === undefined && type === undefined) return table;
  if (!replacesRows(table)) throw invalid('Only a UNIQUE KEY or PRIMARY KEY table can have a sequence');
  if (name !== undefined && type !== undefined) {
    throw invalid(`Give one of '${SEQUENCE_COLUMN_PROPERTY}' and '${SEQUENCE_TYPE_PROPERTY}'`);
  }
  const column = sequenceOf(table);
  if (type !== undefined) {
    if (column?.hidden) return table;
    if (column) throw invalid(`The name '${column.name}' is reserved`);
    const lastFieldId = table.lastFieldId + 1;
    return { ...table, lastFieldId, columns: [...table.columns, hiddenSequence(type, lastFieldId)] };
  }
  if (column && isSequenceType(column.type) && !keyColumnsOf(table).includes(column)) return table;
  throw invalid(`The sequence '${name}' must be a column outside the key, of an integer, DECIMAL or date type`);
}

/** Completes a definition whose names have been checked. */
export function withKeyRules(given: TableDefinition): TableDefinition {
  const required = given.key?.model === 'PRIMARY' ? keyColumnsOf(given) : [];
  const columns = given.columns.map((column) =>
    column.nullable && required.includes(column) ? { ...column, nullable: false } : column,
  );
  const table = withSequence({ ...given, columns });
  checkKey(table);
  checkAggregations(table);
  checkAutoIncrement(table);
  return table;
}
