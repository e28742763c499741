import type { Relation } from '../sql/relation.ts';
import { aggregateBeforeJoin } from './joins/aggregate-before-join.ts';
import { planJoins } from './joins/plan-joins.ts';
import { bottomUp, type ColumnIds, mapSubqueries, projectColumns, withSomeColumn } from './relations.ts';
import { dropDependentKeys } from './rewrites/drop-dependent-keys.ts';
import { Effort } from './rewrites/effort.ts';
import { expandDistinct } from './rewrites/expand-distinct.ts';
import { dropIdleSorts, formTopN } from './rewrites/form-top-n.ts';
import { mergeProjections } from './rewrites/merge-projections.ts';
import { preAggregate } from './rewrites/pre-aggregate.ts';
import { pruneColumns } from './rewrites/prune-columns.ts';
import { pruneRowGroups } from './rewrites/prune-row-groups.ts';
import { pushFilters } from './rewrites/push-filters.ts';
import { separateNativeFilters } from './rewrites/separate-native-filters.ts';

/** Keeps the relation's rows, order and output columns. It does not enter subqueries. */
type Rewrite = (relation: Relation, ids: ColumnIds, effort: Effort) => Relation;

const REWRITES: Rewrite[] = [
  pushFilters,
  formTopN,
  dropIdleSorts,
  mergeProjections,
  dropDependentKeys,
  pruneColumns,
  mergeProjections,
  pruneRowGroups,
];

/** These follow, and only make more of a query fit the kernels. */
const NATIVE_REWRITES: Rewrite[] = [
  separateNativeFilters,
  expandDistinct,
  aggregateBeforeJoin,
  planJoins,
  // Again, for the aggregates above those joins.
  expandDistinct,
  preAggregate,
];

/** Applies the rewrites once, in order, to each subquery and then to the query around it. */
export function optimize(root: Relation, ids: ColumnIds, nativeEngine: boolean, effort = new Effort()): Relation {
  let relation = bottomUp(root, (node) =>
    mapSubqueries(node, ({ query, test }) =>
      optimize(test === 'exists' ? withSomeColumn(projectColumns(query, []), ids) : query, ids, nativeEngine, effort),
    ),
  );
  for (const rewrite of nativeEngine ? [...REWRITES, ...NATIVE_REWRITES] : REWRITES)
    relation = rewrite(relation, ids, effort);
  return relation;
}
