import { connect, isIP, type Socket } from 'node:net';
import { type ConnectionOptions, connect as connectTls } from 'node:tls';
import { Client, type Entry, Filter, NoSuchObjectError, ResultCodeError } from 'ldapts';
import { LDAP_TIMEOUT_MS } from '../../../../common/limits.ts';
import { canonicalDn, keysOfGroup, loginAttributes } from './names.ts';

export interface LdapSettings {
  hosts: string[];
  port: number;
  /** Otherwise the connection starts with TLS. */
  startTls: boolean;
  /** By default, the authorities that Node trusts. */
  ca?: Buffer;
  /** Whom searches are made as. Both are empty for nobody. */
  adminName: string;
  adminPassword: string;
  userBaseDn: string;
  userFilter: string;
  groupBaseDn?: string;
  groupFilter: string;
  /** For how long what the directory has said is taken as true, and for how long while it cannot be asked again. */
  freshMs: number;
  outageMs: number;
}

/** Which entry an account has. */
export type Lookup = { dn: string } | { login: string };

export interface UserEntry {
  dn: string;
  /** Not given to a later entry of the same name, if the directory has such ids. */
  id: string;
  /** Its names, as the directory spells them. */
  logins: string[];
  /** Each under all of its keys. */
  groups: string[];
}

/** OpenLDAP's, Active Directory's and 389's. */
const ID_ATTRIBUTES = ['objectGUID', 'nsUniqueId', 'entryUUID'];
/** The result codes by which directories turn a bind down: a wrong password, or a locked, expired or unusable entry. */
const BIND_REFUSALS = [19, 32, 48, 49, 50, 53];

function valuesOf(entry: Entry, attributes: readonly string[]): (string | Buffer)[] {
  const keys = Object.keys(entry);
  return attributes.flatMap((attribute) =>
    keys.filter((key) => key.toLowerCase() === attribute.toLowerCase()).flatMap((key) => entry[key] ?? []),
  );
}

export function fillFilter(template: string, values: { login: string; dn?: string }): string {
  return template.replace(/\{(login|dn)\}/g, (_, name: 'login' | 'dn') => Filter.escape(values[name] ?? ''));
}

/** One connection to one of the directory's servers, over TLS that has been verified. */
export class LdapConnection {
  readonly #settings: LdapSettings;
  readonly #tls: ConnectionOptions;
  readonly #client: Client;
  readonly #sockets: Socket[] = [];

  constructor(settings: LdapSettings, host: string) {
    const { port, startTls, ca } = settings;
    this.#settings = settings;
    this.#tls = { host, ca, rejectUnauthorized: true, servername: isIP(host) ? undefined : host };
    const kept = <Made extends Socket>(position: number, make: () => Made): Made => {
      // The client would connect again by itself, without its bind, and without StartTLS.
      if (this.#sockets.length !== position) throw new Error('The server closed the connection');
      this.#sockets.push(make());
      return this.#sockets[position] as Made;
    };
    this.#client = new Client({
      url: `${startTls ? 'ldap' : 'ldaps'}://${host}:${port}`,
      createConnection: () => kept(0, () => connect({ host, port, noDelay: true })),
      createSecureConnection: () =>
        startTls
          ? kept(1, () => connectTls({ ...this.#tls, socket: this.#sockets[0] }))
          : kept(0, () => connectTls({ ...this.#tls, port }).setNoDelay()),
    });
  }

  async open(): Promise<void> {
    const { startTls, adminName, adminPassword } = this.#settings;
    if (startTls) await this.#inTime(this.#client.startTLS());
    if (!(await this.bind(adminName, adminPassword))) {
      throw new Error('The server refuses --ldap-admin-name with BULKHEAD_LDAP_ADMIN_PASSWORD');
    }
  }

  /** Whether the password is right. Later searches would be made as that entry. */
  bind(dn: string, password: string): Promise<boolean> {
    return this.#inTime(this.#client.bind(dn, password)).then(
      () => true,
      (error: unknown) =>
        error instanceof ResultCodeError && BIND_REFUSALS.includes(error.code) ? false : Promise.reject(error),
    );
  }

  /** Undefined unless exactly one entry passes the filter. */
  async findUser(lookup: Lookup): Promise<UserEntry | undefined> {
    const { userBaseDn, userFilter } = this.#settings;
    const names = loginAttributes(userFilter);
    const options = { attributes: [...names, ...ID_ATTRIBUTES], explicitBufferAttributes: ID_ATTRIBUTES, sizeLimit: 2 };
    const search =
      'dn' in lookup
        ? this.#client
            .search(lookup.dn, { ...options, scope: 'base', filter: userFilter.replaceAll('{login}', '*') })
            .catch((error: unknown) => (error instanceof NoSuchObjectError ? undefined : Promise.reject(error)))
        : this.#client.search(userBaseDn, { ...options, scope: 'sub', filter: fillFilter(userFilter, lookup) });
    const [entry, another] = (await this.#inTime(search))?.searchEntries ?? [];
    if (!entry || another) return undefined;
    const { dn } = entry;
    const logins = valuesOf(entry, names).map(String);
    const id = Buffer.from(valuesOf(entry, ID_ATTRIBUTES)[0] ?? canonicalDn(dn) ?? dn).toString('base64');
    return { dn, id, logins, groups: await this.#groupsOf(dn, 'login' in lookup ? lookup.login : (logins[0] ?? '')) };
  }

  close(): void {
    const destroy = (): void => {
      for (const socket of this.#sockets) socket.destroy();
    };
    this.#inTime(this.#client.unbind()).then(destroy, destroy);
  }

  async #groupsOf(dn: string, login: string): Promise<string[]> {
    const { groupBaseDn, groupFilter } = this.#settings;
    if (!groupBaseDn) return [];
    const filter = fillFilter(groupFilter, { dn, login });
    // 1.1 asks for no attributes.
    const found = await this.#inTime(this.#client.search(groupBaseDn, { scope: 'sub', filter, attributes: ['1.1'] }));
    return found.searchEntries.flatMap((group) => keysOfGroup(group.dn, groupBaseDn));
  }

  /** The client's own time limits leave out StartTLS's handshake. */
  #inTime<T>(step: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error(`No answer in ${LDAP_TIMEOUT_MS / 1000} s`)), LDAP_TIMEOUT_MS);
      step.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }
}
