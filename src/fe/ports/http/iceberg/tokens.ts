/**
 * OAuth2's client credentials, as Iceberg's clients use them. A token is the Basic credentials, sealed, and each request
 * logs in with those. So every FE takes it, nothing is stored, and it is worth no more than the password now is.
 */
import { z } from 'zod';
import { BulkheadError, invalid } from '../../../../common/errors.ts';
import { ICEBERG_TOKEN_MS } from '../../../../common/limits.ts';
import type { Secrets } from '../../../state/secrets.ts';

const EXCHANGE = 'urn:ietf:params:oauth:grant-type:token-exchange';
const TOKEN = z.object({ basic: z.string(), expiresAtMs: z.number() });
/** Hides the length of the password. */
const PADDED_LENGTH = 256;

export async function issueToken(secrets: Secrets, basic: string): Promise<object> {
  const sealed = await secrets.seal(
    JSON.stringify({ basic, expiresAtMs: Date.now() + ICEBERG_TOKEN_MS }).padEnd(PADDED_LENGTH),
  );
  return {
    access_token: Buffer.from(sealed).toString('base64url'),
    token_type: 'bearer',
    expires_in: ICEBERG_TOKEN_MS / 1000,
    issued_token_type: 'urn:ietf:params:oauth:token-type:access_token',
  };
}

/** The header itself, unless it has a token: then the Basic header that this stands for. */
export async function withoutToken(secrets: Secrets, authorization = ''): Promise<string> {
  const token = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
  if (!token) return authorization;
  const opened = await secrets
    .open(Buffer.from(token, 'base64url').toString(), 'token')
    .then((text) => TOKEN.parse(JSON.parse(text)))
    .catch(() => undefined);
  if (opened && opened.expiresAtMs > Date.now()) return opened.basic;
  throw new BulkheadError('ACCESS_DENIED', 'Access denied: the token has expired, or is not one of this cluster');
}

/** The Basic header for which a request asks for a token. It has yet to be checked. */
export async function credentialsOf(secrets: Secrets, form: URLSearchParams, authorization = ''): Promise<string> {
  const grant = form.get('grant_type');
  if (grant !== 'client_credentials' && grant !== EXCHANGE) {
    throw invalid(`grant_type must be client_credentials or ${EXCHANGE}`);
  }
  // Java's client renews a token by exchanging it, and sends its credentials too if that has expired.
  if (/^Basic /i.test(authorization) && !form.has('client_id')) return authorization;
  if (grant === EXCHANGE) return withoutToken(secrets, `Bearer ${form.get('subject_token') || '-'}`);
  const user = form.get('client_id');
  if (!user) throw new BulkheadError('ACCESS_DENIED', 'Access denied: give the credential as user:password');
  return `Basic ${Buffer.from(`${user}:${form.get('client_secret') ?? ''}`).toString('base64')}`;
}
