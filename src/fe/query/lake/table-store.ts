import { BulkheadError } from '../../../common/errors.ts';
import type { ExternalStore } from '../../../generated/table.ts';
import type { Variables } from '../../state/session/variables.ts';
import { type Connection, digestOf } from './connection.ts';

/** Up to the slash after a bucket or a NameNode. */
export const rootOf = (path: string): string => /^[^/]*\/\/[^/]*\//.exec(path)?.[0] ?? path;

export const inOneRoot = (left: string, right: string): boolean =>
  left === right || left.replace(/^s3[an]/, 's3') === right.replace(/^s3[an]/, 's3');

/** Iceberg's paths are not URLs: nothing in them is escaped. */
export function keyOf(path: string): string {
  const key = path.slice(rootOf(path).length);
  if (key !== '' && !/(^|\/)\.\.?(\/|$)/.test(key)) return key;
  throw new BulkheadError('BAD_DATA', `Iceberg's metadata names ${path.slice(0, 200)}, which is no file of S3 or HDFS`);
}

/** How one statement reaches one table's files. */
export class TableStore {
  /** Whatever is cached of the table is cached under this, so only a user who may read the table can meet it. */
  readonly scope: string;
  readonly #locate: (path: string) => ReturnType<Connection['locate']>;

  /** `identity` tells it from the catalog's other tables. `storage` is what the catalog said of its store. */
  constructor(connection: Connection, identity: string[], storage: Record<string, string>, globals: Variables) {
    this.scope = digestOf(connection.identity, identity, storage['s3.endpoint']);
    this.#locate = (path) => connection.locate(path, storage, globals);
  }

  /** The store that has this path. Throws unless it is allowed. */
  of(path: string): ExternalStore {
    const { store, root } = this.#locate(path);
    return { ...store, text: undefined, cacheScope: this.scope + root };
  }
}
