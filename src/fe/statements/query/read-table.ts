import { BulkheadError } from '../../../common/errors.ts';
import { OneMoment } from '../../catalog/one-moment.ts';
import type { Snapshot } from '../../catalog/snapshots.ts';
import type { Table, ViewDefinition } from '../../catalog/table.ts';
import type { BindContext, ResolvedTable } from '../../sql/bind-context.ts';
import type { TableSource } from '../../sql/table-source.ts';
import { Access } from '../../state/access/access.ts';
import type { StatementContext } from '../context.ts';
import { maySeeDefinition, requireDefinition } from '../views/show-create-view.ts';
import { isBuiltIn, readBuiltIn } from './read-built-in.ts';

function requireForDefiner({ services }: StatementContext, definerId: number, database: string, name: string): void {
  const definer = services.directory.current.accounts.get(definerId);
  if (definer && new Access(definer).has('SELECT', database, name)) return;
  const problem = definer ? 'may no longer read its tables' : 'has been dropped';
  throw new BulkheadError(
    'TABLE_DENIED',
    `The user who created a view in this query ${problem}; create the view again`,
  );
}

export function resolvedView(table: Table, view: ViewDefinition): ResolvedTable {
  const columns = table.columns.map(({ name }, i) => ({ name, nameInQuery: view.queryColumns[i] as string }));
  const { sql, database, definerId, edition = 1, tableColumns } = view;
  return { kind: 'view', sql, database, definerId, columns, edition, tableColumns };
}

/** Gives the rows that one try of the statement sees: the latest, or those of its transaction. */
export function snapshotReader({ session, services }: StatementContext): (table: Table) => Promise<Snapshot> {
  const { transaction } = session;
  return transaction
    ? (table) => transaction.read(table)
    : new OneMoment(services.catalog, services.timeline).snapshotOf;
}

/** Finds what a query's table names stand for. A statement sees all tables at one moment, through any number of views. */
export function tableReader(
  context: StatementContext,
  { revealsViews = false, snapshotOf = snapshotReader(context) } = {},
): BindContext['table'] {
  const snapshots = new Map<number, TableSource>();
  return async (database, name, definerId) => {
    if (isBuiltIn(database, name, definerId, context)) return readBuiltIn(database, name, context);
    if (definerId === undefined) context.access.require('SELECT', database, name);
    else requireForDefiner(context, definerId, database, name);
    const table = context.services.databases.tableOrView(database, name);
    const { view } = table;
    if (view) {
      if (revealsViews) requireDefinition(context, table);
      context.activity.hidesPlan ||= !maySeeDefinition(context, table);
      return resolvedView(table, view);
    }
    context.activity.databases.add(table.database);
    const source = snapshots.get(table.id) ?? (await snapshotOf(table));
    snapshots.set(table.id, source);
    return { kind: 'stored', source };
  };
}
