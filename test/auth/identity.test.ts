/** What needs neither a KDC nor a directory. test/external/identity.test.ts has the rest. */
import { spawnSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ldapSettings } from '../../src/cli/identity.ts';
import { readSettings } from '../../src/cli/read-settings.ts';
import { authenticatorOf } from '../../src/fe/state/access/kerberos/authenticator.ts';
import { nameInRealm } from '../../src/fe/state/access/kerberos/tickets.ts';
import { fillFilter } from '../../src/fe/state/access/ldap/connection.ts';
import { canonicalDn, groupKey, keysOfGroup } from '../../src/fe/state/access/ldap/names.ts';
import { redactSql } from '../../src/fe/state/session/redact.ts';
import { MAIN } from '../support/process.ts';

test('a server with a keytab and without the kerberos package says what to install', () => {
  const args = ['be', '--data-dir', tmpdir(), '--kerberos-keytab', '/dev/null'];
  const { status, stderr } = spawnSync(process.execPath, [MAIN, ...args], { env: { BULKHEAD_CLUSTER_TOKEN: 'x' } });
  expect([status, `${stderr}`]).toEqual([
    1,
    expect.stringMatching(/libkrb5-dev.*npm install --build-from-source kerberos@/),
  ]);
});

const usual = { ldapHost: 'ldap1', ldapUserBasedn: 'dc=x', tlsCert: 'fe.pem' };
const read = (flags: Record<string, string | undefined>) =>
  ldapSettings(
    readSettings('fe', { dataDir: 'd', storage: 'file:///d', ...usual, ...flags }, { BULKHEAD_CLUSTER_TOKEN: 'x' }),
  );

test.each([
  [{ tlsCert: undefined }, 'needs --tls-cert'],
  [{ ldapHost: undefined }, '--ldap-user-basedn needs --ldap-host'],
  [{ ldapUserBasedn: undefined }, 'needs --ldap-user-basedn'],
  [{ ldapAdminName: 'cn=a' }, 'BULKHEAD_LDAP_ADMIN_PASSWORD'],
  [{ ldapUserFilter: '(uid=ann)' }, '--ldap-user-filter'],
  [{ ldapUserFilter: '(uid={login}*)' }, '--ldap-user-filter'],
  [{ ldapUserFilter: '(&(uid={login})' }, '--ldap-user-filter'],
  [{ ldapGroupFilter: '(objectClass=group)' }, '--ldap-group-filter'],
  [{ ldapCa: '/dev/null' }, '--ldap-ca'],
  [{ ldapOutageTimeoutS: '5' }, 'cannot be less'],
])('the settings %o are refused', (flags, message) => {
  expect(() => read(flags)).toThrow(message);
});

test("the manual's filters for Active Directory are taken", () => {
  const ldapUserFilter = '(&(sAMAccountName={login})(!(userAccountControl:1.2.840.113556.1.4.803:=2)))';
  const ldapGroupFilter = '(member:1.2.840.113556.1.4.1941:={dn})';
  expect(read({ ldapUserFilter, ldapGroupFilter })).toMatchObject({ port: 636, startTls: false });
});

test('names stay text in a filter', () => {
  expect(fillFilter('(|(a={login})(b={dn}))', { login: '*{dn}$&', dn: 'cn=a\\,(b)' })).toBe(
    '(|(a=\\2a{dn}$&)(b=cn=a\\5c,\\28b\\29))',
  );
});

test('a group has its cn only directly beneath the base, and a cn cannot pass for a DN', () => {
  const base = 'OU=Groups, DC=x';
  expect(keysOfGroup('cn=R\\2C D\\C3\\A9v,ou=groups,dc=x', base)).toEqual([
    groupKey('R, Dév'),
    groupKey('CN=r\\, dév, ou=Groups,dc=x'),
  ]);
  for (const dn of [
    'cn=a,ou=b,ou=groups,dc=x',
    'cn=a\\,ou=groups,dc=x',
    'cn=cn\\=a\\,dc\\=x,ou=groups,dc=x',
    'ou=a,ou=groups,dc=x',
  ]) {
    expect(keysOfGroup(dn, base)).toEqual([canonicalDn(dn)]);
  }
  expect(keysOfGroup('cn=\\20a,ou=groups,dc=x', base)[0]).toBe(' a');
  expect(['', 'ann', 'cn=', 'cn=a,,dc=x', 'cn=a\\'].filter(canonicalDn)).toEqual([]);
});

test("only a plain principal of the FE's realm is a directory's user", () => {
  const principals = ['ann@A', 'ann@B', 'ann@a', 'ann/admin@A', 'ann\\@B@A', 'ann'];
  expect(principals.flatMap((principal) => nameInRealm(principal, 'A') ?? [])).toEqual(['ann']);
  expect(nameInRealm('ann', undefined)).toBeUndefined();
});

test('a token has the same authenticator however it is wrapped, and a damaged one throws nothing', () => {
  const wrap = (isLong: boolean, isSpnego: boolean): Buffer => {
    const element = (tag: number, ...parts: Buffer[]): Buffer => {
      const contents = Buffer.concat(parts);
      return Buffer.concat([Buffer.of(tag, ...(isLong ? [0x82, 0] : []), contents.length), contents]);
    };
    const field = (tag: number, text: string) => element(tag, element(4, Buffer.from(text)));
    const request = element(0x30, field(0xa3, 'ticket'), element(0xa4, element(0x30, field(0xa2, 'cipher'))));
    const token = element(0x60, element(6), Buffer.of(1, 0), element(0x6e, request));
    return isSpnego
      ? element(0x60, element(6), element(0xa0, element(0x30, field(0xa0, ''), element(0xa2, element(4, token)))))
      : token;
  };
  fc.assert(
    fc.property(fc.boolean(), fc.boolean(), fc.nat(), fc.nat(255), (isLong, isSpnego, at, byte) => {
      const token = wrap(isLong, isSpnego);
      expect(`${authenticatorOf(token)}`).toBe('cipher');
      expect(authenticatorOf(token.subarray(0, at % token.length))).toBeUndefined();
      token[at % token.length] = byte;
      expect(() => authenticatorOf(token)).not.toThrow();
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("Doris's way to set the directory's password is masked, though it is refused", () => {
  expect(redactSql("SET LDAP_ADMIN_PASSWORD = PASSWORD('hunter2')")).not.toContain('hunter2');
});
