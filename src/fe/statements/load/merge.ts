/** MERGE joins its source to the target, and gives each row to the first clause that takes it. */

import { BulkheadError } from '../../../common/errors.ts';
import { unlessOvertaken } from '../../catalog/rivals.ts';
import type { TableColumn } from '../../catalog/table.ts';
import { expressionContext } from '../../query/expression-context.ts';
import type { Expression, TableReference } from '../../sql/ast.ts';
import type { Scalar } from '../../sql/relation.ts';
import { isNull, not, or } from '../../sql/typing/build.ts';
import { compare } from '../../sql/typing/comparison.ts';
import { FALSE, integerLiteral } from '../../sql/typing/literals.ts';
import { listedColumns } from '../../write/assignment.ts';
import { changeOf } from '../../write/commit.ts';
import { refuseGenerated } from '../../write/generated-columns.ts';
import { resolveTable, type StatementContext } from '../context.ts';
import type { StatementResult } from '../result.ts';
import {
  type Assignment,
  assignedValues,
  differs,
  keyDefect,
  type NewValue,
  oneValueOf,
  ValueList,
} from './new-values.ts';
import { isNamedBy, type RowChoice, type StoredReference, Target } from './target.ts';

type Clause = { condition: Expression | null } & (
  | { action: 'update'; assignments: Assignment[] }
  | { action: 'delete' }
  | { action: 'insert'; columns: string[] | null; values: NewValue[] }
);

export interface MergeStatement extends Pick<RowChoice, 'with'> {
  kind: 'merge';
  target: StoredReference;
  source: TableReference;
  on: Expression;
  clauses: Clause[];
}

const MATCHED_TWICE = 'MERGE would change one row of its target twice; make the source match each row at most once';

/** The number of the clause that takes a row, or NULL. */
function clauseNumber(clauses: readonly Clause[], isMatched: Expression): Expression {
  const branches = clauses.map(({ action, condition }, at): [Expression, Expression] => {
    const applies: Expression = action === 'insert' ? { kind: 'unary', op: 'not', operand: isMatched } : isMatched;
    const test: Expression = condition ? { kind: 'logical', op: 'and', operands: [applies, condition] } : applies;
    return [test, { kind: 'number', text: `${at}` }];
  });
  return { kind: 'case', operand: null, branches, otherwise: null };
}

/** A column that an UPDATE leaves alone is absent. */
function valuesOf(clause: Clause, { table }: Target, reference: StoredReference): Map<TableColumn, NewValue> {
  if (clause.action === 'delete') return new Map();
  if (clause.action === 'update') {
    return assignedValues(table, clause.assignments, (qualifier) => isNamedBy(reference, qualifier, table.database));
  }
  const columns = listedColumns(table, clause.columns, clause.values.length);
  if (columns.length !== clause.values.length) {
    const counts = `${columns.length} columns are filled, and ${clause.values.length} values are given`;
    throw new BulkheadError('COLUMN_COUNT_MISMATCH', `Column count doesn't match value count: ${counts}`);
  }
  const generated = columns.find((column, at) => column.generated && clause.values[at]?.kind !== 'default');
  if (generated) refuseGenerated(generated);
  return new Map(
    table.columns.map((column) => [column, clause.values[columns.indexOf(column)] ?? { kind: 'default' }]),
  );
}

async function mergeRows(statement: MergeStatement, context: StatementContext) {
  const { writer, committer } = context.services;
  const { target: reference, source, on, clauses } = statement;
  const target = await Target.open(reference, context, true);
  target.requireAssignable(clauses.flatMap((clause) => (clause.action === 'update' ? clause.assignments : [])));
  const { table, snapshot, rowIds } = target;
  const expressions = expressionContext(context);
  const list = new ValueList(expressions);
  const findNumber = list.add(clauseNumber(clauses, target.isPresent));
  const findOld = table.columns.map(({ name }) => list.add(target.column(name)));
  const findNew = clauses.map(
    (clause) =>
      new Map([...valuesOf(clause, target, reference)].map(([column, value]) => [column, list.addFor(column, value)])),
  );

  const type = clauses.some(({ action }) => action === 'insert') ? 'left' : 'inner';
  const from = { kind: 'join', type, left: source, right: reference, on } as const;
  const chosen = await target.choose(
    { with: statement.with, from, where: null, orderBy: [], limit: null },
    list.expressions,
  );
  const { rowId, nextColumnId } = chosen;
  const number = findNumber(chosen.values);
  const takes = clauses.map((_, at) => compare('=', number, integerLiteral(at)));
  const values = new Map<TableColumn, Scalar>();
  const changes = new Map<TableColumn, Scalar>();
  for (const [position, column] of table.columns.entries()) {
    const old = findOld[position]?.(chosen.values) as Scalar;
    const branches = clauses.flatMap(({ action }, at): [Scalar, Scalar][] =>
      action === 'delete' ? [] : [[takes[at] as Scalar, findNew[at]?.get(column)?.(chosen.values) ?? old]],
    );
    const value = branches.length > 0 ? oneValueOf(branches, column, expressions) : old;
    values.set(column, value);
    if (clauses.some(({ action }, at) => action === 'update' && findNew[at]?.has(column))) {
      changes.set(column, differs(column, old, value, expressions));
    }
  }

  const stored = not(or(FALSE, ...takes.filter((_, at) => clauses[at]?.action === 'delete')));
  const written = await writer.writeRows(
    table,
    {
      root: { kind: 'filter', input: chosen.root, predicate: not(isNull(number)) },
      nextColumnId,
      values,
      partitions: reference.partitions,
      isMerged: table.key !== undefined && type === 'inner',
      // Its rows are whole, whatever the session says of INSERTs.
      merging: {},
      regenerates: true,
      defect: keyDefect(table, changes, not(isNull(rowId))),
      deletes: { rowIds, rowId, stored, tallied: isNull(rowId), repeatMessage: MATCHED_TWICE },
    },
    context,
  );
  const inserted = written.talliedRows;
  // In a key table, a row that found no match must not replace one that has come since.
  const change = { ...changeOf(table, 'MERGE', written, snapshot.version), isStrict: inserted > 0 };
  // Or two that find no match for the same row would both insert it.
  const options = inserted > 0 ? unlessOvertaken(table, snapshot.version, ['MERGE', 'TRANSACTION']) : {};
  if (inserted + written.deletedRows > 0) await committer.commit([change], context, options);
  return inserted + written.deletedRows;
}

export async function merge(statement: MergeStatement, context: StatementContext): Promise<StatementResult> {
  const table = resolveTable(context, statement.target.table, 'LOAD');
  const affectedRows = await context.services.writes.retrying(table, context, () => mergeRows(statement, context));
  return { kind: 'ok', affectedRows };
}
