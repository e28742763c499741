/** Nothing is locked. The rows are rewritten as they are, so that any other write of them conflicts with the transaction. */
import type { Query } from '../../sql/ast.ts';
import { bindQuery } from '../../sql/binder/bind.ts';
import { refuse } from '../../sql/refuse.ts';
import { resolveTable, type StatementContext, type StatementHandler } from '../context.ts';
import { type UpdateStatement, update } from '../load/update.ts';
import { guardOf, lockedFields } from '../query/guard.ts';
import { bindContext, planSelect } from '../query/plan-query.ts';
import { selectResult } from '../query/statements.ts';

/** It ignores LIMIT, since ties could make that choose other rows than the query does. */
function rewriteOf({ body, with: common }: Query, context: StatementContext): UpdateStatement {
  if (body.kind !== 'select' || body.from?.kind !== 'table' || common.length > 0)
    refuse('FOR UPDATE of anything but one table');
  const { from: tables, where } = body;
  const table = resolveTable(context, tables.table, 'LOAD');
  const guard = guardOf(table, context.access);
  const locked = guard && lockedFields(table, guard);
  const { name } =
    table.columns.findLast(({ hidden, fieldId }) => !hidden && !locked?.has(fieldId)) ??
    refuse('FOR UPDATE of a table whose columns are all masked');
  const assignments = [{ qualifier: [], name, value: { kind: 'name' as const, qualifier: [], name } }];
  return { kind: 'update', with: [], tables, assignments, others: null, where, orderBy: [], limit: null };
}

export const selectForUpdate: StatementHandler<{ query: Query }> = {
  writesRows: true,
  async run({ query }, context) {
    const rewrite = rewriteOf(query, context);
    const plan = await planSelect(query, context);
    if (context.session.transaction) await update(rewrite, context);
    return selectResult(plan, context);
  },
  describe: async ({ query }, context) => (await bindQuery(query, bindContext(context))).outputs,
};
