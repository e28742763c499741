import { BulkheadError } from '../../common/errors.ts';
import { ACTIVE_QUERY_TABLES } from '../admission/active-queries.ts';
import { AUDIT_TABLES } from '../audit/audit-table.ts';
import { INFORMATION_SCHEMA } from '../catalog/table.ts';
import type { ResolvedTable } from '../sql/bind-context.ts';
import type { StatementContext } from '../statements/context.ts';
import { CACHE_TABLES } from '../warm-up/cache-statistics.ts';
import { WORKLOAD_TABLES } from '../workload/show.ts';
import { USAGE_TABLES } from '../workload/usage-tables.ts';
import { CATALOG_TABLES } from './catalog-tables.ts';
import { COMPATIBILITY_TABLES } from './compatibility-tables.ts';
import { listingOf } from './read.ts';
import { SESSION_TABLES } from './session-tables.ts';
import type { SystemTable } from './system-table.ts';

/** By name, in lower case. A function, because the tables that list tables import this file. */
export function systemTables(): Record<string, SystemTable> {
  return {
    // One group a line.
    ...ACTIVE_QUERY_TABLES,
    ...AUDIT_TABLES,
    ...CACHE_TABLES,
    ...CATALOG_TABLES,
    ...COMPATIBILITY_TABLES,
    ...SESSION_TABLES,
    ...USAGE_TABLES,
    ...WORKLOAD_TABLES,
  };
}

export function systemTable(name: string): SystemTable {
  const [, table] = Object.entries(systemTables()).find(([key]) => key === name.toLowerCase()) ?? [];
  if (!table) throw new BulkheadError('UNKNOWN_TABLE', `Table '${INFORMATION_SCHEMA}.${name}' doesn't exist`);
  return table;
}

export function readSystemTable(name: string, context: StatementContext): ResolvedTable {
  return { kind: 'listing', ...listingOf(`${INFORMATION_SCHEMA}.${name}`, systemTable(name), context) };
}
