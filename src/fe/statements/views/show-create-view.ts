import { wrongKind } from '../../catalog/databases.ts';
import type { Table } from '../../catalog/table.ts';
import { quoteName, quoteText } from '../../sql/names.ts';
import { spelledFor } from '../../sql/sql-mode.ts';
import type { StatementContext } from '../context.ts';
import { listing, type StatementResult } from '../result.ts';

/** The query names tables, and holds values, that a mere reader of the view is not meant to see. */
export function maySeeDefinition({ access }: StatementContext, { database, name, view, materialized }: Table): boolean {
  return (view ?? materialized)?.definerId === access.account.id || access.has('SHOW_VIEW', database, name);
}

export function requireDefinition(context: StatementContext, view: Table): void {
  if (!maySeeDefinition(context, view)) context.access.require('SHOW_VIEW', view.database, view.name);
}

const commentSql = (comment: string): string => (comment ? ` COMMENT ${quoteText(comment)}` : '');

export function showCreateView(context: StatementContext, table: Table): StatementResult {
  const { database, name, view } = table;
  if (!view) throw wrongKind(database, name, 'VIEW');
  requireDefinition(context, table);
  const columns = table.columns.map((column) => quoteName(column.name) + commentSql(column.comment)).join(', ');
  // SQLAlchemy recognises a view only with a clause between CREATE and VIEW.
  const sql = `CREATE SQL SECURITY DEFINER VIEW ${quoteName(name)} (${columns})${commentSql(table.comment)} AS ${spelledFor(context.variables.get('sql_mode'), view.sql)}`;
  return listing(
    ['View', 'Create View', 'character_set_client', 'collation_connection'],
    [[name, sql, 'utf8mb4', 'utf8mb4_bin']],
  );
}
