import { liveRows } from '../../sql/deletes.ts';
import type { Relation, SortKey } from '../../sql/relation.ts';
import type { ColumnStats, SourceColumn } from '../../sql/table-source.ts';
import { bottomUp, type RelationOf, storedColumn } from '../relations.ts';
import { type Split, SplitSet, tableReference } from '../splits.ts';

/** `rows` is how many leading rows are wanted, if every row of the scan counts. */
function bestFirst(set: SplitSet, column: SourceColumn, key: SortKey, rows: number): SplitSet {
  if (set.count < 2) return set;
  const statsOf = (split: Split): ColumnStats | undefined => split.stats[column.fieldId];
  // Signed so that less is better.
  const bound = (split: Split | undefined, which: 'best' | 'worst'): bigint | undefined => {
    const value = split && statsOf(split)?.[(which === 'best') === key.descending ? 'max' : 'min'];
    return typeof value === 'bigint' ? (key.descending ? -value : value) : undefined;
  };
  let threshold: bigint | undefined;
  for (const split of set.splits) {
    const worst = liveRows(split) - (statsOf(split)?.nullCount ?? 0) >= rows ? bound(split, 'worst') : undefined;
    if (worst !== undefined && (threshold === undefined || worst < threshold)) threshold = worst;
  }
  const kept = set.splits.filter((split) => {
    const best = bound(split, 'best');
    if (best === undefined || threshold === undefined || best <= threshold) return true;
    return key.nullsFirst && statsOf(split)?.nullCount !== 0;
  });
  const [first, last] = [bound(kept[0], 'best'), bound(kept.at(-1), 'best')];
  if (first !== undefined && last !== undefined && last < first) kept.reverse();
  else if (kept.length === set.splits.length) return set;
  return new SplitSet(kept, set.whole);
}

function arrangeScan(scan: RelationOf<'scan'>, key: SortKey, rows: number): Relation {
  const column = key.value.kind === 'column' ? storedColumn(scan, key.value.id) : undefined;
  return column ? { ...scan, source: tableReference(scan.source, (set) => bestFirst(set, column, key, rows)) } : scan;
}

function arrange(relation: Relation, key: SortKey | undefined, rows: number): Relation {
  if (key?.value.kind !== 'column') return relation;
  const { id } = key.value;
  switch (relation.kind) {
    case 'scan':
      return arrangeScan(relation, key, rows);
    case 'filter':
      return { ...relation, input: arrange(relation.input, key, Number.POSITIVE_INFINITY) };
    case 'barrier':
      return { ...relation, input: arrange(relation.input, key, rows) };
    case 'project': {
      const item = relation.items.find(({ column }) => column.id === id);
      return { ...relation, input: arrange(relation.input, item && { ...key, value: item.value }, rows) };
    }
    default:
      return relation;
  }
}

/** So that a look at an outside table's first rows does not open all of its files. */
function onlyLeading(relation: Relation, rows: number): Relation {
  if (relation.kind === 'project' || relation.kind === 'barrier')
    return { ...relation, input: onlyLeading(relation.input, rows) };
  if (relation.kind !== 'scan' || !relation.source.external?.cacheScope) return relation;
  const enough = (set: SplitSet): SplitSet => {
    let lacking = rows;
    const last = set.splits.findIndex((split) => {
      lacking -= liveRows(split);
      return lacking <= 0;
    });
    return last < 0 ? set : new SplitSet(set.splits.slice(0, last + 1), set.whole);
  };
  return { ...relation, source: tableReference(relation.source, enough) };
}

/**
 * A top-N reads a table from the end that has its best rows, so that its threshold soon rules out whole blocks. Without
 * a filter, it also leaves out the splits that some other split surely beats.
 */
export function leadWithBestSplits(root: Relation): Relation {
  return bottomUp(root, (node) => {
    if (node.kind === 'window' && node.top) {
      return { ...node, input: arrange(node.input, node.calls[0]?.orderBy[0], Number.POSITIVE_INFINITY) };
    }
    if (node.kind !== 'limit') return node;
    if (node.input.kind !== 'sort') return { ...node, input: onlyLeading(node.input, node.offset + node.count) };
    const sort = node.input;
    return { ...node, input: { ...sort, input: arrange(sort.input, sort.keys[0], node.offset + node.count) } };
  });
}
