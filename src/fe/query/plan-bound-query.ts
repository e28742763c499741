import { type PlanOptions, plan, type QueryPlan } from '../planner/plan.ts';
import { splitsOf, unopenedIn } from '../planner/splits.ts';
import type { BoundQuery } from '../sql/relation.ts';
import type { Execution } from '../state/session/execution.ts';
import type { Variables } from '../state/session/variables.ts';
import { evaluateConstants } from './constants.ts';

export function planOptions(variables: Variables): PlanOptions {
  return {
    minDividedRows: variables.get('min_rows_to_distribute'),
  };
}

/** An outside table is pruned by its manifests first, so that only the files which are left need opening. */
export async function planBoundQuery(
  query: BoundQuery,
  { variables, signal }: Pick<Execution, 'variables' | 'signal'>,
): Promise<QueryPlan> {
  for (;;) {
    const planned = await plan(query, planOptions(variables), (constants) => evaluateConstants(constants, signal));
    const waiting = planned.sources.filter((source) => source.opener && unopenedIn(splitsOf(source)).length > 0);
    if (waiting.length === 0) return planned;
    for (const source of waiting) await source.opener?.open(unopenedIn(splitsOf(source)));
  }
}
