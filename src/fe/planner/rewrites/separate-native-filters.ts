import type { Relation } from '../../sql/relation.ts';
import { isNativeOver } from '../native-support.ts';
import { bottomUp, filterBy } from '../relations.ts';
import { operandsOf, partition } from '../scalars.ts';

/** Puts the conjuncts that the kernels can test beneath those that need DuckDB. */
export function separateNativeFilters(root: Relation): Relation {
  return bottomUp(root, (node) => {
    if (node.kind !== 'filter' || isNativeOver(node.input, [node.predicate])) return node;
    const [native, rest] = partition(operandsOf('AND', node.predicate), (part) => isNativeOver(node.input, [part]));
    return filterBy(filterBy(node.input, native), rest);
  });
}
