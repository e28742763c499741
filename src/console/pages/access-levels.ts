/** Works out the statements that leave a tenant's role with exactly the access that was chosen. */
import { groupBy } from '../../common/lists.ts';
import { quoteName } from '../../fe/sql/names.ts';
import type { Row } from '../live.ts';

export const ALL = '*';

export const LEVELS = [
  ['', 'No access'],
  ['SELECT', 'Read'],
  ['LOAD,SELECT', 'Read and load'],
  ['ALTER,CREATE,DROP,LOAD,SELECT', 'Read, load, create, alter and drop'],
] as const;

/** What privileges are granted on. */
export interface Target {
  /** As GRANT writes it. */
  sql: string;
  scope: string;
  object: string;
  table: string;
  /** Those that the role holds, sorted, with commas between them. */
  held: string;
}

const quote = (name: string): string => (name === ALL ? ALL : quoteName(name));

export function targetOf(scope: string, object: string, table = ALL, held = ''): Target {
  const sql = scope === 'DATA' ? `${quote(object)}.${quote(table)}` : `${scope} ${quote(object)}`;
  return { sql, scope, object, table, held };
}

/** From a role's rows of information_schema.role_privileges. */
export function heldTargets(rows: readonly Row[]): Target[] {
  const grants = rows.map((row) =>
    targetOf(row.SCOPE ?? '', row.OBJECT_NAME ?? '', row.TABLE_NAME, row.PRIVILEGE_TYPE),
  );
  return [...groupBy(grants, ({ sql }) => sql).values()].map((same) => {
    const held = same.map((grant) => grant.held).sort();
    return { ...(same[0] as Target), held: held.join() };
  });
}

export function nameOf({ scope, object, table }: Target): string {
  if (scope !== 'DATA') return object === ALL ? `every ${scope.toLowerCase()}` : object;
  if (object === ALL) return 'every database';
  return table === ALL ? object : `${object}.${table}`;
}

export function describeLevel(privileges: string): string {
  return LEVELS.find(([level]) => level === privileges)?.[1] ?? privileges.toLowerCase().replaceAll(',', ', ');
}

/** Those of `privileges` that `others` lacks. */
export function beyond(privileges: string, others: string): string[] {
  return privileges.split(',').filter((privilege) => privilege && !others.split(',').includes(privilege));
}

/** Whether a grant on one also applies to some of the other. */
export function overlap(one: Target, other: Target): boolean {
  const meet = (left: string, right: string): boolean => left === right || left === ALL || right === ALL;
  return one.scope === other.scope && meet(one.object, other.object) && meet(one.table, other.table);
}

/** Revokes come first, so that a failure half way leaves no more access than there was or was wanted. */
export function accessStatements(
  role: string,
  targets: readonly Target[],
  levelOf: (target: Target) => string,
): string[] {
  const write = (verb: string, privileges: string[], { sql }: Target, word: string): string[] =>
    privileges.length === 0
      ? []
      : [`${verb} ${privileges.map((name) => `${name}_PRIV`).join(', ')} ON ${sql} ${word} ROLE ${quoteName(role)}`];
  return [
    ...targets.flatMap((target) => write('REVOKE', beyond(target.held, levelOf(target)), target, 'FROM')),
    ...targets.flatMap((target) => write('GRANT', beyond(levelOf(target), target.held), target, 'TO')),
  ];
}
