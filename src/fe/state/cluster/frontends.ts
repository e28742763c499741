import { invalid } from '../../../common/errors.ts';
import type { Catalog, CatalogTransaction } from '../../catalog/catalog.ts';
import type { CatalogSchema } from '../../catalog/schema.ts';

export const ANNOUNCE_EVERY_MS = 10_000;
// Several renewals, and room for clocks that differ.
const GONE_AFTER_MS = 60_000;

export type FrontendRecord = CatalogSchema['frontends'];

function others(tx: CatalogTransaction, self: string): Promise<FrontendRecord[]> {
  return tx
    .selectFrom('frontends')
    .selectAll()
    .where('address', '!=', self)
    .where('renewed_at_ms', '>', Date.now() - GONE_AFTER_MS)
    .orderBy('address')
    .execute();
}

export function otherFrontends(catalog: Catalog, frontendAddress: string): Promise<FrontendRecord[]> {
  return catalog.read((tx) => others(tx, frontendAddress));
}

/** The answers of those that can be reached. One that has hung does not hold up a look at the rest. */
export async function askOtherFrontends<Reply>(
  { catalog, frontendAddress }: { catalog: Catalog; frontendAddress: string },
  ask: (address: string, options: { timeoutMs: number }) => Promise<Reply>,
): Promise<Reply[]> {
  const peers = await otherFrontends(catalog, frontendAddress);
  const outcomes = await Promise.allSettled(peers.map(({ address }) => ask(address, { timeoutMs: 2000 })));
  return outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : []));
}

/** Lists this FE in the catalog, for a while. */
export async function announceFrontend(tx: CatalogTransaction, address: string, storage_url: string): Promise<void> {
  // Files written under one location could not be read under the other.
  const differing = (await others(tx, address)).find((peer) => peer.storage_url !== storage_url);
  if (differing) throw invalid(`--storage must be ${differing.storage_url}, as on the FE ${differing.address}`);
  const [started_at_ms, renewed_at_ms] = [Math.floor(performance.timeOrigin), Date.now()];
  await withdrawFrontend(tx, address);
  await tx
    .deleteFrom('frontends')
    .where('renewed_at_ms', '<', renewed_at_ms - GONE_AFTER_MS)
    .execute();
  await tx.insertInto('frontends').values({ address, storage_url, started_at_ms, renewed_at_ms }).execute();
}

export async function withdrawFrontend(tx: CatalogTransaction, address: string): Promise<void> {
  await tx.deleteFrom('frontends').where('address', '=', address).execute();
}
