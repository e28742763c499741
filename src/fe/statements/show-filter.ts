import { BulkheadError } from '../../common/errors.ts';
import { matchesLike } from '../../common/like.ts';
import type { Expression } from '../sql/ast.ts';
import { formatDateTime } from '../sql/typing/calendar.ts';
import { timeZoneNamed, wallClock } from '../sql/typing/time-zone.ts';
import type { StatementContext } from './context.ts';
import { rowsWhere } from './evaluate.ts';
import { type Cell, listing, type ResultColumn, type StatementResult } from './result.ts';

/** What the grammar's ShowFilter gives. LIKE applies to the first column, and ignores case. */
export type ShowFilter = { like: string } | { where: Expression } | null;

export async function filteredListing(
  context: StatementContext,
  filter: ShowFilter,
  columns: readonly (string | ResultColumn)[],
  rows: readonly (readonly Cell[])[],
): Promise<StatementResult> {
  if (filter === null) return listing(columns, rows);
  if ('like' in filter) {
    const pattern = filter.like.toLowerCase();
    const matching = rows.filter(([name]) => matchesLike(String(name).toLowerCase(), pattern));
    return listing(columns, matching);
  }
  const names = columns.map((column) => (typeof column === 'string' ? column : column.name));
  return listing(columns, await rowsWhere(context, names, rows, filter.where));
}

/** The ORDER BY, LIMIT and OFFSET of a SHOW statement that lists jobs. */
export interface Paging {
  orderBy: { column: string; descending: boolean }[];
  limit: number | null;
  offset: number;
}

/** `given` are oldest first. */
export function pageOf(
  names: string[],
  given: Cell[][],
  { orderBy, limit, offset }: Paging,
  subject: string,
): Cell[][] {
  // Times are shown to the second, so ties go the way of the first key.
  const rows = orderBy[0]?.descending ? given.toReversed() : [...given];
  for (const { column, descending } of orderBy.toReversed()) {
    const at = names.findIndex((name) => name.toLowerCase() === column.toLowerCase());
    if (at < 0) throw new BulkheadError('UNKNOWN_COLUMN', `Unknown column '${column}' in ${subject}`);
    const order = (left: Cell = '', right: Cell = ''): number =>
      Number((left ?? '') > (right ?? '')) - Number((left ?? '') < (right ?? ''));
    rows.sort((left, right) => order(left[at], right[at]) * (descending ? -1 : 1));
  }
  return rows.slice(offset, limit === null ? undefined : offset + limit);
}

/** A moment as SHOW statements print it, in the session's time zone. */
export function showTime({ variables }: StatementContext, ms: number | null | undefined): string | null {
  if (ms === undefined || ms === null) return null;
  return formatDateTime(
    wallClock(timeZoneNamed(variables.get('time_zone')), BigInt(Math.floor(ms / 1000)) * 1_000_000n),
    0,
  );
}
