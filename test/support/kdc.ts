import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { endChild } from '../../src/cli/child.ts';
import { freePorts } from './free-ports.ts';
import { waitFor } from './wait.ts';

export const REALM = 'BULKHEAD.TEST';
/** Where .ci/run builds the `kerberos` package. Only a process that is given this as its NODE_PATH has it. */
const KERBEROS_MODULES = join(homedir(), '.cache/bulkhead/kerberos/node_modules');

export type Kdc = Awaited<ReturnType<typeof startKdc>>;

interface KdcOptions {
  /** A second realm, whose users get tickets for the services of REALM. */
  trustedRealm?: string;
}

/** MIT's KDC, from Debian's krb5-kdc, krb5-admin-server and krb5-user. Principals without a realm are in REALM. */
export async function startKdc({ trustedRealm }: KdcOptions = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'bulkhead-kdc-'));
  const realms = trustedRealm ? [REALM, trustedRealm] : [REALM];
  const [port] = await freePorts(1);
  const config = join(folder, 'krb5.conf');
  const describeRealm = (realm: string) => `  ${realm} = {
    kdc = 127.0.0.1:${port}
    database_name = ${join(folder, realm)}
    key_stash_file = ${join(folder, `${realm}.stash`)}
  }`;
  writeFileSync(
    config,
    `[libdefaults]
  default_realm = ${REALM}
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_canonicalize_hostname = false
  qualify_shortname = ""
  rdns = false
  udp_preference_limit = 1
[kdcdefaults]
  kdc_listen = 127.0.0.1:${port}
  kdc_tcp_listen = 127.0.0.1:${port}
[realms]
${realms.map(describeRealm).join('\n')}
[domain_realm]
  localhost = ${REALM}
[logging]
  kdc = FILE:${join(folder, 'kdc.log')}
`,
  );
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin`, KRB5_CONFIG: config, KRB5_KDC_PROFILE: config };
  const run = (command: string, ...args: string[]) => execFileSync(command, args, { env, stdio: 'pipe' });
  const administer = (realm: string, ...args: string[]) => run('kadmin.local', '-r', realm, ...args);
  for (const realm of realms) {
    run('kdb5_util', '-r', realm, 'create', '-s', '-P', 'master');
    if (trustedRealm) administer(realm, 'addprinc', '-pw', 'trust', `krbtgt/${REALM}@${trustedRealm}`);
  }

  const known = new Set<string>();
  /** Creates those of the principals that are new, and gives a file with the keys of all. */
  function keytab(...principals: string[]): string {
    const file = join(folder, `${randomUUID()}.keytab`);
    for (const principal of principals) {
      const [name, realm = REALM] = principal.split('@');
      if (!known.has(`${name}@${realm}`)) administer(realm, 'addprinc', '-randkey', `${name}@${realm}`);
      known.add(`${name}@${realm}`);
      administer(realm, 'ktadd', '-norandkey', '-k', file, `${name}@${realm}`);
    }
    return file;
  }

  /** Logs in, as a user would. Gives the variables with which a client finds the ticket. */
  function kinit(principal: string, lifetime = '1h') {
    const cache = `FILE:${join(folder, `${randomUUID()}.ccache`)}`;
    run('kinit', '-k', '-t', keytab(principal), '-c', cache, '-l', lifetime, principal);
    return { KRB5_CONFIG: config, KRB5CCNAME: cache };
  }

  const server = spawn('krb5kdc', ['-n', ...realms.flatMap((realm) => ['-r', realm])], { env, stdio: 'ignore' });
  await waitFor('the KDC', () =>
    Promise.resolve('probe')
      .then(kinit)
      .catch(() => false),
  );
  return {
    /** The krb5.conf, which Java takes as -Djava.security.krb5.conf. */
    config,
    /** For a Bulkhead process that is given --kerberos-keytab. */
    env: { KRB5_CONFIG: config, NODE_PATH: KERBEROS_MODULES },
    keytab,
    kinit,
    async stop() {
      await endChild(server, 'SIGTERM');
      rmSync(folder, { recursive: true });
    },
  };
}
