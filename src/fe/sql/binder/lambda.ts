import { invalid } from '../../../common/errors.ts';
import { elementType } from '../../../common/types.ts';
import type { Call, Expression } from '../ast.ts';
import type { LambdaForm } from '../functions/definition.ts';
import type { Scalar } from '../relation.ts';
import { applyLambda, toLambda } from '../typing/lambda.ts';
import { once } from '../typing/once.ts';
import type { Environment } from './environment.ts';
import { bindExpression } from './expression.ts';
import { columnField, groupByName, Scope } from './scope.ts';

type WrittenLambda = Extract<Expression, { kind: 'lambda' }>;

export const isLambda = (node: Expression): node is WrittenLambda => node.kind === 'lambda';

/** The lambda may come first, as in Doris, or last, as StarRocks allows. */
export function bindLambdaCall(call: Call, form: LambdaForm | undefined, environment: Environment): Scalar {
  const [{ parameters, body }, another] = call.args.filter(isLambda) as [WrittenLambda, WrittenLambda?];
  const name = call.name.toUpperCase();
  if (!form) throw invalid(`${name} does not take a lambda`);
  if (another) throw invalid(`${name} takes one lambda`);
  const args = call.args.filter((arg) => !isLambda(arg)).map((arg) => bindExpression(arg, environment));
  const types = form.arraysOf(args).map(({ type }) => elementType(type));
  if (types.length !== parameters.length)
    throw invalid(`The lambda of ${name} has ${parameters.length} parameters, but needs ${types.length}`);
  const byName = groupByName(parameters, (parameter) => parameter);
  if (byName.size < parameters.length) throw invalid("A lambda's parameters need different names");

  const { statement, scope, alias } = environment;
  const columns = types.map((type, at) => statement.column(parameters[at] as string, type));
  const within: Environment = {
    ...environment,
    scope: new Scope(
      columns.map((column) => columnField(column)),
      scope,
    ),
    alias:
      alias && ((wanted, inAggregate) => (byName.has(wanted.toLowerCase()) ? undefined : alias(wanted, inAggregate))),
    aggregates: undefined,
    windows: undefined,
  };
  const result = bindExpression(
    form.takesRow && body.kind === 'row' ? { kind: 'call', name: 'struct', args: body.items } : body,
    within,
  );
  const lambda = toLambda(
    columns.map(({ id, type }) => ({ kind: 'column', type, id })),
    form.convert?.(result) ?? result,
  );

  const apply = (given: Scalar[]): Scalar => {
    const arrays = form.arraysOf(given.slice(0, args.length));
    const results = applyLambda({ ...lambda, captured: given.slice(args.length) }, arrays);
    return form.finish(results, ...arrays);
  };
  const bound = once(call.name, [...args, ...lambda.captured], apply, args);
  // A call that computes its arguments once hides them, and the lambda, in its body.
  return lambda.volatile ? markVolatile(bound) : bound;
}

function markVolatile(scalar: Scalar): Scalar {
  if (scalar.kind === 'function') return { ...scalar, volatile: true };
  return scalar.kind === 'operator' ? { ...scalar, args: scalar.args.map(markVolatile) } : scalar;
}
