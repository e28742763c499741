/** Works out the statements that leave a tenant's role with exactly the access that was chosen. */
import { groupBy } from '../../common/lists.ts';
import { OWN_CATALOG } from '../../fe/sql/catalog-names.ts';
import { quoteName } from '../../fe/sql/names.ts';
import type { Row } from '../live.ts';

const ALL = '*';

/** As GRANT spells them, in order. */
export type Privileges = readonly string[];

export const LEVELS: Record<string, Privileges> = {
  'No access': [],
  Read: ['SELECT_PRIV'],
  'Read and load': ['LOAD_PRIV', 'SELECT_PRIV'],
  'Read, load, create, alter and drop': ['ALTER_PRIV', 'CREATE_PRIV', 'DROP_PRIV', 'LOAD_PRIV', 'SELECT_PRIV'],
};

/** What privileges are granted on. */
export interface Target {
  /** As GRANT writes it. */
  sql: string;
  scope: string;
  /** A group; or a catalog, a database and a table. */
  path: string[];
  /** By the role. */
  held: Privileges;
}

const withoutOwnCatalog = (path: string[]): string[] => (path[0] === OWN_CATALOG ? path.slice(1) : path);

export function targetOf(scope: string, path: string[], held: Privileges = []): Target {
  const quoted = (names: string[]): string => names.map((name) => (name === ALL ? ALL : quoteName(name))).join('.');
  return { sql: scope === 'DATA' ? quoted(withoutOwnCatalog(path)) : `${scope} ${quoted(path)}`, scope, path, held };
}

export const databaseTarget = (name: string): Target => targetOf('DATA', [OWN_CATALOG, name, ALL]);

/** From a role's rows of information_schema.role_privileges. */
export function heldTargets(rows: readonly Row[]): Target[] {
  const grants = rows.map(({ SCOPE = '', CATALOG_NAME, OBJECT_NAME, TABLE_NAME, COLUMN_NAME, PRIVILEGE_TYPE }) => {
    const path = [CATALOG_NAME, OBJECT_NAME, TABLE_NAME].flatMap((name) => name || []);
    return targetOf(SCOPE, path, [`${PRIVILEGE_TYPE}_PRIV${COLUMN_NAME ? `(${quoteName(COLUMN_NAME)})` : ''}`]);
  });
  return [...groupBy(grants, ({ sql }) => sql).values()].map((same) => ({
    ...(same[0] as Target),
    held: same.flatMap(({ held }) => held).sort(),
  }));
}

export function nameOf({ scope, path }: Target): string {
  const names = (scope === 'DATA' ? withoutOwnCatalog(path) : path).filter((name) => name !== ALL);
  if (names.length > 0) return path[1] === ALL ? `catalog ${names[0]}` : names.join('.');
  return `every ${scope === 'DATA' ? 'database' : scope.toLowerCase()}`;
}

/** The name of the level, if they are one. */
export function describeLevel(privileges: Privileges): string {
  const level = Object.entries(LEVELS).find(([, own]) => own.join() === privileges.join());
  return level?.[0] ?? privileges.map((one) => one.replace('_PRIV', '').toLowerCase()).join(', ');
}

const beyond = (privileges: Privileges, others: Privileges): Privileges =>
  privileges.filter((privilege) => !others.includes(privilege));

/** The other grants that apply to some of `target`, and allow there what its own would not. */
export function widerThan(
  target: Target,
  targets: readonly Target[],
  wantedOn: (target: Target) => Privileges,
): Target[] {
  const meets = (name: string, at: number): boolean => [name, ALL].includes(target.path[at] ?? '') || name === ALL;
  const withoutColumn = (privilege: string): string => privilege.replace(/\(.*/s, '');
  return targets
    .filter((other) => other !== target && other.scope === target.scope && other.path.every(meets))
    .filter((other) => beyond(wantedOn(other).map(withoutColumn), wantedOn(target)).length > 0);
}

/** Revokes come first, so that a failure half way leaves no more access than there was or was wanted. */
export function accessStatements(
  role: string,
  targets: readonly Target[],
  wantedOn: (target: Target) => Privileges,
): string[] {
  const write = (verb: string, privileges: Privileges, { sql }: Target, word: string): string[] =>
    privileges.length === 0 ? [] : [`${verb} ${privileges.join(', ')} ON ${sql} ${word} ROLE ${quoteName(role)}`];
  return [
    ...targets.flatMap((target) => write('REVOKE', beyond(target.held, wantedOn(target)), target, 'FROM')),
    ...targets.flatMap((target) => write('GRANT', beyond(wantedOn(target), target.held), target, 'TO')),
  ];
}
