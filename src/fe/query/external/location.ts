/** The one way from a user's URL and properties to a store that the user may reach. */
import { BulkheadError, invalid } from '../../../common/errors.ts';
import { isListed } from '../../../storage/endpoints.ts';
import type { RemoteStore } from '../../../storage/open-store.ts';
import type { Execution } from '../../state/session/execution.ts';
import { type HdfsAccess, hdfsLocation, readHdfsAccess } from './hdfs-location.ts';
import type { Options } from './options.ts';
import { readS3Access, type S3Access, s3Location } from './s3-location.ts';

export type StoreKind = 's3' | 'hdfs';

/** Only what the user wrote. The cluster's own keys and identity never fill a gap. */
export interface StoreAccess {
  s3?: S3Access;
  hdfs?: HdfsAccess;
}

export interface Requester {
  access: { isAdmin: boolean };
  globals: Execution['globals'];
}

export interface Location {
  /** Part of an ExternalStore, and what `StoreOpener.openExternal` takes. It holds secrets. */
  store: RemoteStore;
  /** Such as s3://bucket or hdfs://host:8020. It holds no secret. */
  root: string;
  /** What follows the root and a slash, as it was written: a key, a prefix or a pattern. */
  key: string;
}

const FORMS: Record<StoreKind, string> = {
  s3: 's3://bucket/key or an http(s) URL of an object',
  hdfs: 'hdfs://host:port/path, webhdfs://host:port/path or swebhdfs://host:port/path',
};

export const storeKindOf = (uri: string): StoreKind => (/^(s?web)?hdfs:/i.test(uri) ? 'hdfs' : 's3');

/** Reads the properties of these kinds of store, and leaves the others unread. */
export function readStoreAccess(options: Options, ...kinds: StoreKind[]): StoreAccess {
  return {
    ...(kinds.includes('s3') && { s3: readS3Access(options) }),
    ...(kinds.includes('hdfs') && { hdfs: readHdfsAccess(options) }),
  };
}

/** Gives the list, or undefined for an administrator, whom it does not bind. */
function requireAllowed(kind: StoreKind, endpoints: string[], { access, globals }: Requester): string[] | undefined {
  if (access.isAdmin) return undefined;
  const setting = `${kind}_allowed_endpoints` as const;
  const allowed = globals.get(setting).split(',').filter(Boolean);
  const refused = endpoints.filter((endpoint) => !isListed(endpoint, allowed)).join(', ');
  if (!refused) return allowed;
  const remedy = `An administrator can add it to the list in: SET GLOBAL ${setting} = '${refused}'`;
  throw new BulkheadError(
    'PRIVILEGE_DENIED',
    `Access denied to the ${kind.toUpperCase()} endpoint ${refused}. ${remedy}`,
  );
}

function requireInside(key: string): void {
  if (/(^|\/)\.\.?(\/|$)/.test(key.replace(/\\(.)/gs, '$1'))) throw invalid('A key cannot have . or .. as a part');
}

/** Also checks that the requester may reach it. */
export function locate(uri: string, access: StoreAccess, requester: Requester): Location {
  if (access.hdfs && storeKindOf(uri) === 'hdfs') {
    const { hdfs, key } = hdfsLocation(uri, access.hdfs);
    requireInside(key);
    const allowedEndpoints = requireAllowed('hdfs', hdfs.nameNodes, requester);
    return { store: { hdfs: { ...hdfs, confinement: allowedEndpoints && { allowedEndpoints } } }, root: hdfs.url, key };
  }
  if (access.s3 && /^(s3a?|https?):\/\/[^/]+\/./is.test(uri)) {
    const { s3, key } = s3Location(uri, access.s3);
    requireInside(key);
    requireAllowed('s3', [s3.endpoint], requester);
    return { store: { s3 }, root: `s3://${s3.bucket}`, key };
  }
  throw invalid(`A location must be ${(Object.keys(access) as StoreKind[]).map((kind) => FORMS[kind]).join(', or ')}`);
}

export const inOneStore = (locations: readonly Location[]): boolean =>
  new Set(locations.map(({ store }) => JSON.stringify(store))).size <= 1;
