/** Users, roles and what they have been granted, as read from the catalog. */
import type { CatalogTransaction } from '../catalog/catalog.ts';
import type { CatalogSchema } from '../catalog/schema.ts';

export const ACCOUNTS_TOPIC = 'accounts';
/** In a grant, stands for every database, table or group. */
export const ALL = '*';
export const ROLE_HOST = '';

export const DATA_PRIVILEGES = ['SELECT', 'LOAD', 'ALTER', 'CREATE', 'DROP', 'SHOW_VIEW'] as const;
export type Privilege = (typeof DATA_PRIVILEGES)[number] | 'NODE' | 'ADMIN' | 'GRANT' | 'USAGE';

export interface Grant {
  scope: CatalogSchema['grants']['scope'];
  /** A database or a group. */
  object: string;
  /** A table. */
  member: string;
  privilege: Privilege;
}

export interface Role {
  id: number;
  name: string;
  comment: string;
  grants: Grant[];
}

export interface Account extends Role {
  /** A pattern of client addresses, with `%` and `_` as in LIKE. */
  host: string;
  passwordHash: string;
  roles: Role[];
}

export interface Directory {
  accounts: ReadonlyMap<number, Account>;
  roles: readonly Role[];
  /** By user name, then key. */
  properties: ReadonlyMap<string, ReadonlyMap<string, string>>;
}

export function quoteAccount({ name, host }: { name: string; host: string }): string {
  return `'${name}'@'${host}'`;
}

export function grantsOf(account: Account): Grant[] {
  return [...account.grants, ...account.roles.flatMap((role) => role.grants)];
}

export async function loadDirectory(tx: CatalogTransaction): Promise<Directory> {
  const accounts = new Map<number, Account>();
  const roles = new Map<number, Role>();
  const principals = await tx.selectFrom('principals').selectAll().orderBy('id').execute();
  for (const { id, name, host, comment, password_hash } of principals) {
    if (host === ROLE_HOST) roles.set(id, { id, name, comment, grants: [] });
    else accounts.set(id, { id, name, host, comment, passwordHash: password_hash, grants: [], roles: [] });
  }
  for (const { role_id, user_id } of await tx.selectFrom('role_members').selectAll().orderBy('role_id').execute()) {
    const role = roles.get(role_id);
    if (role) accounts.get(user_id)?.roles.push(role);
  }
  for (const { principal_id, ...grant } of await tx.selectFrom('grants').selectAll().execute()) {
    (accounts.get(principal_id) ?? roles.get(principal_id))?.grants.push(grant as Grant);
  }
  const properties = new Map<string, Map<string, string>>();
  for (const { user_name, key, value } of await tx.selectFrom('user_properties').selectAll().execute()) {
    properties.set(user_name, (properties.get(user_name) ?? new Map()).set(key, value));
  }
  return { accounts, roles: [...roles.values()], properties };
}
