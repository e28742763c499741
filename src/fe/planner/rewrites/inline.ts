import type { Scalar } from '../../sql/relation.ts';
import { argsOf, mapArgs } from '../../sql/tree.ts';
import { type Definitions, everyPart, isPure } from '../scalars.ts';
import { totalWeight } from './effort.ts';
import { simplifyNode } from './simplify.ts';

/** Without a bound, a chain of `SELECT x + x AS x` would double the expression at each level. */
const MAX_INLINED_NODES = 256;

/** Whether the columns that an expression reads can be replaced by their definitions. */
export function canInline(scalar: Scalar, definitions: Definitions): boolean {
  let budget = MAX_INLINED_NODES;
  return everyPart(scalar, (part) => {
    if (part.kind === 'subquery') return false;
    const definition = part.kind === 'column' ? definitions.get(part.id) : undefined;
    if (!definition) return true;
    budget -= totalWeight([definition]) - 1;
    return budget >= 0 && isPure(definition);
  });
}

/** The weight that inlining would add. */
export function growthOf(scalars: Scalar[], definitions: Definitions): number {
  return scalars.reduce((sum, scalar) => {
    const definition = scalar.kind === 'column' ? definitions.get(scalar.id) : undefined;
    return sum + (definition ? totalWeight([definition]) - 1 : growthOf(argsOf(scalar), definitions));
  }, 0);
}

export function inline(scalar: Scalar, definitions: Definitions): Scalar {
  if (scalar.kind === 'column') return definitions.get(scalar.id) ?? scalar;
  return simplifyNode(mapArgs(scalar, (arg) => inline(arg, definitions)));
}
