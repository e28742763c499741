/** What a catalog's properties mean, and which endpoints it may reach. */
import { hash } from 'node:crypto';
import { BulkheadError, invalid } from '../../../common/errors.ts';
import type { RestCatalog } from '../../../generated/lake.ts';
import { isListed } from '../../../storage/endpoints.ts';
import type { OutsideCatalog } from '../../catalog/outside-catalogs.ts';
import { SECRET_NAME } from '../../sql/syntax-error.ts';
import type { Secrets } from '../../state/secrets.ts';
import { flag, integer, oneOf } from '../../state/session/variable-kinds.ts';
import type { Variables } from '../../state/session/variables.ts';
import { type Location, locate, readStoreAccess, type StoreAccess } from '../external/location.ts';
import { Options } from '../external/options.ts';
import type { S3Access } from '../external/s3-location.ts';

/** With names in lower case. */
export type Properties = [name: string, value: string][];

/** Doris's two spellings, and StarRocks's. */
export const REFRESH_INTERVAL = [
  'metadata_refresh_interval_sec',
  'iceberg.table.meta.cache.ttl-second',
  'iceberg_meta_cache_ttl_sec',
] as const;

export const isSecret = (name: string): boolean => SECRET_NAME.test(name) && !name.endsWith('-enabled');

export const digestOf = (...parts: unknown[]): string => hash('sha256', JSON.stringify(parts), 'base64url');

export const storedProperties = ({ properties }: OutsideCatalog): Properties => JSON.parse(properties);

/** Changes each secret, as by sealing it. */
export function mapSecrets(
  properties: Properties,
  change: (value: string, name: string) => Promise<string>,
): Promise<Properties> {
  return Promise.all(
    properties.map(async ([name, value]) => [name, isSecret(name) ? await change(value, name) : value]),
  );
}

function checkedUri(name: string, uri: string): string {
  if (/^https?:\/\/[^@?#\s\\]+$/i.test(uri) && URL.canParse(uri)) return uri;
  throw invalid(`'${name}' must be http[s]://host[:port][/path], with no user or query`);
}

function requireChoice(options: Options, name: string, only: string): void {
  const value = options.text(name);
  if (value === undefined) throw invalid(`A catalog needs the property '${name}' = '${only}'`);
  if (value.toLowerCase() === only) return;
  throw new BulkheadError(
    'NOT_SUPPORTED',
    `A catalog whose '${name}' is '${value}' is not supported; only '${only}' is`,
  );
}

function readLogin(options: Options): Pick<RestCatalog, 'token' | 'credential' | 'scope' | 'tokenUri'> {
  const read = (name: string): string =>
    options.text(`iceberg.rest.oauth2.${name}`, `iceberg.catalog.oauth2.${name}`, `iceberg.catalog.${name}`, name) ??
    '';
  const types = { ...oneOf<string>('none', 'oauth2'), initial: '' };
  const type = options.value('iceberg.rest.security.type', types, 'iceberg.catalog.security');
  const [token, credential, scope, tokenUri] = [read('token'), read('credential'), read('scope'), read('server-uri')];
  if ((token && credential) || (type === 'oauth2' && !token && !credential)) {
    throw invalid("OAuth2 needs either 'iceberg.rest.oauth2.credential' or 'iceberg.rest.oauth2.token'");
  }
  if (type === 'none' && (token || credential))
    throw invalid("A token or a credential needs the security type 'oauth2'");
  if (!credential && (scope || tokenUri))
    throw invalid("OAuth2's scope and server need 'iceberg.rest.oauth2.credential'");
  if (!/^[!-~]*$/.test(token)) throw invalid('A token cannot have spaces, or characters outside ASCII');
  return { token, credential, scope, tokenUri: tokenUri && checkedUri('iceberg.rest.oauth2.server-uri', tokenUri) };
}

function vendedAccess(storage: Record<string, string>): S3Access {
  const isRepeated = (name: string): boolean => name === 'client.region' && 's3.region' in storage;
  return readStoreAccess(new Options(Object.entries(storage).filter(([name]) => !isRepeated(name))), 's3')
    .s3 as S3Access;
}

export class Connection {
  /** Differs for any two whose rights may. */
  readonly identity: string;
  /** For how long what the catalog has said of a table may be used. */
  readonly refreshMs: number;
  readonly hasNestedNamespaces: boolean;
  readonly #rest: Omit<RestCatalog, 'allowedOrigins'>;
  readonly #access: Required<StoreAccess>;
  readonly #isTrusted: boolean;

  /** Throws if the properties, with their secrets in the clear, are not valid. */
  constructor({ id, name, is_trusted }: Pick<OutsideCatalog, 'id' | 'name' | 'is_trusted'>, properties: Properties) {
    const options = new Options(properties);
    requireChoice(options, 'type', 'iceberg');
    requireChoice(options, 'iceberg.catalog.type', 'rest');
    const read = (key: string): string => options.text(key, `iceberg.rest.${key}`, `iceberg.catalog.${key}`) ?? '';
    const isSet = (key: string, initial: boolean): boolean =>
      options.value(`iceberg.rest.${key}`, flag(initial), `iceberg.catalog.${key}`, `iceberg.catalog.rest.${key}`);
    const uri = read('uri');
    if (!uri) throw invalid("A catalog needs the property 'uri'");
    const place = { name, uri: checkedUri('uri', uri), warehouse: read('warehouse'), prefix: read('prefix') };
    const login = readLogin(options);
    const mayVend = isSet('vended-credentials-enabled', true);
    this.hasNestedNamespaces = isSet('nested-namespace-enabled', false);
    const [interval, ...spellings] = REFRESH_INTERVAL;
    this.refreshMs = 1000 * options.value(interval, integer(0, 0, 2 ** 31), ...spellings);
    this.#access = readStoreAccess(options, 's3', 'hdfs') as Required<StoreAccess>;
    options.refuseUnread('A catalog');
    this.#rest = { ...place, ...login, wantsKeys: mayVend && !this.#access.s3.accessKey };
    this.#isTrusted = is_trusted === 1;
    this.identity = digestOf(id, place.uri, place.warehouse, place.prefix, login, this.#access);
  }

  static async open(catalog: OutsideCatalog, secrets: Secrets): Promise<Connection> {
    return new Connection(
      catalog,
      await mapSecrets(storedProperties(catalog), (value, name) => secrets.open(value, name)),
    );
  }

  /** Throws unless its own endpoints are allowed, as far as it names them. */
  check(globals: Variables): void {
    this.rest(globals);
    if (this.#access.s3.endpoint) this.locate('s3://bucket/key', {}, globals);
  }

  rest(globals: Variables): RestCatalog {
    const { uri, tokenUri } = this.#rest;
    const own = [uri, tokenUri || uri].map((address) => new URL(address).origin);
    const listed = globals.get('catalog_allowed_endpoints').split(',').filter(Boolean);
    const refused = this.#isTrusted ? undefined : own.find((origin) => !isListed(origin, listed));
    if (refused === undefined) return { ...this.#rest, allowedOrigins: [...listed, ...own] };
    const remedy = `An administrator can add it to the list in: SET GLOBAL catalog_allowed_endpoints = '${refused}'`;
    throw new BulkheadError('PRIVILEGE_DENIED', `Access denied to the catalog endpoint ${refused}. ${remedy}`);
  }

  /**
   * For a path in a table's metadata. `storage` is what the catalog said of that table's store, and only fills gaps.
   * An endpoint that comes from either must be on its list, whoever made the catalog.
   */
  locate(path: string, storage: Record<string, string>, globals: Variables): Location {
    if (/^(s?web)?hdfs:/i.test(path)) return locate(path, this.#access, { access: { isAdmin: false }, globals });
    if (!/^s3[an]?:\/\//i.test(path)) {
      const problem = `Catalog '${this.#rest.name}' points to ${path.slice(0, 200)}`;
      throw new BulkheadError('NOT_SUPPORTED', `${problem}, and only files in S3 and HDFS can be read`);
    }
    const own = this.#access.s3;
    const vended = own.endpoint && !this.#rest.wantsKeys ? own : vendedAccess(storage);
    const { accessKey, secretKey, sessionToken } = this.#rest.wantsKeys ? vended : own;
    const s3 = { ...(own.endpoint ? own : vended), accessKey, secretKey, sessionToken };
    if (!s3.endpoint)
      throw invalid(`Catalog '${this.#rest.name}' needs the property 's3.endpoint', as its server names none`);
    const access = { isAdmin: this.#isTrusted && own.endpoint !== '' };
    return locate(path.replace(/^s3n/i, 's3'), { s3 }, { access, globals });
  }
}
