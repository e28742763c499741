/** From the syntax tree to the typed tree of relation.ts. */
import { inTurn } from '../../../common/take-turns.ts';
import type { Expression, Query } from '../ast.ts';
import type { BindContext, ExpressionContext } from '../bind-context.ts';
import type { BoundQuery, Column, Scalar } from '../relation.ts';
import { asBoolean } from '../typing/conditional.ts';
import { type Environment, Statement } from './environment.ts';
import { bindExpression } from './expression.ts';
import { LongLists, packList } from './long-lists.ts';
import { describeOutputs } from './outputs.ts';
import { bindQueryNode } from './query.ts';
import { resolveTables } from './resolve-tables.ts';
import { columnField, Scope } from './scope.ts';

export async function bindQuery(query: Query, context: BindContext): Promise<BoundQuery> {
  const tables = await resolveTables(query, context);
  const lists = new LongLists(true);
  const bind = (): [Statement, ReturnType<typeof bindQueryNode>] => {
    const statement = new Statement(context, tables, lists);
    const bound = bindQueryNode(query, { statement, commonTables: undefined, outer: undefined });
    context.holdTerms?.(statement.copiedWeight);
    return [statement, bound];
  };
  let [statement, result] = await inTurn(bind);
  if (!lists.isEmpty) {
    await lists.packAll(context.packList ?? (async (request) => packList(request)));
    [statement, result] = await inTurn(bind);
  }
  for (const listing of statement.listings) await listing.read();
  for (const { source, positions } of statement.scansToPrepare) await source.prepare?.(positions);
  const outputs = describeOutputs(query.body, statement.tables, result);
  return { root: result.relation, outputs, nextColumnId: statement.nextColumnId };
}

/** An expression that stands outside a query and may name `columns`. It can hold no subquery or aggregate. */
export function bindScalar(expression: Expression, context: ExpressionContext, columns: Column[] = []): Scalar {
  const environment: Environment = {
    statement: new Statement(context),
    commonTables: undefined,
    scope: new Scope(columns.map((column) => columnField(column))),
    clause: 'field list',
  };
  return bindExpression(expression, environment);
}

export function bindPredicate(expression: Expression, context: ExpressionContext, columns: Column[]): Scalar {
  return asBoolean(bindScalar(expression, context, columns));
}
