import { BulkheadError, invalid } from '../../../common/errors.ts';
import { groupBy, slices } from '../../../common/lists.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { nextId } from '../../catalog/revisions.ts';
import { type Account, quoteAccount } from '../../state/access/directory.ts';
import { groupKey } from '../../state/access/ldap/names.ts';
import { DirectoryError } from '../../state/access/ldap/servers.ts';
import { requirePrincipal, roleNamed } from '../../state/access/principals.ts';
import { refuseSecondTenantOfGroup } from '../../state/access/tenant-roles.ts';
import type { StatementContext, StatementFamily } from '../context.ts';
import { listing, OK } from '../result.ts';
import { accountsNamed, changeAccounts, grantsOfRoles } from './accounts.ts';
import { requireAccountManager } from './authority.ts';
import { notSetUp } from './identified.ts';

type IdentityStatement =
  | { kind: 'grant group roles'; roles: string[]; isTenant: boolean; group: string; revoke: boolean }
  | { kind: 'show external groups'; group: string | null }
  | { kind: 'show external users' }
  /** With neither, the session's own user. */
  | { kind: 'refresh ldap'; all: boolean; user: string | null };

const MAX_GROUP_LENGTH = 1024;
const METHODS = { kerberos: 'Kerberos', ldap: 'LDAP', automatic: 'Automatic' };

function keyOfGroup(name: string): string {
  const key = name.length <= MAX_GROUP_LENGTH && !/\p{Cc}/u.test(name) && groupKey(name);
  if (key) return key;
  throw invalid(`Incorrect external group '${name.slice(0, 100)}': expected its cn, or its DN`);
}

function externalAccounts({ services }: StatementContext): Account[] {
  return [...services.directory.current.accounts.values()].filter(({ external }) => external);
}

async function addToGroup(tx: CatalogTransaction, group_name: string, role_id: number): Promise<void> {
  await tx
    .insertInto('group_roles')
    .values({ group_name, role_id, granted_at: await nextId(tx) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  await refuseSecondTenantOfGroup(tx, group_name);
}

async function removeFromGroup(tx: CatalogTransaction, group_name: string, role_id: number): Promise<boolean> {
  const { numDeletedRows } = await tx
    .deleteFrom('group_roles')
    .where((where) => where.and({ group_name, role_id }))
    .executeTakeFirst();
  return numDeletedRows > 0n;
}

function accountsToRefresh(context: StatementContext, all: boolean, user: string | null): Account[] {
  const { name } = context.access.account;
  if (all || (user ?? name) !== name) context.access.require('ADMIN');
  if (all) return externalAccounts(context);
  const accounts = accountsNamed(context, user ?? name).filter(({ external }) => external);
  if (accounts.length > 0) return accounts;
  throw new BulkheadError('BAD_ACCOUNT', `There is no user '${user ?? name}' who logs in with LDAP or Kerberos`);
}

export const identityStatements: StatementFamily<IdentityStatement> = {
  async 'grant group roles'({ roles, isTenant, group, revoke }, context) {
    const { logins, workloadGroups } = context.services;
    requireAccountManager(context);
    context.access.requireHolding(grantsOfRoles(context, roles));
    if (!revoke && !logins.ldap.settings?.groupBaseDn) throw notSetUp('An external group', '--ldap-group-basedn');
    const stranger = roles.find((role) => isTenant && !workloadGroups.current.tenants.has(role));
    if (stranger !== undefined) throw invalid(`Tenant '${stranger}' does not exist; SHOW TENANTS lists those that do`);
    const key = keyOfGroup(group);
    await changeAccounts(context, async (tx) => {
      for (const role of roles) {
        const id = await requirePrincipal(tx, roleNamed(role));
        if (!revoke) await addToGroup(tx, key, id);
        else if (!(await removeFromGroup(tx, key, id))) {
          const hint = 'SHOW EXTERNAL GROUPS lists the groups as they were named';
          throw new BulkheadError('NO_SUCH_GRANT', `External group '${key}' has not been granted '${role}'. ${hint}`);
        }
      }
    });
    if (revoke) return OK;
    // The catalog knows the members only of groups that had a role.
    return logins.ldap.refresh(externalAccounts(context)).then(
      () => OK,
      () => ({ kind: 'ok', info: 'The LDAP directory cannot be reached; its members get the role once it can' }),
    );
  },

  async 'show external groups'({ group }, context) {
    context.access.require('GRANT');
    const key = group === null ? undefined : keyOfGroup(group);
    const granted = await context.services.catalog.read((tx) =>
      tx
        .selectFrom('group_roles')
        .innerJoin('principals', 'id', 'role_id')
        .select(['group_name', 'name'])
        .orderBy('group_name')
        .orderBy('id')
        .execute(),
    );
    const accounts = externalAccounts(context);
    const rows = [...groupBy(granted, ({ group_name }) => group_name)]
      .filter(([name]) => name === (key ?? name))
      .map(([name, roles]) => {
        const members = accounts.filter(({ external }) => external?.groups.includes(name));
        return [name, roles.map((role) => role.name).join(), members.map(quoteAccount).join(', ')];
      });
    return listing(['Group', 'Roles', 'Users'], rows);
  },

  'show external users'(_, context) {
    const { access } = context;
    const rows = externalAccounts(context).flatMap((account) => {
      const { external, roles, suspension } = account;
      if (!external || !(access.has('GRANT') || account.id === access.account.id)) return [];
      const names = [external.name || null, external.groups.join('; '), roles.map(({ name }) => name).join()];
      return [[quoteAccount(account), METHODS[external.method], ...names, suspension?.reason ?? null]];
    });
    return listing(['UserIdentity', 'Method', 'ExternalName', 'Groups', 'Roles', 'Suspended'], rows);
  },

  async 'refresh ldap'({ all, user }, context) {
    const { ldap } = context.services.logins;
    if (!ldap.settings) throw notSetUp('REFRESH LDAP', '--ldap-host');
    const accounts = accountsToRefresh(context, all, user);
    await changeAccounts(context, async (tx) => {
      for (const ids of slices(
        accounts.map(({ id }) => id),
        1000,
      )) {
        const raised = tx.updateTable('external_accounts').set((row) => ({ refreshes: row('refreshes', '+', 1) }));
        await raised.where('user_id', 'in', ids).execute();
      }
    });
    const answered = await ldap.refresh(accounts).catch((error: unknown) => {
      if (!(error instanceof DirectoryError)) throw error;
      const cause = context.access.isAdmin ? `: ${error.cause}` : '';
      throw new BulkheadError('UNAVAILABLE', `The LDAP directory cannot be reached${cause}`);
    });
    return { kind: 'ok', affectedRows: answered.size };
  },
};
