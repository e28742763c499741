/** What SHOW and DESCRIBE list in an outside catalog. A `database` here is as in catalog-names.ts. */
import type { OutsideCatalog } from '../../catalog/outside-catalogs.ts';
import type { TableColumn } from '../../catalog/table.ts';
import { columnOf } from '../../query/lake/columns.ts';
import { inCatalog } from '../../sql/catalog-names.ts';
import { quoteName, quoteText } from '../../sql/names.ts';
import { formatDateTime } from '../../sql/typing/calendar.ts';
import { timeZoneNamed, wallClock } from '../../sql/typing/time-zone.ts';
import { ALL } from '../../state/access/directory.ts';
import type { StatementContext } from '../context.ts';
import type { Cell } from '../result.ts';
import { declaredTypeOf } from '../tables/table-definition.ts';

/** The privilege is checked first, so that an error does not reveal which catalogs exist. */
export function visibleCatalog({ access, services }: StatementContext, name: string): OutsideCatalog {
  if (!access.canSeeCatalog(name)) access.requireVisible(inCatalog(name, ALL));
  return services.lake.catalogs.require(name);
}

export async function outsideDatabases(context: StatementContext, catalog: string): Promise<string[]> {
  visibleCatalog(context, catalog);
  const names = await context.services.lake.names(inCatalog(catalog), 'NAMESPACES', context);
  return names.filter((name) => context.access.canSee(inCatalog(catalog, name)));
}

export async function outsideTables(context: StatementContext, database: string): Promise<string[]> {
  context.access.requireVisible(database);
  const names = await context.services.lake.names(database, 'TABLES', context);
  return names.filter((name) => context.access.canSee(database, name));
}

export async function outsideColumns(
  context: StatementContext,
  database: string,
  table: string,
): Promise<TableColumn[]> {
  context.access.requireVisible(database, table);
  return (await context.services.lake.fields(database, table, context)).map((field) => {
    const { name, fieldId, type, nullable, unreadable } = columnOf(field, undefined);
    const declaredType = unreadable ? 'unsupported_type' : declaredTypeOf(type);
    return { name, fieldId, type, nullable, declaredType, comment: field.doc ?? '' };
  });
}

export function outsideTableSql(name: string, columns: readonly TableColumn[]): string {
  const lines = columns.map(({ name, declaredType, nullable, comment }) => {
    return `  ${quoteName(name)} ${declaredType} ${nullable ? 'NULL' : 'NOT NULL'}${comment && ` COMMENT ${quoteText(comment)}`}`;
  });
  return `CREATE TABLE ${quoteName(name)} (\n${lines.join(',\n')}\n) ENGINE=ICEBERG`;
}

/** Its snapshots, in the columns of SHOW HISTORY. Equality deletes do not say how many rows they take. */
export async function outsideHistory(context: StatementContext, database: string, table: string): Promise<Cell[][]> {
  context.access.require('SELECT', database, table);
  const zone = timeZoneNamed(context.variables.get('time_zone'));
  return (await context.services.lake.history(database, table, context)).map(({ id, timeMs, summary }) => {
    const count = (name: string): number | null =>
      /^\d{1,15}$/.test(summary[name] ?? '') ? Number(summary[name]) : null;
    const time = formatDateTime(wallClock(zone, BigInt(Math.floor(timeMs)) * 1000n), 3);
    const deleted = count('added-equality-deletes')
      ? null
      : (count('deleted-records') ?? 0) + (count('added-position-deletes') ?? 0);
    const rows = count('total-equality-deletes') || count('total-position-deletes') ? null : count('total-records');
    return [id, time, summary.operation?.toUpperCase() ?? null, null, count('added-records') ?? 0, deleted, rows];
  });
}
