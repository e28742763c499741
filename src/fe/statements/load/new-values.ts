/** The values that UPDATE and MERGE give to a row's columns. */

import { BulkheadError } from '../../../common/errors.ts';
import { isNested, MAX_DECIMAL_PRECISION, storedAs, type Type } from '../../../common/types.ts';
import type { Table, TableColumn } from '../../catalog/table.ts';
import type { Expression } from '../../sql/ast.ts';
import type { ExpressionContext } from '../../sql/bind-context.ts';
import type { Scalar } from '../../sql/relation.ts';
import { and, not } from '../../sql/typing/build.ts';
import { castTo } from '../../sql/typing/cast.ts';
import { compare } from '../../sql/typing/comparison.ts';
import { caseWhen, coalesce } from '../../sql/typing/conditional.ts';
import {
  cappedDecimal,
  DOUBLE,
  isExact,
  isFloating,
  isInteger,
  isText,
  STRING,
  wholeDigits,
} from '../../sql/typing/kinds.ts';
import { stringLiteral } from '../../sql/typing/literals.ts';
import { nestedText } from '../../sql/typing/nested.ts';
import { assignable, defaultOf, listedColumns, requireColumn } from '../../write/assignment.ts';
import { refuseGenerated } from '../../write/generated-columns.ts';
import { storedValue } from '../../write/stored-value.ts';

export type NewValue = Expression | { kind: 'default' };

export interface Assignment {
  qualifier: string[];
  name: string;
  value: NewValue;
}

/** Collects expressions for one query, and then finds each among its results. */
export class ValueList {
  readonly expressions: Expression[] = [];
  readonly #context: ExpressionContext;

  constructor(context: ExpressionContext) {
    this.#context = context;
  }

  add(expression: Expression): (values: Scalar[]) => Scalar {
    const position = this.expressions.push(expression) - 1;
    return (values) => values[position] as Scalar;
  }

  addFor(column: TableColumn, value: NewValue): (values: Scalar[]) => Scalar {
    if (value.kind !== 'default') return this.add(value);
    const fallback = defaultOf(column, this.#context);
    return () => fallback;
  }
}

/** `isTarget` says whether a qualifier names the table. */
export function assignedValues(
  table: Table,
  assignments: readonly Assignment[],
  isTarget: (qualifier: string[]) => boolean,
): Map<TableColumn, NewValue> {
  const other = assignments.find(({ qualifier }) => !isTarget(qualifier));
  if (other) {
    const name = [...other.qualifier, other.name].join('.');
    throw new BulkheadError(
      'UNKNOWN_COLUMN',
      `'${name}' is not a column of '${table.name}', the one table being changed`,
    );
  }
  const names = assignments.map(({ name }) => requireColumn(table, name).name);
  const values = new Map(listedColumns(table, names).map((column, at) => [column, assignments[at]?.value as NewValue]));
  for (const [column, value] of values) {
    if (column.generated) values.delete(value.kind === 'default' ? column : refuseGenerated(column));
  }
  for (const column of table.columns) {
    if (column.stampsUpdates && !values.has(column)) values.set(column, { kind: 'default' });
  }
  return values;
}

export function differs({ type }: TableColumn, old: Scalar, next: Scalar, context: ExpressionContext): Scalar {
  const stored = storedValue(assignable(next, type), type, context);
  // JSON is compared as the text that it is stored as, and a sketch as its bytes.
  return not(compare('<=>', { ...old, type: storedAs(type) }, { ...stored, type: storedAs(type) }));
}

/** A row with another key would silently replace whichever row has it. Undefined if no key column is assigned. */
export function keyDefect(table: Table, changes: ReadonlyMap<TableColumn, Scalar>, isOld: Scalar): Scalar | undefined {
  const keys = new Set(table.key && listedColumns(table, table.key.columns));
  const branches = [...changes]
    .filter(([column]) => keys.has(column))
    .map(([{ name }, changed]): [Scalar, Scalar] => [
      and(isOld, changed),
      stringLiteral(`the key column '${name}' cannot be changed; insert the new row and delete the old`),
    ]);
  return branches.length > 0 ? caseWhen(branches) : undefined;
}

/** In a type that loses nothing of any of them, so that the sink can check each as it would an INSERT's. */
function alike(values: Scalar[], target: Type, context: ExpressionContext): Scalar[] {
  const types = values.map(({ type }) => type);
  const most = (measure: (type: Type) => number): number => Math.max(...types.map(measure));
  if (types.every(isInteger) || types.every(({ kind }) => kind === target.kind && kind !== 'DECIMAL')) return values;
  if (isNested(target)) return values.map((value) => (isNested(value.type) ? nestedText(value) : value));
  if (types.every(isFloating) && isFloating(target)) return values.map((value) => castTo(value, DOUBLE));
  const [whole, scale] = [most(wholeDigits), most((type) => type.scale)];
  if (types.every(isExact) && whole + scale <= MAX_DECIMAL_PRECISION) {
    return values.map((value) => castTo(value, cappedDecimal(whole, scale)));
  }
  if (isText(target)) return values.map((value) => castTo(value, target));
  return values.map((value) =>
    isText(value.type)
      ? castTo(value, STRING)
      : coalesce(castTo(storedValue(value, target, context), STRING), castTo(value, STRING)),
  );
}

/** The value of the first branch whose condition holds, or else of the last. */
export function oneValueOf(branches: [Scalar, Scalar][], { type }: TableColumn, context: ExpressionContext): Scalar {
  const given = branches.map(([, value]) => assignable(value, type));
  // As JSON, a string would lose its quotes beside other strings.
  const plain = given.map((value) => (value.type.kind === 'STRING' ? { ...value, type: STRING } : value));
  const values = plain.length === 1 ? plain : alike(plain, type, context);
  const last = values.pop() as Scalar;
  const earlier = values.map((value, at): [Scalar, Scalar] => [branches[at]?.[0] as Scalar, value]);
  return earlier.length === 0 ? last : caseWhen(earlier, last);
}
