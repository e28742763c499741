/** Rights that one holder in the cluster has at a time, and that run out if its FE is lost. */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Catalog } from './catalog.ts';

/** How long work stands still after the FE that ran it has died. */
const LEASE_MS = 10_000;
export const RENEW_AFTER_MS = 3000;
const POLL_MS = 100;

/** Takes or renews one, such as the right to run the jobs of a kind, unless another has it. */
export function claimLease(catalog: Catalog, kind: string, holder: string): Promise<boolean> {
  return catalog.write([], async (tx) => {
    const lease = await tx.selectFrom('job_leases').selectAll().where('kind', '=', kind).executeTakeFirst();
    if (lease && lease.holder !== holder && lease.until_ms > Date.now()) return false;
    const renewed = { kind, holder, until_ms: Date.now() + LEASE_MS };
    await tx.deleteFrom('job_leases').where('kind', '=', kind).execute();
    await tx.insertInto('job_leases').values(renewed).execute();
    return true;
  });
}

/** Waits for one, and holds it until the work ends. */
export async function underLease(catalog: Catalog, kind: string, work: () => Promise<void>): Promise<void> {
  const holder = randomUUID();
  while (!(await claimLease(catalog, kind, holder))) await sleep(POLL_MS);
  const renewal = setInterval(() => void claimLease(catalog, kind, holder).catch(() => {}), RENEW_AFTER_MS);
  try {
    await work();
  } finally {
    clearInterval(renewal);
    // If the catalog is away, it runs out by itself.
    await catalog.write([], (tx) => tx.deleteFrom('job_leases').where('holder', '=', holder).execute()).catch(() => {});
  }
}
