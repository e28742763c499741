/** Users, roles and what they have been granted, as read from the catalog. */
import { BulkheadError } from '../../../common/errors.ts';
import { groupBy } from '../../../common/lists.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { type ColumnPrivilege, grantedColumn } from '../../catalog/dependents.ts';
import type { CatalogSchema } from '../../catalog/schema.ts';
import { quoteName } from '../../sql/names.ts';
import { type External, loadExternals, type Suspension, suspensionOf } from './external.ts';

/** In a grant, stands for every database, table or group. */
export const ALL = '*';
export const ROLE_HOST = '';

export const DATA_PRIVILEGES = ['SELECT', 'LOAD', 'ALTER', 'CREATE', 'DROP', 'SHOW_VIEW'] as const;
export type Privilege = (typeof DATA_PRIVILEGES)[number] | 'NODE' | 'ADMIN' | 'GRANT' | 'USAGE' | ColumnPrivilege;

/** As GRANT spells it. */
export function privilegeSql(privilege: Privilege): string {
  const column = grantedColumn(privilege);
  return column === undefined ? `${privilege}_PRIV` : `SELECT_PRIV(${quoteName(column)})`;
}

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
  /** For a compute group's name, or ALL: the catalog's counter when the use of it was first granted. */
  computeGroupsSince: Map<string, number>;
}

export interface Account extends Role {
  /** A pattern of client addresses, with `%` and `_` as in LIKE. */
  host: string;
  passwordHash: string;
  /** Its own, and those of its groups in the LDAP directory. */
  roles: Role[];
  /** Absent if it logs in with a password of its own. */
  external?: External;
  suspension?: Suspension;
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

/** Undefined unless the account is suspended. */
export function suspensionError(account: Account): BulkheadError | undefined {
  const { suspension } = account;
  if (!suspension) return undefined;
  return new BulkheadError(suspension.code, `Access denied for user ${quoteAccount(account)}: ${suspension.reason}`);
}

/** The accounts of one name are one user. A dropped account is not among them, so a namesake inherits nothing of it. */
export function accountIdsOf({ accounts }: Directory, user: string): number[] {
  return [...accounts.values()].filter(({ name }) => name === user).map(({ id }) => id);
}

function noteUsage({ computeGroupsSince }: Role, group: string, since: number): void {
  computeGroupsSince.set(group, Math.min(since, computeGroupsSince.get(group) ?? since));
}

function giveRole(account: Account, role: Role, grantedAt: number): void {
  if (!account.roles.includes(role)) account.roles.push(role);
  for (const [group, since] of role.computeGroupsSince) noteUsage(account, group, Math.max(since, grantedAt));
}

async function addExternals(
  tx: CatalogTransaction,
  accounts: ReadonlyMap<number, Account>,
  roles: ReadonlyMap<number, Role>,
): Promise<void> {
  const externals = await loadExternals(tx);
  if (externals.size === 0) return;
  const granted = await tx.selectFrom('group_roles').selectAll().orderBy('role_id').execute();
  const byGroup = groupBy(granted, ({ group_name }) => group_name);
  const tenants = new Set((await tx.selectFrom('tenants').select('role_id').execute()).map(({ role_id }) => role_id));
  for (const [id, external] of externals) {
    const account = accounts.get(id) as Account;
    const groupRoles = external.groups.flatMap((group) => byGroup.get(group) ?? []);
    for (const { role_id, granted_at } of groupRoles) giveRole(account, roles.get(role_id) as Role, granted_at);
    const ownTenants = account.roles.filter((role) => tenants.has(role.id)).map(({ name }) => name);
    Object.assign(account, { external, suspension: suspensionOf(external, groupRoles.length, ownTenants) });
  }
}

export async function loadDirectory(tx: CatalogTransaction): Promise<Directory> {
  const accounts = new Map<number, Account>();
  const roles = new Map<number, Role>();
  const principals = await tx.selectFrom('principals').selectAll().orderBy('id').execute();
  for (const { id, name, host, comment, password_hash } of principals) {
    const principal = { id, name, comment, grants: [], computeGroupsSince: new Map() };
    if (host === ROLE_HOST) roles.set(id, principal);
    else accounts.set(id, { ...principal, host, passwordHash: password_hash, roles: [] });
  }
  for (const { principal_id, granted_at, ...grant } of await tx.selectFrom('grants').selectAll().execute()) {
    const holder = accounts.get(principal_id) ?? roles.get(principal_id);
    if (!holder) continue;
    holder.grants.push(grant as Grant);
    if (grant.scope === 'compute group' || grant.privilege === 'ADMIN') noteUsage(holder, grant.object, granted_at);
  }
  for (const { role_id, user_id, granted_at } of await tx
    .selectFrom('role_members')
    .selectAll()
    .orderBy('role_id')
    .execute()) {
    const [role, account] = [roles.get(role_id), accounts.get(user_id)];
    if (role && account) giveRole(account, role, granted_at);
  }
  await addExternals(tx, accounts, roles);
  const properties = new Map<string, Map<string, string>>();
  for (const { user_name, key, value } of await tx.selectFrom('user_properties').selectAll().execute()) {
    properties.set(user_name, (properties.get(user_name) ?? new Map()).set(key, value));
  }
  return { accounts, roles: [...roles.values()], properties };
}
