import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Counter } from 'prom-client';
import { BulkheadError } from '../../../common/errors.ts';
import { matchesLike } from '../../../common/like.ts';
import { MAX_NAME_LENGTH } from '../../../common/limits.ts';
import { counter } from '../../../common/metrics.ts';
import type { Soon } from '../../../common/soon.ts';
import type { Shared } from '../shared.ts';
import { ChecksUnderWay } from './checks-under-way.ts';
import { type Account, accountIdsOf, type Directory, quoteAccount } from './directory.ts';
import { type Pass, RedirectPasses } from './kerberos/passes.ts';
import { nameInRealm, readTicket, realmOf, spend, type Ticket } from './kerberos/tickets.ts';
import { LdapAccounts } from './ldap/accounts.ts';
import type { LdapSettings } from './ldap/connection.ts';
import { type PasswordProof, passwordMatches } from './password.ts';
import { LoginRefusal } from './refusal.ts';
import { LoginThrottle } from './throttle.ts';

/** A text is the password itself. A refusal is a ticket or pass that was no good. */
export type Credential = string | PasswordProof | Ticket | Pass | LoginRefusal;

export interface LoginSettings {
  clusterToken: string;
  /** The service that MySQL clients get tickets for. Without it nobody logs in with Kerberos. */
  kerberosPrincipal?: string;
  ldap?: LdapSettings;
}

const KEPT_REPLIES = 1000;

/** A socket that listens on IPv6 shows IPv4 clients in this form. */
export function plainAddress(address: string): string {
  return address.replace(/^::ffff:(?=\d+\.)/, '');
}

function admitsAddress(pattern: string, address: string): boolean {
  return pattern === 'localhost' ? address === '127.0.0.1' || address === '::1' : matchesLike(address, pattern);
}

/** Of a user's accounts that admit the address, the one whose pattern says most. Only its password is tried. */
export function matchAccount({ accounts }: Directory, user: string, address: string): Account | undefined {
  const specificity = ({ host }: Account): number => (/[%_]/.test(host) ? host.replace(/[%_]/g, '').length : 1000);
  return [...accounts.values()]
    .filter(({ name, host }) => name === user && admitsAddress(host, address))
    .sort((left, right) => specificity(right) - specificity(left))[0];
}

/** The user who has been given this principal, if any. */
function userOfPrincipal({ accounts }: Directory, principal: string): string | undefined {
  return [...accounts.values()].find(({ external }) => external?.method === 'kerberos' && external.name === principal)
    ?.name;
}

function isPassword(credential: Credential): credential is string | PasswordProof {
  return typeof credential === 'string' || 'response' in credential;
}

function describeCredential(credential: Credential): string {
  if (!isPassword(credential)) return 'Kerberos';
  return `password: ${(typeof credential === 'string' ? credential : credential.response).length > 0 ? 'YES' : 'NO'}`;
}

type Uses = Pick<Shared, 'catalog' | 'directory' | 'log' | 'registry'>;

/** The one place where a login is checked, for MySQL and HTTP alike, whoever vouches for it. */
export class Logins {
  readonly kerberosPrincipal: string | undefined;
  readonly realm: string | undefined;
  readonly ldap: LdapAccounts;
  readonly passes: RedirectPasses;
  readonly #uses: Uses;
  readonly #throttle = new LoginThrottle();
  readonly #checks = new ChecksUnderWay();
  /** The tokens that HTTP replies are yet to carry, by the hash of their request's. */
  readonly #replies = new LRUCache<string, Buffer>({ max: KEPT_REPLIES });
  readonly #failures: Counter;

  constructor(uses: Uses, { clusterToken, kerberosPrincipal, ldap }: LoginSettings) {
    this.#uses = uses;
    this.kerberosPrincipal = kerberosPrincipal;
    this.realm = kerberosPrincipal && realmOf(kerberosPrincipal);
    this.ldap = new LdapAccounts(uses, ldap, this.realm);
    this.passes = new RedirectPasses(clusterToken);
    const help = 'Logins refused for a wrong user, password or ticket.';
    this.#failures = counter(uses.registry, 'bulkhead_fe_failed_logins_total', help);
  }

  /** What to ask a MySQL client for: a proof of its password, the password itself, or a ticket. */
  async wantedOf(user: string, clientHost: string, hasPassword: boolean): Promise<'proof' | 'password' | 'ticket'> {
    if (!this.kerberosPrincipal && !this.ldap.settings) return 'proof';
    await this.#uses.catalog.catchUp();
    const method = this.#methodOf(matchAccount(this.#uses.directory.current, user, plainAddress(clientHost)));
    if (this.kerberosPrincipal && (method === 'kerberos' || (method === 'automatic' && !hasPassword))) return 'ticket';
    return this.ldap.settings && (method === 'ldap' || method === 'automatic') ? 'password' : 'proof';
  }

  /** By an HTTP `authorization` header. `target` is that of a load, which a redirect may have brought. */
  async authenticateHttp(authorization: string | undefined, clientHost: string, target?: string): Promise<Account> {
    const [, scheme, encoded = ''] = /^(\w+) +(\S+)$/.exec(authorization ?? '') ?? [];
    switch (scheme?.toLowerCase()) {
      case 'basic': {
        const [user = '', ...password] = Buffer.from(encoded, 'base64').toString().split(':');
        return this.authenticate(user, clientHost, password.join(':'));
      }
      case 'negotiate':
        return this.#negotiate(authorization as string, Buffer.from(encoded, 'base64'), clientHost);
      case 'pass': {
        await this.#uses.catalog.catchUp();
        const pass = this.passes.read(encoded, target, this.#uses.directory.current);
        return this.authenticate('account' in pass ? pass.account.name : '', clientHost, pass);
      }
    }
    const kerberos = this.kerberosPrincipal ? ', or kinit and --location --negotiate -u :' : '';
    const remedy = `With curl, use --location-trusted -u user:password${kerberos}`;
    throw new BulkheadError('ACCESS_DENIED', `Access denied: no user was given. ${remedy}`);
  }

  /** The token that proves this FE to an HTTP client that has logged in with Kerberos, once. */
  takeReply(authorization: string): Buffer | undefined {
    const key = hash('sha256', authorization);
    const reply = this.#replies.get(key);
    this.#replies.delete(key);
    return reply;
  }

  /** A password may be given as text only if it came over TLS, or the FE has no LDAP directory. */
  async authenticate(name: string, clientHost: string, credential: Credential): Promise<Account> {
    const { catalog, directory } = this.#uses;
    const address = plainAddress(clientHost);
    // One character more than any real name has, so that a cut name matches nobody.
    const user = name.slice(0, MAX_NAME_LENGTH + 1);
    await catalog.catchUp();
    const isForDirectory =
      this.ldap.settings !== undefined &&
      typeof credential === 'string' &&
      this.#methodOf(matchAccount(directory.current, user, address)) !== 'password';
    while (isForDirectory) {
      const obstacle = this.#checks.obstacle(address, user);
      if (!obstacle) break;
      await obstacle;
    }
    const waitMs = this.#throttle.reserve(address, user, Date.now());
    // With no wait there must be no await either, or a burst of guesses would all pass before the first one failed.
    if (waitMs > 0) await sleep(waitMs);
    const attempt = this.#attempt(user, address, credential);
    if (isForDirectory) this.#checks.add(address, user, attempt);
    return attempt;
  }

  /** A name without an account may be that of a user of the directory. */
  #methodOf(account: Account | undefined): 'password' | 'kerberos' | 'ldap' | 'automatic' {
    return account?.external?.method ?? (!account && this.ldap.settings ? 'automatic' : 'password');
  }

  async #negotiate(authorization: string, token: Buffer, clientHost: string): Promise<Account> {
    const ticket = this.kerberosPrincipal
      ? await readTicket(token, 'HTTP/')
      : new LoginRefusal('this FE was started without --kerberos-principal');
    if (ticket instanceof LoginRefusal) return this.authenticate('', clientHost, ticket);
    await this.#uses.catalog.catchUp();
    const { principal } = ticket;
    const user = userOfPrincipal(this.#uses.directory.current, principal) ?? nameInRealm(principal, this.realm);
    const account = await this.authenticate(user ?? principal, clientHost, ticket);
    if (ticket.reply.length > 0) this.#replies.set(hash('sha256', authorization), ticket.reply);
    return account;
  }

  async #attempt(user: string, address: string, credential: Credential): Promise<Account> {
    const { directory, log } = this.#uses;
    const account = matchAccount(directory.current, user, address);
    try {
      const checked = this.#check(user, account, credential);
      const { id, passwordHash } = checked instanceof Promise ? await checked : checked;
      // The account may have changed meanwhile, not least by what the directory said.
      const admitted = checked instanceof Promise ? matchAccount(directory.current, user, address) : checked;
      if (admitted?.id !== id || admitted.passwordHash !== passwordHash) throw new LoginRefusal();
      if (admitted.suspension) throw new LoginRefusal(admitted.suspension.reason, admitted.suspension.code);
      this.#throttle.succeeded(address, user);
      return admitted;
    } catch (error) {
      if (!(error instanceof LoginRefusal)) throw error;
      const { code, message: reason } = error;
      this.#throttle.failed(address, user, Date.now());
      this.#failures.inc();
      // A name that matches nobody may be a password typed in the wrong place.
      log.warn(
        { account: account && quoteAccount(account), client: address, reason: reason || undefined },
        'login failed',
      );
      const who = `${quoteAccount({ name: user, host: address })} (using ${describeCredential(credential)})`;
      throw new BulkheadError(code, `Access denied for user ${who}${reason && `: ${reason}`}`);
    }
  }

  /** A local password is checked without a wait. */
  #check(user: string, account: Account | undefined, credential: Credential): Soon<Account> {
    if (credential instanceof LoginRefusal) throw credential;
    if (!isPassword(credential)) {
      if ('principal' in credential) return this.#checkTicket(user, account, credential);
      return spend(this.#uses.catalog, credential.signature).then(() => credential.account);
    }
    const method = this.#methodOf(account);
    if (method === 'password') {
      if (account && passwordMatches(account.passwordHash, credential)) return account;
      throw new LoginRefusal();
    }
    if (method === 'kerberos') {
      const lack = this.kerberosPrincipal ? '' : ', and this FE was started without --kerberos-principal';
      throw new LoginRefusal(`this user logs in with Kerberos${lack}`);
    }
    if (!this.ldap.settings)
      throw new LoginRefusal('this user logs in with LDAP, and this FE was started without --ldap-host');
    if (typeof credential !== 'string') {
      throw new LoginRefusal('an LDAP password is taken only over TLS; turn TLS on in your client', 'TLS_REQUIRED');
    }
    if (account && this.ldap.knowsPassword(account, credential)) return account;
    if (!account && this.#isTaken(user)) throw new LoginRefusal();
    return this.ldap.admit(user, account, credential);
  }

  async #checkTicket(
    user: string,
    account: Account | undefined,
    { principal, authenticator }: Ticket,
  ): Promise<Account> {
    const { catalog, directory } = this.#uses;
    const method = this.#methodOf(account);
    const isDirectoryUser = (): boolean =>
      nameInRealm(principal, this.realm) === user &&
      userOfPrincipal(directory.current, principal) === undefined &&
      (account !== undefined || !this.#isTaken(user));
    if (
      !(method === 'kerberos' ? account?.external?.name === principal : method === 'automatic' && isDirectoryUser())
    ) {
      throw new LoginRefusal(`no such account is identified by the principal ${principal}`);
    }
    await spend(catalog, authenticator);
    const isKnown = account && !account.suspension && account.external?.standing !== 'unchecked';
    return account && (isKnown || !this.ldap.settings) ? account : this.ldap.admit(user, account);
  }

  /** If so, its accounts are for other addresses, and the directory is no way round that. */
  #isTaken(user: string): boolean {
    return accountIdsOf(this.#uses.directory.current, user).length > 0;
  }
}
