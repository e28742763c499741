import { invalid } from '../../../common/errors.ts';
import { matchesLike } from '../../../common/like.ts';
import type { OutsideCatalog } from '../../catalog/outside-catalogs.ts';
import { isSecret, type Properties, storedProperties } from '../../query/lake/connection.ts';
import type { TableName } from '../../sql/ast.ts';
import { catalogOf, inCatalog, isOwnCatalog, OWN_CATALOG } from '../../sql/catalog-names.ts';
import { detached } from '../../sql/detached.ts';
import { quoteName, quoteText } from '../../sql/names.ts';
import { ALL, type Privilege } from '../../state/access/directory.ts';
import { anyDatabaseOf, changesSchema, type StatementContext, type StatementFamily } from '../context.ts';
import { type Cell, integerColumn, listing, OK } from '../result.ts';
import { filteredListing, type ShowFilter, showTime } from '../show-filter.ts';
import { checkCatalogName, checkLength, defineCatalog, MASK, redefineCatalog } from './define.ts';
import { visibleCatalog } from './show.ts';

type LakeStatement =
  | { kind: 'create catalog'; name: string; ifNotExists: boolean; comment: string; properties: Properties }
  | { kind: 'drop catalog'; name: string; ifExists: boolean }
  | { kind: 'alter catalog'; name: string; newName?: string; properties?: Properties; comment?: string }
  | { kind: 'show catalogs'; filter: ShowFilter }
  | { kind: 'show create catalog' | 'show catalog' | 'switch'; name: string }
  | { kind: 'refresh catalog'; target: { catalog: string } | Omit<TableName, 'name'> };

const CATALOG_HEADINGS = [integerColumn('CatalogId'), 'CatalogName', 'Type', 'IsCurrent', 'CreateTime', 'Comment'];

function requireOn({ access }: StatementContext, privilege: Privilege, name: string): void {
  if (isOwnCatalog(name)) throw invalid(`'${name}' is the cluster's own catalog, which has no definition`);
  access.require(privilege, inCatalog(name, ALL));
}

/** A grant on only some of its tables does not show where they come from. */
function shownDefinition(context: StatementContext, name: string): [OutsideCatalog, Properties] {
  if (isOwnCatalog(name) || !context.access.canSee(inCatalog(name, ALL), ALL)) requireOn(context, 'SELECT', name);
  const catalog = context.services.lake.catalogs.require(name);
  return [catalog, storedProperties(catalog).map(([key, value]) => [key, isSecret(key) ? MASK : value])];
}

export const lakeStatements: StatementFamily<LakeStatement> = {
  'create catalog': changesSchema(async ({ name, ifNotExists, comment, properties }, context) => {
    checkCatalogName(name);
    requireOn(context, 'CREATE', name);
    const definition = await defineCatalog(name, properties, context.access.isAdmin, context);
    await context.services.lake.catalogs.create({ name, comment: checkLength(comment), ...definition }, ifNotExists);
    return OK;
  }),

  'drop catalog': changesSchema(async ({ name, ifExists }, context) => {
    requireOn(context, 'DROP', name);
    await context.services.lake.catalogs.drop(name, ifExists);
    if (catalogOf(context.session.database) === name) context.session.database = undefined;
    return OK;
  }),

  'alter catalog': changesSchema(async ({ name, newName, properties, comment = '' }, context) => {
    requireOn(context, 'ALTER', name);
    const { catalogs } = context.services.lake;
    const catalog = catalogs.require(name);
    if (newName !== undefined) {
      checkCatalogName(newName);
      requireOn(context, 'CREATE', newName);
      // Grants that wait for the new name would come to cover its tables.
      requireOn(context, 'SELECT', name);
      await catalogs.alter(catalog, { name: newName });
    } else {
      await catalogs.alter(
        catalog,
        properties ? await redefineCatalog(catalog, properties, context) : { comment: checkLength(comment) },
      );
    }
    return OK;
  }),

  'show catalogs'({ filter }, context) {
    const { access, services, session } = context;
    const isCurrent = (name?: string): string => (catalogOf(session.database) === name ? 'Yes' : 'No');
    const rows: Cell[][] = [[0, OWN_CATALOG, OWN_CATALOG, isCurrent(), null, '']];
    for (const { id, name, created_at_ms, comment } of services.lake.catalogs.all()) {
      if (access.canSeeCatalog(name))
        rows.push([id, name, 'iceberg', isCurrent(name), showTime(context, created_at_ms), comment]);
    }
    if (!filter || !('like' in filter)) return filteredListing(context, filter, CATALOG_HEADINGS, rows);
    const matches = ([, name]: Cell[]): boolean => matchesLike(`${name}`.toLowerCase(), filter.like.toLowerCase());
    return listing(CATALOG_HEADINGS, rows.filter(matches));
  },

  'show catalog': ({ name }, context) => listing(['Key', 'Value'], shownDefinition(context, name)[1]),

  'show create catalog'({ name }, context) {
    const [{ comment }, properties] = shownDefinition(context, name);
    const lines = properties.map((pair) => `  ${pair.map((text) => quoteText(text, '"')).join(' = ')}`);
    const head = `CREATE CATALOG ${quoteName(name)}${comment && ` COMMENT ${quoteText(comment)}`}`;
    return listing(['Catalog', 'CreateCatalog'], [[name, `${head} PROPERTIES (\n${lines.join(',\n')}\n)`]]);
  },

  async 'refresh catalog'({ target }, context) {
    const name = 'catalog' in target ? target.catalog : catalogOf(anyDatabaseOf(context, target));
    // Every statement sees our own tables as they are now.
    if (name === undefined || isOwnCatalog(name)) return OK;
    const { lake } = context.services;
    const catalog = visibleCatalog(context, name);
    if ((await lake.connection(catalog)).refreshMs > 0) await lake.catalogs.refresh(catalog);
    return OK;
  },

  switch({ name }, context) {
    const { session } = context;
    const catalog = isOwnCatalog(name) ? undefined : visibleCatalog(context, name).name;
    if (catalog !== catalogOf(session.database)) session.database = catalog && detached(inCatalog(catalog));
    return OK;
  },
};
