/** The stored table of finished statements. It has a column for each field of the audit log, and one for the FE. */
import { simpleType, typeName } from '../../common/types.ts';
import type { TableColumn, TableDefinition } from './table.ts';

export const QUERY_HISTORY = 'query_history';

/** Field ids follow this order, and a cluster keeps the definition that it began with. A change needs a migration. */
const COLUMNS = `time:DATETIME query_id user account_id:BIGINT tenant client connection_id:BIGINT database sql
  compute_group workload_group backends duration_ms:BIGINT queue_ms:BIGINT cpu_ms:DOUBLE peak_memory_bytes:BIGINT
  scan_rows:BIGINT scan_bytes:BIGINT store_bytes:BIGINT cache_hits:BIGINT cache_misses:BIGINT spill_bytes:BIGINT
  return_rows:BIGINT outcome error withheld profile frontend`;

const columns = COLUMNS.split(/\s+/).map((written, index): TableColumn => {
  const [name, kind = 'STRING'] = written.split(':') as [string, 'BIGINT' | 'DOUBLE' | 'DATETIME' | undefined];
  const type = kind === 'DATETIME' ? { ...simpleType(kind), scale: 3 } : simpleType(kind);
  const declaredType = kind === 'STRING' ? 'text' : typeName(type).toLowerCase();
  return { name, fieldId: index + 1, type, declaredType, nullable: name !== 'time', comment: '' };
});

/** `time` is in UTC. */
export const QUERY_HISTORY_DEFINITION: TableDefinition = {
  columns,
  lastFieldId: columns.length,
  // Statements come nearly in order of time, which is all that pruning needs.
  keyColumns: [],
  partitioning: { method: 'RANGE', columns: [{ name: 'time', unit: 'day' }], automatic: 'AUTO' },
  properties: {},
  comment: '',
};
