import { setTimeout as sleep } from 'node:timers/promises';
import { BulkheadError } from '../../../common/errors.ts';
import type { SessionInfo, SessionInfo_Work } from '../../../generated/frontend.ts';
import { bareDatabase, catalogOf, OWN_CATALOG } from '../../sql/catalog-names.ts';
import { otherFrontends } from '../../state/cluster/frontends.ts';
import type { StatementContext, StatementFamily } from '../context.ts';
import { type Cell, integerColumn, listing, OK } from '../result.ts';
import { showTime } from '../show-filter.ts';
import { type SystemTable, systemColumns } from '../system-table.ts';

type ProcessStatement =
  | { kind: 'show processlist'; full: boolean }
  | { kind: 'show frontends' | 'show running queries' }
  | { kind: 'sleep'; seconds: number; heading: string }
  | { kind: 'kill'; sessionId?: number; queryId?: string; disconnect: boolean };

// Without FULL, as in MySQL.
const SHORT_SQL_LENGTH = 100;

const PROCESS_COLUMNS = [
  'CurrentConnected',
  integerColumn('Id'),
  ...['User', 'Host', 'LoginTime', 'Catalog', 'Db', 'Command'],
  integerColumn('Time'),
  ...['State', 'QueryId', 'Info', 'FE', 'ComputeGroup'],
];

type ActiveQuery = SessionInfo & { work: SessionInfo_Work };

function stateOf({ queryId, work }: SessionInfo): string {
  if (work?.isWaiting) return 'WAIT_IN_QUEUE';
  return queryId ? 'RUNNING' : '';
}

/** Oldest first. */
async function activeQueries(context: StatementContext): Promise<ActiveQuery[]> {
  const sessions = await context.services.processes.list(context.access);
  return sessions
    .filter((session): session is ActiveQuery => session.work !== undefined)
    .sort((left, right) => left.work.startedAtMs - right.work.startedAtMs);
}

const RUNNING_COLUMNS = [
  'QueryId',
  integerColumn('ResourceGroupId'),
  'StartTime',
  'State',
  'Frontend',
  'ResourceGroup',
];

async function processRows(context: StatementContext, full: boolean): Promise<Cell[][]> {
  return (await context.services.processes.list(context.access)).map((session) => [
    session.queryId === context.queryId ? 'Yes' : 'No',
    session.id,
    session.user,
    session.clientHost,
    showTime(context, session.openedAtMs),
    catalogOf(session.database) ?? OWN_CATALOG,
    bareDatabase(session.database) ?? null,
    session.queryId ? 'Query' : 'Sleep',
    Math.floor(session.elapsedMs / 1000),
    stateOf(session),
    session.queryId || null,
    (full ? session.sql : session.sql.slice(0, SHORT_SQL_LENGTH)) || null,
    session.frontend,
    session.computeGroup || null,
  ]);
}

export const processStatements: StatementFamily<ProcessStatement> = {
  async 'show processlist'({ full }, context) {
    return listing(PROCESS_COLUMNS, await processRows(context, full));
  },

  async 'show running queries'(_, context) {
    const rows = (await activeQueries(context)).map(({ queryId, frontend, work }) => [
      queryId,
      work.workloadGroupId,
      showTime(context, work.startedAtMs),
      work.isWaiting ? 'PENDING' : 'RUNNING',
      frontend,
      work.workloadGroup,
    ]);
    return listing(RUNNING_COLUMNS, rows);
  },

  async 'show frontends'(_, context) {
    const { services } = context;
    context.access.require('ADMIN');
    const rows = [
      [services.frontendAddress, 'Yes', showTime(context, performance.timeOrigin), showTime(context, Date.now())],
    ];
    for (const { address, started_at_ms, renewed_at_ms } of await otherFrontends(
      services.catalog,
      services.frontendAddress,
    )) {
      rows.push([address, 'No', showTime(context, started_at_ms), showTime(context, renewed_at_ms)]);
    }
    return listing(['Name', 'CurrentConnected', 'LastStartTime', 'LastHeartbeat'], rows);
  },

  // It holds a slot and no thread, so it serves to try out queues, timeouts and KILL.
  async sleep({ seconds, heading }, context) {
    const { signal, variables } = context;
    await context.services.admission.takeSlot(context);
    const ms = Math.min(seconds, variables.get('query_timeout') + 0.5) * 1000;
    await sleep(ms, undefined, { signal }).catch(() => signal.throwIfAborted());
    return listing([integerColumn(heading)], [[1]]);
  },

  async kill({ sessionId, queryId, disconnect }, context) {
    const fitsId = (sessionId ?? 0) < 2 ** 32;
    if (fitsId && (await context.services.processes.kill(context.access, { sessionId, queryId, disconnect })))
      return OK;
    const what = queryId === undefined ? `thread id: ${sessionId}` : `query id: ${queryId}`;
    const whose = context.access.isAdmin ? '' : '. Only an admin can kill what another user runs';
    throw new BulkheadError('UNKNOWN_CONNECTION', `Unknown ${what}${whose}`);
  },
};

export const PROCESS_TABLES: Record<string, SystemTable> = {
  active_queries: {
    columns: systemColumns(`QUERY_ID QUERY_START_TIME:DATETIME QUERY_TIME_MS:BIGINT WORKLOAD_GROUP_ID:BIGINT DATABASE
      FRONTEND_INSTANCE QUEUE_START_TIME:DATETIME QUEUE_END_TIME:DATETIME QUERY_STATUS SQL USER CONNECTION_ID:BIGINT
      COMPUTE_GROUP WORKLOAD_GROUP CPU_MS:DOUBLE PEAK_MEMORY_BYTES:BIGINT SCAN_ROWS:BIGINT SPILL_BYTES:BIGINT`),
    rows: async (context) =>
      (await activeQueries(context)).map((query) => {
        const { work } = query;
        const { cpuMicros = 0, peakMemoryBytes = 0, scannedRows = 0, spilledBytes = 0 } = work.usage ?? {};
        return [
          ...[query.queryId, showTime(context, work.startedAtMs), query.elapsedMs, work.workloadGroupId],
          ...[query.database || null, query.frontend],
          ...[showTime(context, work.queuedAtMs), showTime(context, work.dequeuedAtMs), stateOf(query), query.sql],
          ...[query.user, query.id, query.computeGroup, work.workloadGroup],
          ...[cpuMicros / 1000, peakMemoryBytes, scannedRows, spilledBytes],
        ];
      }),
  },
  processlist: {
    columns:
      systemColumns(`CURRENT_CONNECTED ID:BIGINT USER HOST LOGIN_TIME:DATETIME CATALOG DB COMMAND TIME:BIGINT STATE
      QUERY_ID INFO FE CLOUD_CLUSTER`),
    rows: (context) => processRows(context, true),
  },
};
