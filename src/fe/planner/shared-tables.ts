/** A query's parts are its root and the definitions of its shared tables. Rewrites see one part at a time. */
import type { Relation, SharedTable } from '../sql/relation.ts';
import { bottomUp, mapSubqueries, nodesOf, sharedTablesOf } from './relations.ts';

export function mapTable(table: SharedTable, map: (part: Relation) => Relation): SharedTable {
  const { query, recursion } = table;
  return { ...table, query: map(query), recursion: recursion && { ...recursion, step: map(recursion.step) } };
}

/** Replaces the readers of shared tables in one part, those in its subqueries included. */
export function mapReaders(part: Relation, map: (reader: Extract<Relation, { kind: 'shared' }>) => Relation): Relation {
  if (!nodesOf(part).some((node) => node.kind === 'shared')) return part;
  const visit = (relation: Relation): Relation =>
    bottomUp(relation, (node) =>
      node.kind === 'shared' ? map(node) : mapSubqueries(node, ({ query }) => visit(query)),
    );
  return visit(part);
}

export async function mapTableInTurns(
  table: SharedTable,
  map: (part: Relation) => Promise<Relation>,
): Promise<SharedTable> {
  const { query, recursion } = table;
  return {
    ...table,
    query: await map(query),
    recursion: recursion && { ...recursion, step: await map(recursion.step) },
  };
}

function linkedTo(rewritten: ReadonlyMap<SharedTable, SharedTable>, part: Relation): Relation {
  return mapReaders(part, (reader) => ({ ...reader, table: rewritten.get(reader.table) as SharedTable }));
}

/** Rewrites each part, after those that it reads. `rewrite` must keep its output columns. */
export function mapParts(root: Relation, rewrite: (part: Relation, isStep: boolean) => Relation): Relation {
  const tables = sharedTablesOf(root);
  if (tables.length === 0) return rewrite(root, false);
  const rewritten = new Map<SharedTable, SharedTable>();
  for (const table of tables) {
    rewritten.set(
      table,
      mapTable(table, (part) => rewrite(linkedTo(rewritten, part), part !== table.query)),
    );
  }
  return rewrite(linkedTo(rewritten, root), false);
}

/** The same, for a rewrite that lets others use the event loop. */
export async function mapPartsInTurns(
  root: Relation,
  rewrite: (part: Relation) => Promise<Relation>,
): Promise<Relation> {
  const rewritten = new Map<SharedTable, SharedTable>();
  for (const table of sharedTablesOf(root)) {
    rewritten.set(table, await mapTableInTurns(table, (part) => rewrite(linkedTo(rewritten, part))));
  }
  return rewrite(linkedTo(rewritten, root));
}
