/** EXPLAIN for a user whom a policy binds. Counts, bounds and even the order of joins would tell of hidden rows. */
import { explainOperators } from '../../planner/explain.ts';
import type { QueryPlan } from '../../planner/plan.ts';
import { planBoundQuery } from '../../query/plan-bound-query.ts';
import type { Query } from '../../sql/ast.ts';
import type { BindContext, ResolvedTable } from '../../sql/bind-context.ts';
import { bindQuery } from '../../sql/binder/bind.ts';
import type { StatementContext } from '../context.ts';
import { describeOutcome, type ExplainMode } from './explain-query.ts';

const HEADING = 'Some data is hidden from you, so this is the plan for empty tables';

function emptied(table: ResolvedTable): ResolvedTable {
  if (table.kind === 'listing') return table;
  const guard = table.guard && { ...table.guard, isOpaque: true };
  if (table.kind === 'view') return { ...table, guard };
  const { name, columns } = table.source;
  return { kind: 'stored', source: { name, columns, files: [] }, guard };
}

async function run(plan: QueryPlan, context: StatementContext): Promise<string[]> {
  const startedAt = performance.now();
  let rowCount = 0;
  await context.services.dispatcher.runPlan(plan, context, { output: 'MYSQL_TEXT' }, ({ rows }) => {
    rowCount += rows?.rowCount ?? 0;
  });
  return describeOutcome(rowCount, startedAt);
}

/** `plan` is the true one. */
export async function explainBlind(
  { query, mode }: { query: Query; mode: ExplainMode },
  plan: QueryPlan,
  names: BindContext,
  context: StatementContext,
): Promise<string[]> {
  const { table, pastTable } = names;
  const blind: BindContext = {
    ...names,
    table: async (...request) => emptied(await table(...request)),
    readPartitions: (source) => ({ kind: 'stored', source }),
    pastTable: pastTable && (async (...request) => emptied(await pastTable(...request))),
  };
  const { root } = await planBoundQuery(await bindQuery(query, blind), context);
  const outcome = mode === 'analyze' ? await run(plan, context) : [];
  return [HEADING, ...explainOperators(root, mode === 'verbose'), ...outcome];
}
