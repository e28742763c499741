import { after, eachInOrder, type Soon } from '../../../common/soon.ts';
import { inTurns } from '../../../common/take-turns.ts';
import type { Type, Value } from '../../../common/types.ts';
import type { Rows } from '../../../generated/fragment.ts';
import type { QueryPlan } from '../../planner/plan.ts';
import { answerLocally, literalRows, mayRunLocally } from '../../query/local-query.ts';
import { planBoundQuery } from '../../query/plan-bound-query.ts';
import type { Delivery, Relay } from '../../query/run-plan.ts';
import type { QueryStatement } from '../../sql/ast.ts';
import { bindQuery } from '../../sql/binder/bind.ts';
import { formatValue } from '../../sql/typing/literals.ts';
import type { StatementContext, StatementFamily } from '../context.ts';
import { type Cell, listing, type StatementResult } from '../result.ts';
import { explainBlind } from './explain-blind.ts';
import { explainQuery } from './explain-query.ts';
import { bindContext, planSelect } from './plan-query.ts';
import { tableReader } from './read-table.ts';

const EXPLAIN_COLUMNS = ['Explain String'];

function toCell(value: Value, type: Type): Cell {
  return value === null || Buffer.isBuffer(value) ? value : formatValue(value, type);
}

/** What turns out to be too much for the FE goes to a BE after all. */
function readRows(
  plan: QueryPlan,
  context: StatementContext,
  delivery: Delivery,
  take: (rows: Rows) => Soon<void>,
  relay?: Relay,
): Promise<void> {
  const counted = (rows: Rows): Soon<void> => {
    context.activity.returnedRows += rows.rowCount;
    return take(rows);
  };
  const fromBackend = (): Promise<void> =>
    context.services.dispatcher.runPlan(plan, context, delivery, ({ rows }) => rows && counted(rows), { relay });
  if (!mayRunLocally(plan)) return fromBackend();
  return answerLocally(plan, delivery, context.signal).then((batches) =>
    batches ? eachInOrder(inTurns(batches), counted) : fromBackend(),
  );
}

export function selectResult(plan: QueryPlan, context: StatementContext): StatementResult {
  const columns = plan.outputs;
  const rows = plan.sources.length === 0 ? literalRows(plan.root) : undefined;
  if (!rows) {
    return {
      kind: 'packets',
      columns,
      read: (output, firstSequenceId, take, relay) => readRows(plan, context, { output, firstSequenceId }, take, relay),
    };
  }
  return { kind: 'rows', columns, rows: rows.map((row) => columns.map(({ type }, i) => toCell(row[i] ?? null, type))) };
}

export const queryStatements: StatementFamily<QueryStatement> = {
  select: {
    run: ({ query }, context) => after(planSelect(query, context), (plan) => selectResult(plan, context)),
    describe: async ({ query }, context) => (await bindQuery(query, bindContext(context))).outputs,
  },
  async explain({ query, mode }, context) {
    const names = { ...bindContext(context), table: tableReader(context, { revealsViews: true }) };
    const plan = await planBoundQuery(await bindQuery(query, names), context);
    const lines = context.activity.isRestricted
      ? await explainBlind({ query, mode }, plan, names, context)
      : await explainQuery(plan, mode, context);
    return listing(
      EXPLAIN_COLUMNS,
      lines.map((line) => [line]),
    );
  },
};
