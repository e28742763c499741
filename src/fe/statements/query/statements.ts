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

type TakeRows = (rows: Rows) => Soon<void>;

function streamRows(
  plan: QueryPlan,
  context: StatementContext,
  delivery: Delivery,
  take: TakeRows,
  relay?: Relay,
): Promise<void> {
  return context.services.dispatcher.runPlan(plan, context, delivery, ({ rows }) => rows && take(rows), { relay });
}

/** What turns out to be too much for the FE goes to a BE after all. */
async function localRows(
  plan: QueryPlan,
  context: StatementContext,
  delivery: Delivery,
  take: TakeRows,
  relay?: Relay,
): Promise<void> {
  const batches = await answerLocally(plan, delivery, context.signal);
  await (batches ? eachInOrder(inTurns(batches), take) : streamRows(plan, context, delivery, take, relay));
}

export function selectResult(plan: QueryPlan, context: StatementContext): StatementResult {
  const columns = plan.outputs;
  const rows = plan.sources.length === 0 ? literalRows(plan.root) : undefined;
  if (!rows) {
    const read = mayRunLocally(plan) ? localRows : streamRows;
    return {
      kind: 'packets',
      columns,
      read: (output, firstSequenceId, take, relay) =>
        read(
          plan,
          context,
          { output, firstSequenceId },
          (batch) => {
            context.activity.returnedRows += batch.rowCount;
            return take(batch);
          },
          relay,
        ),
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
