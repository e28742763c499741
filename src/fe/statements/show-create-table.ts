import type { Table, TableColumn } from '../catalog/table.ts';
import { quoteName, quoteText } from './names.ts';

const nameList = (names: readonly string[]): string => `(${names.map(quoteName).join(', ')})`;

/** As the Default column of DESCRIBE shows it. */
export function defaultText({ default: given }: TableColumn): string | null {
  if (!given) return null;
  return given.kind === 'text' ? given.text : given.kind.toUpperCase();
}

function columnSql(column: TableColumn): string {
  const parts = [quoteName(column.name), column.declaredType, column.nullable ? 'NULL' : 'NOT NULL'];
  const given = defaultText(column);
  if (given !== null) parts.push('DEFAULT', column.default?.kind === 'text' ? quoteText(given) : given);
  if (column.comment) parts.push('COMMENT', quoteText(column.comment));
  return `  ${parts.join(' ')}`;
}

/** A statement that makes the same table again. One column a line, as SQLAlchemy's reflection expects. */
export function createTableSql(table: Table): string {
  const { partitioning, distribution } = table;
  const lines = [`CREATE TABLE ${quoteName(table.name)} (`, table.columns.map(columnSql).join(',\n'), ') ENGINE=OLAP'];
  if (table.keyColumns.length > 0) lines.push(`DUPLICATE KEY${nameList(table.keyColumns)}`);
  if (table.comment) lines.push(`COMMENT ${quoteText(table.comment)}`);
  if (partitioning) {
    const terms = partitioning.columns.map(({ name, unit }) =>
      unit ? `date_trunc(${quoteName(name)}, '${unit}')` : quoteName(name),
    );
    lines.push(`AUTO PARTITION BY ${partitioning.method} (${terms.join(', ')}) ()`);
  }
  if (distribution) {
    const method = distribution.columns.length > 0 ? `HASH${nameList(distribution.columns)}` : 'RANDOM';
    lines.push(`DISTRIBUTED BY ${method} BUCKETS ${distribution.buckets ?? 'AUTO'}`);
  }
  const properties = Object.entries(table.properties).map((pair) =>
    pair.map((text) => quoteText(text, '"')).join(' = '),
  );
  if (properties.length > 0) lines.push('PROPERTIES (', properties.join(',\n'), ')');
  return lines.join('\n');
}
