import { type ChildProcess, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Attribute, Change, Client } from 'ldapts';
import { endChild } from '../../src/cli/child.ts';
import { freePorts } from './free-ports.ts';
import { waitFor } from './wait.ts';

const BASE = 'dc=bulkhead,dc=test';
export const PEOPLE = `ou=people,${BASE}`;
export const GROUPS = `ou=groups,${BASE}`;
export const MANAGER = { dn: `cn=manager,${BASE}`, password: 'password-of-the-manager' };

export type Slapd = Awaited<ReturnType<typeof startSlapd>>;

/** OpenLDAP, from Debian's slapd, with LDAPS and StartTLS. Like many directories, it lets an empty password bind. */
export async function startSlapd({ cert, key }: { cert: string; key: string }) {
  const folder = mkdtempSync(join(tmpdir(), 'bulkhead-slapd-'));
  const config = join(folder, 'slapd.conf');
  mkdirSync(join(folder, 'data'));
  writeFileSync(
    config,
    `${['core', 'cosine', 'inetorgperson'].map((name) => `include /etc/ldap/schema/${name}.schema`).join('\n')}
modulepath /usr/lib/ldap
moduleload back_mdb
allow bind_anon_dn
TLSCertificateFile ${cert}
TLSCertificateKeyFile ${key}
database mdb
dbnosync
suffix "${BASE}"
rootdn "${MANAGER.dn}"
rootpw ${MANAGER.password}
directory ${join(folder, 'data')}
access to attrs=userPassword by anonymous auth
access to * by * none
`,
  );
  const [plainPort, securePort] = await freePorts(2);
  async function manage(change: (client: Client) => Promise<unknown>) {
    const client = new Client({ url: `ldap://127.0.0.1:${plainPort}` });
    try {
      await client.bind(MANAGER.dn, MANAGER.password);
      await change(client);
    } finally {
      await client.unbind();
    }
  }
  let server: ChildProcess;
  async function start() {
    const urls = `ldap://127.0.0.1:${plainPort} ldaps://127.0.0.1:${securePort}`;
    server = spawn('/usr/sbin/slapd', ['-d', '0', '-f', config, '-h', urls], { stdio: 'ignore' });
    await waitFor('slapd', () =>
      manage(async () => {}).then(
        () => true,
        () => false,
      ),
    );
  }
  const halt = () => endChild(server, 'SIGKILL');
  const add = (dn: string, attributes: Record<string, string | string[]>) =>
    manage((client) => client.add(dn, attributes));
  const replace = (dn: string, type: string, values: string[]) =>
    manage((client) =>
      client.modify(dn, new Change({ operation: 'replace', modification: new Attribute({ type, values }) })),
    );
  const addUnit = (dn: string) => add(dn, { objectClass: 'organizationalUnit' });
  const dnOf = (uid: string) => `uid=${uid},${PEOPLE}`;

  await start();
  await add(BASE, { objectClass: ['dcObject', 'organization'], o: 'Bulkhead' });
  for (const unit of [PEOPLE, GROUPS]) await addUnit(unit);
  return {
    plainPort,
    securePort,
    start,
    halt,
    /** Makes it hang, with its sockets open. */
    pause: () => server.kill('SIGSTOP'),
    resume: () => server.kill('SIGCONT'),
    dnOf,
    addUnit,
    replace,
    remove: (dn: string) => manage((client) => client.del(dn)),
    /** The password is `UID-secret`. */
    addUser: (uid: string, dn = dnOf(uid)) =>
      add(dn, { objectClass: 'inetOrgPerson', uid, cn: uid, sn: uid, userPassword: `${uid}-secret` }),
    addGroup: (dn: string, members: string[]) =>
      add(dn, { objectClass: 'groupOfNames', member: [MANAGER.dn, ...members] }),
    setMembers: (dn: string, members: string[]) => replace(dn, 'member', [MANAGER.dn, ...members]),
    async stop() {
      await halt();
      rmSync(folder, { recursive: true });
    },
  };
}
