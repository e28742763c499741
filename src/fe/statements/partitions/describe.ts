/** Partitions as SQL spells them. */
import type { Layout, NewPartition } from '../../catalog/partitions/layout.ts';
import type { Edge, KeyRange } from '../../catalog/partitions/ranges.ts';
import { type Scheme, schemeOf } from '../../catalog/partitions/scheme.ts';
import type { Partitioning, Table, TableColumn } from '../../catalog/table.ts';
import { quoteName, quoteText } from '../../sql/names.ts';
import { formatValue } from '../../sql/typing/literals.ts';

/** One text for each value that the edge has, and MAXVALUE where it is above all that the next column has. */
export function edgeTexts({ values, after }: Edge, { columns }: Scheme, quote: (text: string) => string): string[] {
  const texts = values.map((value, place) =>
    value === null ? 'NULL' : quote(formatValue(value, (columns[place] as TableColumn).type)),
  );
  return after && values.length < columns.length ? [...texts, 'MAXVALUE'] : texts;
}

/** What follows VALUES. */
export function valuesSql({ ranges }: NewPartition, scheme: Scheme): string {
  const key = (edge: Edge): string => `(${edgeTexts(edge, scheme, (text) => quoteText(text)).join(', ')})`;
  const { from, to } = ranges[0] as KeyRange;
  const isPoint = to.after && to.values.length === scheme.columns.length;
  if (isPoint) return `IN (${ranges.map((range) => key(range.from)).join(', ')})`;
  return from.values.length === 0 ? `LESS THAN ${key(to)}` : `[${key(from)}, ${key(to)})`;
}

export function termsSql({ columns, automatic }: Partitioning): string {
  const terms = columns.map(({ name, unit, count }) => {
    if (!unit) return quoteName(name);
    if (count) return `time_slice(${quoteName(name)}, INTERVAL ${count} ${unit})`;
    return automatic === 'EXPRESSION'
      ? `date_trunc('${unit}', ${quoteName(name)})`
      : `date_trunc(${quoteName(name)}, '${unit}')`;
  });
  return terms.join(', ');
}

/** The partitions that loads have made are left for loads to make again. */
export function partitionClauseSql(table: Table, partitioning: Partitioning, layout: Layout): string {
  const { method, automatic, columns } = partitioning;
  const list = layout.regular.partitions
    .filter(({ kind }) => kind === 'listed')
    .map((partition) => `PARTITION ${quoteName(partition.name)} VALUES ${valuesSql(partition, schemeOf(table))}`)
    .join(', ');
  const terms = termsSql(partitioning);
  if (automatic !== 'EXPRESSION') return `${automatic ? 'AUTO ' : ''}PARTITION BY ${method} (${terms}) (${list})`;
  return `PARTITION BY ${columns.length === 1 && columns[0]?.unit ? terms : `(${terms})`}${list && ` (${list})`}`;
}
