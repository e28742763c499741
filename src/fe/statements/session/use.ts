import { INFORMATION_SCHEMA, isInformationSchema } from '../../catalog/table.ts';
import { databaseIn, isOutside, isOwnCatalog } from '../../sql/catalog-names.ts';
import { detached } from '../../sql/detached.ts';
import { namedComputeGroup } from '../../state/session/compute-group.ts';
import { anyDatabaseOf, type StatementContext } from '../context.ts';

/** Changes both or neither. */
export async function use(context: StatementContext, database: string | null, groupName: string | null): Promise<void> {
  const { session, access, services } = context;
  const group =
    groupName === null ? session.computeGroup : namedComputeGroup(context.services.cluster, context.access, groupName);
  if (database !== null && isInformationSchema(database)) {
    session.database = INFORMATION_SCHEMA;
  } else if (database !== null) {
    access.requireVisible(database);
    if (isOutside(database))
      await services.lake.names(database, 'EXISTENCE', { ...context, session: { ...session, computeGroup: group } });
    else services.databases.require(database);
    session.database = detached(database);
  }
  session.computeGroup = group;
}

/** One of our own databases may have a dot in its name, and comes before a catalog's. */
function databaseMeant(context: StatementContext, text: string): string {
  const { access, services } = context;
  const unquoted = (name: string): string => name.replace(/^`(.*)`$/s, '$1');
  const [, first, second = ''] = /^(`[^`]+`|[^.`]+)\.(.+)$/s.exec(text) ?? [];
  const catalog = first && unquoted(first);
  const isOwn = access.canSee(text) && services.databases.has(text);
  const isOutsideOne = (name: string): boolean =>
    !isOwn && access.canSeeCatalog(name) && services.lake.catalogs.all().some((each) => each.name === name);
  const hasCatalog = catalog && (isOwnCatalog(catalog) || isOutsideOne(catalog));
  return anyDatabaseOf(context, hasCatalog ? databaseIn(catalog, unquoted(second)) : databaseIn(null, unquoted(text)));
}

/** `[catalog.]db`, `db@group` or `@group`, as a client gives it when it connects or runs its own `use` command. */
export function useTarget(context: StatementContext, target: string): Promise<void> {
  const at = target.includes('@') ? target.indexOf('@') : target.length;
  const group = target.slice(at + 1).replace(/^`(.*)`$/s, '$1') || null;
  return use(context, at === 0 ? null : databaseMeant(context, target.slice(0, at)), group);
}
