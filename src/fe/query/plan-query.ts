import { BulkheadError } from '../../common/errors.ts';
import { resolveS3 } from '../load/external/s3-function.ts';
import { plan, type QueryPlan } from '../planner/plan.ts';
import type { Query } from '../sql/ast.ts';
import type { BindContext } from '../sql/bind-context.ts';
import { bindQuery } from '../sql/binder/bind.ts';
import type { BoundQuery } from '../sql/relation.ts';
import type { StatementContext } from '../statements/context.ts';
import { expressionContext } from '../statements/expression-context.ts';
import { tableReader } from '../views/read-table.ts';
import { evaluateConstants } from './constants.ts';

/** Resolves names in the catalog, as the statement's user. */
export function bindContext(context: StatementContext): BindContext {
  return {
    ...expressionContext(context),
    table: tableReader(context),
    async tableFunction(name, properties) {
      if (name === 's3') return { kind: 'stored', source: await resolveS3(properties, context) };
      throw new BulkheadError('UNKNOWN_FUNCTION', `Table function '${name}' does not exist`);
    },
  };
}

export function planBoundQuery(
  query: BoundQuery,
  { services, variables, signal }: StatementContext,
): Promise<QueryPlan> {
  const options = {
    nativeEngine: variables.get('enable_native_engine'),
    minDividedRows: variables.get('min_rows_to_distribute'),
  };
  return plan(query, options, (constants) => evaluateConstants(services.duckdb, constants, signal));
}

export async function planQuery(query: Query, context: StatementContext): Promise<QueryPlan> {
  return planBoundQuery(await bindQuery(query, bindContext(context)), context);
}
