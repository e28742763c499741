import { CompiledQuery, type Kysely, sql } from 'kysely';
import type { CatalogSchema } from './schema.ts';
import { sendAhead } from './send-ahead.ts';

const RAISE_COUNTER = CompiledQuery.raw('update cluster set counter = counter + 1');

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
  await sendAhead(tx, RAISE_COUNTER);
  for (const topic of topics) {
    const mark = sql`insert into revisions (topic, revision) values (${topic}, (select counter from cluster))
      on conflict (topic) do update set revision = excluded.revision`;
    await sendAhead(tx, mark.compile(tx));
  }
}
