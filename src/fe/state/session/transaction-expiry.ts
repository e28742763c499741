import { BulkheadError } from '../../../common/errors.ts';
import type { Session } from './session.ts';

function timedOut(why: string): BulkheadError {
  return new BulkheadError('CONFLICT', `The transaction was rolled back, because ${why}; ROLLBACK and start again`);
}

/**
 * Keeps a transaction from holding back clean-up, or from showing old rows to a client that never asked for one.
 * For the start of each statement, and for sessions that run none.
 */
export function expireTransaction({ transaction, variables, cursors, idleSinceMs }: Session, nowMs: number): void {
  if (transaction?.sinceMs === undefined) return;
  const { isExplicit, hasWritten, characteristics, sinceMs } = transaction;
  const isPast = (name: 'implicit_snapshot_timeout' | 'idle_transaction_timeout' | 'insert_timeout', ms: number) =>
    nowMs - ms >= variables.get(name) * 1000;
  if (!hasWritten && characteristics.isolation?.startsWith('READ-')) {
    transaction.leaveMoment({ remember: false });
  } else if (!hasWritten && !isExplicit && characteristics.isolation !== 'SERIALIZABLE') {
    if (isPast('implicit_snapshot_timeout', sinceMs)) transaction.leaveMoment({ remember: true });
  } else if (cursors.size === 0 && isPast('idle_transaction_timeout', idleSinceMs)) {
    const seconds = variables.get('idle_transaction_timeout');
    transaction.fail(timedOut(`it was idle for ${seconds} s (idle_transaction_timeout)`));
  } else if (isPast('insert_timeout', sinceMs)) {
    transaction.fail(timedOut(`it was open for ${variables.get('insert_timeout')} s (insert_timeout)`));
  }
}

export function expireIdleTransactions(sessions: readonly Session[]): void {
  for (const session of sessions) if (!session.running) expireTransaction(session, Date.now());
}
