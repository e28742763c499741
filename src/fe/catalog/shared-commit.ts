/** Writes that wait together share a transaction, and so its lock and its wait for the disk. */
import { CompiledQuery, type Transaction } from 'kysely';
import { markChanged } from './revisions.ts';
import type { CatalogSchema } from './schema.ts';
import { sendAhead } from './send-ahead.ts';

const SAVEPOINT = CompiledQuery.raw('savepoint one_write');
const UNDO = CompiledQuery.raw('rollback to savepoint one_write');
const RELEASE = CompiledQuery.raw('release savepoint one_write');

export interface Write {
  topics: readonly string[];
  work(tx: Transaction<CatalogSchema>): Promise<unknown>;
}

/** The first write's topics have been marked already. One that fails beside others undoes only its own changes. */
export async function runTogether(
  tx: Transaction<CatalogSchema>,
  writes: readonly Write[],
): Promise<PromiseSettledResult<unknown>[]> {
  const outcomes: PromiseSettledResult<unknown>[] = [];
  for (const [index, { topics, work }] of writes.entries()) {
    if (writes.length === 1) return [{ status: 'fulfilled', value: await work(tx) }];
    if (index > 0) await markChanged(tx, topics);
    await sendAhead(tx, SAVEPOINT);
    try {
      const value = await work(tx);
      // Awaited, so that a failure of what it has sent ahead is its own.
      await tx.executeQuery(RELEASE);
      outcomes.push({ status: 'fulfilled', value });
    } catch (reason) {
      // If this fails too the whole transaction is lost, for the first reason.
      await tx.executeQuery(UNDO).catch(() => Promise.reject(reason));
      await sendAhead(tx, RELEASE);
      outcomes.push({ status: 'rejected', reason });
    }
  }
  return outcomes;
}
