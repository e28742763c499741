/** The copy of every table's definition that an FE holds in memory. */
import { isDeepStrictEqual } from 'node:util';
import { sql } from 'kysely';
import { groupBy } from '../../common/lists.ts';
import type { CatalogTransaction } from './catalog.ts';
import { perStatement } from './per-statement.ts';
import type { CatalogSchema } from './schema.ts';
import type { Policy, Table, TableDefinition } from './table.ts';

export interface TableDirectory {
  /** The highest of the rows that have been read. */
  revision: number;
  byId: ReadonlyMap<number, Table>;
  byDatabase: ReadonlyMap<string, ReadonlyMap<string, Table>>;
}

const EMPTY: TableDirectory = { revision: -1, byId: new Map(), byDatabase: new Map() };

/** Whatever changes a table's name, database, definition or policies sets this too. Each write raises the counter first. */
export const REVISED = { revision: sql<number>`(select counter from cluster)` };

export async function reviseTables(tx: CatalogTransaction, ids: readonly number[]): Promise<void> {
  for (const some of perStatement(ids)) await tx.updateTable('tables').set(REVISED).where('id', 'in', some).execute();
}

function policyOf({ id, name, principal_id, definition }: CatalogSchema['policies']): Policy {
  return { ...JSON.parse(definition), id, name, principalId: principal_id };
}

/** Oldest first. */
export async function policiesOf(tx: CatalogTransaction, tableId: number): Promise<Policy[]> {
  const rows = await tx.selectFrom('policies').selectAll().where('table_id', '=', tableId).orderBy('id').execute();
  return rows.map(policyOf);
}

/** Gives the policies and seals of each table that has changed since `revision`. */
async function readProtections(tx: CatalogTransaction, revision: number) {
  const changed = tx.selectFrom('tables').select('id').where('revision', '>', revision);
  const policies = await tx.selectFrom('policies').selectAll().where('table_id', 'in', changed).orderBy('id').execute();
  const seals = await tx.selectFrom('seals').selectAll().where('view_id', 'in', changed).orderBy('policy_id').execute();
  const [byTable, byView] = [groupBy(policies, (row) => row.table_id), groupBy(seals, (row) => row.view_id)];
  return (id: number): Pick<Table, 'policies' | 'seals'> => ({
    ...(byTable.has(id) && { policies: byTable.get(id)?.map(policyOf) }),
    ...(byView.has(id) && {
      seals: byView.get(id)?.map(({ principal_id, kind }) => ({ principalId: principal_id, kind })),
    }),
  });
}

/** A table that has not changed keeps its object from `known`, and with it whatever is cached under it. */
async function withChanges(tx: CatalogTransaction, base: TableDirectory, known = base): Promise<TableDirectory> {
  const names = await tx.selectFrom('databases').select('name').execute();
  const rows = await tx
    .selectFrom('tables')
    .leftJoin('databases', 'databases.id', 'tables.database_id')
    .select(['tables.id', 'tables.name', 'definition', 'created_at_ms', 'revision', 'databases.name as database'])
    .where('revision', '>', base.revision)
    .execute();
  const protectionsOf = await readProtections(tx, base.revision);
  const byId = new Map(base.byId);
  const byDatabase = new Map(names.map(({ name }) => [name, base.byDatabase.get(name) ?? new Map<string, Table>()]));
  const changeable = (database: string): Map<string, Table> | undefined => {
    const tables = byDatabase.get(database);
    if (tables && tables === base.byDatabase.get(database)) byDatabase.set(database, new Map(tables));
    return byDatabase.get(database) as Map<string, Table> | undefined;
  };
  // All leave before any arrives, since one may have taken another's name.
  for (const { id } of rows) {
    const before = byId.get(id);
    if (before) changeable(before.database)?.delete(before.name);
    byId.delete(id);
  }
  for (const { id, name, database, definition, created_at_ms } of rows) {
    if (database === null) continue;
    const identity = { id, name, database, createdAtMs: created_at_ms };
    const read = { ...(JSON.parse(definition) as TableDefinition), ...identity, ...protectionsOf(id) };
    const before = known.byId.get(id);
    const table = before && isDeepStrictEqual(before, read) ? before : read;
    byId.set(id, table);
    changeable(database)?.set(name, table);
  }
  return { revision: rows.reduce((last, row) => Math.max(last, row.revision), base.revision), byId, byDatabase };
}

/** Reads only the rows that have changed since `previous`. */
export async function loadDirectory(tx: CatalogTransaction, previous = EMPTY): Promise<TableDirectory> {
  const directory = await withChanges(tx, previous);
  const { count } = await tx
    .selectFrom('tables')
    .select(sql<number>`count(database_id)`.as('count'))
    .executeTakeFirstOrThrow();
  // Clean-up may have removed a dropped table's row before this FE saw it.
  return count === directory.byId.size ? directory : withChanges(tx, EMPTY, previous);
}
