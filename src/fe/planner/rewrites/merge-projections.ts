import type { Relation } from '../../sql/relation.ts';
import { mapScalars, outputColumns, scalarsOf } from '../../sql/tree.ts';
import { bottomUp, type ColumnIds, type RelationOf } from '../relations.ts';
import { definitionsOf } from '../scalars.ts';
import type { Effort } from './effort.ts';
import { canInline, growthOf, inline } from './inline.ts';

function absorbInput(node: RelationOf<'project' | 'aggregate'>, effort: Effort): Relation {
  const { input } = node;
  // Two keys of grouping sets must stay apart even if they turn out to be one expression.
  if (input.kind !== 'project' || (node.kind === 'aggregate' && node.groupingSets)) return node;
  const definitions = definitionsOf(input.items);
  const scalars = scalarsOf(node);
  if (!scalars.every((scalar) => canInline(scalar, definitions))) return node;
  if (!effort.mayCopy(growthOf(scalars, definitions))) return node;
  return mapScalars({ ...node, input: input.input }, (scalar) => inline(scalar, definitions));
}

function changesNothing({ input, items }: RelationOf<'project'>): boolean {
  const columns = outputColumns(input);
  return (
    items.length === columns.length &&
    items.every(
      ({ column, value }, i) => value.kind === 'column' && value.id === column.id && value.id === columns[i]?.id,
    )
  );
}

/** Folds each projection into the projection or aggregate above it. */
export function mergeProjections(root: Relation, _: ColumnIds, effort: Effort): Relation {
  return bottomUp(root, (node) => {
    const merged = node.kind === 'project' || node.kind === 'aggregate' ? absorbInput(node, effort) : node;
    return merged.kind === 'project' && changesNothing(merged) ? merged.input : merged;
  });
}
