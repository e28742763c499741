/** The names that the user may see, read when first wanted. */
import { useEffect, useState } from 'preact/hooks';
import type { FunctionEntry } from '../common/console-api.ts';
import { BulkheadError, messageOf } from '../common/errors.ts';
import { OWN_CATALOG } from '../fe/sql/catalog-names.ts';
import { quoteName } from '../fe/sql/names.ts';
import { RESERVED_WORDS } from '../fe/sql/syntax.ts';
import { noteOwn } from './answer.ts';
import { call } from './api.ts';

/** Empty for the databases; a database for its tables; and a table too for its columns. */
export type Path = readonly string[];

export interface Entry {
  name: string;
  /** A column's type, or `view`. */
  detail: string;
  comment: string;
}

export interface Listing {
  entries: Entry[];
  isCut?: boolean;
  problem?: string;
}

/** As SQL needs it written. */
export function spellName(name: string): string {
  return /^[a-z_]\w*$/i.test(name) && !RESERVED_WORDS.has(name.toLowerCase()) ? name : quoteName(name);
}

async function read(catalog: string, path: Path): Promise<Listing> {
  const from = (path[0] === 'information_schema' ? path : [catalog, ...path]).map(quoteName).join('.');
  const sql = `SHOW ${['DATABASES', 'FULL TABLES', 'FULL COLUMNS'][path.length]} FROM ${from}`;
  const { results, failure } = await call('sql', { sql, mode: 'listing' });
  noteOwn(results);
  if (failure) throw new BulkheadError(failure.code, failure.message);
  const { columns = [], rows = [], isCut } = results[0]?.table ?? {};
  const comment = columns.findIndex(({ name }) => name === 'Comment');
  const entries = rows.map((row) => ({
    name: row[0] ?? '',
    detail: path.length === 1 ? (row[1] === 'VIEW' ? 'view' : '') : (row[1] ?? ''),
    comment: row[comment] ?? '',
  }));
  return { entries, isCut };
}

/** Of one catalog. It never changes what it has read: a new one is made to read again. Nothing rejects. */
export class Schema {
  readonly #listings = new Map<string, Promise<Listing>>();
  #functions: Promise<FunctionEntry[]> | undefined;
  readonly #catalog: string;

  constructor(catalog = OWN_CATALOG) {
    this.#catalog = catalog;
  }

  list(path: Path): Promise<Listing> {
    const key = JSON.stringify(path);
    const listing =
      this.#listings.get(key) ??
      read(this.#catalog, path).catch((error: unknown) => ({ entries: [], problem: messageOf(error) }));
    this.#listings.set(key, listing);
    return listing;
  }

  functions(): Promise<FunctionEntry[]> {
    this.#functions ??= call('functions', {}).catch(() => []);
    return this.#functions;
  }
}

/** Undefined until it has been read. */
export function useListing(schema: Schema, path: Path | undefined): Listing | undefined {
  const key = JSON.stringify(path);
  const [found, setFound] = useState<{ key: string; listing: Listing }>();
  useEffect(() => {
    let isWanted = true;
    if (path) void schema.list(path).then((listing) => isWanted && setFound({ key, listing }));
    return () => {
      isWanted = false;
    };
  }, [schema, key]);
  return found?.key === key ? found?.listing : undefined;
}
