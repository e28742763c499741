/** What a table's PARTITION BY says about the partitions that loads make. */
import type { Value } from '../../../common/types.ts';
import { memoize } from '../../planner/memoize.ts';
import type { DataFile } from '../../sql/table-source.ts';
import { FIRST_MICROS, LAST_MICROS } from '../../sql/typing/calendar.ts';
import { hasDate, larger } from '../../sql/typing/kinds.ts';
import { findColumn, type Partitioning, type TableColumn, type TableDefinition } from '../table.ts';
import { type Cut, cutOf, fromMicros, pieceOf } from './cuts.ts';
import { before, HIGHEST, type KeyRange, LOWEST, pointAt } from './ranges.ts';

export type Partitioned = Pick<TableDefinition, 'columns' | 'partitioning' | 'properties'>;

export interface Scheme extends Pick<Partitioning, 'method' | 'automatic'> {
  columns: (TableColumn & { cut?: Cut; unit?: string })[];
  /** RANGE of one DATE or DATETIME: a load makes a period. In any other scheme it makes a single key. */
  isByTime: boolean;
  /** Whether a key holds the start of a period in place of a column's own value. */
  truncates: boolean;
}

/** Of two definitions of one table: the partitions of one mean nothing under the other. */
export function isRepartitioned({ partitioning: one }: Partitioned, { partitioning: other }: Partitioned): boolean {
  return !one !== !other || one?.since !== other?.since;
}

export function isByTime(method: Partitioning['method'], columns: readonly TableColumn[]): boolean {
  return method === 'RANGE' && columns.length === 1 && columns.every(({ type }) => hasDate(type));
}

/** For loads that make partitions: a DATETIME with no unit is cut by day, and a key with a unit is listed. */
export function withDayUnits(partitioning: Partitioning, all: readonly TableColumn[]): Partitioning {
  const found = partitioning.columns.map(({ name }) => findColumn(all, name) as TableColumn);
  if (isByTime(partitioning.method, found)) return partitioning;
  const columns = partitioning.columns.map((term, place) =>
    found[place]?.type.kind === 'DATETIME' ? { ...term, unit: term.unit ?? 'day' } : term,
  );
  return { ...partitioning, columns, method: columns.some(({ unit }) => unit) ? 'LIST' : partitioning.method };
}

/** A table that is not partitioned has no columns here. */
export const schemeOf = memoize(({ columns: all, partitioning }: Partitioned): Scheme => {
  const { method = 'RANGE', automatic, columns: terms = [] } = partitioning ?? {};
  const found = terms.map(({ name }) => findColumn(all, name) as TableColumn);
  const byTime = isByTime(method, found);
  const columns = terms.map(({ unit = byTime ? 'day' : undefined, count = 1 }, place) => {
    const column = found[place] as TableColumn;
    return { ...column, unit, cut: unit ? cutOf(unit, count, column.type) : undefined };
  });
  return { method, automatic, columns, isByTime: byTime, truncates: !byTime && columns.some(({ cut }) => cut) };
});

/** From `start` to `end`, as far as the calendar goes. */
export function periodRange([start, end]: [bigint, bigint], { type }: TableColumn): KeyRange {
  const from = before(larger(start, fromMicros(FIRST_MICROS, type)));
  return { from, to: end > fromMicros(LAST_MICROS, type) ? HIGHEST : before(end) };
}

/** The key of a row with these values in its partition columns. */
export function keyOf({ columns, truncates }: Scheme, values: Value[]): Value[] {
  if (!truncates) return values;
  return columns.map((column, place) => {
    const value = values[place] ?? null;
    if (!column.cut || value === null) return value;
    return periodRange(pieceOf(value as bigint, column.cut, column.type), column).from.values[0] as bigint;
  });
}

/** The partition that a load makes for a key, if no other is in the way. */
export function cellOf({ columns: [column], isByTime: byTime }: Scheme, key: Value[]): KeyRange {
  if (!byTime || !column?.cut || key[0] === null) return pointAt(key);
  return periodRange(pieceOf(key[0] as bigint, column.cut, column.type), column);
}

/** For each row group, a range that holds all its keys, as far as its bounds tell. */
export function extentOf(scheme: Scheme, { rowGroups }: Pick<DataFile, 'rowGroups'>): KeyRange[] {
  return rowGroups.map(({ stats, rowCount }) => {
    const [least, greatest]: [Value[], Value[]] = [[], []];
    for (const { fieldId } of scheme.columns) {
      const { min = null, max = null, nullCount = 0 } = stats[fieldId] ?? {};
      if (nullCount < rowCount && (min === null || max === null)) return { from: LOWEST, to: HIGHEST };
      least.push(nullCount > 0 ? null : min);
      greatest.push(nullCount < rowCount ? max : null);
    }
    return { from: before(...keyOf(scheme, least)), to: { values: keyOf(scheme, greatest), after: true } };
  });
}
