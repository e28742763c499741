/**
 * A database of an outside catalog is the one name `catalog@database`, which no database of our own can have. So a
 * session, a view, a job and a grant each hold their catalog wherever they hold their database.
 */
import type { TableName } from './ast.ts';

export const OWN_CATALOG = 'internal';

/** Doris's name, and StarRocks's. */
export const isOwnCatalog = (name: string): boolean => name === OWN_CATALOG || name === 'default_catalog';

/** With no database, it is where a session stands after SWITCH. */
export const inCatalog = (catalog: string, database = ''): string => `${catalog}@${database}`;

/** What the grammar gives for `[catalog.]database`. */
export function databaseIn(catalog: string | null, database: string): Omit<TableName, 'name'> {
  if (catalog === null) return { database, followsCatalog: true };
  return { database: isOwnCatalog(catalog) ? database : inCatalog(catalog, database) };
}

export const isOutside = (database: string | undefined): boolean => database?.includes('@') ?? false;

/** Undefined for our own. */
export function catalogOf(database: string | undefined): string | undefined {
  return isOutside(database) ? database?.slice(0, database.indexOf('@')) : undefined;
}

/** Without its catalog. Undefined if it names only that. */
export function bareDatabase(database: string | undefined): string | undefined {
  return database?.slice(database.indexOf('@') + 1) || undefined;
}

/** As a statement would write it. */
export const shownDatabase = (database: string): string => database.replace('@', '.');

/** The database that a name stands for where `current` is the current one. Every catalog has our information_schema. */
export function qualified(
  { database, followsCatalog }: Pick<TableName, 'database' | 'followsCatalog'>,
  current: string | undefined,
): string | undefined {
  if (database === undefined) return isOutside(current) && !bareDatabase(current) ? undefined : current;
  const catalog = followsCatalog ? catalogOf(current) : undefined;
  return catalog === undefined || database.toLowerCase() === 'information_schema'
    ? database
    : inCatalog(catalog, database);
}
