/** How each of a client's statements meets its session's transaction. */

import { BulkheadError } from '../../../common/errors.ts';
import type { Soon } from '../../../common/soon.ts';
import type { Session } from '../../state/session/session.ts';
import { type Characteristics, rollBack, Transaction } from '../../state/session/transaction.ts';
import { expireTransaction } from '../../state/session/transaction-expiry.ts';
import type { StatementContext, StatementHandler } from '../context.ts';
import { writeHeldRows } from '../load/held-rows.ts';
import type { StatementResult } from '../result.ts';
import { commitTransaction } from './commit.ts';

type Run = () => Soon<StatementResult>;

export function nextCharacteristics({ nextTransaction, variables }: Session): Characteristics {
  return { isolation: variables.get('transaction_isolation'), ...nextTransaction };
}

/** As in MySQL, it commits what came before it. Unlike there, a BEGIN stays in force, so that a ROLLBACK still undoes what follows. */
async function runOutside(run: Run, context: StatementContext): Promise<StatementResult> {
  const { session, services } = context;
  const { transaction } = session;
  transaction?.requireAlive();
  const label = transaction?.hasWritten ? undefined : transaction?.label;
  await commitTransaction(context);
  try {
    return await run();
  } finally {
    if (transaction?.isExplicit)
      session.transaction = new Transaction(services.timeline, true, transaction.characteristics, label);
  }
}

async function runWithin(
  transaction: Transaction,
  run: Run,
  mindsHeldRows: boolean,
  context: StatementContext,
): Promise<StatementResult> {
  const { session } = context;
  transaction.beginStatement();
  try {
    if (transaction.held.size > 0 && !mindsHeldRows) await writeHeldRows(transaction, context);
    return await run();
  } catch (error) {
    if (session.transaction !== transaction) throw error;
    await transaction.undoStatement();
    // Clients take 1213 to mean that all was rolled back, and their next BEGIN would commit what was left.
    if (error instanceof BulkheadError && error.code === 'CONFLICT' && transaction.hasWritten) {
      transaction.fail(error);
      transaction.requireAlive();
    }
    throw error;
  } finally {
    if (session.transaction?.isActive === false) session.transaction = undefined;
  }
}

async function runAlone(run: Run, writesRows: boolean, context: StatementContext): Promise<StatementResult> {
  const { session, services, activity } = context;
  try {
    if (!writesRows || nextCharacteristics(session).isolation !== 'SERIALIZABLE') return await run();
    // Only a transaction checks what it has read.
    session.transaction = new Transaction(services.timeline, true, nextCharacteristics(session));
    const result = await run();
    await commitTransaction(context);
    return result;
  } finally {
    if (writesRows && session.transaction) await rollBack(session);
    if (activity.databases.size > 0) session.nextTransaction = undefined;
  }
}

export function runInTransaction(
  { writesRows = false, changesSchema, standsAlone, mindsHeldRows = false }: Omit<StatementHandler<never>, 'run'>,
  run: Run,
  context: StatementContext,
): Soon<StatementResult> {
  const { session, services, activity } = context;
  expireTransaction(session, services.globalVariables.current, context.startedAtMs);
  // A cursor, or the commit itself, goes on after the session has let the transaction go.
  activity.readsSinceMs = session.transaction?.sinceMs;
  if (changesSchema || standsAlone) return runOutside(run, context);
  if (!session.transaction && session.variables.get('autocommit')) {
    return writesRows || session.nextTransaction ? runAlone(run, writesRows, context) : run();
  }
  session.transaction ??= new Transaction(services.timeline, false, nextCharacteristics(session));
  // Before it registers a file, which clean-up must spare until the commit.
  if (writesRows) session.transaction.fixMoment();
  return runWithin(session.transaction, run, mindsHeldRows, context);
}
