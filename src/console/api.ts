import { type Calls, type Failure, KEY_HEADER, type ReplyOf, type RequestOf } from '../common/console-api.ts';
import { BulkheadError, ERROR_CODES } from '../common/errors.ts';

const KEY_ITEM = `key ${location.pathname}`;

export const hasKey = (): boolean => localStorage.getItem(KEY_ITEM) !== null;

export const forgetKey = (): void => localStorage.removeItem(KEY_ITEM);

/** The request may or may not have been carried out. */
export class NoAnswer extends BulkheadError {
  constructor() {
    super('UNAVAILABLE', 'The FE does not answer');
  }
}

/** Rejects only with a BulkheadError. */
export async function call<Name extends keyof Calls>(
  name: Name,
  request: RequestOf<Name>,
  signal?: AbortSignal,
): Promise<ReplyOf<Name>> {
  const headers = { 'content-type': 'application/json', [KEY_HEADER]: localStorage.getItem(KEY_ITEM) ?? '' };
  const { ok, body } = await fetch(`console/api/${name}`, {
    method: 'POST',
    headers,
    body: JSON.stringify(request),
    signal,
  })
    .then(async (response) => ({ ok: response.ok, body: (await response.json()) as unknown }))
    .catch(() => Promise.reject(new NoAnswer()));
  if (ok) return body as ReplyOf<Name>;
  const { code, message } = body as Failure;
  // A proxy's own errors can be JSON too.
  throw code in ERROR_CODES ? new BulkheadError(code, message) : new NoAnswer();
}

export async function logIn(user: string, password: string): Promise<void> {
  localStorage.setItem(KEY_ITEM, (await call('login', { user, password })).key);
}

export async function logInWithKerberos(): Promise<void> {
  const ask = (): Promise<ReplyOf<'kerberosLogin'>> => call('kerberosLogin', {});
  // Chromium on Linux fails the first challenge that it meets, and loads Kerberos for the next.
  const { key } = await ask().catch(() => new Promise((resolve) => setTimeout(resolve, 1000)).then(ask));
  localStorage.setItem(KEY_ITEM, key);
}

/** The cookie is useless without the key, so this holds even if the FE is not told. */
export async function logOut(): Promise<void> {
  const telling = call('logout', {});
  forgetKey();
  await telling.catch(() => {});
}
