/** Deletes files that the catalog lists as no longer needed. It never lists the store, so it harms no other file. */
import { forEachConcurrently } from '../../common/concurrency.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import type { CatalogTransaction } from '../catalog/catalog.ts';
import type { Services } from '../services.ts';
import { leasedSinceMs, renewLease } from './leases.ts';

/** Keeps each transaction short, since it holds the catalog's one writer's lock. */
const FILES_PER_STEP = 500;
const CONCURRENT_DELETES = 8;

/** A claimed file can no longer be committed, and its table no longer recovered. Also gives earlier claims. */
async function claim(tx: CatalogTransaction, beforeMs: number): Promise<string[]> {
  const expired = tx.selectFrom('tables').select('id').where('dropped_at_ms', '<', beforeMs);
  await tx.updateTable('tables').set({ recoverable_in: null }).where('id', 'in', expired).execute();
  const some = tx.selectFrom('files').select('key').limit(FILES_PER_STEP);
  for (const unneeded of [
    some.where('state', 'in', ['registered', 'replaced']).where('changed_at_ms', '<', beforeMs),
    some.where('state', '=', 'live').where('table_id', 'in', expired),
  ]) {
    await tx.updateTable('files').set({ state: 'claimed' }).where('key', 'in', unneeded).execute();
  }
  await tx
    .deleteFrom('tables')
    .where('id', 'in', expired)
    .where(({ not, exists }) =>
      not(exists((query) => query.selectFrom('files').select('key').whereRef('table_id', '=', 'tables.id'))),
    )
    .execute();
  return (await some.where('state', '=', 'claimed').execute()).map(({ key }) => key);
}

/** Gives the number of files deleted. `sessionId` is that of the statement that asks for it, if any. */
export async function cleanUp(
  services: Services,
  store: Pick<ObjectStore, 'delete'>,
  signal: AbortSignal,
  sessionId?: number,
): Promise<number> {
  const { catalog, globalVariables } = services;
  // Files that expire later are left, or steady writes and a slow store would keep it going.
  let startMs: number | undefined;
  const secondsAgo = (name: 'catalog_trash_expire_second' | 'label_keep_max_second'): number => {
    startMs ??= Date.now();
    return startMs - globalVariables.current.get(name) * 1000;
  };
  for (let deleted = 0; ; ) {
    const keys = await catalog.write([], async (tx) => {
      await renewLease(tx, services, sessionId);
      await tx.deleteFrom('load_jobs').where('ended_at_ms', '<', secondsAgo('label_keep_max_second')).execute();
      if (globalVariables.current.get('disable_clean_up')) return [];
      return claim(tx, Math.min(secondsAgo('catalog_trash_expire_second'), await leasedSinceMs(tx)));
    });
    if (keys.length === 0) return deleted;
    await forEachConcurrently(keys, CONCURRENT_DELETES, (key) => store.delete(key, { signal }));
    await catalog.write([], (tx) => tx.deleteFrom('files').where('key', 'in', keys).execute());
    deleted += keys.length;
  }
}
