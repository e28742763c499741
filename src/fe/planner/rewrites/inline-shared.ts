import type { Column, Relation, SharedTable } from '../../sql/relation.ts';
import { isTable } from '../../sql/table-source.ts';
import { columnRef, outputColumns, scalarsOf } from '../../sql/tree.ts';
import { copyOf } from '../copy.ts';
import { type ColumnIds, nodesOf, partsOf, sharedTablesOf } from '../relations.ts';
import { everyPart } from '../scalars.ts';
import { mapReaders, mapTable } from '../shared-tables.ts';
import { FREE_EFFORT, totalWeight } from './effort.ts';
import { withDistinctRounds } from './expand-set-operations.ts';

/** Bounds what a chain of tables that each read the last one twice can grow to. */
const MAX_COPIED_NODES = 16;

/** Whether reading it again is about as fast as reading its stored rows, and gives the same ones. */
function isCheap(query: Relation): boolean {
  const streams = (node: Relation): boolean => {
    if (node.kind === 'scan') return isTable(node.source);
    if (node.kind === 'set') return node.op === 'union' && node.all;
    return ['filter', 'barrier', 'project', 'values', 'shared'].includes(node.kind);
  };
  const nodes = nodesOf(query);
  if (nodes.length > MAX_COPIED_NODES || !nodes.every(streams)) return false;
  const scalars = nodes.flatMap(scalarsOf);
  return (
    totalWeight(scalars) <= FREE_EFFORT &&
    scalars.every((scalar) => everyPart(scalar, ({ kind }) => kind !== 'function'))
  );
}

/** Puts a shared table's query in its reader's place if it has just one, or is cheap. */
export function inlineSharedTables(root: Relation, ids: ColumnIds): Relation {
  const tables = sharedTablesOf(root);
  if (tables.length === 0) return root;
  const reads = new Map<SharedTable, number>();
  const count = (part: Relation, runs: number): void => {
    for (const node of nodesOf(part)) {
      if (node.kind === 'shared') reads.set(node.table, (reads.get(node.table) ?? 0) + runs);
    }
  };
  count(root, 1);
  for (const table of tables) for (const part of partsOf(table)) count(part, part === table.query ? 1 : Infinity);

  const rewritten = new Map<SharedTable, { table: SharedTable; isInlined: boolean }>();
  const rewrite = (part: Relation): Relation =>
    mapReaders(part, (reader) => {
      const { table, isInlined } = rewritten.get(reader.table) as { table: SharedTable; isInlined: boolean };
      if (!isInlined) return { ...reader, table };
      const input = reads.get(reader.table) === 1 ? table.query : copyOf(table.query, ids);
      const given = outputColumns(input);
      const valueAt = (at: number) => columnRef(given[reader.positions[at] as number] as Column);
      return { kind: 'project', input, items: reader.columns.map((column, at) => ({ column, value: valueAt(at) })) };
    });
  for (const written of tables) {
    const table = withDistinctRounds(mapTable(written, rewrite), ids);
    rewritten.set(written, {
      table,
      isInlined: !table.recursion && (reads.get(written) === 1 || isCheap(table.query)),
    });
  }
  return rewrite(root);
}
