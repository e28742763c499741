import { packedListOf } from '../../sql/packed-list.ts';
import type { Scalar } from '../../sql/relation.ts';
import { argsOf } from '../../sql/tree.ts';
import { weightOf } from '../../sql/typing/once.ts';
import { memoize } from '../memoize.ts';

/** Enough to take the longest IN list through a join and a view, and about 150 ms of work. */
const EFFORT_PER_QUERY = 600_000;

/** Work on this few nodes is not counted, so the ordinary parts of a huge query are still rewritten. */
export const FREE_EFFORT = 256;

/** Every later step visits a copy, and it is sent to the BEs. */
const EFFORT_PER_COPY = 3;

const treeWeight: (scalar: Scalar) => number = memoize(
  (scalar: Scalar) => (packedListOf(scalar)?.length ?? weightOf(scalar)) + totalWeight(argsOf(scalar)),
);

/** The nodes of the expressions, with a long string counting as many. */
export function totalWeight(scalars: Scalar[]): number {
  return scalars.reduce((sum, scalar) => sum + ('args' in scalar ? treeWeight(scalar) : weightOf(scalar)), 0);
}

/**
 * Bounds the optional rewrites whose cost is the product of two parts of a query, such as a long filter and the
 * branches of a UNION. What cannot be paid for is left as it was written.
 */
export class Effort {
  #left = EFFORT_PER_QUERY;

  mayVisit(weight: number): boolean {
    if (weight <= FREE_EFFORT) return true;
    if (weight > this.#left) return false;
    this.#left -= weight;
    return true;
  }

  mayCopy(weight: number, copies = 1): boolean {
    return weight * EFFORT_PER_COPY <= FREE_EFFORT || this.mayVisit(weight * copies * EFFORT_PER_COPY);
  }
}
