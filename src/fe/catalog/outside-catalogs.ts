/** The outside catalogs that CREATE CATALOG has named. Grants on one follow its name, and end with it. */
import { sql } from 'kysely';
import { BulkheadError } from '../../common/errors.ts';
import { MAX_OUTSIDE_CATALOGS } from '../../common/limits.ts';
import { inCatalog } from '../sql/catalog-names.ts';
import type { Catalog, CatalogTransaction, Mirror } from './catalog.ts';
import { nextId } from './revisions.ts';
import type { CatalogSchema } from './schema.ts';
import { ACCOUNTS_TOPIC } from './topics.ts';

const TOPIC = 'outside catalogs';

export type OutsideCatalog = CatalogSchema['outside_catalogs'];
type Definition = Pick<OutsideCatalog, 'name' | 'comment' | 'properties' | 'is_trusted'>;

export const unknownCatalog = (name: string): BulkheadError =>
  new BulkheadError('UNKNOWN_DATABASE', `Unknown catalog '${name}'`);

const taken = (name: string): BulkheadError => new BulkheadError('DATABASE_EXISTS', `Catalog '${name}' already exists`);

function grantsOn(catalog: string) {
  const prefix = inCatalog(catalog);
  return sql<boolean>`scope = 'data' AND substr(object, 1, ${sql.lit([...prefix].length)}) = ${prefix}`;
}

const rowNamed = (tx: CatalogTransaction, name: string): Promise<OutsideCatalog | undefined> =>
  tx.selectFrom('outside_catalogs').selectAll().where('name', '=', name).executeTakeFirst();

export class OutsideCatalogs {
  readonly #catalog: Catalog;
  readonly #mirror: Mirror<Map<string, OutsideCatalog>>;

  private constructor(catalog: Catalog, mirror: Mirror<Map<string, OutsideCatalog>>) {
    this.#catalog = catalog;
    this.#mirror = mirror;
  }

  static async open(catalog: Catalog): Promise<OutsideCatalogs> {
    const mirror = await catalog.mirror(TOPIC, async (tx) => {
      const rows = await tx.selectFrom('outside_catalogs').selectAll().orderBy('id').execute();
      return new Map(rows.map((row) => [row.name, row]));
    });
    return new OutsideCatalogs(catalog, mirror);
  }

  all(): OutsideCatalog[] {
    return [...this.#mirror.current.values()];
  }

  require(name: string): OutsideCatalog {
    const found = this.#mirror.current.get(name);
    if (!found) throw unknownCatalog(name);
    return found;
  }

  create(definition: Definition, ifNotExists: boolean): Promise<void> {
    return this.#catalog.write([TOPIC], async (tx) => {
      const rows = await tx.selectFrom('outside_catalogs').select('name').execute();
      if (rows.some(({ name }) => name === definition.name)) {
        if (ifNotExists) return;
        throw taken(definition.name);
      }
      if (rows.length >= MAX_OUTSIDE_CATALOGS) {
        throw new BulkheadError('LIMIT_EXCEEDED', `A cluster has at most ${MAX_OUTSIDE_CATALOGS} catalogs`);
      }
      const row = { ...definition, id: await nextId(tx), refreshes: 0, created_at_ms: Date.now() };
      await tx.insertInto('outside_catalogs').values(row).execute();
    });
  }

  /** `before` is what the changes were worked out from. */
  alter(before: OutsideCatalog, changes: Partial<Definition>): Promise<void> {
    const { name = before.name } = changes;
    const isRenamed = name !== before.name;
    return this.#catalog.write(isRenamed ? [TOPIC, ACCOUNTS_TOPIC] : [TOPIC], async (tx) => {
      const now = await rowNamed(tx, before.name);
      if (now?.id !== before.id || now.properties !== before.properties) {
        throw new BulkheadError('CONFLICT', `Catalog '${before.name}' has just been changed; try again`);
      }
      if (isRenamed && (await rowNamed(tx, name))) throw taken(name);
      await tx.updateTable('outside_catalogs').set(changes).where('id', '=', before.id).execute();
      if (!isRenamed) return;
      for (const grant of await tx.selectFrom('grants').selectAll().where(grantsOn(before.name)).execute()) {
        await tx
          .insertInto('grants')
          .values({ ...grant, object: name + grant.object.slice(before.name.length) })
          .onConflict((conflict) => conflict.doNothing())
          .execute();
      }
      await tx.deleteFrom('grants').where(grantsOn(before.name)).execute();
    });
  }

  refresh({ id }: OutsideCatalog): Promise<void> {
    return this.#catalog.write([TOPIC], async (tx) => {
      await tx.updateTable('outside_catalogs').set({ refreshes: sql`refreshes + 1` }).where('id', '=', id).execute();
    });
  }

  drop(name: string, ifExists: boolean): Promise<void> {
    return this.#catalog.write([TOPIC, ACCOUNTS_TOPIC], async (tx) => {
      const { numDeletedRows } = await tx.deleteFrom('outside_catalogs').where('name', '=', name).executeTakeFirst();
      if (numDeletedRows > 0) await tx.deleteFrom('grants').where(grantsOn(name)).execute();
      else if (!ifExists) throw unknownCatalog(name);
    });
  }
}
