/** The statements that are still in the FEs' memory. Reading them needs no BE. */

import { visibleProfile, WITHHELD_FIELDS } from '../../state/audit/recent-records.ts';
import type { AuditRecord } from '../../state/audit/record.ts';
import type { StatementContext } from '../context.ts';
import type { Cell } from '../result.ts';
import { showTime } from '../show-filter.ts';
import { type SystemTable, systemColumns } from '../system-table.ts';

const COLUMNS = systemColumns(`TIME:DATETIME QUERY_ID USER CLIENT CONNECTION_ID:BIGINT DATABASE SQL COMPUTE_GROUP
  WORKLOAD_GROUP BACKENDS DURATION_MS:BIGINT QUEUE_MS:BIGINT CPU_MS:DOUBLE PEAK_MEMORY_BYTES:BIGINT SCAN_ROWS:BIGINT
  SCAN_BYTES:BIGINT STORE_BYTES:BIGINT CACHE_HITS:BIGINT CACHE_MISSES:BIGINT SPILL_BYTES:BIGINT RETURN_ROWS:BIGINT
  OUTCOME ERROR`);

const FIELDS = COLUMNS.map(({ name }) => name.toLowerCase());
const NO_FIGURES = Object.fromEntries(WITHHELD_FIELDS.map((figure) => [figure, null]));

function cellsOf(record: AuditRecord, context: StatementContext): Cell[] {
  const cells: Record<string, unknown> = {
    ...record,
    time: showTime(context, Date.parse(record.time)),
    backends: record.backends.join(),
    ...(record.withheld === 'figures' && !context.access.isAdmin && NO_FIGURES),
  };
  return FIELDS.map((field) => cells[field] as Cell);
}

export const RECENT_TABLES: Record<string, SystemTable> = {
  audit_log: {
    columns: COLUMNS,
    *rows(context) {
      const { access, services } = context;
      for (const line of services.audit.held().latest(access.ownersIn(services.directory.current)))
        yield cellsOf(JSON.parse(line), context);
    },
  },
  recent_queries: {
    columns: [...COLUMNS, ...systemColumns('TENANT HAS_PROFILE:BOOLEAN')],
    async rows(context) {
      const { access, services } = context;
      return (await services.recentRecords.list(access)).map((record) => [
        ...cellsOf(record, context),
        record.tenant,
        visibleProfile(record, access) ? 1 : 0,
      ]);
    },
  },
};
