/** A materialized view holds what its owner could read, so it is closed to those whom a policy binds on its sources. */
import type { CatalogTransaction } from './catalog.ts';
import { perStatement } from './per-statement.ts';
import { markChanged } from './revisions.ts';
import { policiesOf, reviseTables } from './table-directory.ts';
import { DATABASES_TOPIC } from './topics.ts';

/** Seals the materialized views that have read the table, and those that have read them. */
export async function sealViews(tx: CatalogTransaction, tableId: number): Promise<void> {
  const readers = await tx.selectFrom('view_sources').selectAll().where('table_id', '=', tableId).execute();
  if (readers.length === 0) return;
  const policies = await policiesOf(tx, tableId);
  const inherited = await tx.selectFrom('seals').selectAll().where('view_id', '=', tableId).execute();
  for (const { view_id, field_ids } of readers) {
    const read = new Set<number>(JSON.parse(field_ids));
    const own = policies
      .filter((policy) => policy.kind === 'row' || (policy.mask !== 'MASK_NONE' && read.has(policy.fieldId)))
      .map(({ id, principalId, kind }) => ({ policy_id: id, principal_id: principalId, kind }));
    const held = await tx.selectFrom('seals').select('policy_id').where('view_id', '=', view_id).execute();
    const ids = new Set(held.map(({ policy_id }) => policy_id));
    const added = [...own, ...inherited].filter(({ policy_id }) => !ids.has(policy_id) && ids.add(policy_id));
    if (added.length === 0) continue;
    const rows = added.map((seal) => ({ ...seal, view_id }));
    for (const some of perStatement(rows)) await tx.insertInto('seals').values(some).execute();
    await markChanged(tx, [DATABASES_TOPIC]);
    await reviseTables(tx, [view_id]);
    await sealViews(tx, view_id);
  }
}

/** For policies that have been dropped from a table. Another table may still have copies of them. */
export async function unsealViews(tx: CatalogTransaction, policyIds: readonly number[]): Promise<void> {
  const freed = await tx.deleteFrom('seals').where('policy_id', 'in', policyIds).returning('view_id').execute();
  await reviseTables(tx, [...new Set(freed.map(({ view_id }) => view_id))]);
  const copies = await tx
    .selectFrom('policies')
    .innerJoin('tables', 'tables.id', 'table_id')
    .select('table_id')
    .distinct()
    .where('policies.id', 'in', policyIds)
    .where('database_id', 'is not', null)
    .execute();
  for (const { table_id } of copies) await sealViews(tx, table_id);
}

/** In the commit of a refresh. `sources` has the field ids that it read, by table. Older versions keep earlier ones' rows. */
export async function recordSources(
  tx: CatalogTransaction,
  view_id: number,
  sources: ReadonlyMap<number, ReadonlySet<number>>,
): Promise<void> {
  const rows = await tx.selectFrom('view_sources').selectAll().where('view_id', '=', view_id).execute();
  for (const [table_id, read] of sources) {
    const known = rows.find((row) => row.table_id === table_id)?.field_ids;
    const field_ids = JSON.stringify([...new Set([...JSON.parse(known ?? '[]'), ...read])]);
    if (field_ids === known) continue;
    await tx
      .insertInto('view_sources')
      .values({ table_id, view_id, field_ids })
      .onConflict((conflict) => conflict.columns(['table_id', 'view_id']).doUpdateSet({ field_ids }))
      .execute();
    await sealViews(tx, table_id);
  }
}
