import { simpleType } from '../../common/types.ts';
import { memoize } from '../planner/memoize.ts';
import type { VariableScope } from '../sql/ast.ts';
import type { Constant, ExpressionContext } from '../sql/bind-context.ts';
import { refusesDivisionByZero } from '../sql/sql-mode.ts';
import { quoteAccount } from '../state/access/directory.ts';
import type { Execution } from '../state/session/execution.ts';

/** No string is this long. */
const UNCUT_BYTES = 2 ** 32 - 1;

function readVariable(execution: Execution, scope: VariableScope, name: string): Constant {
  if (scope === 'user') return execution.session.userVariables.get(name) ?? { type: simpleType('NULL'), value: null };
  const value = (scope === 'global' ? execution.globals : execution.variables).read(name);
  if (typeof value === 'string') return { type: simpleType('STRING'), value };
  if (!Number.isInteger(value)) return { type: simpleType('DOUBLE'), value };
  return { type: simpleType('BIGINT'), value: BigInt(value) };
}

const namesOf = memoize(({ account, clientHost }: Execution['session']) => ({
  user: quoteAccount({ name: account.name, host: clientHost }),
  currentUser: quoteAccount(account),
}));

export function expressionContext(execution: Execution): ExpressionContext {
  const { session, variables, activity } = execution;
  const { user, currentUser } = namesOf(session);
  const concatBytes = variables.get('group_concat_max_len');
  return {
    database: session.database,
    user,
    currentUser,
    connectionId: session.id,
    nowMs: execution.startedAtMs,
    timeZone: variables.get('time_zone'),
    groupConcatMaxBytes: concatBytes < UNCUT_BYTES ? concatBytes : undefined,
    refusesDivisionByZero: activity.queryType === 'insert' && refusesDivisionByZero(variables.get('sql_mode')),
    parameters: execution.parameters,
    variable: (scope, name) => readVariable(execution, scope, name),
  };
}
