import { sql } from 'kysely';
import type { Counter } from 'prom-client';
import { forEachConcurrently } from '../../../common/concurrency.ts';
import { BulkheadError, messageOf } from '../../../common/errors.ts';
import { isInlineKey } from '../../../common/file-keys.ts';
import { counter, exportNumber } from '../../../common/metrics.ts';
import type { ObjectStore } from '../../../storage/object-store.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { trimHistory } from '../../catalog/history.ts';
import { isUnheld } from '../../catalog/holds.ts';
import { partitionsTopic } from '../../catalog/partitions/store.ts';
import { forgetSnapshots, isInNoPublishedSnapshot, isOfNoPublishedTable } from '../../catalog/published.ts';
import { topicOf } from '../../catalog/table-files.ts';
import { foldDeletes, forgetLoads, THINNED_PERIOD_MS, thinVersions } from '../../catalog/thinning.ts';
import type { Sessions } from '../../state/session/sessions.ts';
import type { Shared } from '../../state/shared.ts';
import type { CacheSweeper } from './cache-sweeper.ts';
import { leasedSinceMs, renewLease } from './leases.ts';

/** Keeps each transaction short, since it holds the catalog's one writer's lock. */
const FILES_PER_STEP = 500;
const VERSIONS_PER_STEP = 20_000;
const CONCURRENT_DELETES = 8;
/** After this many the store is taken to be down, and the rest wait for the next run. */
const MAX_FAILURES_IN_A_ROW = 16;

/** A table keeps the version that it had at that time. */
async function forgetVersions(tx: CatalogTransaction, beforeMs: number): Promise<void> {
  await sql`delete from versions where (table_id, version) in (
    select table_id, version from versions v where committed_at_ms < ${beforeMs} and ${beforeMs} > (
      select committed_at_ms from versions where table_id = v.table_id and version > v.version order by version limit 1)
    limit ${sql.lit(VERSIONS_PER_STEP)})`.execute(tx);
}

/** A claimed file can no longer be committed, and its table no longer recovered. `unusedMs` is `beforeMs` with no grace period. */
async function claim(tx: CatalogTransaction, beforeMs: number, unusedMs: number): Promise<void> {
  await forgetSnapshots(tx, unusedMs);
  await forgetVersions(tx, beforeMs);
  await tx.deleteFrom('partitions').where('removed_at_ms', '<', beforeMs).execute();
  const expired = tx.selectFrom('tables').select('id').where('dropped_at_ms', '<', beforeMs);
  await tx.updateTable('tables').set({ recoverable_in: null }).where('id', 'in', expired).execute();
  const some = tx.selectFrom('files').select('key').limit(FILES_PER_STEP);
  const old = some.where('changed_at_ms', '<', beforeMs);
  const droppedAt = sql<number>`(select revision from tables where id = files.table_id)`;
  for (const unneeded of [
    old.where('state', '=', 'registered'),
    some.where('changed_at_ms', '<', unusedMs).where('state', '=', 'registered').where('content_id', 'is not', null),
    old
      .where('state', '=', 'replaced')
      .where(isUnheld(sql.ref('files.replaced_revision')))
      .where(isInNoPublishedSnapshot),
    some
      .where('state', '=', 'live')
      .where('table_id', 'in', expired)
      .where(isUnheld(droppedAt))
      .where(isOfNoPublishedTable),
  ]) {
    await tx.updateTable('files').set({ state: 'claimed' }).where('key', 'in', unneeded).execute();
  }
  const emptied = expired.where(({ not, exists }) =>
    not(exists((query) => query.selectFrom('files').select('key').whereRef('table_id', '=', 'tables.id'))),
  );
  const ids = (await emptied.limit(FILES_PER_STEP).execute()).map(({ id }) => id);
  if (ids.length === 0) return;
  await tx.deleteFrom('tables').where('id', 'in', ids).execute();
  await tx
    .deleteFrom('revisions')
    .where(
      'topic',
      'in',
      ids.flatMap((id) => [topicOf({ id }), partitionsTopic({ id })]),
    )
    .execute();
}

/** Earlier claims too. A file that could not be deleted is stamped again, so it goes last and waits for the next run. */
function claimedFiles(tx: CatalogTransaction, startMs: number): Promise<{ key: string; size_bytes: number | null }[]> {
  return tx
    .selectFrom('files')
    .select(['key', 'size_bytes'])
    .where('state', '=', 'claimed')
    .where('changed_at_ms', '<', startMs)
    .orderBy('changed_at_ms')
    .limit(FILES_PER_STEP)
    .execute();
}

interface Uses extends Pick<Shared, 'catalog' | 'globalVariables' | 'frontendAddress' | 'registry'> {
  sessions: Pick<Sessions, 'all'>;
  /** An S3 store starts a thread, which most FEs do not need for a day. */
  openStore(): Pick<ObjectStore, 'delete'>;
  sweeper: Pick<CacheSweeper, 'noteDeletion'>;
}

/** Deletes files that the catalog lists as no longer needed. It never lists the store, so it harms no other file. */
export class CleanUp {
  readonly #uses: Uses;
  readonly #deleted: Counter;
  #store: Pick<ObjectStore, 'delete'> | undefined;

  constructor(uses: Uses) {
    this.#uses = uses;
    const help = 'Files that clean-up has deleted from the storage';
    this.#deleted = counter(uses.registry, 'bulkhead_fe_deleted_files_total', help);
    const isOff = (): boolean => uses.globalVariables.current.get('disable_clean_up');
    exportNumber(
      uses.registry,
      'bulkhead_fe_clean_up_disabled',
      'Whether clean-up is off, as it is after a restore',
      isOff,
    );
  }

  /** Gives the number of files deleted. `sessionId` is that of the statement that asks for it, if any. */
  async run(signal: AbortSignal, sessionId?: number): Promise<number> {
    const { catalog, globalVariables, frontendAddress, sessions } = this.#uses;
    // Files that expire later are left, or steady writes and a slow store would keep it going.
    let startMs = 0;
    await this.#thin(signal, sessionId);
    const errors: unknown[] = [];
    let [deleted, failuresInARow] = [0, 0];
    while (failuresInARow < MAX_FAILURES_IN_A_ROW) {
      const files = await catalog.write([], async (tx) => {
        await renewLease(tx, frontendAddress, sessions.all(), sessionId);
        startMs ||= Date.now();
        await tx.deleteFrom('holds').where('expires_at_ms', '<', startMs).execute();
        await trimHistory(tx);
        if (globalVariables.current.get('disable_clean_up')) return [];
        const graceMs = 1000 * globalVariables.current.get('catalog_trash_expire_second');
        const unusedMs = Math.min(startMs, await leasedSinceMs(tx));
        await claim(tx, Math.min(startMs - graceMs, unusedMs), unusedMs);
        return claimedFiles(tx, startMs);
      });
      if (files.length === 0) break;
      const [gone, stuck]: [string[], string[]] = [[], []];
      await forEachConcurrently(files, CONCURRENT_DELETES, async ({ key, size_bytes }) => {
        if (failuresInARow >= MAX_FAILURES_IN_A_ROW) return;
        try {
          if (!isInlineKey(key)) {
            this.#store ??= this.#uses.openStore();
            await this.#store.delete(key, { signal, unfinished: size_bytes === null });
          }
          this.#deleted.inc();
          this.#uses.sweeper.noteDeletion();
          gone.push(key);
          failuresInARow = 0;
        } catch (error) {
          signal.throwIfAborted();
          stuck.push(key);
          errors.push(error);
          failuresInARow++;
        }
      });
      await catalog.write([], async (tx) => {
        if (gone.length > 0) await tx.deleteFrom('files').where('key', 'in', gone).execute();
        const changed_at_ms = Math.max(startMs, Date.now());
        if (stuck.length > 0) await tx.updateTable('files').set({ changed_at_ms }).where('key', 'in', stuck).execute();
      });
      deleted += gone.length;
    }
    if (errors.length === 0) return deleted;
    const outcome = `Clean-up deleted ${deleted} files, and will try ${errors.length} again`;
    throw new BulkheadError('STORAGE', `${outcome}. ${messageOf(errors[0])}`, { cause: errors[0] });
  }

  async #thin(signal: AbortSignal, sessionId?: number): Promise<void> {
    const { catalog, globalVariables, frontendAddress, sessions } = this.#uses;
    const globals = globalVariables.current;
    const keptMs = 1000 * globals.get('thin_history_after_second');
    const recentMs = Date.now() - keptMs;
    const expiredMs = Date.now() - 1000 * globals.get('label_keep_max_second');
    await forgetLoads(catalog, { expiredMs, recentMs, count: globals.get('label_keep_max_num') }, signal);
    while (!globalVariables.current.get('disable_clean_up')) {
      signal.throwIfAborted();
      const gaps = await catalog.write([], async (tx) => {
        await renewLease(tx, frontendAddress, sessions.all(), sessionId);
        return thinVersions(tx, Math.min(recentMs, await leasedSinceMs(tx)), Math.min(keptMs, THINNED_PERIOD_MS));
      });
      if (!gaps) return;
      for (const gap of gaps) await foldDeletes(catalog, gap);
    }
  }
}
