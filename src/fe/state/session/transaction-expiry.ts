import { BulkheadError } from '../../../common/errors.ts';
import type { Session } from './session.ts';
import type { Variables } from './variables.ts';

function timedOut(why: string): BulkheadError {
  return new BulkheadError('CONFLICT', `The transaction was rolled back, because ${why}; ROLLBACK and start again`);
}

/**
 * Keeps a transaction from holding back clean-up, or from showing old rows to a client that never asked for one.
 * For the start of each statement, and for sessions that run none.
 */
export function expireTransaction(
  { transaction, variables, cursors, idleSinceMs }: Session,
  globals: Variables,
  nowMs: number,
): void {
  if (transaction?.sinceMs === undefined) return;
  const { isExplicit, hasWritten, characteristics, sinceMs } = transaction;
  const isPast = (seconds: number, ms: number): boolean => nowMs - ms >= seconds * 1000;
  // All tenants' clean-up waits for it, so a session cannot raise this.
  const maxSeconds = Math.min(variables.get('insert_timeout'), globals.get('insert_timeout'));
  const idleSeconds = variables.get('idle_transaction_timeout');
  if (!hasWritten && characteristics.isolation?.startsWith('READ-')) {
    transaction.leaveMoment({ remember: false });
  } else if (!hasWritten && !isExplicit && characteristics.isolation !== 'SERIALIZABLE') {
    if (isPast(Math.min(variables.get('implicit_snapshot_timeout'), maxSeconds), sinceMs))
      transaction.leaveMoment({ remember: true });
  } else if (cursors.size === 0 && isPast(idleSeconds, idleSinceMs)) {
    transaction.fail(timedOut(`it was idle for ${idleSeconds} s (idle_transaction_timeout)`));
  } else if (isPast(maxSeconds, sinceMs)) {
    transaction.fail(timedOut(`it was open for ${maxSeconds} s (insert_timeout)`));
  }
}

export function expireIdleTransactions(sessions: readonly Session[], globals: Variables): void {
  for (const session of sessions) if (!session.running) expireTransaction(session, globals, Date.now());
}
