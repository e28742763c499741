/** The tables that anyone may name, and that show each user what they may see. */
import {
  DORIS_INTERNAL_SCHEMA,
  INFORMATION_SCHEMA,
  isInformationSchema,
  SYSTEM_DATABASE,
} from '../../catalog/table.ts';
import { type ResolvedTable, VIEW_EDITION } from '../../sql/bind-context.ts';
import type { StatementContext } from '../context.ts';
import { DORIS_AUDIT_LOG, storedHistory } from '../query-history/views.ts';
import { columnsOf, systemTable } from '../system-table.ts';
import { listingOf } from './read-listing.ts';

/** The definer of the built-in views, and no account. */
const SYSTEM_DEFINER = -1;

export function isBuiltIn(
  database: string,
  name: string,
  definerId: number | undefined,
  { services }: StatementContext,
): boolean {
  if (database === SYSTEM_DATABASE) return definerId === SYSTEM_DEFINER;
  if (database === DORIS_INTERNAL_SCHEMA) return name === 'audit_log' && !services.databases.has(database);
  return isInformationSchema(database);
}

export async function readBuiltIn(database: string, name: string, context: StatementContext): Promise<ResolvedTable> {
  if (database === SYSTEM_DATABASE) {
    context.activity.isRestricted ||= !context.access.isAdmin;
    return { kind: 'stored', source: await storedHistory(context) };
  }
  const table = database === DORIS_INTERNAL_SCHEMA ? DORIS_AUDIT_LOG : systemTable(context, name);
  if ('rows' in table) return { kind: 'listing', ...listingOf(`${INFORMATION_SCHEMA}.${name}`, table, context) };
  const columns = columnsOf(table).map((column) => ({ name: column.name, nameInQuery: column.name }));
  const sql = table.query(context);
  return { kind: 'view', sql, database: undefined, definerId: SYSTEM_DEFINER, columns, edition: VIEW_EDITION };
}
