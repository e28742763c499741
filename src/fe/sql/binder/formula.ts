/** Binds the expressions of policies, apart from the statement that they apply to. */
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { type Type, typeName } from '../../../common/types.ts';
import type { Expression } from '../ast.ts';
import type { ExpressionContext } from '../bind-context.ts';
import type { Formula, Mask, Restriction } from '../guard.ts';
import { MASKS } from '../masks.ts';
import { parseExpressions } from '../parse.ts';
import type { Scalar } from '../relation.ts';
import { replaceScalar } from '../tree.ts';
import { addressVersion } from '../typing/addresses.ts';
import { and, or } from '../typing/build.ts';
import { castTo } from '../typing/cast.ts';
import { asBoolean } from '../typing/conditional.ts';
import { isJson } from '../typing/json-value.ts';
import { isInteger } from '../typing/kinds.ts';
import { isNullLiteral, literal } from '../typing/literals.ts';
import { Statement } from './environment.ts';
import { bindExpression } from './expression.ts';
import { type Field, Scope } from './scope.ts';

/** Whom a formula is bound for. The time is read only if it asks, since that keeps a plan from being kept. */
export interface Subject {
  account: string;
  clock: Pick<ExpressionContext, 'nowMs'>;
}

/** A column's stored value. Undefined if the table has no such field. */
export type StoredValues = (fieldId: number) => Scalar | undefined;

/** Above the ids that a lambda's parameters take. */
const FIRST_INPUT_ID = 2 ** 30;

/** A formula keeps its meaning while each column stays within its family. */
export function familyOf(bound: Type): string {
  if (isInteger(bound)) return 'an integer';
  if (bound.kind === 'DECIMAL') return 'DECIMAL';
  const version = addressVersion(bound);
  return version ? `IPV${version}` : isJson(bound) ? 'JSON' : typeName(bound);
}

function contextOf({ account, clock }: Subject, timeZone: string): ExpressionContext {
  const refuse = (): never => {
    throw invalid('Of the session, a policy can read only CURRENT_USER() and the time');
  };
  const known = { currentUser: account, timeZone, parameters: [], variable: refuse };
  const unknown = { get: refuse };
  const others = { nowMs: { get: () => clock.nowMs }, database: unknown, user: unknown, connectionId: unknown };
  return Object.defineProperties(known, others) as unknown as ExpressionContext;
}

/** Only the `columns` that it names are used. */
export function bindText(
  { sql, timeZone }: Omit<Formula, 'inputs'>,
  columns: Pick<Field, 'name' | 'use'>[],
  subject: Subject,
): Scalar {
  const values: Scalar[] = [];
  const fields = columns.map(({ name, use }, at): Field => {
    const placeholder = (): Scalar => {
      values[at] ??= use();
      return { kind: 'column', id: FIRST_INPUT_ID + at, type: values[at].type };
    };
    return { name, qualifier: [], use: placeholder };
  });
  const statement = new Statement(contextOf(subject, timeZone));
  const environment = { statement, commonTables: undefined, scope: new Scope(fields), clause: 'policy' };
  const bound = bindExpression(parseExpressions(sql)[0] as Expression, environment);
  return replaceScalar(bound, (part) => (part.kind === 'column' ? values[part.id - FIRST_INPUT_ID] : undefined));
}

function bindFormula(formula: Formula, stored: StoredValues, subject: Subject): Scalar {
  const columns = formula.inputs.map(({ name, fieldId, family }) => {
    const value = stored(fieldId);
    if (value && familyOf(value.type) === family) return { name, use: () => value };
    const problem = 'A policy reads a column that has gone or changed its type';
    throw new BulkheadError('TABLE_DENIED', `${problem}, so it lets nothing be read; it must be created again`);
  });
  return bindText(formula, columns, subject);
}

/** A row must pass every restrictive policy and, if there are any, one permissive one. */
export function bindRowTests(restriction: Restriction, stored: StoredValues, clock: Subject['clock']): Scalar[] {
  const { account, restrictive, permissive } = restriction;
  const bind = (formula: Formula): Scalar => asBoolean(bindFormula(formula, stored, { account, clock }));
  const tests = [...restrictive.map(bind), ...(permissive.length > 0 ? [or(...permissive.map(bind))] : [])];
  return tests.length > 0 ? [and(...tests)] : [];
}

/** A kind of mask that the column's type has ceased to suit gives NULL. */
export function bindMask(mask: Mask, value: Scalar, stored: StoredValues, subject: Subject): Scalar {
  const isNamed = typeof mask === 'string';
  const sql = (isNamed && MASKS[mask].sqlFor(value.type)) || 'NULL';
  const masked = isNamed
    ? bindText({ sql, timeZone: 'UTC' }, [{ name: 'c', use: () => value }], subject)
    : bindFormula(mask, stored, subject);
  if (isNullLiteral(masked)) return literal(value.type, null);
  return isNamed && !MASKS[mask].givesText ? castTo(masked, value.type) : masked;
}
