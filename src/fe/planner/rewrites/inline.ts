import type { Scalar } from '../../sql/relation.ts';
import { mapArgs } from '../../sql/tree.ts';
import { type Definitions, everyPart, isPure, sizeOf } from '../scalars.ts';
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
    budget -= sizeOf(definition) - 1;
    return budget >= 0 && isPure(definition);
  });
}

export function inline(scalar: Scalar, definitions: Definitions): Scalar {
  if (scalar.kind === 'column') return definitions.get(scalar.id) ?? scalar;
  return simplifyNode(mapArgs(scalar, (arg) => inline(arg, definitions)));
}
