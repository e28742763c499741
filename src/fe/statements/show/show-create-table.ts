import type { Layout } from '../../catalog/partitions/layout.ts';
import type { Table, TableColumn } from '../../catalog/table.ts';
import { visibleColumns } from '../../catalog/table-key.ts';
import { quoteName, quoteText } from '../../sql/names.ts';
import { partitionClauseSql } from '../partitions/describe.ts';

const nameList = (names: readonly string[]): string => `(${names.map(quoteName).join(', ')})`;

/** As the Default column of DESCRIBE shows it. */
export function defaultText({ default: given }: TableColumn): string | null {
  if (!given) return null;
  return given.kind === 'text' ? given.text : given.kind.toUpperCase();
}

function columnSql(column: TableColumn): string {
  const parts = [quoteName(column.name), column.declaredType];
  if (column.aggregation) parts.push(column.aggregation);
  if (column.generated) parts.push('GENERATED ALWAYS AS', `(${column.generated})`);
  parts.push(column.nullable ? 'NULL' : 'NOT NULL');
  const start = column.autoIncrement;
  if (start !== undefined) parts.push(start === '1' ? 'AUTO_INCREMENT' : `AUTO_INCREMENT(${start})`);
  const given = defaultText(column);
  if (given !== null) parts.push('DEFAULT', column.default?.kind === 'text' ? quoteText(given) : given);
  if (column.stampsUpdates) parts.push('ON UPDATE CURRENT_TIMESTAMP');
  if (column.comment) parts.push('COMMENT', quoteText(column.comment));
  return `  ${parts.join(' ')}`;
}

/** A statement that makes the same table again. A line for each column and one for the rest, as SQLAlchemy's reflection expects. */
export function createTableSql(table: Table, layout: Layout): string {
  const { key, keyColumns, partitioning, distribution } = table;
  const clauses = ['ENGINE=OLAP'];
  if (keyColumns.length > 0) clauses.push(`${key?.model ?? 'DUPLICATE'} KEY${nameList(key?.columns ?? keyColumns)}`);
  if (table.comment) clauses.push(`COMMENT ${quoteText(table.comment)}`);
  if (partitioning) clauses.push(partitionClauseSql(table, partitioning, layout));
  if (distribution) {
    const method = distribution.columns.length > 0 ? `HASH${nameList(distribution.columns)}` : 'RANDOM';
    clauses.push(`DISTRIBUTED BY ${method} BUCKETS ${distribution.buckets ?? 'AUTO'}`);
  }
  if (key && nameList(key.columns) !== nameList(keyColumns)) clauses.push(`ORDER BY ${nameList(keyColumns)}`);
  const properties = Object.entries(table.properties).map((pair) =>
    pair.map((text) => quoteText(text, '"')).join(' = '),
  );
  if (properties.length > 0) clauses.push(`PROPERTIES (${properties.join(', ')})`);
  return `CREATE TABLE ${quoteName(table.name)} (\n${visibleColumns(table).map(columnSql).join(',\n')}\n) ${clauses.join(' ')}`;
}
