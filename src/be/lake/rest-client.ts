/** Iceberg's REST protocol, as far as reading needs it. */
import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { BulkheadError, type ErrorCode, messageOf } from '../../common/errors.ts';
import { parseIcebergJson } from '../../common/iceberg/metadata.ts';
import { MAX_CATALOG_REPLY_BYTES } from '../../common/limits.ts';
import type { RestCatalog } from '../../generated/lake.ts';
import { isListed } from '../../storage/endpoints.ts';
import { requestHandler } from '../../storage/s3-network.ts';
import { scopeOf } from '../cache/chunk-key.ts';
import type { Errand } from '../workload/errand.ts';

const REQUEST_TIMEOUT_MS = 30_000;
/** Before each further try, after a lost connection or one of these. */
const RETRY_DELAYS_MS = [0, 250];
const PASSING_STATUSES = [429, 502, 503, 504];
/** The second is Iceberg's own, for an expired token. */
const UNAUTHORIZED = [401, 419];
const LOGIN_MS = 300_000;
/** What a reply takes as bytes, as text and parsed. */
const MEMORY_PER_BYTE = 8;

export type Settings = Record<string, string>;

/** The handler reads only its fields. */
type SdkRequest = Parameters<typeof requestHandler.handle>[0];

interface Login {
  /** Up to the slash before `namespaces`. */
  base: string;
  token: string;
  settings: Settings;
}

interface Reply {
  /** Of the request. */
  path: string;
  status: number;
  /** Empty unless it is a JSON object. */
  body: Record<string, unknown>;
}

/** By all of a catalog's properties, so that none is used with another's credentials. */
const logins = new LRUCache<string, Login>({ max: 256, ttl: LOGIN_MS });

const withoutSlash = (text: string): string => text.replace(/\/$/, '');

function objectIn(text: string): Reply['body'] {
  try {
    return Object(parseIcebergJson(text));
  } catch {
    return {};
  }
}

/** For one call of the FE's. */
export class RestClient {
  readonly #catalog: RestCatalog;
  readonly #errand: Errand;
  readonly #signal: AbortSignal;

  constructor(catalog: RestCatalog, errand: Errand, signal: AbortSignal) {
    this.#catalog = catalog;
    this.#errand = errand;
    this.#signal = signal;
  }

  /** `absent` is the failure that a 404 means. `settings` are the catalog's own. */
  async get(path: string, absent?: [ErrorCode, string]): Promise<{ body: Reply['body']; settings: Settings }> {
    const key = scopeOf(JSON.stringify(this.#catalog));
    const known = logins.get(key);
    const { base, token, settings } = known ?? (await this.#logIn(key));
    const reply = await this.#send(`${base}/${path}`, token);
    if (known && UNAUTHORIZED.includes(reply.status)) {
      logins.delete(key);
      return this.get(path, absent);
    }
    if (reply.status === 404 && absent) throw new BulkheadError(...absent);
    return { body: this.#bodyOf(reply, token), settings };
  }

  failure(problem: string, code: ErrorCode = 'STORAGE'): BulkheadError {
    return new BulkheadError(code, `Catalog '${this.#catalog.name}' ${problem}`);
  }

  async #logIn(key: string): Promise<Login> {
    const { uri, warehouse, prefix, credential } = this.#catalog;
    const token = credential ? await this.#fetchToken() : this.#catalog.token;
    const query = warehouse && `?warehouse=${encodeURIComponent(warehouse)}`;
    const { defaults, overrides } = this.#bodyOf(
      await this.#send(`${withoutSlash(uri)}/v1/config${query}`, token),
      token,
    );
    if (!defaults && !overrides) throw this.failure(`is not an Iceberg REST catalog: ${uri} gives no configuration`);
    const settings: Settings = { ...Object(defaults), uri, ...(prefix && { prefix }), ...Object(overrides) };
    const base = withoutSlash(`${withoutSlash(`${settings.uri}`)}/v1/${settings.prefix ?? ''}`);
    const login = { base, token, settings };
    logins.set(key, login);
    return login;
  }

  async #fetchToken(): Promise<string> {
    const { uri, tokenUri, credential, scope } = this.#catalog;
    const colon = credential.indexOf(':');
    const form = new URLSearchParams({
      grant_type: 'client_credentials',
      ...(colon >= 0 && { client_id: credential.slice(0, colon) }),
      client_secret: credential.slice(colon + 1),
      scope: scope || 'catalog',
    });
    const reply = await this.#send(tokenUri || `${withoutSlash(uri)}/v1/oauth/tokens`, '', `${form}`);
    const token = this.#bodyOf(reply, credential.slice(colon + 1)).access_token;
    if (typeof token === 'string' && /^[!-~]+$/.test(token)) return token;
    throw this.failure('gave no access token for its credential');
  }

  /** A server may repeat the `secret` that it was sent, and whoever reads the error must not learn it. */
  #bodyOf({ path, status, body }: Reply, secret: string): Reply['body'] {
    if (status === 200) return body;
    const said = Object(body.error).message ?? body.error_description ?? body.error;
    const text = typeof said === 'string' ? `: ${(secret ? said.replaceAll(secret, '***') : said).slice(0, 500)}` : '';
    throw this.failure(
      `answered ${path} with HTTP ${status}${status < 400 ? ', and redirects are not followed' : text}`,
    );
  }

  async #send(address: string, token: string, form?: string): Promise<Reply> {
    if (!/^https?:/i.test(address) || !URL.canParse(address)) throw this.failure('names an address that is no URL');
    const url = new URL(address);
    if (!isListed(url.origin, this.#catalog.allowedOrigins)) {
      const remedy = `An administrator can add it to the list in: SET GLOBAL catalog_allowed_endpoints = '${url.origin}'`;
      throw this.failure(`points to ${url.origin}, which is not allowed. ${remedy}`, 'PRIVILEGE_DENIED');
    }
    for (let tries = 0; ; tries++) {
      const delayMs = RETRY_DELAYS_MS[tries];
      try {
        const reply = await this.#exchange(url, token, form);
        if (delayMs === undefined || !PASSING_STATUSES.includes(reply.status)) return reply;
      } catch (error) {
        this.#signal.throwIfAborted();
        if (error instanceof BulkheadError) throw error;
        if (delayMs === undefined) throw this.failure(`cannot be reached at ${url.origin}: ${messageOf(error)}`);
      }
      await sleep(delayMs, undefined, { signal: this.#signal });
    }
  }

  async #exchange(url: URL, token: string, form: string | undefined): Promise<Reply> {
    const headers = {
      host: url.host,
      accept: 'application/json',
      ...(token && { authorization: `Bearer ${token}` }),
      ...(this.#catalog.wantsKeys && { 'x-iceberg-access-delegation': 'vended-credentials' }),
      ...(form && { 'content-type': 'application/x-www-form-urlencoded', 'content-length': `${form.length}` }),
    };
    const { protocol, hostname, port, pathname, search } = url;
    const target = { protocol, hostname, port: Number(port) || undefined, path: pathname + search, query: {} };
    const request = { ...target, method: form ? 'POST' : 'GET', headers, body: form };
    this.#signal.throwIfAborted();
    const ending = new AbortController();
    const end = (): void => ending.abort();
    const timer = setTimeout(end, REQUEST_TIMEOUT_MS);
    this.#signal.addEventListener('abort', end);
    try {
      const { response } = await requestHandler.handle(request as unknown as SdkRequest, {
        abortSignal: ending.signal,
      });
      return { path: pathname, status: response.statusCode, body: await this.#read(response.body) };
    } catch (error) {
      throw ending.signal.aborted ? this.failure(`gave no answer within ${REQUEST_TIMEOUT_MS / 1000} s`) : error;
    } finally {
      clearTimeout(timer);
      this.#signal.removeEventListener('abort', end);
    }
  }

  async #read(body: IncomingMessage): Promise<Reply['body']> {
    const pieces: Buffer[] = [];
    let bytes = 0;
    for await (const piece of body) {
      bytes += piece.length;
      if (bytes > MAX_CATALOG_REPLY_BYTES) {
        const advice = "if it is a table's metadata, expire old snapshots";
        throw this.failure(`sent more than ${MAX_CATALOG_REPLY_BYTES / 2 ** 20} MiB; ${advice}`, 'LIMIT_EXCEEDED');
      }
      this.#errand.reserve(MEMORY_PER_BYTE * piece.length);
      pieces.push(piece);
    }
    await this.#errand.giveWay();
    return objectIn(Buffer.concat(pieces).toString());
  }
}
