/**
 * Grants and classifiers refer to things by name, so they must leave or move with what they name, or they would apply
 * to whatever takes the name next. Each function runs in the write that drops or renames it.
 */
import type { CatalogTransaction } from './catalog.ts';
import { markChanged } from './revisions.ts';
import type { CatalogSchema } from './schema.ts';
import type { TableColumn } from './table.ts';
import { REVISED } from './table-directory.ts';
import { ACCOUNTS_TOPIC, WORKLOAD_TOPIC } from './topics.ts';

const ALL = '*';
const SHELVED = ['table_id', 'principal_id', 'object', 'member', 'privilege'] as const;

/** A grant of one column is stored as a privilege of its own on the table. */
export type ColumnPrivilege = `SELECT(${string})`;

export const columnPrivilege = (column: string): ColumnPrivilege => `SELECT(${column.toLowerCase()})`;

/** In lower case. Undefined for any other privilege. */
export function grantedColumn(privilege: string): string | undefined {
  return privilege.startsWith('SELECT(') ? privilege.slice('SELECT('.length, -1) : undefined;
}

/** A grant that a dropped table had, its own or its dropped database's. */
export type ShelvedGrant = CatalogSchema['shelved_grants'];

/** The conditions of a classifier that hold names. */
interface Named {
  user?: string;
  role?: string;
  databases?: string[];
}

/** Most tables have no grants of their own, and then no FE need read the accounts again. */
async function announce(tx: CatalogTransaction, changedGrants: bigint | undefined): Promise<void> {
  if (changedGrants) await markChanged(tx, [ACCOUNTS_TOPIC]);
}

/** `change` gives undefined for a classifier that is left with nothing to match. */
async function changeClassifiers(tx: CatalogTransaction, change: (named: Named) => Named | undefined): Promise<void> {
  for (const { id, conditions } of await tx.selectFrom('classifiers').selectAll().execute()) {
    const changed = JSON.stringify(change(JSON.parse(conditions)));
    if (changed === conditions) continue;
    if (changed) await tx.updateTable('classifiers').set({ conditions: changed }).where('id', '=', id).execute();
    else await tx.deleteFrom('classifiers').where('id', '=', id).execute();
    await markChanged(tx, [WORKLOAD_TOPIC]);
  }
}

/** The dropped tables that can be recovered into a database, each with the grants on that database and its tables. */
function grantsOfDropped(tx: CatalogTransaction, database: string) {
  return tx
    .selectFrom('tables')
    .innerJoin('grants', 'object', 'recoverable_in')
    .select(['tables.id', 'principal_id', 'object', 'member', 'privilege'])
    .where((where) => where.and({ scope: 'data', object: database }));
}

/** Copies the grants on a table that this write has dropped, for RECOVER to give back. */
export async function shelveTableGrants(tx: CatalogTransaction, database: string, tableId: number): Promise<void> {
  const grants = grantsOfDropped(tx, database).where('tables.id', '=', tableId).whereRef('member', '=', 'tables.name');
  await tx.insertInto('shelved_grants').columns(SHELVED).expression(grants).execute();
}

/** The same for a database whose tables this write has dropped. Its own grants also cover those dropped from it before. */
export async function shelveDatabaseGrants(tx: CatalogTransaction, database: string, id: number): Promise<void> {
  const grants = grantsOfDropped(tx, database).where((where) =>
    where.or([
      where('member', '=', ALL).and('tables.revision', '>', id),
      where('member', '=', where.ref('tables.name')).and('tables.revision', '=', REVISED.revision),
    ]),
  );
  await tx.insertInto('shelved_grants').columns(SHELVED).expression(grants).execute();
}

export function shelvedGrants(tx: CatalogTransaction, tableId: number): Promise<ShelvedGrant[]> {
  return tx.selectFrom('shelved_grants').selectAll().where('table_id', '=', tableId).execute();
}

/** They all become grants on the table, since its database may be another's by now. */
export async function unshelveGrants(tx: CatalogTransaction, tableId: number, member: string): Promise<void> {
  for (const { principal_id, object, privilege } of await shelvedGrants(tx, tableId)) {
    await tx
      .insertInto('grants')
      .values({ principal_id, scope: 'data', object, member, privilege })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
  const { numDeletedRows } = await tx.deleteFrom('shelved_grants').where('table_id', '=', tableId).executeTakeFirst();
  await announce(tx, numDeletedRows);
}

export async function forgetTable(tx: CatalogTransaction, object: string, member: string): Promise<void> {
  const grants = tx.deleteFrom('grants').where((where) => where.and({ scope: 'data', object, member }));
  await announce(tx, (await grants.executeTakeFirst()).numDeletedRows);
}

export async function moveGrants(tx: CatalogTransaction, object: string, from: string, to: string): Promise<void> {
  const grants = tx.selectFrom('grants').where((where) => where.and({ scope: 'data', object, member: from }));
  for (const grant of await grants.selectAll().execute()) {
    await tx
      .insertInto('grants')
      .values({ ...grant, member: to })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
  await forgetTable(tx, object, from);
}

/** For a table whose columns change. */
export async function moveColumnGrants(
  tx: CatalogTransaction,
  { database: object, name: member }: { database: string; name: string },
  before: readonly TableColumn[],
  after: readonly TableColumn[],
): Promise<void> {
  const grants = await tx
    .selectFrom('grants')
    .selectAll()
    .where((where) => where.and({ scope: 'data', object, member }))
    .where('privilege', 'like', 'SELECT(%')
    .execute();
  const successor = (privilege: string): string | undefined => {
    const old = before.find(({ name }) => columnPrivilege(name) === privilege);
    const column = after.find(({ fieldId }) => fieldId === old?.fieldId);
    return column && columnPrivilege(column.name);
  };
  const changed = grants.filter(({ privilege }) => successor(privilege) !== privilege);
  // All leave before any arrives, since two columns may have exchanged names.
  for (const grant of changed) {
    await tx
      .deleteFrom('grants')
      .where((where) => where.and(grant))
      .execute();
  }
  for (const grant of changed) {
    const privilege = successor(grant.privilege);
    if (privilege)
      await tx
        .insertInto('grants')
        .values({ ...grant, privilege })
        .execute();
  }
  await announce(tx, BigInt(changed.length));
}

export async function forgetDatabase(tx: CatalogTransaction, object: string): Promise<void> {
  const grants = tx.deleteFrom('grants').where((where) => where.and({ scope: 'data', object }));
  await announce(tx, (await grants.executeTakeFirst()).numDeletedRows);
  await changeClassifiers(tx, (named) => {
    const databases = named.databases?.filter((name) => name !== object);
    return databases?.length === 0 ? undefined : { ...named, databases };
  });
}

/** For a role, or a user's last account. */
export function forgetPrincipal(tx: CatalogTransaction, kind: 'user' | 'role', name: string): Promise<void> {
  return changeClassifiers(tx, (named) => (named[kind] === name ? undefined : named));
}

/** A grant covers the workload groups of its name in every compute group, so it goes with the last of them. */
export async function forgetWorkloadGroup(tx: CatalogTransaction, object: string): Promise<void> {
  if (await tx.selectFrom('workload_groups').select('id').where('name', '=', object).executeTakeFirst()) return;
  const grants = tx.deleteFrom('grants').where((where) => where.and({ scope: 'workload group', object }));
  await announce(tx, (await grants.executeTakeFirst()).numDeletedRows);
}
