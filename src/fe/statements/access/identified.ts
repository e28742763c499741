import { BulkheadError, invalid } from '../../../common/errors.ts';
import type { CatalogTransaction } from '../../catalog/catalog.ts';
import type { ExternalName } from '../../state/access/external.ts';
import { canonicalDn, faultOfName } from '../../state/access/ldap/names.ts';
import type { Logins } from '../../state/access/logins.ts';
import { hashPassword } from '../../state/access/password.ts';
import { describePrincipal, type PrincipalName } from '../../state/access/principals.ts';

/** An IDENTIFIED clause: a password, or a method with what followed its AS. */
export type Identified = string | { method: 'kerberos' | 'ldap'; name: string | null };

const MAX_EXTERNAL_NAME_LENGTH = 1024;
const PRINCIPAL = /^[^@\\\s\p{C}]+@[^@/\\\s\p{C}]+$/u;
/** As MySQL takes it. Without capitals it is more likely a user's name. */
const REALM = /^[A-Z\d][A-Z\d._-]*$/;

export function notSetUp(what: string, flag: string): BulkheadError {
  return new BulkheadError('NOT_SUPPORTED', `${what} is not supported by this FE until it is started with ${flag}`);
}

function principalOf(user: string, given: string | null, ownRealm: string): string {
  const inRealm = (realm: string): string => (user.includes('@') && given === null ? user : `${user}@${realm}`);
  const principal = given === null || REALM.test(given) ? inRealm(given ?? ownRealm) : given;
  if (PRINCIPAL.test(principal)) return principal;
  throw invalid(`Incorrect Kerberos principal '${principal}': after AS, give a whole one such as 'ann@${ownRealm}'`);
}

/** Gives a password's hash, or the name that Kerberos or the directory knows the user by. */
export function resolveIdentified(user: string, clause: Identified, logins: Logins): string | ExternalName {
  if (typeof clause === 'string') return hashPassword(clause);
  const { method, name } = clause;
  if (name && name.length > MAX_EXTERNAL_NAME_LENGTH) throw invalid('The name after AS is too long');
  if (method === 'kerberos') {
    if (!logins.realm) throw notSetUp('Logging in with Kerberos', '--kerberos-principal');
    return { method, name: principalOf(user, name, logins.realm) };
  }
  if (!logins.ldap.settings) throw notSetUp('Logging in with LDAP', '--ldap-host');
  if (name !== null && !canonicalDn(name)) {
    throw invalid("After AS, give the DN of the user's entry, such as 'uid=ann,ou=people,dc=example,dc=com'");
  }
  const fault = name === null && faultOfName(user);
  if (fault) throw invalid(`Give the DN of the user's entry after AS: ${fault}`);
  return { method, name: name ?? '' };
}

/** Over HTTP a ticket is all that says who the user is. */
export async function refuseSharedPrincipal(
  tx: CatalogTransaction,
  user: string,
  by: string | ExternalName,
): Promise<void> {
  if (typeof by === 'string' || by.method !== 'kerberos') return;
  const other = await tx
    .selectFrom('external_accounts')
    .innerJoin('principals', 'id', 'user_id')
    .select('name')
    .where((where) => where.and({ method: by.method, external_name: by.name }))
    .where('name', '!=', user)
    .executeTakeFirst();
  if (other)
    throw new BulkheadError('BAD_ACCOUNT', `The principal ${by.name} already identifies the user '${other.name}'`);
}

/** With a password of their own, users would outlast their leaving the directory. */
export async function refuseLocalPassword(tx: CatalogTransaction, user: PrincipalName, id: number): Promise<void> {
  if (!(await tx.selectFrom('external_accounts').select('user_id').where('user_id', '=', id).executeTakeFirst()))
    return;
  const remedy = 'Another administrator can give the account a local one with ALTER USER ... IDENTIFIED BY';
  throw new BulkheadError('BAD_ACCOUNT', `${describePrincipal(user)} has its password in Kerberos or LDAP. ${remedy}`);
}
