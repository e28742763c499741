/** Expressions in SET and SHOW are run as a SELECT, so that they mean just what they mean there. */

import { BulkheadError } from '../../common/errors.ts';
import { isPacked, typeName } from '../../common/types.ts';
import type { Expression, Select } from '../sql/ast.ts';
import type { Constant } from '../sql/bind-context.ts';
import { itemOf, queryOf, selectOf } from '../sql/compose.ts';
import { numberLiteral, stringLiteral } from '../sql/typing/literals.ts';
import { valueFromText } from '../sql/typing/text-value.ts';
import { type CollectedResult, collect } from './collect.ts';
import type { StatementContext } from './context.ts';
import { planQuery } from './query/plan-query.ts';
import { selectResult } from './query/statements.ts';
import type { Cell, ResultColumn } from './result.ts';

async function select(
  context: StatementContext,
  value: Expression,
  source?: Pick<Select, 'from' | 'where'>,
): Promise<CollectedResult> {
  const plan = await planQuery(queryOf(selectOf([itemOf(value)], source)), context);
  return collect(selectResult(plan, context));
}

export async function evaluate(context: StatementContext, expression: Expression): Promise<Constant> {
  if (expression.kind === 'string') return stringLiteral(expression.value);
  if (expression.kind === 'number') return numberLiteral(expression.text);
  const { columns, rows } = await select(context, expression);
  const { type } = columns[0] as ResultColumn;
  if (isPacked(type)) throw new BulkheadError('NOT_SUPPORTED', `A variable cannot hold ${typeName(type)}`);
  const cell = rows[0]?.[0] ?? null;
  return { type, value: typeof cell === 'string' ? valueFromText(cell, type) : cell };
}

function cellExpression(cell: Cell): Expression {
  if (cell === null) return { kind: 'null' };
  return typeof cell === 'number' ? { kind: 'number', text: String(cell) } : { kind: 'string', value: String(cell) };
}

export async function rowsWhere<Row extends readonly Cell[]>(
  context: StatementContext,
  names: readonly string[],
  rows: readonly Row[],
  where: Expression,
): Promise<Row[]> {
  if (rows.length === 0) return [];
  const position = 'row position';
  const query = queryOf({ kind: 'values', rows: rows.map((row, index) => [index, ...row].map(cellExpression)) });
  const from: Select['from'] = { kind: 'derived', query, alias: { name: 'listing', columns: [position, ...names] } };
  const found = await select(context, { kind: 'name', qualifier: [], name: position }, { from, where });
  const kept = new Set(found.rows.map(([index]) => Number(index)));
  return rows.filter((_, index) => kept.has(index));
}
