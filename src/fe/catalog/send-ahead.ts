import type { Compilable, CompiledQuery, Kysely } from 'kysely';
import type { CatalogSchema } from './schema.ts';

export interface AheadQuery extends CompiledQuery {
  isAhead: true;
}

/**
 * For a statement of a transaction whose result nobody reads. On SQLite it travels to the writer's thread with the next
 * one, which then also reports its failure.
 */
export async function sendAhead(tx: Kysely<CatalogSchema>, query: Compilable | CompiledQuery): Promise<void> {
  const ahead: AheadQuery = { ...('compile' in query ? query.compile() : query), isAhead: true };
  await tx.executeQuery(ahead);
}
