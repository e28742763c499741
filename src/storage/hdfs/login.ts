/**
 * Kerberos is used once, to get a delegation token, which serves until HDFS refuses it. Given a ticket with every read,
 * a NameNode would make and journal a token for each.
 */

import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { LRUCache } from 'lru-cache';
import { unlessAborted } from '../../common/stop.ts';
import type { FileSource } from '../object-store.ts';
import { RequestFailed } from '../retries.ts';
import { exchange, jsonOf } from './exchange.ts';
import { hopeless } from './failures.ts';
import { askActive, urlOf } from './name-nodes.ts';
import type { HdfsAccess } from './protocol.ts';

type KeytabLogin = { principal: string; keytab: FileSource };

const TICKET_PROCESS = fileURLToPath(new URL('./ticket-process.js', import.meta.url));
/** The process inherits its thread's low priority, and so starts slowly on a busy host. */
const TICKET_MS = 30_000;
const TOKEN_MS = 15_000;
/** How long a request waits for a login, which goes on without it. */
export const LOGIN_MS = TICKET_MS + TOKEN_MS;
/** Forking stalls a large process, so users cannot make it do so all the time. */
const REST_MS = 500;

const tokens = new LRUCache<string, Promise<string>>({ max: 256 });
/** Users' logins take turns, which bounds their processes. The cluster's own waits for none of them. */
let lastUserLogin: Promise<unknown> = Promise.resolve();

async function authorization({ principal, keytab }: KeytabLogin, host: string): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), 'bulkhead-login-'));
  try {
    const path = typeof keytab === 'string' ? keytab : join(folder, 'keytab');
    if (typeof keytab !== 'string') await writeFile(path, keytab, { mode: 0o600 });
    const { KRB5_CONFIG, NODE_PATH } = process.env;
    const options = { env: { KRB5_CONFIG, NODE_PATH }, timeout: TICKET_MS, killSignal: 'SIGKILL' as const };
    return await new Promise((resolve, reject) => {
      execFile(process.execPath, [TICKET_PROCESS, path, folder, host, principal], options, (error, printed) => {
        if (!error) return resolve(printed);
        const cause = printed || `the Kerberos login of ${principal} ${error.killed ? 'timed out' : 'crashed'}`;
        reject(new RequestFailed({ cause, transient: !printed || printed.includes('Cannot contact any KDC') }));
      });
    });
  } finally {
    await rm(folder, { recursive: true });
  }
}

function inTurn(login: KeytabLogin, host: string): Promise<string> {
  const ask = (): Promise<string> => authorization(login, host);
  if (typeof login.keytab === 'string') return ask();
  const rest = (): Promise<void> => sleep(REST_MS);
  const asked = lastUserLogin.then(ask);
  lastUserLogin = asked.then(rest, rest);
  return asked;
}

function fetchToken(access: HdfsAccess, login: KeytabLogin): Promise<string> {
  // Many requests wait for it, so none of them may cancel it.
  return askActive(access, new AbortController().signal, async (origin) => {
    const url = urlOf(origin, '/', { op: 'GETDELEGATIONTOKEN' });
    const headers = { authorization: await inTurn(login, url.hostname) };
    const answer = await exchange('GET', url, AbortSignal.timeout(TOKEN_MS), headers).catch((error: unknown) => {
      const { httpStatus, name } = (error as RequestFailed).failure;
      if (name || (httpStatus !== 401 && httpStatus !== 403)) throw error;
      throw hopeless(`${origin} refused the Kerberos ticket of ${login.principal} (HTTP ${httpStatus})`);
    });
    const token = await jsonOf(answer, ({ Token }) => Token && String(Token.urlString));
    if (!token) throw hopeless(`${origin} does not use Kerberos`);
    return token;
  });
}

/** `forget` makes the next call log in again. */
export async function tokenOf(
  access: HdfsAccess,
  login: KeytabLogin,
  signal: AbortSignal,
): Promise<{ token: string; forget: () => void }> {
  const keys = typeof login.keytab === 'string' ? { path: login.keytab } : hash('sha256', login.keytab);
  const id = JSON.stringify([access.nameNodes, login.principal, keys]);
  const fetching = tokens.get(id) ?? fetchToken(access, login);
  const forget = (): void => void (tokens.peek(id) === fetching && tokens.delete(id));
  if (!tokens.has(id)) {
    tokens.set(id, fetching);
    fetching.catch(forget);
  }
  return { token: await unlessAborted(fetching, signal), forget };
}
