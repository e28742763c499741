/** Each FE tells the catalog how far back its statements and transactions reach, so that no FE's clean-up harms them. */
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { cancelJobs } from '../../catalog/load-jobs.ts';
import { expireWaitingLoads } from '../../catalog/waiting-loads.ts';
import type { Session } from '../../state/session/session.ts';
import { statementsOf } from '../../state/session/sessions.ts';

export const RENEW_EVERY_MS = 5000;
/** After this, an FE counts as dead, and the labels of its loads are free again. */
const LEASE_MS = 30_000;
/** A file is stamped before its transaction commits, and by another FE's clock, so a statement may see an older stamp. */
const STAMP_MARGIN_MS = 30_000;

const cancelRunning = (tx: CatalogTransaction) =>
  cancelJobs(tx, 'The frontend that ran the load has stopped').where('expires_at_ms', 'is', null);

function reachOf(session: Session, except?: number): number {
  const statements = session.id === except ? [...session.cursors] : statementsOf(session);
  const reaches = statements.map(({ startedAtMs, activity }) => activity.readsSinceMs ?? startedAtMs);
  return Math.min(session.transaction?.sinceMs ?? Number.POSITIVE_INFINITY, ...reaches);
}

/** `except` is the id of a session whose running statement reads no files. */
export async function renewLease(
  tx: CatalogTransaction,
  frontendAddress: string,
  sessions: readonly Session[],
  except?: number,
): Promise<void> {
  const now = Date.now();
  const sinceMs = sessions.reduce((least, session) => Math.min(least, reachOf(session, except) - STAMP_MARGIN_MS), now);
  const lease = { since_ms: sinceMs, expires_at_ms: now + LEASE_MS };
  await tx
    .insertInto('leases')
    .values({ frontend: frontendAddress, ...lease })
    .onConflict((conflict) => conflict.column('frontend').doUpdateSet(lease))
    .execute();
  await tx.deleteFrom('leases').where('expires_at_ms', '<', now).execute();
  await expireWaitingLoads(tx);
  await cancelRunning(tx).where('frontend', 'not in', tx.selectFrom('leases').select('frontend')).execute();
}

/** For an FE that has stopped, or that starts where another did. With `alone`, no other FE can be alive. */
export async function endLease(tx: CatalogTransaction, frontend: string, alone: boolean): Promise<void> {
  await tx
    .deleteFrom('leases')
    .$if(!alone, (query) => query.where('frontend', '=', frontend))
    .execute();
  await cancelRunning(tx)
    .$if(!alone, (query) => query.where('frontend', '=', frontend))
    .execute();
}

/** No statement or transaction can need a file that was replaced, dropped or registered before this. */
export async function leasedSinceMs(tx: CatalogTransaction): Promise<number> {
  const leases = await tx.selectFrom('leases').select('since_ms').execute();
  return Math.min(...leases.map((lease) => lease.since_ms));
}
