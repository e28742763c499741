import { BulkheadError } from '../../../common/errors.ts';
import type { Call, Expression } from '../ast.ts';
import type { Accumulate, AggregateDefinition, Signature } from '../functions/definition.ts';
import { convertArgument, parameterAt } from '../functions/definition.ts';
import { findFunction } from '../functions/registry.ts';
import type { Scalar } from '../relation.ts';
import { argsOf, columnsRead } from '../tree.ts';
import { stringLiteral, textValue } from '../typing/literals.ts';
import { sortKey } from '../typing/sort-key.ts';
import { checkedDivisor } from './divisor.ts';
import type { Environment, Statement } from './environment.ts';
import { bindExpression } from './expression.ts';
import { bindLambdaCall, isLambda } from './lambda.ts';
import { byPosition } from './select-list.ts';
import { bindWindow } from './window.ts';

const REMAINDERS = ['mod', 'fmod', 'pmod'];

export function bindCall(call: Call, environment: Environment): Scalar {
  const definition = findFunction(call.name, call.args.length);
  const refuse = (what: string): never => {
    throw new BulkheadError('INVALID', `${call.name.toUpperCase()} does not take ${what}`);
  };
  const options = definition.kind === 'scalar' ? [] : definition.options;
  if (call.distinct && !options.includes('distinct')) refuse('DISTINCT');
  if ((call.orderBy || call.separator !== undefined) && !options.includes('ordered')) refuse('ORDER BY or SEPARATOR');
  if (call.ignoreNulls && !options.includes('ignore nulls')) refuse('IGNORE NULLS');
  if (call.over && (definition.kind === 'scalar' || call.name.startsWith('grouping'))) refuse('OVER');
  if (call.over && call.orderBy) refuse('both ORDER BY and OVER');
  if (call.args.some(isLambda))
    return bindLambdaCall(call, definition.kind === 'scalar' ? definition.lambda : undefined, environment);
  if (definition.kind === 'scalar') {
    const args = bindArguments(call.args, definition, environment);
    for (const pattern of definition.patternsAmong?.(args) ?? [])
      environment.statement.countPattern(textValue(pattern) ?? '');
    if (REMAINDERS.includes(call.name))
      args[1] = checkedDivisor(args[0] as Scalar, args[1] as Scalar, environment.statement);
    return definition.bind(environment.statement.context, ...args);
  }
  if (!call.over && definition.kind === 'window')
    throw new BulkheadError('INVALID', `${call.name.toUpperCase()} needs an OVER clause`);
  return (call.over ? bindWindowCall : bindAggregateCall)(call, definition, environment);
}

/** An `interval` parameter becomes two values, the amount and the name of its unit. A plain number counts days. */
export function bindArguments(args: Expression[], signature: Signature, environment: Environment): Scalar[] {
  return args.flatMap((arg, i) => {
    const parameter = parameterAt(signature, i);
    if (parameter !== 'interval')
      return convertArgument(parameter, bindExpression(arg, environment), environment.statement.context);
    const { amount, unit } = arg.kind === 'interval' ? arg : { amount: arg, unit: 'day' };
    return [bindExpression(amount, environment), stringLiteral(unit)];
  });
}

function misplaced(call: Call, { clause }: Environment): BulkheadError {
  const kind = call.over ? 'window' : 'group';
  return new BulkheadError(
    'MISPLACED_AGGREGATE',
    `Invalid use of ${kind} function ${call.name.toUpperCase()} in ${clause}`,
  );
}

/** AVG gives its argument to both a SUM and a COUNT, which would double a nest of subqueries at each level. */
function subqueryReuseCounter(statement: Statement): (value: Scalar) => void {
  const seen = new Set<Scalar>();
  const count = (value: Scalar): void => {
    if (value.kind !== 'subquery') for (const arg of argsOf(value)) count(arg);
    else if (seen.has(value)) statement.countReuse(value);
    else seen.add(value);
  };
  return count;
}

function bindAggregateCall(call: Call, definition: AggregateDefinition, environment: Environment): Scalar {
  const { scope, alias, windows, statement } = environment;
  if (!environment.aggregates && !scope.outer) throw misplaced(call, environment);
  const innermostRead = scope.watch();
  let usesAlias = false;
  const inner: Environment = {
    ...environment,
    alias:
      alias &&
      ((name, withinAggregate) => {
        const value = alias(name, withinAggregate);
        usesAlias ||= value !== undefined;
        return value;
      }),
    aggregates: undefined,
    windows: undefined,
    withinAggregate: !call.name.startsWith('grouping'),
  };
  const args = bindArguments(call.args, definition, inner);
  const orderBy = (call.orderBy ?? []).map((item) => {
    const argument = byPosition(item.value, args, 'order clause');
    if (argument) statement.countReuse(argument);
    return { ...item, value: sortKey(argument ?? bindExpression(item.value, inner)) };
  });
  // SQL gives an aggregate of only an outer query's columns to that query.
  const owner = (usesAlias ? undefined : innermostRead()) ?? scope;
  const { aggregates } = owner === scope ? environment : owner;
  if (!aggregates) throw misplaced(call, environment);
  if (alias || owner !== scope) {
    const read = [...args, ...orderBy.map((key) => key.value)].flatMap((arg) => [...columnsRead(arg)]);
    if (read.some((id) => aggregates.columnIds.has(id) || windows?.calls.columnIds.has(id)))
      throw misplaced(call, environment);
  }
  const countUse = subqueryReuseCounter(statement);
  const accumulate: Accumulate = ({ type, distinct = call.distinct ?? false, ...accumulation }) => {
    for (const value of accumulation.args) countUse(value);
    return aggregates.add({ orderBy, ...accumulation, column: statement.column(accumulation.name, type), distinct });
  };
  return definition.bind({ accumulate, call, orderBy, context: statement.context }, ...args);
}

function bindWindowCall(call: Call, definition: AggregateDefinition, environment: Environment): Scalar {
  const { windows, statement } = environment;
  if (!windows || !call.over) throw misplaced(call, environment);
  const inner = { ...environment, windows: undefined };
  const args = bindArguments(call.args, definition, inner);
  const window = bindWindow(call.over, windows.named, inner);
  const countUse = subqueryReuseCounter(statement);
  const accumulate: Accumulate = ({
    name,
    type,
    distinct = call.distinct ?? false,
    ignoresNulls = false,
    args: values,
  }) => {
    for (const value of values) countUse(value);
    return windows.calls.add({
      ...window,
      column: statement.column(name, type),
      name,
      args: values,
      distinct,
      ignoresNulls,
    });
  };
  return definition.bind({ accumulate, call, orderBy: [], context: statement.context }, ...args);
}
