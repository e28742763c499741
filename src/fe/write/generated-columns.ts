/** The expression of a generated column. */
import { BulkheadError, invalid } from '../../common/errors.ts';
import { sameType } from '../../common/types.ts';
import { findColumn, type TableColumn, type TableDefinition } from '../catalog/table.ts';
import { keyColumnsOf, sequenceOf } from '../catalog/table-key.ts';
import { everyPart, isVolatile } from '../planner/scalars.ts';
import type { Expression } from '../sql/ast.ts';
import type { ExpressionContext } from '../sql/bind-context.ts';
import { bindScalar } from '../sql/binder/bind.ts';
import { parseExpressions } from '../sql/parse.ts';
import { refuse } from '../sql/refuse.ts';
import type { Scalar } from '../sql/relation.ts';
import { columnsRead } from '../sql/tree.ts';
import { boundType } from '../sql/typing/column-type.ts';
import { assignable } from './assignment.ts';

type Columns = Pick<TableDefinition, 'columns'>;

export interface Generation {
  /** In it, each column's id is its field id. */
  value: Scalar;
  inputs: TableColumn[];
}

/** Of a session, the expression may know only its time zone. */
function contextFor({ name }: TableColumn, timeZone: string): ExpressionContext {
  const unknown = (): never => {
    throw invalid(`The generated column '${name}' cannot depend on the time, the session or chance`);
  };
  const guarded = ['database', 'user', 'currentUser', 'connectionId', 'nowMs'].map((key) => [key, { get: unknown }]);
  const known = { timeZone, parameters: [], variable: unknown };
  return Object.defineProperties(known, Object.fromEntries(guarded)) as unknown as ExpressionContext;
}

export function generationOf({ columns }: Columns, column: TableColumn, timeZone = 'UTC'): Generation {
  const context = contextFor(column, timeZone);
  const named = columns.map((one) => ({ id: one.fieldId, name: one.name, type: boundType(one) }));
  const value = bindScalar(parseExpressions(column.generated as string)[0] as Expression, context, named);
  if (!everyPart(value, (part) => !isVolatile(part))) context.variable('session', '');
  const read = columnsRead(value);
  return { value, inputs: columns.filter(({ fieldId }) => read.has(fieldId)) };
}

function checkGenerated(table: TableDefinition, column: TableColumn): void {
  const { name } = column;
  if (column.default || column.autoIncrement !== undefined || column === sequenceOf(table)) {
    throw invalid(`The generated column '${name}' cannot have a DEFAULT or AUTO_INCREMENT, or be the sequence`);
  }
  if (column.aggregation && !column.aggregation.startsWith('REPLACE'))
    refuse(`${column.aggregation} of a generated column`);
  const { value, inputs } = generationOf(table, column);
  assignable(value, column.type);
  const keys = keyColumnsOf(table);
  for (const input of inputs) {
    const cannot = (why: string) => invalid(`The generated column '${name}' cannot read '${input.name}', ${why}`);
    if (input.generated && table.columns.indexOf(input) >= table.columns.indexOf(column)) {
      throw cannot('which is not generated before it');
    }
    if (input.autoIncrement !== undefined || input.hidden) throw cannot('which is AUTO_INCREMENT or hidden');
    // It is computed before rows are merged, so it would not follow the merged value.
    if (input.aggregation && input.aggregation !== 'REPLACE') throw cannot(`which is merged by ${input.aggregation}`);
    if (keys.includes(column) && !keys.includes(input)) throw cannot('which unlike it is outside the key');
  }
}

/** Also checks ON UPDATE. */
export function checkComputedColumns(table: TableDefinition): void {
  for (const column of table.columns) {
    if (column.generated) checkGenerated(table, column);
    if (!column.stampsUpdates) continue;
    if (column.default?.kind !== 'current_timestamp' || keyColumnsOf(table).includes(column)) {
      throw invalid(
        `ON UPDATE needs a DATETIME outside the key with DEFAULT CURRENT_TIMESTAMP, unlike '${column.name}'`,
      );
    }
  }
}

/** Stored values are never computed again, so what they came from must stay as it is. */
export function checkGenerationsKept(before: Columns, after: Columns): void {
  for (const column of before.columns) {
    if (!column.generated || !after.columns.some(({ fieldId }) => fieldId === column.fieldId)) continue;
    for (const { name, fieldId, type } of generationOf(before, column).inputs) {
      const now = findColumn(after.columns, name);
      if (now?.fieldId === fieldId && sameType(now.type, type)) continue;
      throw invalid(`Column '${name}' cannot be dropped, renamed or retyped, as '${column.name}' is generated from it`);
    }
  }
}

export function refuseGenerated({ name }: TableColumn): never {
  throw new BulkheadError('BAD_VALUE', `Column '${name}' is generated, so it can be set only to DEFAULT`);
}
