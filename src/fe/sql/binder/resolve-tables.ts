/** Looks up every table of a statement ahead of binding, which then never waits. */

import { BulkheadError, invalid } from '../../../common/errors.ts';
import { MAX_EXPANDED_TABLES } from '../../../common/limits.ts';
import type { Soon } from '../../../common/soon.ts';
import type { Query, QueryBody, TableReference } from '../ast.ts';
import {
  type BindContext,
  type ResolvedTable,
  type TableColumnNames,
  tableKey,
  type ViewColumn,
} from '../bind-context.ts';
import { isOutside, qualified } from '../catalog-names.ts';
import type { Guard } from '../guard.ts';
import { parseQuery } from '../parse.ts';

export type NamedTable = Extract<TableReference, { kind: 'table' | 'function' }>;

/** Within a view, `visible` names the columns that it may see. */
export type FoundTable = { database?: string; visible?: string[] } & (
  | Exclude<ResolvedTable, { kind: 'view' }>
  | { kind: 'view'; query: Query; columns: ViewColumn[]; edition: number; guard?: Guard }
);

/** Mentions of WITH tables are absent. */
export type TableMap = ReadonlyMap<NamedTable, FoundTable>;

interface CommonNames {
  name: string;
  earlier: CommonNames | undefined;
}

/** The walk keeps its own stack, because chains of operators and joins have not been checked for depth yet. */
function namedTables(root: QueryBody): NamedTable[] {
  const found: NamedTable[] = [];
  const pending: [object, CommonNames | undefined][] = [[root, undefined]];
  let count = 0;
  for (let next = pending.pop(); next; next = pending.pop()) {
    const node = next[0] as Query | NamedTable;
    let common = next[1];
    if (node.kind === 'table' || node.kind === 'function') {
      if (node.kind === 'function' || node.table.database || !includes(common, node.table.name)) found.push(node);
      else if (node.asOf || node.partitions)
        throw invalid(
          `${node.asOf ? 'AS OF' : 'PARTITION'} takes a stored table, and '${node.table.name}' is one of WITH`,
        );
      checkCount(++count);
      continue;
    }
    for (const table of node.kind === 'query' ? node.with : []) {
      checkCount(++count);
      const earlier = common;
      common = { name: table.alias.name.toLowerCase(), earlier };
      pending.push([table.query, table.recursive ? common : earlier]);
    }
    for (const child of node.kind === 'query' ? [node.body, node.orderBy] : Object.values(node)) {
      if (typeof child === 'object' && child !== null) pending.push([child, common]);
    }
  }
  return found.reverse();
}

/** Whether it reads a table of this bare name from outside itself. */
export function mentions(query: QueryBody, name: string): boolean {
  const wanted = name.toLowerCase();
  return namedTables(query).some(
    (node) => node.kind === 'table' && !node.table.database && node.table.name.toLowerCase() === wanted,
  );
}

function includes(names: CommonNames | undefined, name: string): boolean {
  let found = names;
  while (found && found.name !== name.toLowerCase()) found = found.earlier;
  return found !== undefined;
}

function checkCount(tables: number): void {
  if (tables > MAX_EXPANDED_TABLES) {
    throw new BulkheadError('LIMIT_EXCEEDED', `The statement names more than ${MAX_EXPANDED_TABLES} tables`);
  }
}

interface PendingQuery {
  query: Query;
  database?: string;
  definerId?: number;
  outerDefinerIds?: readonly number[];
  tableColumns?: TableColumnNames;
}

export async function resolveTables(root: Query, context: BindContext): Promise<TableMap> {
  const tables = new Map<NamedTable, FoundTable>();
  const byName = new Map<string, FoundTable>();
  const queries: PendingQuery[] = [{ query: root, database: context.database }];
  for (const { query, database: defaultDatabase, definerId, outerDefinerIds, tableColumns } of queries) {
    const around = definerId === undefined ? undefined : [...new Set([...(outerDefinerIds ?? []), definerId])].sort();
    for (const node of namedTables(query)) {
      const database = node.kind === 'table' ? qualified(node.table, defaultDatabase) : undefined;
      const key = JSON.stringify(
        node.kind === 'table' ? [database, node.table.name, definerId, around] : [node.name, node.properties],
      );
      const isPast = node.kind === 'table' && node.asOf !== undefined;
      let found = isPast ? undefined : byName.get(key);
      if (!found) {
        const table = await lookUp(node, database, [definerId, outerDefinerIds], context);
        found = table.kind === 'view' ? { ...table, database, query: parseQuery(table.sql) } : { ...table, database };
        if (found.kind === 'view' && table.kind === 'view')
          queries.push({ ...table, query: found.query, outerDefinerIds: around });
        if (!isPast) byName.set(key, found);
      }
      if (node.kind === 'table' && node.partitions) {
        const guard = found.kind === 'stored' ? found.guard : undefined;
        if (guard?.hidesPartitions) {
          const problem = `The partitions of '${node.table.name}' would tell of data that is hidden from you`;
          throw new BulkheadError('TABLE_DENIED', `${problem}; use WHERE in place of PARTITION`);
        }
        if (isOutside(database))
          throw invalid('The partitions of an Iceberg table have no names; choose them with WHERE');
        const part = found.kind === 'stored' ? context.readPartitions?.(found.source, node.partitions) : undefined;
        if (part?.kind !== 'stored') throw invalid(`PARTITION takes a stored table, and '${node.table.name}' is none`);
        found = { ...part, database, guard };
      }
      const visible = node.kind === 'table' ? tableColumns?.[tableKey(database ?? '', node.table.name)] : undefined;
      checkCount(tables.set(node, visible ? { ...found, visible } : found).size);
    }
  }
  return tables;
}

function lookUp(
  node: NamedTable,
  database: string | undefined,
  definers: [definerId?: number, outerDefinerIds?: readonly number[]],
  context: BindContext,
): Soon<ResolvedTable> {
  if (node.kind === 'function') return context.tableFunction(node.name, node.properties);
  if (database === undefined) throw new BulkheadError('NO_DATABASE', 'No database selected');
  if (!node.asOf) return context.table(database, node.table.name, ...definers);
  if (!context.pastTable) throw invalid('A view cannot read an older version of a table');
  return context.pastTable(database, node.table.name, node.asOf);
}
