import type { Table } from '../../catalog/table.ts';
import { ALL } from '../../state/access/directory.ts';
import type { StatementContext } from '../context.ts';

/** The tables and views that have policies or seals, within the target of a grant. */
export function tablesWithPolicies({ services: { databases } }: StatementContext, database = ALL, name = ALL): Table[] {
  return databases
    .names()
    .filter((one) => database === ALL || one === database)
    .flatMap((one) => databases.tablesAndViewsOf(one))
    .filter((table) => (table.policies || table.seals) && (name === ALL || table.name === name));
}

/** Refuses a user whom a policy binds on any table of the target. `what` is the subject of a sentence. */
export function requireUnboundIn(context: StatementContext, what: string, database = ALL, name = ALL): void {
  if (context.access.isAdmin) return;
  for (const table of tablesWithPolicies(context, database, name)) context.access.requireUnbound(table, what);
}

/** Whoever manages accounts could make one without their own policies. */
export function requireAccountManager(context: StatementContext): void {
  context.access.require('GRANT');
  requireUnboundIn(context, 'managing users and roles');
}
