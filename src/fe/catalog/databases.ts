import { isDeepStrictEqual } from 'node:util';
import { BulkheadError } from '../../common/errors.ts';
import type { Catalog, CatalogTransaction, Mirror } from './catalog.ts';
import { ConflictError } from './change.ts';
import {
  forgetDatabase,
  forgetTable,
  moveColumnGrants,
  moveGrants,
  type ShelvedGrant,
  shelveDatabaseGrants,
  shelvedGrants,
  shelveTableGrants,
  unshelveGrants,
} from './dependents.ts';
import type { NewPartition } from './partitions/layout.ts';
import { storeEdit } from './partitions/store.ts';
import { carryPolicies, checkPolicies, passPolicies } from './policies.ts';
import { nextId } from './revisions.ts';
import { isBuiltInDatabase, SYSTEM_DATABASE, type Table, type TableDefinition } from './table.ts';
import { loadDirectory, REVISED, type TableDirectory } from './table-directory.ts';
import type { CommitOptions } from './table-files.ts';
import { DATABASES_TOPIC as TOPIC } from './topics.ts';

/** Who had rights to a dropped table. */
export interface Dropped {
  grants: ShelvedGrant[];
  /** False when its database was dropped too, so that grants on today's say nothing of it. */
  hasSameDatabase: boolean;
}

function unknownDatabase(name: string): BulkheadError {
  const builtIn = `The database '${name}' is built in, and its tables can only be queried`;
  return new BulkheadError('UNKNOWN_DATABASE', isBuiltInDatabase(name) ? builtIn : `Unknown database '${name}'`);
}

function unknownTable(database: string, name: string): BulkheadError {
  return new BulkheadError('UNKNOWN_TABLE', `Table '${database}.${name}' doesn't exist`);
}

export function wrongKind(database: string, name: string, wanted: 'BASE TABLE' | 'VIEW'): BulkheadError {
  return new BulkheadError('WRONG_OBJECT', `'${database}.${name}' is not ${wanted}`);
}

/** The id of a table or view, which must be of the wanted kind if it exists. */
async function idOf(
  tx: CatalogTransaction,
  { database, name }: { database: string; name: string },
  wanted: 'BASE TABLE' | 'VIEW',
): Promise<number | undefined> {
  if (database === SYSTEM_DATABASE) return undefined;
  const row = await tx
    .selectFrom('tables')
    .innerJoin('databases', 'databases.id', 'tables.database_id')
    .select(['tables.id', 'definition'])
    .where('databases.name', '=', database)
    .where('tables.name', '=', name)
    .executeTakeFirst();
  if (row && 'view' in JSON.parse(row.definition) !== (wanted === 'VIEW')) throw wrongKind(database, name, wanted);
  return row?.id;
}

async function anyDatabaseId(tx: CatalogTransaction, name: string): Promise<number | undefined> {
  return (await tx.selectFrom('databases').select('id').where('name', '=', name).executeTakeFirst())?.id;
}

async function databaseId(tx: CatalogTransaction, name: string): Promise<number | undefined> {
  return name === SYSTEM_DATABASE ? undefined : anyDatabaseId(tx, name);
}

/** Undefined if the name is taken. */
async function insertTable(
  tx: CatalogTransaction,
  database_id: number,
  name: string,
  definition: TableDefinition,
): Promise<{ id: number } | undefined> {
  const row = { database_id, name, definition: JSON.stringify(definition), version: 0, created_at_ms: Date.now() };
  return tx
    .insertInto('tables')
    .values({ id: await nextId(tx), ...row, ...REVISED })
    .onConflict((conflict) => conflict.doNothing())
    .returning('id')
    .executeTakeFirst();
}

export async function requireDatabaseId(tx: CatalogTransaction, name: string): Promise<number> {
  const id = await databaseId(tx, name);
  if (id === undefined) throw unknownDatabase(name);
  return id;
}

function dropping(tx: CatalogTransaction, recoverable_in: string | null) {
  return tx.updateTable('tables').set({ database_id: null, dropped_at_ms: Date.now(), recoverable_in, ...REVISED });
}

/** The grants on its name are the caller's to remove. Gives its id, unless there is no such table. */
async function dropTable(
  tx: CatalogTransaction,
  database: string,
  name: string,
  force = false,
): Promise<number | undefined> {
  const id = await idOf(tx, { database, name }, 'BASE TABLE');
  if (id === undefined) return undefined;
  await dropping(tx, force ? null : database)
    .where('id', '=', id)
    .execute();
  await shelveTableGrants(tx, database, id);
  return id;
}

/** Gives a table, dropped or not, this name. */
async function placeTable(tx: CatalogTransaction, id: number, database: string, name: string): Promise<void> {
  const database_id = await requireDatabaseId(tx, database);
  const holder = await tx
    .selectFrom('tables')
    .select('id')
    .where((where) => where.and({ database_id, name }))
    .executeTakeFirst();
  if (holder && holder.id !== id) throw new BulkheadError('TABLE_EXISTS', `Table '${name}' already exists`);
  await tx
    .updateTable('tables')
    .set({ database_id, name, dropped_at_ms: null, recoverable_in: null, ...REVISED })
    .where('id', '=', id)
    .execute();
}

async function storeFirstPartitions(tx: CatalogTransaction, id: number, added: NewPartition[]): Promise<void> {
  if (added.length > 0) await storeEdit(tx, id, { removed: [], added }, 0);
}

type Alteration = (current: Table) => { name: string; definition: TableDefinition };

async function alterTable(tx: CatalogTransaction, { id, database, name }: Table, change: Alteration): Promise<void> {
  const row = await tx.selectFrom('tables').selectAll().where('id', '=', id).executeTakeFirst();
  if (!row?.database_id || row.name !== name) throw unknownTable(database, name);
  const current: Table = { ...JSON.parse(row.definition), id, database, name, createdAtMs: row.created_at_ms };
  const changed = change(current);
  await checkPolicies(tx, id, changed.definition.columns);
  await moveColumnGrants(tx, current, current.columns, changed.definition.columns);
  await tx
    .updateTable('tables')
    .set({ definition: JSON.stringify(changed.definition) })
    .where('id', '=', id)
    .execute();
  await placeTable(tx, id, database, changed.name);
  if (changed.name !== name) await moveGrants(tx, database, name, changed.name);
}

export async function requireNamed(tx: CatalogTransaction, table: Table): Promise<void> {
  const id = await idOf(tx, table, 'BASE TABLE');
  if (id === undefined) throw unknownTable(table.database, table.name);
  if (id !== table.id) throw new ConflictError(table, 'another table has taken its name');
}

/** The databases and the definitions of their tables. It checks no privileges. */
export class Databases {
  readonly #catalog: Catalog;
  readonly #mirror: Mirror<TableDirectory>;

  private constructor(catalog: Catalog, mirror: Mirror<TableDirectory>) {
    this.#catalog = catalog;
    this.#mirror = mirror;
  }

  static async open(catalog: Catalog): Promise<Databases> {
    return new Databases(catalog, await catalog.mirror(TOPIC, loadDirectory));
  }

  names(): string[] {
    return [...this.#mirror.current.byDatabase.keys()].filter((name) => name !== SYSTEM_DATABASE).sort();
  }

  has(database: string): boolean {
    return database !== SYSTEM_DATABASE && this.#mirror.current.byDatabase.has(database);
  }

  require(database: string): void {
    this.#tables(database);
  }

  /** Sorted by name. */
  tablesAndViewsOf(database: string): Table[] {
    return [...this.#tables(database).values()].sort((left, right) => (left.name < right.name ? -1 : 1));
  }

  /** Of every database, the system's too, without the views. */
  allTables(): Table[] {
    const tables = this.names().flatMap((name) => this.tablesAndViewsOf(name).filter((table) => !table.view));
    return [...tables, ...(this.#mirror.current.byDatabase.get(SYSTEM_DATABASE)?.values() ?? [])];
  }

  /** No other method finds these by name. */
  systemTable(name: string): Table | undefined {
    return this.#mirror.current.byDatabase.get(SYSTEM_DATABASE)?.get(name);
  }

  /** Creates it if need be. */
  async requireSystemTable(name: string, definition: TableDefinition): Promise<Table> {
    const create = async (tx: CatalogTransaction): Promise<void> => {
      const known = await anyDatabaseId(tx, SYSTEM_DATABASE);
      const id = known ?? (await nextId(tx));
      if (known === undefined) await tx.insertInto('databases').values({ id, name: SYSTEM_DATABASE }).execute();
      await insertTable(tx, id, name, definition);
    };
    if (!this.systemTable(name)) await this.#catalog.write([TOPIC], create);
    const table = this.systemTable(name);
    if (!table) throw unknownTable(SYSTEM_DATABASE, name);
    return table;
  }

  withId(id: number): Table | undefined {
    return this.#mirror.current.byId.get(id);
  }

  table(database: string, name: string): Table {
    const table = this.tableOrView(database, name);
    if (table.view) throw wrongKind(database, name, 'BASE TABLE');
    return table;
  }

  tableOrView(database: string, name: string): Table {
    const table = this.#tables(database).get(name);
    if (!table) throw unknownTable(database, name);
    return table;
  }

  createDatabase(name: string, ifNotExists: boolean): Promise<void> {
    return this.#catalog.write([TOPIC], async (tx) => {
      if ((await databaseId(tx, name)) === undefined) {
        const id = await nextId(tx);
        await tx.insertInto('databases').values({ id, name }).execute();
      } else if (!ifNotExists) {
        throw new BulkheadError('DATABASE_EXISTS', `Can't create database '${name}'; database exists`);
      }
    });
  }

  dropDatabase(name: string, ifExists: boolean, force = false): Promise<void> {
    return this.#catalog.write([TOPIC], async (tx) => {
      const id = await databaseId(tx, name);
      if (id === undefined && ifExists) return;
      if (id === undefined) throw unknownDatabase(name);
      await dropping(tx, force ? null : name)
        .where('database_id', '=', id)
        .execute();
      await shelveDatabaseGrants(tx, name, id);
      await forgetDatabase(tx, name);
      await tx.deleteFrom('databases').where('id', '=', id).execute();
    });
  }

  /** False when `ifNotExists` left an existing table alone. A table that it replaces is dropped, and leaves it its grants and policies. */
  createTable(
    database: string,
    name: string,
    definition: TableDefinition,
    ifNotExists: boolean,
    replaces = false,
    partitions: NewPartition[] = [],
  ): Promise<boolean> {
    return this.#catalog.write([TOPIC], async (tx) => {
      const database_id = await requireDatabaseId(tx, database);
      const replacedId = replaces && (await dropTable(tx, database, name));
      const created = await insertTable(tx, database_id, name, definition);
      if (!created && !ifNotExists) throw new BulkheadError('TABLE_EXISTS', `Table '${name}' already exists`);
      if (created) await storeFirstPartitions(tx, created.id, partitions);
      if (created && replacedId) await passPolicies(tx, replacedId, created.id);
      return created !== undefined;
    });
  }

  /** Drops all of the tables or none. Their files stay, for queries that are still reading them. */
  dropTables(tables: readonly { database: string; name: string }[], ifExists: boolean, force = false): Promise<void> {
    return this.#catalog.write([TOPIC], async (tx) => {
      for (const { database, name } of tables) {
        if (await dropTable(tx, database, name, force)) await forgetTable(tx, database, name);
        else if (!ifExists) throw unknownTable(database, name);
      }
    });
  }

  /** A table that can be written, and that counts as dropped until a commit with `revealing` names it. */
  createHidden(
    database: string,
    name: string,
    definition: TableDefinition,
    partitions: NewPartition[] = [],
  ): Promise<Table> {
    return this.#catalog.write([], async (tx) => {
      const [id, now] = [await nextId(tx), Date.now()];
      const row = {
        id,
        name,
        definition: JSON.stringify(definition),
        version: 0,
        created_at_ms: now,
        dropped_at_ms: now,
      };
      await tx.insertInto('tables').values(row).execute();
      await storeFirstPartitions(tx, id, partitions);
      return { ...definition, id, database, name, createdAtMs: now };
    });
  }

  revealing({ id, database, name }: Table, replaces: boolean): CommitOptions {
    const alongside = async (tx: CatalogTransaction): Promise<void> => {
      const replacedId = replaces && (await dropTable(tx, database, name));
      await placeTable(tx, id, database, name);
      if (replacedId) await passPolicies(tx, replacedId, id);
    };
    return { topics: [TOPIC], alongside };
  }

  /** `change` is given the table as it is once no other writer can change it. */
  alterTable(table: Table, change: Alteration): Promise<void> {
    return this.#catalog.write([TOPIC], (tx) => alterTable(tx, table, change));
  }

  /** The same, as part of a commit. */
  altering(table: Table, change: Alteration): CommitOptions {
    return { topics: [TOPIC], alongside: (tx) => alterTable(tx, table, change) };
  }

  /** `change` runs unless the table has been dropped, or its columns have changed. */
  changePolicies<T>(table: Table, change: (tx: CatalogTransaction) => Promise<T>): Promise<T> {
    return this.#catalog.write([TOPIC], async (tx) => {
      const row = await tx.selectFrom('tables').selectAll().where('id', '=', table.id).executeTakeFirst();
      const isSame = row?.database_id && row.name === table.name;
      if (isSame && isDeepStrictEqual(JSON.parse(row.definition).columns, table.columns)) return change(tx);
      throw new ConflictError(table, 'it was altered');
    });
  }

  /** `other` takes the table's name, and gives it its own if they swap. Grants and policies stay with the names. */
  replaceTable(table: Table, other: Table, outcome: 'swap' | 'drop' | 'drop for good'): Promise<void> {
    const { database, name } = table;
    return this.#catalog.write([TOPIC], async (tx) => {
      for (const one of [table, other]) await requireNamed(tx, one);
      await passPolicies(tx, table.id, other.id, outcome === 'swap');
      if (outcome === 'swap') await dropping(tx, null).where('id', '=', table.id).execute();
      else await dropTable(tx, database, name, outcome === 'drop for good');
      await placeTable(tx, other.id, database, name);
      if (outcome === 'swap') await placeTable(tx, table.id, database, other.name);
      else await forgetTable(tx, database, other.name);
    });
  }

  /** Brings back the last table of that name that was dropped since `sinceMs`, unless `authorize` throws. */
  recoverTable(
    database: string,
    name: string,
    newName: string,
    sinceMs: number,
    authorize?: (dropped?: Dropped) => void,
  ): Promise<void> {
    return this.#catalog.write([TOPIC], async (tx) => {
      const dropped = await tx
        .selectFrom('tables')
        .select(['id', 'revision'])
        .where((where) => where.and({ recoverable_in: database, name }))
        .where('dropped_at_ms', '>=', sinceMs)
        .orderBy('revision', 'desc')
        .executeTakeFirst();
      if (!dropped) {
        authorize?.();
        throw new BulkheadError('UNKNOWN_TABLE', `No dropped table '${database}.${name}' can be recovered`);
      }
      // Ids and revisions come from one counter.
      const hasSameDatabase = ((await databaseId(tx, database)) ?? Number.POSITIVE_INFINITY) < dropped.revision;
      authorize?.({ grants: await shelvedGrants(tx, dropped.id), hasSameDatabase });
      await placeTable(tx, dropped.id, database, newName);
      await unshelveGrants(tx, dropped.id, newName);
    });
  }

  replaceView(view: { database: string; name: string }, definition: TableDefinition): Promise<void> {
    return this.#catalog.write([TOPIC], async (tx) => {
      const id = await idOf(tx, view, 'VIEW');
      if (id === undefined) throw unknownTable(view.database, view.name);
      await carryPolicies(tx, id, definition.columns);
      await tx
        .updateTable('tables')
        .set({ definition: JSON.stringify(definition), ...REVISED })
        .where('id', '=', id)
        .execute();
    });
  }

  /** Drops all of the views or none. */
  dropViews(views: readonly { database: string; name: string }[], ifExists: boolean): Promise<void> {
    return this.#catalog.write([TOPIC], async (tx) => {
      for (const view of views) {
        const id = await idOf(tx, view, 'VIEW');
        if (id === undefined && ifExists) continue;
        if (id === undefined) throw unknownTable(view.database, view.name);
        await dropping(tx, null).where('id', '=', id).execute();
        await forgetTable(tx, view.database, view.name);
      }
    });
  }

  #tables(database: string): ReadonlyMap<string, Table> {
    const tables = this.#mirror.current.byDatabase.get(database);
    if (!tables || database === SYSTEM_DATABASE) throw unknownDatabase(database);
    return tables;
  }
}
