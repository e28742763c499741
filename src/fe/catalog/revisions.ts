import { type Kysely, sql } from 'kysely';
import type { CatalogSchema } from './schema.ts';

/** A number that no other call has returned or will return. */
export async function nextId(tx: Kysely<CatalogSchema>): Promise<number> {
  const { counter } = await tx
    .updateTable('cluster')
    .set({ counter: sql`counter + 1` })
    .returning('counter')
    .executeTakeFirstOrThrow();
  return counter;
}

/** Takes the writers' lock for the rest of the transaction, and has every FE reload the topics once that commits. */
export async function markChanged(tx: Kysely<CatalogSchema>, topics: readonly string[]): Promise<void> {
  const revision = await nextId(tx);
  for (const topic of topics) {
    await tx
      .insertInto('revisions')
      .values({ topic, revision })
      .onConflict((conflict) => conflict.column('topic').doUpdateSet({ revision }))
      .execute();
  }
}
