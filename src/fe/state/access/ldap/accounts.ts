import { createHmac, randomBytes } from 'node:crypto';
import { ResultCodeError } from 'ldapts';
import { LRUCache } from 'lru-cache';
import { forEachConcurrently } from '../../../../common/concurrency.ts';
import { BulkheadError } from '../../../../common/errors.ts';
import { MAX_NAME_LENGTH } from '../../../../common/limits.ts';
import { counter } from '../../../../common/metrics.ts';
import { ACCOUNTS_TOPIC } from '../../../catalog/topics.ts';
import type { Shared } from '../../shared.ts';
import { type Account, quoteAccount } from '../directory.ts';
import type { ExternalName } from '../external.ts';
import { nameInRealm } from '../kerberos/tickets.ts';
import { LoginRefusal } from '../refusal.ts';
import type { LdapConnection, LdapSettings, Lookup, UserEntry } from './connection.ts';
import { createAutomatic, expireAccounts, type Finding, needsEntry, recordFindings } from './findings.ts';
import { faultOfName } from './names.ts';
import { DirectoryError, LdapServers } from './servers.ts';

const MAX_KEPT_PASSWORDS = 10_000;
const SEARCHES_AT_ONCE = 8;
/** For an FE without a directory, whose catalog may have accounts from a time when it had one. */
const USUAL_TIMES = { freshMs: 60_000, outageMs: 3_600_000 };

type Uses = Pick<Shared, 'catalog' | 'directory' | 'log' | 'registry'>;

/** A directory ignores case and spaces where it compares names, and an account's name must not. */
function isSpeltAlike(entry: UserEntry, lookup: Lookup): boolean {
  return 'dn' in lookup || entry.logins.includes(lookup.login);
}

/**
 * Checks passwords with the LDAP directory, and copies what it says of each account into the catalog. Statements, views
 * and jobs go by that copy, so none waits for the directory.
 */
export class LdapAccounts {
  readonly settings: LdapSettings | undefined;
  readonly #uses: Uses;
  /** The Kerberos realm whose users are the directory's. */
  readonly #realm: string | undefined;
  readonly #servers: LdapServers | undefined;
  readonly #times: typeof USUAL_TIMES;
  /** A digest of the password that the directory last took, by account. */
  readonly #passwords: LRUCache<number, string>;
  readonly #digestKey = randomBytes(32);

  constructor(uses: Uses, settings: LdapSettings | undefined, realm: string | undefined) {
    this.settings = settings;
    this.#uses = uses;
    this.#realm = realm;
    this.#times = settings ?? USUAL_TIMES;
    this.#passwords = new LRUCache({ max: MAX_KEPT_PASSWORDS, ttl: this.#times.freshMs });
    const help = 'Connections to the LDAP directory, for a login or to check accounts, by outcome: ok or failed';
    const connections = counter(uses.registry, 'bulkhead_fe_ldap_connections_total', help, ['outcome']);
    for (const outcome of ['ok', 'failed']) connections.inc({ outcome }, 0);
    this.#servers = settings && new LdapServers(settings, uses.log, connections);
  }

  /** How often to call `refreshDue`. */
  get periodMs(): number {
    return this.#times.freshMs / 4;
  }

  /** Whether the directory is asked about such an account. */
  covers(name: string, external: ExternalName): boolean {
    return this.#servers !== undefined && this.#lookupOf({ name, external }) !== undefined;
  }

  /** Whether the directory has lately taken this password, so that it need not be asked. */
  knowsPassword(account: Account, password: string): boolean {
    return !account.suspension && this.#passwords.get(account.id) === this.#digest(account, password);
  }

  /**
   * Asks the directory about a user who is logging in, and brings their account up to date, or makes it. `password` is
   * left out for one whom Kerberos has vouched for. An account that was given is given back as it was.
   */
  async admit(name: string, account: Account | undefined, password?: string): Promise<Account> {
    const { catalog } = this.#uses;
    // Many directories take it for a wish to be anonymous, and say yes.
    if (password === '') throw new LoginRefusal('an empty password is never taken for an LDAP user');
    if (!account && [...name].length > MAX_NAME_LENGTH) throw new LoginRefusal();
    const fault = account ? undefined : faultOfName(name);
    if (fault) throw new LoginRefusal(fault);
    const lookup = account ? this.#lookupOf(account) : { login: name };
    if (!lookup) return account as Account;
    const askedAtMs = Date.now();
    const entry = await this.#ask(async (connection) => {
      const found = await connection.findUser(lookup);
      return found && (password === undefined || (await connection.bind(found.dn, password))) ? found : undefined;
    }).catch((error: unknown) => {
      // This attempt is not counted as a failure, so the kept password must not be left for others to guess at.
      if (account) this.#passwords.delete(account.id);
      throw error;
    });
    if (!entry && password !== undefined) throw new LoginRefusal();
    const own = entry && isSpeltAlike(entry, lookup) ? entry : undefined;
    if (entry && !own && (password !== undefined || !account)) {
      throw new LoginRefusal(`the LDAP directory spells this name '${entry.logins[0] ?? ''}'`);
    }
    if (account) await catalog.write([], (tx) => recordFindings(tx, [{ account, entry: own }], askedAtMs));
    const admitted = account ?? (await this.#create(name, own, askedAtMs));
    if (password !== undefined) this.#passwords.set(admitted.id, this.#digest(admitted, password));
    return admitted;
  }

  /** Checks the accounts that no FE has checked lately, and suspends those that it has been unable to for too long. */
  async refreshDue(): Promise<void> {
    const { catalog, directory } = this.#uses;
    const { freshMs, outageMs } = this.#times;
    const accounts = [...directory.current.accounts.values()].filter(({ external }) => external);
    if (accounts.length === 0) return;
    const rows = await catalog.read((tx) => tx.selectFrom('external_accounts').selectAll().execute());
    const due = rows.filter((row) => Math.abs(Date.now() - row.checked_at_ms) >= freshMs - this.periodMs);
    const dueIds = new Set(due.map(({ user_id }) => user_id));
    const answered = this.#servers
      ? await this.refresh(accounts.filter(({ id }) => dueIds.has(id))).catch((error: unknown) =>
          error instanceof DirectoryError ? new Set<number>() : Promise.reject(error),
        )
      : new Set<number>();
    const sinceMs = Date.now() - outageMs;
    const expired = due
      .filter((row) => row.standing === 'good' && needsEntry(row) && row.checked_at_ms < sinceMs)
      .map(({ user_id }) => user_id)
      .filter((id) => !answered.has(id));
    if (expired.length > 0) await catalog.write([ACCOUNTS_TOPIC], (tx) => expireAccounts(tx, expired, sinceMs));
  }

  /** Gives the ids of those that the directory answered for. */
  async refresh(accounts: readonly Account[]): Promise<Set<number>> {
    const { catalog, log } = this.#uses;
    const sought = accounts.flatMap((account) => {
      const lookup = this.#lookupOf(account);
      return lookup ? [{ account, lookup }] : [];
    });
    if (sought.length === 0) return new Set();
    const askedAtMs = Date.now();
    const findings = await this.#ask(async (connection) => {
      const found: Finding[] = [];
      await forEachConcurrently(sought, SEARCHES_AT_ONCE, async ({ account, lookup }) => {
        try {
          const entry = await connection.findUser(lookup);
          found.push({ account, entry: entry && isSpeltAlike(entry, lookup) ? entry : undefined });
        } catch (err) {
          // One account's trouble must not hold up the others' checks.
          if (!(err instanceof ResultCodeError)) throw err;
          log.warn({ account: quoteAccount(account), err }, 'the LDAP directory would not answer for an account');
        }
      });
      return found;
    });
    await catalog.write([], (tx) => recordFindings(tx, findings, askedAtMs));
    return new Set(findings.map(({ account }) => account.id));
  }

  async #create(name: string, entry: UserEntry | undefined, askedAtMs: number): Promise<Account> {
    const { catalog, directory } = this.#uses;
    if (!entry) throw new LoginRefusal('the LDAP directory has no such user');
    await catalog.write([], (tx) => createAutomatic(tx, name, entry, askedAtMs));
    const made = [...directory.current.accounts.values()].find(
      (account) => account.name === name && account.external?.method === 'automatic',
    );
    if (made?.external?.entryId !== entry.id) throw new LoginRefusal();
    return made;
  }

  /** A Kerberos account has the entry of its principal, whatever it is called itself. */
  #lookupOf({ name, external }: { name: string; external?: ExternalName }): Lookup | undefined {
    if (!external) return undefined;
    if (external.method !== 'kerberos') return external.name ? { dn: external.name } : { login: name };
    const login = nameInRealm(external.name, this.#realm);
    return login === undefined ? undefined : { login };
  }

  async #ask<T>(work: (connection: LdapConnection) => Promise<T>): Promise<T> {
    if (this.#servers) return this.#servers.ask(work);
    throw new BulkheadError('NOT_SUPPORTED', 'This FE has no LDAP directory: start it with --ldap-host');
  }

  #digest({ passwordHash, external }: Account, password: string): string {
    return createHmac('sha256', this.#digestKey)
      .update(`${passwordHash} ${external?.refreshes} ${password}`)
      .digest('hex');
  }
}
