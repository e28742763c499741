import { createHash, randomBytes } from 'node:crypto';
import type { ViewName } from '../../../common/console-api.ts';
import { BulkheadError } from '../../../common/errors.ts';
import { CONSOLE_LOGIN_MS, MAX_CONSOLE_LOGINS } from '../../../common/limits.ts';
import { type Account, type Directory, suspensionError } from '../../state/access/directory.ts';
import { matchAccount, plainAddress } from '../../state/access/logins.ts';
import { SqlBoxes } from './sql-boxes.ts';

/**
 * A login needs both. Scripts cannot read the cookie; and the key stays with the page's origin, whereas a browser sends
 * the cookie to every port of the host.
 */
export interface Secrets {
  cookie: string;
  key: string;
}

/** It holds no session: each request has its own. */
export interface ConsoleLogin {
  /** As it was at login. */
  readonly account: Pick<Account, 'id' | 'name' | 'passwordHash'>;
  readonly endsAtMs: number;
  /** The outcome with which each view is in the audit log. */
  readonly audited: Map<ViewName, string>;
  readonly boxes: SqlBoxes;
}

/** Hashed, so that the time of a look-up says nothing of the secrets. */
const idOf = ({ cookie, key }: Secrets): string => createHash('sha256').update(`${cookie} ${key}`).digest('hex');

const newSecret = (): string => randomBytes(32).toString('base64url');

/** The browsers that are logged in to this FE. */
export class ConsoleLogins {
  /** Oldest first. */
  readonly #logins = new Map<string, ConsoleLogin>();

  add({ id, name, passwordHash }: Account, nowMs: number): Secrets {
    const own: string[] = [];
    for (const [loginId, { account, endsAtMs }] of this.#logins) {
      if (endsAtMs <= nowMs) this.#end(loginId);
      else if (account.id === id) own.push(loginId);
    }
    if (own.length >= MAX_CONSOLE_LOGINS) this.#end(own[0] as string);
    const secrets = { cookie: newSecret(), key: newSecret() };
    const login = {
      account: { id, name, passwordHash },
      endsAtMs: nowMs + CONSOLE_LOGIN_MS,
      audited: new Map(),
      boxes: new SqlBoxes(),
    };
    this.#logins.set(idOf(secrets), login);
    return secrets;
  }

  /** A login holds only where, and for as long as, its password would get into the same account. */
  find(secrets: Secrets, directory: Directory, clientHost: string, nowMs: number): [ConsoleLogin, Account] {
    const login = this.#logins.get(idOf(secrets));
    if (login && login.endsAtMs > nowMs) {
      const account = matchAccount(directory, login.account.name, plainAddress(clientHost));
      if (account?.id === login.account.id && account.passwordHash === login.account.passwordHash) {
        if (account.suspension) throw suspensionError(account);
        return [login, account];
      }
    }
    this.remove(secrets);
    throw new BulkheadError('ACCESS_DENIED', 'Your login has ended. Log in again');
  }

  remove(secrets: Secrets): void {
    this.#end(idOf(secrets));
  }

  #end(id: string): void {
    this.#logins.get(id)?.boxes.close();
    this.#logins.delete(id);
  }
}
