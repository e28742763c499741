import { BulkheadError } from '../../../common/errors.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { ACCOUNTS_TOPIC } from '../../catalog/topics.ts';
import { checkName } from '../../sql/names.ts';
import { BUILT_IN_ROLES, ROOT } from '../../state/access/bootstrap.ts';
import { type Account, type Grant, grantsOf, ROLE_HOST } from '../../state/access/directory.ts';
import { identify } from '../../state/access/external.ts';
import {
  addToRole,
  createPrincipal,
  describePrincipal,
  dropPrincipal,
  findPrincipal,
  type PrincipalName,
  requirePrincipal,
  roleNamed,
} from '../../state/access/principals.ts';
import type { StatementContext, StatementFamily } from '../context.ts';
import { OK, type StatementResult } from '../result.ts';
import { requireAccountManager } from './authority.ts';
import { type Identified, refuseLocalPassword, refuseSharedPrincipal, resolveIdentified } from './identified.ts';

type AccountStatement =
  | {
      kind: 'create user';
      user: PrincipalName;
      ifNotExists: boolean;
      identified: Identified;
      roles: string[];
      comment: string;
    }
  | { kind: 'create role'; name: string; ifNotExists: boolean; comment: string }
  /** A null user is the session's own. */
  | {
      kind: 'identify user';
      user: PrincipalName | null;
      ifExists: boolean;
      identified: Identified;
      isPasswordOnly: boolean;
    }
  | { kind: 'drop user'; user: PrincipalName; ifExists: boolean }
  | { kind: 'drop role'; name: string; ifExists: boolean }
  | { kind: 'flush privileges' };

// Clients are known by address only, so a host name could never match.
const HOST_PATTERN = /^(?:localhost|[\d.%_]{1,15}|[\da-f.%_]{0,4}:[\da-f:.%_]{1,40})$/;

export async function changeAccounts(
  { services }: StatementContext,
  change: (tx: CatalogTransaction) => Promise<unknown>,
): Promise<StatementResult> {
  await services.catalog.write([ACCOUNTS_TOPIC], change);
  return OK;
}

export function accountsNamed({ services }: StatementContext, name: string, host?: string): Account[] {
  const accounts = [...services.directory.current.accounts.values()];
  return accounts.filter((account) => account.name === name && (host === undefined || account.host === host));
}

export function grantsOfRoles({ services }: StatementContext, names: readonly string[]): Grant[] {
  return services.directory.current.roles.filter(({ name }) => names.includes(name)).flatMap(({ grants }) => grants);
}

export function refuseBuiltIn(principal: PrincipalName): void {
  const isRoot = principal.name === ROOT.name && principal.host === ROOT.host;
  if (principal.host === ROLE_HOST ? BUILT_IN_ROLES.has(principal.name) : isRoot) {
    throw new BulkheadError('BAD_ACCOUNT', `${describePrincipal(principal)} is built in, and cannot be changed so`);
  }
}

/** Managing an account is as good as having it, so the manager must already hold all that it holds. */
function requireAuthorityOver(context: StatementContext, grants: readonly Grant[]): void {
  requireAccountManager(context);
  context.access.requireHolding(grants);
}

export const accountStatements: StatementFamily<AccountStatement> = {
  'create user'({ user, ifNotExists, identified, roles, comment }, context) {
    // A new account can take the place of another of the same name, for the addresses that it matches better.
    const namesakes = accountsNamed(context, user.name).flatMap(grantsOf);
    requireAuthorityOver(context, [...namesakes, ...grantsOfRoles(context, roles)]);
    checkName('user', user.name);
    if (!HOST_PATTERN.test(user.host)) {
      const expected = "expected an IP address, a pattern such as '10.0.%', or 'localhost'";
      throw new BulkheadError('BAD_ACCOUNT', `Incorrect host '${user.host}': ${expected}`);
    }
    const by = resolveIdentified(user.name, identified, context.services.logins);
    return changeAccounts(context, async (tx) => {
      const id = await createPrincipal(tx, user, { comment, ifNotExists });
      if (id === undefined) return;
      await refuseSharedPrincipal(tx, user.name, by);
      await identify(tx, id, by);
      for (const role of roles) await addToRole(tx, id, role);
    });
  },

  'create role'({ name, ifNotExists, comment }, context) {
    context.access.require('GRANT');
    checkName('role', name);
    return changeAccounts(context, (tx) => createPrincipal(tx, roleNamed(name), { comment, ifNotExists }));
  },

  'identify user'({ user: named, ifExists, identified, isPasswordOnly }, context) {
    const own = context.access.account;
    const user = named ?? own;
    const isOwn = user.name === own.name && user.host === own.host;
    const [account] = accountsNamed(context, user.name, user.host);
    const isExternal = typeof identified !== 'string';
    if (!isOwn || isExternal) requireAuthorityOver(context, account ? grantsOf(account) : []);
    if (isExternal) {
      // Its views and jobs get the roles of whichever entry is named, with no proof that it is their maker's.
      context.access.require('ADMIN');
      // So that somebody can get in while the directory is down.
      refuseBuiltIn(user);
    }
    const by = resolveIdentified(user.name, identified, context.services.logins);
    return changeAccounts(context, async (tx) => {
      const id = await (ifExists ? findPrincipal : requirePrincipal)(tx, user);
      if (id === undefined) return;
      if (!isExternal && (isOwn || isPasswordOnly)) await refuseLocalPassword(tx, user, id);
      await refuseSharedPrincipal(tx, user.name, by);
      await identify(tx, id, by, typeof by !== 'string' && context.services.logins.ldap.covers(user.name, by));
    });
  },

  'drop user'({ user, ifExists }, context) {
    requireAuthorityOver(context, accountsNamed(context, user.name, user.host).flatMap(grantsOf));
    refuseBuiltIn(user);
    return changeAccounts(context, (tx) => dropPrincipal(tx, user, ifExists));
  },

  'drop role'({ name, ifExists }, context) {
    requireAuthorityOver(context, grantsOfRoles(context, [name]));
    refuseBuiltIn(roleNamed(name));
    return changeAccounts(context, (tx) => dropPrincipal(tx, roleNamed(name), ifExists));
  },

  // Every statement already starts from the latest grants.
  'flush privileges': () => OK,
};
