import { BulkheadError } from '../../../common/errors.ts';
import { after, type Soon } from '../../../common/soon.ts';
import { OneMoment } from '../../catalog/one-moment.ts';
import type { Snapshot } from '../../catalog/snapshots.ts';
import type { Table, ViewDefinition } from '../../catalog/table.ts';
import { type BindContext, type ResolvedTable, tableKey } from '../../sql/bind-context.ts';
import { isOutside, shownDatabase } from '../../sql/catalog-names.ts';
import type { Guard } from '../../sql/guard.ts';
import type { TableSource } from '../../sql/table-source.ts';
import { type Access, accessOfAccount } from '../../state/access/access.ts';
import type { StatementContext } from '../context.ts';
import { maySeeDefinition, requireDefinition } from '../views/show-create-view.ts';
import { guardOf } from './guard.ts';
import { isBuiltIn, readBuiltIn } from './read-built-in.ts';

function definerDenied(problem: string): BulkheadError {
  return new BulkheadError(
    'TABLE_DENIED',
    `The user who created a view in this query ${problem}; create the view again`,
  );
}

function accessOfDefiner({ services, access }: StatementContext, definerId: number): Access {
  if (definerId === access.account.id) return access;
  const definer = services.directory.current.accounts.get(definerId);
  if (!definer) throw definerDenied('has been dropped');
  if (definer.suspension) {
    const { code, reason } = definer.suspension;
    const message = `The user who created a view in this query is suspended: ${reason}`;
    throw new BulkheadError(code === 'ACCESS_DENIED' ? 'TABLE_DENIED' : code, message);
  }
  return accessOfAccount(definer);
}

function requireForDefiner(context: StatementContext, definerId: number, database: string, name: string): void {
  if (!accessOfDefiner(context, definerId).canRead(database, name))
    throw definerDenied('may no longer read its tables');
}

/** A table that hides nothing is left as it is, so that kept plans compare it quickly. */
export function withGuard<Found extends ResolvedTable>(
  found: Found,
  guard: Guard | undefined,
  { activity, access }: StatementContext,
): Found {
  if (!guard) return found;
  activity.isRestricted ||= guard.restrictions.length > 0 && !access.isAdmin;
  return Object.assign(found, { guard });
}

export function resolvedView(table: Table, view: ViewDefinition): ResolvedTable {
  const columns = table.columns.map(({ name }, i) => ({ name, nameInQuery: view.queryColumns[i] as string }));
  const { sql, database, definerId, edition = 1, tableColumns } = view;
  return { kind: 'view', sql, database, definerId, columns, edition, tableColumns };
}

/** Gives the rows that one try of the statement sees: the latest, or those of its transaction. */
export function snapshotReader({ session, services }: StatementContext): (table: Table) => Soon<Snapshot> {
  const { transaction } = session;
  return transaction
    ? (table) => transaction.read(table)
    : new OneMoment(services.catalog, services.timeline).snapshotOf;
}

/**
 * Finds what a query's table names stand for. A statement sees all tables at one moment, through any number of views.
 * Without `hasReader`, only the policies of the views' definers apply.
 */
export function tableReader(
  context: StatementContext,
  { revealsViews = false, hasReader = true, snapshotOf = snapshotReader(context) } = {},
): BindContext['table'] {
  const snapshots = new Map<number | string, TableSource>();
  const remember = (key: number | string, read: () => Soon<TableSource>, guard?: Guard): Soon<ResolvedTable> =>
    after(snapshots.get(key) ?? read(), (source) => {
      snapshots.set(key, source);
      return withGuard({ kind: 'stored', source }, guard, context);
    });
  return (database, name, definerId, outerDefinerIds) => {
    if (isBuiltIn(database, name, definerId, context)) return readBuiltIn(database, name, context);
    if (definerId === undefined) context.access.requireReading(database, name);
    else requireForDefiner(context, definerId, database, name);
    if (isOutside(database)) {
      context.activity.databases.add(shownDatabase(database));
      return remember(tableKey(database, name), () => context.services.lake.source(database, name, {}, context));
    }
    const table = context.services.databases.tableOrView(database, name);
    const definerIds = definerId === undefined ? undefined : [...(outerDefinerIds ?? []), definerId];
    const definers = definerIds?.map((id) => accessOfDefiner(context, id));
    const guard = guardOf(table, hasReader ? context.access : undefined, definers);
    const { view } = table;
    if (view) {
      if (revealsViews) requireDefinition(context, table);
      context.activity.hidesPlan ||= !maySeeDefinition(context, table);
      return withGuard(resolvedView(table, view), guard, context);
    }
    context.activity.databases.add(table.database);
    return remember(table.id, () => snapshotOf(table), guard);
  };
}
