import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { FilterParser } from 'ldapts';
import { messageOf } from '../common/errors.ts';
import { principalInKeytab } from '../common/kerberos.ts';
import { fillFilter, type LdapSettings } from '../fe/state/access/ldap/connection.ts';
import { loginAttributes } from '../fe/state/access/ldap/names.ts';
import { keyOf, type SettingsOf } from './schema.ts';

type Settings = SettingsOf<'fe'>;

/** Call it once the keytab is in use. */
export async function checkKerberosPrincipal({ kerberosPrincipal, kerberosKeytab }: Settings): Promise<void> {
  if (!kerberosPrincipal) return;
  if (!kerberosKeytab) throw new Error('--kerberos-principal needs --kerberos-keytab');
  const [service = '', host = ''] = kerberosPrincipal.split(/[/@]/);
  if ((await principalInKeytab(service, host)) === kerberosPrincipal) return;
  throw new Error(
    `--kerberos-principal: ${kerberosKeytab} has no key for ${kerberosPrincipal}; 'klist -k' lists its keys`,
  );
}

function checkFilter(flag: string, filter: string, isComplete: boolean, example: string): void {
  try {
    FilterParser.parseString(fillFilter(filter, { login: 'x', dn: 'x' }));
    // The parser overlooks a parenthesis that is missing at the end.
    if (isComplete && filter.split('(').length === filter.split(')').length) return;
  } catch {
    // The message below serves for both faults.
  }
  throw new Error(`${flag}: expected an LDAP filter with a term such as ${example}, got '${filter}'`);
}

function readAuthorities(file: string): Buffer {
  try {
    const pem = readFileSync(file);
    new X509Certificate(pem.toString());
    return pem;
  } catch (error) {
    throw new Error(`--ldap-ca: expected a file of PEM certificates: ${messageOf(error)}`);
  }
}

/** It does not call the directory: an FE must start while that is down. */
export function ldapSettings(settings: Settings): LdapSettings | undefined {
  const { ldapHost, ldapUseSsl, ldapUserBasedn, ldapUserFilter, ldapGroupFilter, ldapCa } = settings;
  const { ldapAdminName = '', ldapAdminPassword = '', ldapUserCacheTimeoutS, ldapOutageTimeoutS } = settings;
  if (!ldapHost) {
    const others = ['ldapPort', 'ldapCa', 'ldapAdminName', 'ldapUserBasedn', 'ldapGroupBasedn'] as const;
    const stray = others.find((name) => settings[name] !== undefined);
    if (stray) throw new Error(`--${keyOf(stray)} needs --ldap-host`);
    return undefined;
  }
  if (!settings.tlsCert) {
    throw new Error(
      "--ldap-host needs --tls-cert and --tls-key, since clients send the directory's passwords as they are",
    );
  }
  if (!ldapUserBasedn) throw new Error('--ldap-host needs --ldap-user-basedn');
  if (!ldapAdminName !== !ldapAdminPassword) {
    throw new Error('Give both --ldap-admin-name and BULKHEAD_LDAP_ADMIN_PASSWORD, or neither to search anonymously');
  }
  if (ldapOutageTimeoutS < ldapUserCacheTimeoutS) {
    throw new Error('--ldap-outage-timeout-s cannot be less than --ldap-user-cache-timeout-s');
  }
  const placeholders = ldapUserFilter.match(/\{\w*\}/g)?.length;
  const namesOnly = placeholders === loginAttributes(ldapUserFilter).length;
  checkFilter('--ldap-user-filter', ldapUserFilter, namesOnly, '(uid={login})');
  const namesMember = /\{(?:dn|login)\}/.test(ldapGroupFilter);
  checkFilter('--ldap-group-filter', ldapGroupFilter, namesMember, '(member={dn}) or (memberUid={login})');
  return {
    hosts: ldapHost,
    port: settings.ldapPort ?? (ldapUseSsl ? 636 : 389),
    startTls: !ldapUseSsl,
    ca: ldapCa ? readAuthorities(ldapCa) : undefined,
    adminName: ldapAdminName,
    adminPassword: ldapAdminPassword,
    userBaseDn: ldapUserBasedn,
    userFilter: ldapUserFilter,
    groupBaseDn: settings.ldapGroupBasedn,
    groupFilter: ldapGroupFilter,
    freshMs: ldapUserCacheTimeoutS * 1000,
    outageMs: ldapOutageTimeoutS * 1000,
  };
}
