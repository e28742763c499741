import { matchesLike } from '../../common/like.ts';
import type { Expression } from '../sql/ast.ts';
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

/** A moment as SHOW statements print it, in the session's time zone. */
export function showTime({ variables }: StatementContext, ms: number | undefined): string | null {
  if (ms === undefined) return null;
  const zone = variables.get('time_zone');
  const [, sign, hours, minutes] = /^([+-])(\d+):(\d+)$/.exec(zone) ?? [];
  // Intl takes no offsets before Node 22. Swedish happens to write times as SQL does.
  const offsetMs = sign ? Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000 : 0;
  return new Date(ms + offsetMs).toLocaleString('sv-SE', { timeZone: sign ? 'UTC' : zone });
}
