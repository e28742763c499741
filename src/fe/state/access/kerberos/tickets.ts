import { hash } from 'node:crypto';
import { messageOf } from '../../../../common/errors.ts';
import { acceptTicket } from '../../../../common/kerberos.ts';
import type { Catalog } from '../../../catalog/catalog.ts';
import { LoginRefusal } from '../refusal.ts';
import { authenticatorOf } from './authenticator.ts';

/** Kerberos takes a token for as long as clocks may differ, either way, which is usually 5 minutes. */
const SPENT_FOR_MS = 30 * 60_000;

/** A token whose ticket is valid, and for this server. It has yet to be spent. */
export interface Ticket {
  principal: string;
  authenticator: Buffer;
  /** For a client that wants this server to prove itself. Otherwise empty. */
  reply: Buffer;
}

export function realmOf(principal: string): string {
  return principal.slice(principal.lastIndexOf('@') + 1);
}

/** `ann`, for `ann@REALM`. Another realm's `ann` is someone else, and so is `ann/admin`. */
export function nameInRealm(principal: string, realm: string | undefined): string | undefined {
  const [, name, own] = /^([^/@\\]+)@([^@]+)$/.exec(principal) ?? [];
  return own === realm ? name : undefined;
}

/** `service` is a whole principal, or how one starts. The keytab may have keys for other ends too. */
export async function readTicket(token: Buffer, service: string): Promise<Ticket | LoginRefusal> {
  const authenticator = authenticatorOf(token);
  if (!authenticator) return new LoginRefusal('the client sent something other than a Kerberos ticket; run kinit');
  try {
    const ticket = await acceptTicket(token);
    const isOurs = service.endsWith('/') ? ticket.service.startsWith(service) : ticket.service === service;
    if (isOurs) return { principal: ticket.client, authenticator, reply: ticket.reply };
    return new LoginRefusal(`the ticket is for ${ticket.service}, not for this port`);
  } catch (error) {
    return new LoginRefusal(messageOf(error));
  }
}

/** Refuses what any FE has taken before. The Kerberos library knows only what this one has. */
export async function spend(catalog: Catalog, token: Buffer | string): Promise<void> {
  const { numInsertedOrUpdatedRows } = await catalog.write([], async (tx) => {
    await tx.deleteFrom('spent_tokens').where('expires_at_ms', '<', Date.now()).execute();
    return tx
      .insertInto('spent_tokens')
      .values({ digest: hash('sha256', token, 'base64'), expires_at_ms: Date.now() + SPENT_FOR_MS })
      .onConflict((conflict) => conflict.doNothing())
      .executeTakeFirst();
  });
  if (!numInsertedOrUpdatedRows) throw new LoginRefusal('Request is a replay');
}
