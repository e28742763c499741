/** A family of statements is a folder, with its grammar, handlers and system tables, and its lines here. */

import { BulkheadError } from '../../common/errors.ts';
import type { Statement } from '../query/shapes.ts';
import { accountStatements } from './access/accounts.ts';
import { grantStatements } from './access/grants.ts';
import { identityStatements } from './access/identity.ts';
import { policyStatements } from './access/policies.ts';
import { PRIVILEGE_TABLES, showGrantsStatements } from './access/show-grants.ts';
import { propertyStatements } from './access/user-properties.ts';
import { clusterStatements } from './cluster/statements.ts';
import type { StatementFamily, StatementHandler } from './context.ts';
import { EXPORT_TABLES } from './export/show.ts';
import { exportStatements } from './export/statements.ts';
import { HISTORY_TABLES } from './history/history.ts';
import { historyStatements } from './history/statements.ts';
import { lakeStatements } from './lake/statements.ts';
import { LOAD_TABLES } from './load/show-load.ts';
import { writeStatements } from './load/statements.ts';
import { PARTITION_TABLES } from './partitions/show.ts';
import { partitionStatements } from './partitions/statements.ts';
import { PROCESS_TABLES, processStatements } from './processes/statements.ts';
import { queryStatements } from './query/statements.ts';
import { RECENT_TABLES } from './query-history/recent.ts';
import { queryHistoryStatements } from './query-history/statements.ts';
import { HISTORY_VIEWS } from './query-history/views.ts';
import { ROUTINE_LOAD_TABLES } from './routine-load/show.ts';
import { routineLoadStatements } from './routine-load/statements.ts';
import { sessionStatements, VARIABLE_TABLES } from './session/statements.ts';
import { CATALOG_TABLES } from './show/catalog-tables.ts';
import { COMPATIBILITY_TABLES } from './show/compatibility-tables.ts';
import { showStatements } from './show/statements.ts';
import type { SystemTable, SystemView } from './system-table.ts';
import { definitionStatements } from './tables/definition.ts';
import { tableChangeStatements } from './tables/statements.ts';
import { TASK_TABLES } from './tasks/show.ts';
import { taskStatements } from './tasks/statements.ts';
import { materializedStatements } from './tasks/view-statements.ts';
import { transactionStatements } from './transactions/statements.ts';
import { upkeepStatements } from './upkeep/statements.ts';
import { viewStatements } from './views/statements.ts';
import { CACHE_TABLES, warmUpStatements } from './warm-up/statements.ts';
import { workloadDefinitions } from './workload/define.ts';
import { WORKLOAD_TABLES, workloadListings } from './workload/show.ts';
import { tenantStatements } from './workload/tenants.ts';
import { USAGE_TABLES } from './workload/usage-tables.ts';

const FAMILIES: StatementFamily<never>[] = [
  queryStatements,
  clusterStatements,
  definitionStatements,
  tableChangeStatements,
  partitionStatements,
  writeStatements,
  exportStatements,
  routineLoadStatements,
  transactionStatements,
  historyStatements,
  lakeStatements,
  upkeepStatements,
  processStatements,
  queryHistoryStatements,
  accountStatements,
  grantStatements,
  identityStatements,
  policyStatements,
  propertyStatements,
  showGrantsStatements,
  sessionStatements,
  showStatements,
  viewStatements,
  materializedStatements,
  taskStatements,
  warmUpStatements,
  workloadDefinitions,
  workloadListings,
  tenantStatements,
];

const HANDLERS: StatementFamily<Statement> = Object.assign({}, ...FAMILIES);

/** The tables of information_schema, by their names in lower case. */
export const SYSTEM_TABLES: Record<string, SystemTable | SystemView> = {
  ...CACHE_TABLES,
  ...CATALOG_TABLES,
  ...COMPATIBILITY_TABLES,
  ...EXPORT_TABLES,
  ...HISTORY_TABLES,
  ...HISTORY_VIEWS,
  ...LOAD_TABLES,
  ...PARTITION_TABLES,
  ...PRIVILEGE_TABLES,
  ...PROCESS_TABLES,
  ...RECENT_TABLES,
  ...ROUTINE_LOAD_TABLES,
  ...TASK_TABLES,
  ...USAGE_TABLES,
  ...VARIABLE_TABLES,
  ...WORKLOAD_TABLES,
};

export function handlerOf({ kind }: Statement): StatementHandler<Statement> {
  const handler = HANDLERS[kind];
  if (!handler) throw new BulkheadError('INTERNAL', `No family handles the statement '${kind}'`);
  return typeof handler === 'function' ? { run: handler } : handler;
}
