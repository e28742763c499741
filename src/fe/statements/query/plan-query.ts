import { BulkheadError } from '../../../common/errors.ts';
import type { Soon } from '../../../common/soon.ts';
import type { QueryPlan } from '../../planner/plan.ts';
import { expressionContext } from '../../query/expression-context.ts';
import { resolveFiles } from '../../query/external/files-function.ts';
import { planBoundQuery, planOptions } from '../../query/plan-bound-query.ts';
import type { Query } from '../../sql/ast.ts';
import type { BindContext, ExpressionContext } from '../../sql/bind-context.ts';
import { bindQuery } from '../../sql/binder/bind.ts';
import { shownToClient } from '../../sql/binder/shown.ts';
import type { StatementContext } from '../context.ts';
import { readPartitions } from '../partitions/read.ts';
import { listingOf } from './read-listing.ts';
import { readPastTable } from './read-past.ts';
import { tableReader } from './read-table.ts';

/** Resolves names in the catalog, as the statement's user. */
export function bindContext(context: StatementContext): BindContext {
  const names: Omit<BindContext, keyof ExpressionContext> = {
    table: tableReader(context),
    readPartitions,
    pastTable: (database, name, asOf) => readPastTable({ database, name }, asOf, context),
    packList: context.services.parsers.packList,
    holdTerms: context.services.admission.terms.holdLargest(context.session.account.id, context.signal),
    async tableFunction(name, properties) {
      if (name === 'files' || name === 's3' || name === 'hdfs')
        return { kind: 'stored', source: await resolveFiles(context.services.dispatcher, name, properties, context) };
      const status = context.services.systemFunction(name, properties);
      if (status) return { kind: 'listing', ...listingOf(`${name}()`, status, context) };
      throw new BulkheadError('UNKNOWN_FUNCTION', `Table function '${name}' does not exist`);
    },
  };
  // A spread would cost a key lookup a twentieth of its time.
  return Object.assign(expressionContext(context), names);
}

export async function planQuery(query: Query, context: StatementContext): Promise<QueryPlan> {
  return planBoundQuery(shownToClient(await bindQuery(query, bindContext(context))), context);
}

/** The plan of a SELECT statement, under `sql_select_limit`. It may be an earlier execution's, and must not be changed. */
export function planSelect(query: Query, context: StatementContext): Soon<QueryPlan> {
  const mostRows = context.variables.get('sql_select_limit');
  const limited: Query =
    query.limit || mostRows >= Number.MAX_SAFE_INTEGER
      ? query
      : { ...query, limit: { count: { kind: 'number', text: String(mostRows) }, offset: null } };
  return context.services.shapes.plans.plan(
    query,
    bindContext(context),
    [mostRows, ...Object.values(planOptions(context.variables))],
    async (names) => planBoundQuery(shownToClient(await bindQuery(limited, names)), context),
  );
}
