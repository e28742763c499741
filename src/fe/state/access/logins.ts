import { setTimeout as sleep } from 'node:timers/promises';
import type { Counter } from 'prom-client';
import { BulkheadError } from '../../../common/errors.ts';
import { matchesLike } from '../../../common/like.ts';
import { MAX_NAME_LENGTH } from '../../../common/limits.ts';
import { counter } from '../../../common/metrics.ts';
import type { Shared } from '../shared.ts';
import { type Account, type Directory, quoteAccount } from './directory.ts';
import { type PasswordProof, passwordMatches } from './password.ts';
import { LoginThrottle } from './throttle.ts';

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

type Uses = Pick<Shared, 'catalog' | 'directory' | 'log' | 'registry'>;

/** The one place where a password is checked, for MySQL and HTTP alike. */
export class Logins {
  readonly #uses: Uses;
  readonly #throttle = new LoginThrottle();
  readonly #failures: Counter;

  constructor(uses: Uses) {
    this.#uses = uses;
    const help = 'Logins refused for a wrong user or password.';
    this.#failures = counter(uses.registry, 'bulkhead_fe_failed_logins_total', help);
  }

  /** By an HTTP Basic `authorization` header. */
  async authenticateBasic(authorization: string | undefined, clientHost: string): Promise<Account> {
    const encoded = /^Basic +(\S+)$/i.exec(authorization ?? '')?.[1];
    if (!encoded) {
      const remedy = 'With curl, use --location-trusted -u user:password';
      throw new BulkheadError('ACCESS_DENIED', `Access denied: no user was given. ${remedy}`);
    }
    const [user = '', ...password] = Buffer.from(encoded, 'base64').toString().split(':');
    return this.authenticate(user, clientHost, password.join(':'));
  }

  async authenticate(name: string, clientHost: string, password: string | PasswordProof): Promise<Account> {
    const { catalog, directory, log } = this.#uses;
    const address = plainAddress(clientHost);
    // One character more than any real name has, so that a cut name matches nobody.
    const user = name.slice(0, MAX_NAME_LENGTH + 1);
    await catalog.catchUp();
    const waitMs = this.#throttle.reserve(address, user, Date.now());
    // With no wait there must be no await either, or a burst of guesses would all pass before the first one failed.
    if (waitMs > 0) await sleep(waitMs);
    const account = matchAccount(directory.current, user, address);
    if (account && passwordMatches(account.passwordHash, password)) {
      this.#throttle.succeeded(address, user);
      return account;
    }
    this.#throttle.failed(address, user, Date.now());
    this.#failures.inc();
    // A name that matches nobody may be a password typed in the wrong place.
    log.warn({ account: account && quoteAccount(account), client: address }, 'login failed');
    const given = (typeof password === 'string' ? password : password.response).length > 0 ? 'YES' : 'NO';
    const who = quoteAccount({ name: user, host: address });
    throw new BulkheadError('ACCESS_DENIED', `Access denied for user ${who} (using password: ${given})`);
  }
}
