/** What the catalog holds of the accounts that Kerberos or an LDAP directory vouches for. */
import type { ErrorCode } from '../../../common/errors.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import { nextId } from '../../catalog/revisions.ts';
import type { CatalogSchema } from '../../catalog/schema.ts';

type Row = CatalogSchema['external_accounts'];

export interface ExternalName {
  method: Row['method'];
  /** A Kerberos principal, an entry's DN, or nothing for an entry that is found by the user's name. */
  name: string;
}

export interface External extends ExternalName, Pick<Row, 'standing' | 'refreshes'> {
  entryId: string;
  groups: string[];
}

/** Why an account can do nothing for now. It keeps what it owns and has been granted. */
export interface Suspension {
  code: ErrorCode;
  reason: string;
}

const denied = (reason: string): Suspension => ({ code: 'ACCESS_DENIED', reason });

const SUSPENSIONS: Partial<Record<Row['standing'], Suspension>> = {
  gone: denied('the LDAP directory no longer has this user'),
  replaced: denied(
    'the LDAP directory has a new entry under this name. An administrator can DROP USER, or keep the account for the ' +
      'new entry with ALTER USER ... IDENTIFIED WITH',
  ),
  // Jobs wait for this one to pass.
  unconfirmed: { code: 'UNAVAILABLE', reason: 'the LDAP directory has not confirmed this user for too long' },
};

export const NO_GROUP = 'none of its LDAP groups has been granted a role';

/** `groupRoles` is how many roles its groups give it, and `tenants` are those among all of its roles. */
export function suspensionOf(external: External, groupRoles: number, tenants: string[]): Suspension | undefined {
  if (SUSPENSIONS[external.standing]) return SUSPENSIONS[external.standing];
  if (external.method === 'automatic' && groupRoles === 0) return denied(NO_GROUP);
  if (tenants.length <= 1) return undefined;
  const names = tenants.map((name) => `'${name}'`).sort();
  return denied(`its LDAP groups put it in the tenants ${names.join(' and ')}, and a user has at most one`);
}

/** By the id of the account. */
export async function loadExternals(tx: CatalogTransaction): Promise<Map<number, External>> {
  const externals = new Map<number, External>();
  for (const row of await tx.selectFrom('external_accounts').selectAll().execute()) {
    const { method, external_name: name, entry_id: entryId, standing, refreshes } = row;
    externals.set(row.user_id, { method, name, entryId, standing, refreshes, groups: [] });
  }
  for (const member of await tx.selectFrom('group_members').selectAll().orderBy('group_name').execute()) {
    externals.get(member.user_id)?.groups.push(member.group_name);
  }
  return externals;
}

/**
 * Sets how an account logs in: by a password's hash, or else externally. What a directory had said of it is forgotten,
 * but if the directory will be asked again, its groups stay till then: its views and jobs must not shed their policies.
 */
export async function identify(
  tx: CatalogTransaction,
  user_id: number,
  by: string | ExternalName,
  willBeChecked = false,
): Promise<void> {
  if (!willBeChecked) await tx.deleteFrom('external_accounts').where('user_id', '=', user_id).execute();
  // No password has such a hash. Since it is new, it ends the console's logins as a new password does.
  const password_hash = typeof by === 'string' ? by : `!${await nextId(tx)}`;
  await tx.updateTable('principals').set({ password_hash }).where('id', '=', user_id).execute();
  if (typeof by === 'string') return;
  const unchecked = { entry_id: '', standing: 'unchecked', checked_at_ms: 0, refreshes: 0 } as const;
  const row = { method: by.method, external_name: by.name, ...unchecked };
  await tx
    .insertInto('external_accounts')
    .values({ user_id, ...row })
    .onConflict((conflict) => conflict.column('user_id').doUpdateSet(row))
    .execute();
}
