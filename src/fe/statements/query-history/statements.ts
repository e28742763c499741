import { invalid } from '../../../common/errors.ts';
import { FrontendService } from '../../../generated/frontend.ts';
import { quoteText } from '../../sql/names.ts';
import { parseQuery } from '../../sql/parse.ts';
import { DOUBLE } from '../../sql/typing/kinds.ts';
import type { FoundProfile } from '../../state/audit/recent-records.ts';
import { otherFrontends } from '../../state/cluster/frontends.ts';
import { collect } from '../collect.ts';
import type { StatementContext, StatementFamily } from '../context.ts';
import { planQuery } from '../query/plan-query.ts';
import { selectResult } from '../query/statements.ts';
import { integerColumn, listing, OK } from '../result.ts';

type QueryHistoryStatement = { kind: 'show query profile'; queryId: string } | { kind: 'flush history' };

const QUERY_ID = /^[\da-f]{16}-[\da-f]{16}$/;

const PROFILE_COLUMNS = [
  'Operator',
  integerColumn('Rows'),
  { name: 'CpuMs', type: DOUBLE },
  ...['MemoryBytes', 'SpillBytes'].map(integerColumn),
  ...['State', 'Detail'],
];

async function storedProfile(queryId: string, context: StatementContext): Promise<FoundProfile | undefined> {
  const sql = `SELECT PROFILE FROM information_schema.query_history WHERE QUERY_ID = ${quoteText(queryId)} LIMIT 1`;
  const { rows } = await collect(selectResult(await planQuery(parseQuery(sql), context), context));
  const profile = rows[0]?.[0];
  return profile ? { operators: JSON.parse(String(profile)), isRunning: false } : undefined;
}

export const queryHistoryStatements: StatementFamily<QueryHistoryStatement> = {
  async 'show query profile'(statement, context) {
    // Doris writes it as a path.
    const queryId = statement.queryId.replace(/^\//, '');
    if (!QUERY_ID.test(queryId)) throw invalid('That is not a query id; information_schema.recent_queries lists some');
    const found =
      (await context.services.recentRecords.profile(context.access, queryId)) ??
      (await storedProfile(queryId, context));
    if (!found) {
      const whose = context.access.isAdmin ? '' : ', is your own, and reads nothing that is partly hidden from you';
      const rule = `A statement has one if it needs a BE and either is still running or took auto_profile_threshold_ms${whose}`;
      throw invalid(`Query ${queryId} has no profile. ${rule}`);
    }
    const rows = found.operators.map(({ depth, operator, detail, rows, cpu_ms, memory_bytes, spill_bytes }) => [
      '  '.repeat(depth) + operator,
      ...[rows, cpu_ms, memory_bytes, spill_bytes, found.isRunning ? 'RUNNING' : 'ENDED', detail],
    ]);
    return listing(PROFILE_COLUMNS, rows);
  },

  async 'flush history'(_, { access, services, signal }) {
    access.require('ADMIN');
    const peers = await otherFrontends(services.catalog, services.frontendAddress);
    await Promise.all([
      services.historyWriter.flush(signal),
      ...peers.map(({ address }) => services.rpc.call(address, FrontendService.flushHistory, {}, { signal })),
    ]);
    return OK;
  },
};
