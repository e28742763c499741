/** Puts a table's guard between it and the query: a filter under a barrier for rows, and a projection for masks. */
import { BulkheadError } from '../../../common/errors.ts';
import type { Guard } from '../guard.ts';
import { quoteName } from '../names.ts';
import type { Computed, Relation, Scalar } from '../relation.ts';
import { ROW_ID } from '../row-ids.ts';
import { columnRef, sameScalar } from '../tree.ts';
import { and, kernelCall } from '../typing/build.ts';
import { BOOLEAN } from '../typing/kinds.ts';
import { literal } from '../typing/literals.ts';
import type { Statement } from './environment.ts';
import { bindMask, bindRowTests, type StoredValues } from './formula.ts';
import type { BoundFrom } from './from.ts';
import type { Field } from './scope.ts';

function denial({ table, grantee }: Guard, column: string): BulkheadError {
  if (!grantee) {
    const problem = 'The user who created a view in this query may no longer read its columns';
    return new BulkheadError('TABLE_DENIED', `${problem}; create the view again`);
  }
  const needed = `SELECT_PRIV(${quoteName(column)}) ON ${table}`;
  const remedy = `An administrator can run: GRANT ${needed} TO ${grantee}`;
  return new BulkheadError('COLUMN_DENIED', `Access denied for user ${grantee}: this needs ${needed}. ${remedy}`);
}

function withoutHiddenRows(input: Relation, guard: Guard, stored: StoredValues, statement: Statement): Relation {
  const read = new Map<number, Scalar | undefined>();
  const noting: StoredValues = (fieldId) => read.set(fieldId, stored(fieldId)).get(fieldId);
  const tests = guard.restrictions.flatMap((restriction) => bindRowTests(restriction, noting, statement.context));
  if (tests.length === 0) return input;
  const isOpaque = guard.isOpaque && read.size > 0;
  const predicate = isOpaque ? kernelCall('row_policy', BOOLEAN, ...([...read.values()] as Scalar[])) : and(...tests);
  statement.countReuse(predicate);
  return { kind: 'barrier', input: { kind: 'filter', input, predicate } };
}

/** Undefined if it has no mask. Masks that disagree leave nothing of it. */
function maskedValue(fieldId: number, guard: Guard, stored: StoredValues, statement: Statement): Scalar | undefined {
  const value = stored(fieldId) as Scalar;
  const [first, ...others] = guard.restrictions.flatMap(({ account, masks }) =>
    (masks.get(fieldId) ?? []).map((mask) => bindMask(mask, value, stored, { account, clock: statement.context })),
  );
  if (!first) return undefined;
  const masked = others.every((other) => sameScalar(first, other)) ? first : literal(value.type, null);
  statement.countReuse(masked);
  return guard.isOpaque ? kernelCall('masked', masked.type, value) : masked;
}

/** `fieldIds` are those of the table's fields, in their order. */
export function guarded(table: BoundFrom, fieldIds: number[], guard: Guard, statement: Statement): BoundFrom {
  const byId = new Map(fieldIds.map((fieldId, at) => [fieldId, table.fields[at]]));
  const stored: StoredValues = (fieldId) => byId.get(fieldId)?.use();
  const input = withoutHiddenRows(table.relation, guard, stored, statement);
  const items: Computed[] = [];
  const fields: Field[] = [];
  for (const [at, field] of table.fields.entries()) {
    const { name } = field;
    const fieldId = fieldIds[at] as number;
    let passed: Scalar | undefined;
    let shown: Scalar | undefined;
    const pass = (): Scalar => {
      if (passed) return passed;
      passed = field.use();
      if (passed.kind === 'column') items.push({ column: { id: passed.id, name, type: passed.type }, value: passed });
      return passed;
    };
    const show = (): Scalar => {
      if (!guard.granted.has(fieldId) && fieldId !== ROW_ID.fieldId) throw denial(guard, name);
      const value = maskedValue(fieldId, guard, stored, statement);
      if (!value) return pass();
      const column = statement.column(name, value.type);
      items.push({ column, value });
      return columnRef(column);
    };
    fields.push({ ...field, use: () => (shown ??= show()) });
    if (guard.storedPrefix) fields.push({ ...field, name: guard.storedPrefix + name, hidden: true, use: pass });
  }
  const hasMasks = guard.restrictions.some(({ masks }) => masks.size > 0);
  return { relation: hasMasks ? { kind: 'project', input, items } : input, fields };
}
