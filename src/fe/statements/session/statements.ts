import { BulkheadError, invalid } from '../../../common/errors.ts';
import { MAX_SESSION_BYTES } from '../../../common/limits.ts';
import type { Expression, TableName, VariableScope } from '../../sql/ast.ts';
import type { Constant } from '../../sql/bind-context.ts';
import { detached } from '../../sql/detached.ts';
import { formatValue } from '../../sql/typing/literals.ts';
import { unknownComputeGroup } from '../../state/cluster/cluster.ts';
import { storeGlobalVariables } from '../../state/session/global-variables.ts';
import type { Session } from '../../state/session/session.ts';
import { type Characteristics, endTransaction, type Transaction } from '../../state/session/transaction.ts';
import { refuseGlobalOnly, Variables, variableNamed } from '../../state/session/variables.ts';
import { anyDatabaseOf, type StatementContext, type StatementFamily } from '../context.ts';
import { evaluate } from '../evaluate.ts';
import { OK, type StatementResult } from '../result.ts';
import { type SystemTable, systemColumns } from '../system-table.ts';
import { commitBeforeLeaving } from '../transactions/commit.ts';
import { use } from './use.ts';

interface Assignment {
  scope: VariableScope | 'next transaction';
  name: string;
  /** Null for DEFAULT. */
  value: Expression | null;
}

type SessionStatement =
  | { kind: 'use'; database: Omit<TableName, 'name'> | null; group: string | null }
  | { kind: 'set'; assignments: Assignment[] }
  | { kind: 'sync' };

// Charged for each user variable beyond its name and value.
const ENTRY_BYTES = 1024;

function bytesOf(name: string, variable: Constant | undefined): number {
  if (!variable) return 0;
  const { value } = variable;
  return ENTRY_BYTES + name.length + (typeof value === 'string' || Buffer.isBuffer(value) ? value.length : 0);
}

function checkSize(bytes: number): void {
  if (bytes <= MAX_SESSION_BYTES) return;
  throw new BulkheadError('LIMIT_EXCEEDED', `A session's user variables hold at most ${MAX_SESSION_BYTES} bytes`);
}

async function textOf(context: StatementContext, { name, value }: Assignment, defaults: Variables): Promise<string> {
  if (value === null) return String(defaults.get(variableNamed(name)));
  const constant = await evaluate(context, value);
  return constant.value === null ? 'NULL' : formatValue(constant.value, constant.type);
}

/** Under `autocommit = 0`, one that has only read gives way to the next. */
function requireUnbegun(transaction: Transaction | undefined, { readOnly }: Characteristics): void {
  if (!transaction) return;
  transaction.requireAlive();
  const hasBegun = transaction.isExplicit && (transaction.sinceMs !== undefined || readOnly !== undefined);
  if (hasBegun || transaction.hasWritten)
    throw invalid("Transaction characteristics can't be changed while a transaction is in progress");
}

function setNextTransaction(session: Session, next: Characteristics): void {
  const characteristics = { ...session.nextTransaction, ...next };
  if (session.transaction?.isExplicit) Object.assign(session.transaction.characteristics, next);
  else endTransaction(session);
  session.nextTransaction = characteristics;
}

/** Makes all of the assignments or none. */
async function set(assignments: readonly Assignment[], context: StatementContext): Promise<StatementResult> {
  const { session, access, services } = context;
  let variables = session.variables.withGlobalOnlyOf(context.variables);
  const userVariables = new Map(session.userVariables);
  let userBytes = [...userVariables].reduce((sum, entry) => sum + bytesOf(...entry), 0);
  const next: Characteristics = {};
  let setsAccessMode = false;
  const globals: [string, string][] = [];
  const soFar = (): StatementContext => ({ ...context, variables, session: { ...session, userVariables } });
  for (const assignment of assignments) {
    const { scope, name, value } = assignment;
    if (scope === 'user') {
      const { type, value: result } = await evaluate(soFar(), value ?? { kind: 'null' });
      // Checked before each copy is made, since one SET can copy a long value thousands of times.
      userBytes += bytesOf(name, { type, value: result }) - bytesOf(name, userVariables.get(name));
      checkSize(userBytes);
      userVariables.set(detached(name), { type, value: typeof result === 'string' ? detached(result) : result });
      continue;
    }
    if (scope === 'global') access.require('ADMIN');
    else refuseGlobalOnly(name);
    const text = await textOf(soFar(), assignment, scope === 'global' ? new Variables() : session.initialVariables);
    const changed = variables.with(name, detached(text));
    if (variableNamed(name) === 'query_history_compute_group' && text !== '' && !services.cluster.groupNamed(text))
      throw unknownComputeGroup(text);
    const isAccessMode = variableNamed(name) === 'transaction_read_only';
    if (scope === 'next transaction') {
      if (isAccessMode) next.readOnly = changed.get('transaction_read_only');
      else next.isolation = changed.get('transaction_isolation');
      requireUnbegun(session.transaction, next);
      continue;
    }
    setsAccessMode ||= isAccessMode;
    // As in Doris, a global value applies to this session too.
    variables = changed;
    if (scope === 'global') globals.push([name, text]);
  }
  if (variables.get('autocommit') && !session.variables.get('autocommit')) await commitBeforeLeaving(context);
  if (globals.length > 0) await storeGlobalVariables(services.catalog, globals);
  if (setsAccessMode) delete session.nextTransaction?.readOnly;
  if (Object.keys(next).length > 0) setNextTransaction(session, next);
  session.variables = variables;
  session.userVariables = userVariables;
  return OK;
}

export const sessionStatements: StatementFamily<SessionStatement> = {
  async use({ database, group }, context) {
    await use(context, database && anyDatabaseOf(context, database), group);
    return OK;
  },

  set: ({ assignments }, context) => set(assignments, context),

  // Every statement starts by catching up with the catalog, which is all that this asks.
  sync: () => OK,
};

const VARIABLE_COLUMNS = systemColumns('VARIABLE_NAME VARIABLE_VALUE');

export const VARIABLE_TABLES: Record<string, SystemTable> = {
  session_variables: { columns: VARIABLE_COLUMNS, rows: ({ variables }) => variables.list() },
  global_variables: { columns: VARIABLE_COLUMNS, rows: ({ globals }) => globals.list() },
};
