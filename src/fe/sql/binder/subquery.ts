import { BulkheadError } from '../../../common/errors.ts';
import type { Comparison, Query } from '../ast.ts';
import type { AggregateCall, Column, Relation, Scalar } from '../relation.ts';
import { columnRef, visitScalar } from '../tree.ts';
import { not, or } from '../typing/build.ts';
import { castTo } from '../typing/cast.ts';
import { commonType } from '../typing/coercion.ts';
import { comparablePair, compare } from '../typing/comparison.ts';
import { caseWhen } from '../typing/conditional.ts';
import { BIGINT, BOOLEAN } from '../typing/kinds.ts';
import { FALSE, integerLiteral, NULL } from '../typing/literals.ts';
import { once } from '../typing/once.ts';
import { inSessionZoneBesideDates } from '../typing/zoned-text.ts';
import type { BoundRelation, Environment, Statement } from './environment.ts';
import { bindQueryNode, withValues } from './query.ts';

export function operandCountError(expected: number): BulkheadError {
  return new BulkheadError('OPERAND_COLUMNS', `Operand should contain ${expected} column(s)`);
}

function bindInner(query: Query, environment: Environment, width?: number): BoundRelation {
  const { statement, commonTables, scope } = environment;
  if (!statement.tables) throw new BulkheadError('NOT_SUPPORTED', 'A subquery is not supported here');
  statement.countTable();
  const before = scope.aggregates;
  scope.aggregates = environment.aggregates;
  const bound = bindQueryNode(query, { statement, commonTables, outer: scope });
  scope.aggregates = before;
  if (width !== undefined && bound.columns.length !== width) throw operandCountError(width);
  return bound;
}

export function bindScalarSubquery(query: Query, environment: Environment): Scalar {
  const { relation, columns } = bindInner(query, environment, 1);
  return { kind: 'subquery', type: (columns[0] as Column).type, test: 'scalar', args: [], query: relation };
}

export function bindExists(query: Query, environment: Environment): Scalar {
  return { kind: 'subquery', type: BOOLEAN, test: 'exists', args: [], query: bindInner(query, environment).relation };
}

const OPPOSITE = { '=': '<>', '<>': '=', '<': '>=', '<=': '>', '>': '<=', '>=': '<' } as const;

/** `x op ALL (...)` is `NOT (x opposite ANY (...))`. */
export function bindQuantified(
  op: Comparison,
  all: boolean,
  left: Scalar[],
  query: Query,
  environment: Environment,
): Scalar {
  if (op === '<=>') throw new BulkheadError('INVALID', '<=> cannot be used with ANY or ALL');
  if (all) return not(bindQuantified(OPPOSITE[op], false, left, query, environment));
  if (op !== '=' && left.length !== 1) throw operandCountError(1);
  const { statement } = environment;
  const inner = bindInner(query, environment, left.length);
  const pairs = inner.columns.map((column, i) => {
    const alike = comparablePair(
      ...inSessionZoneBesideDates([left[i] as Scalar, columnRef(column)], statement.context),
    );
    const type = commonType(alike);
    return alike.map((value) => castTo(value, type)) as [Scalar, Scalar];
  });
  if (op !== '=') return anyByExtremes(op, pairs[0] as [Scalar, Scalar], inner.relation, statement);
  const converted = withValues(
    inner,
    pairs.map(([, value]) => value),
    statement,
  );
  return { kind: 'subquery', type: BOOLEAN, test: 'in', args: pairs.map(([value]) => value), query: converted };
}

/** Some value passes an inequality exactly when the least or the greatest does. */
function anyByExtremes(
  op: Comparison,
  [subject, value]: [Scalar, Scalar],
  input: Relation,
  statement: Statement,
): Scalar {
  // It moves into the subquery, which is not computed anew for each row.
  visitScalar(subject, (part) => {
    if (part.kind !== 'function' || !part.volatile) return;
    throw new BulkheadError(
      'NOT_SUPPORTED',
      `The left side of ${op} ANY or ALL cannot call ${part.name.toUpperCase()}`,
    );
  });
  const calls: AggregateCall[] = [];
  const aggregate = (name: string, ...args: Scalar[]): Scalar => {
    const column = statement.column(name, name === 'count' ? BIGINT : value.type);
    calls.push({ column, name, args, distinct: false, orderBy: [] });
    return columnRef(column);
  };
  const extremes = op === '<>' ? ['min', 'max'] : [op.startsWith('<') ? 'max' : 'min'];
  const passes = once('any', [subject, ...extremes.map((name) => aggregate(name, value))], ([left, ...bounds]) =>
    or(...bounds.map((bound) => compare(op, left, bound))),
  );
  const rows = aggregate('count');
  const unlessNulls = caseWhen([[compare('=', rows, aggregate('count', value)), FALSE]], NULL);
  const result = caseWhen([[compare('=', rows, integerLiteral(0)), FALSE]], or(passes, unlessNulls));
  const items = [{ column: statement.column('any', BOOLEAN), value: result }];
  const query: Relation = { kind: 'project', input: { kind: 'aggregate', input, keys: [], calls }, items };
  return { kind: 'subquery', type: BOOLEAN, test: 'scalar', args: [], query };
}
