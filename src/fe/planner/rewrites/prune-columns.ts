import type { Column, Relation } from '../../sql/relation.ts';
import { columnsRead, mapInputs, outputColumns, scalarsOf } from '../../sql/tree.ts';
import { outputIds, projectColumns, type RelationOf } from '../relations.ts';

/** Keeps only the columns that something above reads. */
export function pruneColumns(root: Relation): Relation {
  return prune(root, outputIds(root));
}

/** Ids are unique, so one growing set serves the whole walk. */
function prune(relation: Relation, needed: Set<number>): Relation {
  if (relation.kind === 'set') return pruneSet(relation, needed);
  const node = dropOutputs(relation, needed);
  if (node.kind === 'window' && node.calls.length === 0) return prune(node.input, needed);
  for (const scalar of scalarsOf(node)) columnsRead(scalar, needed);
  if (node.kind !== 'sort') return mapInputs(node, (input) => prune(input, needed));
  // A sort holds whole rows, so it should not get columns that only a filter beneath it reads.
  const held = outputColumns(node).filter((column) => needed.has(column.id));
  return { ...node, input: projectColumns(prune(node.input, needed), held) };
}

function dropOutputs(relation: Relation, needed: Set<number>): Relation {
  const isNeeded = ({ column }: { column: Column }): boolean => needed.has(column.id);
  const pick = <T>(items: T[], columns: Column[]): T[] => items.filter((_, i) => needed.has(columns[i]?.id ?? -1));
  switch (relation.kind) {
    case 'scan':
    case 'shared': {
      const { columns, positions } = relation;
      return { ...relation, columns: pick(columns, columns), positions: pick(positions, columns) };
    }
    case 'values': {
      const { columns, rows } = relation;
      return { ...relation, columns: pick(columns, columns), rows: rows.map((row) => pick(row, columns)) };
    }
    case 'project':
      return { ...relation, items: relation.items.filter(isNeeded) };
    case 'aggregate': {
      const calls = relation.calls.filter(isNeeded);
      return { ...relation, calls: calls.length + relation.keys.length > 0 ? calls : relation.calls.slice(0, 1) };
    }
    case 'window': {
      const given = relation.passed ?? outputColumns(relation.input);
      return { ...relation, passed: pick(given, given), calls: relation.calls.filter(isNeeded) };
    }
    case 'unnest': {
      const given = relation.passed ?? outputColumns(relation.input);
      return { ...relation, passed: pick(given, given) };
    }
    default:
      return relation;
  }
}

function pruneSet(set: RelationOf<'set'>, needed: Set<number>): Relation {
  const comparesRows = set.op !== 'union' || !set.all;
  const wanted = set.columns.map((column) => comparesRows || needed.has(column.id));
  if (!wanted.includes(true)) wanted[0] = true;
  const pick = (columns: Column[]): Column[] => columns.filter((_, index) => wanted[index]);
  const inputs = set.inputs.map((input) => {
    const columns = pick(outputColumns(input));
    for (const column of columns) needed.add(column.id);
    return projectColumns(prune(input, needed), columns);
  });
  return { ...set, columns: pick(set.columns), inputs };
}
