/** The only ways to the stored query history. Each gives an admin all of it, and anyone else their own statements. */
import { simpleType, type Type } from '../../../common/types.ts';
import { QUERY_HISTORY, QUERY_HISTORY_DEFINITION } from '../../catalog/query-history.ts';
import { SYSTEM_DATABASE, type TableColumn } from '../../catalog/table.ts';
import { quoteName, quoteText } from '../../sql/names.ts';
import type { TableSource } from '../../sql/table-source.ts';
import { BIGINT, DATE, DOUBLE, STRING } from '../../sql/typing/kinds.ts';
import { timeZoneNamed } from '../../sql/typing/time-zone.ts';
import { WITHHELD_FIELDS } from '../../state/audit/recent-records.ts';
import type { StatementContext } from '../context.ts';
import type { SystemView } from '../system-table.ts';

const STORED = QUERY_HISTORY_DEFINITION.columns;
const SHOWN = STORED.filter(({ name }) => name !== 'withheld');
const UNGUARDED = ['time', 'query_id'];

/** Always the latest, as all of information_schema is. The table is made by the first write. */
export async function storedHistory({ services }: StatementContext): Promise<TableSource> {
  const table = services.databases.systemTable(QUERY_HISTORY);
  return table ? services.timeline.latest(table) : { name: QUERY_HISTORY, columns: STORED, files: [] };
}

function shownValue({ name }: TableColumn, { variables }: StatementContext): string {
  if (name === 'backends') return `REPLACE(SUBSTRING(backends, 2, CHAR_LENGTH(backends) - 2), '"', '')`;
  if (name !== 'time') return quoteName(name);
  const zone = timeZoneNamed(variables.get('time_zone'));
  const isUtc = 'offsetSeconds' in zone && zone.offsetSeconds === 0;
  return isUtc ? '`time`' : `CONVERT_TZ(\`time\`, '+00:00', ${quoteText(variables.get('time_zone'))})`;
}

/**
 * The view's barrier lets harmless conditions through, to prune files and blocks. How long those take would tell of
 * others' texts, so for others' rows each column is NULL before a condition sees it.
 */
function guarded(value: string, { name }: TableColumn, isOwn: string): string {
  if (UNGUARDED.includes(name)) return value;
  const isFigure = WITHHELD_FIELDS.includes(name);
  const isShown = name === 'profile' ? 'withheld IS NULL' : isFigure ? "NOT withheld <=> 'figures'" : 'TRUE';
  return `CASE WHEN ${isOwn} AND ${isShown} THEN ${value} END`;
}

function historyQuery(context: StatementContext): string {
  const { access, services } = context;
  const owners = access.ownersIn(services.directory.current);
  // A catalog that has gone back in time gives its ids out again.
  const isOwn = owners && `account_id IN (${owners.join()}) AND \`user\` = ${quoteText(access.account.name)}`;
  const items = SHOWN.map((column) => {
    const value = shownValue(column, context);
    return `${isOwn ? guarded(value, column, isOwn) : value} AS ${quoteName(column.name.toUpperCase())}`;
  });
  const stored = `${quoteName(SYSTEM_DATABASE)}.${QUERY_HISTORY}`;
  return `SELECT ${items.join(', ')} FROM ${stored}${isOwn ? ` WHERE ${isOwn}` : ''}`;
}

function overHistory(items: [name: string, type: Type, value: string][], clauses = ''): SystemView {
  const list = items.map(([name, , value]) => `${value} AS ${quoteName(name)}`).join(', ');
  const sql = `SELECT ${list} FROM information_schema.query_history ${clauses}`;
  return { columns: items.map(([name, type]) => ({ name, type })), query: () => sql };
}

const total = (name: string): [string, Type, string] => [name, BIGINT, `CAST(SUM(${name}) AS BIGINT)`];

export const HISTORY_VIEWS: Record<string, SystemView> = {
  query_history: { columns: SHOWN.map(({ name, type }) => ({ name: name.toUpperCase(), type })), query: historyQuery },
  tenant_daily_usage: overHistory(
    [
      ['DAY', DATE, 'DATE(`TIME`)'],
      ['TENANT', STRING, 'TENANT'],
      ['STATEMENTS', BIGINT, 'COUNT(*)'],
      ['FAILED_STATEMENTS', BIGINT, "COUNT(NULLIF(OUTCOME, 'OK'))"],
      ['CPU_MS', DOUBLE, 'ROUND(SUM(CPU_MS), 3)'],
      total('QUEUE_MS'),
      ['MEMORY_BYTE_SECONDS', DOUBLE, 'ROUND(SUM(PEAK_MEMORY_BYTES * ((DURATION_MS - QUEUE_MS) / 1e3)))'],
      ['PEAK_MEMORY_BYTES', BIGINT, 'MAX(PEAK_MEMORY_BYTES)'],
      ...['SCAN_ROWS', 'SCAN_BYTES', 'STORE_BYTES', 'SPILL_BYTES', 'RETURN_ROWS'].map(total),
    ],
    'GROUP BY 1, 2',
  ),
};

const renamed = (name: string, stored = name): [string, Type, string] => [
  name,
  STORED.find((column) => column.name === stored)?.type ?? simpleType('NULL'),
  quoteName(stored),
];

/** Doris's `__internal_schema.audit_log`, with those of its columns that have a meaning here. */
export const DORIS_AUDIT_LOG = overHistory([
  ...[renamed('query_id'), renamed('time'), renamed('client_ip', 'client'), renamed('user')],
  ['catalog', STRING, "'internal'"],
  renamed('db', 'database'),
  ['state', STRING, "IF(OUTCOME = 'OK', 'OK', 'ERR')"],
  ...[renamed('error_message', 'error'), renamed('query_time', 'duration_ms'), renamed('scan_bytes')],
  ...[renamed('scan_rows'), renamed('return_rows'), renamed('frontend_ip', 'frontend')],
  ['cpu_time_ms', BIGINT, 'CAST(ROUND(CPU_MS) AS BIGINT)'],
  ...[renamed('peak_memory_bytes'), renamed('workload_group'), renamed('compute_group'), renamed('stmt', 'sql')],
]);
