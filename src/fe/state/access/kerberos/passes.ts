import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { REDIRECT_PASS_MS } from '../../../../common/limits.ts';
import type { Account, Directory } from '../directory.ts';
import { LoginRefusal } from '../refusal.ts';

/** A pass that some FE has signed. It has yet to be spent. */
export interface Pass {
  account: Account;
  signature: string;
}

/**
 * A Kerberos token is good once, and for one host, so it cannot follow a load's redirect to a BE. The redirect carries a
 * pass in its place, for one load into that table. BEs then need no principals.
 */
export class RedirectPasses {
  readonly #key: Buffer;

  constructor(clusterToken: string) {
    this.#key = createHmac('sha256', clusterToken).update('redirect passes').digest();
  }

  issue(account: Account, target: string): string {
    const claim = `${account.id}.${Date.now() + REDIRECT_PASS_MS}.${randomBytes(12).toString('base64url')}`;
    return `${claim}.${this.#sign(claim, account, target)}`;
  }

  read(text: string, target: string | undefined, { accounts }: Directory): Pass | LoginRefusal {
    const [, claim = '', id, untilMs, signature = ''] = /^((\d+)\.(\d+)\.[\w-]+)\.([\w-]{43})$/.exec(text) ?? [];
    const account = accounts.get(Number(id));
    if (account && target !== undefined && Number(untilMs) > Date.now()) {
      const right = this.#sign(claim, account, target);
      if (timingSafeEqual(Buffer.from(signature), Buffer.from(right))) return { account, signature };
    }
    return new LoginRefusal('the redirect has expired, or is not for this load; send the load to the FE again');
  }

  #sign(claim: string, { passwordHash }: Account, target: string): string {
    return createHmac('sha256', this.#key).update(`${claim} ${passwordHash} ${target}`).digest('base64url');
  }
}
