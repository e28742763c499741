import { simpleType } from '../../common/types.ts';
import { quoteAccount } from '../auth/directory.ts';
import type { VariableScope } from '../sql/ast.ts';
import type { Constant, ExpressionContext } from '../sql/bind-context.ts';
import type { StatementContext } from './context.ts';

function readVariable(context: StatementContext, scope: VariableScope, name: string): Constant {
  if (scope === 'user') return context.session.userVariables.get(name) ?? { type: simpleType('NULL'), value: null };
  const value = (scope === 'global' ? context.services.globalVariables.current : context.variables).read(name);
  if (typeof value === 'string') return { type: simpleType('STRING'), value };
  return { type: simpleType('BIGINT'), value: BigInt(value) };
}

export function expressionContext(context: StatementContext): ExpressionContext {
  const { session } = context;
  return {
    database: session.database,
    user: quoteAccount({ name: session.account.name, host: session.clientHost }),
    currentUser: quoteAccount(session.account),
    connectionId: session.id,
    nowMs: context.startedAtMs,
    timeZone: context.variables.get('time_zone'),
    parameters: context.parameters,
    variable: (scope, name) => readVariable(context, scope, name),
  };
}
